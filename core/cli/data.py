"""Commands that put data into the workspace, list it and take it out."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from core.cli.common import WorkspaceOption, note, notes, open_store, print_frame, print_json
from core.errors import InputError

Classes = Annotated[Path | None, Option(help="Class names, one a line, for files that hold only class numbers.")]
BoxFormat = Annotated[str | None, Option(help="xywh, xyxy, cxcywh or yxyx, each also with -normalised.")]
SkipInvalid = Annotated[bool, Option("--skip-invalid", help="Go on, however many records are faulty.")]


def add_dataset(
    name: Annotated[str, Argument(help="A name of your choice.")],
    path: Annotated[Path, Argument(help="COCO JSON, data.yaml, a table, or a VOC, YOLO or benchmark folder.")],
    images: Annotated[Path | None, Option(help="Folder of the photos, if they are not beside the labels.")] = None,
    split: Annotated[str | None, Option(help="Take only this split, or give the only one this name.")] = None,
    taxonomy: Annotated[Path | None, Option(help="CSV with a column a rank, top rank first.")] = None,
    max_detections: Annotated[int | None, Option(help="Detections scored an image; 100, or 1000 if dense.")] = None,
    role: Annotated[list[str] | None, Option(help="SPLIT=train|known|shifted|unseen; may be repeated.")] = None,
    classes: Classes = None,
    box_format: BoxFormat = None,
    ignore_difficult: Annotated[bool, Option("--ignore-difficult", help="Treat VOC's difficult as crowd.")] = False,
    skip_invalid: SkipInvalid = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Add labelled images as a dataset."""
    from core.api import managing

    dataset = managing.add_dataset(
        open_store(workspace),
        name,
        path,
        max_detections=max_detections,
        roles={key: value for key, _, value in (pair.partition("=") for pair in role or ())},
        images=images,
        split=split,
        taxonomy=taxonomy,
        classes=classes,
        box_format=box_format,
        ignore_difficult=ignore_difficult,
        skip_invalid=skip_invalid,
    )
    notes(dataset.meta["notes"])
    note(f"Added the dataset '{name}'. Next: `taxonlens run` or `taxonlens import`.")


def relocate(
    name: Annotated[str, Argument(help="The dataset.")],
    folder: Annotated[Path, Argument(help="Where its photos are now.")],
    workspace: WorkspaceOption = None,
) -> None:
    """Point a dataset at images that moved, or were absent."""
    from core.api import managing

    notes(managing.relocate(open_store(workspace).dataset(name), folder))


def import_run(
    dataset: Annotated[str, Argument(help="The dataset that the predictions are for.")],
    path: Annotated[Path, Argument(help="A file or folder of predictions, or classifier records.")],
    name: Annotated[str, Option(help="A name for the run.")],
    split: Annotated[str | None, Option(help="The split that the predictions cover.")] = None,
    class_agnostic: Annotated[bool, Option("--class-agnostic", help="Score boxes without their classes.")] = False,
    label_map: Annotated[Path | None, Option(help="Table joining the model's class names to the dataset's.")] = None,
    classes: Classes = None,
    category_offset: Annotated[int | None, Option(help="Add this to each category id.")] = None,
    box_format: BoxFormat = None,
    score_column: Annotated[str | None, Option(help="In YOLO text, where the confidence is: last or second.")] = None,
    join_by: Annotated[str | None, Option(help="Join images by id or by name, where both could be meant.")] = None,
    skip_invalid: SkipInvalid = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Import a model's predictions, and score them."""
    from core.api import managing

    store = open_store(workspace)
    run = managing.import_run(
        store,
        store.dataset(dataset),
        path,
        name=name,
        split=split,
        class_agnostic=class_agnostic,
        label_map=label_map,
        classes=classes,
        category_offset=category_offset,
        box_format=box_format,
        score_column=score_column,
        join_by=join_by,
        skip_invalid=skip_invalid,
    )
    notes(run.meta["notes"])
    note(f"Stored the run '{name}'. Next: `taxonlens metrics` or `taxonlens dashboard`.")


def list_contents(
    style: Annotated[Literal["table", "json"], Option("--format")] = "table", workspace: WorkspaceOption = None
) -> None:
    """List the datasets and the runs, finished or not."""
    import pandas as pd

    from core.api import managing
    from core.store.unfinished import unfinished_runs

    store = open_store(workspace)
    unfinished = [(run.name, run.dataset, run.state, run.done, run.total) for run in unfinished_runs(store)]
    frames = {
        "datasets": managing.list_datasets(store),
        "runs": managing.list_runs(store),
        "unfinished": pd.DataFrame(unfinished, columns=["run", "dataset", "state", "done", "total"]),
    }
    notes(store.problems())
    if style == "json":
        print_json({name: frame.to_dict("records") for name, frame in frames.items()})
    elif all(frame.empty for frame in frames.values()):
        note(f"{store.folder} is empty. Try `taxonlens demo`, or `taxonlens dataset add`.")
    else:
        for name, frame in frames.items():
            if len(frame):
                shown = frame.drop(columns=["weights_sha256", "created", "seconds"], errors="ignore")
                print_frame(shown.dropna(axis=1, how="all"), title=name.capitalize())


def annotate(
    run: Annotated[str, Argument(help="The run.")],
    group: Annotated[str | None, Option(help="Runs of one group are seeds of one model. '' clears it.")] = None,
    caveat: Annotated[str | None, Option(help="A warning that follows the run into tables. '' clears it.")] = None,
    conf: Annotated[float | None, Option(help="The run's operating confidence.")] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Give a run a seed group, a caveat or an operating confidence."""
    from core.api import managing

    if group is None and caveat is None and conf is None:
        raise InputError("There is nothing to set. Give --group, --caveat or --conf.")
    managing.annotate(open_store(workspace).run(run), group=group, caveat=caveat, conf=conf)


def remove(
    name: Annotated[str, Argument(help="A run, finished or not, or a dataset with its runs.")],
    dataset: Annotated[bool, Option("--dataset", help="Take the dataset, where a run has the same name.")] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask.")] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Remove a run or a dataset. Photos and source files stay."""
    from core.api.removing import plan_removal

    removal = plan_removal(open_store(workspace), name, dataset=dataset)
    if not yes:
        try:
            agreed = typer.confirm(f"Remove {removal.description}?", err=True)
        except typer.Abort:
            agreed = False
        if not agreed:
            raise InputError("Nothing was removed. Answer y, or add --yes.")
    removal.carry_out()
    note(f"Removed {removal.description}.")
