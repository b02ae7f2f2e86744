"""The whole photo behind a crop or a row. It is named in the URL, so it can be linked to."""

from typing import Any

import numpy as np
import streamlit as st

from core.api import cases, pictures
from core.images import ImageError
from core.store import results
from core.store.entries import Dataset, Run
from core.tables import XYWH
from dashboard import session
from dashboard.components.photo import viewer
from dashboard.text import md, message


def open_photo(link: dict[str, Any]) -> None:
    """`link` has `photo`, an image id, and may have `box`: b and a detection id, or s and a specimen id.

    `on` names the run to show, where that is not the chosen one.
    """
    _close()
    st.query_params.update({name: str(value) for name, value in link.items()})


def _close() -> None:
    for name in ("photo", "box", "on"):
        st.query_params.pop(name, None)


def asked_for() -> int:
    """The image id in the URL, or -1."""
    asked = st.query_params.get("photo", "")
    return int(asked) if asked.isdecimal() and len(asked) < 10 else -1


def show_if_asked(*runs: tuple[Run, float]) -> None:
    """Several runs, each with its confidence, are shown side by side."""
    image_id = asked_for()
    if image_id >= 0 and all(image_id in results.scored_images(run) for run, _ in runs):
        title = md(runs[0][0].dataset.truth.images["file_name"].iat[image_id])
        st.dialog(title, width="large", on_dismiss=_close)(_body)(runs, image_id)


def _body(runs: tuple[tuple[Run, float], ...], image_id: int) -> None:
    dataset, focus = runs[0][0].dataset, _focus(runs[0][0], image_id)
    with session.shown_errors():
        for n, (column, (run, conf)) in enumerate(zip(st.columns(len(runs)), runs, strict=True)):
            with column:
                at = f" at confidence {conf:.3g}" if run.kind == "detector" else ""
                drawn = " Drawn picture." if dataset.meta["drawn"] else ""
                st.caption(f"**{md(run.name)}**{at}. Scroll to zoom, drag to pan, hover for details.{drawn}")
                viewer(run, image_id, session.view().scope, conf, key=f"photo-{n}", focus=focus, wheel=True, height=560)
    try:
        pictures.frame_size(dataset, image_id)
    except ImageError as error:
        st.warning(message(error))
        photos_absent(dataset)


def _focus(run: Run, image_id: int) -> list[float] | None:
    asked = st.query_params.get("box", "")
    if not asked[1:].isdecimal() or len(asked) > 10:
        return None
    if asked[0] == "b" and run.kind == "detector":
        rows = results.boxes(run, "detection_id", np.array([int(asked[1:])]))
    else:
        rows = cases.annotations(run.dataset).iloc[int(asked[1:]) :][:1]
    return next(iter(rows.loc[rows["image_id"] == image_id, XYWH].to_numpy().tolist()), None)


def photos_absent(dataset: Dataset) -> None:
    st.info(
        f"The photos of {md(dataset.name)} were not found; every number still holds. Point to them under "
        "Workspace, Data, or run `taxonlens dataset relocate NAME FOLDER`.",
        icon=":material/hide_image:",
    )
