"""A run's results taxon by taxon, with all of its splits together. Without `conf`, saved confidences apply."""

from dataclasses import dataclass, replace

import pandas as pd

from core.analysis import confusions, taxa, taxon_tree
from core.analysis.confusions import axes as axes
from core.analysis.confusions import most_confused as most_confused
from core.analysis.confusions import wide as wide
from core.analysis.taxon_tree import FACTS as FACTS
from core.analysis.taxon_tree import totals as totals
from core.benchmarks.beans_zero import metrics
from core.handles.abilities import has_bands, on_clips
from core.handles.run import Run
from core.schema import glossary
from core.schema.metric import Metric
from core.schema.taxonomy import Lineage

_CLEANED_F1 = glossary.share("cleaned_f1", "Cleaned F1", "F1 on the cleaned reading of the answers.", interval=None)


@dataclass(frozen=True)
class Taxa:
    """The taxa of one rank."""

    run: Run
    conf: float | None
    rank: str

    @property
    def _depth(self) -> int:
        return self.run.ranks.index(self.rank) + 1

    @property
    def rank_name(self) -> str:
        return rank_name(self.run, self.rank)

    @property
    def judges_names(self) -> bool:
        return self.run._task.by_name_is_defined

    def untrained(self) -> set[str]:
        """The taxa of this rank that have no species in a training split, where others have."""
        if not has_bands(self.run):
            return set()
        task, tree = self.run._task, self.run._task.tree
        paths = {tree.lineage(name)[: self._depth] for name in task.categories if tree.band(name)}
        return {taxa.name_of(task, path) for path in paths if tree.trained_space.known_depth(path) < len(path)}

    def table(self, intervals: bool = False) -> tuple[pd.DataFrame, list[str]]:
        """The species table, trained and then common taxa first, and the columns that a reader is shown."""
        task, scope = self.run._task, self.run._scope
        figures = taxa.table(task, scope, self.conf, self._depth, intervals=intervals, pooled=True)
        rows, shown = figures.to_pandas(), ["taxon", *figures.shown]
        rows = rows.assign(split=" + ".join(self.run.splits)).sort_values("labelled", ascending=False, kind="stable")
        if has_bands(self.run) and self._depth == len(task.tree.ranks):
            rows["band"] = [task.tree.band(name) if name in task.categories else None for name in rows["taxon"]]
        rows = rows.sort_values("taxon", key=lambda names: names.isin(self.untrained()), kind="stable")
        if not self.judges_names:
            rows = rows.dropna(axis=1, how="all").drop(columns="times_taken", errors="ignore")
            renamed = {key: key.replace("recall", "recall_any_name") for key in rows} | {"right": "found_any_name"}
            return rows.rename(columns=renamed), [renamed.get(key, key) for key in shown]
        if on_clips(self.run) and "cleaned" in task.shown_metrics and len(rows):
            labels = task.in_scope(task.table("labels", None), scope)
            cleaned = metrics.by_label(metrics.count(labels, labels["cleaned"]))["f1"]
            rows["cleaned_f1"] = rows["taxon"].map(pd.Series(cleaned, pd.factorize(labels["label"], sort=True)[1]))
            shown.insert(shown.index("f1") + 1, "cleaned_f1")
        return rows, [key for key in shown if key != "taken_for" or task.tells_taxa_apart]

    def metric(self, key: str) -> Metric:
        """What a column of `table` holds."""
        if key.endswith("_any_name"):
            return glossary.ANY_NAME[key.removesuffix("_any_name")]
        if key == "conf" and on_clips(self.run):
            return Metric(key, "Saved limit", "The cut-off or the threshold that is saved for this label.")
        own = _CLEANED_F1 if key == _CLEANED_F1.key else glossary.by_name(key)
        return replace(own, label=self.rank_name.capitalize()) if key == "taxon" else own

    def pairs(self, *, best_guess: bool = False) -> pd.DataFrame:
        """Each true taxon with each name that it is given, commonest first."""
        task = self.run._task
        return confusions.pairs(task, self.run._scope, task.confidence(self.conf), self._depth, best_guess)

    def cell(self, true: Lineage, predicted: Lineage, *, best_guess: bool = False) -> pd.DataFrame:
        """The specimens of one of `pairs`, most confident first; or rows with its `clip`s."""
        task = self.run._task
        seen = task.confusions(self.run._scope, task.confidence(self.conf), None if best_guess else self._depth)
        return seen.cell(true, predicted, self._depth)


def species(run: Run, conf: float | None) -> pd.DataFrame:
    """A row for each labelled species of a run on photos: FACTS, then the figures that the run has."""
    return taxon_tree.species(run._task, run._scope, conf)


def rank_name(run: Run, rank: str) -> str:
    """Data without a taxonomy have the one rank "class", which an ecologist would take for that of Aves or Insecta."""
    return "taxon" if list(run.ranks) == ["class"] else rank


def pools_splits(run: Run) -> bool:
    """Whether a name and a confidence mean the same in all of its splits."""
    return run._task.splits_share_conf


def splits_with_taxa(run: Run) -> list[str]:
    task = run._task
    return [
        str(own.split)
        for own in task.each_split(run._scope)
        if len(task.counted(own, None, None)[0].outcomes.specimen_image)
    ]
