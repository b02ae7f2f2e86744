"""The command that imports predictions."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from core.cli.common import ThresholdsFrom, WorkspaceOption, note, notes, open_workspace
from core.cli.datasets import BoxFormat, Classes, LabelColumn, SkipInvalid
from core.progress import step


@step("Importing the predictions")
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
    score_column: Annotated[
        str | None, Option(help="The table's column of scores, or none. In YOLO text: last or second.")
    ] = None,
    join_by: Annotated[str | None, Option(help="Join images by id or by name, where both could be meant.")] = None,
    sheet: Annotated[str | None, Option(help="In an Excel workbook, the sheet to read.")] = None,
    label_column: LabelColumn = None,
    score_scale: Annotated[str | None, Option(help="Scores are a probability, percent, softmax or sigmoid.")] = None,
    answers_from: Annotated[str | None, Option(help="For SpeciesNet: ensemble, classifier or detector.")] = None,
    omitted: Annotated[str | None, Option(help="A photo that the file leaves out is empty, or not-reached.")] = None,
    skip_invalid: SkipInvalid = False,
    unlabelled: Annotated[
        bool, Option("--unlabelled", help="There are no labels: make the dataset from the photos that the file names.")
    ] = False,
    images: Annotated[
        Path | None, Option("--images", "--sounds", help="With --unlabelled, the folder of the photos or recordings.")
    ] = None,
    metadata: Annotated[Path | None, Option(help="With --unlabelled, a table with a row a photo.")] = None,
    taxonomy: Annotated[Path | None, Option(help="With --unlabelled, a table with a column a rank.")] = None,
    duration: Annotated[float | None, Option(help="With --unlabelled, the seconds that a recording lasts.")] = None,
    more: Annotated[bool, Option("--more", help="Add the predictions for new items to this run.")] = False,
    thresholds_from: ThresholdsFrom = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Import a model's predictions, and score them."""
    account = open_workspace(workspace).import_predictions(
        dataset,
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
        sheet=sheet,
        label_column=label_column,
        score_scale=score_scale,
        answers_from=answers_from,
        omitted=omitted,
        skip_invalid=skip_invalid,
        unlabelled=unlabelled,
        more=more,
        thresholds_from=thresholds_from,
        images=images,
        metadata=metadata,
        taxonomy=taxonomy,
        duration=duration,
    )
    notes(account)
    note(f"Stored the run '{name}'. Next: `taxonlens metrics {shlex.quote(name)}` or `taxonlens dashboard`.")
