"""The task of an audio model, scored as BEANS-Zero does."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from core.arrays import Array, member
from core.benchmarks.beans_zero import cutoffs, intervals, metrics, reference
from core.benchmarks.beans_zero.components import CAPTIONING, CLASSIFICATION, DETECTION, HEADLINES
from core.benchmarks.beans_zero.glossary import METRICS, OWN_METRICS
from core.benchmarks.beans_zero.mapping import NOTHING
from core.benchmarks.beans_zero.sweeps import scores_that_name
from core.errors import InputError
from core.schema import glossary
from core.schema.figures import Figures, Row
from core.schema.metric import Metric
from core.schema.scope import Scope
from core.stats import operating, taxa
from core.stats.design import Design, is_small
from core.stats.evidence import Evidence, Ratio, estimates
from core.tasks.answers.clips import Clips
from core.tasks.base import NAMED_RATES, Task
from core.tasks.naming import ByName, Confusions, answered, paired_up

_NOUNS = {"an image": "a clip", "image": "clip", "false alarm": "wrong name", "specimen": "label"}
_NOUNS |= {"a box": "an answer", "scored box": "answer", "no boxes": "no answers"}


class Answering(Clips):
    kind, reading_key, item_column, split_noun = "audio", "cutoffs", "clip", "component"
    splits_share_conf, result_noun = False, "clip"
    views = {"clips": "FROM {run}.clips"}  # noqa: RUF012

    @cached_property
    def as_stored(self) -> "Answering":
        """The same run by the official rules, whatever is saved."""
        return Answering(self.stored) if self.cutoffs else self

    def _by_name(self, scope: Scope, cells: pd.DataFrame) -> ByName:
        """From rows of clip, label, present and score, which is NaN for a label that is not named."""
        rows = cells.assign(item=cells["clip"], taxon=self.category_ids(cells["label"]))
        clips, categories = self.population(scope), self.selection(scope).categories
        outcomes = answered(clips, rows[rows["present"]], rows[~rows["present"] & rows["score"].notna()])
        return ByName([(name,) for name in self.categories], outcomes.within(clips, categories), clips)

    def _scored_cells(self, scope: Scope, scores: pd.DataFrame) -> pd.DataFrame:
        present, scale = self.within("labels", scope).query("present"), self.scale(scope.split)
        cells = present[["clip", "label", "present"]].merge(scores, how="outer", on=["clip", "label"])
        return cells.assign(
            present=cells["present"].notna(), score=(cells["score"] - scale.low) / (scale.high - scale.low)
        )

    @lru_cache(16)
    def by_name(self, scope: Scope, depth: int | None = None, floor: float = 0.0) -> ByName:
        """One component's, on its `scale`."""
        scope = replace(scope, split=self.tunable(scope.split))
        if len(scores := self.within("scores", scope)):
            return self._by_name(
                scope, self._scored_cells(scope, scores_that_name(scores, str(self.tasks[str(scope.split)])))
            )
        labels = self.within("labels", scope)
        return self._by_name(scope, labels.assign(score=1 / (1 + labels["distance"].to_numpy(float, na_value=np.nan))))

    def counted(self, scope: Scope, depth: int | None, conf: float | None) -> tuple[ByName, Array]:
        """What the run's reading names. It takes no confidence."""
        labels, setting = self.within("labels", scope), self.cutoffs.get(scope.split or "")
        limits = (
            cutoffs.limits(pd.Series(self.categories), setting) if setting else np.full(len(self.categories), np.nan)
        )
        return self._by_name(scope, labels.assign(score=np.where(labels["named"], 1.0, np.nan))), limits

    def taxon_averages(self, scope: Scope, depth: int | None, weights: Array) -> dict[str, Array]:
        """From all of the model's scores; or, without any, from its answers as scores of 0 and 1."""
        scores = self.within("scores", scope)
        own = (
            self._by_name(scope, self._scored_cells(scope, scores))
            if len(scores)
            else self.counted(scope, None, None)[0]
        )
        return {"ap": taxa.average_precision(own.outcomes, len(own.taxa), own.trials, self.design(scope), weights)}

    def _parts(self, scope: Scope) -> tuple[str | None, pd.DataFrame, pd.DataFrame]:
        """The component's task, clips and labels. Under a taxon, that label's false alarms count on every clip."""
        task, chosen = self.tasks[str(scope.split)], self.selection(scope)
        clips, labels = self.within("clips", scope), self.within("labels", scope)
        if chosen.categories is None:
            return task, clips, labels
        labels = labels[member(self.category_ids(labels["label"]), chosen.categories)]
        return task, clips if task == DETECTION else clips[member(clips["clip"].to_numpy(), chosen.images)], labels

    @lru_cache(1024)
    def figures(self, scope: Scope, conf: float) -> Row:
        row = self.read("components").set_index("component").loc[[scope.split]].to_dict("records")[0]
        task, clips, labels = self._parts(scope)
        if scope != Scope(scope.split):
            kept = {
                key: row[key]
                for key in ("task", "metric", "spider_unavailable", *self.cutoffs.get(str(scope.split), ()))
                if key in row
            }
            row = dict.fromkeys(row, np.nan) | kept | metrics.part_figures(clips, labels, task)
        elif quirks := dict(
            self.read("quirks")[lambda own: own["component"] == scope.split][["quirk", "touched"]].to_numpy()
        ):
            row["quirks"] = quirks
        named = operating.at(self.counted(scope, None, None)[0].outcomes, 0.0)
        row |= {key: named[rate] for rate, key in NAMED_RATES.items()}
        # Silent clips, however many, say nothing of a detector's recall.
        telling = (labels[labels["present"]] if task == DETECTION else clips)["clip"].unique()
        small = is_small(self.design(scope).holding(telling), len(telling))
        units = self.design(scope).holding(clips["clip"].to_numpy())
        return row | {"resampled_by": self.unit_noun(scope), "units": units, "small_sample": small, "few_clips": small}

    def rates(self, scope: Scope, conf: float, design: Design) -> dict[str, Ratio]:
        return (
            self.named_rates(scope, conf, design)
            if self.tasks.get(str(scope.split), "") not in (None, CAPTIONING)
            else {}
        )

    @lru_cache(64)
    def averages(self, scope: Scope) -> dict[str, Evidence]:
        task, clips, labels = self._parts(scope)
        return intervals.evidence(clips, labels, task, self.design(scope)) if task and len(clips) else {}

    def further_figures(self, scope: Scope, *, intervals: bool) -> dict[str, Figures]:
        captions = [
            {"component": part.split} | self.figures(part, 0.0)
            | (estimates(self.averages(part), self.metric, self.unit_noun(part)) if intervals else {})
            for part in self.each_split(scope)
            if self.tasks[str(part.split)] == CAPTIONING
        ]  # fmt: skip
        shown = ["cider_d", "spice", "spider", *["spider_unavailable"] * any(pd.isna(row["spice"]) for row in captions)]
        quirks = self.read("quirks")[lambda own: own["component"].isin([part.split for part in self.each_split(scope)])]
        touched = quirks.groupby("quirk", sort=False)["touched"].sum() if scope == Scope(scope.split) else {}
        rows = [
            {"quirk": name, "rows": count, "what_happened": self.quirks[name]}
            for name, count in touched.items()
            if count and name in self.quirks
        ]
        return {
            "Captions in full": Figures(("component",), captions, self.metric, shown),
            "Answers that the scoring may misread": Figures(("quirk",), rows, self.metric, ("rows", "what_happened")),
        }

    @property
    def remarks(self) -> list[str]:
        return [] if self.stored.meta.get("synthesised") else reference.cautions(self.tasks)

    def reference(self, conf: float | None = None, *, crowd: bool = False) -> dict[str, Any]:
        return reference.report(self.as_stored.read("components"))

    @lru_cache(8)
    def confusions(self, scope: Scope, conf: float, depth: int | None = None) -> Confusions:
        labels = self.within("labels", scope)
        pairs = paired_up(labels.assign(item=labels["clip"], taxon=self.category_ids(labels["label"])))
        rows = pairs.rename(columns={"item": "clip"}).assign(score=np.nan)
        if (wanted := self.selection(scope).categories) is not None:
            rows = rows[rows["category_id"].isin(wanted)]
        lineages = [self.tree.lineage(name) for name in self.categories]
        return Confusions(rows, lineages, rows["code"].to_numpy(), lineages)

    def events(self, scope: Scope, conf: float) -> pd.DataFrame:
        """A row for each clip. A caption is worth its CIDEr-D, and any other answer 1 if it is wholly right."""
        clips = self.read("clips").iloc[self.selection(scope).images]
        held = self.read("labels").query("present").drop_duplicates("clip").set_index("clip")["label"]
        worth = clips["cider_d"].fillna(clips["outcome"].eq("right").astype(float))
        columns = {"category_id": self.category_ids(held.reindex(clips["clip"])), "item": clips["clip"], "worth": worth}
        return pd.DataFrame({name: np.asarray(own) for name, own in columns.items()}, self.keys[clips["clip"]])

    def table(self, name: str, conf: float | None) -> pd.DataFrame:
        return self.read(name)

    def passing(self, name: str, rows: pd.DataFrame) -> pd.DataFrame:
        return rows[rows["mapped"].notna() & ((rows["mapped"] != NOTHING) | (rows["task"] == CLASSIFICATION))]

    def confidence(self, conf: float | None) -> float:
        if conf:
            raise InputError(
                f"'{self.name}' takes a cut-off for each component. Set one with `taxonlens audio cutoff`."
            )
        return 0.0

    @property
    def nouns(self) -> Mapping[str, str]:
        return _NOUNS

    def metric(self, key: str) -> Metric:
        if key == "score" and self.cutoffs:
            return replace(METRICS[key], label="Score", meaning="The component's own metric, at its saved cut-off.")
        return (METRICS if self.on_benchmark else OWN_METRICS).get(key) or glossary.metric(key)

    def named_metric(self, key: str) -> Metric:
        return METRICS[key] if key == "false_alarms_per_image" else glossary.by_name(key)

    @property
    def _cleaned(self) -> list[str]:
        return ["cleaned"] * self.shows_cleaned

    @property
    def shown_metrics(self) -> list[str]:
        table = self.read("components")
        ties = ["tie_low", "tie_high"] * bool((table["tie_low"] < table["tie_high"]).any())
        return [
            "metric",
            "score",
            *["official"] * bool(self.cutoffs),
            *self._cleaned,
            *ties,
            "chance",
            "labels",
            "clips",
        ]

    @property
    def sliced_metrics(self) -> list[str]:
        return ["clips", "metric", "score", *self.key_rates]

    def leading_metrics(self, split: str) -> list[str]:
        return [
            "score",
            *self._cleaned,
            *(["spider"] if self.tasks[split] == CAPTIONING else ["chance", *self.key_rates]),
        ]

    def compared_metrics(self, other: Task) -> list[str]:
        assert isinstance(other, Answering)
        return ["score", "spider", *(self._cleaned or other._cleaned), *self.key_rates]

    @property
    def own_comparison(self) -> Callable[[Figures, Mapping[str, Row]], pd.DataFrame]:
        return self._by_component

    def _by_component(self, differences: Figures, compared: Mapping[str, Row]) -> pd.DataFrame:
        """A row for each component's own metric, and for SPIDEr."""
        rows = []
        for row in differences.rows:
            task, counts = str(self.tasks[row["split"]]), compared[row["split"]]
            only = {f"only_{side}_right": None if task == CAPTIONING else counts[f"only_{side}"] for side in "ab"}
            sizes = {"clips": counts["images"], "unshared": counts["images_only_a"] + counts["images_only_b"]}
            for key, metric in (("score", HEADLINES[task]), ("spider", "spider")):
                if key in row:
                    rows.append(
                        {"component": row["split"], "metric": metric} | sizes | reference.difference(row[key]) | only
                    )
        return pd.DataFrame(rows).astype({"only_a_right": "Int64", "only_b_right": "Int64"}) if rows else pd.DataFrame()
