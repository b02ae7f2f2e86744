"""One self-contained HTML file about a run. It holds no script and fetches nothing."""

import base64
import math
import re
from dataclasses import replace
from datetime import date
from functools import partial
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import Any

import jinja2
import pandas as pd

import core
from core import progress
from core.analysis import ecology, evaluating, scopes, slices, taxa
from core.analysis.conclusions import conclusions
from core.analysis.conclusions.worst import sort_of, worst_mistakes
from core.analysis.review import judging, reviewing
from core.present import pictures, provenance, report_whole, summaries, survey_methods
from core.present.outputs import fresh_file, is_folder
from core.present.rendering import cell
from core.resources import data_path
from core.schema import glossary
from core.schema.scope import Scope
from core.schema.tables import XYWH
from core.scoring.review import BOX, SPECIMEN
from core.tasks.base import Task
from core.tasks.places import MISSED, labels_under
from core.tasks.protocols import Locates, OnPhotos, Skips, able

_PICTURES = 12
_FIGURES, _WEAK = "Figures, with 95% intervals", "Slices where it is clearly worse"
# The plotting area within a chart's 300 by 220 view box.
_LEFT, _TOP, _WIDTH, _HEIGHT = 38, 8, 250, 176


def write_report(
    task: Task, scope: Scope, out: Path | None, conf: float | None, *, by: str | None = None, force: bool = False
) -> Path:
    text = render(task, scope, conf, by)
    name = f"{task.name}-report.html" if out is None or is_folder(out) else None
    with fresh_file(out or Path(), name, force=force) as (draft, target):
        draft.write_text(text, encoding="utf-8")
    return target


def render(task: Task, scope: Scope, conf: float | None, by: str | None = None) -> str:
    at = task.confidence(conf)
    page: dict[str, Any] = {
        "run": task.stored,
        "conf": at,
        "version": core.__version__,
        "today": date.today().isoformat(),
    }
    page |= {"kind": task.description, "cautions": task.cautions, "filters": scope.in_words()}
    page |= {"provenance": provenance.settings(task), "notes": provenance.notes(task)}
    page |= _against_labels(task, scope, conf, by) if task.labelled else {"tables": {}, "meanings": {}}
    if not task.labelled or (survey_methods.has_survey(task) and not scope.sizes):
        page["survey"] = survey_methods.report_part(task, scope, conf, by)
    page |= _opening(task, scope, conf, page)
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["cell"] = cell
    return environment.from_string(data_path("report.html").read_text(encoding="utf-8")).render(page)


@progress.step("Drawing conclusions")
def _opening(task: Task, scope: Scope, conf: float | None, page: dict[str, Any]) -> dict[str, Any]:
    """The conclusions, with the anchor of the section that stands for each page of evidence; and the worst mistakes."""
    filled = [title for title, table in page["tables"].items() if len(table)]
    sections = {"taxonomy": f"By {task.ranks[-1]}", "slices": _WEAK, "overview": _FIGURES}
    anchors = {name: _anchor(title) for name, title in sections.items() if title in filled}
    anchors |= {"operating": "operating"} if page.get("charts") else {}
    anchors |= {"errors": "mistakes"} if any((page.get("strips") or page.get("galleries") or {}).values()) else {}
    anchors |= {"counts": "survey"} if page.get("survey") else {}
    opening: dict[str, Any] = {"said": conclusions(task, scope, conf), "anchors": anchors, "anchor": _anchor}
    if not (task.labelled and task.dataset and pictures.has_photos(task.dataset)):
        return opening
    if isinstance(task, Skips):
        part, at = replace(scope, split=opening["said"].split), task.confidence(conf)
        whole = [report_whole.cards(task, part, at, rows, frames=1) for rows in worst_mistakes(task, scope, conf, 4)]
        return opening | {"worst_whole": [own | {"sort": sort_of(task, own["outcome"])} for own in chain(*whole)]}
    return opening | {"worst": [card for rows in worst_mistakes(task, scope, conf, 6) for card in _cards(task, rows)]}


