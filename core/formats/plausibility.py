"""Lay a sample of confident boxes over the truth, to notice a file that is valid but means something else.

Nothing is corrected here: strong evidence is an error that names the option, and weak evidence is a note.
"""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from core.arrays import Array
from core.boxes import iou, xywh_to_xyxy
from core.errors import InputError
from core.formats import geometry
from core.formats.account import brief
from core.formats.doubts import ANY, YES, doubt, worded
from core.formats.imagejoin import join_images
from core.formats.numbering import Numbering
from core.formats.options import Options
from core.formats.raw_predictions import RawPredictions
from core.schema.tables import XYWH, Truth

_IMAGES, _BOXES_AN_IMAGE = 150, 8
_FITS = 0.5
_ENOUGH, _MANY = 8, 50
_HIGH_CUT = 0.2


@dataclass(frozen=True)
class Overlaps:
    """For the sampled `rows`, under each box format: the best IoU with a specimen, and that specimen's category.

    `repeated` is the share of the sampled images' boxes that equal the one before them, score included.
    """

    rows: Array
    repeated: float
    iou: dict[str, Array]
    category: dict[str, Array]


def sample_overlaps(image_ids: Array, numbers: Array, scores: Array, truth: Truth) -> Overlaps:
    owner = truth.specimens["image_id"].to_numpy()
    count = len(truth.images)
    # The extra place at the end is where the id -1, of an unknown image, points.
    wanted = np.zeros(count + 1, dtype=bool)
    wanted[image_ids] = truth.boxed
    shared = np.flatnonzero(wanted[:count] & (np.bincount(owner, minlength=count) > 0))
    wanted[:] = False
    wanted[shared[:: len(shared) // _IMAGES + 1]] = True
    rows = np.flatnonzero(wanted[image_ids])
    rows = rows[np.isfinite(numbers[rows]).all(axis=1)]
    rows = rows[np.lexsort((-scores[rows], image_ids[rows]))]

    same = (image_ids[rows[1:]] == image_ids[rows[:-1]]) & (scores[rows[1:]] == scores[rows[:-1]])
    repeats = (numbers[rows[1:][same]] == numbers[rows[:-1][same]]).all(axis=1).sum()
    repeated = float(repeats / max(len(rows), 1))

    first = np.searchsorted(owner, image_ids[rows])
    last = np.searchsorted(owner, image_ids[rows], side="right")
    rank = np.arange(len(rows)) - np.searchsorted(image_ids[rows], image_ids[rows])
    best = rank < np.minimum(last - first, _BOXES_AN_IMAGE)
    rows, first, last, rank = rows[best], first[best], last[best], rank[best]

    sizes = truth.images[["width", "height"]].to_numpy(float)[image_ids[rows]]
    specimens, categories = truth.specimens[XYWH].to_numpy(), truth.specimens["category_id"].to_numpy()
    formats = geometry.BOX_FORMATS
    overlap, category = np.zeros((len(formats), len(rows))), np.zeros((len(formats), len(rows)), dtype=np.int64)
    with np.errstate(all="ignore"):
        readings = xywh_to_xyxy(np.stack([geometry.to_xywh(numbers[rows], name, sizes) for name in formats]))
        starts = np.flatnonzero(rank == 0).tolist()
        for start, stop in zip(starts, [*starts[1:], len(rows)], strict=False):
            table = iou(readings[:, start:stop].reshape(-1, 4), xywh_to_xyxy(specimens[first[start] : last[start]]))
            overlap[:, start:stop] = table.max(axis=1).reshape(len(formats), -1)
            category[:, start:stop] = categories[first[start] + table.argmax(axis=1)].reshape(len(formats), -1)
    return Overlaps(rows, repeated, dict(zip(formats, overlap, strict=True)), dict(zip(formats, category, strict=True)))


def best_answers(image_ids: Array, label_ids: Array, scores: Array, truth: Truth) -> tuple[Array, Array]:
    """Where no box can be laid over the truth: the best class, and the true category, on each photo of one taxon."""
    only = truth.specimens.drop_duplicates("image_id", keep=False)
    category = np.full(len(truth.images), -1)
    category[only["image_id"].to_numpy(np.int64)] = only["category_id"]
    order = np.argsort(-scores, kind="stable")
    best = order[np.unique(image_ids[order], return_index=True)[1]]
    best = best[category[image_ids[best]] >= 0]
    return label_ids[best], category[image_ids[best]]


def count_fitting(raw: RawPredictions, truth: Truth, options: Options) -> int:
    """How many of the sampled boxes fit a specimen, for choosing between two readings of one file."""
    image_ids = join_images(raw, truth, options, []).ids[raw.image]
    overlaps = sample_overlaps(image_ids, raw.numbers, raw.score, truth)
    return int((overlaps.iou[options.box_format or raw.box_format] >= _FITS).sum())


def check_convention(overlaps: Overlaps, box_format: str, by_shape: str | None, source: Path, notes: list[str]) -> None:
    """`by_shape` is the convention that the numbers alone suggest, if it is another."""
    own = overlaps.iou[box_format]
    gains = {name: int(((other >= _FITS) & (other > own + 0.1)).sum()) for name, other in overlaps.iou.items()}
    best = max(gains, key=lambda name: (gains[name], overlaps.iou[name].sum()))
    losses = int(((own >= _FITS) & (own > overlaps.iou[best] + 0.1)).sum())
    if gains[best] > 3 * losses and gains[best] >= 0.15 * len(own):
        evidence = (
            f"read so, {int((overlaps.iou[best] >= _FITS).sum())} of {len(own)} confident boxes fit a specimen, "
            f"against {int((own >= _FITS).sum())}"
        )
        other_unit = best.endswith(geometry.NORMALISED) != box_format.endswith(geometry.NORMALISED)
        if gains[best] >= (3 if (own >= _FITS).any() else 2) or by_shape or other_unit:
            raise geometry.wrong_convention(source, box_format, best, evidence)
        notes.append(
            doubt(
                f"The boxes may be {geometry.describe(best)} ({evidence}).",
                f"If so, pass --box-format {best}.",
                box_format=[best, box_format],
            )
        )
    elif by_shape and not (own >= _FITS).any():
        raise geometry.wrong_convention(source, box_format, by_shape, geometry.shape_evidence(box_format, by_shape))


def check_fit(overlaps: Overlaps, box_format: str, strays: int, source: Path, notes: list[str]) -> None:
    """`strays` counts the image ids that the dataset lacks."""
    fits = overlaps.iou[box_format] >= _FITS
    finding = f"only {int(fits.sum())} of {len(fits)} confident boxes fit a specimen"
    if len(fits) >= _ENOUGH and strays and fits.mean() < 0.25:
        raise InputError(
            doubt(
                f"{source} has image ids that the dataset lacks, and {finding}, so its ids seem to be "
                "numbered in another "
                "way.",
                "Use the dataset's ids, or pass --skip-invalid to take them as they are.",
                dataset=ANY,
                skip_invalid=YES,
            )
        )
    if len(fits) >= _ENOUGH and fits.mean() < 0.02:
        check = (
            f"In {source.name}, {finding}. Check that they are for these images, at the images' full size, and that "
            "the dataset was added with the right"
        )
        notes.append(worded(f"{check} --box-format.", f"{check} layout of boxes.", dataset=ANY))
    if overlaps.repeated > 0.2:
        notes.append(
            f"In {source.name}, about {overlaps.repeated:.0%} of the boxes repeat another, score and all, and each "
            "repeat can be a false alarm. If a second run was appended to the first, export again to a new place."
        )


def check_scores(scores: Array, notes: list[str]) -> None:
    if len(scores) >= _MANY and (lowest := scores.min()) >= _HIGH_CUT:
        notes.append(
            f"No score is below {lowest:.3g}. If weaker boxes were cut off, AP is lower than the model's; export them "
            "down to a confidence such as 0.001."
        )


def _other_order(named: Array, true: Array, nameable: Array) -> tuple[int, int] | None:
    """One category and the one that its boxes lie on, if several are confused so steadily."""
    # Specimens of a category that the model never names, such as unseen taxa, say nothing about its order.
    telling = np.isin(true, nameable)
    pairs = Counter(zip(named[telling].tolist(), true[telling].tolist(), strict=True))
    meant: dict[int, int] = {}
    for (said, category), count in pairs.most_common():
        if count > 1 and said not in meant and category not in meant.values():
            meant[said] = category
    moved = [(said, category) for said, category in meant.items() if said != category and said >= 0]
    consistent = sum(pairs[pair] for pair in moved)
    unmoved = sum(pairs[said, said] for said, _ in moved)
    return moved[0] if len(moved) > 1 and consistent >= max(_ENOUGH, 0.3 * telling.sum(), 5 * unmoved) else None


def check_numbering(numbering: Numbering, truth: Truth, options: Options, notes: list[str]) -> None:
    """Is another numbering far likelier? Where the user has chosen one, that is only ever a note."""
    labels, true, own = numbering.placed.labels, numbering.placed.categories, numbering.offset
    if truth.tree.trained:
        # An unseen taxon is rightly taken for its nearest relative, which often has the next id.
        trained = truth.categories["name"].isin(truth.tree.trained).to_numpy()[true]
        labels, true = labels[trained], true[trained]
    named = {offset: numbering.category_ids(offset)[labels] for offset in (own, own - 1, own + 1)}
    right = {offset: int((categories == true).sum()) for offset, categories in named.items()}
    offset = max((own - 1, own + 1), key=right.__getitem__)
    evidence = f"so shifted, {right[offset]} of {len(true)} {numbering.sample} are named right, against {right[own]}"
    clear = right[offset] > max(len(true) / 2, 3 * right[own]) and len(set(true[named[offset] == true])) > 1
    if options.category_offset is None:
        if clear and right[offset] >= (_ENOUGH if right[own] else _ENOUGH / 2):
            raise numbering.wrong_offset(offset, evidence)
        if pair := _other_order(named[own], true, numbering.category_ids(own)):
            said, category = (brief(truth.categories["name"][n]) for n in pair)
            mistake = (
                f"boxes that would be called {said} lie on {category}"
                if truth.boxed
                else f"photos of {category} would be called {said}"
            )
            raise InputError(
                doubt(
                    f"{numbering.source}: the model seems to number its classes in another order than "
                    f"{'the given names' if options.classes else 'the dataset'}. For one, {mistake}.",
                    f"Pass a file of the model's class names, in its own order, with --classes, or pass "
                    f"--category-offset {own} to keep this order.",
                    classes=ANY,
                    category_offset=[own],
                )
            )
    if clear or right[offset] > max(len(true) / 5, 3 * right[own], 2):
        notes.append(
            doubt(
                f"The category ids may be off by one ({evidence}).",
                f"If so, pass --category-offset {offset}.",
                category_offset=[offset, own],
            )
        )
    elif len(true) >= _ENOUGH and right[own] < len(true) / 10:
        notes.append(
            doubt(
                f"Only {right[own]} of {len(true)} {numbering.sample} are named right.",
                "If the model numbers its classes in another order, pass their names, in that order, with --classes.",
                classes=ANY,
            )
        )
