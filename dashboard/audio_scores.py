"""What Overview and Leaderboard show of an audio run: its components beside other runs, published scores and chance."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from core import Metric
from core.handles import beans, scoreboard
from dashboard import filters, parts, scores, session
from dashboard.figures import dots
from dashboard.text import md, message

_WORDS = {own.key: own for own in (
    Metric("split", "Component"),
    Metric("quirk", "Misreading"),
    Metric("touched", "Rows", "The rows that it touched."),
    Metric("changed", "Read otherwise", "Those of them that the cleaned score reads differently."),
)}  # fmt: skip
_FURTHER = ("precision", "recall", "f1", "top1", "map", "score_map", "cider_d", "spice", "spider", "failed")


def _metric(key: str) -> Metric:
    return _WORDS.get(key) or session.view().run.metric(key)


def _beside(view: session.View) -> tuple[dict[str, pd.Series], dict[str, pd.Series]]:
    """The scores of other runs, and of published models, by title."""
    others = [run for run in view.runs if run.name != view.run.name]
    rivals = session.each_readable(others, lambda other: beans.rival(view.run, other))
    published = {f"{model} (published)": own for model, own in beans.published(view.run).items()}
    return {title: own for each in rivals.values() for title, own in each.items()}, published


def _cautions(view: session.View, *, published: bool) -> None:
    if published:
        whole = "Each is for a whole component, so compare only a run on all of it."
        st.caption(f"Published scores: {beans.PUBLISHED_SOURCE}. {whole}")
    if beans.is_limited(view.run):
        st.warning("This run took only the first clips of each component, so its scores are not those of them all.")
    if remarks := scoreboard.remarks(view.run):
        st.info("\n".join(f"- {md(remark)}" for remark in remarks))


def overview(view: session.View) -> None:
    each = [scores.figures(part, None) for part in scoreboard.scored_splits(view.run)]
    figures = replace(each[0], rows=[own.rows[0] for own in each], metric=_metric)
    own, (others, published) = figures.to_pandas(), _beside(view)
    drawn = own if "cleaned" in figures.shown else own.drop(columns="cleaned")
    parts.chart(dots.components(view.run.name, drawn, others, published), "audio-scores")
    links = [filters.linked(split=split, outcome="all") for split in own["split"]]
    shown = _defined(own, ["split", *figures.shown, "fixed_answer"])
    parts.table(figures, columns=shown, links=links, on_open=filters.opener("errors"))
    few = ", ".join(own.loc[own["small_sample"], "split"])
    st.caption("Click a row to see its clips." + f" Small samples, to be treated with care: {md(few)}." * bool(few))
    _cautions(view, published=bool(published))
    for row in figures.rows:
        if pd.notna(row.get("cider_d")):
            parts.section(f"Captions: {md(row['split'])}")
            parts.figures(row, ["cider_d", "spice", "spider"])
            if pd.notna(row["spider_unavailable"]):
                st.caption(f"SPIDEr is unavailable. {message(row['spider_unavailable'])}")
    if len(quirks := beans.quirks(view.run)):
        parts.section("Where the scoring may misread an answer", "Click a row for the clips that it touched.")
        links = [filters.linked(quirk=quirk, outcome="all") for quirk in quirks["quirk"]]
        parts.table(quirks, metric=_metric, links=links, on_open=filters.opener("errors"))
    with st.expander("All metrics"):
        parts.table(figures, columns=_defined(own, ["split", *_FURTHER, "named_recall", "named_precision"]))
        parts.download(own.rename(columns={"split": "component"}), "scores")


def _defined(rows: pd.DataFrame, keys: list[str]) -> list[str]:
    return [key for key in keys if key in rows and rows[key].notna().any()]


def runs_by_component(view: session.View) -> None:
    own, (others, published) = beans.components(view.run), _beside(view)
    if len(own) and (others or published):
        parts.section("Runs by component", "With the chosen run's labels and chance. Compare tests a gap.")
        beside = {view.run.name: own.set_index("split")["score"], **others, **published}
        grid = own[["split", "labels", "chance"]].assign(
            **{f"{name} ": own["split"].map(beside[name]) for name in beside}
        )
        parts.table(grid, metric=_metric)
    _cautions(view, published=bool(published))
