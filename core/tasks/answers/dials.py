"""What can be turned for one component: its edit-distance cut-off and, where the model gave scores, its threshold."""

from dataclasses import dataclass
from functools import lru_cache

import pandas as pd

from core.audio.asking import THRESHOLD
from core.benchmarks.beans_zero import cutoffs, sweeps
from core.benchmarks.beans_zero.components import BENCHMARK_TASKS, CAPTIONING, DETECTION, METRIC_NAMES
from core.benchmarks.beans_zero.cutoffs import BY_LABEL, CUT_OFF_KEY, THRESHOLD_KEY
from core.benchmarks.beans_zero.mapping import CUT_OFF
from core.formats.account import quoted
from core.schema.metric import Metric
from core.schema.scope import Scope
from core.tasks.answers.task import Answering
from core.tasks.base import Task

_DETECTION = (
    Metric("precision", "Mean precision", "How often each name is right when it is given, averaged over the labels."),
    Metric("recall", "Mean recall", "The share of each label's clips that get its name, averaged over labels."),
    Metric("found", "Found", "Labels that a clip holds and that the answer names."),
    Metric("false_alarms", "False alarms", "Labels that the answer names and that the clip does not hold."),
    Metric("missed", "Missed", "Labels that a clip holds and that the answer does not name."),
)  # fmt: skip
_CLASSIFICATION = (
    Metric("precision", "Right if answered", "Of the clips that still name a label, the share that are right."),
    Metric("found", "Right", "Clips whose answer is mapped to their true label."),
    Metric("false_alarms", "Wrong", "Clips mapped to another label."),
    Metric("missed", "Unanswered", "Clips that name no label at this setting."),
)


@dataclass(frozen=True)
class Dial:
    """`key` is cut_off or threshold. The scope is within one component."""

    task: Answering
    scope: Scope
    key: str

    @property
    def _asked(self) -> str:
        return str(self.task.tasks[str(self.scope.split)])

    @property
    def counts_edits(self) -> bool:
        return self.key == CUT_OFF_KEY

    @property
    def metrics(self) -> list[Metric]:
        """The columns of `swept`, the component's own metric first."""
        name = METRIC_NAMES[self.task.as_stored.figures(Scope(self.scope.split), 0.0)["metric"]]
        meaning = "Accuracy for classification, and F1 averaged over labels for detection."
        return [Metric("score", name, meaning), *(_DETECTION if self._asked == DETECTION else _CLASSIFICATION)]

    @property
    def official(self) -> float:
        return float(self.task.as_stored.figures(self.scope, 0.0)["score"])

    @property
    def official_in_words(self) -> str:
        return f"{'official' if self.task.on_benchmark else 'at first'} {self.official:.3f}"

    @property
    def saved(self) -> float | None:
        return self.task.cutoffs.get(str(self.scope.split), {}).get(self.key)

    @property
    def saved_for_labels(self) -> dict[str, float]:
        return dict(self.task.cutoffs.get(str(self.scope.split), {}).get(BY_LABEL, {}))

    @property
    def start(self) -> float:
        """The saved value, else the one that gives the run's own reading. In classification that leaves none out."""
        if self.saved is not None:
            return self.saved
        if self._asked == DETECTION:
            own = self.task.stored.provenance.get("settings", {}).get("threshold", THRESHOLD)
            return float(CUT_OFF if self.counts_edits else own)
        steps = Dial(self.task, Scope(self.scope.split), self.key).swept()["at"]
        return float(steps.max() if self.counts_edits else steps.min())

    def in_words(self, value: float) -> str:
        return cutoffs.in_words({self.key: value})

    @lru_cache(32)
    def swept(self, also: float | None = None) -> pd.DataFrame:
        """A row `at` each step, and at the threshold `also`. Under a taxon, detection is about that label alone."""
        task, scope = self.task, self.scope
        labels, scores = task.within("labels", scope), task.within("scores", scope)
        if scope.taxon and self._asked == DETECTION:
            labels, scores = (own[own["label"].isin(scope.taxon)] for own in (labels, scores))
        elif scope.taxon:
            labels, scores = (own[own["clip"].isin(task.selection(scope).images)] for own in (labels, scores))
        if self.counts_edits:
            return sweeps.sweep_cut_off(labels, self._asked)
        return sweeps.sweep_threshold(labels, scores, self._asked, also)

    def at(self, value: float) -> tuple[pd.DataFrame, dict[str, float]]:
        """The sweep, and its row for a value. No answer lies between two steps of the cut-off."""
        grid = self.swept(None if self.counts_edits else value)
        row = grid[grid["at"] <= max(value, grid["at"].min())].iloc[-1]
        return grid, {str(key): float(own) for key, own in row.items()}

    @property
    def explanation(self) -> str:
        detects = self._asked == DETECTION
        if not self.counts_edits:
            rule = "A label is named where" if detects else "The top label is named if"
            return f"{rule} its score reaches this. Labels are taken from the scores, with no mapping by edit distance."
        said = ["An answer further than this from every label names none."]
        whose = "The benchmark's" if self.task.on_benchmark else "The usual one"
        said += [f"{whose} is {CUT_OFF}." if detects else "Unless you set one, every answer is given a label."]
        if self.scope.split not in BENCHMARK_TASKS:
            said += ["A list of labels, or a label with a score, is taken as written at any cut-off."]
        if len(self.swept().drop_duplicates(["found", "false_alarms"])) == 1:
            said += ["The cut-off changes nothing here, as when every answer is exactly a label."]
        if self.task.scale(self.scope.split).key == CUT_OFF_KEY:
            said += ["This model gave text and no scores, so it has no threshold."]
        return " ".join(said)

    @property
    def caution(self) -> str | None:
        labelled, scored = (set(self.task.within(own, self.scope)["label"]) for own in ("labels", "scores"))
        if self.counts_edits or labelled <= scored:
            return None
        names = quoted(sorted(labelled - scored))
        return f"The model gave no score under these names, so they count as missed here: {names}."


def tunable_splits(task: Task) -> list[str]:
    """All, but for components of captions and those without any label."""
    if not isinstance(task, Answering):
        return task.splits
    labelled = set(task.read("labels")["component"])
    return [name for name, asked in task.tasks.items() if asked not in (None, CAPTIONING) and name in labelled]


def dials(task: Task, scope: Scope) -> list[Dial]:
    """That of the task's `scale` first. A run that takes a confidence has none."""
    if not isinstance(task, Answering):
        return []
    scores = task.within("scores", scope)
    scored = scores["label"].isin(scope.taxon).any() if scope.taxon else len(scores) > 0
    return [Dial(task, scope, key) for key in (*[THRESHOLD_KEY] * bool(scored), CUT_OFF_KEY)]
