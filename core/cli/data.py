"""Commands that list what the workspace holds, annotate it, take it out and bring it back."""

import shlex
from typing import Annotated

from typer import Argument, Option

from core.cli.common import (
    Style,
    TableOrJson,
    ThresholdsFrom,
    WorkspaceOption,
    confirm,
    note,
    notes,
    open_workspace,
    print_frame,
    print_json,
    write,
)
from core.cli.remembering import remembered
from core.errors import InputError
from core.progress import step

TheDataset = Annotated[bool, Option("--dataset", help="Take the dataset, where a run has the same name.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask.")]


@remembered()
@step("Opening the workspace")
def list_contents(style: TableOrJson = "table", workspace: WorkspaceOption = None) -> None:
    """List the datasets, the runs, finished or not, and the bin."""
    from core.handles import contents

    opened = open_workspace(workspace)
    held = contents.of(opened)
    notes(opened.problems())
    if style == "json":
        print_json(held)
    elif any(held.values()):
        write(contents.as_text(held))
    else:
        note(f"{opened.folder} is empty. Try `taxonlens demo`, or `taxonlens dataset add`.")


@step("Saving the settings")
def annotate(
    run: Annotated[str, Argument(help="The run.")],
    group: Annotated[str | None, Option(help="Runs of one group are seeds of one model. '' clears it.")] = None,
    caveat: Annotated[str | None, Option(help="A warning that follows the run into tables. '' clears it.")] = None,
    conf: Annotated[float | None, Option(help="The run's operating confidence.")] = None,
    rank_thresholds: Annotated[
        str | None, Option(metavar="T,T,...", help="A classifier's threshold at each rank, top rank first.")
    ] = None,
    thresholds_from: ThresholdsFrom = None,
    clear_thresholds: Annotated[
        bool, Option("--clear-thresholds", help="Forget every saved confidence, threshold and cut-off.")
    ] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Save thresholds, a caveat or a group for a run."""
    if all(own is None for own in (group, caveat, conf, rank_thresholds, thresholds_from)) and not clear_thresholds:
        raise InputError(
            "There is nothing to set. Give --group, --caveat, --conf, --rank-thresholds, --thresholds-from or "
            "--clear-thresholds."
        )
    try:
        by_rank = None if rank_thresholds is None else [float(own) for own in rank_thresholds.split(",")]
    except ValueError:
        raise InputError(
            f"--rank-thresholds cannot be '{rank_thresholds}'. Give a number for each rank, as in 0.5,0.7,0.9."
        ) from None
    chosen = open_workspace(workspace).open_run(run)
    if thresholds_from is not None:
        if clear_thresholds:
            raise InputError("--clear-thresholds would drop what --thresholds-from brings. Give one of them.")
        notes(chosen.take_thresholds(thresholds_from))
    chosen.annotate(group=group, caveat=caveat, conf=conf, rank_thresholds=by_rank, clear_thresholds=clear_thresholds)


def remove(
    name: Annotated[str, Argument(help="A run, be it finished, unfinished or damaged, or a dataset with its runs.")],
    dataset: TheDataset = False,
    yes: Yes = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Move a run or a dataset to the bin. Photos and source files stay."""
    from core.handles.removals import plan_removal

    removal = plan_removal(open_workspace(workspace), name, dataset=dataset)
    if not yes:
        confirm(f"Remove {removal.description}?", "Nothing was removed.")
    removal.carry_out()
    note(f"Removed {removal.description}.")
    note(f"`taxonlens restore {shlex.quote(name)}` brings it back, until `taxonlens purge` empties the bin.")


def restore(
    name: Annotated[str, Argument(help="What was last removed under this name, or an id from `taxonlens list`.")],
    dataset: TheDataset = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Bring a run or a dataset back from the bin. Its verdicts and settings come with it."""
    note(f"Restored {open_workspace(workspace).restore(name, dataset=dataset)}.")


def purge(
    name: Annotated[str | None, Argument(help="A name or an id in the bin. By default, everything there.")] = None,
    dataset: TheDataset = False,
    yes: Yes = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Delete what is in the bin, for good."""
    from core.handles.removals import plan_purge

    plan = plan_purge(open_workspace(workspace), name, dataset=dataset)
    if not (doomed := "; ".join(plan.descriptions)):
        note("There is nothing to purge.")
        return
    if not yes:
        confirm(f"Delete {doomed}? This cannot be undone.", "Nothing was deleted.")
    plan.carry_out()
    note(f"Deleted {doomed}.")


@step("Running the query")
def sql(
    query: Annotated[str, Argument(help="DuckDB SQL. SHOW TABLES lists what there is.")],
    style: Style = "table",
    force: Annotated[bool, Option("--force", help="Let the query replace a file.")] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Query every run's results with SQL."""
    opened = open_workspace(workspace)
    notes(opened.problems())
    print_frame(opened.sql(query, force=force), style)
