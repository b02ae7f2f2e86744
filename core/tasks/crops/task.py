"""The task of a hierarchical classifier. Its reading is one familiarity threshold a rank, where any were saved."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from core.arrays import Array, member
from core.benchmarks.beetles.classifier_report import classifier_report
from core.errors import InputError
from core.schema.figures import Figures, Row
from core.schema.scope import Scope, Subset
from core.schema.tables import ClassifierCard
from core.schema.taxonomy import Lineage
from core.scoring import hierarchy
from core.scoring.hierarchy import Answers
from core.stats import operating
from core.stats.design import Design
from core.stats.evidence import Evidence, Ratio, estimates
from core.store import reading
from core.tasks.base import NAMED_RATES, Task
from core.tasks.naming import ByName, Confusions, answered, at_depth
from core.tasks.photos import IMAGES_VIEW, PLACE, TAXON, PhotoTask
from core.tasks.places import MISNAMED, annotations

_RECORDS_VIEW = f"""SELECT {PLACE}, specimen_id, s.key AS specimen, {TAXON}, r.crowd, r.depth, r.ideal_depth,
        r.taxon::VARCHAR[] AS answer, r.prob::DOUBLE[] AS prob, r.score::DOUBLE[] AS score,
        r.correct::BOOLEAN[] AS correct, r.image_id
    FROM {{run}}.records r JOIN {{dataset}}.specimens s USING (specimen_id)
    JOIN {{dataset}}.images i ON i.image_id = r.image_id
    JOIN {{dataset}}.categories c ON c.category_id = r.category_id
    ORDER BY specimen_id"""
_DEPTH = ("mean_depth", "over_commit", "right_depth_and_taxon")
OUTCOMES = ("over_commit", MISNAMED, "cautious", "right")


class Identification(PhotoTask):
    kind, reading_key = "classifier", "rank_thresholds"
    views = {"records": _RECORDS_VIEW, "images": IMAGES_VIEW}  # noqa: RUF012
    options = frozenset({"conf", "crowd", "max_false_alarms"})
    result_noun = "specimen"
    embedding_id, when_failed = "specimen_id", "have no record"

    @cached_property
    def card(self) -> ClassifierCard:
        return reading.card(self.stored)

    @property
    def levels(self) -> list[str]:
        return ["box"]

    @property
    def ranks(self) -> tuple[str, ...]:
        return self.card.ranks

    @lru_cache(48)
    def _answers(self) -> Answers:
        sql = "SELECT * EXCLUDE (taxon) FROM {run}.records"
        every = Answers(self.ranks, **reading.matrices(self.stored, sql, len(self.ranks)))
        return every if self.reading is None else every.at(self.reading)

    def answers(self, scope: Scope) -> Answers:
        every = self._answers()
        # A crowd specimen's photo need hold no other of its taxon, so taxa are picked apart from photos.
        kept = self.takes(replace(scope, band=None, taxon=None), every.specimen_id) & (scope.crowd | ~every.crowd)
        categories = self.selection(scope).categories
        return every[kept if categories is None else kept & member(every.category_id, categories)]

    @cached_property
    def as_stored(self) -> "Identification":
        """The same run without saved thresholds."""
        return self if self.reading is None else Identification(self.stored)

    @lru_cache(48)
    def _guesses(self) -> tuple[pd.Series, list[Lineage]]:
        """The best guess for each specimen, by its id, as a position among the lineages that were guessed."""
        columns = reading.matrices(self.stored, "SELECT specimen_id, taxon FROM {run}.records", len(self.ranks))
        codes, lineages = at_depth(list(map(tuple, columns["taxon"].tolist())), None)
        return pd.Series(codes, columns["specimen_id"]), lineages

    @cached_property
    def _true(self) -> list[Lineage]:
        return hierarchy.true_lineages(self.dataset.truth, self.card)

    def shared_with(self, other: Task) -> Subset | None:
        assert isinstance(other, Identification)
        theirs = other._answers().specimen_id
        if super().shared_with(other) is None and member(self._answers().specimen_id, theirs).all():
            return None
        return Subset.of(other.scored, theirs)

    def has_results(self, scope: Scope) -> bool:
        return len(self.answers(scope)) > 0

    def checked_reading(self, rank_thresholds: Sequence[Any]) -> tuple[float, ...]:
        """One finite number for each rank."""
        try:
            values = tuple(map(float, rank_thresholds))
        except (TypeError, ValueError):
            values = ()
        if len(values) != len(self.ranks) or not np.isfinite(values).all():
            each = f"one threshold for each of {', '.join(self.ranks)}"
            raise InputError(f"'{self.name}' takes {each}. Give {len(self.ranks)} numbers.")
        return values

    def _caveats(self) -> list[str]:
        return ["at saved thresholds"] * bool(self.reading) + super()._caveats()

    @property
    def reading_cautions(self) -> list[str]:
        each = ", ".join(f"{rank} {at:.3g}" for rank, at in zip(self.ranks, self.reading or (), strict=False))
        tuned = (
            f"{self.name} is read at saved thresholds ({each}), except in the reference report. "
            "On the specimens that they were tuned on, they look better than they will be."
        )
        return [tuned] * bool(self.reading)

    @lru_cache(16)
    def by_name(self, scope: Scope, depth: int | None = None, floor: float = 0.0) -> ByName:
        """An answer that stops at a higher rank names nothing here: it is missed, and not wrong."""
        depth, (guess, guessed) = depth or len(self.ranks), self._guesses()
        codes, taxa = at_depth([*self._true, *guessed], depth)
        own = self.answers(replace(scope, band=None, taxon=None))
        score = np.where(own.depth >= depth, own.prob[:, depth - 1], np.nan)
        right, named = own.correct[:, depth - 1], codes[len(self._true) + guess.loc[own.specimen_id].to_numpy()]
        rows = pd.DataFrame({"item": own.image_id, "taxon": codes[own.category_id], "score": score})
        wrong = rows.assign(taxon=named)[~right & ~np.isnan(score)]
        images, categories = self.population(scope), self.selection(scope).categories
        outcomes = answered(images, rows.assign(score=np.where(right, score, np.nan)), wrong)
        return ByName(taxa, outcomes.within(images, None if categories is None else codes[categories]), own.image_id)

    @lru_cache(1024)
    def figures(self, scope: Scope, conf: float) -> Row:
        answers, named = self.answers(scope), operating.at(self.outcomes(scope), conf)
        row = hierarchy.figures(answers) | {"conf": conf} | {key: named[rate] for rate, key in NAMED_RATES.items()}
        return row | self.sample(scope, answers.image_id)

    def rates(self, scope: Scope, conf: float, design: Design) -> dict[str, Ratio]:
        every = self.answers(replace(scope, band=None, taxon=None))
        own = design.for_one_taxon(every.image_id, every.category_id) if scope.narrows_taxa else design
        return hierarchy.evidence(self.answers(scope), own) | self.named_rates(scope, conf, design)

    def averages(self, scope: Scope) -> dict[str, Evidence]:
        return dict(hierarchy.calibration_evidence(self.answers(scope), self.design(scope)))

    def novelty(self, scope: Scope, *, intervals: bool) -> Figures:
        """How well familiarity tells known from unknown specimens at each rank, over all splits and taxa."""
        scope = Scope(where=scope.where, crowd=scope.crowd)
        answers, rows = self.answers(scope), []
        for rank, row in hierarchy.novelty(answers).items():
            evidence = (
                hierarchy.novelty_evidence(answers, self.ranks.index(rank), self.design(scope)) if intervals else {}
            )
            rows.append({"rank": rank} | row | estimates(evidence, self.metric, self.unit_noun(scope)))
        return Figures(("rank",), rows, self.metric, ("auroc", "fpr_at_95tpr", "n_known", "n_unknown"))

    def further_figures(self, scope: Scope, *, intervals: bool) -> dict[str, Figures]:
        return {"Trained against new taxa, all splits": self.novelty(scope, intervals=intervals)}

    def reference(self, conf: float | None = None, *, crowd: bool = False) -> dict[str, Any]:
        return classifier_report(self.dataset.truth, self.as_stored.answers(Scope(crowd=crowd)))

    def specimens(self, scope: Scope, conf: float) -> pd.DataFrame:
        """With what the classifier reports for each: the name at its depth, and how that stands."""
        own, (guess, guessed) = self.answers(scope), self._guesses()
        named = np.array(guessed, dtype=object).reshape(-1, len(self.ranks))[guess.loc[own.specimen_id].to_numpy()]
        faults = [own.depth > own.ideal_depth, own.right_depth < own.depth, own.depth < own.ideal_depth]
        return (
            annotations(self.dataset)
            .loc[own.specimen_id]
            .assign(
                label=np.where(own.depth > 0, named[np.arange(len(own)), own.depth.astype(int) - 1], "unrecognised"),
                best_guess=named[:, -1],
                best_guess_right=own.correct[:, -1],
                score=own.prob[:, -1],
                depth=own.depth,
                ideal_depth=own.ideal_depth,
                distance=len(self.ranks) - own.right_depth,
                outcome=pd.Categorical.from_codes(np.select(faults, [0, 1, 2], 3), OUTCOMES),
            )
        )

    def on_photo(self, image_id: int) -> tuple[pd.DataFrame, pd.DataFrame]:
        return annotations(self.dataset)[lambda every: every["image_id"] == image_id], pd.DataFrame()

    def worst(self, scope: Scope, conf: float, count: int) -> dict[str, pd.DataFrame]:
        rows = self.specimens(scope, conf).sort_values("score", ascending=False, kind="stable")
        sorts = {"Named too far": "over_commit", "Misnamed": MISNAMED}
        return {title: rows[rows["outcome"] == outcome][:count] for title, outcome in sorts.items()}

    def embedded(self, split: str | None) -> pd.DataFrame:
        return self.specimens(Scope(split, crowd=True), 0.0)

    @lru_cache(8)
    def confusions(self, scope: Scope, conf: float, depth: int | None = None) -> Confusions:
        rows, own, (guess, guessed) = self.specimens(scope, conf), self.answers(scope), self._guesses()
        given = np.ones(len(own), bool) if depth is None else (own.depth >= depth) & (own.prob[:, depth - 1] >= conf)
        return Confusions(rows, self._true, np.where(given, guess.loc[rows.index], -1), guessed)

    def events(self, scope: Scope, conf: float) -> pd.DataFrame:
        own = self.specimens(scope, conf)
        return own[["category_id"]].assign(item=own["image_id"], right_depth_and_taxon=own["outcome"] == "right")

    def table(self, name: str, conf: float | None) -> pd.DataFrame:
        rows = super().table(name, conf)
        if name != "records":
            return rows
        depth = pd.Series(self._answers().depth, self._answers().specimen_id)
        return rows.assign(depth=depth.loc[rows["specimen_id"]].to_numpy())

    def passing(self, name: str, rows: pd.DataFrame) -> pd.DataFrame:
        if name != "records":
            return super().passing(name, rows)
        rows = rows[rows["depth"] == len(self.ranks)]
        return self._reaching(rows, _last(rows["answer"]), _last(rows["prob"]))

    @property
    def nouns(self) -> dict[str, str]:
        return {"false alarm": "wrong name", "a box": "an answer", "scored box": "answer"}

    @property
    def shown_metrics(self) -> list[str]:
        accuracies = [f"{rank}_accuracy" for rank in self.ranks]
        return [*accuracies, f"{self.ranks[-1]}_ece", *_DEPTH, "conf", *self.key_rates, "specimens"]

    @property
    def sliced_metrics(self) -> list[str]:
        return ["specimens", f"{self.ranks[-1]}_accuracy", *self.key_rates, *_DEPTH[1:]]

    def leading_metrics(self, split: str) -> list[str]:
        return [*(f"{rank}_accuracy" for rank in self.ranks[-3:]), *_DEPTH]

    def compared_metrics(self, other: Task) -> list[str]:
        accuracies = [f"{rank}_accuracy" for rank in self.ranks if rank in other.ranks]
        depth = ["mean_depth", "over_commit", "right_at_depth", "right_depth_and_taxon", "known_named_correctly"]
        return [*accuracies, *depth, *self.key_rates]


def _last(lists: pd.Series) -> Array:
    return np.array([own[-1] for own in lists])
