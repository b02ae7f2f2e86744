"""The steps of adding data: the choice, the preview with its questions, and what comes next."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import streamlit as st

from core.handles import intake
from core.handles.intake import ANSWERS, LABELS, PREDICTIONS, UNLABELLED, Chosen, Preview
from dashboard import filters, link, parts, session
from dashboard.adding import drafts, options, picker, previews, questions
from dashboard.adding.drafts import Draft
from dashboard.text import md

_ROLES = {
    LABELS: "Labels",
    UNLABELLED: "Files without labels",
    PREDICTIONS: "A model's output",
    ANSWERS: "Answers for sound clips",
}
_NO_DATASET = "None: there are no labels"
_MOST_THINGS = 12


def begun() -> bool:
    """Whether something is chosen or has just been added, so that the steps need the page to themselves."""
    draft = drafts.current()
    return session.writable() and bool(draft.chosen or draft.added or draft.waiting)


def alone() -> None:
    parts.heading("Add data", "Your files stay where they are, and are never changed.")
    show()
    # Each step is read from its top. The browser runs the script again whenever its text changes.
    draft = drafts.current()
    step = abs(hash((draft.reading, draft.asking, draft.added)))
    script = f"/* {step} */ document.querySelector('[data-testid=stMain]')?.scrollTo(0, 0)"
    st.html(f"<script>{script}</script>", unsafe_allow_javascript=True)


def show(dataset: str | None = None) -> None:
    """`dataset` is one that lacks a run, for which a model's output is wanted."""
    draft = drafts.current()
    if draft.chosen:
        _look_at(draft, draft.chosen)
    elif draft.waiting:
        waiting = draft.waiting
        st.markdown(f"**Choose the labels** against which {md(waiting.source.name)} is to be scored.")
        picker.pick(draft, partial(drafts.choose, draft))
        back = partial(drafts.read_as, Draft(chosen=waiting), PREDICTIONS)
        st.button("Go on without labels", type="tertiary", on_click=back)
    elif (name := draft.added or dataset) in set(session.workspace().datasets()["dataset"]):
        _lead_on(replace(draft, added=name), just_added=draft.is_new)
    else:
        st.markdown(
            "Choose labels, a model's output, or photos or recordings that nobody has labelled. "
            "You see what was recognised before anything is stored."
        )
        picker.pick(draft, partial(drafts.choose, draft))


@st.cache_resource(show_spinner=False, max_entries=8, ttl=60)
def _predictions_near(workspace: Path, dataset: str) -> list[Path]:
    return intake.predictions_near(session.workspace(), dataset)


def _lead_on(draft: Draft, just_added: bool) -> None:
    name, take = str(draft.added), partial(drafts.choose, draft)
    if just_added:
        st.success(f"Added the dataset **{md(name)}**. Next, it needs a model's answers.", icon=":material/check:")
    if session.local():
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown("**Do you have the model itself?**", width="content")
            run = partial(filters.opener("launch"), {"dataset": name})
            st.button("Run a model", icon=":material/rocket_launch:", on_click=run)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("**Do you have its output?** Choose the file or folder.", width="content")
        near = _predictions_near(session.workspace().folder, name) if session.local() else []
        picker.offer({path: f"Use {picker.short(path)}" for path in near}, take, "near")
    picker.pick(draft, take)
    if drafts.current().added:
        st.button("Not now", type="tertiary", on_click=lambda: link.change(**{drafts.KEY: None}))


def _look_at(draft: Draft, chosen: Chosen) -> None:
    source = chosen.source
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(
            f":material/{'folder' if chosen.is_folder else 'description'}: **{md(source.name)}**", width="content"
        )
        back = Draft(source.parent if isinstance(source, Path) else None, draft.added, waiting=draft.waiting)
        st.button("Choose another", type="tertiary", icon=":material/folder_open:", on_click=drafts.go, args=[back])
        again, place = picker.guarded(partial(drafts.read_again, draft)), isinstance(source, Path) and md(source)
        st.button("Read again", type="tertiary", icon=":material/refresh:", on_click=again, help=place or None)
    if draft.asking:
        questions.one_question(draft)
        return
    _what_it_is(draft, chosen)
    picker.problem()
    questions.answers(draft)
    with st.container(), st.spinner(f"Reading {md(source.name)}", show_time=True):
        read = drafts.preview(draft)
    with st.container(key="preview"):
        if isinstance(read, Preview):
            previews.show(draft, chosen, read)
        else:
            _refusal(draft, chosen, read)


def _what_it_is(draft: Draft, chosen: Chosen) -> None:
    state, role, dataset = st.session_state, drafts.key("role"), drafts.key("dataset")
    # The browser keeps what a widget was last set to, and Back returns to the step before that.
    state[role], state[dataset] = draft.role, draft.dataset or ""
    roles = list(dict.fromkeys((*chosen.roles, draft.role)))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.segmented_control(
            "It holds", roles, format_func=_ROLES.__getitem__, required=True, key=role,
            on_change=link.when_moved(lambda: drafts.read_as(draft, state[role])),
        )  # fmt: skip
        if draft.role == PREDICTIONS:
            names = dict.fromkeys([*session.workspace().datasets()["dataset"][::-1], draft.dataset or "", ""])
            st.selectbox(
                "For the dataset", list(names), format_func=lambda own: own or _NO_DATASET, key=dataset, width=300,
                on_change=link.when_moved(lambda: drafts.score_on(draft, state[dataset] or None)),
            )  # fmt: skip


def _refusal(draft: Draft, chosen: Chosen, why: str) -> None:
    asked, several = options.settled_by(why), len(chosen.things) > 1
    unknown = "" if asked or chosen.glance.role else "Neither labels nor a model's output were recognised here. "
    if asked or not several:
        (st.warning if asked else st.error)(unknown + previews.said(why, chosen))
        if draft.options:
            st.caption("If one of your answers has caused this, click it above to take it back.")
        questions.ask(draft, asked, "refusal")
    if several and isinstance(folder := chosen.source, Path):
        st.markdown("**Or choose one of the things in this folder.**" if asked else "**Which of these do you mean?**")
        things = {
            own.path: f"{md(own.path.relative_to(folder))} &nbsp; :gray[{_ROLES[str(own.role)]}: {md(own.title)}]"
            for own in chosen.things[:_MOST_THINGS]
            if own.path != folder
        }
        picker.offer(things, partial(drafts.choose, draft), "thing")
        if not asked:
            with st.expander("Why not the whole folder?"):
                st.markdown(previews.said(why, chosen))
    questions.more(draft, None)
