"""The task of a detector, or of a pipeline whose classifier names the detector's boxes."""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from core.arrays import Array, member
from core.benchmarks.beetles.reference import agnostic_report
from core.schema import glossary
from core.schema.figures import Row
from core.schema.metric import Metric
from core.schema.scope import Scope
from core.schema.tables import UNSEEN
from core.scoring.evidence import detector_evidence
from core.scoring.terms import FALSE_ALARM_CAUSES, MISS_CAUSES
from core.stats import operating
from core.stats.design import Design
from core.stats.evidence import Evidence, Ratio
from core.tasks.base import NAMED_RATES, Task
from core.tasks.boxes import stored
from core.tasks.boxes.glance import Glanced
from core.tasks.boxes.views import VIEWS
from core.tasks.naming import Confusions
from core.tasks.places import MISNAMED, MISSED, SPECIMEN_OUTCOMES, annotations, looked_up
from core.tasks.presence.levels import BOX, levels_of
from core.tasks.presence.task import BoxesAsPresence
from core.tasks.sightings import BOXES, Sightings, sightings_of

_LEADING = ("ap", "ap50", "ar", "conf", "found", "missed", "false_alarms", "ignored", "precision", "recall")
_BY_NAME = ("named_recall", "named_precision")
# A gallery asks for the same few boxes on every run of its page.
_A_PAGE = 100


