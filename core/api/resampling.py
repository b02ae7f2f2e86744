"""Bootstrap draws of a stored run's figures. Runs on the same images get the same draws, so differences are paired."""

from functools import lru_cache

import numpy as np
import pandas as pd

from core.boxes import Array
from core.scoring import hierarchy, operating, precision, uncertainty
from core.scoring.identification import identification
from core.scoring.matching import member
from core.scoring.scope import Scope, Selection
from core.store import results
from core.store.entries import Dataset, Run

BAND_GRID = np.arange(101) / 100


@lru_cache(32)
def _groups(dataset: Dataset) -> Array:
    return uncertainty.units_of(dataset.truth.images["group"])


def unit_ids(dataset: Dataset, images: Array) -> Array:
    """The resampling unit of each of `images`, numbered from 0. Images that all lie in one group count singly."""
    ids = np.unique(_groups(dataset)[images], return_inverse=True)[1]
    return ids if ids.any() else np.arange(len(images))


def count_units(dataset: Dataset, resampled: Array, images: Array) -> int:
    """How many of the units of the `resampled` images hold any of `images`. One alone gives no interval."""
    return len(np.unique(unit_ids(dataset, resampled)[member(resampled, images)]))


@lru_cache(4096)
def units(run: Run, scope: Scope) -> tuple[int, str]:
    """How many independent units stand behind a figure, and whether they are groups or images."""
    whole = population(run, scope.split)
    grouped = unit_ids(run.dataset, whole).max(initial=-1) + 1 < len(whole)
    return count_units(run.dataset, whole, results.selection(run, scope).images), "group" if grouped else "image"


def weights(dataset: Dataset, images: Array) -> Array:
    """A row for each image of the dataset; those not in `images` are never drawn."""
    return _weights(dataset, np.asarray(images, np.int64).tobytes())


@lru_cache(4)
def _weights(dataset: Dataset, packed: bytes) -> Array:
    images = np.frombuffer(packed, np.int64)
    drawn = np.zeros((dataset.meta["images"], 1 + uncertainty.RESAMPLES), np.int16)
    drawn[images] = uncertainty.draw_weights(unit_ids(dataset, images))
    return drawn


def population(run: Run, split: str | None, other: Run | None = None) -> Array:
    """The images that are resampled: those of the split that the run, and `other` if given, scored."""
    chosen = results.selection(run, Scope(split))
    return (chosen if other is None else chosen.on(results.scored_images(other))).images


def draws(run: Run, scope: Scope, conf: float, *, other: Run | None = None, crowd: bool = False) -> dict[str, Array]:
    """Each headline figure on the data as it is, then on each resample."""
    images = population(run, scope.split, other)
    if run.kind == "classifier":
        return hierarchy.rates(results.scoped_answers(run, scope, crowd=crowd), weights(run.dataset, images))
    same_images = len(images) == len(population(run, scope.split))
    rates = rate_draws(run, scope, np.array([conf]), images)
    return _averages(run, scope, None if same_images else other) | {name: each[0] for name, each in rates.items()}


def rate_draws(run: Run, scope: Scope, conf: Array, images: Array) -> dict[str, Array]:
    outcomes = results.scoped_outcomes(run, scope, conf=conf[0])
    return operating.resampled_rates(outcomes, conf, weights(run.dataset, images))


@lru_cache(256)
def _averages(run: Run, scope: Scope, other: Run | None) -> dict[str, Array]:
    images = population(run, scope.split, other)
    drawn, evaluation = weights(run.dataset, images), results.evaluation(run)
    chosen: Selection = results.selection(run, scope).on(images)

    def averaged(on: Array, *, by_class: bool) -> dict[str, Array]:
        ranking = precision.rank_boxes(evaluation.matches, on, by_class=by_class, categories=chosen.categories)
        return precision.resampled(ranking, drawn)

    agnostic = averaged(chosen.images, by_class=False)
    found = {"max_recall": agnostic.pop("max_recall")} | {f"agnostic_{name}": each for name, each in agnostic.items()}
    if not run.names_taxa:
        return agnostic | found
    return (
        averaged(images, by_class=True) | found | identification(evaluation.specimens(chosen), evaluation.naming, drawn)
    )


@lru_cache(256)
def sweep_bands(run: Run, scope: Scope) -> pd.DataFrame:
    """The 95% band of each rate on a coarse grid of confidences."""
    columns = {"conf": BAND_GRID}
    for name, each in rate_draws(run, scope, BAND_GRID, population(run, scope.split)).items():
        columns[f"{name}_low"], columns[f"{name}_high"] = uncertainty.bounds(each)
    return pd.DataFrame(columns)
