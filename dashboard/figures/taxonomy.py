"""Results laid over the taxonomy."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from core.schema.metric import Direction, Metric
from core.schema.taxonomy import Lineage
from dashboard import palette
from dashboard.figures.base import figure
from dashboard.text import html, taxon_html, words

_MOST_NAMED = 60


def _label(path: Lineage, ranks: Sequence[str]) -> str:
    return taxon_html(path[-1], ranks[len(path) - 1])


def sunburst(tree: pd.DataFrame, ranks: Sequence[str], metric: Metric, *, equal: bool, small: bool) -> go.Figure:
    """With `equal`, every species gets the same angle, so that rare ones can be seen.

    Where there are too many for their names to be read, the last ring appears on zooming in.
    """
    paths = tree["path"].tolist()
    ids = {path: str(n) for n, path in enumerate(paths)}
    leaves = np.array([len(path) == len(ranks) for path in paths])
    key: dict[str, Any] = {"title": {"text": metric.label, "side": "top" if small else "right"}}
    key |= {"orientation": "h", "y": 0, "yanchor": "top"} if small else {}
    trace = {
        "type": "sunburst",
        "ids": list(ids.values()),
        "parents": [ids.get(path[:-1], "") for path in paths],
        "labels": [_label(path, ranks).replace(" ", "<br>", 1) for path in paths],
        "values": leaves * (1 if equal else tree["specimens"]),
        "customdata": tree[["value", "specimens"]],
        "maxdepth": max(len(ranks) - 1, 2) if leaves.sum() > _MOST_NAMED else -1,
        "sort": False,
        "insidetextorientation": "radial",
        "insidetextfont": {"color": "#111"},  # the dark theme's own is lost on the middle of the scale
        "leaf": {"opacity": 1},
        "marker": {
            "colors": tree["value"],
            "colorscale": palette.SCALE,
            "reversescale": metric.direction == Direction.LOWER,
            "cmin": 0,
            "cmax": len(ranks) if metric.key == "mean_depth" else 1,
            "colorbar": {"thickness": 12, "len": 0.6} | key,
        },
        "hovertemplate": f"%{{label}}<br>{metric.label} %{{customdata[0]:.3f}}<br>"
        "%{customdata[1]:,} specimens<extra></extra>",
    }
    return figure([trace], height=440 if small else 560, margin={"l": 0, "r": 0, "t": 0, "b": 0})


def against_training(species: pd.DataFrame, metric: Metric, rank: str) -> go.Figure:
    """A dot a species, larger where more specimens were scored."""
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": html(words(str(band))),
            "x": own["training_images"],
            "y": own[metric.key],
            "marker": {
                "color": palette.series(n),
                "symbol": n,
                "size": 7 + 14 * np.sqrt(own["specimens"] / species["specimens"].max()),
                "opacity": 0.8,
            },
            "text": [
                f"{taxon_html(name, rank)}<br>{count:,} specimens"
                for name, count in zip(own["taxon"], own["specimens"], strict=True)
            ],
            "hovertemplate": "%{text}<br>%{x} training images<br>%{y:.3f}<extra></extra>",
        }
        for n, (band, own) in enumerate(species.groupby(species["band"].fillna("species"), sort=False))
    ]
    yaxis = {} if metric.key == "mean_depth" else {"range": [-0.06, 1.06]}
    return figure(traces, height=400, x="Training images", y=metric.label, yaxis=yaxis)


def bands(table: pd.DataFrame, metrics: Sequence[Metric], *, narrow: bool) -> go.Figure:
    """`table` has a row a band, with `band` and each metric. On a `narrow` screen the bars lie down."""
    names, values = ("y", "x") if narrow else ("x", "y")
    labels = [html(metric.label) for metric in metrics]
    traces = [
        {
            "type": "bar",
            "name": html(words(row["band"])),
            "orientation": "h" if narrow else "v",
            names: labels,
            values: [row[m.key] for m in metrics],
            "marker": {"color": palette.series(n)},
            "texttemplate": f"%{{{values}:.2f}}",
            "textposition": "outside",
            "constraintext": "none",
            "textfont": {"size": 10},
        }
        for n, row in enumerate(table.to_dict("records"))
    ]
    shares = {"range": [0, 1.2 if narrow else 1.1], "tickvals": [0, 0.5, 1]}
    if narrow:
        height = 160 + len(metrics) * (14 * len(table) + 16)
        return figure(traces, height=height, xaxis=shares, yaxis={"autorange": "reversed"}, showlegend=True)
    return figure(traces, yaxis=shares, showlegend=True)
