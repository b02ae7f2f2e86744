"""What one run comes to: a few sentences beside its worst mistakes, and its figures below."""

import pandas as pd
import streamlit as st

from core import Run
from core.handles import abilities, scoreboard
from core.schema.figures import flat
from core.schema.tables import KNOWN, SHIFTED, TRAIN, UNSEEN
from dashboard import audio_scores, conclusions, downloads, later, parts, photo_dialog, scores, seen, session, worst
from dashboard.adding.options import plain
from dashboard.text import md, message

_ROLES = {TRAIN: "training photos", KNOWN: "trained taxa", SHIFTED: "other kinds of photo", UNSEEN: "unseen taxa"}
_REPORTED = {True: "conclusions, worst mistakes, tables, curves", False: "conclusions, counts, the survey's methods"}

view = session.view()
run, dataset, conf = view.run, view.dataset, view.conf_for(view.run)
what = f"A {md(run.description)} on the dataset {md(dataset.name)}" if dataset else "A model's answers on sound clips"
labelled = abilities.labelled(run)
what += "" if labelled else ", which has no labels"
parts.heading(md(run.name), f"{what}.", run)


def show_split(part: Run) -> None:
    (row,), (split,) = scores.figures(part, conf).rows, part.splits
    facts = [_ROLES[dataset.roles[split]]] if dataset and len(set(dataset.roles.values())) > 1 else []
    if abilities.skips(run):
        facts += [f"{row['items']:,} {run.level}s", f"{row['empties']:,} of them empty"]
    else:
        facts += [f"{row[key]:,} {key}" for key in ("specimens", "images") if key in row]
    facts += [f"confidence {conf:.3g}"]
    facts += [f"up to {row['max_detections']:,} boxes per image"] if "max_detections" in row else []
    # The sentences say it of their own split.
    parts.subtitle(split, facts + ["a small sample"] * (row["small_sample"] and split != judged))
    keys = scoreboard.headline(run, split)
    parts.figures(row, keys)
    shown = flat({key: row[key] for key in keys}, run.metric)
    # An interval that ends at its own value needs a word.
    notes = [run.metric(key).caution for key in keys if shown.get(f"{key}_high") == shown[key] < 1]
    if cautions := " ".join(dict.fromkeys(filter(None, [shown.get("interval_notes"), *notes]))):
        st.caption(md(cautions))


def show_conclusions() -> str | None:
    """Gives the split that they are about."""
    said, complete = conclusions.worked_out(view)
    words, beside = st.columns([13, 8], gap="medium")
    with words:
        conclusions.show(view, said, complete=complete)
    with beside, session.shown_errors():
        worst.show(view, said.split)
    return said.split


def show_splits() -> None:
    for part in splits:
        with st.container(border=True, gap="xsmall"):
            show_split(part)
            if by:
                scores.slice_table(scores.figures(part, conf, by), by)


splits = scoreboard.scored_splits(run)
by = view.by if view.by and scores.can_group(run, view.by) else None
if splits:
    judged = later.part(show_conclusions)
    parts.section("The figures")
    splits.sort(key=lambda part: bool(dataset) and part.splits != [judged])

if not splits:
    st.info("Nothing that was scored passes these filters.")
elif not labelled:
    seen.overview(view, by)
elif dataset:
    later.part(show_splits)
    if (view.taxon or view.band) and abilities.locates(run):
        st.caption(
            f"{run.metric('precision').label} and false alarms are counted on the images that hold such a specimen."
        )
else:
    for part in splits if by else ():
        parts.subtitle(part.splits[0], [f"by {by}"])
        scores.slice_table(scores.figures(part, conf, by), str(by))
    audio_scores.overview(view)

downloads.button(
    "Download a report to share",
    lambda: scoreboard.report_text(run, conf, by),
    f"{downloads.stem('report')}.html",
    icon=":material/description:",
    help=f"One HTML file with the {_REPORTED[labelled]} and provenance, under these filters.",
)
left_out = len(splits) < len(run.splits) and not (view.taxon or view.band or view.where)
with st.expander("How this run was made, and what was read", expanded=left_out):
    st.markdown("\n".join(f"- {message(plain(note))}" for note in scoreboard.notes(run)))
    parts.table(pd.DataFrame(scoreboard.settings(run).items(), columns=["Setting", "Value"]))
photo_dialog.show_if_asked((run, view.conf))
