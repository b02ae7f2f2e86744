"""Counts and rates at any confidence. They are class-agnostic, at IoU 0.5, and within the cap."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from core.boxes import Array
from core.scoring.matching import Matches, member
from core.scoring.uncertainty import IMAGES_AT_ONCE, ratio


@dataclass(frozen=True)
class Outcomes:
    """All that a sweep needs: each specimen with the score that found it (NaN if none did), and the other boxes.

    The boxes, false alarms and ignored ones, stand in descending score.
    """

    images: Array
    specimen_image: Array
    specimen_category: Array
    specimen_score: Array
    box_image: Array
    box_score: Array
    box_ignored: Array

    @classmethod
    def of(cls, matches: Matches, images: Array) -> Self:
        boxes, specimens = matches.detections, matches.specimens
        rest = boxes.loc[boxes["outcome"].isin(["false_alarm", "ignored"]), ["image_id", "score", "outcome"]]
        own = (specimens[name].to_numpy() for name in ("image_id", "category_id", "score"))
        others = (column.to_numpy() for column in (rest["image_id"], rest["score"], rest["outcome"] == "ignored"))
        return cls(images, *own, *others).within(images)

    def within(self, images: Array, categories: Array | None = None) -> Self:
        """Those on `images` and, with `categories`, only such specimens."""
        chosen = member(self.specimen_image, images)
        if categories is not None:
            chosen &= member(self.specimen_category, categories)
        rows = np.flatnonzero(member(self.box_image, images))
        return type(self)(
            self.images[member(self.images, images)],
            *(column[chosen] for column in (self.specimen_image, self.specimen_category, self.specimen_score)),
            *(column[rows] for column in (self.box_image, self.box_score, self.box_ignored)),
        )


def rates(found: Array, false_alarms: Array, specimens: Array | int, images: Array | int) -> dict[str, Array]:
    return {
        "recall": ratio(found, specimens),
        "precision": ratio(found, found + false_alarms),
        "false_alarms_per_image": ratio(false_alarms, images),
        "f1": ratio(2 * found, found + false_alarms + specimens),
    }


def images_behind(outcomes: Outcomes, conf: float) -> dict[str, Array]:
    """For each rate, the images that add to its denominator. An empty photo says nothing of recall."""
    alarms = outcomes.box_image[(outcomes.box_score >= conf) & ~outcomes.box_ignored]
    return {
        "recall": outcomes.specimen_image,
        "precision": np.append(outcomes.specimen_image[outcomes.specimen_score >= conf], alarms),
        "false_alarms_per_image": outcomes.images,
        "f1": np.append(outcomes.specimen_image, alarms),
    }


def _counts(outcomes: Outcomes, conf: Array) -> dict[str, Array]:
    def reaching(ascending: Array) -> Array:
        return len(ascending) - np.searchsorted(ascending, conf)

    scores = outcomes.specimen_score
    found = reaching(np.sort(scores[~np.isnan(scores)]))
    ignored = reaching(outcomes.box_score[outcomes.box_ignored][::-1])
    false_alarms = reaching(outcomes.box_score[::-1]) - ignored
    counts = {"conf": conf, "found": found, "missed": len(scores) - found, "false_alarms": false_alarms}
    return counts | {"ignored": ignored} | rates(found, false_alarms, len(scores), len(outcomes.images))


def sweep(outcomes: Outcomes, conf: Array) -> pd.DataFrame:
    """A row for each confidence, counting boxes with score >= conf."""
    return pd.DataFrame(_counts(outcomes, conf))


def at(outcomes: Outcomes, conf: float) -> dict[str, float]:
    row = {name: values[0].item() for name, values in _counts(outcomes, np.array([float(conf)])).items()}
    return row | {"images": len(outcomes.images), "specimens": len(outcomes.specimen_score)}


def per_image(outcomes: Outcomes, conf: Array) -> tuple[Array, Array, Array]:
    """Found and false alarms, each (images, ascending confidences), and the specimens of each image."""
    count = len(outcomes.images)

    def reaching(image: Array, score: Array) -> Array:
        cell = np.searchsorted(outcomes.images, image) * (len(conf) + 1) + np.searchsorted(conf, score, side="right")
        table = np.bincount(cell, minlength=count * (len(conf) + 1)).reshape(count, len(conf) + 1)
        return table[:, :0:-1].cumsum(axis=1, dtype=np.int32)[:, ::-1]

    hit, alarm = ~np.isnan(outcomes.specimen_score), ~outcomes.box_ignored
    return (
        reaching(outcomes.specimen_image[hit], outcomes.specimen_score[hit]),
        reaching(outcomes.box_image[alarm], outcomes.box_score[alarm]),
        np.bincount(np.searchsorted(outcomes.images, outcomes.specimen_image), minlength=count),
    )


def resampled_rates(outcomes: Outcomes, conf: Array, weights: Array) -> dict[str, Array]:
    """Each rate as (confidences, weightings). `weights` has a row for each image id."""
    draws = weights.shape[1]
    sums = [np.zeros((len(conf), draws)), np.zeros((len(conf), draws)), np.zeros(draws), np.zeros(draws)]
    for part in in_parts(outcomes):
        drawn = weights[part.images].astype(np.float64)
        for total, counts in zip(sums, (*per_image(part, conf), np.ones(len(drawn))), strict=True):
            total += counts.T @ drawn
    return rates(*sums)


def in_parts(outcomes: Outcomes) -> Iterator[Outcomes]:
    """Some thousand images at a time, so that a table with a row an image stays small."""
    for start in range(0, len(outcomes.images), IMAGES_AT_ONCE):
        yield outcomes.within(outcomes.images[start : start + IMAGES_AT_ONCE])
