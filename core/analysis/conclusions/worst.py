"""The few mistakes that are shown beside a run's conclusions."""

from collections import Counter

import pandas as pd

from core.analysis.conclusions.mistakes import ranked_causes
from core.analysis.conclusions.subject import subject_of
from core.schema.scope import Scope
from core.tasks.base import Task
from core.tasks.browsing import mistakes_of
from core.tasks.protocols import OnPhotos, Plays, Skips

# They are picked from so many times as many, so that they can come from different photos.
_CHOICE = 5
_SORTS = {"over_commit": "Named too far", "cautious": "Stopped early", "right": "Partly right"}
_OF_PHOTOS, _OF_WINDOWS = {"missed": "Animal lost", "false_alarm": "Empty kept"}, {"false_alarm": "Empty, yet named"}


def worst_mistakes(task: Task, scope: Scope, conf: float | None, most: int) -> list[pd.DataFrame]:
    """The worst of each sort in turn, the commonest sort first, until there are `most`."""
    if (own := subject_of(task, scope, conf)) is None:
        return []
    counts = Counter[str]()
    for cause in ranked_causes(own):
        counts[cause.outcome] += cause.count
    worst = task.worst(own.scope, own.conf, _CHOICE * most).values() if isinstance(task, OnPhotos) else ()
    offered = {str(rows["outcome"].iat[0]): rows for rows in worst if len(rows)}
    if not offered.keys() >= {outcome for outcome, _ in counts.most_common(1)}:  # such as answers that stop early
        every = mistakes_of(task, own.scope).sorts(own.conf, {})
        offered = {key: sort.causes.get("partly", sort).rows[: _CHOICE * most] for key, sort in every.items()} | offered
    apart = "image_id" if isinstance(task, OnPhotos) else "gold"
    sorts = [_varied(offered[outcome], apart) for outcome, _ in counts.most_common() if outcome in offered]
    turns = sorted((place, n) for n, rows in enumerate(sorts) for place in range(min(len(rows), most)))
    taken = Counter(n for _, n in turns[:most])
    return [rows[: taken[n]] for n, rows in enumerate(sorts) if taken[n]]


def sort_of(task: Task, outcome: str) -> str:
    """What one such mistake is called under its picture."""
    own = {} if not isinstance(task, Skips) else _OF_WINDOWS if isinstance(task, Plays) else _OF_PHOTOS
    return (_SORTS | own).get(outcome) or outcome.replace("_", " ").capitalize()


def _varied(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    """In their order, but with the first of each value of `column` before the second of any."""
    return rows.iloc[rows.groupby(column, dropna=False).cumcount().to_numpy().argsort(kind="stable")]
