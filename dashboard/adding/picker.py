"""Choosing a file or a folder: by browsing this machine, by pasting its path, or by uploading it."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from core import TaxonlensError
from core.handles import intake
from core.handles.intake import Listing, Upload
from dashboard import link, session
from dashboard.adding import drafts
from dashboard.adding.drafts import Draft
from dashboard.text import md, message

Take = Callable[[Path | Upload], None]
_LISTED = 60


def guarded(step: Callable[[], None]) -> Callable[[], None]:
    """A callback whose failure `problem` shows."""

    def attempt() -> None:
        try:
            step()
        except TaxonlensError as error:
            st.session_state["_unchosen"] = drafts.key(""), str(error)

    return attempt


def problem() -> None:
    """It stays until the next step."""
    place, (step, text) = st.container(), st.session_state.get("_unchosen", ("", ""))
    if step == drafts.key(""):
        place.error(message(text))


def offer(paths: Mapping[Path, str], take: Take, name: str) -> None:
    """A button for each path, with its label in Markdown."""
    for n, (path, label) in enumerate(paths.items()):
        icon = ":material/folder:" if path.is_dir() else ":material/description:"
        st.button(label, f"{name}-{n}", help=md(path), icon=icon, on_click=guarded(partial(take, path)))


def short(path: Path) -> str:
    return md("/".join(path.parts[-2:]))


def pick(draft: Draft, take: Take, *, files: bool = True, folders: bool = True, uploads: bool = True) -> None:
    """Paths are only for visitors at this machine."""
    state, typed, sent = st.session_state, drafts.key("path"), drafts.key("upload")

    def paste() -> None:
        if state[typed].strip():
            take(intake.pasted_path(state[typed]))

    def upload() -> None:
        if (file := state[sent]) is not None:
            take(Upload(file.name, file.getvalue()))

    problem()
    other = st.container()
    if session.local():
        left, other = other.columns([3, 2], gap="medium")
        with left:
            _browse(draft, take, files, folders)
        what = "a file or folder" if files and folders else "the file" if files else "the folder"
        other.text_input(
            f"Or paste the path of {what}", key=typed, placeholder="Then press Enter",
            on_change=link.when_moved(guarded(paste)),
        )  # fmt: skip
    if uploads:
        label = "Or upload one file" if session.local() else "Upload one file"
        other.file_uploader(label, key=sent, on_change=link.when_moved(guarded(upload)))


def _start(draft: Draft) -> Path:
    source = draft.chosen.source if draft.chosen else None
    folder = draft.folder or (source.parent if isinstance(source, Path) else None)
    return folder or st.session_state.get("_browsed") or Path.home()


def _browse(draft: Draft, take: Take, files: bool, folders: bool) -> None:
    folder = _start(draft)
    st.html(Path(__file__).with_suffix(".css"))

    def way(label: str, to: Path, key: str, icon: str, **more: Any) -> None:
        step = partial(drafts.go, draft, folder=to)
        st.button(label, key, type="tertiary", icon=f":material/{icon}:", on_click=step, **more)

    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center", key="browser-ways"):
            way("Up", folder.parent, "browse-up", "arrow_upward", disabled=folder == folder.parent)
            for n, (name, place) in enumerate(intake.places().items()):
                way(md(name), place, f"browse-place-{n}", "home" if place == Path.home() else "hard_drive")
        st.markdown(f"**{md(folder)}**")
        try:
            held = intake.listing(folder)
        except OSError as error:
            st.warning(f"This folder cannot be opened: {md(error.strerror)}.")
            return
        media = set(held.media)
        names = [*held.folders, *(name for name in held.files if files and name not in media)]
        if len(names) > _LISTED:
            wanted = st.text_input(
                "Find", key=drafts.key("find"), placeholder="Part of a name", label_visibility="collapsed"
            )
            names = [name for name in names if wanted.casefold() in name.casefold()]
        with st.container(height=230 if len(names) > 5 else "content", border=False, gap=None, key="browser-list"):
            for n, name in enumerate(names[:_LISTED]):
                path, key = folder / name, drafts.key(f"entry-{n}")
                if name in held.folders:
                    way(md(name), path, key, "folder")
                else:
                    chosen = guarded(partial(take, path))
                    st.button(md(name), key, type="tertiary", icon=":material/description:", on_click=chosen)
            if len(names) > _LISTED:
                st.caption(f"And {len(names) - _LISTED:,} more.")
        with st.container(horizontal=True, vertical_alignment="center"):
            if folders:
                wide = intake.is_too_wide(folder)
                st.button("Use this folder", type="primary", disabled=wide, on_click=guarded(partial(take, folder)))
            st.caption(_holds(held))


def _holds(held: Listing) -> str:
    media = len(held.media)
    counts = {
        ("folder", "folders"): len(held.folders),
        ("photo or recording", "photos or recordings"): media,
        ("other file", "other files") if media else ("file", "files"): len(held.files) - media,
    }
    return ", ".join(f"{n:,} {nouns[n > 1]}" for nouns, n in counts.items() if n) or "It is empty."
