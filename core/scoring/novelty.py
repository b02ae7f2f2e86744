"""How well a score tells two kinds of specimen apart. Positives are the kind that should score higher."""

import numpy as np
import pandas as pd

from core.boxes import Array


def auroc(positives: Array, negatives: Array) -> float:
    """The chance that a positive outscores a negative, a tie counting half."""
    if not len(positives) or not len(negatives):
        return np.nan
    ordered, queries = np.sort(negatives), np.sort(positives)
    below = np.searchsorted(ordered, queries, side="left") + np.searchsorted(ordered, queries, side="right")
    return float(below.sum() / (2 * len(positives) * len(negatives)))


def fpr_at_95(positives: Array, negatives: Array, *, tail: float = 0.05) -> float:
    """The share of negatives at or above the 5th percentile of the positives."""
    if not len(positives) or not len(negatives):
        return np.nan
    return float(np.mean(negatives >= np.quantile(positives, tail)))


def roc(positives: Array, negatives: Array, points: int = 200) -> pd.DataFrame:
    """The shares of each kind that a falling threshold accepts."""
    thresholds = np.unique(np.quantile(np.concatenate([positives, negatives]), np.linspace(0, 1, points)))[::-1]
    shares = {
        name: np.append(0, 1 - np.searchsorted(np.sort(scores), thresholds) / len(scores))
        for name, scores in (("tpr", positives), ("fpr", negatives))
    }
    return pd.DataFrame(shares)
