"""The taxa that stand out by more than luck, allowing for how many were looked at."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from core.analysis.conclusions.subject import Subject
from core.analysis.taxa import name_of
from core.arrays import Array
from core.schema.figures import Estimate
from core.schema.scope import Scope
from core.schema.taxonomy import Lineage
from core.stats import intervals, taxa
from core.stats.intervals import FEWEST_UNITS, LEVEL
from core.stats.sums import Sums
from core.tasks.base import Task

# A taxon with fewer labels is not judged, and one whose count is nearer than this to the labels' is not called off.
FEWEST_LABELS, _NEAR = 10, 0.1
# One that is not clearly weak is still mentioned if it has so many labels, and lies this far below the recall of all.
_FEWEST_TO_MENTION, _FAR_BELOW = 5, 0.2


class Miscount(NamedTuple):
    name: str
    named: int
    labelled: int

    @property
    def is_high(self) -> bool:
        return self.named > self.labelled


class Weak(NamedTuple):
    name: str
    path: Lineage
    right: int
    labelled: int
    named: int
    recall: Estimate


class Judged(NamedTuple):
    """`weak` are the clearly worse, the surest first. `overall` is the recall that they are worse than.

    `low` are far below that on these items, whether or not by luck, the lowest first.
    """

    weak: list[Weak]
    low: list[Weak]
    overall: float
    judged: int
    too_few: int


def _sums(own: Subject) -> tuple[list[Lineage], dict[str, Sums]]:
    """As the species table has them."""
    task = own.task
    return _summed(task, own.scope, own.asked_conf, (tuple(task.taxon_confs.items()), task.operating_conf))


@lru_cache(8)
def _summed(task: Task, scope: Scope, conf: float | None, saved: object) -> tuple[list[Lineage], dict[str, Sums]]:
    """`saved` is there to keep the cache from going stale."""
    named = task.counted(scope, None, conf)[0]
    return named.taxa, taxa.sums(named.outcomes, len(named.taxa), task.design(scope))


def miscounted(own: Subject) -> list[Miscount]:
    """Those whose interval leaves out the labelled count, by Bonferroni's correction; the furthest off first."""
    if not (own.judges_names and own.task.tells_taxa_apart):
        return []
    paths, sums = _sums(own)
    counts = sums["count_bias"]
    tried = (counts.units >= FEWEST_UNITS) & (counts.bottom >= FEWEST_LABELS)
    if np.count_nonzero(counts.top + counts.bottom) < 2 or not tried.any():
        return []
    value, low, high = intervals.count_ratio(counts, 1 - (1 - LEVEL) / tried.sum())
    off = np.flatnonzero(tried & ((low > 1) | (high < 1)) & (np.abs(value - 1) >= _NEAR))
    # Ranked by the end of the interval that is nearest the truth, so that no small sample wins by luck.
    surely = np.where(value[off] > 1, 1 / np.fmax(low[off], 1), high[off])
    return [
        Miscount(name_of(own.task, paths[n]), int(counts.top[n]), int(counts.bottom[n]))
        for n in off[np.argsort(surely, kind="stable")]
    ]


def furthest_off(own: Subject) -> Miscount | None:
    """On these items, and whether or not by luck: the largest gap among those that reach twice `_NEAR`."""
    if not (own.judges_names and own.task.tells_taxa_apart):
        return None
    paths, sums = _sums(own)
    named, labelled = sums["count_bias"].top, sums["count_bias"].bottom
    gap = np.abs(named - labelled)
    gap = gap * ((labelled >= FEWEST_LABELS) & (gap >= np.maximum(2 * _NEAR * labelled, FEWEST_LABELS)))
    n = int(gap.argmax())
    return Miscount(name_of(own.task, paths[n]), int(named[n]), int(labelled[n])) if gap[n] else None


def judged(own: Subject) -> Judged:
    """A taxon is weak where its upper bound lies below the recall of all, by Bonferroni's correction."""
    paths, sums = _sums(own)
    recall = sums["recall"]
    tried = (recall.units >= FEWEST_UNITS) & (recall.bottom >= FEWEST_LABELS)
    count, overall = int(tried.sum()), float(recall.top.sum() / recall.bottom.sum())
    strict, usual = intervals.share(recall, 1 - 2 * (1 - LEVEL) / max(count, 2)), intervals.share(recall)
    below = np.flatnonzero(tried & (strict.high < overall))
    far = np.flatnonzero((recall.bottom >= _FEWEST_TO_MENTION) & (usual.value <= overall - _FAR_BELOW))

    def ranked(taxa: Array, by: Array) -> list[Weak]:
        return [
            Weak(
                name_of(own.task, paths[n]), paths[n], int(recall.top[n]), int(recall.bottom[n]),
                int(sums["precision"].bottom[n]), Estimate(usual.value[n], usual.low[n], usual.high[n]),
            )
            for n in taxa[np.argsort(by[taxa], kind="stable")]
        ]  # fmt: skip

    too_few = int(np.count_nonzero(recall.bottom)) - count
    return Judged(ranked(below, strict.high), ranked(far, usual.value), overall, count, too_few)
