"""The Counts page's tables and plots of counts."""

from typing import Any

import pandas as pd
import streamlit as st

from core import Figures, Run
from core.handles import browsing, survey_design, survey_results, surveying
from core.handles.survey_results import ALL
from core.handles.taxa import rank_name
from dashboard import controls, filters, link, parts, session, survey_draw, survey_exports
from dashboard.figures import survey
from dashboard.text import is_italic, md

_MOST_DOTS, _MOST_LINES, _ROWS_A_PAGE = 40, 6, 200
_MARGIN = "How close a count has to be. 10 asks for a 95% interval of about a tenth of the count on either side."


def _rank(run: Run) -> str | None:
    offered = [*reversed(run.ranks), ALL]
    names = {own: rank_name(run, own).capitalize() for own in run.ranks} | {ALL: "All taxa together"}
    if st.query_params.get("rank") == offered[0].capitalize():  # a link may name it by the rank itself
        link.put("rank", None)
    chosen = controls.select("Count by", "rank", offered, names.__getitem__, width=190)
    return None if chosen == offered[0] != ALL else chosen


def table(figures: Figures, *, italic: bool = False) -> None:
    """In whole numbers, with the reasons for what is absent below it."""
    rows, remarks = surveying.readable(figures)
    keys = dict(zip(rows, [*figures.keys, *figures.shown], strict=False))
    rows = controls.page_of(rows.dropna(axis=1, how="all").rename(columns=keys), _ROWS_A_PAGE)
    parts.table(rows, metric=figures.metric, italic=["taxon"] * italic)
    absent = tuple(f"{label}:" for label, key in keys.items() if key not in rows)
    st.caption("  \n".join(md(own) for own in remarks if not own.startswith(absent)))


def by_taxon(view: session.View, run: Run) -> None:
    size, by = survey_design.size(run), tuple(filter(None, [view.by]))
    with (bar := st.container(horizontal=True, vertical_alignment="bottom")):
        rank = _rank(run)
        margin = (
            controls.number("Wanted margin, ± %", "margin", 10, 1, 99, 5, width=170, help=_MARGIN)
            if size.checked
            else None
        )
    figures = survey_results.counts(run, survey_draw.own_conf(view), by, rank, margin and margin / 100)
    if (rows := figures.to_pandas()).empty:
        st.info("Nothing was seen here, by the model or by a person.")
        return
    taxa = list(dict.fromkeys(rows["taxon"]))
    if by and len(taxa) > 1:
        with bar:
            rows = rows[rows["taxon"] == controls.select("Taxon to plot", "plot", taxa, width=240)]
    if len(rows) > 1 or size.checked:
        shown = rows.head(_MOST_DOTS)
        parts.chart(survey.counts(shown, shown[by[0] if by else "taxon"].tolist(), size.what), "counts")
        if len(rows) > len(shown):
            st.caption(f"The plot has the first {len(shown)} of {len(rows):,}. The table has them all.")
    if margin:
        _more_checks(run, rows, by, margin)
    if by:
        _too_few(figures.to_pandas(), by[0], size)
    table(figures, italic=is_italic(rank or run.ranks[-1]))
    survey_exports.show(view, run, by, rank)


def _more_checks(run: Run, rows: pd.DataFrame, by: tuple[str, ...], margin: float) -> None:
    """For the largest count that is not yet close enough. The table has the figure for every other."""
    if "more_checks" not in rows or (rows := rows[rows["more_checks"].notna()]).empty:
        return
    if (short := rows[rows["more_checks"] > 0]).empty:
        st.success(f"These counts are within ±{margin}%.", icon=":material/check:")
        return
    row, size = short.loc[short["estimate"].idxmax()], survey_design.size(run)
    more, waiting = int(row["more_checks"]), size.drawn - size.checked
    whose = " in ".join(f"**{md(row[key])}**" for key in ("taxon", *by))
    with st.container(horizontal=True, vertical_alignment="center", border=True):
        drawn = f" The sample still has {waiting:,} to check." * bool(waiting)
        st.markdown(f"About **{more:,}** more checks would bring {whose} within ±{margin}%.{drawn}")
        if (lacking := min(more - waiting, size.left)) > 0 and session.writable():
            draw = browsing.whole(run).survey.draw
            st.button(
                f"Draw {lacking:,} more", icon=":material/casino:", on_click=survey_draw.attempt, args=[draw, lacking]
            )
        if waiting:
            st.page_link("views/check.py", label="Check them →", query_params=filters.linked())


def _too_few(rows: pd.DataFrame, column: str, size: survey_design.Size) -> None:
    bounded = rows["low"].notna().groupby(rows[column], sort=False).any()
    if size.checked and len(few := bounded.index[~bounded]):
        named = ", ".join(map(md, few[:8])) + f" and {len(few) - 8:,} more" * (len(few) > 8)
        st.info(f"{len(few):,} of {len(bounded):,} have too few checks for an interval of their own: {named}.")


def over_time(view: session.View, run: Run) -> None:
    offered, size = survey_results.periods(run), survey_design.size(run)
    with (bar := st.container(horizontal=True, vertical_alignment="bottom")):
        period = controls.pills("Each", "period", offered, str.capitalize, default=survey_results.best_period(run))
        rank = _rank(run)
    by = (*filter(None, [None if view.by in offered else view.by]), period)
    figures = survey_results.counts(run, survey_draw.own_conf(view), by, rank)
    if (rows := figures.to_pandas()).empty:
        st.info("Nothing was seen here, by the model or by a person.")
        return
    series, taxa = by[0] if len(by) > 1 else "taxon", list(dict.fromkeys(rows["taxon"]))
    with bar:
        if series != "taxon" and len(taxa) > 1:
            rows = rows[rows["taxon"] == controls.select("Taxon to plot", "plot", taxa, width=220)]
        names = rows.groupby(series)["raw"].sum().sort_values(ascending=False, kind="stable").index.tolist()
        more: dict[str, Any] = {"placeholder": "The three commonest", "max_selections": _MOST_LINES}
        chosen = controls.several("Lines", "line", names, **more) if len(names) > 1 else []
    rows = rows.assign(start=survey_results.starts(rows[period], period)).dropna(subset="start")
    parts.chart(
        survey.over_time(rows[rows[series].isin(chosen or names[:3])], series, period, size.measure), "over-time"
    )
    lines = "Solid lines are corrected counts with their 95% intervals, and dotted ones the model's own. "
    st.caption(lines * bool(size.checked) + "The counts do not allow for how long the cameras or recorders ran.")
    _too_few(rows, period, size)
    table(figures, italic=is_italic(rank or run.ranks[-1]))
    survey_exports.show(view, run, by, rank)
