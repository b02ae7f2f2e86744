"""One queue of places to judge, a place at a time."""

from typing import Any

import pandas as pd
import streamlit as st

from core.handles import audit, pictures, review
from core.handles.review import BOX, CLIP, IMAGE, RANDOM_QUEUE
from core.schema.tables import XYWH
from dashboard import audio_card, claims, photo_dialog, photo_review, session, verdicts
from dashboard.components import captions
from dashboard.components.photo import viewer
from dashboard.text import md

_HEIGHT = "clamp(300px, min(100vh - 340px, 85vw), 560px)"


def show(view: session.View, queue: str) -> None:
    run = view.run
    skipped = st.session_state.setdefault("_skipped", {}).setdefault((run, queue, view.conf), [])
    waiting = review.waiting(run, queue, view.conf, skipped=skipped)
    place = waiting.places
    if len(place):
        # A visitor who cannot give verdicts holds nobody up.
        place = place.iloc[[claims.take(place["place"].tolist()) if session.writable() else 0]]
    name = "".join(place["place"])

    def skip() -> None:
        skipped.append(name)

    def back() -> None:
        del skipped[-1:]
        claims.release()

    left, right = st.columns([3, 1])
    with left:
        if len(place) and waiting.target == CLIP:
            _clip(view, place, queue)
        elif len(place) and waiting.target == IMAGE:
            photo_review.show(review.as_labelled(run), place, view.conf)
        elif len(place):
            _place(view, place, waiting.target)
        elif waiting.judged < waiting.total:
            st.info(f"That was the last. Back returns to the {waiting.total - waiting.judged:,} skipped.")
        else:
            st.success("This queue is done." if waiting.total else "This queue is empty with these filters.")
    with right:
        st.progress(waiting.judged / max(waiting.total, 1), f"{waiting.judged:,} of {waiting.total:,} judged")
        if session.writable():
            key = f"judge-{run.name}-{queue}-{name}"
            verdicts.controls(run, place, waiting.target, queue=queue, key=key, after=claims.release, keyboard=True)
        else:
            st.info("This dashboard is read-only.")
        if queue != RANDOM_QUEUE:  # skipping the hard ones would bias the sample
            with st.container(horizontal=True, gap="xsmall"):
                st.button("Back", shortcut="Left", disabled=not skipped, on_click=back)
                st.button("Skip", shortcut="Right", disabled=place.empty, on_click=skip)


def _clip(view: session.View, place: pd.DataFrame, queue: str) -> None:
    (row,) = place.to_dict("records")
    st.markdown(f"{_naming(view, place, 'Right label')} :gray[Space plays and pauses.]")
    # Its key tells the script behind the keyboard which clip is on screen.
    with st.container(key=f"heard-{row['place']}"):
        audio_card.show_clip(audit.answers_to(view.run, row["clip"], view.runs if review.by_agreement(queue) else []))


def _naming(view: session.View, place: pd.DataFrame, confirming: str) -> str:
    """What the verdicts do to a label, where a model gives it another name."""
    (name,) = review.suggestions(view.run, place)
    renames = "the name that you choose, or else to “unidentified”" if name is None else f"**{md(name)}**"
    return f":gray[{confirming} keeps **{md(place['taxon'].iat[0])}**. Wrong label renames it to {renames}.]"


def _place(view: session.View, place: pd.DataFrame, target: str) -> None:
    (row,) = place.to_dict("records")
    run = view.narrowed(session.workspace().open_run(row["run"])) if "run" in row else view.run
    owner = review.owners(run, place)[0] if target == BOX else None
    lines, advice = (
        captions.of(run, row),
        _advice(row, owner) if target == BOX else _naming(view, place, "Real specimen"),
    )
    earlier = f" · judged elsewhere: {md(row['badge'])}" if pd.notna(row["badge"]) else ""
    st.markdown(f"{captions.markdown(lines)}{earlier}  \n{advice}")
    viewer(
        run, row["image_id"], min(view.conf, row["score"]) if target == BOX else view.conf,
        key="review", focus=[row[side] for side in XYWH], marked=[owner["xywh"]] if owner else [],
        judged=row["place"], close=True, wheel=True, height=_HEIGHT,
    )  # fmt: skip
    st.caption(md(pictures.file_name(run, row["image_id"])))
    photo_dialog.say_if_unreadable(run, row["image_id"])


def _advice(row: dict[Any, Any], owner: dict[str, Any] | None) -> str:
    further = "it real only if it is on a **further** specimen."
    if owner:
        return (
            f":gray[Wrong label and Bad box change the label **{md(owner['taxon'])}**, in bold green. Call {further}]"
        )
    if row["cause"] == "background":
        return ":gray[Your labels have nothing here. Is there a real specimen in the ringed box?]"
    return f":gray[It touches a label: call {further}]"
