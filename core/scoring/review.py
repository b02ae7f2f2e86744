"""What verdicts mean: they belong to places on images, correct a copy of the labels, and estimate true precision."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from core.boxes import Array, iou
from core.scoring.audit import SAME_PLACE, corners
from core.tables import XYWH, Truth

REAL, FALSE_ALARM, WRONG_LABEL, BAD_BOX = "real", "false_alarm", "wrong_label", "bad_box"
VERDICTS = (REAL, FALSE_ALARM, WRONG_LABEL, BAD_BOX, "unsure")
# A verdict is given on a model's box or on a labelled specimen. Each carries over only to its own kind.
BOX, SPECIMEN = "box", "specimen"
RANDOM_QUEUE = "random"
UNIDENTIFIED = "unidentified"


def latest_at(verdicts: pd.DataFrame, places: pd.DataFrame, target: str) -> Array:
    """For each place (image_id, x, y, w, h), the position of the newest verdict on it, or -1."""
    latest = np.full(len(places), -1)
    given = np.flatnonzero(verdicts["target"] == target)
    near = np.flatnonzero(places["image_id"].isin(verdicts["image_id"].iloc[given]))
    if not len(near):
        return latest
    verdict_xyxy, place_xyxy = corners(verdicts), corners(places.iloc[near])
    by_image = verdicts.iloc[given].groupby("image_id").indices
    for image, rows in places.iloc[near].groupby("image_id").indices.items():
        own = given[by_image[image]]
        overlap = iou(place_xyxy[rows], verdict_xyxy[own])
        # Specimens may overlap closely and still be two, so only an annotation's own box counts for it.
        same = overlap >= (SAME_PLACE if target == BOX else 0.999)
        same |= (place_xyxy[rows, None] == verdict_xyxy[own]).all(axis=2)
        latest[near[rows]] = np.where(same, own, -1).max(axis=1)
    return latest


def standing_verdicts(verdicts: pd.DataFrame) -> pd.DataFrame:
    """Those that no later verdict on the same place overrules.

    A run may have two boxes on one unlabelled specimen. Calling the second a false alarm leaves the first one real.
    """
    verdicts = verdicts.drop_duplicates(["target", "image_id", *XYWH], keep="last", ignore_index=True)
    on_box = verdicts["target"] == BOX
    latest = np.where(on_box, latest_at(verdicts, verdicts, BOX), latest_at(verdicts, verdicts, SPECIMEN))
    later = verdicts.iloc[latest].reset_index(drop=True)
    second_box = on_box & (later["run_id"] == verdicts["run_id"]) & (later["verdict"] == FALSE_ALARM)
    return verdicts[(latest == np.arange(len(verdicts))) | second_box].reset_index(drop=True)


def shadowed(places: pd.DataFrame, alarms: pd.DataFrame) -> Array:
    """Which of some false alarms lie under a more confident one, and would stay false if a label were added there."""
    flags = np.zeros(len(places), bool)
    for n, place in enumerate(places.itertuples()):
        above = alarms[(alarms["image_id"] == place.image_id) & (alarms["detection_id"] < place.detection_id)]
        flags[n] = (iou(corners(places[n : n + 1]), corners(above)) >= SAME_PLACE).any()
    return flags


def corrected(truth: Truth, verdicts: pd.DataFrame) -> Truth:
    """A copy of the labels with the verdicts applied; docs/review.md has the rules."""
    verdicts = standing_verdicts(verdicts)
    specimens, names = truth.specimens.copy(), truth.categories["name"].tolist()

    def category(name: str) -> int:
        if name not in names:
            names.append(name)
        return names.index(name)

    removed, added = [], list[dict[str, Any]]()
    said = latest_at(verdicts, specimens, SPECIMEN)
    for row in np.flatnonzero(said >= 0):
        verdict = verdicts.iloc[said[row]]
        if verdict["verdict"] == FALSE_ALARM:
            removed.append(row)
        elif verdict["verdict"] == BAD_BOX:
            specimens.loc[row, "crowd"] = True
        elif verdict["verdict"] == WRONG_LABEL:
            specimens.loc[row, "category_id"] = category(_label(verdict) or UNIDENTIFIED)

    for _, verdict in verdicts[verdicts["target"] == BOX].iterrows():
        own = truth.specimens[(truth.specimens["image_id"] == verdict["image_id"]) & ~truth.specimens["crowd"]]
        overlap = iou(corners(verdict.to_frame().T), corners(own))[0]
        best, box = (
            overlap.max(initial=0),
            {side: verdict[side] for side in XYWH} | {"area": verdict["w"] * verdict["h"]},
        )
        if verdict["verdict"] == BAD_BOX and best > 0:
            specimens.loc[own.index[overlap.argmax()], [*box, "crowd"]] = [*box.values(), False]
        elif verdict["verdict"] == WRONG_LABEL and best > 0 and _label(verdict):
            specimens.loc[own.index[overlap.argmax()], "category_id"] = category(_label(verdict))
        elif verdict["verdict"] == REAL and best < 0.9 and not _among(verdict, added):
            name = _label(verdict) or (names[0] if len(truth.categories) == 1 else UNIDENTIFIED)
            added.append({"image_id": verdict["image_id"], "category_id": category(name), "crowd": False, **box})

    extra = pd.DataFrame(added).assign(key=_new_keys(specimens["key"], len(added)))
    specimens = pd.concat([specimens.drop(index=removed), *([extra] if added else [])])
    new_names = names[len(truth.categories) :]
    new = pd.DataFrame(
        {"key": _new_keys(truth.categories["key"], len(new_names)), "key_is_int": True, "name": new_names}
    )
    in_split = specimens.groupby(truth.images["split"].to_numpy()[specimens["image_id"].to_numpy(int)])[
        "category_id"
    ].unique()
    return replace(
        truth,
        specimens=specimens.sort_values("image_id", kind="stable", ignore_index=True),
        categories=pd.concat([truth.categories, new], ignore_index=True) if new_names else truth.categories,
        listed={split: sorted({*own, *map(int, in_split.get(split, ()))}) for split, own in truth.listed.items()},
    )


def _among(verdict: pd.Series, added: list[dict[str, Any]]) -> bool:
    near = pd.DataFrame([own for own in added if own["image_id"] == verdict["image_id"]], columns=XYWH)
    return bool((iou(corners(verdict.to_frame().T), corners(near)) >= SAME_PLACE).any())


def _label(verdict: pd.Series) -> str:
    return verdict["label"] if isinstance(verdict["label"], str) else ""


def _new_keys(keys: pd.Series, count: int) -> list[str]:
    first = max((int(key) for key in keys.tolist() if key.isdecimal()), default=0) + 1
    return [str(first + n) for n in range(count)]


def random_order(detection_ids: Array, seed: int) -> Array:
    """Positions in a shuffled order in which any two boxes keep their order whatever the filter (SplitMix64)."""
    mixed = (detection_ids.astype(np.uint64) + np.uint64(seed)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return np.argsort(mixed)


@dataclass(frozen=True)
class PrecisionEstimate:
    reviewed: int
    real: int
    unsure: int
    precision: float
    low: float
    high: float


def true_precision(found: int, false_alarms: int, sample: list[str]) -> PrecisionEstimate | None:
    """From the verdicts on a random sample of the false alarms. Found boxes count as right. None if all are unsure.

    The interval is Wilson's, with unsure verdicts counted against at its low end and in favour at its high end.
    """
    from scipy.stats import binomtest

    size, real = len(sample), sum(verdict in (REAL, BAD_BOX) for verdict in sample)
    unsure = size - real - sample.count(FALSE_ALARM)
    if unsure == size:
        return None
    low, high = (binomtest(k, size).proportion_ci(method="wilson")[end] for end, k in enumerate((real, real + unsure)))
    # The reviewed boxes are known; only the others are estimated.
    rest = false_alarms - size
    totals = (false_alarms * real / (size - unsure), real + rest * low, real + unsure + rest * high)
    return PrecisionEstimate(size, real, unsure, *((found + total) / (found + false_alarms) for total in totals))
