"""Commands that print or write what is stored."""

import json
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Exit, Option

from core.cli import waiting
from core.cli.common import (
    Style,
    TableStyle,
    WorkspaceOption,
    as_text,
    note,
    notes,
    open_workspace,
    print_frame,
    print_json,
    print_summary,
    write,
)
from core.cli.remembering import remembered
from core.errors import InputError, how_to_install
from core.progress import step

if TYPE_CHECKING:
    import pandas as pd

    from core import Figures, Run
    from core.handles.summaries import Summary

RunArgument = Annotated[str, Argument(help="The run's name.")]
Conf = Annotated[float | None, Option(help="Count boxes from this score up; by default the operating confidence.")]
Split = Annotated[str | None, Option(help="Only this split, or this component of an audio run.")]
Band = Annotated[
    str | None,
    Option(
        help="Only taxa this far from the trained ones, such as near_genus. It needs a taxonomy and a training split."
    ),
]
Taxon = Annotated[str | None, Option(help="Only this taxon, at any rank.")]
Where = Annotated[
    list[str] | None,
    Option(metavar="COLUMN=VALUE", help="Only these items: site=A, season!=winter, size=..32. May be repeated."),
]
By = Annotated[str | None, Option(metavar="taxon|COLUMN", help="A row for each taxon, or each value of a column.")]
Level = Annotated[
    str | None, Option(help="Score by box, image, sequence or a column such as the site; by default the finest.")
]
Rank = Annotated[str | None, Option(help="The rank at which taxa are taken, such as genus.")]
Force = Annotated[bool, Option("--force", help="Replace a file that exists.")]


