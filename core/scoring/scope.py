"""The part of a dataset that a figure is about."""

from dataclasses import dataclass

import numpy as np

from core.boxes import Array
from core.scoring.matching import member
from core.tables import Truth
from core.taxonomy import Lineage


@dataclass(frozen=True)
class Scope:
    """None means all. `taxon` is a lineage from the top rank down, so it may stop at a tribe or a genus."""

    split: str | None = None
    band: str | None = None
    taxon: Lineage | None = None

    @property
    def narrows_taxa(self) -> bool:
        return self.band is not None or self.taxon is not None


@dataclass(frozen=True)
class Selection:
    """Ascending ids. `categories` is None where the scope takes all."""

    images: Array
    categories: Array | None = None

    def on(self, images: Array) -> "Selection":
        return Selection(self.images[member(self.images, images)], self.categories)

    def holds(self, image_ids: Array, category_ids: Array) -> Array:
        """Which of some specimens it takes in."""
        chosen = member(image_ids, self.images)
        return chosen if self.categories is None else chosen & member(category_ids, self.categories)


def select(truth: Truth, scope: Scope) -> Selection:
    """A false alarm has no true taxon, so a band or a taxon takes in the photos that hold such a specimen."""
    splits = truth.images["split"]
    images = np.arange(len(splits)) if scope.split is None else np.flatnonzero(splits == scope.split)
    if not scope.narrows_taxa:
        return Selection(images)
    tree, taxon = truth.tree, scope.taxon or ()
    categories = np.flatnonzero(
        [
            scope.band in (None, tree.band(name)) and tree.lineage(name)[: len(taxon)] == taxon
            for name in truth.categories["name"].tolist()
        ]
    )
    specimens = truth.specimens
    holding = member(specimens["category_id"].to_numpy(), categories) & ~specimens["crowd"].to_numpy(bool)
    return Selection(images, categories).on(specimens["image_id"].to_numpy()[holding])
