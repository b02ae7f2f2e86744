"""Views of the Taxonomy page: the sites that a taxon occupies, its activity over the day, and calibration."""

import pandas as pd
import streamlit as st

from core import Run
from core.handles import browsing, ecology, scoreboard, skipping
from core.handles.taxa import Taxa
from dashboard import controls, downloads, filters, parts, scores, screen
from dashboard.figures import abstention
from dashboard.figures import ecology as figures
from dashboard.text import is_italic, md

_MOST_MARKS, _PANELS = 5000, 12


def _splits(run: Run) -> list[Run]:
    if not (splits := scoreboard.scored_splits(run)):
        st.info("Nothing that was scored passes these filters.")
    return splits


def show_sites(own: Taxa, basis: str) -> None:
    column, found = str(ecology.site_column(own.run)), []
    st.caption(
        f"{basis}A taxon is lost at a site where it is labelled and never named, and falsely present where it is "
        "named and never labelled. One wrong name is enough. Click a mark for what lies behind it."
    )
    for part in _splits(own.run):
        table, counts = part.sites(own.conf, rank=own.rank), ecology.at_sites(part, own.conf, own.rank)
        rows = table.to_pandas().sort_values("occupied", ascending=False, kind="stable")
        rows = rows.assign(**{key: rows[key].map(", ".join) for key in ("lost_at", "falsely_occupied_at")})
        facts = [f"{rows['lost'].sum():,} lost", f"{rows['falsely_occupied'].sum():,} falsely present"]
        parts.subtitle(part.splits[0], [f"{rows['occupied'].sum():,} labelled pairs of a taxon and a site", *facts])
        if 0 < len(counts) <= _MOST_MARKS:
            _site_chart(part, counts, column, own.rank)
        parts.table(rows, columns=["taxon", *table.shown], metric=table.metric, italic=["taxon"] * is_italic(own.rank))
        found.append(rows)
    if found:
        parts.download(pd.concat(found), f"{own.rank_name}-by-site")


def _site_chart(run: Run, counts: pd.DataFrame, column: str, rank: str) -> None:
    key = f"sites-{run.splits[0]}"

    def open_mark() -> None:
        for point in st.session_state[key].selection.points:
            row = counts.iloc[point["customdata"][0]]
            # No label there bears a false name, so the taxon's filter would hide it.
            held = row["labelled"] and row["taxon"] in browsing.taxa(run)
            shown = {"taxon": row["taxon"]} if held else {"taxon": None, "search": row["taxon"]}
            filters.opener("specimens")(scores.to_slice(row["split"], column, row["value"]) | shown)

    figure = figures.sites(counts, column, rank, narrow=screen.is_narrow())
    parts.chart(figure, key, on_select=open_mark, selection_mode="points")


def show_activity(own: Taxa, basis: str) -> None:
    levels = " Bursts count each photo, so the level **sequence** is fairer." * (
        "sequence" in own.run.levels and own.run.level != "sequence"
    )
    st.caption(f"{basis}The share of each taxon's records in each hour of the cameras' clocks.{levels}")
    found = []
    for n, part in enumerate(_splits(own.run)):
        table = part.activity(own.conf, rank=own.rank)
        rows = table.to_pandas().sort_values("labelled", ascending=False, kind="stable")
        parts.subtitle(part.splits[0], [])
        above, page = st.container(), controls.page_of(rows, _PANELS, f"page{n or ''}")
        if len(page):
            with above:
                panels = [table.rows[row] for row in page.index]
                figure = figures.activity(panels, own.rank, 1 if screen.is_narrow() else 3)
                parts.chart(figure, f"activity-{n}", named=downloads.stem(f"activity-{part.splits[0]}"))
        peaks = {key: rows[key].map("{:02.0f}:00".format, na_action="ignore") for key in rows if key.endswith("_peak")}
        italic = ["taxon"] * is_italic(own.rank)
        parts.table(rows.assign(**peaks), columns=["taxon", *table.shown], metric=table.metric, italic=italic)
        found.append(rows)
    if found:
        parts.download(pd.concat(found), f"{own.rank_name}-activity")


def show_calibration(run: Run, conf: float | None) -> None:
    tables = {split: own for split, own in skipping.reliability(run).items() if own["count"].sum()}
    if not tables:
        st.info("Nothing that passes these filters has a score for a taxon.")
        return
    st.caption(
        f"Each {md(run.level)}'s best score against how often that taxon is there, whatever the confidence. Below the "
        "diagonal, the model is surer than it should be. A larger dot holds more, and nearly empty bins are left out."
    )
    chart, figure = st.columns([3, 2])
    with chart:
        parts.chart(abstention.reliability(tables, f"{run.level}s"), "calibration")
    with figure:
        parts.table(scores.figures(run, conf), columns=["split", "ece", "top1"])
        parts.download(pd.concat(tables, names=["split", "bin"]).reset_index(), "calibration", conf=False)
