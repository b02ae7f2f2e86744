"""A survey's counts with their intervals, and its calibration curves."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from dashboard import palette
from dashboard.figures import base
from dashboard.figures.dots import named_rows
from dashboard.text import html

_RAW = {"color": palette.GREY, "symbol": "diamond-open", "size": 9, "line": {"width": 1.5}}


def _whole(rows: pd.DataFrame) -> dict[str, object]:
    """An axis whose ticks are whole numbers."""
    few = not (rows[["raw", "high"]] > 10).any(axis=None)
    return {"rangemode": "tozero", "tickformat": ",d"} | ({"dtick": 1} if few else {})


def _bounds(rows: pd.DataFrame, colour: str) -> dict[str, object]:
    return {"array": rows["high"] - rows["estimate"], "arrayminus": rows["estimate"] - rows["low"], "color": colour}


def _said(rows: pd.DataFrame) -> list[str]:
    values = rows[["estimate", "low", "high", "checked"]].to_numpy(float)
    return ["{:,.0f} ({:,.0f}–{:,.0f}), from {:,.0f} checks".format(*own) for own in values]


def counts(rows: pd.DataFrame, names: Sequence[str], what: str) -> go.Figure:
    """A row for each of `names`: the model's count, and the corrected one with its interval."""
    axis = _whole(rows) | {"showgrid": True}
    figure, at = named_rows(names, 26, x=html(f"Count of {what}"), xaxis=axis, showlegend=True), np.arange(len(rows))
    figure.update_layout(height=figure.layout.height + 30)
    if rows["estimate"].notna().any():
        figure.add_scatter(
            x=rows["estimate"], y=at, name="Corrected, with its 95% interval", mode="markers", text=_said(rows),
            marker={"color": palette.BLUE, "size": 10}, error_x=_bounds(rows, palette.BLUE) | {"width": 0},
            hovertemplate="%{text}<extra></extra>",
        )  # fmt: skip
    hover = "The model counts %{x:,}<extra></extra>"
    figure.add_scatter(x=rows["raw"], y=at, name="Raw", mode="markers", marker=_RAW, hovertemplate=hover)
    return figure.update_traces(cliponaxis=False)


def over_time(rows: pd.DataFrame, series: str, period: str, what: str) -> go.Figure:
    """A colour for each value of `series`. `rows` have a `start`. They stand a little apart, so that whiskers show."""
    figure = base.figure([], height=400, y=html(f"{what.capitalize()} a {period}"), yaxis=_whole(rows), showlegend=True)
    groups, step = rows.groupby(series, sort=False), pd.Series(rows["start"].unique()).sort_values().diff().min()
    for n, (name, own) in enumerate(groups):
        own, colour = own.sort_values("start"), palette.series(n)
        apart = pd.Timedelta(0) if pd.isna(step) else step * 0.07 * (n - (len(groups) - 1) / 2)
        shared = {"x": own["start"] + apart, "legendgroup": str(n), "name": html(name), "customdata": own[period]}
        corrected = bool(own["estimate"].notna().any())
        figure.add_scatter(
            y=own["raw"], mode="lines+markers", line={"color": colour, "dash": "dot", "width": 1}, **shared,
            marker=_RAW | {"color": colour, "size": 6}, showlegend=not corrected,
            hovertemplate="%{customdata}: the model counts %{y:,}",
        )  # fmt: skip
        if corrected:
            figure.add_scatter(
                y=own["estimate"], mode="lines+markers", line={"color": colour}, text=_said(own), **shared,
                error_y=_bounds(own, palette.faint(colour, 0.6)) | {"width": 0}, hovertemplate="%{customdata}: %{text}",
            )  # fmt: skip
    return figure


def calibration(curve: pd.DataFrame, checks: pd.DataFrame, conf: float, wanted: float) -> go.Figure:
    """One taxon's checks, the chance that a detection is right by its score, and the precision from each score up."""
    figure = base.figure([], height=380, x="The model's score", xaxis=base.SHARE, yaxis={"range": [-0.06, 1.06]})
    scores, hover = curve["score"].to_numpy(float), "%{y:.2f} at %{x:.3f}"
    figure.add_scatter(
        x=np.r_[scores, scores[::-1]], y=np.r_[curve["chance_low"], curve["chance_high"][::-1]], fill="toself",
        mode="none", fillcolor=palette.faint(palette.BLUE), hoverinfo="skip", showlegend=False,
    )  # fmt: skip
    for key, name, colour, dash in (
        ("chance", "Chance of being right", palette.BLUE, "solid"),
        ("precision", "Precision from here up", palette.GREEN, "solid"),
        ("precision_low", "Its lower bound", palette.GREEN, "dot"),
    ):
        line = {"color": colour, "dash": dash}
        figure.add_scatter(x=scores, y=curve[key], name=name, mode="lines", line=line, hovertemplate=hover)
    figure.add_scatter(
        x=checks["score"], y=checks["correct"].astype(float), name="Checks: right above, wrong below", mode="markers",
        marker={"symbol": "line-ns-open", "size": 12, "color": palette.GREY}, hovertemplate="%{x:.3f}<extra></extra>",
    )  # fmt: skip
    figure.add_hline(wanted, line={"color": palette.GREY, "dash": "dash", "width": 1})
    if pd.notna(conf):
        line = {"color": palette.VERMILION, "dash": "dash"}
        figure.add_vline(conf, line=line, annotation_text=f"{conf:.3g}", annotation_position="right")
    return figure
