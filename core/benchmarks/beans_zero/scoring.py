"""Score a table of answers: every outcome is worked out once here, and all else is a query."""

import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from core.benchmarks.beans_zero import metrics
from core.benchmarks.beans_zero.cider import cider_d
from core.benchmarks.beans_zero.cleaning import TIME_PREFIX, fold, strip_markup
from core.benchmarks.beans_zero.components import (
    BENCHMARK_TASKS,
    CAPTIONING,
    CLASSIFICATION,
    DETECTION,
    HEADLINES,
    is_benchmark,
)
from core.benchmarks.beans_zero.judging import LABEL_COLUMNS, judge
from core.benchmarks.beans_zero.mapping import classes_of
from core.benchmarks.beans_zero.naming import matching_notes
from core.benchmarks.beans_zero.quirks import MISSING_CELLS, QUIRKS, count_quirks, order_matters
from core.benchmarks.beans_zero.spice import SpiceError
from core.errors import InputError
from core.formats.account import counted, quoted
from core.formats.clip_metadata import metadata_table
from core.formats.doubts import doubt

Spice = Callable[[Sequence[str], Sequence[str]], np.ndarray]
"""Scores captions against references, or raises SpiceError."""

# What a file of answers or a model's run gives. `answer` is missing only where `error` says why.
ANSWER_COLUMNS = {
    **dict.fromkeys(["clip_id", "component", "task", "prompt", "gold", "answer", "error", "file"], "str"),
    **dict.fromkeys(["file_row", "sample_rate"], "Int64"),
    "seconds": "float64",
}
_JUDGED = {
    **dict.fromkeys(["mapped", "outcome", "reason", "cleaned_mapped"], "str"),
    "distance": "Int32",
    "cleaned_right": "boolean",
    **dict.fromkeys(["cider_d", "cleaned_cider_d", "spice"], "float64"),
}
_FLAGS = ["changed", *QUIRKS]
_FIGURES = ["score", "cleaned", "tie_low", "tie_high", "chance", "fixed_answer", "accuracy", "top1", "precision"]
_FIGURES += ["recall", "f1", "map", "score_map", "cider_d", "spice", "spider"]
_COMPONENT_COLUMNS = {
    **dict.fromkeys(["component", "task", "metric"], "str"),
    **dict.fromkeys(["clips", "failed", "labels"], "Int64"),
    **dict.fromkeys(_FIGURES, "float64"),
    "spider_unavailable": "str",
}
SCORE_COLUMNS = {"clip": "int64", "label": "str", "score": "float64"}


@dataclass(frozen=True)
class Scored:
    """The tables of an audio run, by name, and what its reader should be told."""

    tables: dict[str, pd.DataFrame]
    notes: list[str]


