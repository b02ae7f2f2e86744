"""Figures and operating points as tables of text, with the sentences that go beside them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from core.analysis import scopes
from core.analysis.slices import WeakSlices
from core.analysis.thresholds import GUARANTEED
from core.formats.account import some
from core.present.rendering import cell, with_interval
from core.schema import glossary
from core.schema.figures import Estimate, Figures, Row, Words
from core.schema.scope import Scope
from core.stats.intervals import FEWEST_UNITS
from core.tasks.base import Task

# More figures than this are listed down the page, with a column for each split.
_MOST_ACROSS = 9
_OURS = ("split", "band", "taxon", "rank", "component", "quirk", "column", "slice")


class Summary(NamedTuple):
    """Tables by title, and what a reader must be told beside them."""

    tables: dict[str, pd.DataFrame]
    notes: list[str]


def readable(figures: Figures, split_noun: str = "split") -> pd.DataFrame:
    """Under plain headings, with intervals in brackets."""
    rows = figures.records()
    shown = [key for key in figures.shown if any(key in row for row in rows)]
    names = _naming_keys(figures)
    cells = {
        key: [with_interval(row, key) if f"{key}_low" in row else _value(figures, row, key) for row in rows]
        for key in shown
    }
    if figures.keys == ("split",) and len(shown) > _MOST_ACROSS:
        columns = {row["split"]: [cell(cells[key][n]) for key in shown] for n, row in enumerate(rows)}
        return pd.concat(
            [pd.DataFrame({"Figure": [figures.metric(key).label for key in shown]}), pd.DataFrame(columns)], axis=1
        )
    table = pd.DataFrame({key: [row[key] for row in rows] for key in names} | cells)
    whole = [key for key in shown if all(isinstance(own, int) or pd.isna(own) for own in cells[key])]
    headings = [
        *(
            {"split": split_noun, "quirk": "misreading"}.get(key, key).capitalize() if key in _OURS else key
            for key in names
        ),
        *(figures.metric(key).label for key in shown),
    ]
    return table.astype(dict.fromkeys(whole, "Int64")).set_axis(headings, axis=1)


def _value(figures: Figures, row: Row, key: str) -> Any:
    value = row.get(key)
    return some(value, shown=8) if isinstance(value, list) else figures.metric(key).value_names.get(value, value)


def _naming_keys(figures: Figures) -> list[str]:
    """A split is left out beside other keys, unless there are several."""
    several = len(figures.keys) == 1 or len({row.get("split") for row in figures.rows}) > 1
    return [key for key in figures.keys if key != "split" or several]


def reading_notes(figures: Figures, told: str | None = None) -> list[str]:
    """What the intervals rest on, why some are absent, and which samples are small, beside the split `told` of."""
    lacking: dict[str, dict[str, dict[str, None]]] = {}
    cautions: dict[str, None] = {}
    small, units, keys = [], set(), _naming_keys(figures)
    for row in figures.rows:
        name = " ".join(str(row[key]) for key in keys if row[key] is not None)
        small += [name] * bool(row.get("small_sample") and name != told)
        for metric, own in ((figures.metric(key), row.get(key)) for key in figures.shown):
            if isinstance(own, Estimate) and own.note:
                absent = lacking.setdefault(own.note, {"figures": {}, "slices": {}})
                absent["figures"][metric.label], absent["slices"][name] = None, None
            elif isinstance(own, Estimate) and pd.notna(own.low):
                units.add(row.get("resampled_by") or "")
                cautions[metric.caution] = None
    unit = " or ".join(sorted(filter(None, units)))
    notes = [f"In brackets: 95% intervals, with each {unit} as one unit."] * bool(unit) + list(filter(None, cautions))
    notes += [f"No interval for {some(own['figures'])} in {some(own['slices'])}. {why}" for why, own in lacking.items()]
    flagged = "every row" if len(small) == len(figures) > 3 else some(small, shown=12)
    return notes + [f"{'Also a small' if told else 'Small'} sample, so treat with care: {flagged}."] * bool(small)


def metrics(
    task: Task, scope: Scope, figures: Figures, *, conf: float | None, intervals: bool, crowd: bool = False,
    told: str | None = None,
) -> Summary:  # fmt: skip
    """A result of `evaluating.figures` or `taxa.table`. Whole splits get the task's further tables too.

    `told` is a split that has already been called a small sample.
    """
    whole, tables = figures.keys == ("split",), {"": readable(figures, task.split_noun)}
    notes = reading_notes(figures, told)
    further = task.further_figures(replace(scope, crowd=crowd), intervals=intervals) if whole else {}
    for title, own in further.items():
        tables[title] = readable(own)
        notes += [note for note in reading_notes(own) if note.startswith("No interval")]
    if not len(figures):
        notes.append("Nothing passes these filters.")
    if not task.labelled:
        notes.append(
            "The dataset has no labels, so these are the model's raw counts, which may be far off. "
            "`taxonlens survey draw` starts the checks that correct them."
        )
    elif scopes.TAXON in figures.keys and not task.by_name_is_defined:
        notes.append(
            f"'{task.name}' gives its boxes no names, so a taxon has only its recall: the share that is found."
        )
    elif scopes.TAXON not in figures.keys and task.taxon_confs and conf is None:
        notes.append("These figures take one confidence for all taxa. `--by taxon` takes those saved for each.")
    if scope.narrows_taxa and "precision" in figures.shown and scopes.TAXON not in figures.keys:
        notes.append(_under_taxa(task, figures))
    return Summary({title: own for title, own in tables.items() if len(own)}, [*notes, *task.remarks * whole])


def _under_taxa(task: Task, figures: Figures) -> str:
    precision, noun = task.metric("precision").label, task.items.noun
    if not any("empties" in row for row in figures.rows):
        return f"{precision} and false alarms are counted on the images that hold such a specimen."
    return (
        f"The shares of right {noun}s are of those that hold such an animal, and '{precision}' sets them against the "
        f"empty ones. Only '{task.metric('named_precision').label}' says how far the name can be trusted."
    )


def weak_slices(task: Task, weak: WeakSlices) -> Summary:
    if not weak.tried:
        more = " `dataset add --metadata` brings in columns such as the site." * bool(task.dataset)
        return Summary({}, [f"No column cuts the {task.items.noun}s into slices that are large enough to judge.{more}"])
    tried = f"allowing for the {weak.tried:,} figures of slices that were tried"
    if not len(weak.figures):
        return Summary({}, [f"No slice is clearly worse than its whole {task.split_noun}, {tried}."])
    said = f"These are clearly worse than their whole {task.split_noun}, {tried}. Slices may overlap."
    return Summary({"Weak slices": readable(weak.figures, task.split_noun)}, [said])


def _cells(row: dict[str, Any], metric: Words, shown: Sequence[str] = glossary.RATES) -> dict[str, Any]:
    shown = [glossary.HOURLY if key == glossary.RATES[-1] and glossary.HOURLY in row else key for key in shown]
    keys = [key for key in (*shown, *GUARANTEED.values()) if key in row]
    keys += ["count_bias"] * bool(pd.notna(row.get("count_bias")))
    remarks = ["small sample"] if row["small_sample"] else []
    if any(pd.isna(row[f"{key}_low"]) and pd.notna(row[key]) for key in glossary.RATES):
        remarks.append(f"an interval takes {FEWEST_UNITS} {row['resampled_by']}s")
    cells = {metric(key).label: with_interval(row, key) for key in keys}
    return cells | {"Labelled": row["specimens"], "Note": "; ".join(remarks)}


def _tidy(rows: Sequence[dict[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame(rows).loc[:, lambda own: (own.fillna("") != "").any()]
    return table.astype({"Labelled": "Int64"}) if "Labelled" in table else table


def what_it_counts(task: Task, point: dict[str, Any]) -> str:
    """What the chosen confidence does to the count, on the split where it was chosen."""
    split = point["chosen_on"]["split"]
    if pd.isna(bias := point["splits"].get(split, {}).get("count_bias")):
        return ""
    if point["goal"]["aim"] == "count_bias":
        alone = " Single taxa may still be far off; a confidence for each taxon mends that."
        return (
            "The count is right only because misses and wrong answers cancel out, which they may not do at another "
            "site or season. A survey corrects counts on new data."
        ) + alone * (task.tells_taxa_apart and "taxa" not in point and not point["chosen_on"]["taxon"])
    if abs(bias) < 0.005:
        return f"At this setting the count on {split} equals that of the labels."
    return f"At this setting the count on {split} is {abs(bias):.0%} too {'high' if bias > 0 else 'low'}."


def operating_point(task: Task, point: dict[str, Any]) -> Summary:
    """A `threshold` result. Its notes begin with the answer."""
    split, noun, metric = point["chosen_on"]["split"], task.items.noun, task.swept_metric
    heading = point["scale"].replace("_", "-").capitalize()
    aim = point["goal"]["aim"]
    named = aim == "count_bias" or (aim == "false_alarms" and glossary.HOURLY in task.point_metrics)
    nameless = [
        "The one confidence for all taxa ignores the names. Those in the table for each taxon need the right name."
        if "taxa" in point
        else 'This goal ignores the names, and asks only "is anything there?": a wrong name counts as right. '
        "--per-taxon holds each name to it."
    ] * (not named and task.tells_taxa_apart and metric("recall").label != task.named_metric("recall").label)
    said = [point["reason"], *nameless]
    if point["conf"] is not None:
        where = " and ".join(point["chosen_on"]["where"])
        chosen_on = f"{point['chosen_on']['images']:,} {noun}s of {split}" + f" with {where}" * bool(where)
        said = [
            f"{task.scale(split).in_words(point['conf'])} gives {point['goal']['in_words']}, chosen on {chosen_on}."
        ]
        more = "--holdout 0.5" if named else "--guarantee"
        others = "see the other rows, or " * (len(point["splits"]) > 1)
        advice = "see the row 'held out'" if "held_out" in point else f"{others}add {more}"
        said.append(point["promise"] or f"That holds on those {noun}s. For new ones, {advice}.")
        said += filter(None, [*nameless, what_it_counts(task, point)])
    if "taxa" in point and task.by_name_is_defined and task.splits_share_conf:
        unmet = [name for name, own in point["taxa"].items() if own["conf"] is None]
        said += [
            f"No confidence meets the goal for {some(unmet)}. `export --passing` still writes such a taxon, at the "
            "confidence saved for it earlier or else at the run's, so the goal does not hold for it there."
        ] * bool(unmet)
    parts = (
        [{"Part": "held out"} | _cells(point["held_out"], metric, task.point_metrics)] if "held_out" in point else []
    )
    mark = " (both parts)" if "held_out" in point else " (chosen here)"
    for name, own in point["splits"].items():
        parts.append({"Part": name + mark * (split in (None, name))} | _cells(own, metric, task.point_metrics))
        bands = {band: row for band, row in own["bands"].items() if row["specimens"]}
        parts += [
            {"Part": f"{name}, {band}"} | _cells(row, metric, task.point_metrics)
            for band, row in bands.items()
            if len(bands) > 1
        ]
    slices = [
        {point["by"]: name}
        | (_cells(own, metric, task.point_metrics) if "found" in own else {})
        | {f"{heading} for it alone": own["own"]["conf"]}
        for name, own in point.get("slices", {}).items()
    ]
    taxa, by_name = [], task.named_metric if task.by_name_is_defined else metric
    for taxon, own in point.get("taxa", {}).items():
        judged = ({"held out": own["held_out"]} if "held_out" in own else {}) | own["splits"]
        head = {"Taxon": taxon, heading: own["conf"]}
        taxa += [head | {"Part": part} | _cells(row, by_name) for part, row in judged.items() if row["specimens"]]
        taxa += [head | {"Note": own["reason"]}] * (own["conf"] is None)
    lost = point["splits"].get(split, {}).get("lost_by_taxon", {})
    losses = [{"Taxon": name, "Lost": own["lost"], "Labelled": own["of"]} for name, own in lost.items()]
    tables = {
        "What it gives, with 95% intervals": parts,
        "The animals that it loses": losses,
        "What it gives in each slice": slices,
        "For each taxon": taxa,
    }
    return Summary({title: _tidy(rows) for title, rows in tables.items() if rows}, said)
