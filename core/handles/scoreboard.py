"""Which figures lead for a run, and runs side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import inf, isnan, nan
from typing import Any

import pandas as pd

from core.analysis import glancing
from core.analysis.beetle_tables import seed_groups
from core.handles import abilities, keeping
from core.handles.run import Run
from core.present import provenance
from core.schema import glossary
from core.schema.figures import Estimate, Figures, Row

# The first of these that a board has puts its runs in order.
_RANKED_BY = ("macro_f1", "ap", "agnostic_ap", "right_depth_and_taxon", "score", "recall")
# For each split, some keys of its figures.
Bounded = tuple[tuple[str, tuple[str, ...]], ...]


def scored_splits(run: Run) -> list[Run]:
    """The run on each split in which something that was scored passes its filters."""
    task = run._task
    return [Run(run._stored, own, run._level) for own in task.each_split(run._scope) if task.has_results(own)]


def headline(run: Run, split: str) -> list[str]:
    """The few figures that say most. Some of them follow the confidence."""
    task = run._task
    more = () if abilities.locates(run) or abilities.skips(run) else task.key_rates
    return list(dict.fromkeys([*task.leading_metrics(split), *more]))


def rated(run: Run) -> list[str]:
    """The figures of a table with a row a slice that have a good end and an interval; recall and precision first."""
    keys = dict.fromkeys([*run._task.key_rates, *run._task.sliced_metrics])
    return [key for key in keys if run.metric(key).direction and run.metric(key).interval]


def item_noun(run: Run) -> str:
    return run._task.items.noun


def remarks(run: Run) -> list[str]:
    """What matters beside other scores, such as published ones."""
    return run._task.remarks


def settings(run: Run) -> dict[str, str]:
    """How it was made."""
    return {name: str(value) for name, value in provenance.settings(run._task).items()}


def notes(run: Run) -> list[str]:
    """What was read, of its dataset and of its own files."""
    return provenance.notes(run._task)


def report_text(run: Run, conf: float | None, by: str | None) -> str:
    from core.present.report import render

    return render(run._task, run._scope, conf, by)


def stored_boxes(run: Run) -> int:
    return sum(run._stored.meta.get("boxes", {}).values())


def alike(runs: Sequence[Run]) -> list[list[Run]]:
    """In groups that can be ranked against each other, detectors first."""
    groups: dict[object, list[Run]] = {}
    for run in sorted(runs, key=abilities.locates, reverse=True):
        groups.setdefault(run._task.family, []).append(run)
    return list(groups.values())


def glance(run: Run, conf: float | None, by: str | None, bounded: Bounded = ()) -> Figures:
    """What `board` needs of a run, for each split that has results. `bounded` names the figures that get intervals."""
    task, at = run._task, run._task.confidence(conf)
    if bounded:
        return keeping.glance(task, run._scope, at, by, bounded)
    return glancing.figures(task, run._scope, at, by)


def in_full(run: Run, conf: float | None, by: str | None, shown: Figures) -> Figures:
    """All its figures, with the intervals that its `glance` has."""
    known = {tuple(row[key] for key in shown.keys): row for row in shown.rows}
    rows = [row for part in scored_splits(run) for row in part.metrics(conf, by=by).rows]
    return replace(shown, rows=[row | known[tuple(row[key] for key in shown.keys)] for row in rows])


def _value(row: Row, key: str) -> Any:
    """None for what is undefined."""
    value = own.value if isinstance(own := row.get(key), Estimate) else own
    return None if isinstance(value, float) and isnan(value) else value


def board(results: Mapping[Run, Figures], split: str, by: str | None) -> Figures:
    """A row for each run or, with `by`, for each slice and run; the best first. A run that lacks the split has none."""
    results = {run: own for run, own in results.items() if any(row["split"] == split for row in own.rows)}
    if not (runs := list(results)):
        return Figures(("run",), [], glossary.metric)
    # Its words say "any name" where any run has names, and "Score" where any is not read by the official rules.
    lead = max(runs, key=lambda run: (abilities.tells_taxa_apart(run), bool(run._task.reading_cautions)))
    rows: list[Row] = []
    for run, figures in results.items():
        # AP that needs the right name must not be ranked against AP that does not.
        nameless = abilities.tells_taxa_apart(lead) and not run._task.names_taxa
        blank = dict.fromkeys(("ap", "ap50", "ap75", "ar") if nameless else (), nan)
        after = blank | {"caveat": run._task.caveat}
        rows += [{"run": run.name} | row | after for row in figures.rows if row["split"] == split]
    if abilities.locates(lead):
        shown = [*headline(lead, split), *["agnostic_ap"] * abilities.tells_taxa_apart(lead), "max_recall", "conf"]
    elif abilities.skips(lead):
        shown = [*(key for run in (lead, *runs) for key in headline(run, split)), "missed", "ap", "ece", "conf"]
    else:
        shown = [*(key for run in runs for key in run._task.shown_metrics), *lead._task.key_rates]
    shown = [key for key in dict.fromkeys([*shown, "caveat"]) if any(_value(row, key) is not None for row in rows)]
    if order := next((key for key in _RANKED_BY if key in shown), None):
        rows.sort(key=lambda row: inf if (value := _value(row, order)) is None else -value)
    if by:
        places = {name: n for n, name in enumerate(lead._task.slices(by, replace(lead._scope, split=split)))}
        rows.sort(key=lambda row: places.get(row[by], len(places)))
    return Figures((by, "run") if by else ("run",), rows, lead.metric, shown)


def with_bounds(board: Figures) -> list[str]:
    """The shown figures that have an interval in some row."""
    cells = ((key, row.get(key)) for key in board.shown for row in board.rows)
    return list(dict.fromkeys(key for key, own in cells if isinstance(own, Estimate) and not isnan(own.low)))


def seeds(runs: Sequence[Run], board: Figures) -> pd.DataFrame:
    """A row for each group of runs, with the mean and standard deviation of each figure as text."""
    groups = {run.name: run._stored.edits["group"] for run in runs if "group" in run._stored.edits}
    if not groups or (spread := seed_groups(board.to_pandas()[["run", *board.shown]], groups)).empty:
        return pd.DataFrame()
    cells = spread["mean"].map("{:.3f}".format) + spread["std"].map(" ± {:.3f}".format, na_action="ignore").fillna("")
    wide = spread.assign(cell=cells).pivot(index="group", columns="metric", values="cell")
    return wide.filter(board.shown).assign(runs=spread.groupby("group")["runs"].max()).reset_index()
