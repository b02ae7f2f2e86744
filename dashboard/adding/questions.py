"""A reader's doubts as questions, each with the control that settles it."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from core import InputError
from core.handles import intake
from core.handles.intake import PREDICTIONS, UNLABELLED, Preview, Upload
from dashboard import link, session
from dashboard.adding import drafts, picker
from dashboard.adding.drafts import Draft
from dashboard.adding.options import CHOICE, EACH, FILE, FOLDER, ITEMS, NUMBER, OPTIONS, SWITCH, in_words, settled_by
from dashboard.text import md

_BUTTONS, _MOST_CLASSES = 6, 60


def applicable(draft: Draft) -> list[str]:
    """The options that this kind of file takes. A folder can be named only by someone at this machine."""
    roles = {draft.role, *[ITEMS] * (draft.role == PREDICTIONS and draft.dataset is None)}
    return [
        name for name, own in OPTIONS.items() if roles & set(own.roles) and (own.control != FOLDER or session.local())
    ]


def still_open(draft: Draft, notes: Sequence[str]) -> tuple[list[tuple[list[str], dict[str, Any]]], list[str]]:
    """The doubts that are not answered yet, in groups with the options that settle them; and the other notes."""
    open_to = {*applicable(draft), "dataset"} - (draft.options.keys() - {"label_map", "tasks"})
    groups, others = list[tuple[list[str], dict[str, Any]]](), []
    for note in notes:
        if not (asked := {name: own for name, own in settled_by(note).items() if name in open_to}):
            others.append(note)
            continue
        if (group := next((own for own in groups if own[1].keys() & asked.keys()), None)) is None:
            groups.append(group := ([], {}))
        group[0].append(note)
        group[1].update({name: (*group[1].get(name, ()), *own) for name, own in asked.items()})
    return groups, others


def _question(draft: Draft, name: str) -> str:
    of_sound = draft.chosen is not None and draft.chosen.glance.of_sound
    return OPTIONS[name].question.format(items="recordings" if of_sound else "photos")


def open_one(draft: Draft, name: str, offered: Sequence[Any] = ()) -> None:
    drafts.go(draft, asking=name, offered=tuple(offered), folder=None)


def _nearby(draft: Draft, name: str, key: str) -> None:
    assert draft.chosen is not None
    near = draft.chosen.nearby_media if name == "images" else []
    near = draft.chosen.nearby_class_lists if name == "classes" else near
    paths = {path: f"Use {picker.short(path)}" for path in near if path != draft.options.get(name)}
    picker.offer(paths, partial(drafts.answer, draft, name), f"{key}-near")


def _values(draft: Draft, name: str, values: Sequence[Any], key: str) -> None:
    values = list(dict.fromkeys(values))
    if len(values) <= _BUTTONS or OPTIONS[name].control == CHOICE:
        for n, value in enumerate(values):
            label = in_words(name, value) if value in OPTIONS[name].words else f"Use “{in_words(name, value)}”"
            st.button(md(label), f"{key}-{n}", on_click=drafts.answer, args=[draft, name, value])
        return
    key = drafts.key(key)
    st.selectbox(
        OPTIONS[name].title, values, None, partial(in_words, name), key, label_visibility="collapsed", width=320,
        on_change=link.when_moved(lambda: drafts.answer(draft, name, st.session_state[key])),
    )  # fmt: skip


def offer_labels(draft: Draft, question: str, key: str) -> None:
    """For a model's output that was chosen before its labels. It comes back once they are in."""
    assert draft.chosen is not None
    aside, near = drafts.put_aside(draft), draft.chosen.nearby_labels
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.markdown(f"**{question}**", width="content")
        picker.offer({path: f"Use {picker.short(path)}" for path in near}, partial(drafts.choose, aside), f"{key}-near")
        st.button("Choose the labels…", key, on_click=drafts.go, args=[aside])


def ask(draft: Draft, options: Mapping[str, Sequence[Any]], key: str) -> None:
    """The question and the controls of each option."""
    takes, asked = applicable(draft), 0
    for name, values in options.items():
        own = f"{key}-{name}"
        if name == "dataset":
            st.caption("If the model's output is for another dataset that is here, choose that above.")
            offer_labels(draft, "Or are its labels still to be added?", own)
        elif name == "unlabelled":
            st.button("There are no labels", own, on_click=drafts.read_as, args=[draft, UNLABELLED])
        elif name == "path":
            picker.offer({path: md(path.name) for path in values}, partial(drafts.choose, draft), own)
        elif name in takes:
            option = OPTIONS[name]
            with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
                st.markdown(f"{'Or: ' * bool(asked)}**{_question(draft, name)}**", width="content")
                asked += 1
                if values and option.control not in (FILE, EACH):
                    _values(draft, name, values, own)
                    continue
                if len(values) == 1 and option.control == EACH:
                    for value, words in option.words.items():
                        given = {**draft.options.get(name, {}), values[0]: value}
                        st.button(words, f"{own}-{value}", on_click=drafts.answer, args=[draft, name, given])
                    continue
                _nearby(draft, name, own)
                label = {"classes": "Give the names…", "label_map": "Join them…", "images": "Choose a folder…"}
                st.button(label.get(name, "Answer…"), own, on_click=open_one, args=[draft, name, values])
        elif name in OPTIONS and OPTIONS[name].control == FOLDER and not session.local():
            st.caption("A folder can be chosen only at the machine on which the dashboard runs.")


