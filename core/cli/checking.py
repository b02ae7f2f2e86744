"""The command that checks a dataset itself."""

from typing import Annotated, Literal

from typer import Argument, Option

from core.cli.common import (
    WorkspaceOption,
    note,
    notes,
    open_workspace,
    print_frame,
    print_json,
    progress_bar,
)
from core.progress import step

_ROWS = 20


@step("Checking the dataset")
def check(
    name: Annotated[str, Argument(help="The dataset.")],
    style: Annotated[Literal["table", "json"], Option("--format", help="json lists every finding.")] = "table",
    workspace: WorkspaceOption = None,
) -> None:
    """Find near-copies and other faults. These include leaks from training, rare taxa and unreadable photos."""
    dataset = open_workspace(workspace).open_dataset(name)
    with progress_bar("Checking photos") as progress:
        found = dataset.check(progress=progress)
    if style == "json":
        print_json(found.to_dict())
    else:
        tables = {
            "Near-copies": found.twins[["split", "file_name", "twin_split", "twin_file_name", "labels_differ"]],
            "Shared with training": found.shared,
            "Too rare to score": found.rare,
            "Unreadable photos": found.unreadable.drop(columns="image_id"),
        }
        for title, table in tables.items():
            if len(table):
                more = f" (the first {_ROWS} of {len(table):,}; --format json lists all)" * (len(table) > _ROWS)
                print_frame(table.head(_ROWS), title=title + more)
        print(flush=True)
    notes([*dataset.cautions, *found.notes])
    note(found.advice)
