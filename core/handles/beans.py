"""What BEANS-Zero sets beside an audio run's scores: published ones, other runs, and its scorer's quirks."""

import pandas as pd

from core.benchmarks.beans_zero.components import METRIC_NAMES, PUBLISHED_SOURCE, published_scores
from core.benchmarks.beans_zero.quirks import CLEANED
from core.formats.account import some
from core.handles import scoreboard
from core.handles.run import Run
from core.schema.scope import Scope
from core.tasks.answers.clips import Clips

__all__ = ["METRIC_NAMES", "PUBLISHED_SOURCE", "components", "is_limited", "published", "quirks", "rival"]


def components(run: Run) -> pd.DataFrame:
    """A row for each scored component, without intervals."""
    rows = [row for part in scoreboard.scored_splits(run) for row in part.metrics().records()]
    return pd.DataFrame(rows, columns=None if rows else ["split", "metric", "score", "clips", "labels"])


def _is_synthesised(run: Run) -> bool:
    return bool(run._stored.meta.get("synthesised"))


def is_limited(run: Run) -> bool:
    """Whether it took only the first clips of each component."""
    return bool(run._stored.meta.get("limited"))


def published(run: Run) -> dict[str, pd.Series]:
    """Each model's scores by component. There are none for synthesised clips, or for a part of a component."""
    if _is_synthesised(run) or run._scope != Scope(run._scope.split):
        return {}
    shared = published_scores().merge(components(run).rename(columns={"split": "component"})[["component", "metric"]])
    return {str(model): own.set_index("component")["score"] for model, own in shared.groupby("model", sort=False)}


def rival(run: Run, other: Run) -> dict[str, pd.Series]:
    """The other's scores by component under the same filters, if it has any, with a title that says how it differs."""
    theirs = Run(other._stored, run._scope)
    if _is_synthesised(run) != _is_synthesised(other) or {own.column for own in run._scope.where} - set(other.columns):
        return {}
    shared = components(theirs).merge(components(run), on=["split", "metric"], suffixes=("", "_own"))
    if shared.empty:
        return {}
    same = all(shared[key].fillna(0).eq(shared[f"{key}_own"].fillna(0)).all() for key in ("clips", "labels"))
    title = other.name + " (other clips)" * (not same) + " (saved cut-off)" * bool(other._task.reading_cautions)
    return {title: shared.set_index("split")["score"]}


def quirks(run: Run) -> pd.DataFrame:
    """A row for each quirk that touched a whole component of the run, with `where` it did, the most touched first."""
    task = run._task
    assert isinstance(task, Clips)
    stored = run._stored.query("FROM {run}.quirks WHERE touched > 0 ORDER BY touched DESC")
    stored = stored[stored["component"].isin(run.splits if run._scope == Scope(run._scope.split) else [])]
    rows = [
        (quirk, own["touched"].sum(), own["changed"].sum() if quirk in CLEANED else None, meaning,
         some(own["component"] + " (" + own["touched"].astype(str) + ")"))
        for quirk, meaning in task.quirks.items()
        if len(own := stored[stored["quirk"] == quirk])
    ]  # fmt: skip
    return pd.DataFrame(rows, columns=["quirk", "touched", "changed", "what_happened", "where"]).astype(
        {"changed": "Int64"}
    )
