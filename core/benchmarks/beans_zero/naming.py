"""Answers that are names, not prose: a list of labels, or what a model's scores name. No edit distance applies."""

import unicodedata
from collections.abc import Callable, Mapping, Sequence

import pandas as pd

from core.benchmarks.beans_zero.cleaning import fold
from core.benchmarks.beans_zero.components import BENCHMARK_TASKS
from core.benchmarks.beans_zero.mapping import NOTHING, classes_of, label_parts
from core.formats.account import counted, one_of, quoted
from core.formats.doubts import doubt

EXACT, NEAREST = MATCHES = ("exact", "nearest")


def check_match(match: str | None) -> None:
    one_of(match, MATCHES, "--match")


def are_names(rows: pd.DataFrame, match: str | None) -> pd.Series:
    """Which answers are taken as written. Those of the benchmark's components never are, as its protocol says.

    Without `match`, they are the answers that were `listed`, and those that came with `scores` for all that they name.
    """
    own = ~rows["component"].isin(list(BENCHMARK_TASKS)) & rows["answer"].notna()
    if match is not None:
        return own & (match == EXACT)
    scored = rows.loc[own & rows["scores"].notna(), ["answer", "scores"]]
    named = [clip for clip, answer, scores in scored.itertuples() if _is_among(answer, scores)]
    return own & (rows["listed"] | rows.index.isin(named))


def _is_among(answer: str, scores: Mapping[str, float]) -> bool:
    return answer.strip() in scores or set(label_parts(answer)) <= set(classes_of(scores))


def _key(name: str) -> str:
    return fold(unicodedata.normalize("NFKC", name))


def name_reader(golds: Sequence[str], *, multilabel: bool) -> Callable[[str], dict[str, bool]]:
    """Reads an answer as its names, each with whether it is a label. Only case, spacing and underscores may differ."""
    labels = set(classes_of(golds) if multilabel else golds)
    by_folded = {_key(label): label for label in sorted(labels, reverse=True)}

    def read(answer: str) -> dict[str, bool]:
        parts = label_parts(answer) if multilabel else [answer.strip()]
        names = (part if part in labels else by_folded.get(_key(part), part) for part in parts)
        return {name: name in labels for name in names if name in labels or name not in ("", NOTHING)}

    return read


def matching_notes(component: str, clips: pd.DataFrame, strangers: Sequence[str]) -> list[str]:
    """What became of the answers to a user's own component that are no label of it."""
    notes = []
    if strangers:
        notes.append(
            f"{component}: some answers name what no clip is labelled with ({quoted(strangers)}). They are wrong, "
            "but means are over the labels that clips hold. If a name is another spelling of a label, spell them alike."
        )
    near = clips[(clips["distance"] > 0) & (clips["mapped"] != NOTHING)]
    if component not in BENCHMARK_TASKS and len(near):
        first = near.iloc[0]
        notes.append(
            doubt(
                f"{component}: the nearest label was taken for {counted(len(near), 'answer')} in free text, as "
                f"{quoted([first['mapped']])} for {quoted([first['answer']])}.",
                "If the answers are exact names, add --match exact.",
                match=MATCHES,
            )
        )
    return notes
