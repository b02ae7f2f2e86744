"""Scores under the official scorer's names, and what a reader must know before comparing them."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from core.benchmarks.beans_zero import components
from core.benchmarks.beans_zero.components import CAPTIONING, CLASSIFICATION, DETECTION
from core.schema.figures import Estimate

_MEANS = {"Precision": "precision", "Recall": "recall"}
_KEYS = {
    CLASSIFICATION: {"Accuracy": "accuracy", **_MEANS, "F1 Score": "f1", "Top-1 Accuracy": "top1"},
    DETECTION: {"mAP": "map", "F1": "f1", **_MEANS},
    CAPTIONING: {"cider_d_div10": "score", "cider_d_raw": "cider_d"},
}


def report(table: pd.DataFrame) -> dict[str, dict[str, float]]:
    """From a run's table of components. `spider_score` is there only where SPICE ran."""
    return {
        row["component"]: {name: row[column] for name, column in _KEYS[row["task"]].items()}
        | ({} if pd.isna(row["spider"]) else {"spider_score": row["spider"]})
        for row in table.dropna(subset="task").to_dict("records")
    }


def cautions(tasks: Mapping[str, str | None]) -> list[str]:
    ties = "mAP groups tied scores, as scikit-learn does. The official scorer's mAP varies with row order."
    return components.cautions(tasks) + [ties] * (DETECTION in tasks.values() and components.is_benchmark(tasks))


def difference(own: Estimate) -> dict[str, Any]:
    """Two runs' scores and B minus A, each with its bounds, and whether either is clearly better."""
    assert own.sides is not None
    each = {"a": own.sides[0], "b": own.sides[1], "difference": own}
    row = {
        key + end: value for key, one in each.items() for end, value in zip(("", "_low", "_high"), one, strict=False)
    }
    verdict = "B is better" if own.low > 0 else "A is better" if own.high < 0 else "Not clear"
    flags = {"clear": own.low > 0 or own.high < 0, "few_clips": own.small_sample, "interval_notes": own.note}
    return row | flags | {"verdict": verdict}
