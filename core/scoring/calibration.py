"""Whether stated probabilities come true."""

import numpy as np
import pandas as pd

from core.boxes import Array
from core.scoring.identification import weighted_sums
from core.scoring.uncertainty import ratio

DETECTION_BINS, CLASSIFIER_BINS = 10, 15
# Resamples understate the noise of a bin with few members. In simulations, this much more spread makes up for it.
_WIDENING = 1.15


def _bins(confidence: Array, bins: int) -> Array:
    return np.digitize(confidence, np.linspace(0, 1, bins + 1)[1:-1])


def reliability(confidence: Array, correct: Array, bins: int) -> pd.DataFrame:
    """A row for each equal-width bin: its count, mean confidence and accuracy."""
    index = _bins(confidence, bins)
    count = np.bincount(index, minlength=bins)
    means = (ratio(np.bincount(index, values, bins), count) for values in (confidence, correct))
    return pd.DataFrame(dict(zip(("count", "confidence", "accuracy"), (count, *means), strict=True)))


def calibration_error(table: pd.DataFrame) -> float:
    """Expected calibration error of a `reliability` table."""
    gaps = (table["confidence"] - table["accuracy"]).abs() * table["count"]
    return float(ratio(gaps.sum(), table["count"].sum()))


def resampled_error(confidence: Array, correct: Array, bins: int, image_ids: Array, weights: Array) -> Array:
    """The calibration error of the data as it is (column 0 of `weights`), then a plausible true one for each resample.

    Noise only ever adds to a sum of absolute gaps, so a plain bootstrap would never reach a well-calibrated model's
    error. Each resample's noise is instead added to the gaps, scaled until the sum is the one that was measured.
    """
    events = np.zeros((len(confidence), bins + 1))
    events[np.arange(len(events)), _bins(confidence, bins)], events[:, -1] = confidence - correct, 1
    sums = weighted_sums(events, image_ids, weights)
    gaps = ratio(sums[:-1], sums[-1])
    measured, noise = gaps[:, :1], gaps - gaps[:, :1]
    error = np.abs(measured).sum()  # NaN without specimens
    low, high = np.zeros(gaps.shape[1]), 1 + np.nan_to_num(ratio(np.abs(noise).sum(axis=0), error))
    for _ in range(20):
        scale = (low + high) / 2
        over = np.abs(scale * measured + noise).sum(axis=0) > error
        low, high = np.where(over, low, scale), np.where(over, scale, high)
    draws = (low + (_WIDENING - 1) * (low - low.mean())) * error
    return np.append(error, np.where(sums[-1] > 0, draws, np.nan)[1:].clip(0, 1))
