"""Seeded bootstrap intervals. A resample is a reweighting of images or clips, or of whole groups of them."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from core.boxes import Array

RESAMPLES = 1000
IMAGES_AT_ONCE = 10_000
# Below any of these, intervals cover less often than they claim, and the figure is flagged.
FEW_UNITS, FEW_SPECIMENS, FEW_A_CATEGORY = 30, 100, 20
_NO_SHARES = ("mean_depth", "ideal_depth", "difference")


def units_of(groups: pd.Series) -> Array:
    """The resampling unit of each item, numbered from 0: its group, or itself where it has none."""
    codes = pd.factorize(groups)[0]
    alone = codes < 0
    codes[alone] = codes.max(initial=-1) + 1 + np.arange(alone.sum())
    return np.asarray(codes)


def draw_weights(units: Array, *, resamples: int = RESAMPLES, seed: int = 0) -> Array:
    """How often each item is drawn, (items, 1 + resamples). Column 0 is the data as it is: all ones."""
    count = int(units.max(initial=-1)) + 1
    rng = np.random.default_rng(seed)
    drawn = np.ones((1 + resamples, count), np.int16)
    for row in drawn[1:] if count else ():
        row[:] = np.bincount(rng.integers(count, size=count), minlength=count)
    return np.ascontiguousarray(drawn.T[units])


def ratio(numerator: Any, denominator: Any) -> Array:
    """NaN where the denominator is 0."""
    top, bottom = np.broadcast_arrays(np.asarray(numerator, np.float64), np.asarray(denominator, np.float64))
    return np.divide(top, bottom, out=np.full(top.shape, np.nan), where=bottom != 0)


def bounds(draws: Array) -> tuple[Array, Array]:
    """The 95% percentile interval over the last axis, stretched to hold the first entry: the data as it is."""
    resampled = draws[..., 1:]
    quantile = np.nanquantile if np.isnan(resampled).any() else np.quantile
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        low, high = quantile(resampled, [0.025, 0.975], axis=-1)
    return np.minimum(low, draws[..., 0]), np.maximum(high, draws[..., 0])


def with_bounds(figures: Mapping[str, Array], units: int | Mapping[str, int]) -> dict[str, float]:
    """name, name_low and name_high for each figure's draws. A figure from a single unit has undefined bounds.

    No resample can move a share of 0 or 1, which gets the exact binomial bound for that many units instead.
    """
    flat = {}
    for name, draws in figures.items():
        flat[name] = float(draws[0])
        if len(draws) > 1:
            count = units[name] if isinstance(units, Mapping) else units
            low, high = map(float, bounds(draws) if count > 1 else (np.nan, np.nan))
            if low == high and low in (0, 1) and name not in _NO_SHARES:
                unseen = 1 - 0.025 ** (1 / count)
                low, high = max(low - unseen, 0.0), min(high + unseen, 1.0)
            flat[f"{name}_low"], flat[f"{name}_high"] = low, high
    return flat


def is_small(units: int, specimens: int, categories: int = 1) -> bool:
    """`categories` is the number that a per-category AP is averaged over."""
    return units < FEW_UNITS or specimens < max(FEW_SPECIMENS, FEW_A_CATEGORY * categories)
