"""Two runs on the same photos or clips."""

from typing import Any

import pandas as pd
import streamlit as st

from core import Run, TaxonlensError
from core.handles import abilities, browsing, comparing, operating, taxa
from core.handles.comparing import Pair
from dashboard import audio_card, controls, downloads, filters, later, link, parts, photo_dialog, screen, session
from dashboard.components import captions
from dashboard.figure_choice import figure_choice
from dashboard.figures import compare as figures
from dashboard.gallery import gallery
from dashboard.text import html, md, message, slice_name, taxon_html

CLIPS_A_PAGE, MOST_DRAWN = 4, 50
BESIDE_SCORE = {"cleaned": "cleaned", "spider": "SPIDEr"}
BY_CHANCE = (
    "A dot is filled where the runs clearly differ, though up to one in twenty does so by chance. "
    "A dot without a line rests on too little for an interval."
)

view = session.view()
b = view.run
plays = abilities.on_clips(b)
others = {run.name: run for run in view.runs if run.name != b.name and abilities.comparable(run, b)}
if not others:
    where = "Score or run a second model on these clips" if plays else "Add a second run like it to this dataset"
    parts.heading("Compare", f"{where}, under Workspace, to compare the two.", b)
    gains = later.result(comparing.ap_gains, b) if abilities.locates(b) else None
    for split, table in (gains or {}).items():
        parts.section(f"Where the AP goes on {md(split)}", b.metric("ap").meaning)
        parts.chart(figures.gains({b.name: table}, "ap"), f"gains-{split}")
    later.rerun_when_ready()
    st.stop()

top = st.container()
with st.container(horizontal=True, vertical_alignment="bottom"):
    known = [run.name for run in browsing.runs(session.workspace())]
    overlaps = session.each_readable(reversed(others.values()), lambda run: comparing.shared_items(b, run))
    fitness = {run: (abilities.scored_alike(view.levelled(run), b), count) for run, count in overlaps.items()}
    first = max(fitness, key=fitness.__getitem__, default=list(others.values())[-1]).name
    a = others[filters.choice("Against (A)", "against", list(others), first, known=known, width=400)]
    a, b = comparing.met(a, b)
    locates, skips = abilities.locates(b), abilities.skips(b)
    hourly = operating.by_the_hour(b)
    wrong = "false alarms" if locates or hourly else "empties kept" if skips else "wrong names"
    modes = ["Own confidences", "Same confidence", f"Same {wrong}"]
    mode = controls.pills("Hold both at", "at", modes) if abilities.takes_confidence(b) else modes[0]
    most, label = 10.0 if hourly else 0.1 if skips else 1.0, operating.worded(b, "At most, per image")
    budget = controls.number(md(label), "budget", most, 0.0, None, most / 10, width=160) if mode == modes[2] else None
with top:
    unused = mode != modes[1] and view.conf != view.run.operating_conf
    aside = f" The sidebar's confidence counts only under **{modes[1]}**." if unused else ""
    aside += f" Both are scored by {md(b.level)}." * skips
    aside += " Their windows differ." * (abilities.on_recordings(b) and view.run.level != b.level)
    aside += " Confidences saved for single taxa are not used." * bool(a.taxon_confs or b.taxon_confs)
    parts.heading(
        "Compare", f"**B** is {md(b.name)}. Differences are B minus A, with paired 95% intervals.{aside}", a, b
    )
try:
    pair = Pair.of(a, b, view.conf if mode == modes[1] else None, budget)
except TaxonlensError as error:
    st.info(message(error))
    st.stop()
bar = st.container(horizontal=True, vertical_alignment="bottom")


naming: dict[str, Any] = {"of": f"{b.name}-minus-{a.name}", "conf": mode == modes[1]}


def download(rows: pd.DataFrame, what: str) -> None:
    parts.download(lambda: pair.named(rows), what, **naming)


def differences(by: str | None = None, rank: str | None = None) -> pd.DataFrame | None:
    """None, with a word on the page, while they are worked out or where there are none."""
    rows = later.result(Pair.differences, pair, by, rank)
    if rows is None:
        st.info("Working it out.", icon="spinner")
    elif rows.dropna(subset="difference").empty:
        st.info("Nothing that passes these filters can be compared in this way.")
        return None
    return rows


