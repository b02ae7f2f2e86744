"""The few lines that describe a specimen or a box, under its crop and on hover."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from core.api import cases, glossary
from core.store.entries import Run
from dashboard.text import is_italic

Lines = list[list[Any]]
Row = Mapping[Any, Any]


def name(run: Run, text: str) -> Any:
    return {"italic": str(text)} if is_italic(run.dataset.truth.tree.ranks[-1]) else str(text)


def kinship(ranks: tuple[str, ...], distance: int) -> str:
    """How far a wrong name is from the right one."""
    if len(ranks) == 1:
        return f"Other {ranks[0]}"
    return f"Same {ranks[-distance - 1]}" if distance < len(ranks) else f"Other {ranks[0]}"


def truth(run: Run, row: Row) -> Lines:
    return [[name(run, row["taxon"])]]


def box(run: Run, row: Row) -> Lines:
    cause = [] if pd.isna(row["cause"]) else [f" · {glossary.label(row['cause'])}"]
    named = [["as ", name(run, row["label"])]] if cases.tells_taxa_apart(run) else []
    return [[f"{row['score']:.3f}", *cause], *named]


def specimen(run: Run, row: Row) -> Lines:
    score = [] if pd.isna(row["score"]) else [f"{row['score']:.3f}"]
    if row["outcome"] == cases.MISSED:
        cause = "below_conf" if pd.isna(row["cause"]) else row["cause"]
        return [[" · ".join([*score, glossary.label(cause)])], *truth(run, row)]
    if row["outcome"] == cases.MISNAMED:
        how_far = kinship(run.dataset.truth.tree.ranks, int(row["distance"]))
        return [[f"{score[0]} · {how_far}"], *truth(run, row), ["as ", name(run, row["label"])]]
    return [score, *truth(run, row)]


def record(run: Run, row: Row) -> Lines:
    ranks = run.meta["card"]["ranks"]
    reported = {"italic": row["label"]} if row["depth"] and is_italic(ranks[row["depth"] - 1]) else row["label"]
    return [[f"Depth {row['depth']}, ideal {row['ideal_depth']}"], *truth(run, row), ["as ", reported]]