def score_answers(
    answers: pd.DataFrame,
    tasks: Mapping[str, str | None],
    spice: Spice,
    scores: pd.DataFrame | None = None,
    all_golds: Mapping[str, Sequence[str]] | None = None,
) -> Scored:
    """Score `answers` (ANSWER_COLUMNS). `scores` (SCORE_COLUMNS) numbers the clips by their position there.

    `all_golds` has each component's gold labels, where `answers` covers only some of its clips. Where `answers`
    has a column `exact`, it marks those that are taken as written.
    """
    if not any(tasks.values()):
        raise InputError(_ask_for_tasks("Nothing can be scored.", list(tasks)))
    clips = _typed(answers, ANSWER_COLUMNS).reset_index(drop=True)
    clips["task"] = clips["component"].map(tasks).astype("str")
    scores = _typed(pd.DataFrame() if scores is None else scores, SCORE_COLUMNS)
    asked = clips[["component", "gold", "answer"]].assign(exact=np.asarray(answers.get("exact", False)))
    groups = dict(iter(asked.groupby("component", sort=False)))
    judged, labels, kept_scores, summaries, notes, lone = [], [], [], [], [], []
    for component, task in tasks.items():
        rows = groups[component]
        summary = {"component": component, "task": task, "clips": len(rows), "failed": rows["answer"].isna().sum()}
        if task is None:
            verdicts = pd.DataFrame({"outcome": "unscored", "unknown_component": True}, index=rows.index)
            verdicts["reason"] = "The component has no task."
        elif task == CAPTIONING:
            verdicts, figures = _score_captions(rows, spice)
            summary |= figures
        else:
            others = (all_golds or {}).get(component, ())
            verdicts, outcomes, figures = _score_labels(rows, task, others)
            unknown = _strangers(outcomes, [*rows["gold"].unique(), *others], task)
            notes += matching_notes(component, rows.join(verdicts[["mapped", "distance"]]), unknown)
            usable, strangers = _join_scores(scores[scores["clip"].isin(rows.index)], rows, task)
            if strangers:
                notes.append(f"{component}: scores for what is no label of it are left out ({quoted(strangers)}).")
            if task == DETECTION and len(usable):
                figures["score_map"] = _score_map(usable, outcomes, rows.index)
            if twins := _twins(outcomes["label"].unique()):
                notes.append(
                    f"{component}: {quoted(twins)} differ only in case, spacing or punctuation, and count as "
                    "different labels. If they are not, spell them alike."
                )
            if task == CLASSIFICATION and figures["labels"] == 1 and len(others) < 2 and not rows["exact"].any():
                lone.append(component)
            labels.append(outcomes.assign(component=component))
            kept_scores.append(usable)
            summary |= figures
        verdicts.loc[rows["answer"].isna(), "outcome"] = "failed"
        judged.append(_typed(verdicts, _JUDGED).join(verdicts.reindex(columns=_FLAGS, fill_value=False)))
        summaries.append({**summary, "metric": HEADLINES.get(task or "")})

    if lone:
        notes.append(f"Every clip of {quoted(lone)} has the same label, so any answer at all counts as right.")
    clips = clips.join(pd.concat(judged))
    clips["none_cell"] = clips["gold"].isin(MISSING_CELLS) | clips["answer"].isin(MISSING_CELLS)
    clips["reason"] = clips["error"].fillna(clips["reason"])
    label_columns = {"component": "str", **{k: v for k, v in LABEL_COLUMNS.items() if k not in ("always", "sometimes")}}
    tables = {
        "clips": clips.drop(columns="error").reset_index(names="clip"),
        "labels": _typed(pd.concat(labels, ignore_index=True) if labels else pd.DataFrame(), label_columns),
        "scores": pd.concat(kept_scores, ignore_index=True) if kept_scores else scores[:0],
        "components": _typed(pd.DataFrame(summaries), _COMPONENT_COLUMNS),
        "quirks": count_quirks(clips),
        "metadata": metadata_table(answers, notes),
    }
    return Scored(tables, _notes(clips, tables["components"]) + notes)


def _typed(frame: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
    return frame.reindex(columns=list(columns)).astype(columns)


def _score_labels(
    rows: pd.DataFrame, task: str, others: Sequence[str]
) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, Any]]:
    answers = rows["answer"].to_numpy(object, na_value=None).tolist()
    golds, exact = rows["gold"].tolist(), rows["exact"].tolist()
    if task == DETECTION and rows["component"].iloc[0] not in BENCHMARK_TASKS:
        # In the benchmark, a species that only ever occurs beside others cannot be named by itself.
        others = [*others, *classes_of([*golds, *others])]
    verdicts, labels = judge(
        rows.index.tolist(), answers, golds, multilabel=task == DETECTION, exact=exact, others=others
    )
    verdicts.index = rows.index
    verdicts["map_order"] = order_matters(labels, len(rows), task)
    readings = {
        "cleaned": labels["cleaned"],
        "tie_low": labels["always"] | (labels["sometimes"] & ~labels["present"]),
        "tie_high": labels["always"] | (labels["sometimes"] & labels["present"]),
    }
    counts = {name: metrics.count(labels, named) for name, named in readings.items()}
    figures = {name: float(metrics.averages(tally, task)[HEADLINES[task]]) for name, tally in counts.items()}
    figures |= metrics.figures(labels, rows[["gold"]].join(verdicts["mapped"]), task)
    met = labels[~labels["label"].isin(_strangers(labels, [*rows["gold"].unique(), *others], task))]
    official = metrics.count(met, met["named"])
    figures["labels"] = len(official.present)
    figures["chance"], figures["fixed_answer"] = metrics.chance_levels(official, len(rows), task)
    return verdicts, labels, figures


def _strangers(labels: pd.DataFrame, golds: Sequence[str], task: str) -> list[str]:
    """The names in answers that are no label of the component."""
    return sorted(set(labels["label"].unique()).difference(classes_of(golds) if task == DETECTION else golds))


