"""The whole photo, or the clip, behind a crop or a row. It is named in the URL, so it can be linked to."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import pandas as pd
import streamlit as st

from core import Run
from core.handles import abilities, mistakes, pictures, review, skipping
from core.schema.tables import XYWH
from dashboard import link, screen, session, window_cards
from dashboard.audio_card import show_clip
from dashboard.components import captions, strips
from dashboard.components.mounting import mount
from dashboard.components.photo import viewer
from dashboard.components.table import table
from dashboard.text import md

_HEIGHT = "max(100vh - 225px, 320px)"
_MOST_FRAMES = 10
_KEYS = ("photo", "box", "on", "clip")


class Proposal(NamedTuple):
    """Labels (x, y, w, h) to draw in bold green, and what draws the buttons that decide on them."""

    labels: Sequence[Sequence[float]]
    controls: Callable[[], None]


def open_photo(asked: dict[str, Any]) -> None:
    """`asked` has `photo`, an image id, and may have `box`: b, s or v, and a detection's, specimen's or verdict's id.

    `on` names the run to show, where that is not the chosen one. For an audio run, it has only `clip`, a number.
    """
    link.change(**dict.fromkeys(_KEYS) | {name: str(value) for name, value in asked.items()})


def link_to(number: Any, row: Any) -> dict[str, Any]:
    """To a whole photo, or to one of an unlabelled run's boxes on it."""
    return {"photo": row["image_id"]} | ({} if pd.isna(row["x"]) else {"box": f"b{number}"})


def _close() -> None:
    open_photo({})


def asked_for(key: str = "photo") -> int:
    """The image id or the clip's number in the URL, or -1."""
    return _id(st.query_params.get(key, ""))


def _id(text: str) -> int:
    return int(text) if text.isdecimal() and len(text) < 10 else -1


def show_if_asked(*runs: tuple[Run, float], proposal: Proposal | None = None) -> None:
    """Two runs, each with its confidence, are shown side by side."""
    first = runs[0][0]
    for key, able in (("photo", abilities.on_photos), ("clip", abilities.on_clips)):
        if key not in st.query_params:
            continue
        item = asked_for(key)
        if lacking := [run.name for run, _ in runs if not (able(run) and mistakes.has_scored(run, item))]:
            asked = md(st.query_params[key])
            link.unused(key, f"The link's {key}, {asked}, is not among those that {md(lacking[0])} was scored on.")
            for own in _KEYS[:3] if key == "photo" else [key]:
                link.put(own, None)
        elif key == "clip":
            st.dialog("Clip", width="large", on_dismiss=_close)(show_clip)({"Outcome": (first, item)})
        elif abilities.on_recordings(first):
            title = md(pictures.file_name(first, item))
            st.dialog(title, width="large", on_dismiss=_close)(window_cards.show_one)(runs, item)
        else:
            title = md(pictures.file_name(first, item))
            st.dialog(title, width="large", on_dismiss=_close)(_body)(runs, item, proposal, _focus(first, item))


def _body(
    runs: tuple[tuple[Run, float], ...], image_id: int, proposal: Proposal | None, focus: dict[Any, Any] | None
) -> None:
    zoom, details = ("Pinch", "tap a box") if screen.is_touched() else ("Scroll", "hover")
    hint = f" {zoom} to zoom, drag to pan, {details} for details." if len(runs) == 1 else ""
    hint += " Drawn picture." if pictures.are_drawn(runs[0][0]) else ""
    options: dict[str, Any] = {"focus": focus and [focus[side] for side in XYWH], "wheel": True, "height": _HEIGHT}
    if any(abilities.skips(run) for run, _ in runs):
        with session.shown_errors():
            _whole(runs, image_id, hint, options)
        say_if_unreadable(runs[0][0], image_id)
        return
    if proposal:
        proposal.controls()
        options |= {"marked": proposal.labels, "height": f"calc({_HEIGHT} - 56px)"}
    with session.shown_errors():
        for n, (title, column) in enumerate(zip(st.columns(len(runs)), st.columns(len(runs)), strict=True)):
            run, locates = runs[n][0], abilities.locates(runs[n][0])
            conf = min(runs[n][1], (focus or {}).get("score", 1.0)) if locates else 0.0  # the ringed box always shows
            side = f"{'AB'[n]}: " if len(runs) > 1 else ""
            title.caption(f"**{side}{md(run.name)}**{f' at confidence {conf:.3g}' * locates}.{hint}")
            with column:
                viewer(run, image_id, conf, key=f"photo-{n}", **options)
    say_if_unreadable(runs[0][0], image_id)


