"""Two runs side by side, in the pieces that a page shows one at a time."""

from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from core.analysis import comparison, scopes
from core.analysis.comparison import Comparison
from core.analysis.pairing import Pairing, Side
from core.benchmarks.beans_zero.components import METRIC_NAMES
from core.handles.run import Run
from core.present import comparisons, provenance
from core.schema.metric import Metric
from core.tasks import task_of
from core.tasks.protocols import Locates, OnPhotos, Skips, able

_IN_A_FILE = {
    "a": "value_a",
    "b": "value_b",
    "difference": "b_minus_a",
    "low": "b_minus_a_low",
    "high": "b_minus_a_high",
}


@dataclass(frozen=True)
class Pair:
    """Differences are B minus A, under B's filters."""

    _both: Comparison

    @classmethod
    def of(cls, a: Run, b: Run, conf: float | None = None, max_false_alarms: float | None = None) -> Self:
        for condition in b._scope.where:
            scopes.column(a._task, condition.column)
        return cls(Run(a._stored, b._scope, b._level)._comparison(b, conf, max_false_alarms))

    @property
    def _splits(self) -> dict[str, Pairing]:
        return {str(own.scope.split): own for own in self._both.splits}

    @property
    def confs(self) -> dict[str, tuple[float, float]]:
        """A's and B's confidence, for each split that they share."""
        return {split: (own.a.conf, own.b.conf) for split, own in self._splits.items()}

    @property
    def ranks(self) -> list[str]:
        return [rank for rank in self._both.a.ranks if rank in self._both.b.ranks]

    def metric(self, key: str) -> Metric:
        """In the words of the run that names taxa, or is read at a saved cut-off, since those say more."""
        return max(self._both.a, self._both.b, key=lambda own: (own.tells_taxa_apart, bool(own.reading))).metric(key)

    def differences(self, by: str | None = None, rank: str | None = None) -> pd.DataFrame:
        """A row for each figure and split, or slice of a split. `slice` names the slice."""
        by, depth = scopes.cut(self._both.a, by, rank)
        rows = comparison.long(self._both.differences(by, depth))
        return rows.assign(slice=rows[by or "split"], clearly_better=comparisons.clearly_better(rows, self.metric))

    def readable(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Some of `differences` in words."""
        table = comparisons.differences(rows, self.metric).drop(columns="clear")
        return table.rename(columns={"interval": "95% interval"}).assign(clearly_better=rows["clearly_better"])

    def named(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Some of `differences` for a file, which has to say by itself which run is which, and what is subtracted."""
        names, confs = {"A": self._both.a.name, "B": self._both.b.name}, self.confs
        runs: dict[str, Any] = {"run_a": names["A"], "run_b": names["B"]}
        if any(map(any, confs.values())):
            runs |= {f"conf_{side}": [confs[own][n] for own in rows["split"]] for n, side in enumerate("ab")}
        table = rows.drop(columns="slice", errors="ignore").assign(clearly_better=rows["clearly_better"].map(names))
        return pd.concat([pd.DataFrame(runs, rows.index), table.rename(columns=_IN_A_FILE)], axis=1)

    def lacking_intervals(self, rows: pd.DataFrame) -> list[str]:
        return comparisons.lacking_intervals(rows, self.metric)

    def held_at(self, split: str) -> str:
        return comparisons.held_at(self._splits[split])

    def compared(self, split: str) -> str:
        return comparisons.compared(self._splits[split])

    def components(self) -> pd.DataFrame:
        """For audio runs, by component: what it is scored by, its clips, and those that only one run gets right."""
        table = self._both.own_table()
        assert table is not None
        table = table.drop_duplicates("component").set_index("component")
        counts = table[["only_a_right", "only_b_right", "clips", "unshared"]]
        return counts.assign(scored_by=table["metric"].map(METRIC_NAMES))

    def disagreements(self, *, named: bool = False) -> pd.DataFrame:
        """By specimen or clip: `only` is the run that does better, and `item_a` and `item_b` the photo or the clip."""
        return self._both.disagreements(named=named)

    def gains(self) -> dict[str, pd.DataFrame]:
        return self._both.gains()

    @property
    def gains_are_by_category(self) -> bool:
        return self._both.a.names_taxa and self._both.b.names_taxa

    def settings(self) -> pd.DataFrame:
        return provenance.differences(self._both.settings())

    def specimens(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """For runs on photos: what A and what B make of each specimen, or of each whole item."""

        def rows(side: Side) -> pd.DataFrame:
            if isinstance(side.task, Skips) and isinstance(side.task, OnPhotos):
                return side.task.specimens(side.scope, side.conf)
            return side.task.confusions(side.scope, side.conf).rows

        a, b = (
            pd.concat(map(rows, sides)) for sides in zip(*((own.a, own.b) for own in self._both.splits), strict=True)
        )
        return a, b

    def confs_on(self, item: int) -> tuple[float, float] | None:
        """A's and B's confidence on one photo, if it is among those compared."""
        task, splits = self._both.a, self._both.splits
        holding = (own for own in splits if item in task.members(own.scope, task.population(own.scope)))
        return next(((own.a.conf, own.b.conf) for own in holding), None)


def met(a: Run, b: Run) -> tuple[Run, Run]:
    """Both at the level at which they are compared: B's, or else the finest that they share."""
    level = b._level or next(iter(task_of(b._stored).levels_with(task_of(a._stored))), None)
    return a.at_level(level), b.at_level(level)


def ap_gains(run: Run) -> dict[str, pd.DataFrame]:
    """For each split of one detector, the AP that each cause of error costs."""
    task = able(run._task, Locates, "trace the AP of")
    return {str(own.split): task.ap_gains(own, by_class=task.names_taxa) for own in run._task.each_split(run._scope)}


def shared_items(a: Run, b: Run) -> int:
    """About how many items both scored: the lesser count of each split that both have."""
    splits = [own for own in a._task.each_split(a._scope) if own.split in b._task.splits]
    return sum(min(len(run._task.population(own)) for run in (a, b)) for own in splits)