def answers(draft: Draft) -> None:
    """What has been settled, and a way to take each back."""
    if draft.options:
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            st.caption("Your answers:", width="content")
            for name, value in draft.options.items():
                st.button(
                    md(f"{OPTIONS[name].title}: {in_words(name, value)}"), f"undo-{name}", icon=":material/close:",
                    help="Take this answer back", on_click=drafts.answer, args=[draft, name, None],
                )  # fmt: skip


def more(draft: Draft, preview: Preview | None) -> None:
    """Every option, for what no reader could have doubted."""
    assert draft.chosen is not None
    glance = draft.chosen.glance
    offered: dict[str, Sequence[Any]] = {"label_column": glance.columns, "score_column": glance.columns}
    offered |= preview.offered if preview else {}
    with st.expander("More options"), st.container(horizontal=True, gap="xsmall"):
        for name in (own for own in applicable(draft) if not preview or own not in preview.idle):
            if OPTIONS[name].sound in (None, glance.of_sound) and (preview or OPTIONS[name].control != EACH):
                asking = [draft, name, offered.get(name, ())]
                st.button(f"{OPTIONS[name].title}…", f"more-{name}", on_click=open_one, args=asking)


def one_question(draft: Draft) -> None:
    """The option that the draft is `asking` about, with every way to give it."""
    name = str(draft.asking)
    option = OPTIONS[name]
    st.markdown(f"**{_question(draft, name)}** {option.about}")
    if option.control in (CHOICE, SWITCH):
        _values(draft, name, list(option.words), "value")
    elif option.control in (FILE, FOLDER):
        _file(draft, name)
    else:
        with st.form(drafts.key("answer"), border=False):
            value = _each(draft, name) if option.control == EACH else _typed(draft, name)
            _submit(draft, name, value)
    st.button("Back to the preview", icon=":material/arrow_back:", on_click=lambda: drafts.go(draft, asking=None))


def _submit(draft: Draft, name: str, value: Any) -> None:
    if st.form_submit_button("Use this", type="primary"):
        drafts.answer(draft, name, None if value in ("", [], {}) else value)
        st.rerun()


def _typed(draft: Draft, name: str) -> Any:
    option, given = OPTIONS[name], draft.options.get(name)
    if option.control == NUMBER and name in ("sequence_gap", "duration"):
        return st.number_input(option.title, 0.0, None, given, 10.0, "%g", width=320)
    if option.control == NUMBER:
        return st.number_input(option.title, 1 if name == "max_detections" else None, None, given, 1, width=320)
    if values := list(draft.offered):
        words = partial(in_words, name)
        return st.selectbox(option.title, values, None, words, accept_new_options=True, width=320)
    return st.text_input(option.title, given or "", width=320).strip()


def _each(draft: Draft, name: str) -> dict[str, str]:
    words, given = OPTIONS[name].words, draft.options.get(name, {})

    def choice(thing: str) -> str | None:
        index = list(words).index(given[thing]) if thing in given else None
        return st.selectbox(md(thing), list(words), index, words.__getitem__, placeholder="As it is", width=320)

    with st.container(horizontal=True):
        return {thing: own for thing in dict.fromkeys((*given, *draft.offered)) if (own := choice(thing))}


def _joined(draft: Draft) -> dict[str, str]:
    given = draft.options.get("label_map")
    joined = dict(given) if isinstance(given, Mapping) else {}
    taxa = intake.taxa_of(session.workspace(), str(draft.dataset))
    classes = list(dict.fromkeys((*joined, *draft.offered)))
    if len(classes) > _MOST_CLASSES:
        st.caption(f"These are the first {_MOST_CLASSES} of {len(classes):,} classes. For more, give a table below.")
    with st.container(horizontal=True):
        for n, name in enumerate(classes[:_MOST_CLASSES]):
            index = taxa.index(joined[name]) if joined.get(name) in taxa else None
            joined[name] = st.selectbox(
                md(name), taxa, index, key=drafts.key(f"join-{n}"), placeholder="As it is", width=240
            )
    return {name: own for name, own in joined.items() if own}


def _file(draft: Draft, name: str) -> None:
    is_file = OPTIONS[name].control == FILE

    def take(source: Path | Upload) -> None:
        if name == "images" and isinstance(source, Path) and not source.is_dir():
            source = source.parent
        elif is_file and isinstance(source, Path) and source.is_dir():
            raise InputError(f"{source} is a folder. Choose the file in it.")
        drafts.answer(draft, name, source)

    with st.container(horizontal=True):
        _nearby(draft, name, "file")
    if name == "classes":
        with st.form(drafts.key("answer"), border=False):
            typed = st.text_area("Type the names, one on each line, or choose their file below", width=420)
            _submit(draft, name, [line.strip() for line in typed.splitlines() if line.strip()])
    elif name == "label_map" and draft.offered and draft.dataset and intake.taxa_of(session.workspace(), draft.dataset):
        with st.form(drafts.key("answer"), border=False):
            _submit(draft, name, _joined(draft))
    picker.pick(draft, take, files=name != "images", folders=not is_file, uploads=is_file)
