"""Each step of adding data is a draft that never changes. The link names it, so Back and a reload both keep to it.

The drafts themselves stay on the server: a link cannot make the dashboard read a file, and holds no path.
"""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import streamlit as st

from core import TaxonlensError
from core.handles import intake
from core.handles.intake import LABELS, OF_ITEMS, OF_STORING, PREDICTIONS, Chosen, Preview, Upload
from dashboard import link, session

KEY = "draft"
_MOST_DRAFTS, _MOST_BYTES = 500, 500 * 1024**2


def _token() -> str:
    return secrets.token_urlsafe(9)


@dataclass(frozen=True)
class Draft:
    """`folder` is where the folder browser stands, and `added` a dataset that awaits a run, and perhaps `is_new`.

    `waiting` is a model's output that was put aside until its labels are in. `asking` is the option whose question
    fills the page, with the values that are `offered`. Drafts that share a `reading` read the same thing the same way.
    """

    folder: Path | None = None
    added: str | None = None
    is_new: bool = False
    waiting: Chosen | None = None
    chosen: Chosen | None = None
    role: str = LABELS
    dataset: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    asking: str | None = None
    offered: tuple[Any, ...] = ()
    reading: str = ""

    @property
    def files(self) -> list[Any]:
        return [*(own.source for own in (self.chosen, self.waiting) if own), *self.options.values(), self.folder]


@st.cache_resource(show_spinner=False)
def _drafts(workspace: Path) -> dict[str, Draft]:
    return {}


def _uploaded_bytes(drafts: Mapping[str, Draft]) -> int:
    uploads = {id(own): own for draft in list(drafts.values()) for own in draft.files if isinstance(own, Upload)}
    return sum(len(own.content) for own in uploads.values())


def saved(draft: Draft) -> str:
    """Its token. The oldest drafts make room."""
    drafts = _drafts(session.workspace().folder)
    drafts[token := _token()] = draft
    while len(drafts) > _MOST_DRAFTS or (len(drafts) > 1 and _uploaded_bytes(drafts) > _MOST_BYTES):
        drafts.pop(next(iter(drafts)), None)
    return token


def current() -> Draft:
    token = st.query_params.get(KEY)
    draft = _drafts(session.workspace().folder).get(token or "")
    if draft and (session.local() or not any(isinstance(own, Path) for own in draft.files)):
        return draft
    if token:
        link.unused(KEY, "What was being added is no longer at hand. Choose the file or folder again.")
        link.put(KEY, None)
    return Draft()


def key(name: str) -> str:
    """For a widget that starts afresh at each step."""
    return f"{name}-{st.query_params.get(KEY, '')}"


def go(draft: Draft, **changes: Any) -> None:
    """Take a step. Call it, and those below, from a callback."""
    link.change(**{KEY: saved(replace(draft, **changes))})


def taken_for(draft: Draft, role: str) -> Draft:
    assert draft.chosen is not None
    dataset = draft.chosen.dataset(session.workspace(), draft.added) if role == PREDICTIONS else None
    # What is known of the photos or recordings holds for any dataset that is made of them.
    makes_dataset = dataset is None and role != intake.ANSWERS
    kept = {name: own for name, own in draft.options.items() if name in OF_ITEMS and makes_dataset}
    return replace(draft, role=role, dataset=dataset, options=kept, asking=None, reading=_token())


def read_as(draft: Draft, role: str) -> None:
    go(taken_for(draft, role))


def choose(draft: Draft, source: Path | Upload) -> None:
    chosen = Chosen.of(source)
    if isinstance(source, Path):
        st.session_state["_browsed"] = source.parent
    read_as(replace(draft, chosen=chosen, options={}), chosen.role(output_wanted=draft.added is not None))


def put_aside(draft: Draft) -> Draft:
    """The step at which labels are chosen for the output that `draft` holds."""
    source = draft.chosen and draft.chosen.source
    return Draft(source.parent if isinstance(source, Path) else None, waiting=draft.chosen)


def after(draft: Draft, dataset: str) -> Draft:
    """The step that follows once `draft` has become a dataset."""
    source = draft.chosen and draft.chosen.source
    folder = (source if source.is_dir() else source.parent) if isinstance(source, Path) else None
    added = Draft(folder, dataset, is_new=True, chosen=draft.waiting)
    return replace(taken_for(added, PREDICTIONS), dataset=dataset) if draft.waiting else added


def score_on(draft: Draft, dataset: str | None) -> None:
    go(draft, dataset=dataset, options={}, reading=_token())


def answer(draft: Draft, option: str, value: Any) -> None:
    """None takes the answer back."""
    options = {name: own for name, own in {**draft.options, option: value}.items() if own is not None}
    go(draft, options=options, asking=None, reading=draft.reading if option in OF_STORING else _token())


def read_again(draft: Draft) -> None:
    assert draft.chosen is not None
    go(draft, chosen=Chosen.of(draft.chosen.source), reading=_token())


@st.cache_resource(show_spinner=False, max_entries=3, ttl=1800)
def _preview(reading: str, _draft: Draft) -> Preview | str:
    assert _draft.chosen is not None
    source = _draft.chosen.read_for(_draft.role)
    try:
        return intake.preview(session.workspace(), source, _draft.role, _draft.dataset, _draft.options)
    except TaxonlensError as error:
        return error.args[0] if isinstance(error.args[0], str) else str(error)


def preview(draft: Draft) -> Preview | str:
    """What was read, or why it was refused. However often the page is drawn, the file is read once."""
    return _preview(draft.reading, draft)
