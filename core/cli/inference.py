"""The commands that run and fit models, list them and fetch the benchmark."""

import math
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from core.cli.common import (
    Style,
    ThresholdsFrom,
    WorkspaceOption,
    note,
    notes,
    open_workspace,
    print_frame,
    progress_bar,
)
from core.errors import is_interruption


def _option(*names: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, show_default=False, metavar=metavar)


Device = Annotated[str | None, _option(help="cpu, cuda, cuda:N or mps; by default the best.")]


@contextmanager
def stoppable(message: str = "Stopped.") -> Iterator[None]:
    """On Ctrl-C, say what the run loop kept, or else `message`, and exit as a shell expects."""
    try:
        yield
    except (KeyboardInterrupt, RuntimeError) as stop:
        if not is_interruption(stop):
            raise
        note(message if isinstance(stop, RuntimeError) else str(stop) or message)
        raise typer.Exit(130) from None


class Teller:
    """Prints a run's notes as they come, and afterwards the ones that it has not printed."""

    def __init__(self) -> None:
        self._said: set[str] = set()

    def __call__(self, *messages: str) -> None:
        notes([message for message in messages if message not in self._said])
        self._said.update(messages)


def run(
    dataset: Annotated[str, typer.Argument(help="A dataset of the workspace, or a folder of photos without labels.")],
    model: Annotated[
        str,
        typer.Argument(
            help="A name from `taxonlens models`, an Ultralytics .pt or .onnx file, a transformers or timm folder or "
            "Hub name, a fitted classifier, or file.py:function."
        ),
    ],
    name: Annotated[str, _option(help="Name of the run.")],
    splits: Annotated[
        list[str] | None, _option("--split", metavar="SPLIT", help="Repeatable; by default all but training.")
    ] = None,
    limit: Annotated[int | None, _option(help="Run only the first images of each split, this many in all.")] = None,
    sample: Annotated[int | None, _option(help="Run only this many images, drawn at random.")] = None,
    seed: Annotated[int | None, _option(help="Seed of --sample (0).")] = None,
    retry_failed: Annotated[
        bool, _option("--retry-failed", help="Try the failed images of this finished run again.")
    ] = False,
    tile: Annotated[int | None, _option(help="Side of a tile in pixels; 0 for none.")] = None,
    overlap: Annotated[float | None, _option(help="Share of a tile that overlaps (0.2).")] = None,
    imgsz: Annotated[int | None, _option(help="Longer side of the network's input.")] = None,
    conf: Annotated[float | None, _option(help="Lowest detector score to keep.")] = None,
    max_detections: Annotated[int | None, _option(help="Most boxes to keep an image.")] = None,
    prompts: Annotated[
        list[str] | None,
        _option(
            "--prompt",
            metavar="TEXT",
            help="What a zero-shot detector looks for, or a CLIP template with {}; repeatable.",
        ),
    ] = None,
    end_to_end: Annotated[bool, _option("--end-to-end", help="Use the end-to-end head of YOLO26 or YOLOv10.")] = False,
    classifier: Annotated[str | None, _option(help="Name each box with this classifier.")] = None,
    crops: Annotated[
        bool, _option("--crops", help="MODEL is your own function, and classifies labelled boxes.")
    ] = False,
    operating_point: Annotated[
        str | None, _option(help="Share of known specimens to accept: 0.90, 0.95 or 0.99; by default the model's own.")
    ] = None,
    thresholds_from: ThresholdsFrom = None,
    classifier_weights: Annotated[Path | None, _option(help="As --weights, for the classifier.")] = None,
    label_map: Annotated[Path | None, _option(help="CSV or JSON from the model's classes to the dataset's.")] = None,
    class_agnostic: Annotated[bool, _option("--class-agnostic", help="Ignore the classes.")] = False,
    window: Annotated[float | None, _option(help="For recordings: the seconds that are heard at a time (3).")] = None,
    hop: Annotated[
        float | None, _option(help="Seconds from one window's start to the next's; by default --window.")
    ] = None,
    fit_on: Annotated[
        str | None, _option(help="Examples for the audio baseline: labelled recordings, or a table of clips.")
    ] = None,
    device: Device = None,
    path: Annotated[
        Literal["fast", "reference"] | None,
        _option(help="fast takes short cuts; reference runs it as its makers do."),
    ] = None,
    weights: Annotated[Path | None, _option(help="Folder with the weights, in place of the Hub.")] = None,
    scheduler: Annotated[str | None, _option(help="Run on this Dask scheduler's workers.", metavar="URL")] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Run a model over a dataset and score it. The same command resumes a run that was stopped."""
    options = {key: value for key, value in locals().items() if key != "workspace"}
    opened, say = open_workspace(workspace), Teller()
    with stoppable(), progress_bar("Running") as progress:
        account = opened.run(**options, progress=progress, note=say)
    say(*account)
    seconds = opened.provenance(name)["seconds"]
    note(f"Saved the run '{name}' ({seconds:.1f} s). Its scores: {_command('metrics', name)}")


def _command(*words: str) -> str:
    return shlex.join(["taxonlens", *words])


def fit(
    dataset: Annotated[str, typer.Argument(help="A dataset with a training split.")],
    name: Annotated[str | None, _option(help="Keep it in the workspace, where this name works as a MODEL.")] = None,
    out: Annotated[Path | None, _option(help="Keep it in this folder instead.")] = None,
    splits: Annotated[
        list[str] | None, _option("--split", metavar="SPLIT", help="Repeatable; by default every training split.")
    ] = None,
    exclude: Annotated[
        list[str] | None, _option(metavar="TAXON", help="A taxon of any rank to leave out; repeatable.")
    ] = None,
    backbone: Annotated[
        str | None, _option(help="Hub name or folder of an image encoder (facebook/dinov2-small).")
    ] = None,
    resolution: Annotated[int | None, _option(help="Side of the backbone's input in pixels (224).")] = None,
    max_per_taxon: Annotated[int | None, _option(help="Most crops to use of one taxon (200).")] = None,
    replace: Annotated[bool, _option("--replace", help="Overwrite a classifier of that name.")] = False,
    device: Device = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Fit a classifier that stops where it is unsure."""
    options = {key: value for key, value in locals().items() if key != "workspace"}
    with stoppable("Stopped. Nothing was saved."), progress_bar("Crops") as progress:
        from core.handles.launches import fitted_ranks

        folder = open_workspace(workspace).fit(**options, progress=progress, note=note)
    print_frame(fitted_ranks(folder))
    note(f"Saved in {folder}. Test it: {_command('run', dataset, name or str(out), '--name', 'RUN')}")


def models(
    style: Style = "table",
    workspace: WorkspaceOption = None,
) -> None:
    """List the models that run by name, with their licences."""
    listed = open_workspace(workspace).models()
    print_frame(listed.drop(columns=["source", "task"]) if style == "table" else listed, style)


def fetch(
    benchmark: Annotated[str, typer.Argument(help="beetles: the Bark and Ambrosia Beetle Detection Benchmark.")],
    splits: Annotated[
        list[str] | None,
        _option(
            "--split",
            metavar="SPLIT",
            help="train, iid_test, inat_test or semantic_ood; repeatable. By default all: 27 GB.",
        ),
    ] = None,
    annotations_only: Annotated[
        bool, _option("--annotations-only", help="No images; enough to score predictions.")
    ] = False,
    folder: Annotated[Path | None, _option(help="Download here, not into the workspace.")] = None,
    name: Annotated[str | None, _option(help="Name of the dataset (beetles).")] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Download a benchmark and add it as a dataset. The same command fetches only what is missing."""
    options = {key: value for key, value in locals().items() if key != "workspace"}
    opened = open_workspace(workspace)
    with stoppable("Stopped. The same command fetches what is missing."), progress_bar("Megabytes") as bar:

        def progress(done: int, total: int | None) -> None:
            bar(math.ceil(done / 1e6), total and math.ceil(total / 1e6))

        name = opened.fetch(**options, progress=progress, note=note).name
    images, specimens = opened.datasets().set_index("dataset").loc[name, ["images", "specimens"]]
    note(f"The dataset '{name}' has {images:,} images and {specimens:,} specimens.")
