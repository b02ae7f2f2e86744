"""Two runs on the same images: paired differences, what only one finds, and how they were made."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from core.api import cases, resampling
from core.api.scopes import each_split, expect
from core.boxes import Array
from core.errors import InputError
from core.scoring import gains, hierarchy, uncertainty
from core.scoring.identification import weighted_sums
from core.scoring.matching import member
from core.scoring.scope import Scope
from core.scoring.thresholds import Goal, choose
from core.store import results
from core.store.entries import Run

_DETECTION = ("ap", "ap50", "ar", "max_recall", "recall", "precision", "false_alarms_per_image")
COLUMNS = ["split", "band", "taxon", "metric", "a", "b", "difference", "low", "high", "specimens", "small_sample"]


def check_pair(a: Run, b: Run, scope: Scope) -> None:
    expect(a, "detector", "classifier", action="compare")
    expect(b, a.kind, action=f"compare '{a.name}' with")
    if a.dataset != b.dataset:
        raise InputError(
            f"'{a.name}' and '{b.name}' were scored on different datasets. Choose two runs of one dataset."
        )
    if not len(resampling.population(a, scope.split, b)):
        raise InputError(f"'{a.name}' and '{b.name}' share no image here. Run both on the same split.")


def shared_scopes(a: Run, b: Run, scope: Scope) -> list[Scope]:
    return [part for part in each_split(a, scope) if len(resampling.population(a, part.split, b))]


def at_budget(a: Run, b: Run, scope: Scope, budget: float) -> tuple[float, float]:
    """For each run, the lowest confidence within `budget` false alarms an image, on their shared images."""
    expect(a, "detector", action="set a false-alarm budget for")
    images, confs = resampling.population(a, scope.split, b), []
    for run in (a, b):
        choice = choose(results.scoped_outcomes(run, scope).within(images), Goal("false_alarms", budget))
        if choice.conf is None:
            raise InputError(f"{run.name}: {choice.reason}")
        confs.append(choice.conf)
    return confs[0], confs[1]


def overall(a: Run, b: Run, scope: Scope, confs: tuple[float, float]) -> pd.DataFrame:
    """B minus A for each split and headline figure, with its paired 95% interval."""
    return pd.DataFrame(
        [row for part in shared_scopes(a, b, scope) for row in _rows(a, b, part, confs)], columns=COLUMNS
    )


def by_band(a: Run, b: Run, scope: Scope, confs: tuple[float, float]) -> pd.DataFrame:
    bands = [band for band in a.dataset.truth.tree.bands if scope.band in (None, band)]
    scopes = [replace(part, band=band) for part in shared_scopes(a, b, scope) for band in bands]
    rows = [row for part in scopes if len(results.selection(a, part).images) for row in _rows(a, b, part, confs)]
    return pd.DataFrame(rows, columns=COLUMNS)


def by_taxon(a: Run, b: Run, scope: Scope, confs: tuple[float, float], rank: int = -1) -> pd.DataFrame:
    """For each taxon of a rank: recall, and the share that is named right where both runs give names."""
    truth, rows = a.dataset.truth, []
    depth = rank % len(truth.tree.ranks) + 1
    codes, paths = pd.factorize(pd.Series([truth.tree.lineage(n)[:depth] for n in truth.categories["name"].tolist()]))
    for part in shared_scopes(a, b, scope):
        images = resampling.population(a, part.split, b)
        drawn = resampling.weights(a.dataset, images)
        events = [_events(run, part, conf, images) for run, conf in zip((a, b), confs, strict=True)]
        metrics = [name for name in events[0].columns[2:] if name in events[1]]
        both = events[0].join(events[1][metrics].add_suffix("_b"), how="inner")
        for code, own in both.groupby(codes[both["category_id"].to_numpy()]):
            local_images, local = np.unique(own["image_id"].to_numpy(), return_inverse=True)
            small = uncertainty.is_small(len(np.unique(resampling.unit_ids(a.dataset, local_images))), len(own))
            for metric in metrics:
                columns = np.column_stack([np.ones(len(own)), own[metric], own[f"{metric}_b"]])
                total, *counts = weighted_sums(columns, local, drawn[local_images])
                difference = _difference(*(uncertainty.ratio(count, total) for count in counts))
                rows.append((part.split, part.band, paths[code][-1], metric, *difference, len(own), small))
    return pd.DataFrame(rows, columns=COLUMNS)


def _events(run: Run, scope: Scope, conf: float, images: Array) -> pd.DataFrame:
    """By specimen id: image_id, category_id, and a flag for each thing that the run may get right."""
    if run.kind == "classifier":
        answers: hierarchy.Answers = results.scoped_answers(run, scope)
        right = (answers.depth == answers.ideal_depth) & (answers.right_depth >= answers.depth)
        columns = {"image_id": answers.image_id, "category_id": answers.category_id, "right_depth_and_taxon": right}
        rows = pd.DataFrame(columns, index=answers.specimen_id)
    else:
        own = cases.specimens(run, scope, conf)
        rows = own[["image_id", "category_id"]].assign(recall=own["outcome"] != cases.MISSED)
        if cases.tells_taxa_apart(run):
            rows["found_and_named"] = own["outcome"] == cases.FOUND
    return rows[member(rows["image_id"].to_numpy(), images)]


def _difference(a: Array, b: Array) -> tuple[float, ...]:
    return float(a[0]), float(b[0]), float(b[0] - a[0]), *map(float, uncertainty.bounds(b - a))


def _rows(a: Run, b: Run, scope: Scope, confs: tuple[float, float]) -> Iterator[tuple[Any, ...]]:
    first, second = resampling.draws(a, scope, confs[0], other=b), resampling.draws(b, scope, confs[1], other=a)
    metrics = [name for name in first if name != "ideal_depth"]
    if a.kind == "detector":
        metrics = list(_DETECTION)
        if a.names_taxa != b.names_taxa:
            metrics[:3] = [f"agnostic_{name}" for name in metrics[:3]]
        elif cases.tells_taxa_apart(a):
            metrics += ["agnostic_ap", *(name for name in first if name.endswith("_accuracy"))]
    events = _events(a, scope, confs[0], resampling.population(a, scope.split, b))
    units = min(resampling.units(run, scope)[0] for run in (a, b))
    for metric in metrics:
        if metric in second and not (np.isnan(first[metric][0]) and np.isnan(second[metric][0])):
            difference = _difference(first[metric], second[metric])
            yield (
                scope.split,
                scope.band,
                None,
                metric,
                *difference,
                len(events),
                uncertainty.is_small(units, len(events)),
            )


def disagreements(a: Run, b: Run, scope: Scope, confs: tuple[float, float], *, named: bool = False) -> pd.DataFrame:
    """Specimens that just one run gets; `only` says which. `named` asks for the right name too."""
    images = resampling.population(a, scope.split, b)
    events = [_events(run, scope, conf, images) for run, conf in zip((a, b), confs, strict=True)]
    got = pd.concat([own.iloc[:, -1 if named else 2] for own in events], axis=1, join="inner", keys=["a", "b"])
    got = got[got["a"] != got["b"]]
    return cases.annotations(a.dataset).loc[got.index].assign(only=np.where(got["a"], "a", "b"))


@lru_cache(64)
def ap_gains(run: Run, scope: Scope, by_class: bool) -> pd.DataFrame:
    expect(run, "detector", action="explain the AP of")
    chosen = results.selection(run, scope)
    if by_class:  # a category's false alarms lie on any image of the split
        chosen = replace(chosen, images=resampling.population(run, scope.split))
    return gains.ap_gains(results.evaluation(run), chosen, by_class=by_class)


def gains_side_by_side(a: Run, b: Run, scope: Scope) -> pd.DataFrame:
    """Per category where both runs name taxa, else class-agnostic."""
    by_class = a.names_taxa and b.names_taxa
    return ap_gains(a, scope, by_class).add_suffix("_a").join(ap_gains(b, scope, by_class).add_suffix("_b"))


def flattened(provenance: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in provenance.items():
        flat |= flattened(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
    return flat


def differing_settings(a: Run, b: Run) -> pd.DataFrame:
    first, second = (flattened(run.provenance | {"class_agnostic": not run.names_taxa}) for run in (a, b))
    rows = [(key, first.get(key), second.get(key)) for key in first | second if first.get(key) != second.get(key)]
    return pd.DataFrame(rows, columns=["setting", "a", "b"], dtype=object)