def _whole(runs: tuple[tuple[Run, float], ...], image_id: int, hint: str, options: dict[str, Any]) -> None:
    """The photo with its item's scores, above a strip of the item's other photos."""
    items = [skipping.item_with(run, image_id, conf, _MOST_FRAMES) for run, conf in runs]
    (last, last_conf), photos, alone = runs[-1], items[-1].photos, len(runs) == 1
    height = f"max(100vh - {225 + 130 * (len(photos) > 1) + 190 * (not alone)}px, 280px)"
    for n, ((run, conf), item, column) in enumerate(zip(runs, items, st.columns(len(runs)), strict=True)):
        column.caption(f"**{'' if alone else 'AB'[n] + ': '}{md(run.name)}** at confidence {conf:.3g}.{hint}")
        picture, facts = column.columns([3, 1]) if alone else (column, column)
        with picture:
            viewer(run, image_id, conf, key=f"photo-{n}", **options | {"height": height})
        with facts:
            st.markdown(f"**{item.outcome}**: {captions.markdown(captions.whole(run, item.row)[1:])}")
            score = "Best score" if run.level == "box" else f"Score of the {run.level}"
            labels = {"taxon": "Answer", "score": score, "fits": "Fits your labels"}
            words = {key: (label, "") for key, label in labels.items()}
            if len(item.scores):
                table(item.scores, sortable=False, words=words.__getitem__)
            else:
                st.caption("The model gives it no score.")
    if len(photos) > 1:
        frames = strips.frames(last, photos, last_conf, "strip")
        frames = [own | {"current": own["link"]["photo"] == image_id} for own in frames]
        row = items[-1].row
        card = {"id": "strip", "kind": row["outcome"], "frames": frames, "more": row["images"] - len(frames)}
        data = {"cards": [card | {"lines": [[f"{last.level} {row['name']}"]]}], "across": _MOST_FRAMES}
        mount(("gallery",), data, "strip", open=open_photo)


def _focus(run: Run, image_id: int) -> dict[Any, Any] | None:
    """The row of the box that the URL names."""
    if not (asked := st.query_params.get("box", "")):
        return None
    number = _id(asked[1:])
    if asked[0] == "b":
        rows = mistakes.box(run, image_id, number)
    elif asked[0] == "v":
        rows = review.verdicts(run)[lambda given: given["id"] == number]
    else:
        rows = mistakes.label(run, number)
    for row in rows.to_dict("records"):
        if row["image_id"] == image_id:
            return None if row.get("target") == review.PHOTO else row
    link.unused("box", f"The link's box, {md(asked)}, is not on this photo.")
    return None


def say_if_unreadable(owner: pictures.Owner, image_id: int) -> None:
    """Of a photo that is absent. The viewer itself says why a damaged one cannot be shown."""
    if pictures.is_absent(owner, image_id):
        st.warning(md(f"The photo {pictures.file_name(owner, image_id)} was not found."))
        photos_absent(owner)


def say_if_all_absent(owner: pictures.Owner, rows: pd.DataFrame) -> None:
    if len(rows) and all(pictures.is_absent(owner, image_id) for image_id in rows["image_id"]):
        photos_absent(owner)


def photos_absent(owner: pictures.Owner) -> None:
    if pictures.are_recordings(owner):
        window_cards.sound_absent(owner)
        return
    st.info(
        f"The photos of {md(pictures.dataset_name(owner))} were not found; every number still holds. Point to them "
        "under Workspace, Data, or run `taxonlens dataset relocate NAME FOLDER`.",
        icon=":material/hide_image:",
    )
