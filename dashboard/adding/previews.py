"""What was read, with the questions that it leaves open and the offer to store it."""

import os
from dataclasses import asdict
from pathlib import Path

import streamlit as st

from core import TaxonlensError
from core.handles.intake import ANSWERS, LABELS, OF_STORING, UNLABELLED, Chosen, Preview
from dashboard import feedback, filters, link, parts
from dashboard.adding import drafts, options, questions
from dashboard.adding.drafts import Draft
from dashboard.components.mounting import mount, picture_url
from dashboard.navigation import AUDIO
from dashboard.text import md, message

_MOST_TAXA = 300


def said(text: str, chosen: Chosen) -> str:
    """The folder of what was chosen stands at the top of the page, so it need not be spelled out again."""
    said = options.plain(text)
    if isinstance(chosen.source, Path) and chosen.source.parent.name:
        said = said.replace(f"{chosen.source.parent}{os.sep}", "")
    return message(said)


def show(draft: Draft, chosen: Chosen, preview: Preview) -> None:
    with st.container(horizontal=True, gap="medium", vertical_alignment="center"):
        st.markdown(f"Read as **{md(preview.title)}**.  \nNothing is stored yet.", width="content")
        for label, value in preview.counts.items():
            st.metric(label, value, width="content")
    _pictures(draft, preview)
    asked, remarks = _questions(draft, chosen, preview)
    st.html(Path(__file__).with_suffix(".css"))
    # The button stays in view, unless someone could then press it without having seen a question.
    with st.container(key="accept" if asked else "accept-in-view"):
        _offer_to_keep(draft, chosen, preview)
    questions.more(draft, preview)
    rows = preview.breakdown
    account, beside = st.columns([3, 2], gap="large") if len(rows) else (st.container(), None)
    with account:
        parts.section("What was read, and what was left out")
        st.markdown("\n".join(f"- {said(note, chosen)}" for note in remarks) or "Everything was read.")
    if beside:
        with beside:
            parts.section(preview.kinds)
            parts.table(rows.head(_MOST_TAXA), words=lambda key: (key, ""))
            if len(rows) > _MOST_TAXA:
                st.caption(f"These are the first {_MOST_TAXA} of {len(rows):,}.")


def _pictures(draft: Draft, preview: Preview) -> None:
    turns = st.session_state.setdefault("_turns", {})
    cards = preview.cards(turn := turns.get(draft.reading, 0))
    if not cards:
        parts.table(preview.examples, words=lambda key: (key, ""), sortable=False)
        return
    shown = [
        {**asdict(card), "jpeg": None, "url": (card.jpeg and picture_url(card.jpeg, f"preview-{n}")) or None}
        for n, card in enumerate(cards)
    ]
    mount(("preview",), {"cards": shown, "labelled": preview.labelled, "of_model": preview.makes_run}, "preview-cards")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            "Show others",
            type="tertiary",
            icon=":material/shuffle:",
            on_click=turns.update,
            args=[{draft.reading: turn + 1}],
        )
        if any(card.marks for card in cards) and not (draft.chosen and draft.chosen.glance.of_sound):
            st.button(
                "The boxes are misplaced…", type="tertiary", on_click=questions.open_one, args=[draft, "box_format"]
            )
            if name := preview.renaming:
                asking = [draft, name, preview.offered.get(name, ())]
                st.button("The names are wrong…", type="tertiary", on_click=questions.open_one, args=asking)


def _questions(draft: Draft, chosen: Chosen, preview: Preview) -> tuple[bool, list[str]]:
    """Ask what is still open. Returns whether anything is, and the other notes."""
    if unscored := preview.makes_dataset and preview.makes_run:
        with st.container(border=True, gap="xsmall"):
            st.markdown("Without labels, you see what the model found, but not how often it is right.")
            questions.offer_labels(draft, "Has someone labelled these files?", "labels")
    if in_folders := bool(chosen.sorted_into) and draft.role in (LABELS, UNLABELLED):
        names = md(", ".join(chosen.sorted_into[:5]) + ", …" * (len(chosen.sorted_into) > 5))
        taken, other, label = ("taxa", UNLABELLED, "No, they are places or cameras")
        if draft.role == UNLABELLED:
            taken, other, label = ("places or cameras", LABELS, "No, they are taxa")
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            st.markdown(f"The photos are sorted into folders: {names}. **Are those {taken}?**", width="content")
            st.button(label, on_click=drafts.read_as, args=[draft, other])
    groups, remarks = questions.still_open(draft, preview.notes)
    for n, (notes, asked) in enumerate(groups):
        with st.container(border=True, gap="xsmall"):
            st.markdown(" ".join(said(note, chosen) for note in notes))
            questions.ask(draft, asked, f"doubt-{n}")
    if any_open := bool(groups or unscored or in_folders):
        st.caption("You can go on without answering.")
    return any_open, remarks


def _offer_to_keep(draft: Draft, chosen: Chosen, preview: Preview) -> None:
    dataset, run = preview.names(None if preview.makes_run else chosen.source)
    with st.container():
        if kept := preview.kept_as():
            st.info(f"You have already added this, as **{md(kept)}**.")
    # What is typed outlasts the answers to questions, and not the choice of another file.
    own = f"{id(chosen)}-{draft.role}-{draft.dataset}"
    with st.form(f"keep-{own}", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        if preview.makes_dataset:
            dataset = st.text_input("Name of the dataset", dataset, key=f"dataset-{own}", width=300).strip()
        if preview.makes_run:
            run = st.text_input("Name of the run", run, key=f"run-{own}", width=300).strip()
        label = "Add the dataset" if not preview.makes_run else "Score the run" if preview.labelled else "Add the run"
        accepted = st.form_submit_button(label, type="primary")
    # A preview that was left for long is read afresh, perhaps by the very click that accepts it.
    seen, st.session_state["_previewed"] = st.session_state.get("_previewed", preview.stamp), preview.stamp
    if not accepted:
        return
    if seen != preview.stamp:
        st.warning("The files have changed since you looked, and were read again. Look once more before you go on.")
        return
    try:
        with st.spinner("Scoring. The first time takes longest." if preview.makes_run else "Storing", show_time=True):
            preview.keep(dataset, run, **{key: draft.options[key] for key in OF_STORING if key in draft.options})
    except TaxonlensError as error:
        st.error(said(error.args[0], chosen))
        return
    if preview.makes_run:
        feedback.confirm(f"Added the run {run}.")
        page, shown = "overview", {"dataset": AUDIO if draft.role == ANSWERS else dataset, "run": run}
    else:
        if draft.waiting:
            feedback.confirm(f"Added the dataset {dataset}. Next comes the model's output.")
        page, shown = "data", {drafts.KEY: drafts.saved(drafts.after(draft, dataset))}
    link.change(**{drafts.KEY: None} | shown)  # it may be this very page
    filters.opener(page)(shown)
    st.rerun()
