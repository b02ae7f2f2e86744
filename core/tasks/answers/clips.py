"""An audio run's clips and labels. Its reading is a cut-off or a threshold, saved for some components."""

import math
from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from core.arrays import Array, member
from core.audio.sound import ClipError, Sound
from core.benchmarks.beans_zero import cutoffs
from core.benchmarks.beans_zero.components import CAPTIONING, DETECTION, is_benchmark
from core.benchmarks.beans_zero.cutoffs import BY_LABEL, CUT_OFF_KEY, THRESHOLD_KEY, Cutoffs
from core.benchmarks.beans_zero.mapping import CUT_OFF
from core.benchmarks.beans_zero.quirks import OWN_QUIRKS, QUIRKS
from core.errors import InputError, NotFoundError
from core.formats.metadata import place_columns
from core.schema.items import Items
from core.schema.scope import Scope, Selection, Subset
from core.schema.taxonomy import Taxonomy
from core.store.entries import StoredRun
from core.tasks.base import Task
from core.tasks.scale import Edits, Scale

SYNTHESISED = "These calls are synthesised: no animal was recorded, and the scores say nothing about real sound."


@lru_cache(64)
def _stored(run: StoredRun, table: str) -> pd.DataFrame:
    return run.query(f"FROM {{run}}.{table}")


