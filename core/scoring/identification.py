"""Whether found specimens got the right name, at each rank."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from core import taxonomy
from core.boxes import Array
from core.scoring.uncertainty import IMAGES_AT_ONCE, ratio
from core.tables import Truth
from core.taxonomy import Lineage


@dataclass(frozen=True)
class Naming:
    """The lineage of each category of a dataset, and of each label of a run."""

    ranks: tuple[str, ...]
    categories: list[Lineage]
    labels: list[Lineage]

    @classmethod
    def of(cls, truth: Truth, labels: pd.DataFrame) -> "Naming":
        tree = truth.tree
        categories = [tree.lineage(name) for name in truth.categories["name"].tolist()]
        joined = zip(labels["name"].tolist(), labels["category_id"].tolist(), strict=True)
        return cls(tree.ranks, categories, [categories[c] if c >= 0 else tree.lineage(name) for name, c in joined])

    @cached_property
    def _codes(self) -> tuple[Array, Array]:
        names = np.array([*self.categories, *self.labels], dtype=object).reshape(-1, len(self.ranks))
        codes = np.where(names == "", -1, pd.factorize(names.ravel())[0].reshape(names.shape))
        return codes[: len(self.categories)], np.vstack([codes[len(self.categories) :], [-1] * len(self.ranks)])

    def agreement(self, category_ids: Array, label_ids: Array) -> Array:
        """(specimens, ranks): whether the label names the true taxon. Label -1, or a blank rank, never does."""
        true, named = self._codes[0][category_ids], self._codes[1][label_ids]
        return np.asarray((true == named) & (true >= 0))

    def distances(self, category_ids: Array, label_ids: Array) -> Array:
        """Taxonomic distance between truth and label; -1 where there is no label."""
        width = len(self.labels) + 1
        pairs, inverse = np.unique(category_ids.astype(np.int64) * width + label_ids + 1, return_inverse=True)
        steps = [
            taxonomy.distance(self.categories[category], self.labels[label - 1]) if label else -1
            for category, label in (divmod(int(pair), width) for pair in pairs)
        ]
        return np.array(steps, np.int8)[inverse]


def identification(specimens: pd.DataFrame, naming: Naming, weights: Array | None = None) -> dict[str, Array]:
    """Figures under the identification rule, one value a weighting. `weights` has a row for each image id."""
    labels = specimens["identified_label"].to_numpy()
    agrees = naming.agreement(specimens["category_id"].to_numpy(), labels)
    events = np.column_stack([np.ones(len(labels)), labels >= 0, agrees])
    total, found, *right = weighted_sums(events, specimens["image_id"].to_numpy(), weights)
    return {
        "detection_recall": ratio(found, total),
        **{f"{rank}_accuracy": ratio(count, found) for rank, count in zip(naming.ranks, right, strict=True)},
        **{f"{rank}_recall": ratio(count, total) for rank, count in zip(naming.ranks, right, strict=True)},
    }


def weighted_sums(events: Array, image_ids: Array, weights: Array | None) -> Array:
    """Column sums of `events`, (columns, weightings), with each row weighted as its image is."""
    if weights is None:
        return np.asarray(events.sum(axis=0, dtype=np.float64)[:, None])
    by_image = np.stack([np.bincount(image_ids, column, len(weights)) for column in events.T])
    parts = [slice(start, start + IMAGES_AT_ONCE) for start in range(0, len(weights), IMAGES_AT_ONCE)]
    return np.asarray(sum(by_image[:, part] @ weights[part].astype(np.float64) for part in parts))