class Detection(Glanced):
    kind, views = "detector", VIEWS
    options = frozenset({"conf", "max_false_alarms"})
    embedding_id, when_failed = "detection_id", "count as missed"

    @property
    def levels(self) -> list[str]:
        return [BOX, *levels_of(self.dataset)]

    @lru_cache(64)
    def at_level(self, level: str | None) -> Task:
        return self if level in (None, BOX) else BoxesAsPresence(self.stored, None, level)

    @property
    def cap(self) -> int:
        return self.dataset.cap

    @property
    def by_category(self) -> tuple[str, ...]:
        return ("ap", "ap50") if self.names_taxa else ()

    @lru_cache(4096)
    def counts(self, scope: Scope, conf: float) -> dict[str, float]:
        return operating.at(self.outcomes(scope, conf), conf)

    def counting(self, scope: Scope, floor: float = 0.0) -> operating.Outcomes | None:
        """The total takes no box on a crowd, whatever its name, since the labels do not count the crowd either."""
        return super().counting(scope, floor) if scope.narrows_taxa else self.outcomes(scope, floor)

    @lru_cache(4096)
    def figures(self, scope: Scope, conf: float) -> Row:
        row: Row = self._figures_without_conf(scope) | self.counts(scope, conf) | {"max_detections": self.cap}
        row = {name: row.pop(name) for name in (*_LEADING, "false_alarms_per_image")} | row
        if self.tells_taxa_apart:
            named = operating.at(self.by_name(scope, None, conf).outcomes, conf)
            row |= {key: named[rate] for rate, key in NAMED_RATES.items()}
        row |= {key: float(own.value) for key, own in self.count_rates(scope, conf, self.design(scope)).items()}
        labelled = self.outcomes(scope, 1.0)
        categories = len(np.unique(labelled.specimen_category)) if self.names_taxa else 1
        return row | self.sample(scope, labelled.specimen_image, categories)

    def rates(self, scope: Scope, conf: float, design: Design) -> dict[str, Ratio]:
        rates = operating.evidence(self.outcomes(scope, conf), conf, design) | self.count_rates(scope, conf, design)
        return rates | (self.named_rates(scope, conf, design) if self.tells_taxa_apart else {})

    @lru_cache(64)
    def averages(self, scope: Scope) -> dict[str, Evidence]:
        evaluation = self._evaluation_of(scope, stored.ranked_matches)
        return detector_evidence(evaluation, self.population(scope), self.selection(scope), self.design(scope))

    def reference(self, conf: float | None = None, *, crowd: bool = False) -> dict[str, Any]:
        if self.names_taxa:
            return dict(self.stored.meta["reference"])
        boxes, at = self.stored.meta["boxes"], self.confidence(conf)
        rows = {split: self.figures(Scope(split), at) | {"boxes": boxes[split]} for split in self.splits}
        return agnostic_report(rows, self.cap)

    @cached_property
    def _distances(self) -> Array:
        """For each scored specimen, how far the name of the box that found it lies from its own."""
        own = stored.specimens(self.stored)
        return self.naming.distances(own["category_id"].to_numpy(), own["label_id"].to_numpy())

    @lru_cache(8)
    def _specimens(self) -> pd.DataFrame:
        own = stored.specimens(self.stored)
        label_ids = own["label_id"].to_numpy()
        distance = self._distances if self.tells_taxa_apart else 0
        columns = {name: own[name] for name in ("detection_id", "score", "label_id", "best_iou", "miss_cause")}
        label = looked_up(stored.labels(self.stored)["name"], label_ids)
        return annotations(self.dataset).loc[own.index].assign(**columns, label=label, distance=distance)

    @lru_cache(2)
    def _specimens_within(self, scope: Scope) -> pd.DataFrame:
        taken = self.takes(scope, (every := self._specimens()).index.to_numpy())
        return every if taken.all() else every[taken]

    def specimens(self, scope: Scope, conf: float) -> pd.DataFrame:
        """A misnamed one is found, but under another name."""
        rows = self._specimens_within(scope)
        found = (rows["score"] >= conf).to_numpy()
        return rows.assign(
            outcome=pd.Categorical.from_codes(np.where(found, rows["distance"] > 0, 2), SPECIMEN_OUTCOMES),
            cause=pd.Categorical.from_codes(np.where(found, -1, rows["miss_cause"].cat.codes + 1), MISS_CAUSES),
        ).drop(columns="miss_cause")

    def unmatched(self, scope: Scope, conf: float, *, ignored: bool = False) -> pd.DataFrame:
        """The id, image and cause of each false alarm, or each ignored box, most confident first."""
        every = stored.unmatched(self.stored, conf)
        kept = member(every["image_id"], self.selection(scope).images) & ((every["cause"] < 0) == ignored)
        kept &= self.boxes_of_size(scope.sizes)[every["detection_id"]] if scope.sizes else True
        causes = pd.Categorical.from_codes(every["cause"][kept], FALSE_ALARM_CAUSES)
        return pd.DataFrame({name: every[name][kept] for name in ("detection_id", "image_id")} | {"cause": causes})

    def boxes(self, detection_ids: Array) -> pd.DataFrame:
        """Whole rows for some detections, in the order asked for."""
        if len(detection_ids) <= _A_PAGE:
            return self._few_boxes(tuple(detection_ids.tolist())).copy(deep=False)
        return self._boxes(detection_ids)

    @lru_cache(32)
    def _few_boxes(self, detection_ids: tuple[int, ...]) -> pd.DataFrame:
        return self._boxes(np.array(detection_ids, np.int32))

    def _boxes(self, detection_ids: Array) -> pd.DataFrame:
        rows = stored.boxes(self.stored, "detection_id", detection_ids)
        return rows.set_index("detection_id", drop=False).loc[detection_ids].reset_index(drop=True)

    @lru_cache(4)
    def sightings(self) -> Sightings:
        only = self.naming.categories if len(self.categories) == 1 and not self.names_taxa else None
        lineages = only * len(self.naming.labels) if only else self.naming.labels
        return sightings_of(self, self.stored.query(f"SELECT {BOXES} FROM {{run}}.detections"), lineages)

    def on_photo(self, image_id: int) -> tuple[pd.DataFrame, pd.DataFrame]:
        own = annotations(self.dataset)[lambda every: every["image_id"] == image_id]
        scored = self._specimens()[["detection_id", "score", "label", "distance", "miss_cause", "best_iou"]]
        return own.join(scored), stored.boxes(self.stored, "image_id", np.array([image_id]))

    def worst(self, scope: Scope, conf: float, count: int) -> dict[str, pd.DataFrame]:
        rows = self.specimens(scope, conf).sort_values("score", ascending=False, kind="stable")
        alarms = self.boxes(self.unmatched(scope, conf)["detection_id"].to_numpy()[:count])
        missed = rows[rows["outcome"] == MISSED].sort_values(["best_iou", "score"], kind="stable")
        return {
            "The most confident false alarms, with the labels that they touch in green": alarms,
            "The most confidently misnamed": rows[rows["outcome"] == MISNAMED][:count],
            "The worst misses": missed[:count],
        }

    def embedded(self, split: str | None) -> pd.DataFrame:
        return self.specimens(Scope(split), 0.0)[lambda rows: rows["detection_id"] >= 0]

    @lru_cache(8)
    def confusions(self, scope: Scope, conf: float, depth: int | None = None) -> Confusions:
        rows = self.specimens(scope, conf)
        code = np.where(rows["outcome"] == MISSED, -1, rows["label_id"])
        return Confusions(rows, self.naming.categories, code, self.naming.labels)

    def events(self, scope: Scope, conf: float) -> pd.DataFrame:
        every = stored.specimens(self.stored)
        taken = self.takes(scope, every.index.to_numpy())
        own = self.dataset.truth.specimens[["category_id", "image_id"]].loc[every.index[taken]]
        rows = own.rename(columns={"image_id": "item"}).assign(recall=every["score"].to_numpy()[taken] >= conf)
        if not self.tells_taxa_apart:
            return rows
        return rows.assign(found_and_named=rows["recall"] & (self._distances[taken] <= 0))

    def table(self, name: str, conf: float | None) -> pd.DataFrame:
        """Specimens get their outcome at `conf`; detections below a given `conf` are left out."""
        rows, at = super().table(name, conf), self.confidence(conf)
        if name == "specimens":
            judged = self.specimens(Scope(), at)[["outcome", "cause"]].astype("str")
            return rows.drop(columns="miss_cause").join(judged, on="specimen_id").assign(conf=at)
        return rows[rows["score"] >= at] if name == "detections" and conf is not None else rows

    def passing(self, name: str, rows: pd.DataFrame) -> pd.DataFrame:
        if name != "detections":
            return super().passing(name, rows)
        labels = stored.matches(self.stored).detections["label_id"].to_numpy()[rows["detection_id"].to_numpy()]
        names = np.array([lineage[-1] for lineage in self.naming.labels], dtype=object)
        return self._reaching(rows, names[labels], rows["score"].to_numpy())

    def metric(self, key: str) -> Metric:
        return (glossary.ANY_NAME.get(key) if self.tells_taxa_apart else None) or glossary.metric(key)

    def swept_metric(self, key: str) -> Metric:
        return self.metric(key)

    @property
    def shown_metrics(self) -> list[str]:
        naming = ["agnostic_ap", *(f"{rank}_accuracy" for rank in self.ranks[:-3:-1])] if self.tells_taxa_apart else []
        counts = [*glossary.COUNTING, "found", "missed", "false_alarms", "ignored", "images", "max_detections"]
        return ["ap", "ap50", "ar", *naming, "max_recall", "conf", *self.key_rates, glossary.RATES[-1], *counts]

    @property
    def sliced_metrics(self) -> list[str]:
        return ["images", "specimens", "ap", *self.key_rates, glossary.RATES[-1]]

    def leading_metrics(self, split: str) -> list[str]:
        if not self.tells_taxa_apart:
            return ["ap", "ap50", "ar", *glossary.RATES]
        if self.dataset.meta["roles"][split] == UNSEEN:  # no model can name these species, but it may know their genus
            return ["agnostic_ap", "agnostic_ap50", f"{self.ranks[-2:][0]}_accuracy", *glossary.RATES]
        return ["ap", *_BY_NAME, *glossary.RATES]

    @property
    def key_rates(self) -> list[str]:
        return [*(_BY_NAME if self.tells_taxa_apart else ()), "recall", "precision"]

    def compared_metrics(self, other: Task) -> list[str]:
        assert isinstance(other, Detection)
        prefix = "" if self.names_taxa == other.names_taxa else "agnostic_"
        metrics = [*(prefix + key for key in ("ap", "ap50", "ar")), "max_recall", *glossary.RATES]
        naming = ["agnostic_ap", *(f"{rank}_accuracy" for rank in self.ranks), *_BY_NAME]
        return metrics + (naming if self.tells_taxa_apart and other.tells_taxa_apart else [])
