"""The task of a model that says which taxa each window of a labelled recording holds."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from core.arrays import Array
from core.errors import InputError
from core.formats.account import counted, quoted
from core.schema.figures import Row
from core.schema.glossary import HOURLY, RATES
from core.schema.metric import Metric
from core.schema.scope import Scope
from core.stats import operating, taxa
from core.stats.design import Design
from core.stats.evidence import Evidence, Ratio
from core.stats.operating import Outcomes
from core.stats.thresholds import Goal
from core.tasks.base import Task
from core.tasks.naming import ByName
from core.tasks.presence.cells import Cells
from core.tasks.presence.recorded import Recorded

# These count the windows that nothing names, and so need the recordings' lengths.
_OF_ALL_WINDOWS = ["accuracy", "accuracy_when_answered", "unanswered", "wholly_right", "empties_skipped_share", "ap"]
_OF_ALL_WINDOWS += ["empties", "empties_skipped", "hours", "count_mae", RATES[-1], HOURLY]
_LABELS = {"found": "Kept, any name", "missed": "Missed, any name"}
# On real detections, the interval of false alarms an hour held under 90% of the time with up to fifteen units.
FEWEST_FOR_HOURLY = 20


def _lacking(hours: Array) -> str:
    wanting = (
        f"False alarms come in bursts, so it takes {FEWEST_FOR_HOURLY} sites, or as many recordings without sites."
    )
    return wanting if np.count_nonzero(hours) < FEWEST_FOR_HOURLY else ""


class Windows(Recorded):
    """False alarms are counted by the hour at the level of windows. At a coarser one, an item is like a sequence."""

    def outcomes(self, scope: Scope, floor: float = 0.0) -> Outcomes:
        own = super().outcomes(scope, floor)
        return own if self.is_whole(scope) else replace(own, hours=self.hours)

    def hourly(self, scope: Scope) -> Outcomes:
        """By name, with false alarms counted by the hour. A run without names is right wherever something is there."""
        own = self.by_name(scope).outcomes if self.by_name_is_defined else self.outcomes(scope)
        return replace(own, hours=self.hours)

    def rates(self, scope: Scope, conf: float, design: Design) -> dict[str, Ratio]:
        rates = super().rates(scope, conf, design)
        if self.is_hourly:
            own = operating.evidence(self.hourly(scope), conf, design)[RATES[-1]]
            burst = self._burst(scope, conf, design) if scope.narrows_taxa and self.by_name_is_defined else 0.0
            rates[HOURLY] = replace(own, usual=max(own.usual, burst), lacking=_lacking(own.bottom))
        undefined = design.ratio(np.zeros(0, int), 0)
        return rates if self.is_whole(scope) else rates | {key: undefined for key in _OF_ALL_WINDOWS if key in rates}

    def figures(self, scope: Scope, conf: float) -> Row:  # type: ignore[override]
        row = super().figures(scope, conf)
        if self.is_hourly:
            wrong = int((self.hourly(scope).box_score >= conf).sum())
            row = row | {"hours": self.hours_in(scope), "wrong_names": wrong}
        return row if self.is_whole(scope) else row | {key: np.nan for key in _OF_ALL_WINDOWS if key in row}

    def evidence(self, scope: Scope, conf: float) -> dict[str, Evidence]:  # type: ignore[override]
        return {key: own for key, own in super().evidence(scope, conf).items() if key != "ap" or self.is_whole(scope)}

    def count_rates(self, scope: Scope, conf: float, design: Design) -> dict[str, Ratio]:
        rates = super().count_rates(scope, conf, design)
        return {key: own for key, own in rates.items() if key not in _OF_ALL_WINDOWS or self.is_whole(scope)}

    def taxon_averages(self, scope: Scope, depth: int | None, weights: Array) -> dict[str, Array]:
        each = super().taxon_averages(scope, depth, weights)
        return each if self.is_whole(scope) else {key: own * np.nan for key, own in each.items()}

    def _burst(self, scope: Scope, conf: float | None, design: Design) -> float:
        """A misleading sound goes on for many windows. A taxon with few false alarms may not have met its own yet."""
        own = self.counted(scope.of_items, None, conf)[0].outcomes
        assert own.box_category is not None
        return design.burst(own.box_image, own.box_category)

    def taxon_rates(
        self, scope: Scope, conf: float | None, named: ByName, wanted: Array
    ) -> dict[int, dict[str, Ratio]]:
        if not (self.is_hourly and self.by_name_is_defined and self.is_whole(scope)):
            return {}
        design, own = self.design(scope), named.outcomes
        assert own.box_category is not None
        hours, usual = design.totals(own.images, self.hours[own.images]), taxa.design_of_each(own, design).usual
        usual = max(usual, self._burst(scope, conf, design))
        wrong, labels = (
            taxa.rows_by_taxon(each, len(named.taxa)) for each in (own.box_category, own.specimen_category)
        )

        def rate(n: int) -> Ratio:
            burst = max(1.0, usual, design.totals(own.specimen_image[labels[n]]).max())
            return Ratio(design.totals(own.box_image[wrong[n]]), hours, usual=burst, lacking=_lacking(hours))

        return {n: {HOURLY: rate(n)} for n in wanted.tolist()}

    def aiming(self, goal: Goal) -> Task:
        if goal.aim != "false_alarms" or not self.is_hourly:
            return self
        if self.unmeasured.any():
            raise InputError(
                f"False alarms are counted by the hour, and not every recording of '{self.dataset.name}' has a known "
                "length. Add the dataset with its sound files or their length, or ask for a precision instead."
            )
        if goal.guarantee:
            raise InputError(
                "No guarantee is given for false alarms an hour. Drop it and see the interval, or hold out half."
            )
        return self.by_hour

    @cached_property
    def by_hour(self) -> Task:
        return _ByHour(self)

    # Words

    def _cautions(self) -> list[str]:
        own = zip(self.label_names, self.lineages, strict=True)
        known = set(self.dataset.truth.categories["name"])
        strange = [name for name, lineage in own if len(lineage) == len(self.ranks) and lineage[-1] not in known]
        return super()._cautions() + [
            f"{self.name} gives {counted(len(strange), 'name')} that no label has ({quoted(strange, shown=3)}), and "
            "each such detection is a false alarm in the overall figures. If only some species were labelled, go by "
            "the figures for each taxon."
        ] * bool(strange and self.by_name_is_defined)

    @property
    def nouns(self) -> Mapping[str, str]:
        budgets = {"At most, per image": "At most, per hour"}
        return {**(budgets if self.is_hourly else {}), **super().nouns}

    def metric(self, key: str) -> Metric:
        own = super().metric(key)
        return replace(own, label=_LABELS.get(key, own.label), meaning=own.meaning.replace("image", self.level))

    def named_metric(self, key: str) -> Metric:
        return self.metric("wrong_names") if key == "false_alarms" and self.is_hourly else super().named_metric(key)

    @property
    def _hourly(self) -> list[str]:
        return [HOURLY] * self.is_hourly

    def _given(self, keys: list[str]) -> list[str]:
        lacking = ["items", *_OF_ALL_WINDOWS] if self.is_hourly and self.unmeasured.any() else []
        return [key for key in dict.fromkeys(keys) if key not in lacking]

    @property
    def _naming(self) -> list[str]:
        return ["named_recall", "named_precision"] if self.by_name_is_defined else ["recall", "precision"]

    @property
    def shown_metrics(self) -> list[str]:
        usual, counts = super().shown_metrics, ["wrong_names"] * self.is_hourly
        return self._given(["conf", *self._naming, *self._hourly, *counts, *usual, *["hours"] * self.is_hourly])

    @property
    def sliced_metrics(self) -> list[str]:
        return self._given(["items", *["hours"] * self.is_hourly, *self._naming, *self._hourly, "recall"])

    def leading_metrics(self, split: str) -> list[str]:
        return self._given([*self._naming, *self._hourly, *["macro_f1", "ap"] * self.by_name_is_defined])

    @property
    def key_rates(self) -> list[str]:
        return self._given(super().key_rates)

    @property
    def point_metrics(self) -> list[str]:
        return self._given([*self._naming, *self._hourly, "recall", "precision", "empties_skipped_share"])

    def compared_metrics(self, other: Task) -> list[str]:
        return list(dict.fromkeys([*self._naming, *self._hourly, *super().compared_metrics(other)]))


class _ByHour(Windows):
    """What a budget of false alarms an hour is chosen on. Every wrong name counts, and not only those on silence."""

    def __init__(self, plain: Windows) -> None:
        super().__init__(plain.stored, plain.reading, cut=plain.dataset)
        self._plain = plain

    def cells(self, scope: Scope) -> Cells:
        return self._plain.cells(scope)

    def by_name(self, scope: Scope, depth: int | None = None, floor: float = 0.0) -> ByName:
        own = self._plain.by_name(scope, depth, floor)
        return replace(own, outcomes=replace(own.outcomes, hours=self._plain.hours))

    def outcomes(self, scope: Scope, floor: float = 0.0) -> Outcomes:
        return self._plain.hourly(scope)

    def rates(self, scope: Scope, conf: float, design: Design) -> dict[str, Ratio]:
        return self._plain.rates(scope, conf, design)

    def at_point(self, scope: Scope, conf: float) -> Row:
        return self._plain.at_point(scope, conf)

    def swept_metric(self, key: str) -> Metric:
        return self.named_metric(HOURLY if key == RATES[-1] else key)

    @property
    def nouns(self) -> Mapping[str, str]:
        usual = {key: own for key, own in super().nouns.items() if key != "false alarms"}
        return {"false alarms an image": "false alarms an hour", **usual}
