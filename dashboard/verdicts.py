"""Giving and undoing verdicts."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import streamlit as st

from core.api import reviewing
from core.errors import TaxonlensError
from core.scoring.review import BOX
from core.store.entries import Dataset, Run
from dashboard.text import message

_LABELS = {
    "real": "Real specimen",
    "false_alarm": "True false alarm",
    "wrong_label": "Wrong label",
    "bad_box": "Bad box",
    "unsure": "Unsure",
}
_MEANINGS = {
    "real": "There is a specimen here. A false alarm becomes a new label; a label is confirmed.",
    "false_alarm": "There is no further specimen here. A false alarm is confirmed; a label is removed.",
    "wrong_label": "The label names the wrong taxon. Choose the right one first, if you know it.",
    "bad_box": "The label's box is wrong. The model's box takes its place or, if there is none, it is left unscored.",
    "unsure": "Changes nothing.",
}


def labels(target: str) -> dict[str, str]:
    """What each verdict is called on a model's box, or on a label, which can be no false alarm."""
    return _LABELS if target == BOX else _LABELS | {"false_alarm": "No specimen"}


def _actions(dataset: Dataset) -> list[tuple[str, str]]:
    """The id and name of this visitor's own verdicts, so that an undo in one tab never takes back another's."""
    actions: list[tuple[str, str]] = st.session_state.setdefault(f"_actions-{dataset.id}", [])
    return actions


def _attempt(write: Callable[[], None]) -> None:
    try:
        write()
    except TaxonlensError as error:
        st.session_state["_verdict-error"] = message(error)


def controls(
    run: Run,
    places: pd.DataFrame,
    target: str,
    *,
    queue: str,
    key: str,
    after: Callable[[], None],
    keyboard: bool = False,
) -> None:
    """A button for each verdict on `places`, with a taxon, a note and undo."""
    state, actions = st.session_state, _actions(run.dataset)

    def give(verdict: str) -> None:
        label, note = state.get(f"{key}-label"), state.get(f"{key}-note", "")
        action = reviewing.give(run, places, target, verdict, queue=queue, label=label, note=note)
        actions.append((action, labels(target)[verdict]))
        state[f"{key}-label"], state[f"{key}-note"] = None, ""
        after()

    def undo() -> None:
        if actions:
            reviewing.undo(run.dataset, actions[-1][0])
            actions.pop()
        after()

    if problem := state.pop("_verdict-error", None):
        st.error(problem)
    with st.container(horizontal=not keyboard, gap="xsmall"):
        width: Any = "stretch" if keyboard else "content"
        for n, (verdict, label) in enumerate(labels(target).items(), start=1):
            st.button(
                label, key=f"{key}-{verdict}", help=_MEANINGS[verdict], disabled=places.empty, width=width,
                shortcut=str(n) if keyboard else None, on_click=_attempt, args=[lambda v=verdict: give(v)],
            )  # fmt: skip
        st.button(
            f"Undo “{actions[-1][1]}”" if actions else "Undo",
            key=f"{key}-undo", icon=":material/undo:", disabled=not actions, width=width, type="tertiary",
            shortcut="U" if keyboard else None, on_click=_attempt, args=[undo],
        )  # fmt: skip
    with st.container(horizontal=not keyboard, gap="xsmall"):
        names = sorted(run.dataset.truth.categories["name"].tolist())
        hidden: dict[str, Any] = {"label_visibility": "collapsed"}
        st.selectbox(
            "Taxon",
            names,
            index=None,
            key=f"{key}-label",
            placeholder="Its taxon (optional)",
            accept_new_options=True,
            **hidden,
        )
        st.text_input("Note", key=f"{key}-note", placeholder="Note (optional)", **hidden)


def many(run: Run, places: pd.DataFrame, target: str, key: str, on_page: list[str]) -> None:
    """The same, for the crops that are ticked in a gallery."""

    def choose(ids: list[str]) -> None:
        st.session_state[f"_chosen-{key}"] = ids

    with st.expander("Give verdicts on the ticked crops", icon=":material/checklist:", key=f"{key}-judging"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"**{len(places)} ticked**", width="content")
            st.button("Tick the whole page", key=f"{key}-all", type="tertiary", on_click=choose, args=[on_page])
            st.button("Clear", key=f"{key}-none", type="tertiary", on_click=choose, args=[[]])
        controls(run, places, target, queue="gallery", key=key, after=lambda: choose([]))
