"""Writes the files that a guide is followed on. What a model or a person adds is made in a spare workspace."""

import shutil
import tempfile
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import pandas as pd

from core.analysis.survey import state
from core.audio.job import BASELINE
from core.benchmarks.beans_zero.naming import NEAREST
from core.errors import InputError
from core.formats.drawn import NOTICE, mark_drawn
from core.operations import audio, importing, listing
from core.sample import calls, studies
from core.sample.studies import Report
from core.store.catalogue import Store
from core.tasks import task_of

_DRAFT = ".drawing-"
# As many as the guide draws.
_CHECKS = 150


def _camera_traps(folder: Path, store: Store, report: Report) -> None:
    """With the sheet of the guide's survey, filled in from what was drawn."""
    shown = studies.camera_traps(folder, store.folder / "drawn", report)
    run, _ = importing.import_into(store, "season", folder / "season.json", name="season", unlabelled=True)
    state.draw(task := task_of(run), _CHECKS, level=None, counted=None, patches=None, conf=None, seed=0)
    units = state.state_of(task).book.units
    names = store.dataset("season").truth.images["file_name"].to_numpy()[units["image_id"].to_numpy()]
    taxa = shown[names].to_numpy()
    sheet = pd.DataFrame(
        {"unit": units["unit"].to_numpy(), "file_name": names, "taxon": taxa, "count": 1 * (taxa != "empty")}
    )
    sheet.assign(checked_by="simulated").to_csv(folder / "checked.csv", index=False)


def _beans_zero(folder: Path, store: Store, report: Report) -> None:
    """Clips, a library of examples, and in NatureLM-audio's layout the answers of a baseline that spells carelessly."""
    made = calls.synthesise_calls(folder)
    rows = pd.read_csv(made.test, keep_default_na=False)
    rows["id"] = rows["component"].str.removeprefix("synthesised-") + "-" + rows.index.astype(str)
    rows["fold"] = rows.groupby("component").cumcount() % 2  # so that the baseline also runs without a library
    rows.to_csv(made.test, index=False)
    audio.run_audio(
        store, made.test, BASELINE, name="rough", fit_on=made.rough_library, match=NEAREST, seconds=calls.SECONDS,
        batch_size=50, spice=False,
    )  # fmt: skip
    answers = listing.sql(
        store, "SELECT clip_id AS id, component AS dataset_name, task, answer AS prediction, gold AS label FROM clips"
    )
    answers.to_json(folder / "answers.jsonl", orient="records", lines=True)
    made.test.rename(folder / "clips.csv")
    made.rough_library.unlink()
    shutil.rmtree(made.rough_library.with_suffix(""))


_WRITERS: dict[str, Callable[[Path, Store, Report], None]] = {
    "insect-traps": lambda folder, store, report: studies.insect_traps(folder, report),
    "camera-traps": _camera_traps,
    "classifier": lambda folder, store, report: studies.classifier(folder, report),
    "recordings": lambda folder, store, report: studies.recordings(folder, store.folder / "training", report),
    "beetles": lambda folder, store, report: studies.beetles(folder, report),
    "beans-zero": _beans_zero,
}


def _is_litter(path: Path) -> bool:
    """What a killed command or a Mac's file browser leaves in a folder that looks empty."""
    return path.name.startswith(_DRAFT) or path.name == ".DS_Store"


def write_example(study: str, folder: Path, report: Report) -> list[str]:
    """All of it or nothing, into a folder that is new or empty. Returns the names of what the folder then holds."""
    if study not in _WRITERS:
        raise InputError(f"There is no example '{study}'. Choose one of {', '.join(_WRITERS)}.")
    if folder.exists() and (folder.is_file() or not all(map(_is_litter, folder.iterdir()))):
        then = "Use it as it is, or name" if (folder / NOTICE).is_file() else "Name"
        raise InputError(f"{folder} is there already, and nothing in it was changed. {then} another folder.")
    new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    for left in folder.glob(f"{_DRAFT}*"):
        shutil.rmtree(left, ignore_errors=True)
    try:
        with tempfile.TemporaryDirectory(prefix=_DRAFT, dir=folder) as drawing:
            mark_drawn(files := Path(drawing, "files"))
            store = Store(Path(drawing, "workspace"))
            with closing(store.reader):
                _WRITERS[study](files, store, report)
            made = [path.rename(folder / path.name) for path in sorted(files.iterdir())]
    finally:
        if new:
            with suppress(OSError):
                folder.rmdir()  # which fails unless nothing came of it
    return [path.name + "/" * path.is_dir() for path in made if path.name != NOTICE]
