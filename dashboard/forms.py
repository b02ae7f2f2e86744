"""Forms that add a dataset or predictions, by path or by upload."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import streamlit as st

from core.api import managing
from core.errors import InputError
from core.formats import BOX_FORMATS, names_other_files
from core.store.entries import Dataset
from dashboard import parts, session
from dashboard.text import md, message

# Formats that are whole in one file. The others name further files, so they are added by path.
_UPLOADS = ["json", "jsonl", "csv", "tsv", "txt", "parquet"]


def _file(label: str, key: str, hint: str) -> Any:
    """A path, where the visitor is at this machine, or an upload."""
    path = st.text_input(f"{label}: path", key=f"{key}-path", placeholder=hint).strip() if session.local() else ""
    upload = st.file_uploader(
        f"{label}: upload",
        _UPLOADS,
        key=f"{key}-upload",
        label_visibility="collapsed" if session.local() else "visible",
    )
    return Path(path.strip('"')).expanduser() if path else upload


@contextmanager
def _on_disk(given: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The options, with each upload written to a folder of its own for as long as it is read."""
    with tempfile.TemporaryDirectory() as folder:
        options = dict(given)
        for key, upload in given.items():
            if hasattr(upload, "getvalue"):
                options[key] = Path(folder, "uploads", key, Path(upload.name).name)
                options[key].parent.mkdir(parents=True)
                options[key].write_bytes(upload.getvalue())
                if key == "path" and names_other_files(options[key]):
                    raise InputError(f"{upload.name} points to other files, so it cannot be uploaded. Add it by path.")
        if options["path"] is None:
            raise InputError("No file was given. Type its path, or upload it.")
        yield options


def _reading_options(key: str) -> dict[str, Any]:
    return {
        "split": st.text_input("Split (--split)", key=f"{key}-split").strip() or None,
        "classes": _file("Class names (--classes)", f"{key}-classes", "classes.txt"),
        "box_format": st.selectbox("Box convention (--box-format)", BOX_FORMATS, None, key=f"{key}-box"),
        "skip_invalid": st.checkbox("Leave out and count faulty records (`--skip-invalid`)", key=f"{key}-skip"),
    }


def _done(what: str, notes: list[str]) -> None:
    parts.tell(what + "".join(f"\n- {message(note)}" for note in notes))
    st.rerun()


def add_dataset() -> None:
    with st.form("add-dataset"):
        st.subheader("Add labelled photos", anchor=False)
        name = st.text_input("Dataset name").strip()
        given = {"path": _file("Labels", "labels", "COCO JSON, data.yaml, a table, or a VOC, YOLO or benchmark folder")}
        if session.local():
            given["images"] = (
                st.text_input("Photo folder (--images)", placeholder="If they are not beside the labels").strip()
                or None
            )
        with st.expander("Taxonomy and other options"):
            given["taxonomy"] = _file("Taxonomy (--taxonomy)", "taxonomy", "A CSV with a column a rank")
            given |= _reading_options("dataset")
            given["ignore_difficult"] = st.checkbox("Treat difficult objects as crowd (`--ignore-difficult`)")
            given["max_detections"] = st.number_input("Detections scored an image (--max-detections)", 1, value=None)
        if st.form_submit_button("Add dataset", type="primary"):
            with session.shown_errors(), _on_disk(given) as options, st.spinner("Reading"):
                dataset = managing.add_dataset(session.store(), name, **options)
                st.session_state["_history"] = {"dataset": [name]}
                _done(f"Added the dataset {md(name)}.", dataset.meta["notes"])


def import_predictions(dataset: Dataset) -> None:
    with st.form("import-predictions"):
        st.subheader(f"Import predictions for {md(dataset.name)}", anchor=False)
        name = st.text_input("Run name").strip()
        given = {"path": _file("Predictions", "predictions", "COCO results, MegaDetector JSON, a table, or a folder")}
        with st.expander("Options"):
            given["class_agnostic"] = st.checkbox("Score boxes without their classes (`--class-agnostic`)")
            given["label_map"] = _file("Label map (--label-map)", "label-map", "The model's class, then the dataset's")
            given |= _reading_options("run")
            given["category_offset"] = st.number_input(
                "Add to each category id (--category-offset)", value=None, step=1
            )
            given["score_column"] = st.selectbox("Confidence in YOLO text (--score-column)", ["last", "second"], None)
            given["join_by"] = st.selectbox("Join images by (--join-by)", ["id", "name"], None)
        if st.form_submit_button("Import", type="primary"):
            with session.shown_errors(), _on_disk(given) as options, st.spinner("Scoring"):
                run = managing.import_run(session.store(), dataset, name=name, **options)
                _done(f"Stored the run {md(name)}.", run.meta["notes"])
