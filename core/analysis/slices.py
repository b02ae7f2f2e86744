"""The slices where a run is clearly worse than it is overall, allowing for how many were tried."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from core.analysis import scopes
from core.arrays import Array
from core.schema.figures import Estimate, Figures, Row, Words
from core.schema.items import Items
from core.schema.metric import Metric
from core.schema.scope import SIZE, Scope
from core.stats import intervals
from core.stats.design import Design
from core.stats.evidence import Ratio
from core.stats.sums import Sums
from core.tasks.base import Task

# A column with more slices than this, such as an id, is no way to group items.
_MOST_SLICES = 2000
_WORDS = {own.key: own for own in (
    Metric("column", "Column", "What the items were sliced by."),
    Metric("slice", "Slice", "The value, or the range of values, that its items have."),
    Metric("figure", "Figure", "What is worse in the slice."),
    Metric("value", "In the slice", "The figure in the slice, with its own 95% interval.", range=(0, 1)),
    Metric("overall", "Overall", "The figure over the whole split.", range=(0, 1)),
    Metric("mistakes", "Mistakes", "The mistakes in the slice that count against the figure.", range=(0, np.inf)),
    Metric("excess", "Extra mistakes", "How many fewer there would be at the overall figure.", range=(0, np.inf)),
)}  # fmt: skip


class Tried(NamedTuple):
    """One figure in each slice of one column."""

    split: str | None
    column: str
    names: list[str]
    metric: str
    sums: Sums
    overall: float


class WeakSlices(NamedTuple):
    """`tried` counts each figure of each slice that had enough units to be tested, in some of the `columns`."""

    figures: Figures
    tried: int
    columns: Sequence[str]


@lru_cache(32)
def weak_slices(task: Task, scope: Scope, conf: float, *, by_size: bool = True) -> WeakSlices:
    """`by_size` tries the specimens' sizes too, for which a detector's boxes are matched again."""
    tried = [own for part in task.each_split(scope) for own in _tried(task, part, conf, by_size)]
    return clearly_worse(tried, task.metric)


def clearly_worse(tried: Sequence[Tried], metric: Words) -> WeakSlices:
    """Those with most extra mistakes first.

    A slice is clearly worse where its upper bound lies below the split's figure, at a level that Bonferroni's
    correction sets so that a run with no weak slice shows any less than one time in twenty.
    """
    counts = [int((own.sums.units >= intervals.FEWEST_UNITS).sum()) for own in tried]
    count, columns = sum(counts), [own.column for own, n in zip(tried, counts, strict=True) if n]
    level = 1 - 2 * (1 - intervals.LEVEL) / max(count, 2)  # only one end of an interval can raise an alarm
    rows: dict[tuple[object, ...], Row] = {}
    for own in tried:
        strict, usual = intervals.share(own.sums, level), intervals.share(own.sums)
        for n in np.flatnonzero(strict.high < own.overall):
            right, total = own.sums.top[n], own.sums.bottom[n]
            value = Estimate(float(usual.value[n]), float(usual.low[n]), float(usual.high[n]), int(own.sums.units[n]))
            row: Row = {"split": own.split, "column": own.column, "slice": own.names[n], "metric": own.metric}
            row |= {"figure": metric(own.metric).label, "value": value, "overall": own.overall}
            row |= {"mistakes": round(total - right), "excess": round(own.overall * total - right)}
            # Two columns, such as site and folder, may cut the very same slice.
            rows.setdefault((own.split, own.metric, right, total, own.sums.products[n]), row)
    ranked = sorted(rows.values(), key=lambda row: -row["excess"])
    shown = ("figure", "value", "overall", "mistakes", "excess")
    return WeakSlices(Figures(("split", "column", "slice"), ranked, _words, shown), count, list(dict.fromkeys(columns)))


def _words(key: str) -> Metric:
    return _WORDS.get(key) or Metric(key, key.capitalize())


def by_columns(
    items: Items, ids: Array, rates: Mapping[str, Ratio], split: str | None, columns: Sequence[str] | None = None
) -> Iterator[Tried]:
    """`rates` have a row for each of all the items, and `ids` are those of the split."""
    for column in (items.columns if columns is None else columns) if len(ids) else ():
        cut = items.slices(column)[ids].remove_unused_categories()
        if 1 < len(cut.categories) <= _MOST_SLICES:
            units, names = items.units(ids, within=cut.codes), list(cut.categories)
            for key, own in rates.items():
                sums = Sums.of_rows(units, cut.codes, own.top[ids], own.bottom[ids], len(names))
                yield Tried(split, column, names, key, sums, float(own.value))


def _tried(task: Task, scope: Scope, conf: float, by_size: bool) -> Iterator[Tried]:
    ids, singly = task.population(scope), Design.of(np.arange(len(task.items)))

    def by_item(part: Scope) -> dict[str, Ratio]:
        rates = task.rates(part, conf, singly)
        return {key: rates[key] for key in task.key_rates if key in rates}

    whole = by_item(scope)
    yield from by_columns(task.items, ids, whole, scope.split, task.whole_columns)
    sizes = scopes.parts(task, scope, SIZE) if by_size and len(ids) and SIZE in task.columns else []
    for name, part in sizes if len(sizes) > 1 else ():
        for key, own in by_item(part).items():
            sums = Sums.of_rows(task.items.units(ids), _zeros(ids), own.top[ids], own.bottom[ids], 1)
            yield Tried(scope.split, SIZE, [name], key, sums, float(whole[key].value))


def _zeros(like: Array) -> Array:
    return np.zeros(len(like), int)