class Clips(Task):
    """A clip's number is its id, and a component stands where a split would."""

    @property
    def cutoffs(self) -> Cutoffs:
        return dict(self.reading or {})

    @lru_cache(8)
    def _at_cutoffs(self) -> dict[str, pd.DataFrame]:
        tables = {name: _stored(self.stored, name) for name in ("clips", "labels", "components", "scores")}
        return cutoffs.apply_cutoffs(tables, self.cutoffs)

    def read(self, table: str) -> pd.DataFrame:
        """clips, labels, components, scores or quirks, under the run's reading."""
        return (self._at_cutoffs() if self.cutoffs else {}).get(table, _stored(self.stored, table))

    def within(self, table: str, scope: Scope) -> pd.DataFrame:
        """The rows of clips, labels or scores on the scope's clips, whatever those hold."""
        rows = self.read(table)
        return rows[member(rows["clip"].to_numpy(), self.population(scope))]

    @cached_property
    def keys(self) -> pd.MultiIndex:
        """What names a clip in other runs too. The last level tells apart the clips that share an id."""
        ids = self.read("clips")[["component", "clip_id"]]
        return pd.MultiIndex.from_frame(ids.assign(occurrence=ids.groupby(["component", "clip_id"]).cumcount()))

    @cached_property
    def items(self) -> Items:
        component = self.read("clips")["component"].astype("category")
        has_metadata = self.stored.meta.get("metadata_columns")
        metadata = (
            _stored(self.stored, "metadata").drop(columns="clip")
            if has_metadata
            else pd.DataFrame(index=component.index)
        )
        # Numbered in sorted order, so that two files which list the same clips differently get the same units.
        alone = pd.factorize(self.keys, sort=True)[0]
        sites = [pd.factorize(metadata[name], sort=True)[0] for name in place_columns(list(metadata))[:1]]
        return Items(
            "clip", component, metadata, [*(np.where(own < 0, own.max() + 1 + alone, own) for own in sites), alone]
        )

    @cached_property
    def tasks(self) -> dict[str, str | None]:
        """What is asked in each component: classification, detection or captioning; None if it is not scored."""
        rows = _stored(self.stored, "components")
        return dict(zip(rows["component"], rows["task"].to_numpy(object, na_value=None), strict=True))

    @cached_property
    def on_benchmark(self) -> bool:
        return is_benchmark(self.tasks)

    @property
    def quirks(self) -> Mapping[str, str]:
        """The ways of misreading an answer that concern these clips, in words."""
        return QUIRKS if self.on_benchmark else OWN_QUIRKS

    @cached_property
    def shows_cleaned(self) -> bool:
        """Off the benchmark, a second score is worth showing only where cleaning changes how an answer is read."""
        return self.on_benchmark or bool(_stored(self.stored, "clips")["changed"].any())

    @property
    def levels(self) -> list[str]:
        return ["clip"]

    @property
    def splits(self) -> list[str]:
        return list(self.tasks)

    @property
    def scored(self) -> Array:
        return np.arange(self.stored.meta["clips"])

    @cached_property
    def failed(self) -> Array:
        return np.flatnonzero(self.read("clips")["outcome"] == "failed")

    @cached_property
    def categories(self) -> list[str]:
        return sorted({label for table in ("labels", "scores") for label in self.read(table)["label"].unique()})

    @cached_property
    def tree(self) -> Taxonomy:
        return Taxonomy(("label",), {name: (name,) for name in self.categories})

    def category_ids(self, labels: pd.Series) -> Array:
        return np.asarray(pd.Index(self.categories).get_indexer(labels))

    def _holding(self, scope: Scope) -> Selection:
        labels, wanted = self.read("labels"), pd.Series(scope.taxon)
        clips = labels.loc[labels["present"] & labels["label"].isin(wanted), "clip"]
        return Selection(np.unique(clips), self.category_ids(wanted))

    def has_results(self, scope: Scope) -> bool:
        return self.tasks.get(str(scope.split), "") is not None and super().has_results(scope)

    def shared_with(self, other: Task) -> Subset | None:
        assert isinstance(other, Clips)
        there = other.keys.get_indexer(self.keys)
        ours, theirs = self.read("clips")[there >= 0], other.read("clips").iloc[there[there >= 0]]
        alike = ours["task"].to_numpy(object, na_value="") == theirs["task"].to_numpy(object, na_value=None)
        for at in np.flatnonzero(alike & (ours["gold"].to_numpy() != theirs["gold"].to_numpy()))[:1]:
            clip = ours.iloc[at]
            raise InputError(
                f"Clip {clip['clip_id']!r} of {clip['component']} is {clip['gold']!r} in '{self.name}' but "
                f"{theirs['gold'].iat[at]!r} in '{other.name}', so the runs cannot be paired. Give both files an id "
                "column that names the same clips."
            )
        if not alike.any():
            raise InputError(
                f"'{self.name}' and '{other.name}' share no clip. Clips pair by component and id, or by their order "
                "where neither run has ids. Choose two runs on the same clips."
            )
        return None if alike.sum() == len(there) else Subset.of(ours["clip"].to_numpy()[alike])

    def sound(self, item: int) -> Sound:
        """The part of a clip that the model heard, read from where the run found it."""
        from core.audio.sources import read_sounds

        if not 0 <= item < len(self.scored):
            raise NotFoundError(f"'{self.name}' has no clip {item}. Its clips are 0 to {len(self.scored) - 1}.")
        row = self.read("clips")[item : item + 1].reset_index(drop=True)
        if row["file"].isna().all():
            raise InputError(
                f"'{self.name}' holds no sound for this clip. Score its file with --clips to link the sound."
            )
        file = row["file"].iat[0]
        located = row.assign(file=file if "://" in file else str(self.stored.store.folder / file))
        (sound,) = read_sounds(located, self.stored.meta["clip_seconds"])
        if isinstance(sound, ClipError):
            raise sound
        return sound

    # Cut-offs and thresholds

    def _caveats(self) -> list[str]:
        return ["at saved cut-offs"] * bool(self.cutoffs)

    def _cautions(self) -> list[str]:
        return [SYNTHESISED] * bool(self.stored.meta.get("synthesised"))

    @property
    def reading_cautions(self) -> list[str]:
        unofficial = ", so its figures are not the official ones" * self.on_benchmark
        return [
            f"{self.name}: {component} is scored at the saved {cutoffs.in_words(setting)}{unofficial}."
            for component, setting in self.cutoffs.items()
        ]

    def tunable(self, component: str | None) -> str:
        """The component, if it has labels; without one, the only one that has."""
        names = [name for name, task in self.tasks.items() if task not in (None, CAPTIONING)]
        if component in names or (component is None and len(names) == 1):
            return component or names[0]
        if not names:
            raise InputError(f"'{self.name}' holds only captions, which have no cut-off.")
        if component is None:
            raise InputError(f"Say which component with --component: {', '.join(names)}.")
        if self.tasks.get(component) == CAPTIONING:
            raise InputError(f"{component} holds captions, which have no cut-off. Choose another component.")
        raise NotFoundError(f"'{self.name}' scored no component named {component!r}. It has {', '.join(names)}.")

    def scale(self, split: str | None) -> Scale:
        """The model's own scores where it gave any, and else the edit distance of its answers."""
        scope = Scope(self.tunable(split))
        if len(scores := self.within("scores", scope)["score"]):
            low, high = float(scores.min()), float(scores.max())
            return Scale(THRESHOLD_KEY) if low >= 0 and high <= 1 else Scale(THRESHOLD_KEY, low, max(high, low + 1))
        return Edits(high=self.within("labels", scope)["distance"].to_numpy(float, na_value=0).max(initial=0))

    def save_setting(self, component: str | None, setting: Mapping[str, Any]) -> None:
        """Have everything but the official report read a component so, in place of its earlier setting."""
        component = self.tunable(component)
        if CUT_OFF_KEY in setting and THRESHOLD_KEY in setting:
            raise InputError("Give either --cut-off, which reads the text of answers, or --threshold, for scores.")
        if CUT_OFF_KEY in setting and not (setting[CUT_OFF_KEY] >= 0 and float(setting[CUT_OFF_KEY]).is_integer()):
            raise InputError("--cut-off must be a whole number of edits, 0 or more.")
        if THRESHOLD_KEY in setting and not math.isfinite(setting[THRESHOLD_KEY]):
            raise InputError("--threshold must be a finite number.")
        if THRESHOLD_KEY in setting and self.scale(component).key != THRESHOLD_KEY:
            raise InputError(f"'{self.name}' has no scores for {component}, so it has no threshold. Give --cut-off.")
        self._save({**self.cutoffs, component: setting})

    def save_confs(self, split: str | None, conf: float | None, by_taxon: Mapping[str, float]) -> None:
        component, scale = self.tunable(split), self.scale(split)
        official = CUT_OFF if self.tasks[component] == DETECTION else scale.high
        usual = official if scale.key == CUT_OFF_KEY else scale.value(0.5 * (self.tasks[component] == DETECTION))
        earlier: Mapping[str, Any] = (
            own if scale.key in (own := self.cutoffs.get(component, {})) else {scale.key: usual}
        )
        setting = {scale.key: earlier[scale.key] if conf is None else conf}
        by_label = {**earlier.get(BY_LABEL, {}), **by_taxon}
        self.save_setting(component, setting | ({BY_LABEL: by_label} if by_label else {}))

    def clear_confs(self, split: str | None) -> None:
        """Go back to the official reading of one component, or of them all."""
        cleared = self.cutoffs if split is None else [split]
        self._save({name: setting for name, setting in self.cutoffs.items() if name not in cleared})

    def _save(self, settings: Cutoffs) -> None:
        if settings != self.cutoffs:
            self.stored.edit({self.reading_key: settings or None})
