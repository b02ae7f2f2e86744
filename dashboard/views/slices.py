"""Where a run is weak, and its figures for each slice of a column."""

import pandas as pd
import streamlit as st

from core import Run
from core.handles import abilities, ecology, scoreboard, summaries
from dashboard import controls, later, link, parts, scores, session
from dashboard.figures import dots
from dashboard.text import interval, md, message, slice_name

_WEAK_A_PAGE = 5

view = session.view()
run, conf = view.run, view.conf_for(view.run)
parts.heading("Slices", "A slice is a part of the data, such as one site, one month or the smallest specimens.", run)
splits = scoreboard.scored_splits(run)


def weak_slices(run: Run, conf: float | None) -> tuple[pd.DataFrame, list[str]]:
    return run.weak_slices(conf).to_pandas(), summaries.weak_slices(run, conf).notes


def outcome(weak: list[str]) -> dict[str, str]:
    """The sort of mistake behind a slice's weak figures, which come worst first. Classifiers have one."""
    sorts = {"recall": "missed", "precision": "false_alarm", "empties_skipped_share": "false_alarm"}
    behind, several = weak[0].removeprefix("named_"), abilities.locates(run) or abilities.skips(run)
    return {"outcome": sorts[behind] if behind in weak else "misnamed"} if several else {}


def show_weak(rows: pd.DataFrame) -> None:
    """A card a slice, with every figure that is weak in it."""
    keys, cards = ["split", "column", "slice"], st.container(gap="xsmall")
    with st.container(horizontal=True, vertical_alignment="center"):
        page = controls.page_of(rows[keys].drop_duplicates(), _WEAK_A_PAGE)
        parts.download(rows, "weak-slices")
    for split, column, name in page.itertuples(index=False):
        own = rows[(rows[keys] == [split, column, name]).all(axis=1)]
        with cards.container(border=True):
            title, figures, way = st.columns([3, 7, 2], vertical_alignment="center")
        title.markdown(
            f"**{md(column)} is {md(slice_name(column, name))}**" + f"  \n:gray[in {md(split)}]" * (len(splits) > 1)
        )
        lines = [
            f"{md(row['figure'])} **{row['value']:.3f}** :gray[({interval(row['value_low'], row['value_high'])})] "
            f"against {row['overall']:.3f} overall; {row['excess']:,} of its {row['mistakes']:,} mistakes are extra"
            for row in own.to_dict("records")
        ]
        figures.markdown("  \n".join(f":small[{line}]" for line in lines))
        to = scores.to_slice(split, column, name) | outcome(own["metric"].tolist())
        way.page_link("views/errors.py", label="Its mistakes →", query_params=to)


def show_column(first: str) -> None:
    """The column is the sidebar's "Group by", or else `first`."""
    by, keys = view.by or first, scoreboard.rated(run)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        control = link.control("by", by, widget="slices-by", written=lambda own: own if view.by or own != by else None)
        st.selectbox("Column", list(dict.fromkeys([*run.columns, by])), width=240, **control)
        key = controls.select("Figure to draw", "figure", keys, lambda own: run.metric(own).label, width=260)
        button = st.empty()
    if key is None or not scores.can_group(run, by):
        return
    st.caption(
        "Lines are 95% intervals, and a hollow dot rests on too little for one. The dashed line is the overall figure. "
        "Click a row of the table for that slice's mistakes."
    )
    tables = []
    for part in splits:
        sliced, (whole,) = scores.figures_when_ready(part, conf, by), part.metrics(conf).rows
        parts.subtitle(whole["split"], [] if conf is None else [f"confidence {conf:.3g}"])
        if sliced is None:
            st.info(f"Working out each slice of {md(by)}.", icon="spinner")
            continue
        tables.append(rows := sliced.to_pandas())
        # Captions have no recall, so they are drawn by the first figure that they have.
        if drawn := next((own for own in (key, *keys) if own in rows and rows[own].notna().any()), None):
            parts.chart(dots.slices(rows, by, run.metric(drawn), whole[drawn]), f"slices-{whole['split']}")
        scores.slice_table(sliced, by)
    if len(tables) == len(splits):
        with button:
            parts.download(pd.concat(tables), "slices")


if not splits:
    st.info("Nothing that was scored passes these filters.")
else:
    parts.section("Where it is clearly worse", "Extra mistakes are those beyond what the overall figure would give.")
    weakest = st.container()
    if run.columns:  # asked for first, since they are quicker
        parts.section("Every slice of a column")
        show_column(ecology.site_column(run) or run.columns[0])
    with weakest:
        if (found := later.result(weak_slices, run, conf)) is None:
            st.info("Trying every slice of every column.", icon="spinner")
        else:
            st.caption(message(" ".join(found[1])))
            if len(found[0]):
                show_weak(found[0])
