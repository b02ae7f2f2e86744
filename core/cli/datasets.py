"""Commands that add a dataset, and point it at its photos."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from core.cli.common import WorkspaceOption, note, notes, open_workspace
from core.progress import step

Classes = Annotated[Path | None, Option(help="Class names, one a line, for files that hold only class numbers.")]
BoxFormat = Annotated[str | None, Option(help="xywh, xyxy, cxcywh or yxyx, each also with -normalised.")]
Sheet = Annotated[str | None, Option(help="The sheet to read, if an Excel workbook has several.")]
LabelColumn = Annotated[str | None, Option(help="In a table, the column that names the taxon.")]
SkipInvalid = Annotated[bool, Option("--skip-invalid", help="Go on, however many records are faulty.")]


@step("Adding the dataset")
def add_dataset(
    name: Annotated[str, Argument(help="A name of your choice.")],
    path: Annotated[Path, Argument(help="The labels, in any known format; or the photos, with --unlabelled.")],
    images: Annotated[
        Path | None,
        Option("--images", "--sounds", help="Folder of the photos or recordings, if not beside the labels."),
    ] = None,
    split: Annotated[str | None, Option(help="Take only this split, or give the only one this name.")] = None,
    taxonomy: Annotated[Path | None, Option(help="Table with a column a rank, top rank first.")] = None,
    metadata: Annotated[Path | None, Option(help="Table with a row a photo: file_name, site, season...")] = None,
    group_by: Annotated[
        str | None, Option(help="The column, such as the site, whose values are the units of intervals; or none.")
    ] = None,
    max_detections: Annotated[int | None, Option(help="Detections scored an image; 100, or 1000 if dense.")] = None,
    role: Annotated[list[str] | None, Option(help="SPLIT=train|known|shifted|unseen; may be repeated.")] = None,
    classes: Classes = None,
    box_format: BoxFormat = None,
    sheet: Sheet = None,
    label_column: LabelColumn = None,
    whole_images: Annotated[bool, Option("--whole-images", help="Keep only which taxa each photo holds.")] = False,
    sequence_gap: Annotated[float | None, Option(help="Seconds between two sequences of a camera; 60.")] = None,
    duration: Annotated[
        float | None, Option(help="Seconds that a recording lasts, if its file is not at hand.")
    ] = None,
    ignore_difficult: Annotated[
        bool, Option("--ignore-difficult", help="Do not score what VOC marks as difficult.")
    ] = False,
    skip_invalid: SkipInvalid = False,
    unlabelled: Annotated[bool, Option("--unlabelled", help="Photos without labels: a folder, or a table.")] = False,
    more: Annotated[bool, Option("--more", help="Add what is new in PATH to this unlabelled dataset.")] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Add photos or recordings, with or without labels."""
    account = open_workspace(workspace).add_dataset(
        name,
        path,
        max_detections=max_detections,
        roles={key: value for key, _, value in (pair.partition("=") for pair in role or ())},
        images=images,
        split=split,
        taxonomy=taxonomy,
        metadata=metadata,
        group_by=group_by,
        sheet=sheet,
        classes=classes,
        box_format=box_format,
        label_column=label_column,
        whole_images=whole_images,
        sequence_gap=sequence_gap,
        duration=duration,
        ignore_difficult=ignore_difficult,
        skip_invalid=skip_invalid,
        unlabelled=unlabelled,
        more=more,
    )
    notes(account)
    if more:
        note("To bring a run up to date, repeat its `taxonlens run`, or give `taxonlens import --more`.")
        return
    note(f"Added the dataset '{name}'. Next: `taxonlens run` or `taxonlens import`.")


@step("Looking for the files")
def relocate(
    name: Annotated[str, Argument(help="The dataset.")],
    folder: Annotated[Path, Argument(help="Where its photos are now.")],
    workspace: WorkspaceOption = None,
) -> None:
    """Say where a dataset's photos or recordings are now."""
    notes(open_workspace(workspace).relocate(name, folder))