def _score_captions(rows: pd.DataFrame, spice: Spice) -> tuple[pd.DataFrame, dict[str, Any]]:
    captions, references = rows["answer"].fillna("").tolist(), rows["gold"].tolist()
    official = cider_d(captions, references)
    cleaned = cider_d([fold(strip_markup(text)) for text in captions], [fold(text) for text in references])
    verdicts = pd.DataFrame({"cider_d": official, "cleaned_cider_d": cleaned, "outcome": "captioned"}, index=rows.index)
    verdicts["reason"] = "Scored by the runs of one to four words that it shares with the reference, rare ones most."
    verdicts["prefix"] = [TIME_PREFIX.search(text) is not None for text in captions]
    verdicts["changed"] = verdicts["prefix"] & ~np.isclose(official, cleaned)
    figures = {"score": official.mean() / 10, "cleaned": cleaned.mean() / 10, "cider_d": official.mean()}
    try:
        verdicts["spice"] = spice(captions, references)
    except SpiceError as error:
        return verdicts, {**figures, "spider_unavailable": str(error)}
    mean = verdicts["spice"].mean()
    return verdicts, {**figures, "spice": mean, "spider": (figures["score"] + mean) / 2}


def _join_scores(scores: pd.DataFrame, rows: pd.DataFrame, task: str) -> tuple[pd.DataFrame, list[str]]:
    """The scores under the component's own spelling of each label, and the names that match no label."""
    if scores.empty:
        return scores, []
    golds = rows["gold"].unique()
    labels = set(classes_of(golds) if task == DETECTION else golds)
    by_folded = {fold(label): label for label in sorted(labels, reverse=True)}
    spelt = {name: name if name in labels else by_folded.get(fold(name)) for name in scores["label"].unique()}
    # A rival that is no label still takes the top score from the others; taken as written, it is a false alarm.
    if task != DETECTION or rows["exact"].any():
        spelt = {name: label or name for name, label in spelt.items()}
    joined = scores.assign(label=scores["label"].map(spelt)).groupby(["clip", "label"], as_index=False)["score"].max()
    return _typed(joined, SCORE_COLUMNS), sorted(name for name, label in spelt.items() if label is None)


def _twins(labels: Iterable[str]) -> list[str]:
    alike: dict[str, list[str]] = {}
    for label in sorted(labels):
        alike.setdefault(fold(unicodedata.normalize("NFKC", label)), []).append(label)
    return [label for group in alike.values() if len(group) > 1 for label in group]


def _score_map(scores: pd.DataFrame, labels: pd.DataFrame, clips: pd.Index) -> float:
    from sklearn.metrics import average_precision_score

    present = labels[labels["present"]]
    grid = scores.pivot(index="clip", columns="label", values="score").reindex(clips, columns=present["label"].unique())
    ranked = grid.fillna(scores["score"].min() - 1)
    held = present.groupby("label")["clip"]
    if present.empty:
        return np.nan
    return float(np.mean([average_precision_score(clips.isin(found), ranked[label]) for label, found in held]))


def _ask_for_tasks(outcome: str, components: Sequence[str]) -> str:
    return doubt(
        f"{outcome} The task of {quoted(components)} is not known.",
        f"Give --task {components[0]}=classification, or detection, or captioning.",
        tasks=components,
    )


def _notes(clips: pd.DataFrame, components: pd.DataFrame) -> list[str]:
    notes = []
    if unknown := components.loc[components["task"].isna(), "component"].tolist():
        notes.append(_ask_for_tasks(f"Not scored: {counted(clips['unknown_component'].sum(), 'row')}.", unknown))
    if len(failed := clips[clips["error"].notna()]):
        notes.append(f"{counted(len(failed), 'clip')} failed, naming no label. The first: {failed['error'].iloc[0]}")
    if spoiled := (clips["changed"] & (clips["prefix"] | clips["capitals"])).sum():
        notes.append(
            f"A time prefix or letter case changed the reading of {counted(spoiled, 'answer')}. "
            "Only the cleaned score makes up for that."
        )
    if ties := clips["tied"].sum():
        varies = "; the official scorer's result varies with the hash seed, within the tie range"
        varies *= is_benchmark(components["component"])
        notes.append(f"Several labels were equally near to {counted(ties, 'answer')}. Sorted order decides{varies}.")
    notes += [
        f"{name}: no clip holds any class, so its scores are undefined."
        for name in components.loc[components["labels"].eq(0).fillna(False), "component"]
    ]
    return notes + [f"SPIDEr is unavailable. {why}" for why in components["spider_unavailable"].dropna().unique()]
