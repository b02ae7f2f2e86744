"""A run over a dataset's images: which images, in what batches, and how the rows become a scored run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from core.boxes import Array
from core.errors import InputError
from core.formats import join_labels
from core.inference.image_jobs import ImageJob, read_records
from core.inference.job import OnNote, OnProgress, in_batches
from core.inference.loop import Results, run_job
from core.inference.photos import check_files, chosen_splits, croppable, has_files, no_images, photos
from core.inference.request import Model, Request, model_name
from core.models.catalogue import catalogue
from core.store.entries import Dataset, Run
from core.store.partial import Plan, portable_name
from core.store.saving import save_detections, save_identifications
from core.tables import (
    EMPTY,
    FAILED,
    NOT_REACHED,
    PROCESSED,
    TRAIN,
    XYWH,
    ClassifierCard,
    Identifications,
    Predictions,
    Records,
    Truth,
)
from core.taxonomy import LabelSpace

_FORMAT = "run"


def run_on_images(
    dataset: Dataset, model: Model, name: str, request: Request, progress: OnProgress | None, note: OnNote | None
) -> Run:
    store, truth = dataset.store, dataset.truth
    job = request.job(dataset, model)
    splits, notes = _with_images(dataset, _splits(dataset, request.splits), asked=bool(request.splits))
    covered = truth.images["split"][truth.images["split"].isin(splits)]
    image_ids = _limited(covered, request.limit)
    if not len(image_ids):
        raise InputError(f"The dataset {dataset.name!r} has no images in {', '.join(splits)}. Choose another --split.")
    specimens, skipped = _to_crop(truth, image_ids) if job.detector is None else (truth.specimens[:0], [])
    notes += skipped
    if len(image_ids) < len(covered):
        notes.append(
            f"Limited to {len(image_ids):,} of {len(covered):,} images; the others are left out of every score."
        )
    if not request.scheduler:  # a cluster's client may not see the files that its workers do
        check_files(dataset, splits, image_ids)
    label = " + ".join(model_name(part) for part in (model, request.classifier) if part is not None)

    def save(results: Results) -> Run:
        images, failures = _image_rows(dataset, splits, results, covered.index, is_classifier=job.detector is None)
        provenance = {key: value for key, value in results.description.items() if key not in ("names", "card", "notes")}
        provenance |= {"model": label, "seconds": round(results.seconds, 2), "cluster": bool(request.scheduler)}
        all_notes = [*results.notes, *notes, *failures]
        if job.detector is None:
            answers = _identifications(truth, results, job.label_map, images, all_notes)
            return save_identifications(store, dataset, name, answers, provenance)
        predictions = _predictions(truth, results, job.label_map, request.class_agnostic, images, all_notes)
        return save_detections(store, dataset, name, predictions, provenance)

    size = _images_a_batch(job)
    identity = {
        "dataset": f"{dataset.name} ({dataset.id})",
        "splits": splits,
        "images": len(image_ids),
        "model": " + ".join(portable_name(store, spec.name) for spec in (job.detector, job.classifier) if spec),
        "label map": job.label_map if job.classifier else None,
    }
    plan = Plan(name, dataset.name, identity, len(image_ids), "images", request.arguments(dataset.name, model, name))
    return run_job(
        store,
        plan,
        job,
        lambda done: in_batches(photos(dataset, image_ids, specimens), size),
        save,
        check=lambda description: join_labels(description["names"], truth, label_map=job.label_map),
        scheduler=request.scheduler,
        progress=progress,
        note=note,
    )


def _splits(dataset: Dataset, wanted: Sequence[str] | None) -> list[str]:
    truth = dataset.truth
    splits = chosen_splits(truth, wanted) if wanted else [s for s in truth.splits if truth.roles.get(s) != TRAIN]
    if not splits:
        raise InputError(
            f"The dataset {dataset.name!r} has only training images, which are not run unless asked for. "
            f"Give --split {truth.splits[0]}."
        )
    return splits


def _with_images(dataset: Dataset, splits: list[str], *, asked: bool) -> tuple[list[str], list[str]]:
    """A split whose images were never fetched would score 0, so it is left out, or refused if it was asked for."""
    ids = dataset.truth.images.groupby("split").indices
    absent = [split for split in splits if split in ids and not has_files(dataset, ids[split])]
    if len(absent) in (0, len(splits)):
        return splits, []
    if asked:
        check_files(dataset, absent[:1], ids[absent[0]])
    note = f"Left out, as none of their image files is there: the splits {', '.join(absent)}."
    return [split for split in splits if split not in absent], [note]


def _limited(splits: pd.Series, limit: int | None) -> Array:
    """The ids of the first images of each split, taken in turn up to `limit`."""
    turns = splits.groupby(splits).cumcount().sort_values(kind="stable")
    return np.sort(turns.index[:limit].to_numpy())


def _to_crop(truth: Truth, image_ids: Array) -> tuple[pd.DataFrame, list[str]]:
    specimens, notes = croppable(truth.specimens[truth.specimens["image_id"].isin(image_ids)])
    if specimens.empty:
        raise InputError(
            "A classifier runs on labelled boxes, and these images have none to crop. Choose another --split, "
            "or name a detector and give the classifier with --classifier."
        )
    return specimens, notes


def _images_a_batch(job: ImageJob) -> int:
    """Enough to decode ahead and to pool crops, and few enough that a kill loses little and workers share evenly."""
    if job.detector is None:
        return 16
    entry = catalogue().get(job.detector.name)
    if job.detector.prompts or (entry and ("prompts" in entry.settings or entry.family == "codino")):
        return 1
    return 4 if job.detector.tile else 16


def _image_rows(
    dataset: Dataset, splits: list[str], results: Results, covered: pd.Index, *, is_classifier: bool
) -> tuple[pd.DataFrame, list[str]]:
    rows = results.tables["images"].to_pandas().set_index("image_id").reindex(covered.rename("image_id"))
    rows = rows.fillna({"status": NOT_REACHED}).reset_index()
    failures = rows.loc[rows["status"] == FAILED, "detail"]
    if failures.empty:
        return rows, []
    # A classifier does not open an image with nothing to crop, so "empty" is no proof that one could be read.
    if not rows["status"].isin([PROCESSED] if is_classifier else [PROCESSED, EMPTY]).any():
        raise no_images(dataset, splits, failures.iloc[0])
    effect = "their specimens have no answer" if is_classifier else "their specimens count as missed"
    return rows, [f"Images that could not be read: {len(failures):,}; {effect}. The first: {failures.iloc[0]}"]


def _predictions(
    truth: Truth, results: Results, label_map: Mapping[str, str], agnostic: bool, images: pd.DataFrame, notes: list[str]
) -> Predictions:
    boxes = results.tables["boxes"].to_pandas()
    if len(boxes) and boxes[XYWH].max(axis=None) <= 1:
        notes = [*notes, "No box is over 1 px in size. If the model gives shares of the image, make it give pixels."]
    names = results.description["names"]
    labels, agnostic, joined = join_labels(names, truth, label_map=label_map, class_agnostic=agnostic)
    if "card" not in results.description:
        return Predictions(boxes, labels, images, agnostic, _FORMAT, [*notes, *joined])
    card, records = _answers(results)
    boxes["label_id"] = pd.Index(labels["name"]).get_indexer(records.taxon[:, -1])
    boxes["score"] *= records.prob[:, -1]
    card, records = _respelled(truth, labels, card, records)
    return Predictions(boxes, labels, images, agnostic, _FORMAT, [*notes, *joined], records, card)


def _identifications(
    truth: Truth, results: Results, label_map: Mapping[str, str], images: pd.DataFrame, notes: list[str]
) -> Identifications:
    card, records = _answers(results)
    labels, _, _ = join_labels(results.description["names"], truth, label_map=label_map)
    unmatched = labels.loc[labels["category_id"] < 0, "name"].tolist()
    if unmatched:
        examples = ", ".join(map(repr, unmatched[:5])) + (", ..." if len(unmatched) > 5 else "")
        notes = [
            *notes,
            f"Taxa of the classifier that are no category of the dataset: {len(unmatched):,} of {len(labels):,} "
            f"({examples}). If they are spelled otherwise there, --label-map joins them.",
        ]
    card, records = _respelled(truth, labels, card, records)
    return Identifications(results.tables["records"]["specimen_id"].to_numpy(), records, card, images, _FORMAT, notes)


def _answers(results: Results) -> tuple[ClassifierCard, Records]:
    values: dict[str, Any] = results.description["card"]
    card = replace(ClassifierCard(**values), label_space=LabelSpace(**values["label_space"]))
    return card, read_records(results.tables.get("records"), len(card.ranks))


def _respelled(
    truth: Truth, labels: pd.DataFrame, card: ClassifierCard, records: Records
) -> tuple[ClassifierCard, Records]:
    """With the lowest rank under the dataset's names, since scoring compares names."""
    categories = truth.categories["name"].tolist()
    spelled = {name: categories[n] if n >= 0 else name for name, n in labels[["name", "category_id"]].to_numpy()}
    lineages = dict.fromkeys((*lineage[:-1], spelled[lineage[-1]]) for lineage in card.label_space.lineages)
    taxon = records.taxon.copy()
    taxon[:, -1] = [spelled[name] for name in taxon[:, -1]]
    return replace(card, label_space=LabelSpace(tuple(lineages))), replace(records, taxon=taxon)
