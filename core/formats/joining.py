"""Check what files of predictions say, and join it to a dataset."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from core.arrays import Array
from core.errors import InputError
from core.formats import geometry, plausibility
from core.formats.account import TITLES, boxes, counted, quoted, some, usable_rows
from core.formats.annotations import check_crowding
from core.formats.doubts import ANY, doubt, worded
from core.formats.imagejoin import ImageJoin, join_images
from core.formats.jsonfile import is_integer
from core.formats.labels import JoinedLabels, join_labels
from core.formats.names import NameIndex
from core.formats.numbering import Numbering, WellPlaced
from core.formats.options import Options
from core.formats.photo_scores import pooled, scores_of
from core.formats.raw_predictions import RawPredictions
from core.formats.unused import options_note
from core.schema.tables import EMPTY, FAILED, NOT_REACHED, PROCESSED, XYWH, Predictions, Scores, Truth

_COUNTED_AS = {
    EMPTY: "with no boxes (specimens there are missed)",
    FAILED: "failed (scored as having no boxes)",
    NOT_REACHED: "absent from the file (not reached, and left out of every figure)",
}
_ON_WHOLE_PHOTOS = _COUNTED_AS | {EMPTY: "with nothing found", FAILED: "failed (scored as if nothing was found)"}
_UNLABELLED = _ON_WHOLE_PHOTOS | {FAILED: "failed (left out of the counts)"}
_ROUNDING = 0.02


@dataclass(frozen=True)
class _Part:
    """One file's usable boxes, and the label and true category of some that fit a specimen."""

    join: ImageJoin
    columns: dict[str, Array]
    fitting_labels: Array
    fitting_categories: Array


def _note_other_sizes(raw: RawPredictions, join: ImageJoin, sizes: Array, notes: list[str]) -> None:
    differing = [
        raw.images[n]
        for n, size in raw.sizes.items()
        if join.ids[n] >= 0 and sizes[join.ids[n]].all() and tuple(sizes[join.ids[n]]) != size
    ]
    if differing:
        notes.append(
            f"{raw.source.name} gives {counted(len(differing), 'image')} another size than the dataset does "
            f"(resized, or swapped by an EXIF rotation), so boxes may be off: {quoted(differing)}."
        )


def _check_percent(raw: RawPredictions) -> None:
    """Leaving out the scores above 1 would keep only the model's weakest boxes."""
    above = int((raw.score > 1).sum())
    if above > max(len(raw.score) / 2, 1) and ((raw.score >= 0) & (raw.score <= 100)).all():
        raise InputError(
            f"{raw.source} has {raw.counted(above)} with a score outside 0 to 1, and none above 100, so the "
            "scores seem to be in percent. Divide them by 100."
        )


