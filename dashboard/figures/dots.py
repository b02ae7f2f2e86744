"""A dot and its interval for each of some rows."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from core import Metric
from dashboard import palette
from dashboard.figures import base
from dashboard.text import html, interval, slice_name

_SHORT = 15


def named_rows(names: Sequence[str], height: int, **layout: Any) -> go.Figure:
    """Rows are placed by position, so that no name is read as a number or a date."""
    ticks = {"tickvals": list(range(len(names))), "ticktext": list(map(html, names))}
    axis = ticks | {"range": [len(names) - 0.5, -0.5], "zeroline": False, "fixedrange": True, "showgrid": True}
    return base.figure([], height=100 + height * len(names), yaxis=axis, **layout)


def _add(figure: go.Figure, name: str, rows: pd.DataFrame, key: str, shift: float = 0, **marker: Any) -> None:
    values, low, high = (
        own.astype(float) for _, own in rows.reindex(columns=[key, f"{key}_low", f"{key}_high"]).items()
    )
    if values.notna().any():
        figure.add_scatter(
            x=values, y=np.arange(len(rows)) + shift, name=html(name), mode="markers", marker={"size": 9} | marker,
            error_x={"array": high - values, "arrayminus": values - low, "width": 0, "color": marker["color"]},
            text=list(map(interval, low, high)), hovertemplate=f"{html(name)}: %{{x:.3f}} %{{text}}<extra></extra>",
        )  # fmt: skip


def slices(rows: pd.DataFrame, column: str, metric: Metric, overall: float) -> go.Figure:
    """A dot is hollow where it has no interval. The line is the figure over all the slices."""
    span = base.SHARE if metric.range == (0, 1) else {"rangemode": "tozero"}
    names = [slice_name(column, str(name)) for name in rows[column]]
    # The scale of a long chart is met first.
    axis = span | {"showgrid": True, "side": "top" if len(rows) > _SHORT else "bottom"}
    figure = named_rows(names, 26, x=html(metric.label), xaxis=axis, showlegend=False)
    figure.update_layout(margin_b=30)
    bounded = rows.reindex(columns=[f"{metric.key}_low"]).notna().any(axis=1)
    _add(figure, metric.label, rows, metric.key, color=palette.BLUE, symbol=np.where(bounded, "circle", "circle-open"))
    if pd.notna(overall):
        line = {"color": palette.GREY, "dash": "dash", "width": 1}
        end = "bottom" if len(rows) > _SHORT else "top"
        figure.add_vline(overall, line=line, annotation_text=f"overall {overall:.3f}", annotation_position=end)
    return figure


def components(
    name: str, own: pd.DataFrame, runs: Mapping[str, pd.Series], published: Mapping[str, pd.Series]
) -> go.Figure:
    """A row a component: the run with its interval and cleaned score, other runs, published models, and chance."""
    ticks = [
        f"{row['split']} · {row['metric']}" + (f" · {row['labels']:,.0f} labels" if row["labels"] > 1 else "")
        for row in own.astype({"labels": float}).to_dict("records")
    ]
    figure = named_rows(ticks, 38, xaxis=base.SHARE | {"showgrid": True})

    def beside(scores: pd.Series) -> pd.DataFrame:
        return own["split"].map(scores).to_frame("score")

    _add(figure, name, own, "score", color=palette.BLUE, size=11)
    _add(figure, "cleaned", own.filter(["cleaned"]), "cleaned", color=palette.BLUE, symbol="circle-open", size=16)
    for (other, scores), colour in zip(runs.items(), cycle(palette.SERIES[1:-1])):
        _add(figure, other, beside(scores), "score", 0.25, color=colour, symbol="square")
    for (model, scores), symbol in zip(published.items(), cycle(["star", "diamond", "triangle-up"])):
        _add(figure, model, beside(scores), "score", -0.25, color=palette.GREY, symbol=symbol)
    _add(figure, "chance", own, "chance", color=palette.GREY, symbol="line-ns-open", size=20, line={"width": 2})
    return figure