@remembered("run", unless="verify", beyond="reviewed")
@step("Working out the figures")
def metrics(
    run: RunArgument,
    conf: Conf = None,
    style: Annotated[
        Literal[TableStyle, "reference"], Option("--format", help="reference is the official scorer's JSON.")
    ] = "table",
    split: Split = None,
    band: Band = None,
    taxon: Taxon = None,
    where: Where = None,
    level: Level = None,
    by: By = None,
    rank: Rank = None,
    crowd: Annotated[bool, Option("--crowd", help="For a classifier, count crowd specimens too.")] = False,
    reviewed: Annotated[bool, Option("--reviewed", help="Show scores after your verdicts, beside the raw.")] = False,
    intervals: Annotated[bool, Option(help="95% intervals.")] = True,
    verify: Annotated[bool, Option("--verify", help="Score again with pycocotools, and print both.")] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Print a run's figures for each split, taxon or slice."""
    opened, filters = open_workspace(workspace), {"split": split, "band": band, "taxon": taxon, "where": where}
    if style == "reference" and (any(filters.values()) or level or by or rank or reviewed):
        raise InputError("--format reference is the whole official report. Drop the filters, or choose json.")
    if verify and (band or taxon or by or rank or reviewed or crowd or conf is not None or style == "reference"):
        raise InputError("--verify checks COCO's figures. Give it only --split, --where and a table --format.")
    if reviewed and (by or rank):
        raise InputError("--reviewed is for whole splits. Leave --by out, or narrow it with --taxon or --where.")

    from core.handles.workspace import stored_reference

    if style == "reference" and conf is None and not crowd and (kept := stored_reference(opened, run)):
        return write(json.dumps(kept, indent=2) + "\n")

    from core.handles import summaries

    chosen = opened.open_run(run).at_level(level).within(split=split, band=band, taxon=taxon, where=where)
    cautions = [own for own in chosen.cautions if style != "reference" or own not in summaries.saved_reading(chosen)]
    notes([*cautions, *summaries.unused_options(chosen, conf=conf, crowd=crowd, reference=style == "reference")])
    if verify:
        return _print_verified(chosen.verify(), style)
    if style == "reference":
        return print_json(chosen.reference(conf, crowd=crowd))
    if reviewed:
        return print_frame(chosen.reviewed_metrics(conf), style)
    return _print_metrics(chosen, style, conf, by=by, rank=rank, intervals=intervals, crowd=crowd)


def _print_metrics(
    run: "Run", style: str, conf: float | None, *, by: str | None, rank: str | None, intervals: bool, crowd: bool
) -> None:
    from core.handles import first_answers, summaries

    def summary(figures: "Figures", intervals: bool, opened: bool = False) -> "Summary":
        figures = summaries.with_caveat(run, figures)
        return summaries.metrics(run, figures, conf=conf, intervals=intervals, crowd=crowd, opened=opened)

    asked: dict[str, Any] = {"by": by, "rank": rank, "crowd": crowd}
    watched = intervals and waiting.wants_first_answer(style)
    with waiting.meanwhile() as show:
        figures = first_answers.kept_metrics(run, conf, **asked) if watched else None
        if watched and figures is None:
            show(as_text(summary(run.metrics(conf, **asked), False).tables))
        with step("Working out the intervals" if watched else "Working out the figures"):
            figures = run.metrics(conf, intervals=intervals, **asked) if figures is None else figures
            opens = style != "latex" and intervals and figures.keys == ("split",) and not crowd
            full = None if style in ("json", "csv") else summary(figures, intervals, opens)
        opening = ""
        if full and opens:
            show(as_text(full.tables) if watched else "")
            with step("Drawing conclusions"):
                opening = summaries.opening(run, conf, markdown=style == "markdown")
    if full is None:
        return print_figures(run, summaries.with_caveat(run, figures), style)
    write(opening)
    return print_summary(full, style)


def print_figures(run: "Run", figures: "Figures", style: str) -> None:
    from core.handles import summaries

    whole = figures.keys == ("split",)
    if style == "json":
        rows = figures.records()
        print_json({row.pop("split"): row for row in rows} if whole else rows)
    elif style == "csv":
        print_frame(summaries.by_split(run, figures) if whole else figures.to_pandas(), style)
    else:
        print_summary(summaries.metrics(run, figures, conf=None, intervals=False, crowd=False), style)


def _print_verified(table: "pd.DataFrame", style: str) -> None:
    from core.handles import summaries

    readable, verdict = summaries.verified(table)
    print_frame(table if style in ("json", "csv") else readable, style)
    note(verdict)
    if not table["agrees"].all():
        raise Exit(1)


@remembered("run")
@step("Looking for weak slices")
def slices(
    run: RunArgument,
    conf: Conf = None,
    style: Style = "table",
    split: Split = None,
    band: Band = None,
    taxon: Taxon = None,
    where: Where = None,
    level: Level = None,
    workspace: WorkspaceOption = None,
) -> None:
    """List the sites, seasons or sizes where a run is worse."""
    from core.handles import summaries

    chosen = (
        open_workspace(workspace).open_run(run).at_level(level).within(split=split, band=band, taxon=taxon, where=where)
    )
    notes(chosen.cautions)
    weak = chosen.weak_slices(conf)
    if style in ("json", "csv"):
        return print_frame(weak.to_pandas(), style)
    return print_summary(summaries.weak_slices(chosen, conf), style)


@step("Filling the tables")
def tables(
    dataset: Annotated[str, Argument(help="The dataset whose runs are tabulated.")],
    table: Annotated[str | None, Option(help="Only this table, such as species or agnostic.")] = None,
    style: Style = "table",
    published: Annotated[bool, Option("--published", help="On the beetle benchmark, add the published rows.")] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Print the beetle benchmark's tables for a dataset's runs."""
    from core.handles import beetles

    stored = open_workspace(workspace).open_dataset(dataset)
    names = [table] if table else beetles.TITLES
    frames = {name: stored.table(name, published=published) for name in names}
    frames = {name: frame for name, frame in frames.items() if len(frame)}
    if not frames:
        raise InputError(f"No run of '{dataset}' fills {'that' if table else 'any'} table. {beetles.advice(table)}")
    notes(stored.cautions)
    if published:
        note(f"Published rows: {beetles.published_results()['source']}")
    if "embeddings" in frames and frames["embeddings"]["ARI"].isna().any():
        note(f"ARI and NMI need 2 clusters or more, and UMAP. {how_to_install('embeddings')}")
    if style == "json":
        return print_json({name: frame.to_dict("records") for name, frame in frames.items()})
    if style == "csv" and len(frames) > 1:
        raise InputError(f"A CSV file holds one table. Add --table with one of: {', '.join(frames)}.")
    for name, frame in frames.items():
        print_frame(frame, style, beetles.TITLES[name])
    return None


@step("Exporting")
def export(
    run: RunArgument,
    out: Annotated[
        Path,
        Argument(help="A file; for coco and model, a folder; for raven, .txt or a folder."),
    ],
    style: Annotated[Literal["coco", "csv", "parquet", "raven", "model"], Option("--format")],
    table: Annotated[str | None, Option(help="detections, specimens, images, records or clips.")] = None,
    split: Split = None,
    conf: Annotated[float | None, Option(help="Keep boxes, and judge specimens, from this score up.")] = None,
    where: Where = None,
    level: Level = None,
    passing: Annotated[bool, Option("--passing", help="Keep only what reaches the saved confidences.")] = False,
    force: Force = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Write a run's results, or its classifier, to files."""
    chosen = open_workspace(workspace).open_run(run).at_level(level).within(split=split, where=where)
    with warnings.catch_warnings(record=True) as remarks:
        warnings.simplefilter("always", UserWarning)
        written = chosen.export(out, style, table=table, conf=conf, passing=passing, force=force)
    notes([*(str(own.message) for own in remarks), *(f"Wrote {path}" for path in written)])
