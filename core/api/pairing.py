"""Two runs on the images of one split that both scored: paired differences, and what only one of them gets."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from core.api import cases, resampling
from core.boxes import Array
from core.scoring import gains, uncertainty
from core.scoring.identification import weighted_sums
from core.scoring.scope import Scope, Selection
from core.store import results
from core.store.entries import Run

_DETECTION = ("ap", "ap50", "ar", "max_recall", "recall", "precision", "false_alarms_per_image")
COLUMNS = ["split", "band", "taxon", "metric", "a", "b", "difference", "low", "high", "specimens", "small_sample"]
Rows = list[tuple[Any, ...]]


@dataclass(frozen=True)
class Pairing:
    """Rows have COLUMNS, and a difference is B minus A."""

    a: Run
    b: Run
    scope: Scope
    confs: tuple[float, float]

    @cached_property
    def images(self) -> Array:
        return resampling.population(self.a, self.scope.split, self.b)

    @cached_property
    def answers(self) -> list[pd.DataFrame]:
        """Each run's specimens, with their outcomes."""
        return [
            cases.records(run, self.scope) if run.kind == "classifier" else cases.specimens(run, self.scope, conf)
            for run, conf in zip((self.a, self.b), self.confs, strict=True)
        ]

    @cached_property
    def _events(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        first, second = map(_events, (self.a, self.b), self.answers)
        shared = first.index.intersection(second.index)
        return first.loc[shared], second.loc[shared]

    def _row(self, taxon: str | None, metric: str, a: Array, b: Array, on: pd.DataFrame, units: int) -> tuple[Any, ...]:
        low, high = uncertainty.bounds(b - a) if units > 1 else (np.nan, np.nan)
        categories = on["category_id"].nunique() if metric in ("ap", "ap50") and self.a.names_taxa else 1
        figures = map(float, (a[0], b[0], b[0] - a[0], low, high))
        small = uncertainty.is_small(units, len(on), categories)
        return self.scope.split, self.scope.band, taxon, metric, *figures, len(on), small

    def overall(self) -> Rows:
        a, b = self.a, self.b
        first, behind_a = resampling.draws(a, self.scope, self.confs[0], other=b)
        second, behind_b = resampling.draws(b, self.scope, self.confs[1], other=a)
        metrics = [name for name in first if name != "ideal_depth" and name in second]
        if a.kind == "detector":
            metrics = list(_DETECTION)
            if a.names_taxa != b.names_taxa:
                metrics[:3] = [f"agnostic_{name}" for name in metrics[:3]]
            elif cases.tells_taxa_apart(a):
                metrics += ["agnostic_ap", *(name for name in first if name.endswith("_accuracy"))]
        defined = [name for name in metrics if not (np.isnan(first[name][0]) and np.isnan(second[name][0]))]
        units = {name: max(behind_a[name], behind_b[name]) for name in defined}
        return [self._row(None, name, first[name], second[name], self._events[0], units[name]) for name in defined]

    def by_band(self) -> Rows:
        bands = [band for band in self.a.dataset.truth.tree.bands if self.scope.band in (None, band)]
        parts = [replace(self, scope=replace(self.scope, band=band)) for band in bands]
        return [row for part in parts if len(part._events[0]) for row in part.overall()]

    def by_taxon(self, rank: int) -> Rows:
        """For each taxon of a rank: recall, and the share that is named right where both runs give names."""
        truth, (first, second), rows = self.a.dataset.truth, self._events, []
        depth = rank % len(truth.tree.ranks) + 1
        codes, paths = pd.factorize(
            pd.Series([truth.tree.lineage(n)[:depth] for n in truth.categories["name"].tolist()])
        )
        drawn = resampling.weights(self.a.dataset, self.images)
        for code, own in first.groupby(codes[first["category_id"].to_numpy()]):
            images, local = np.unique(own["image_id"].to_numpy(), return_inverse=True)
            units = resampling.count_units(self.a.dataset, self.images, images)
            for metric in first.columns[2:].intersection(second.columns):
                columns = np.column_stack([np.ones(len(own)), own[metric], second.loc[own.index, metric]])
                total, in_a, in_b = weighted_sums(columns, local, drawn[images])
                shares = uncertainty.ratio(in_a, total), uncertainty.ratio(in_b, total)
                rows.append(self._row(paths[code][-1], metric, *shares, own, units))
        return rows

    def disagreements(self, *, named: bool) -> pd.DataFrame:
        """Specimens that just one run gets; `only` says which. `named` asks for the right name too."""
        in_a, in_b = (own.iloc[:, -1 if named else 2] for own in self._events)
        differing = in_a[in_a != in_b]
        return cases.annotations(self.a.dataset).loc[differing.index].assign(only=np.where(differing, "a", "b"))

    def gains(self) -> pd.DataFrame:
        """Per category where both runs name taxa, else class-agnostic."""
        a, b = self.a, self.b
        return ap_gains(a, self.scope, b).add_suffix("_a").join(ap_gains(b, self.scope, a).add_suffix("_b"))


def _events(run: Run, own: pd.DataFrame) -> pd.DataFrame:
    """By specimen id: image_id, category_id, and a flag for each thing that the run may get right."""
    if run.kind == "classifier":
        return own[["image_id", "category_id"]].assign(right_depth_and_taxon=own["outcome"] == "right")
    rows = own[["image_id", "category_id"]].assign(recall=own["outcome"] != cases.MISSED)
    return rows.assign(found_and_named=own["outcome"] == cases.FOUND) if cases.tells_taxa_apart(run) else rows


@lru_cache(64)
def ap_gains(run: Run, scope: Scope, other: Run) -> pd.DataFrame:
    """The AP that each cause costs `run`, on the images that `other` scored too."""
    by_class, shared = run.names_taxa and other.names_taxa, resampling.population(run, scope.split, other)
    chosen = results.selection(run, scope).on(shared)
    # A category's false alarms lie on any image of the split.
    return gains.ap_gains(
        results.evaluation(run), Selection(shared, chosen.categories) if by_class else chosen, by_class=by_class
    )
