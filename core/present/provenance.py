"""How a run was made and what was read, for a reader who has no command line at hand."""

import re
from typing import Any

import pandas as pd

from core.tasks.base import Task

# A bare flag. One inside a command in backticks has an odd number of them after it.
_FLAG = re.compile(r"(?<![\w'-])--[a-z][^`]*(?:`[^`]*`[^`]*)*$")
# The benchmark's name for a classifier's usual thresholds, under which they are stored.
_USUAL_POINT = "gallery"


def _in_words(setting: str, value: Any) -> Any:
    return "default" if setting.endswith("operating_point") and value == _USUAL_POINT else value


def settings(task: Task) -> dict[str, Any]:
    return {name: _in_words(name, value) for name, value in task.made.items() if value is not None}


def differences(rows: pd.DataFrame) -> pd.DataFrame:
    """From rows of a setting and its value in the runs a and b."""
    said = [(name, _in_words(name, a), _in_words(name, b)) for name, a, b in rows.to_numpy()]
    return pd.DataFrame(said, columns=rows.columns, dtype=object)


def notes(task: Task) -> list[str]:
    return list(
        map(without_advice, [*(task.dataset.meta["notes"] if task.dataset else ()), *task.stored.meta["notes"]])
    )


def without_advice(note: str) -> str:
    """Without those of its later sentences and clauses that name a flag."""
    first, *rest = re.split(r"(?<=[.;]) (?=[A-Za-z-])", note)
    kept = " ".join([first, *(part for part in rest if not _FLAG.search(part))])
    return kept if kept == note else re.sub(r";(?= [A-Z]|$)", ".", kept)
