"""Bootstrap draws of a stored run's figures. Runs on the same images get the same draws, so differences are paired."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np
import pandas as pd

from core.boxes import Array
from core.scoring import hierarchy, operating, precision, uncertainty
from core.scoring.identification import identification
from core.scoring.matching import member
from core.scoring.operating import Outcomes
from core.scoring.scope import Scope, Selection
from core.store import results
from core.store.entries import Dataset, Run

BAND_GRID = np.arange(101) / 100
# Each figure on the data as it is, then on each resample; and the number of units that each figure rests on.
Draws = tuple[dict[str, Array], dict[str, int]]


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


def units_behind(dataset: Dataset, resampled: Array, images: Mapping[str, Array]) -> dict[str, int]:
    """`count_units` for each figure's own images."""
    return {name: count_units(dataset, resampled, own) for name, own in images.items()}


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


def draws(run: Run, scope: Scope, conf: float, *, other: Run | None = None, crowd: bool = False) -> Draws:
    """The headline figures, on the images, or for classifiers the specimens, that `other` has too."""
    images = population(run, scope.split, other)
    if run.kind == "classifier":
        answers = results.scoped_answers(run, scope, crowd=crowd)
        if other is not None:
            answers = answers[member(answers.specimen_id, results.answers(other).specimen_id)]
        behind = units_behind(run.dataset, images, hierarchy.images_behind(answers))
        return hierarchy.rates(answers, weights(run.dataset, images)), behind
    same_images = len(images) == len(population(run, scope.split))
    averages, behind = _averages(run, scope, None if same_images else other)
    rates, behind_rates = rate_draws(run.dataset, results.scoped_outcomes(run, scope, conf=conf), conf, images)
    return averages | rates, behind | behind_rates


def rate_draws(dataset: Dataset, outcomes: Outcomes, conf: float, resampled: Array) -> Draws:
    rates = operating.resampled_rates(outcomes, np.array([conf]), weights(dataset, resampled))
    behind = units_behind(dataset, resampled, operating.images_behind(outcomes, conf))
    return {name: each[0] for name, each in rates.items()}, behind


@lru_cache(256)
def _averages(run: Run, scope: Scope, other: Run | None) -> Draws:
    images = population(run, scope.split, other)
    drawn, evaluation = weights(run.dataset, images), results.evaluation(run)
    chosen: Selection = results.selection(run, scope).on(images)

    def averaged(on: Array, *, by_class: bool) -> dict[str, Array]:
        ranking = precision.rank_boxes(evaluation.matches, on, by_class=by_class, categories=chosen.categories)
        return precision.resampled(ranking, drawn)

    agnostic = averaged(chosen.images, by_class=False)
    found = {"max_recall": agnostic.pop("max_recall")} | {f"agnostic_{name}": each for name, each in agnostic.items()}
    specimens = evaluation.specimens(chosen)
    figures = agnostic | found
    if run.names_taxa:
        figures = averaged(images, by_class=True) | found | identification(specimens, evaluation.naming, drawn)
    holding = specimens["image_id"].to_numpy()
    every, named = (
        count_units(run.dataset, images, own) for own in (holding, holding[specimens["identified_by"] >= 0])
    )
    return figures, {name: named if name.endswith("_accuracy") else every for name in figures}


@lru_cache(256)
def sweep_bands(run: Run, scope: Scope) -> pd.DataFrame:
    """The 95% band of each rate on a coarse grid of confidences."""
    columns = {"conf": BAND_GRID}
    drawn = weights(run.dataset, population(run, scope.split))
    for name, each in operating.resampled_rates(results.scoped_outcomes(run, scope), BAND_GRID, drawn).items():
        columns[f"{name}_low"], columns[f"{name}_high"] = uncertainty.bounds(each)
    return pd.DataFrame(columns)