def with_names(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.replace({"clearly_better": {"A": f"A: {a.name}", "B": f"B: {b.name}"}})


def show_overall() -> None:
    if (rows := differences()) is None:
        return
    for split, own in rows.groupby("split", sort=False):
        st.markdown(
            f"**{md(split)}** &nbsp; :gray[{pair.held_at(str(split))} ]"
            + (" :orange-badge[small sample]" if own["small_sample"].any() else "")
        )
        table = with_names(pair.readable(own))
        clear = own["clearly_better"].isin(["A", "B"]).any()
        parts.table(table if clear else table.drop(columns="clearly_better"), sortable=False)
        even = ["Neither run is clearly better on any of these figures."] * (not clear)
        st.caption(md(" ".join([*even, pair.compared(str(split)), *pair.lacking_intervals(own)])))
    download(rows, "differences")


def show_components() -> None:
    """Components may be many, so they share one chart and one table."""
    if (every := differences()) is None:
        return
    every = every.drop(columns="slice").join(pair.components(), on="split")
    with bar:
        key = figure_choice([key for key in every["metric"].unique() if key not in BESIDE_SCORE], pair.metric)
    rows = every[every["metric"].isin([key, *(BESIDE_SCORE if key == "score" else ())])]
    figure = rows["metric"].map(BESIDE_SCORE).fillna(rows["scored_by"] if key == "score" else pair.metric(key).label)
    counts = rows[["only_a_right", "only_b_right"]].astype(float).where(rows["metric"] == "score", axis=0)
    counts = counts.dropna(axis=1, how="all").astype("Int64")
    rows = rows.assign(component=rows["split"] + " · " + figure, **counts)
    meaning = pair.metric("cleaned").meaning
    cleaned = f" Cleaned: {meaning[0].lower()}{meaning[1:]}" * ("cleaned" in set(rows["metric"]))
    show_rows(rows, "component", rows["component"].map(html).tolist(), key, [*counts, "clips"], cleaned)
    uneven = rows.loc[rows["unshared"] > 0, "split"].unique()
    st.caption(" ".join(f"{md(split)}: {md(pair.compared(split))}" for split in uneven))
    download(every, "by-component")


def show_rows(rows: pd.DataFrame, name: str, labels: list[str], key: str, counts: list[str], note: str = "") -> None:
    """One figure's differences, as a chart and as a table whose first column is `name`."""
    st.caption(f"{md(pair.metric(key).meaning + note)} {BY_CHANCE}")
    drawn = list(range(len(rows)))
    if len(rows) > MOST_DRAWN and not controls.toggle(f"Draw all {len(rows):,}", "all"):
        drawn = sorted((-rows["specimens"].to_numpy()).argsort(kind="stable")[:MOST_DRAWN])
        st.caption(f"The chart has the {MOST_DRAWN} that rest on the most labels. The table has them all.")
    figure = figures.differences(
        rows.iloc[drawn], [labels[n] for n in drawn], pair.metric(key).label, narrow=screen.is_narrow()
    )
    parts.chart(figure, "differences", named=downloads.stem(f"{key}-by-{name.strip().lower()}", **naming))
    renamed = {"a": "A", "b": "B", "low": "difference_low", "high": "difference_high"}
    columns = [name, "A", "B", "difference", "clearly_better", *counts, "small_sample"]
    parts.table(with_names(rows).rename(columns=renamed), columns=columns, metric=pair.metric)


def show_slices(by: str, rank: str | None = None) -> None:
    if (every := differences(by, rank)) is None:
        return
    every = every.dropna(subset="difference")
    leading = ("named_recall", "score") if rank else ("score", "named_recall")
    keys = sorted(every["metric"].unique(), key=lambda key: (*leading, "recall", key).index(key))
    with bar:
        key = figure_choice(keys, pair.metric)
    rows = every[every["metric"] == key]
    rows = rows.sort_values("difference", kind="stable") if rank else rows
    names = [taxon_html(name, rank) if rank else html(slice_name(by, name)) for name in rows["slice"]]
    several = len(pair.confs) > 1
    labels = [
        f"{name}{f', {html(split)}' * several} ({count:,})"
        for name, split, count in zip(names, rows["split"], rows["specimens"], strict=True)
    ]
    each = taxa.rank_name(b, rank) if rank else by
    heading = f"{each.capitalize()} "  # the space keeps a column's name apart from our own
    rows = rows.assign(
        **{
            heading: [name if rank else slice_name(by, name) for name in rows["slice"]],
            "clips": rows["specimens"],
            "component": rows["split"],
        }
    )
    counts = ["clips" if plays else "specimens", *[browsing.split_noun(b)] * several]
    show_rows(rows, heading, labels, key, counts)
    download(every, f"by-{each}")


def show_taxa() -> None:
    offered = [*["band"] * abilities.has_bands(b), *pair.ranks]
    if (asked := link.opened("by")) in offered:  # a link may hold this choice under the parameter of "Group by"
        link.put("each", asked)
    with bar:
        each = controls.pills("By", "each", offered)
    show_slices(*(("band", None) if each == "band" else ("taxon", each)))


def only_one(verb: str, *, named: bool = False) -> pd.DataFrame:
    rows = pair.disagreements(named=named)
    counts = {own: (verb.format(own.upper()), int((rows["only"] == own).sum())) for own in "ba"}
    only = controls.counted("only", dict(sorted(counts.items(), key=lambda own: not own[1][1])))
    if (rows := rows[rows["only"] == only]).empty:
        st.info("There are none with these filters.")
    return rows


def show_specimens() -> None:
    with bar:
        both_name = (locates or skips) and abilities.tells_taxa_apart(a) and abilities.tells_taxa_apart(b)
        named = both_name and controls.toggle("The name must be right too", "named", skips)
    rows, answers = (
        only_one("Only {} finds" if locates and not named else "Only {} gets", named=named),
        pair.specimens(),
    )
    each = {split: pair.held_at(split) for split in pair.confs if locates or skips}
    held = "".join(f" On {md(split)}: {own}." for split, own in each.items())
    held = f" {each.popitem()[1]}." if len(set(each.values())) == 1 else held

    def both_answers(run: Run, row: captions.Row) -> captions.Lines:
        lines = captions.truth(run, row)
        for side, own, specimens in zip("AB", (a, b), answers, strict=True):
            answer = specimens.loc[row["item" if skips else "specimen_id"]].to_dict()
            facts, _, *called = captions.of(own, answer)
            lines += [[f"{side}: ", captions.name(own, answer["label"])]] if skips else [[f"{side}: ", *facts], *called]
        return lines

    if len(rows):
        how = "B's detections are drawn." if abilities.plays(b) else "Click one to see both runs on its photo."
        st.caption(how + held)
        shown = answers[1].loc[rows["item_b"].unique() if skips else rows.index]
        gallery(b, shown, key="only", describe=both_answers, conf=min(own for _, own in pair.confs.values()))


def show_clips() -> None:
    rows = only_one("{} does better on")
    if len(rows):
        st.caption("Before cleaning. Captions come by the size of the gap in CIDEr-D.")
    for first, second in controls.page_of(rows, CLIPS_A_PAGE)[["item_a", "item_b"]].to_numpy().tolist():
        audio_card.show_clip({"Run A": (a, first), "Run B": (b, second)})


def show_gains() -> None:
    if (tables := later.result(Pair.gains, pair)) is None:
        st.info("Working it out.", icon="spinner")
        return
    with bar:
        key = controls.pills("Figure", "gain", ["ap", "ap50"], lambda own: pair.metric(own).label)
    kind = "Names must be right" if pair.gains_are_by_category else "Names play no part"
    st.caption(f"{kind}. A longer bar is a costlier kind of error. Causes interact, so the bars do not add up exactly.")
    for split, table in tables.items():
        st.markdown(f"**{md(split)}**")
        each = {
            f"{own.upper()}: {run.name}": table[[f"{key}_{own}"]].set_axis([key], axis=1)
            for own, run in zip("ab", (a, b), strict=True)
        }
        name = downloads.stem(f"ap-causes-{split}", of=f"{b.name}-and-{a.name}", conf=False)
        parts.chart(figures.gains(each, key), f"gains-{split}", named=name)


def show_settings() -> None:
    table = pair.settings().map(str, na_action="ignore")
    st.caption("Only what differs." if len(table) else "Nothing differs in how the two were made.")
    if len(table):
        parts.table(table.set_axis(["Setting", "A", "B"], axis=1))


views = {f"By {view.by}": lambda: show_slices(str(view.by))} if view.by else {}
if plays:
    views |= {"Overall": show_components, "Labels": show_taxa, "Clips": show_clips}
else:
    # A link may name these two by what they are called for specimens in bands.
    titles = {"Bands and taxa": "Bands and taxa" if abilities.has_bands(b) else "Taxa"}
    titles["Specimens"] = f"{b.level.capitalize()}s" if skips else "Specimens"
    views |= {"Overall": show_overall, titles["Bands and taxa"]: show_taxa, titles["Specimens"]: show_specimens}
    if (asked := st.query_params.get("show")) in titles:
        link.put("show", titles[asked])
views |= ({"Where the AP goes": show_gains} if locates else {}) | {"Settings": show_settings}
with bar:
    shown = controls.pills("Show", "show", list(views))
views[shown]()
if not plays and (confs := pair.confs_on(photo_dialog.asked_for())):
    photo_dialog.show_if_asked(*zip((a, b), confs, strict=True))
