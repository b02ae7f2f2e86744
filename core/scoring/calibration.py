"""Whether stated probabilities come true."""

import numpy as np
import pandas as pd

from core.boxes import Array
from core.scoring.uncertainty import ratio

DETECTION_BINS, CLASSIFIER_BINS = 10, 15


def reliability(confidence: Array, correct: Array, bins: int) -> pd.DataFrame:
    """A row for each equal-width bin: its count, mean confidence and accuracy."""
    index = np.digitize(confidence, np.linspace(0, 1, bins + 1)[1:-1])
    count = np.bincount(index, minlength=bins)
    means = (ratio(np.bincount(index, values, bins), count) for values in (confidence, correct))
    return pd.DataFrame(dict(zip(("count", "confidence", "accuracy"), (count, *means), strict=True)))


def calibration_error(table: pd.DataFrame) -> float:
    """Expected calibration error of a `reliability` table."""
    gaps = (table["confidence"] - table["accuracy"]).abs() * table["count"]
    return float(ratio(gaps.sum(), table["count"].sum()))
