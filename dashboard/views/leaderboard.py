"""Runs side by side."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import pandas as pd
import streamlit as st

from core import Dataset, Figures, Run
from core.handles import abilities, beetles, browsing, scoreboard
from dashboard import audio_scores, controls, later, parts, scores, session
from dashboard.text import md

# Intervals start switched on while the dataset's runs hold fewer boxes than this.
_QUICK = 500_000
# The runs that can be read in this many seconds are drawn first, and the others follow.
_AT_ONCE = 1.5

view = session.view()
whose = view.dataset.name if view.dataset else "audio"
parts.heading("Leaderboard", "Click a heading to sort, or rest on it for its meaning. The best value is marked.")
wanted = abilities.on_benchmark(view.run) or st.query_params.get("show") == "Benchmark tables"
tabs = ["Runs", *["Benchmark tables"] * (wanted and bool(view.dataset) and not abilities.skips(view.run)), "Provenance"]
tab = controls.pills("Show", "show", tabs, label_visibility="collapsed")


class Group(NamedTuple):
    """Runs that can be ranked against each other, with their figures. Without `conf`, each is at its own."""

    conf: float | None
    results: dict[Run, Figures]
    unread: int


def read(runs: list[Run], splits: list[str], by: str | None, conf: float | None, intervals: bool) -> Group:
    """The intervals follow the figures, those of the best runs first."""
    asked = later.each("Reading the runs", scoreboard.glance, runs, conf, by, at_once=_AT_ONCE)
    results = {run: own for run, own in asked.items() if own is not None}
    if intervals and len(results) == len(asked):
        boards = {split: scoreboard.board(results, split, by) for split in splits}
        named, bounded = {run.name: run for run in results}, tuple((key, tuple(boards[key].shown)) for key in boards)
        ranked = list(dict.fromkeys(named[row["run"]] for board in boards.values() for row in board.rows))
        fuller = later.each("Working out the intervals", scoreboard.glance, ranked, conf, by, bounded)
        results |= {run: own for run, own in fuller.items() if own is not None}
    return Group(conf, results, len(asked) - len(results))


def show_board(group: Group, split: str, figures: Figures) -> None:
    named = {run.name: run for run in group.results}
    runs, by, conf = [named[row["run"]] for row in figures.rows], figures.keys[:-1], group.conf
    unit = "items" if abilities.skips(runs[0]) else "specimens" if view.dataset else "clips"
    sizes = Counter[str]()
    for row in figures.rows:
        sizes[row["run"]] += row[unit]
    facts = [f"{max(sizes.values()):,} {f'{runs[0].level}s' if unit == 'items' else unit}"]
    if view.dataset:
        facts.append("own confidences" if conf is None else f"confidence {conf:.3g}")
        cap = max(row.get("max_detections", 0) for row in figures.rows)
        how = f"up to {cap:,} boxes per image" if cap else "classifiers on the labelled boxes"
        facts += [] if abilities.skips(runs[0]) else [how]
    flag = f"runs cover different {scoreboard.item_noun(runs[0])}s" if len(set(sizes.values())) > 1 else ""
    flag = f"{group.unread:,} more to come" if group.unread else flag
    parts.subtitle(split, facts, small_sample=any(row["small_sample"] for row in figures.rows), flag=flag)
    shown = [key for key in figures.shown if key != "conf" or conf is None]
    parts.table(figures, columns=[*figures.keys, *[unit] * bool(by), *shown], best=True, best_within=by)
    if not by and len(seeds := scoreboard.seeds(runs, replace(figures, shown=shown))):
        st.caption("Seeds of one model: mean ± standard deviation")
        parts.table(seeds, metric=figures.metric)


def show_boards(groups: list[Group], splits: list[str], by: str | None) -> None:
    boards = [(group, split, scoreboard.board(group.results, split, by)) for split in splits for group in groups]
    cautions: dict[str, None] = {}
    for group, split, figures in boards:
        if figures:
            show_board(group, split, scores.named(figures))
            cautions |= dict.fromkeys(figures.metric(key).caution for key in scoreboard.with_bounds(figures))
    if not any(figures or group.unread for group, _, figures in boards):
        st.info("Nothing that was scored passes these filters.")
    for caution in filter(None, cautions):
        st.caption(caution)


def every_figure(groups: list[Group], splits: list[str], by: str | None) -> pd.DataFrame:
    full = [{run: scoreboard.in_full(run, conf, by, own[run]) for run in own} for conf, own, _ in groups]
    return pd.concat(scores.named(scoreboard.board(own, split, by)).to_pandas() for split in splits for own in full)


def show_runs() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        own_conf = not view.dataset or controls.toggle("Each run at its own operating confidence", "own_conf")
        intervals = controls.toggle("95% intervals", "intervals", sum(map(scoreboard.stored_boxes, view.runs)) < _QUICK)
        button = st.empty()
    if not view.dataset:
        for caution in view.run.cautions:
            st.warning(md(caution), icon=":material/warning:")
        audio_scores.runs_by_component(view)
    by = view.by if view.by and scores.can_group(view.run, view.by) else None
    splits = [view.split] if view.split else list(view.dataset.roles if view.dataset else view.run.splits)
    levelled = session.each_readable(view.runs, view.levelled).values()
    suited = [run for run in levelled if any(browsing.has(run, split, by, view.where) for split in splits)]
    families = scoreboard.alike(list(session.each_readable(suited, view.narrowed).values()))
    groups: list[Group] = []

    def draw() -> None:
        # A detector's confidence means nothing for a classifier, nor the other way round.
        confs = [view.conf if not own_conf and abilities.scored_alike(own[0], view.run) else None for own in families]
        groups[:] = [read(own, splits, by, conf, intervals) for own, conf in zip(families, confs, strict=True)]
        show_boards(groups, splits, by)

    later.part(draw)
    if any(group.unread or any(group.results.values()) for group in groups):
        with button:
            parts.download(lambda: every_figure(groups, splits, by), "leaderboard", of=whose)


def show_tables(dataset: Dataset) -> None:
    st.caption("These follow the benchmark's protocol on whole splits, so the filters do not apply.")
    published = beetles.is_the_benchmark(dataset) and controls.toggle("With the published results", "published", True)
    for name, title in beetles.TITLES.items():
        with session.shown_errors():
            if len(table := beetles.quick_table(dataset, name, published=published)):
                parts.section(title)
                parts.benchmark_table(table, dataset.roles)
                parts.download(table, name, of=whose, filtered=False)
    if published:
        parts.published_notes()


def show_provenance() -> None:
    made = pd.DataFrame({run.name: scoreboard.settings(run) for run in view.runs}).rename_axis("Setting")
    made = made.iloc[pd.factorize(made.index.str.split(".").str[0])[0].argsort(kind="stable")]  # settings.* together
    parts.table(made.reset_index().rename(columns=lambda name: f"{name} "))
    parts.download(made.reset_index(), "provenance", of=whose, filtered=False)


if tab == "Runs":
    show_runs()
elif tab == "Benchmark tables" and view.dataset:
    show_tables(view.dataset)
else:
    show_provenance()
