"""Commands that say what a model's mistakes do to occupancy and to activity patterns."""

from typing import Annotated

from typer import Option

from core.cli.common import Style, WorkspaceOption, notes, open_workspace
from core.cli.results import Conf, Level, Rank, RunArgument, Split, Taxon, Where, print_figures
from core.progress import step


@step("Working out the sites")
def sites(
    run: RunArgument,
    column: Annotated[str | None, Option(help="The column of sites; by default the one that is named like it.")] = None,
    conf: Conf = None,
    rank: Rank = None,
    split: Split = None,
    taxon: Taxon = None,
    where: Where = None,
    style: Style = "table",
    workspace: WorkspaceOption = None,
) -> None:
    """List the sites where a taxon is lost or falsely reported."""
    chosen = open_workspace(workspace).open_run(run).within(split=split, taxon=taxon, where=where)
    notes(chosen.cautions)
    print_figures(chosen, chosen.sites(conf, column=column, rank=rank), style)


@step("Working out the activity")
def activity(
    run: RunArgument,
    conf: Conf = None,
    level: Level = None,
    rank: Rank = None,
    split: Split = None,
    taxon: Taxon = None,
    where: Where = None,
    style: Style = "table",
    workspace: WorkspaceOption = None,
) -> None:
    """Compare daily activity by the labels and by the model."""
    chosen = open_workspace(workspace).open_run(run).at_level(level).within(split=split, taxon=taxon, where=where)
    notes(chosen.cautions)
    print_figures(chosen, chosen.activity(conf, rank=rank), style)
