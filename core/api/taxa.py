"""A run's results taxon by taxon: the tree, the confusions, and each species against its training count."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from core.api import cases
from core.boxes import Array
from core.scoring.hierarchy import true_lineages
from core.scoring.reference import training_images
from core.scoring.scope import Scope
from core.store import results
from core.store.entries import Dataset, Run
from core.taxonomy import Lineage

# Stands in a confusion table for the specimens that were not found.
NOT_FOUND: Lineage = ()


@dataclass(frozen=True)
class Named:
    """Specimens with their true and their predicted lineage. `code` indexes `predicted`; -1 is NOT_FOUND."""

    ranks: tuple[str, ...]
    rows: pd.DataFrame
    true: list[Lineage]
    code: Array
    predicted: list[Lineage]

    def confusions(self, depth: int) -> pd.DataFrame:
        """The count of each pair of a true and a predicted path, cut at `depth` ranks."""
        pairs = pd.DataFrame({"true": self.rows["category_id"].to_numpy(), "code": self.code}).value_counts()
        paths = [(self.true[true][:depth], self.predicted[code][:depth], n) for (true, code), n in pairs.items()]
        table = pd.DataFrame(paths, columns=["true", "predicted", "specimens"])
        return table.groupby(["true", "predicted"], as_index=False)["specimens"].sum()

    def cell(self, true: Lineage, predicted: Lineage) -> pd.DataFrame:
        """The specimens of one pair, most confident first."""
        is_true, is_predicted = (
            np.array([lineage[: len(true)] == path for lineage in lineages])
            for lineages, path in ((self.true, true), (self.predicted, predicted))
        )
        rows = self.rows[is_true[self.rows["category_id"].to_numpy()] & is_predicted[self.code]]
        return rows.sort_values("score", ascending=False, kind="stable")


@lru_cache(8)
def named(run: Run, scope: Scope, conf: float) -> Named:
    """A classifier is taken at its best guess, whatever depth it reports."""
    if run.kind == "classifier":
        rows, card = cases.records(run, scope), results.card(run)
        code, guesses = pd.MultiIndex.from_frame(results.named_taxa(run).loc[rows.index]).factorize()
        return Named(card.ranks, rows, true_lineages(run.dataset.truth, card), code, [*guesses, NOT_FOUND])
    rows, naming = cases.specimens(run, scope, conf), results.naming(run)
    code = np.where(rows["outcome"] == cases.MISSED, -1, rows["label_id"])
    return Named(naming.ranks, rows, naming.categories, code, [*naming.labels, NOT_FOUND])


@lru_cache(8)
def species(run: Run, scope: Scope, conf: float) -> pd.DataFrame:
    """By category id: its name, band, specimens and training images, and each share that the run has."""
    own = named(run, scope, conf)
    outcome = own.rows["outcome"]
    if run.kind == "classifier":
        flags = {"right_depth_and_taxon": outcome == "right", "over_commit": outcome == "over_commit"}
        flags |= {"best_guess_right": own.rows["best_guess_right"], "mean_depth": own.rows["depth"]}
    else:
        flags = {"found_and_named": outcome == cases.FOUND} if cases.tells_taxa_apart(run) else {}
        flags["recall"] = outcome != cases.MISSED
    grouped = own.rows.assign(**flags).groupby("category_id")
    table = grouped[["taxon", "band"]].first().astype(object).assign(specimens=grouped.size())
    table["training_images"] = _training_images(run.dataset).reindex(table.index, fill_value=0)
    table = table.join(grouped[list(flags)].mean())
    if run.kind == "detector" and cases.tells_taxa_apart(run) and (scope.split or len(run.splits) == 1):
        stored = results.taxa(run)
        table = table.join(
            stored[stored["split"] == (scope.split or run.splits[0])].set_index("category_id")[["ap", "ap50"]]
        )
    return table


@lru_cache(8)
def _training_images(dataset: Dataset) -> pd.Series:
    return training_images(dataset.truth)


def tree(run: Run, scope: Scope, conf: float, metric: str) -> pd.DataFrame:
    """Every taxon's path, specimens and `metric`: a share of its specimens or, for AP, the mean of its species."""
    table, lineages = species(run, scope, conf), named(run, scope, conf).true
    weights = table["specimens"].clip(upper=1) if metric.startswith("ap") else table["specimens"]
    rows = [
        (lineages[category][: depth + 1], count, weight, weight * value)
        for category, count, weight, value in zip(table.index, table["specimens"], weights, table[metric], strict=True)
        for depth in range(len(lineages[category]))
    ]
    sums = pd.DataFrame(rows, columns=["path", "specimens", "weight", "value"]).groupby("path", as_index=False).sum()
    return sums[["path", "specimens"]].assign(value=sums["value"] / sums["weight"])
