"""What a small screen needs beyond styles: charts laid out for it, and a line in place of the closed sidebar."""

import textwrap
from html import escape

import plotly.graph_objects as go
import streamlit as st

from core.handles import abilities

_TITLE_LETTERS = 22


def _is(trait: str) -> bool:
    """Charts are laid out on the server, so `screen.js` says in a cookie what the screen is like when a page loads."""
    return trait in st.context.cookies.get("taxonlens-screen", "").split("-")


def is_narrow() -> bool:
    return _is("narrow")


def is_touched() -> bool:
    """Whether it is worked by finger, without a pointer."""
    return _is("touched")


def fit(figure: go.Figure) -> None:
    """A finger on the chart scrolls the page, unless it draws a loop. On a narrow screen a long title wraps."""
    layout = figure.layout
    if is_touched():
        layout.dragmode = layout.dragmode or False
    if is_narrow() and (title := layout.xaxis.title.text):
        layout.xaxis.title.text = "<br>".join(textwrap.wrap(title, _TITLE_LETTERS, break_long_words=False))


def closed_sidebar() -> None:
    """The run, its filters and the dataset's cautions. The style sheet shows them only while the sidebar is closed."""
    if (view := st.session_state.get("_view")) is None:
        return
    run, dataset = view.run, view.dataset
    conf = abilities.takes_confidence(run) and view.conf and f"confidence {view.conf:.3g}"
    facts = [dataset and dataset.name, abilities.skips(run) and f"by {run.level}", view.split, view.band, view.taxon]
    said = " · ".join(escape(str(own)) for own in (*facts, *view.where, conf) if own)
    cautions = "".join(f"<br>{escape(own)}" for own in (dataset.cautions if dataset else ()))
    st.html(f'<p class="closed-sidebar"><b>{escape(run.name)}</b>{" · " * bool(said)}{said}{cautions}</p>')
