"""Commands that turn scores into decisions: a threshold, a comparison, a report."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from core.cli import waiting
from core.cli.common import (
    Style,
    TableOrJson,
    WorkspaceOption,
    as_text,
    note,
    notes,
    open_workspace,
    print_frame,
    print_json,
    print_summary,
)
from core.cli.remembering import remembered
from core.cli.results import Band, By, Conf, Force, Level, Rank, RunArgument, Split, Taxon, Where
from core.progress import step


@step("Choosing a confidence")
def threshold(
    run: RunArgument,
    split: Annotated[
        str | None, Option(help="The split, or audio component, to choose on; needed where the run has several.")
    ] = None,
    max_false_alarms: Annotated[
        float | None, Option(help="The most false alarms per photo, or per hour of sound.")
    ] = None,
    min_recall: Annotated[float | None, Option(help="The least share of specimens to find.")] = None,
    min_precision: Annotated[float | None, Option(help="The least share of boxes to be right.")] = None,
    best_f1: Annotated[bool, Option("--best-f1", help="The best balance of recall and precision.")] = False,
    unbiased_count: Annotated[bool, Option("--unbiased-count", help="Count as many as the labels hold.")] = False,
    guarantee: Annotated[bool, Option("--guarantee", help="Make it hold on new images, or sites, like these.")] = False,
    bound: Annotated[float | None, Option(help="The guarantee counts at most this many false alarms an image.")] = None,
    holdout: Annotated[float | None, Option(help="Keep this share of the split out of the choice.")] = None,
    per_taxon: Annotated[bool, Option("--per-taxon", help="Also choose one for each species.")] = False,
    band: Band = None,
    taxon: Taxon = None,
    where: Where = None,
    level: Level = None,
    by: By = None,
    save: Annotated[bool, Option("--save", help="Keep it, and each taxon's own, with the run.")] = False,
    style: TableOrJson = "table",
    workspace: WorkspaceOption = None,
) -> None:
    """Choose an operating confidence, and see what it gives."""
    from core.handles import summaries

    chosen = (
        open_workspace(workspace).open_run(run).at_level(level).within(split=split, band=band, taxon=taxon, where=where)
    )
    cautions = chosen.cautions
    point = chosen.threshold(
        max_false_alarms=max_false_alarms, min_recall=min_recall, min_precision=min_precision, best_f1=best_f1,
        guarantee=guarantee, bound=bound, holdout=holdout, per_taxon=per_taxon, by=by, save=save,
        unbiased_count=unbiased_count,
    )  # fmt: skip
    notes([*cautions, *summaries.failures(chosen, point)])
    if style == "json":
        print_json(point)
    else:
        tables, answer = summaries.operating_point(chosen, point)
        print(*answer, sep="\n")
        for title, table in tables.items():
            print_frame(table, title=title)
    if save:
        note(summaries.what_was_saved(chosen, point))


@remembered("run_a", "run_b")
@step("Comparing the runs")
def compare(
    run_a: Annotated[str, Argument(help="The baseline.")],
    run_b: Annotated[str, Argument(help="The run set against it. Differences are B minus A.")],
    conf: Conf = None,
    max_false_alarms: Annotated[
        float | None, Option(help="Give each run the confidence that allows so many false alarms.")
    ] = None,
    split: Split = None,
    band: Band = None,
    taxon: Taxon = None,
    where: Where = None,
    level: Level = None,
    by: By = None,
    rank: Rank = None,
    style: Style = "table",
    workspace: WorkspaceOption = None,
) -> None:
    """Compare two runs, with paired intervals."""
    from core.handles import first_answers, summaries

    opened = open_workspace(workspace)
    a, b = (
        opened.open_run(run_a).at_level(level).within(split=split, band=band, taxon=taxon, where=where),
        opened.open_run(run_b),
    )
    notes(dict.fromkeys([*a.cautions, *b.cautions]))
    if style == "json" and not (by or rank):
        print_json(summaries.comparison_json(a, b, conf, max_false_alarms))
    elif style in ("json", "csv"):
        print_frame(a.compare(b, conf=conf, max_false_alarms=max_false_alarms, by=by, rank=rank), style)
        notes(summaries.comparison_notes(a, b, conf, max_false_alarms))
    else:
        with waiting.meanwhile() as show, step("Working out the intervals"):
            if waiting.wants_first_answer(style):
                show(as_text(first_answers.differences(a, b, conf, max_false_alarms)))
            summary = summaries.comparison(a, b, conf, max_false_alarms, by, rank)
        print_summary(summary, style)
        note("Differences are B minus A. One is clear where its 95% interval leaves out 0.")
        note(
            "Among many slices, about one in twenty will look clear by chance." if by or rank else "Try --by taxon too."
        )


@step("Writing the report")
def report(
    run: RunArgument,
    out: Annotated[Path | None, Argument(help="The HTML file to write; by default RUN-report.html.")] = None,
    conf: Conf = None,
    split: Split = None,
    band: Band = None,
    taxon: Taxon = None,
    where: Where = None,
    level: Level = None,
    by: By = None,
    force: Force = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Write one self-contained HTML file about a run."""
    chosen = (
        open_workspace(workspace).open_run(run).at_level(level).within(split=split, band=band, taxon=taxon, where=where)
    )
    note(f"Wrote {chosen.report(out, conf=conf, by=by, force=force)}")
