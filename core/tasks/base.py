"""What every kind of run must answer, and what follows from those answers."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from core.arrays import Array, member
from core.errors import InputError
from core.schema import glossary
from core.schema.figures import Figures, Row
from core.schema.metric import Metric
from core.schema.scope import Scope, Subset
from core.stats import counts, operating, taxa
from core.stats.design import Design
from core.stats.evidence import Evidence, Ratio
from core.stats.operating import Outcomes
from core.stats.thresholds import Goal
from core.tasks.naming import ByName, Confusions
from core.tasks.settings import Settings

NAMED_RATES = {"recall": "named_recall", "precision": "named_precision", "f1": "named_f1"}


class Task(Settings):
    """One stored run under one reading. `tasks.task_of` makes it."""

    # The SQL of each public view, with the one that an export gives by default first.
    views: ClassVar[Mapping[str, str]]
    item_column: ClassVar[str] = "image_id"
    split_noun: ClassVar[str] = "split"
    splits_share_conf: ClassVar[bool] = True
    # What two runs must have in common to be compared.
    result_noun: ClassVar[str] = "image"
    # Whether a chosen confidence is rounded down as far as keeps the same outcomes.
    shortens_conf: ClassVar[bool] = True
    # Of the options that only some tasks use, those that this one does.
    options: ClassVar[frozenset[str]] = frozenset()
    # Whether its items have labels, without which no answer is known to be right or wrong.
    labelled: ClassVar[bool] = True

    def without_labels(self, action: str, step: str = "") -> InputError:
        """The refusal of something that needs labels, such as to "compare"."""
        step = step or "To learn how far its counts are off, check a sample: `taxonlens survey draw`."
        return InputError(f"Cannot {action} '{self.name}', since its dataset has no labels. {step}")

    def need_labels(self, action: str, step: str = "") -> None:
        if not self.labelled:
            raise self.without_labels(action, step)

    @property
    def family(self) -> Hashable:
        """Alike for the runs whose figures mean the same, and so can stand in one table."""
        return self.kind, self.level

    def at_level(self, level: str | None) -> "Task":
        if level not in (None, self.level):
            raise InputError(f"'{self.name}' is scored by {self.level} alone. Leave --level out.")
        return self

    def levels_with(self, other: "Task") -> list[str]:
        """The usual levels at which it can be compared with another run, finest first."""
        return [own for own in self.levels if own in other.levels]

    def beside(self, other: "Task") -> "Task":
        """The run with its items numbered as the other's are when that stands beside this one."""
        return self

    @abstractmethod
    def shared_with(self, other: "Task") -> Subset | None:
        """What a run of the same task scored too; None if that is everything. Raises if the two cannot be paired."""

    # Results

    @property
    def names_taxa(self) -> bool:
        return True

    @property
    def tells_taxa_apart(self) -> bool:
        return self.names_taxa and len(self.categories) > 1

    @property
    def by_name_is_defined(self) -> bool:
        """A run without names has no wrong ones either, unless there is one category, which all it finds must be."""
        return self.names_taxa or len(self.categories) == 1

    @property
    def ranks(self) -> tuple[str, ...]:
        """Those at which its answers can be judged, top rank first."""
        return self.tree.ranks

    @abstractmethod
    def by_name(self, scope: Scope, depth: int | None = None, floor: float = 0.0) -> ByName:
        """Outcomes where only the right name counts, down to so many ranks. Scores below `floor` may be left out."""

    @property
    def answer_names(self) -> set[str]:
        """The taxa that can have a confidence of their own."""
        return {path[-1] for path in self.by_name(Scope(), None, 1.0).taxa} if self.labelled else set(self.categories)

    def counted(self, scope: Scope, depth: int | None, conf: float | None) -> tuple[ByName, Array]:
        """What is named at `conf`, or without one at the saved confidences; and each taxon's confidence."""
        general, own = self.confidence(conf), self.taxon_confs if conf is None else {}
        named = self.by_name(scope, depth, min([general, *own.values()]))
        confs = np.array([own.get(path[-1], general) for path in named.taxa])
        return replace(named, outcomes=taxa.kept(named.outcomes, confs)), confs

    def outcomes(self, scope: Scope, floor: float = 0.0) -> Outcomes:
        """What the run's confidence is swept over."""
        return self.by_name(scope, None, floor).outcomes

    def taxon_averages(self, scope: Scope, depth: int | None, weights: Array) -> dict[str, Array]:
        """AP for each of the taxa of `by_name`, under each weighting of the design's blocks."""
        named = self.by_name(scope, depth)
        return {
            "ap": taxa.average_precision(named.outcomes, len(named.taxa), named.trials, self.design(scope), weights)
        }

    def taxon_rates(
        self, scope: Scope, conf: float | None, named: ByName, wanted: Array
    ) -> Mapping[int, Mapping[str, Ratio]]:
        """Further columns of the species table, for some of the taxa of what was `counted`."""
        return {}

    def aiming(self, goal: Goal) -> "Task":
        """The task whose `outcomes` a goal is about."""
        return self

    def named_rates(self, scope: Scope, conf: float, design: Design) -> dict[str, Ratio]:
        rates = operating.evidence(self.counted(scope, None, conf)[0].outcomes, 0.0, design)
        return {key: rates[rate] for rate, key in NAMED_RATES.items()}

    def counting(self, scope: Scope, floor: float = 0.0) -> Outcomes | None:
        """What its counts are made of: the species table's, together. A run without names cannot count a taxon."""
        if self.by_name_is_defined:
            return self.by_name(scope, None, floor).outcomes
        return None if scope.narrows_taxa else self.outcomes(scope, floor)

    def count_rates(self, scope: Scope, conf: float, design: Design) -> dict[str, Ratio]:
        """Blank for a band of untrained taxa that it never names, whose count is 0 however many of them it finds."""
        if (outcomes := self.counting(scope, conf)) is not None:
            rates = counts.evidence(outcomes, conf, design)
            if scope.band in (None, self.tree.bands[0]) or rates["count_bias"].top.any():
                return rates
        return dict.fromkeys(glossary.COUNTING, Ratio(*np.zeros((2, design.units))))

    @abstractmethod
    def figures(self, scope: Scope, conf: float) -> Row:
        """The figures of one split, or of a part of it, and how large a sample they rest on."""

    def glance(self, scope: Scope, conf: float) -> Row:
        """Of `figures`, at least those that a table of many runs shows. A task may have a quicker way to them."""
        return self.figures(scope, conf)

    @abstractmethod
    def rates(self, scope: Scope, conf: float, design: Design) -> dict[str, Ratio]:
        """Those figures that are one total over another, unit by unit."""

    def averages(self, scope: Scope) -> dict[str, Evidence]:
        """The other figures that have an interval, which take longer."""
        return {}

    def evidence(self, scope: Scope, conf: float) -> dict[str, Evidence]:
        return {**self.averages(scope), **self.rates(scope, conf, self.design(scope))}

    def evidence_of(self, scope: Scope, conf: float, keys: Collection[str]) -> dict[str, Evidence]:
        """For some figures alone. A task may have a quicker way to them."""
        return {key: own for key, own in self.evidence(scope, conf).items() if key in keys}

    def at_point(self, scope: Scope, conf: float) -> Row:
        """What a chosen confidence gives, beside the counts and rates of `outcomes`."""
        return {}

    def further_figures(self, scope: Scope, *, intervals: bool) -> dict[str, Figures]:
        """Tables, by title, that a summary gives after the figures of each split."""
        return {}

    @abstractmethod
    def confusions(self, scope: Scope, conf: float, depth: int | None = None) -> Confusions:
        """With `depth`, an answer that stops above so many ranks counts as none; without, the best guess counts."""

    @abstractmethod
    def events(self, scope: Scope, conf: float) -> pd.DataFrame:
        """A row for each label, under an index that other runs share: item, category_id, and what it may get right."""

    @abstractmethod
    def reference(self, conf: float | None = None, *, crowd: bool = False) -> dict[str, Any]:
        """What the benchmark's own scorer would report."""

    @property
    def tables(self) -> list[str]:
        """Those that can be exported, the usual one first."""
        return list(self.views)

    def table(self, name: str, conf: float | None) -> pd.DataFrame:
        """The run's rows of one of its views."""
        return self.stored.query(self.views[name])

    def passing(self, name: str, rows: pd.DataFrame) -> pd.DataFrame:
        """Those of a table's rows that reach the saved confidences."""
        raise InputError(f"The table '{name}' holds no answers to keep or drop. Export {self.tables[0]}.")

    def _reaching(self, rows: pd.DataFrame, names: Array, scores: Array) -> pd.DataFrame:
        confs = pd.Series(names).map(self.taxon_confs).fillna(self.operating_conf).to_numpy(float)
        return rows.assign(conf=confs)[scores >= confs]

    def in_scope(self, rows: pd.DataFrame, scope: Scope) -> pd.DataFrame:
        """Those of a table's rows that lie on the scope's items."""
        kept = self.items.matching(scope.of_items.where)
        kept &= True if scope.split is None else (self.items.split == scope.split).to_numpy()
        return rows[member(rows[self.item_column].to_numpy(), np.flatnonzero(kept))]

    # Words

    def metric(self, key: str) -> Metric:
        """What a key of `figures` means for this run."""
        return glossary.metric(key)

    def named_metric(self, key: str) -> Metric:
        """What a count or a rate of `by_name` means."""
        return glossary.by_name(key)

    def swept_metric(self, key: str) -> Metric:
        """What a count or a rate of `outcomes` means."""
        return self.named_metric(key)

    @property
    def nouns(self) -> Mapping[str, str]:
        """Its own words for those of a sentence about images and boxes."""
        return {}

    def worded(self, text: Any) -> Any:
        """A sentence about images and boxes, in the task's own nouns."""
        for usual, own in self.nouns.items() if text else ():
            text = text.replace(usual, own)
        return text

    @property
    def by_category(self) -> Sequence[str]:
        """The figures that are means over categories, and so need specimens of each."""
        return ()

    @property
    @abstractmethod
    def shown_metrics(self) -> Sequence[str]:
        """The figures that a summary shows, in order."""

    @property
    @abstractmethod
    def sliced_metrics(self) -> Sequence[str]:
        """The fewer that a table with a row a slice shows."""

    @abstractmethod
    def leading_metrics(self, split: str) -> Sequence[str]:
        """The few that say most about a split."""

    @property
    def key_rates(self) -> Sequence[str]:
        """The recalls and precisions among `rates`. A slice is called weak by these."""
        return ("named_recall", "named_precision")

    @property
    def point_metrics(self) -> Sequence[str]:
        """The figures that are shown for a chosen confidence."""
        return glossary.RATES

    @abstractmethod
    def compared_metrics(self, other: "Task") -> Sequence[str]: ...

    @property
    def own_comparison(self) -> Callable[[Figures, Mapping[str, Row]], pd.DataFrame] | None:
        """Where a benchmark gives differences in a table of its own: what makes it, given each split's counts."""
        return None
