"""A component's headline score over resamples of its clips."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from core.audio.components import CAPTIONING, HEADLINES
from core.audio.metrics import Counts, averages


def score_draws(
    clips: pd.DataFrame, labels: pd.DataFrame, task: str, weights: np.ndarray, *, cleaned: bool
) -> np.ndarray:
    """The score under each column of `weights`, whose rows follow `clips`. Labels of other clips are left out."""
    if task == CAPTIONING:
        return mean_draws(clips["cleaned_cider_d" if cleaned else "cider_d"] / 10, weights)
    position = pd.Index(clips["clip"]).get_indexer(labels["clip"])
    codes, names = pd.factorize(labels["label"])
    present, named = labels["present"].to_numpy(bool), labels["cleaned" if cleaned else "named"].to_numpy(bool)

    def tally(rows: np.ndarray) -> np.ndarray:
        rows = rows & (position >= 0)
        cells = csr_array((np.ones(rows.sum(), np.int32), (codes[rows], position[rows])), (len(names), len(clips)))
        return (cells @ weights).T

    return averages(Counts(tally(present), tally(named), tally(present & named)), task)[HEADLINES[task]]


def mean_draws(values: pd.Series, weights: np.ndarray) -> np.ndarray:
    """The mean of one value a clip, under each column of `weights`."""
    return np.einsum("c,cr->r", values.to_numpy(float), weights) / weights.sum(axis=0)
