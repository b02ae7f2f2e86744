"""The map of a run's embeddings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import NDArray

from dashboard import palette
from dashboard.figures.base import figure
from dashboard.text import taxon_html

_SYMBOLS = ("circle", "diamond", "square", "triangle-up", "cross", "x", "triangle-down", "star")
# Beyond this many points SVG gets slow, and WebGL takes over.
_MOST_SVG = 3000


def scatter(
    layout: NDArray[Any],
    rows: pd.DataFrame,
    groups: pd.Series,
    rank: str,
    leaf: str,
    marked: Sequence[int],
    *,
    narrow: bool,
) -> go.Figure:
    """A point's custom data is its specimen id. `rank` is what `groups` names: a rank, band, outcome or column."""
    traces, is_marked = [], rows.index.isin(marked)
    for n, (name, own) in enumerate(groups.groupby(groups, sort=True).indices.items()):
        style = palette.OUTCOMES.get(name) if rank == "outcome" else None
        symbol = _SYMBOLS[(n if rank in ("outcome", "band") else n // len(palette.SERIES)) % len(_SYMBOLS)]
        traces.append(
            {
                "type": "scatter" if len(rows) <= _MOST_SVG else "scattergl",
                "mode": "markers",
                "name": style.label if style else taxon_html(name, rank),
                "x": layout[own, 0].astype(np.float32),
                "y": layout[own, 1].astype(np.float32),
                "customdata": rows.index[own].to_numpy()[:, None].tolist(),
                "text": [taxon_html(taxon, leaf) for taxon in rows["taxon"].iloc[own]],
                "hoverinfo": "text",
                "selectedpoints": np.flatnonzero(is_marked[own]).tolist() if is_marked.any() else None,
                "marker": {
                    "color": style.colour if style else palette.series(n),
                    "symbol": symbol,
                    "size": 7 if len(rows) <= _MOST_SVG else 4,
                    "opacity": 0.8,
                },
            }
        )
    bare = {"visible": False}
    below = {"orientation": "h", "y": 0, "yanchor": "top"} if narrow else {}
    legend = {"itemsizing": "constant", **below}
    height = 400 + 20 * min(len(traces), 16) if narrow else 520
    return figure(traces, height=height, xaxis=bare, yaxis=bare, dragmode="lasso", showlegend=True, legend=legend)
