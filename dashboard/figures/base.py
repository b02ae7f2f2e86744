"""What every figure shares."""

from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go


def figure(
    traces: Sequence[dict[str, Any]], *, height: int = 340, x: str = "", y: str = "", **layout: Any
) -> go.Figure:
    """Colours of text and ground are left to the page's theme. `x` and `y` are axis titles."""
    plain: dict[str, Any] = {
        "height": height,
        "margin": {"l": 10, "r": 10, "t": 30, "b": 10},
        "legend": {"orientation": "h", "yanchor": "bottom", "y": 1.02, "x": 0},
        "template": {},
    }
    for name, title in (("xaxis", x), ("yaxis", y)):
        plain[name] = {"title": {"text": title}, "automargin": True} | layout.pop(name, {})
    return go.Figure(list(traces), plain | layout)


SHARE = {"range": [-0.02, 1.02]}
