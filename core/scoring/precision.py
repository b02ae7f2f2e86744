"""COCO's average precision and recall, from stored outcomes."""

import warnings
from dataclasses import dataclass

import numpy as np

from core.boxes import Array
from core.scoring.matching import Matches, member
from core.scoring.terms import AREA_RANGES, IOU_THRESHOLDS

_STEPS = len(IOU_THRESHOLDS)
_PARTINGS = 50
# AP's excess falls as a category's specimens to the minus some power. That is 2/3 for many specimens on a sloping
# curve. For fewer, the powers at these sizes come from simulations.
_SIZES, _STRICT_POWERS = (3, 12, 40, 300), (0.4, 0.48, 0.55, 2 / 3)
_POWERS = {"ap": _STRICT_POWERS, "ap75": _STRICT_POWERS, "ap50": (0.35, 0.43, 0.52, 2 / 3)}
# The measured excess has an error of its own. In simulations, this much more spread makes up for it.
_WIDENING = 1.1


@dataclass(frozen=True)
class Ranking:
    """Boxes by group (a category, or one group for all) and by descending score, with the specimens to be found."""

    starts: Array
    image: Array
    rank: Array
    hit: Array
    skip: Array
    truth_image: Array
    truth_group: Array
    truth_area: Array

    @property
    def groups(self) -> int:
        return len(self.starts) - 1


def rank_boxes(matches: Matches, images: Array, *, by_class: bool, categories: Array | None = None) -> Ranking:
    """The ranking on `images`. With `categories`, other specimens, and the boxes that found them, are set aside."""
    boxes, specimens = matches.detections, matches.specimens
    prefix = "class_" if by_class else ""
    on_images = member(specimens["image_id"].to_numpy(), images)
    truth_category = specimens["category_id"].to_numpy()
    wanted = on_images if categories is None else on_images & member(truth_category, categories)
    rank = boxes[f"{prefix}rank"].to_numpy()
    rows = np.flatnonzero(member(boxes["image_id"].to_numpy(), images) & (rank < matches.cap))

    if by_class:
        truth_group = truth_category[wanted]
        category = boxes["category_id"].to_numpy()
        rows = rows[member(category[rows], np.unique(truth_group))]
        groups = int(truth_group.max(initial=0)) + 1
        rows = rows[np.argsort(category[rows].astype(np.min_scalar_type(groups)), kind="stable")]
        starts = np.searchsorted(category[rows], np.arange(groups + 1))
    else:
        truth_group = np.zeros(wanted.sum(), np.int32)
        starts = np.array([0, len(rows)])

    hit, skip = boxes[f"{prefix}hit"].to_numpy()[rows], boxes[f"{prefix}skip"].to_numpy()[rows]
    if not by_class and (others := matches.found_by[on_images & ~wanted]).size:
        ids = boxes.index.to_numpy()[rows]
        for step, found_by in enumerate(others.T):
            positions = np.searchsorted(ids, found_by[found_by >= 0])
            hit[positions] &= ~(1 << step)
            skip[positions] |= 1 << step
    image = boxes["image_id"].to_numpy(np.int32)[rows]
    truth_image, truth_area = (specimens[name].to_numpy()[wanted] for name in ("image_id", "area"))
    return Ranking(starts, image, rank[rows], hit, skip, truth_image, truth_group, truth_area)


def precision_and_recall(ranking: Ranking, *, area: int = 0, weights: Array | None = None) -> tuple[Array, Array]:
    """AP and recall, each (groups, IoU thresholds, weightings); NaN for a group with no specimen.

    `weights` has a row for each image id and says how often each weighting draws it. By default there is one, of ones.
    """
    from core.scoring import kernels

    if weights is None:
        weights = np.ones((max(ranking.image.max(initial=0), ranking.truth_image.max(initial=0)) + 1, 1), np.int16)
    counted = (ranking.truth_area >= AREA_RANGES[area, 0]) & (ranking.truth_area <= AREA_RANGES[area, 1])
    truth = (column[counted].astype(np.int32) for column in (ranking.truth_group, ranking.truth_image))
    ap, recall = kernels.accumulate(
        ranking.starts, ranking.image, ranking.hit, ranking.skip, area * _STEPS, weights, *truth
    )
    return ap, recall


def mean_of_defined(values: Array, axis: int | tuple[int, ...] | None = None) -> Array:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        return np.asarray(np.nanmean(values, axis=axis))


def headline(ap: Array, recall: Array) -> dict[str, Array]:
    """ap, ap50, ap75, ar and the recall at IoU 0.5, averaged over groups: one value a weighting."""
    parts = {"ap": ap, "ap50": ap[:, :1], "ap75": ap[:, 5:6], "ar": recall, "max_recall": recall[:, :1]}
    return {name: mean_of_defined(values, axis=(0, 1)) for name, values in parts.items()}


def resampled(ranking: Ranking, weights: Array) -> dict[str, Array]:
    """The headline figures on the data as it is (column 0 of `weights`), then on each resample.

    Interpolated AP runs high on few specimens, and higher still on a resample, so plain bootstrap intervals miss the AP
    of a very large test set. That excess is measured by parting the images in two, and taken off the resamples.
    """
    drawn = weights[:, 1 : 1 + _PARTINGS] > 0
    parts = np.hstack([drawn, (weights[:, :1] > 0) & ~drawn]).astype(weights.dtype)
    figures = headline(*precision_and_recall(ranking, weights=weights))
    on_parts = headline(*precision_and_recall(ranking, weights=parts))
    shares = np.array([1 - 1 / np.e, 1 / np.e])  # of the images that a resample draws, and leaves out
    each = max(len(ranking.truth_group), 1) / max(len(np.unique(ranking.truth_group)), 1)
    for name, powers in _POWERS.items():
        power = np.interp(np.log(each), np.log(_SIZES), powers)
        value, draws = figures[name][0], figures[name][1:]
        extra = shares @ mean_of_defined(on_parts[name].reshape(2, -1), axis=1) - value
        excess = np.nan_to_num(extra / (shares @ (shares**-power - 1))).clip(min=0)
        draws[:] = (value - excess + _WIDENING * (draws - mean_of_defined(draws))).clip(0, 1)
    return figures


def summary(ranking: Ranking) -> dict[str, float]:
    """The headline figures of the data as it is."""
    return {name: float(values[0]) for name, values in headline(*precision_and_recall(ranking)).items()}


def coco_suite(ranking: Ranking) -> dict[str, float]:
    """The 12 COCO figures and the recall at IoU 0.5. `ar` is at the cap; what is undefined is NaN."""
    figures = summary(ranking)
    for area, size in enumerate(("small", "medium", "large"), start=1):
        ap, recall = precision_and_recall(ranking, area=area)
        figures[f"ap_{size}"], figures[f"ar_{size}"] = float(mean_of_defined(ap)), float(mean_of_defined(recall))
    wanted = np.bincount(ranking.truth_group, minlength=ranking.groups)
    for cap in (1, 10):
        rows = np.flatnonzero(ranking.rank < cap)
        hits = np.bitwise_count(ranking.hit[rows] & (1 << _STEPS) - 1)
        found = np.bincount(np.searchsorted(ranking.starts, rows, side="right") - 1, hits, ranking.groups)
        figures[f"ar{cap}"] = float(mean_of_defined(found[wanted > 0] / wanted[wanted > 0])) / _STEPS
    return figures
