"""`taxonlens survey`: draw a sample, record its checks, and get counts or thresholds."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from core.cli.common import Style, WorkspaceOption, confirm, note, notes, open_workspace, print_frame
from core.cli.results import Conf, Level, RunArgument, Split, Taxon, Where
from core.errors import InputError
from core.progress import step

if TYPE_CHECKING:
    from core import Figures

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Check a sample, and get counts or thresholds.")

Purpose = Annotated[Literal["counts", "thresholds"], Option("--for", help="What the sample is for.")]
Counted = Annotated[
    Literal["animals", "records"] | None, Option(help="Count animals, or the photos or sequences that hold a taxon.")
]
Patches = Annotated[str | None, Option(help="Cut each photo into columns and rows, such as 3x4; 1x1 for none.")]
Seed = Annotated[int, Option(help="The same seed draws the same sample.")]
Pictures = Annotated[bool, Option(help="Write each unit's picture or sound beside the sheet.")]
Force = Annotated[bool, Option("--force", help="Replace what is there.")]
By = Annotated[list[str] | None, Option(help="A column, such as site or week. Repeat it to cross two.")]
Rank = Annotated[str | None, Option(help="Count at this rank, such as genus; or all, for one total.")]


def _print(figures: "Figures", style: str) -> None:
    from core.handles.surveying import readable

    table, remarks = (figures.to_pandas(), []) if style in ("json", "csv") else readable(figures)
    print_frame(table, style)
    notes(remarks)


@app.command()
@step("Drawing the sample")
def draw(
    run: RunArgument,
    n: Annotated[int, Option("--n", help="How many units, or detections, to add to the sample.")],
    purpose: Purpose = "counts",
    level: Level = None,
    count: Counted = None,
    patches: Patches = None,
    conf: Conf = None,
    taxon: Annotated[str | None, Option(help="For thresholds: draw from this taxon alone.")] = None,
    seed: Seed = 0,
    out: Annotated[Path | None, Option(help="Also write the sample as a sheet to fill in.")] = None,
    pictures: Pictures = True,
    force: Force = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Draw a random sample to check. Run it again to draw more."""
    from core.handles.surveying import check_writable

    survey = open_workspace(workspace).open_run(run).within(taxon=taxon).survey
    if out:
        check_writable(out, pictures=pictures, force=force)
    notes(survey.draw(n, purpose=purpose, level=level, count=count, patches=patches, conf=conf, seed=seed))
    if out:
        try:
            notes(survey.sheet(out, purpose=purpose, pictures=pictures, force=force))
        except InputError as error:
            raise InputError(f"{error} The sample is drawn, so write it with `taxonlens survey sheet`.") from error
    else:
        note("Check them on the dashboard's Check page, or write a sheet with `taxonlens survey sheet`.")


