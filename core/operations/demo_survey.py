"""The demo's survey: the drawn camera traps without their labels, partly checked from what was drawn on them."""

import json
from pathlib import Path

import pandas as pd

from core.analysis.survey import calibrating, state
from core.analysis.survey.frame import RECORDS
from core.operations import importing
from core.schema.scope import Scope
from core.store import files
from core.store.catalogue import Store
from core.store.entries import StoredDataset
from core.store.surveys import COUNTS, THRESHOLDS, Check, survey_file
from core.tasks import task_of

SURVEY, AUTHOR = "sample-survey", "simulated"
_CAVEAT = f"the checks by '{AUTHOR}' were played back from what was drawn on each photo; no person made them."
# How many are drawn, and how many of those are checked.
_PHOTOS, _DETECTIONS = (240, 200), (300, 260)
_UNFINISHED = "survey.unfinished"


def add_survey(store: Store, folder: Path, dataset: StoredDataset | None) -> None:
    """`folder` holds the drawn camera traps and their predictions. `dataset` is the survey's, once it is added.

    It goes on from wherever it was stopped.
    """
    labels, predictions = folder / "test.json", folder / "predictions" / "survey.csv"
    dataset = dataset or importing.add_dataset(store, SURVEY, labels, unlabelled=True, taxonomy=folder / "taxonomy.csv")
    if all(run.name != SURVEY for run in store.runs()):
        with files.writing(store.folder):
            (folder / _UNFINISHED).touch()
            pd.read_csv(predictions.with_stem("colour")).query("label != 'animal'").to_csv(predictions, index=False)
        importing.import_run(store, dataset, predictions, name=SURVEY)
    run = store.run(SURVEY)
    run.edit({"caveat": _CAVEAT})
    task, shown = task_of(run), dataset.truth.images["file_name"].map(_drawn_on(labels))

    if not state.is_drawn(task):
        state.draw(task, _PHOTOS[0], level=None, counted=RECORDS, patches=None, conf=None, seed=0)
    if (book := survey_file(run).book(COUNTS)).checks.empty:
        units = book.units.head(_PHOTOS[1])
        found = zip(units["unit"], shown[units["image_id"]], strict=True)
        state.record(task, [Check(unit, {} if name == "empty" else {name: 1}) for unit, name in found], AUTHOR)

    if not state.is_drawn(task, THRESHOLDS):
        calibrating.draw(task, Scope(), _DETECTIONS[0])
    if (book := survey_file(run).book(THRESHOLDS)).checks.empty:
        units = book.units.head(_DETECTIONS[1])
        right = units["taxon"] == units["image_id"].map(shown)
        calibrating.record(task, dict(zip(units["unit"].tolist(), right.tolist(), strict=True)), AUTHOR)
    with files.writing(store.folder):
        (folder / _UNFINISHED).unlink(missing_ok=True)


def is_unfinished(folder: Path) -> bool:
    """Its run is stored before its checks are, so the run alone does not tell."""
    return (folder / _UNFINISHED).exists()


def _drawn_on(labels: Path) -> dict[str, str]:
    study = json.loads(labels.read_text(encoding="utf-8"))
    names = {own["image_id"]: study["categories"][own["category_id"]]["name"] for own in study["annotations"]}
    return {image["file_name"]: names[image["id"]] for image in study["images"]}