def _anchor(title: str) -> str:
    return re.sub(r"\W+", "-", title.lower())


def _against_labels(task: Task, scope: Scope, conf: float | None, by: str | None) -> dict[str, Any]:
    at, page = task.confidence(conf), _figures(task, scope, conf, by)
    page["tables"] |= _ecology(task, scope, conf, page["meanings"])
    page["activity"] = report_whole.activity(task, scope, conf) if ecology.has_hours(task) else []
    if isinstance(task, Skips) and isinstance(task, OnPhotos):
        worst = task.worst(scope, at, _PICTURES if task.level == "image" else _PICTURES // 2)
        page["strips"] = {title: report_whole.cards(task, scope, at, own) for title, own in worst.items()}
        page["charts"] = [_chart(task, scope, at, rate) for rate in glossary.RATES]
        page["calibration"] = _calibration(task, scope) if task.tells_taxa_apart else None
        page["tables"] |= {"The animals that are lost by skipping": report_whole.losses(task, scope, at)}
    elif isinstance(task, OnPhotos):
        page["galleries"] = {title: _cards(task, own) for title, own in task.worst(scope, at, _PICTURES).items()}
    if judging.has_verdicts(task):
        reviewed = reviewing.reviewed_metrics(task, scope, at).reset_index()
        page["tables"]["Reviewed scores beside the raw ones"] = reviewed.rename(columns=lambda k: task.metric(k).label)
    if isinstance(task, Locates) and isinstance(task, OnPhotos):
        page["tables"]["Errors by cause"] = _causes(task.unmatched(scope, at), task.specimens(scope, at))
        page["charts"] = [_chart(task, scope, at, rate) for rate in glossary.RATES]
        page["estimate"] = reviewing.true_precision(task, scope, at)
    return page


@progress.step("Working out the figures")
def _figures(task: Task, scope: Scope, conf: float | None, by: str | None) -> dict[str, Any]:
    (by, depth), overall = scopes.cut(task, by), evaluating.figures(task, scope, conf, intervals=True)
    tables, lacking = summaries.metrics(task, scope, overall, conf=conf, intervals=True)
    tables, parts = {title or _FIGURES: own for title, own in tables.items()}, {}
    if task.tells_taxa_apart or depth:
        depth = depth or len(task.ranks)
        parts[f"By {task.ranks[depth - 1]}"] = taxa.table(task, scope, conf, depth, intervals=True)
    if by not in (None, scopes.TAXON):
        parts[f"By {by}"] = evaluating.figures(task, scope, conf, by=by, intervals=True)
    if task.tree.trained and len(bands := evaluating.figures(task, scope, conf, by=scopes.BAND)) > len(overall):
        parts.setdefault("By band", bands)
    parts[_WEAK] = slices.weak_slices(task, scope, task.confidence(conf)).figures
    tables |= {title: summaries.readable(own, task.split_noun) for title, own in parts.items()}
    metrics = [own.metric(key) for own in (*parts.values(), overall) if len(own) for key in own.shown]
    return {
        "tables": tables,
        "lacking": lacking,
        "meanings": {own.label: own.meaning for own in metrics if own.meaning},
    }


def _ecology(task: Task, scope: Scope, conf: float | None, meanings: dict[str, str]) -> dict[str, pd.DataFrame]:
    """Adds what their columns mean to `meanings`."""
    parts = {}
    if ecology.has_sites(task):
        sites = ecology.sites(task, scope, conf)
        rows = [row | {key: ", ".join(own) for key, own in row.items() if isinstance(own, list)} for row in sites.rows]
        parts["The sites where a taxon is lost or falsely present"] = replace(sites, rows=rows)
    if ecology.has_hours(task):
        parts["Activity over the day"] = ecology.activity(task, scope, conf)
    for metric in (own.metric(key) for own in parts.values() for key in own.shown):
        if metric.meaning:
            meanings.setdefault(metric.label, metric.meaning)
    return {title: summaries.readable(own, task.split_noun) for title, own in parts.items() if len(own)}


def _causes(alarms: pd.DataFrame, specimens: pd.DataFrame) -> pd.DataFrame:
    causes = pd.concat({"False alarm": alarms["cause"].value_counts(), "Missed": specimens["cause"].value_counts()})
    rows = [(outcome, glossary.label(own), n, glossary.meaning(own)) for (outcome, own), n in causes.items() if n]
    return pd.DataFrame(rows, columns=["Outcome", "Cause", "Count", "Meaning"])


@progress.step("Cutting out the pictures")
def _cards(task: Task, rows: pd.DataFrame) -> list[dict[str, Any]]:
    dataset, names = task.dataset, task.tells_taxa_apart
    assert dataset is not None
    rows = judging.with_verdicts(dataset, rows, SPECIMEN if "taxon" in rows else BOX)
    cards, under = [], [[]] * len(rows) if "taxon" in rows else labels_under(dataset, rows)
    for row, crop, labels in zip(rows.to_dict("records"), pictures.crops(dataset, rows, 240), under, strict=True):
        known = {key: value for key, value in row.items() if not pd.isna(value)}
        cards.append({
            "jpeg": crop and base64.b64encode(crop[0]).decode(),
            "window": crop and crop[1],
            "box": [row[side] for side in XYWH],
            "labels": labels,
            "outcome": row["outcome"],
            "sort": sort_of(task, row["outcome"]),
            "file": PurePosixPath(dataset.truth.images["file_name"].iat[row["image_id"]]).name,
            "taxon": known.get("taxon"),
            "label": known.get("label") if names and row["outcome"] != MISSED else None,
            "facts": [show(known[key]) for key, show in (("score", cell), ("cause", glossary.label)) if key in known],
            "verdict": known.get("badge", ""),
        })  # fmt: skip
    return cards


def _round_top(value: float) -> float:
    """The least end of an axis that holds `value` and has round quarters."""
    power = 10.0 ** math.floor(math.log10(value))
    return next(step * power for step in (1, 2, 4, 6, 8, 10) if step * power >= value)


def _points(x: Any, y: Any, top: float = 1.0) -> str:
    pairs = pd.DataFrame({"x": x, "y": y}).dropna().to_numpy()
    return " ".join(f"{_LEFT + a * _WIDTH:.1f},{_TOP + (1 - b / top) * _HEIGHT:.1f}" for a, b in pairs)


def _calibration(task: Task, scope: Scope) -> dict[str, Any]:
    """As `_chart`. Bins of a few items are left out, since they say little."""
    reliability = able(task, Skips, "check the scores of").reliability
    tables = {part.split: reliability(part).query("count >= 5") for part in task.each_split(scope)}
    lines = [{"name": name, "line": _points(own["confidence"], own["accuracy"])} for name, own in tables.items()]
    return {"title": "Share that is right", "top": 1.0, "lines": lines, "diagonal": _points([0, 1], [0, 1])}


def _chart(task: Task, scope: Scope, conf: float, rate: str) -> dict[str, Any]:
    """A rate against confidence, as SVG coordinates: a line, its band and its marker for each split."""
    sweeps = {part: evaluating.sweep(task, part) for part in task.each_split(scope)}
    useful = [sweep.loc[sweep["conf"] >= min(0.1, conf), rate].max() for sweep in sweeps.values()]
    top = _round_top(pd.Series([*useful, 0.1]).max()) if rate == "false_alarms_per_image" else 1.0

    lines, points = [], partial(_points, top=top)
    for part, sweep in sweeps.items():
        band = evaluating.sweep_bands(task, part)
        around = f"{points(band['conf'], band[f'{rate}_low'])} {points(band['conf'][::-1], band[f'{rate}_high'][::-1])}"
        marker = points([conf], [task.figures(part, conf)[rate]]).split(",")
        lines.append(
            {"name": part.split, "line": points(sweep["conf"][::5], sweep[rate][::5]), "band": around, "marker": marker}
        )
    return {"title": task.metric(rate).label, "top": top, "lines": lines}