@app.command()
@step("Writing the sheet")
def sheet(
    run: RunArgument,
    out: Annotated[Path, Argument(help="The CSV file to write.")],
    purpose: Purpose = "counts",
    pictures: Pictures = True,
    force: Force = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Write what is left to check as a sheet. Someone without Taxonlens can fill it in."""
    notes(open_workspace(workspace).open_run(run).survey.sheet(out, purpose=purpose, pictures=pictures, force=force))


@app.command()
@step("Reading the sheet")
def record(
    run: RunArgument,
    sheet: Annotated[Path, Argument(help="The sheet, filled in, as CSV or a workbook.")],
    author: Annotated[str | None, Option(help="Who checked it; by default, you.")] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Store the checks from a sheet that was filled in."""
    notes(open_workspace(workspace).open_run(run).survey.record(sheet, author=author))


@app.command()
@step("Reading the checks")
def checks(
    run: RunArgument, purpose: Purpose = "counts", style: Style = "table", workspace: WorkspaceOption = None
) -> None:
    """List the sample, and who found what in each unit."""
    print_frame(open_workspace(workspace).open_run(run).survey.checks(purpose), style)


@app.command()
def undo(
    run: RunArgument,
    purpose: Annotated[Literal["counts", "thresholds"] | None, Option("--for", help="Only in this sample.")] = None,
    everything: Annotated[bool, Option("--all", help="Take back every draw and check.")] = False,
    yes: Annotated[bool, Option("--yes", help="Do not ask first.")] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Take back the last check, sheet or draw."""
    survey = open_workspace(workspace).open_run(run).survey
    if everything and not yes:
        confirm(f"Take back every draw and check of '{run}'?", "Nothing was taken back.")
    note(survey.undo(purpose=purpose, everything=everything))


@app.command()
@step("Correcting the counts")
def counts(
    run: RunArgument,
    by: By = None,
    rank: Rank = None,
    margin: Annotated[float | None, Option(help="Say how many more checks this margin takes: 0.1 is ±10%.")] = None,
    conf: Conf = None,
    level: Level = None,
    split: Split = None,
    taxon: Taxon = None,
    where: Where = None,
    style: Style = "table",
    workspace: WorkspaceOption = None,
) -> None:
    """Print each taxon's raw and corrected counts. A corrected count has a 95% interval."""
    survey = (
        open_workspace(workspace).open_run(run).at_level(level).within(split=split, taxon=taxon, where=where).survey
    )
    notes(survey.cautions)
    _print(survey.counts(conf, by=by or (), rank=rank, margin=margin), style)


@app.command()
@step("Choosing the confidences")
def thresholds(
    run: RunArgument,
    min_precision: Annotated[float, Option(help="The wanted share of kept detections that are right.")],
    taxon: Taxon = None,
    save: Annotated[bool, Option("--save", help="Keep them as the run's confidences.")] = False,
    style: Style = "table",
    workspace: WorkspaceOption = None,
) -> None:
    """Find each taxon's confidence for a precision. It is worked out from the checked detections."""
    survey = open_workspace(workspace).open_run(run).within(taxon=taxon).survey
    notes(survey.cautions)
    chosen = survey.thresholds(min_precision, save=save)
    _print(chosen, style)
    if save:
        note(f"Saved a confidence for {chosen.to_pandas()['conf'].count():,} of these {len(chosen):,} taxa.")


@app.command()
@step("Rehearsing the survey")
def rehearse(
    run: RunArgument,
    n: Annotated[
        list[int] | None, Option("--n", help="A number of checks to try; by default 100, 250 and 500.")
    ] = None,
    by: Annotated[str | None, Option(help="Rehearse the counts for each value of this column.")] = None,
    level: Level = None,
    count: Counted = None,
    patches: Patches = None,
    samples: Annotated[int, Option(help="How many surveys to play at each size.")] = 200,
    seed: Seed = 0,
    split: Split = None,
    style: Style = "table",
    workspace: WorkspaceOption = None,
) -> None:
    """Simulate surveys on labelled data. This shows how precise a number of checks would make the counts."""
    chosen = open_workspace(workspace).open_run(run).within(split=split)
    notes(chosen.cautions)
    played = chosen.survey.rehearse(
        n or (100, 250, 500), by=by, level=level, count=count, patches=patches, samples=samples, seed=seed
    )
    _print(played, style)


@app.command()
@step("Exporting")
def export(
    run: RunArgument,
    out: Annotated[Path, Argument(help="The file to write.")],
    style: Annotated[Literal["counts", "history", "camtrap-dp"], Option("--format")] = "counts",
    by: By = None,
    rank: Rank = None,
    site: Annotated[str | None, Option(help="The column of sites; by default the one that is named like it.")] = None,
    occasion: Annotated[str | None, Option(help="For a history: day, week, month or a number of days.")] = None,
    utc_offset: Annotated[str | None, Option(help="For Camtrap DP: the cameras' time zone, such as +02:00.")] = None,
    conf: Conf = None,
    split: Split = None,
    taxon: Taxon = None,
    where: Where = None,
    force: Force = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Write counts, a detection history or Camtrap DP. A detection history is for occupancy models."""
    survey = open_workspace(workspace).open_run(run).within(split=split, taxon=taxon, where=where).survey
    notes(survey.cautions)
    notes(
        survey.export(
            out,
            style,
            by=by or (),
            rank=rank,
            site=site,
            occasion=occasion,
            utc_offset=utc_offset,
            conf=conf,
            force=force,
        )
    )


@app.command()
@step("Reading the survey")
def methods(run: RunArgument, workspace: WorkspaceOption = None) -> None:
    """Print a paragraph on the methods, for a paper."""
    print(open_workspace(workspace).open_run(run).survey.methods())
