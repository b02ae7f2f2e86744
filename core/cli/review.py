"""Commands about verdicts."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from core.cli.common import Style, WorkspaceOption, note, notes, open_workspace, print_frame
from core.cli.results import Force
from core.errors import InputError
from core.progress import step

app = typer.Typer()
Reviewed = Annotated[str, Argument(help="The reviewed dataset, or an audio run.")]


@app.command()
@step("Applying the verdicts")
def corrections(
    dataset: Reviewed,
    out: Annotated[Path | None, Argument(help="A folder for the corrected files.", show_default=False)] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="List every change, and write nothing.")] = False,
    style: Style = "table",
    force: Force = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Write the labels as your verdicts correct them. They come as COCO files, or a table of photos or clips."""
    from core.handles import review
    from core.handles.workspace import open_reviewed

    if out is None and not dry_run:
        raise InputError("Name a folder for the corrected labels, or add --dry-run to see the changes alone.")
    labels = open_reviewed(open_workspace(workspace), dataset)
    changes = review.changes(labels)
    note(review.summary(changes))
    if style != "table":
        print_frame(changes, style)
    elif dry_run and len(changes):
        print_frame(review.readable(changes))
    if out is None or dry_run:
        note("Nothing was written.")
    else:
        notes(f"Wrote {path}" for path in review.export_corrected(labels, out, force=force))


@app.command()
@step("Applying the verdicts")
def verdicts(
    dataset: Reviewed,
    remove: Annotated[
        list[int] | None, Option("--remove", metavar="ID", help="Take this verdict back. May be repeated.")
    ] = None,
    style: Style = "table",
    workspace: WorkspaceOption = None,
) -> None:
    """List or remove your verdicts. Each is shown with what it does to the labels of its dataset or audio run."""
    from core.handles import review
    from core.handles.workspace import open_reviewed

    labels = open_reviewed(open_workspace(workspace), dataset)
    if remove:
        review.remove(labels, remove)
        note(f"Removed verdict {', '.join(map(str, remove))}.")
    summary = review.summary(review.changes(labels))
    if not remove:
        table = review.verdicts(labels)
        if style != "table":
            print_frame(table, style)
        elif len(table):
            shown = table.loc[:, "id":"time"].dropna(axis=1, how="all")
            print_frame(shown.astype("string").fillna("").loc[:, lambda own: (own != "").any()])
        else:
            summary = f"{review.subject(labels)} has no verdicts. Give some on the dashboard's Review page."
    note(summary)
