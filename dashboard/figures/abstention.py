"""How a classifier's depth, probabilities and familiarity scores stand against the truth."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import NDArray

from dashboard import palette
from dashboard.figures.base import SHARE, figure
from dashboard.text import html, words

# Emptier bins would only show as noise.
_LEAST_IN_BIN = 5
_DIAGONAL = {"type": "scatter", "x": [0, 1], "y": [0, 1], "mode": "lines", "showlegend": False, "hoverinfo": "skip"}
_DIAGONAL["line"] = {"color": palette.GREY, "dash": "dot", "width": 1}


def depths(ideal: NDArray[Any], reported: NDArray[Any], ranks: Sequence[str]) -> go.Figure:
    """Counts of ideal against reported depth, in the colours of stopping early, at the right depth, and too late."""
    names = ["none", *map(html, ranks)]
    counts = np.bincount(ideal.astype(int) * len(names) + reported, minlength=len(names) ** 2).reshape(len(names), -1)
    present = np.flatnonzero(counts.sum(axis=1))
    counts, beyond = counts[present], np.sign(np.arange(len(names)) - present[:, None])
    traces = []
    for sign, outcome in ((-1, "cautious"), (0, "right"), (1, "over_commit")):
        colour, shown = palette.OUTCOMES[outcome].colour, (beyond == sign) & (counts > 0)
        traces.append(
            {
                "type": "heatmap",
                "x": names,
                "y": [names[n] for n in present],
                "zmin": 0,
                "zmax": 1,
                "showscale": False,
                "z": np.where(shown, counts / counts.sum(axis=1, keepdims=True), np.nan),
                "xgap": 2,
                "ygap": 2,
                "colorscale": [[0, palette.faint(colour, 0.12)], [1, palette.faint(colour, 0.9)]],
                "hoverinfo": "skip",
            }
        )
    rows, columns = np.nonzero(counts)
    labels = {
        "x": [names[n] for n in columns],
        "y": [names[n] for n in present[rows]],
        "text": [f"{n:,}" for n in counts[rows, columns]],
    }
    traces.append({"type": "scatter", "mode": "text", "showlegend": False, "hoverinfo": "skip", **labels})
    for outcome, name in (("cautious", "Stopped early"), ("right", "Right depth"), ("over_commit", "Named too far")):
        key = {"color": palette.OUTCOMES[outcome].colour, "symbol": "square", "size": 11}
        traces.append({"type": "scatter", "mode": "markers", "x": [None], "y": [None], "name": name, "marker": key})
    grid = {"showgrid": False, "type": "category"}
    rings = [
        {"type": "rect", "x0": depth - 0.48, "x1": depth + 0.48, "y0": row - 0.48, "y1": row + 0.48}
        | {"line": {"color": palette.OUTCOMES["right"].colour, "width": 2}}
        for row, depth in enumerate(present)
    ]
    return figure(traces, x="Reported down to", y="Could be right down to", xaxis=grid, yaxis=grid, shapes=rings)


def reliability(tables: Mapping[str, pd.DataFrame], counted: str = "specimens") -> go.Figure:
    """Below the diagonal, a model is surer than it should be. A dot is larger where its bin holds more."""
    traces = [_DIAGONAL]
    for n, (name, table) in enumerate(tables.items()):
        own = table[table["count"] >= min(_LEAST_IN_BIN, max(table["count"].max(), 1))]
        traces.append(
            {
                "type": "scatter",
                "name": html(name),
                "x": own["confidence"],
                "y": own["accuracy"],
                "customdata": own["count"],
                "mode": "lines+markers",
                "cliponaxis": False,
                "line": {"color": palette.series(n), "dash": palette.DASHES[n % 5], "width": 1.5},
                "marker": {"size": 4 + 12 * np.sqrt(own["count"] / max(table["count"].max(), 1))},
                "hovertemplate": "Stated %{x:.2f}, right %{y:.2f}<br>%{customdata:,} " + html(counted),
            }
        )
    return figure(traces, x="Stated probability", y="Share that is right", xaxis=SHARE, yaxis=SHARE, showlegend=True)


def distributions(scores: Mapping[str, NDArray[Any]], threshold: float) -> go.Figure:
    low = min(0.0, *(own.min() for own in scores.values()))
    edges = np.linspace(low, max(1.0, *(own.max() for own in scores.values())), 21)
    traces = []
    for n, (name, own) in enumerate(scores.items()):
        shares = np.histogram(own, edges)[0] / len(own)
        line = {"color": palette.series(n), "shape": "hv", "dash": palette.DASHES[n % 5]}
        traces.append(
            {
                "type": "scatter",
                "name": html(words(name)),
                "x": edges,
                "y": np.append(shares, shares[-1]),
                "mode": "lines",
                "line": line,
            }
        )
    marker = {
        "type": "line",
        "x0": threshold,
        "x1": threshold,
        "yref": "paper",
        "y0": 0,
        "y1": 1,
        "line": {"color": palette.GREY, "width": 2},
    }
    return figure(
        traces,
        x="Familiarity (the grey line is the threshold)",
        y="Share of specimens",
        shapes=[marker],
        showlegend=True,
    )


def roc(curves: Mapping[str, tuple[pd.DataFrame, float]]) -> go.Figure:
    """Each curve comes with the area under it."""
    traces = [_DIAGONAL]
    for n, (name, (curve, area)) in enumerate(curves.items(), start=1):
        line = {"color": palette.series(n), "dash": palette.DASHES[n % 5]}
        label = f"{html(words(name))}, AUROC {area:.2f}"
        traces.append(
            {"type": "scatter", "name": label, "x": curve["fpr"], "y": curve["tpr"], "mode": "lines", "line": line}
        )
    return figure(
        traces,
        x="Unseen taxa: share accepted",
        y="Trained taxa: share accepted",
        xaxis=SHARE,
        yaxis=SHARE,
        showlegend=True,
    )
