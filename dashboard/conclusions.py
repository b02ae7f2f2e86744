"""The sentences that open the Overview. The first appears at once, and the others follow."""

from typing import Any
from urllib.parse import urlencode

import streamlit as st

from core.handles import browsing, conclusions
from core.handles.conclusions import Conclusions, Pointer
from dashboard import filters, later, session
from dashboard.components.mounting import mount
from dashboard.navigation import PAGES

_USUAL_HEIGHT = 540


def worked_out(view: session.View) -> tuple[Conclusions, bool]:
    """Those that are ready, and whether that is all of them."""
    run, conf = view.run, view.conf_for(view.run)
    whole = later.result(conclusions.whole, run, conf, version=conclusions.version(run))
    return whole or conclusions.quick(run, conf), whole is not None


def _parameters(view: session.View, way: Pointer) -> dict[str, Any]:
    where = {"where": browsing.where_in_slice(view.run, *way.slice)} if way.slice else {}
    return filters.linked(by=None, **way.parameters, **where) if _has_filters(way.page) else {}


def _has_filters(name: str) -> bool:
    return any(page.name == name and page.takes is not None for page in PAGES)


def show(view: session.View, said: Conclusions, *, complete: bool) -> None:
    """A page that changes the workspace is not offered where it is read-only."""
    ways: list[tuple[str, dict[str, Any]]] = []

    def link(way: Pointer) -> dict[str, Any]:
        ways.append((way.page, parameters := _parameters(view, way)))
        return {"label": way.label, "href": f"{way.page}?{urlencode(parameters, doseq=True)}", "number": len(ways) - 1}

    def follow(number: int) -> None:
        for page, parameters in ways[number : number + 1]:
            filters.opener(page)(parameters)

    rows = [
        {"topic": own.topic, "headline": own.spans(own.headline), "detail": own.spans(own.detail), "next": own.is_step}
        | {"links": [link(way) for way in own.evidence if session.writable() or _has_filters(way.page)]}
        for own in said.found
    ]
    awaited = 0 if complete else said.awaited
    with st.container(horizontal=True, wrap=False, gap=None, key="sentences"):
        with st.container(width=1, height=_USUAL_HEIGHT, border=False):  # even before the page's styles have loaded
            st.space()
        mount(("conclusions",), {"basis": said.basis, "rows": rows, "awaited": awaited}, "conclusions", follow=follow)