def _in_pixels(
    raw: RawPredictions, join: ImageJoin, truth: Truth, options: Options, notes: list[str]
) -> tuple[Array, dict[str, Array], Array, Array]:
    """The boxes and their faults; and the rows of some that fit a specimen, with that specimen's category."""
    image_ids = join.ids[raw.image]
    known = image_ids >= 0
    sizes = truth.images[["width", "height"]].to_numpy(float)
    _note_other_sizes(raw, join, sizes, notes)
    for n, size in raw.sizes.items():
        if join.ids[n] >= 0 and not sizes[join.ids[n]].all():
            sizes[join.ids[n]] = size

    box_format = options.box_format or raw.box_format
    overlaps = plausibility.sample_overlaps(image_ids, raw.numbers, raw.score, truth)
    if options.box_format is None:
        rows = np.flatnonzero(known)[:: len(known) // 5000 + 1]
        by_shape = geometry.likelier_by_shape(raw.numbers[rows], box_format, sizes[image_ids[rows]])
        plausibility.check_convention(overlaps, box_format, by_shape, raw.source, notes)
    normalised = box_format.endswith(geometry.NORMALISED)
    unsized = normalised & known & (sizes == 0).any(axis=1)[image_ids]
    if truth.boxed and unsized.any():
        again = (
            f"{raw.source} gives boxes as shares of the image, so image sizes are needed, and the dataset has none "
            f"for {quoted(truth.images['file_name'][np.unique(image_ids[unsized])])}. Add the dataset again with"
        )
        raise InputError(worded(f"{again} --images.", f"{again} the folder of its photos.", dataset=ANY))
    plausibility.check_fit(overlaps, box_format, join.strays, raw.source, notes)

    xywh = geometry.to_xywh(raw.numbers, box_format, np.maximum(sizes, 1)[image_ids] if normalised else sizes)
    faults, fits = geometry.faults(xywh), overlaps.iou[box_format] >= 0.5
    if unsized.any():
        xywh[unsized] = np.nan
        notes.append(f"{boxes(int(unsized.sum()))} cannot be drawn, as their images' sizes are not known. They count.")
    return xywh, faults, overlaps.rows[fits], overlaps.category[box_format][fits]


def _place(raw: RawPredictions, label_ids: Array, truth: Truth, options: Options, notes: list[str]) -> _Part:
    join = join_images(raw, truth, options, notes)
    columns = {"image_id": join.ids[raw.image], "label_id": label_ids[raw.label]}
    faults: dict[str, Array] = {}
    if raw.boxed:
        xywh, faults, rows, categories = _in_pixels(raw, join, truth, options, notes)
        fitting = columns["label_id"][rows], categories
        columns |= dict(zip(XYWH, xywh.T, strict=True))
    columns["score"] = raw.score
    faults["a score outside 0 to 1, or none"] = ~((raw.score >= 0) & (raw.score <= 1))
    if not options.skip_invalid:
        _check_percent(raw)
    keep = usable_rows(raw.source, faults, raw.place, notes, skip_invalid=options.skip_invalid, count=raw.counted)
    if not raw.boxed:
        raw.failures.update(dict.fromkeys(np.setdiff1d(raw.image[~keep], raw.image[keep]).tolist(), "No usable score."))
    keep &= columns["image_id"] >= 0
    if not keep.all():
        columns = {name: values[keep] for name, values in columns.items()}
    if not truth.boxed:
        fitting = plausibility.best_answers(columns["image_id"], columns["label_id"], columns["score"], truth)
    return _Part(join, columns, *fitting)


def _statuses(files: Sequence[RawPredictions], parts: Sequence[_Part], counts: Array, truth: Truth) -> pd.DataFrame:
    status, detail = np.full((2, len(truth.images)), None, dtype=object)
    for raw, part in zip(files, parts, strict=True):
        covered = truth.images["split"].isin(part.join.splits).to_numpy()
        if pd.notna(status[covered]).any():
            raise InputError(f"{raw.source} covers a split that another file beside it covers too. Import one.")
        status[covered] = raw.absent
        status[part.join.ids[part.join.ids >= 0]] = EMPTY
        for n, reason in raw.failures.items():
            if part.join.ids[n] >= 0:
                status[part.join.ids[n]], detail[part.join.ids[n]] = FAILED, reason
    status[counts > 0] = PROCESSED
    ids = np.flatnonzero(pd.notna(status))
    return pd.DataFrame(
        {"image_id": ids, "status": pd.array(status[ids], dtype="str"), "detail": pd.array(detail[ids], dtype="str")}
    )


def _summary(files: Sequence[RawPredictions], parts: Sequence[_Part], images: pd.DataFrame, truth: Truth) -> list[str]:
    count, wording = sum(len(part.columns["score"]) for part in parts), _COUNTED_AS if truth.boxed else _ON_WHOLE_PHOTOS
    wording = wording if truth.labelled else _UNLABELLED
    splits = [split for part in parts for split in part.join.splits]
    statuses = images["status"].value_counts()
    how = " and ".join(dict.fromkeys(part.join.how for part in parts))
    summary = [
        f"Read {TITLES[files[0].format]}: {files[0].counted(count)} on {statuses.get(PROCESSED, 0):,} of the "
        f"{counted(len(images), 'image')} of {some(splits)}, joined by {how}."
    ]
    others = [f"{counted(statuses[name], 'image')} {text}" for name, text in wording.items() if name in statuses]
    return [*summary, f"{'; '.join(others)}."] if others else summary


def _nameless(keys: list[str], truth: Truth, options: Options) -> JoinedLabels:
    """Classes that a file only numbers, where no labels or class names say what the numbers mean."""
    label_map = options.label_map or {}
    nameless = {key: f"category {key}" for key in keys if is_integer(key) and key not in label_map}
    labels, agnostic, notes = join_labels(
        [nameless.get(key, key) for key in keys], truth, label_map=label_map, class_agnostic=options.class_agnostic
    )
    if left := [name for name in labels["name"] if name in nameless.values()]:
        notes.append(
            doubt(
                f"The file only numbers its classes, so they are called {quoted(left)}.",
                "--classes names them.",
                classes=ANY,
            )
        )
    return labels, agnostic, notes


def _labels(
    keys: list[str],
    files: Sequence[RawPredictions],
    parts: Sequence[_Part],
    source: Path,
    truth: Truth,
    options: Options,
) -> JoinedLabels:
    labelled = [raw for raw in files if raw.labels]
    if len({raw.labels_by for raw in labelled}) > 1:
        raise InputError(f"{source}: some files name their categories and others number them. Import them one by one.")
    if not labelled or labelled[0].labels_by == "name":
        labels, agnostic, notes = join_labels(
            keys, truth, label_map=options.label_map, class_agnostic=options.class_agnostic
        )
        notes += options_note(
            "classes that have names", category_offset=options.category_offset or None, classes=options.classes
        )
        return labels, agnostic, notes
    if not truth.labelled and not options.classes:
        if truth.categories.empty or options.class_agnostic:
            return _nameless(keys, truth, options)
        if not truth.format.startswith("coco"):
            options = replace(options, classes=list(truth.categories["name"]))
    placed = WellPlaced(
        np.concatenate([part.fitting_labels for part in parts]),
        np.concatenate([part.fitting_categories for part in parts]),
    )
    numbering = Numbering(keys, labelled[0], placed, truth, options, source)
    labels, agnostic, notes = numbering.join()
    if numbering.by_number:
        plausibility.check_numbering(numbering, truth, options, notes)
    return labels, agnostic, notes


def _joined(files: Sequence[RawPredictions], source: Path, truth: Truth, options: Options) -> Predictions:
    keys = list(dict.fromkeys(label for raw in files for label in raw.labels))
    keys.sort(key=lambda key: (0, int(key)) if is_integer(key) else (1, 0))
    position = {key: n for n, key in enumerate(keys)}
    notes = [note for raw in files for note in raw.notes]
    parts = [
        _place(raw, np.array([position[key] for key in raw.labels], dtype=np.int32), truth, options, notes)
        for raw in files
    ]
    labels, agnostic, label_notes = _labels(keys, files, parts, source, truth, options)

    columns = {name: np.concatenate([part.columns[name] for part in parts]) for name in parts[0].columns}
    if files[0].boxed:
        check_crowding(columns["image_id"], truth.images["file_name"], source)
        plausibility.check_scores(columns["score"], notes if truth.labelled else [])
    images = _statuses(files, parts, np.bincount(columns["image_id"], minlength=len(truth.images)), truth)
    return Predictions(
        boxes=pd.DataFrame(columns, copy=False),
        labels=labels,
        images=images,
        class_agnostic=agnostic,
        format=files[0].format,
        notes=[*_summary(files, parts, images, truth), *label_notes, *notes],
    )


def join_predictions(
    files: Sequence[RawPredictions], source: Path, truth: Truth, options: Options
) -> Predictions | Scores:
    """Boxes stay boxes only if both the files and the dataset have them."""
    if len({raw.boxed for raw in files}) > 1:
        raise InputError(f"{source}: some files give boxes and others answer for whole photos. Import them one by one.")
    if files[0].boxed and truth.boxed:
        return _joined(files, source, truth, options)
    truth = replace(truth, boxed=False)
    joined, mapped = _joined(files, source, truth, options), NameIndex(options.label_map or ())
    taxa = {name: taxon for raw in files for name, taxon in raw.taxa.items() if mapped.find(name) < 0}
    scores = scores_of(joined, truth, taxa)
    if files[0].boxed:
        return scores
    totals = np.bincount(joined.boxes["image_id"], weights=joined.boxes["score"], minlength=1)
    return pooled(replace(scores, boxes=None), truth, exclusive=bool(totals.max() <= 1 + _ROUNDING))
