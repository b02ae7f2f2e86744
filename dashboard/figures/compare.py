"""Differences between two runs."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from core.schema import glossary
from dashboard import palette
from dashboard.figures.base import figure
from dashboard.text import html


def differences(rows: pd.DataFrame, labels: Sequence[str], title: str, *, narrow: bool) -> go.Figure:
    """A dot and its interval a row; filled where the interval leaves out 0. `labels` are already escaped."""
    clear = ((rows["low"] > 0) | (rows["high"] < 0)).to_numpy()
    errors = {"array": rows["high"] - rows["difference"], "arrayminus": rows["difference"] - rows["low"]}
    trace = {
        "type": "scatter",
        "mode": "markers",
        "x": rows["difference"],
        "y": np.arange(len(rows)),
        "error_x": {"type": "data", "color": palette.GREY, "width": 0, **errors},
        "marker": {"color": palette.BLUE, "size": 10, "symbol": np.where(clear, "circle", "circle-open")},
        "customdata": rows[["a", "b", "low", "high"]],
        "hovertemplate": "A %{customdata[0]:.3f}, B %{customdata[1]:.3f}<br>"
        "%{x:+.3f} (%{customdata[2]:+.3f} to %{customdata[3]:+.3f})<extra></extra>",
    }
    yaxis = {
        "tickvals": list(range(len(rows))),
        "ticktext": ["<br>".join(own.rsplit(", ", 1)) if narrow else own for own in labels],
        "range": [len(rows) - 0.5, -0.5],
        "zeroline": False,
    }
    xaxis = {"zeroline": True, "zerolinecolor": palette.GREY, "rangemode": "tozero", "side": "top"}
    height = 130 + (34 if narrow else 24) * len(rows)
    return figure([trace], height=height, x=f"{html(title)}, B minus A", xaxis=xaxis, yaxis=yaxis)


def gains(tables: dict[str, pd.DataFrame], metric: str) -> go.Figure:
    """For each run, the AP that each cause of error costs."""
    order = (
        pd.concat([table[metric] for table in tables.values()], axis=1).max(axis=1).sort_values(ascending=False).index
    )
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "name": html(name),
            "y": [glossary.label(cause) for cause in order],
            "x": table[metric][order],
            "hovertext": [glossary.meaning(cause) for cause in order],
            "texttemplate": "%{x:.3f}",
            "textposition": "outside",
            "cliponaxis": False,
            "marker": {"color": (palette.GREY, palette.BLUE)[n - len(tables)]},
        }
        for n, (name, table) in enumerate(tables.items())
    ]
    title = f"{glossary.label(metric)} regained if this cause alone were fixed"
    return figure(
        traces,
        height=110 + 20 * len(order) * len(tables),
        x=title,
        yaxis={"autorange": "reversed"},
        showlegend=True,
        margin={"r": 50, "t": 30},
    )
