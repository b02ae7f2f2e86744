"""`taxonlens audio`: score and run audio-language models as BEANS-Zero does."""

import sys
from enum import StrEnum
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from core.cli.common import (
    WorkspaceOption,
    note,
    notes,
    open_workspace,
    print_json,
    progress_bar,
)
from core.cli.inference import Teller, stoppable
from core.cli.results import print_figures
from core.progress import step

if TYPE_CHECKING:
    from core import Run

app = typer.Typer(
    rich_markup_mode=None, help="Score and run audio models, as the BEANS-Zero benchmark does.", no_args_is_help=True
)


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    MARKDOWN = "markdown"
    REFERENCE = "reference"


FormatOption = Annotated[Format, typer.Option("--format", help="reference is the official scorer's JSON.")]
TaskOption = Annotated[
    list[str] | None,
    typer.Option(
        "--task",
        metavar="[COMPONENT=]TASK",
        help="classification, detection or captioning, for components of your own. May be repeated.",
    ),
]
MatchOption = Annotated[
    str | None,
    typer.Option(
        metavar="exact|nearest",
        help="How answers to your own components become labels; else lists and scores are exact, and text is nearest.",
    ),
]
SpiceOption = Annotated[bool, typer.Option(help="Run SPICE on captions, where it is set up.")]


def _tasks(given: list[str] | None) -> dict[str, str]:
    return {component: task for component, _, task in (text.rpartition("=") for text in given or [])}


@app.command()
@step("Scoring the answers")
def score(
    file: Annotated[
        Path, typer.Argument(help="JSON Lines, CSV, Excel or Parquet with dataset_name, prediction and label.")
    ],
    name: Annotated[str | None, typer.Option(help="Name of the run; else the file's name.")] = None,
    task: TaskOption = None,
    match: MatchOption = None,
    clips: Annotated[str | None, typer.Option(help="Where the sound is, as for `audio run`; joined by id.")] = None,
    spice: SpiceOption = True,
    style: FormatOption = Format.TABLE,
    workspace: WorkspaceOption = None,
) -> None:
    """Score a file of a model's answers, and keep it as a run."""
    opened = open_workspace(workspace)
    account = opened.score_audio(file, name=name, tasks=_tasks(task), match=match, clips=clips, spice=spice)
    _report(opened.open_run(account.name), style, Teller())


@app.command()
def run(
    source: Annotated[
        str,
        typer.Argument(help="beans-zero, hf://datasets/OWNER/NAME, Parquet or Arrow files, or a table of clips."),
    ],
    model: Annotated[
        str,
        typer.Argument(help="baseline, qwen2-audio, clap, a Hub name or folder of such a model, or file.py:function."),
    ],
    name: Annotated[str, typer.Option(help="Name of the run. The same command resumes a stopped run.")],
    component: Annotated[list[str] | None, typer.Option(help="Run only this component. May be repeated.")] = None,
    without: Annotated[list[str] | None, typer.Option(help="Leave this component out. May be repeated.")] = None,
    limit: Annotated[int | None, typer.Option(help="Run the first N clips of each component.")] = None,
    task: TaskOption = None,
    match: MatchOption = None,
    fit_on: Annotated[str | None, typer.Option(help="The baseline's examples; else the source's other folds.")] = None,
    prompt: Annotated[str | None, typer.Option(help="Ask this in place of each clip's own prompt.")] = None,
    seconds: Annotated[float | None, typer.Option(help="Cut or pad clips to this length; else the protocol's.")] = None,
    threshold: Annotated[float, typer.Option(help="Score at which a model that gives scores detects a label.")] = 0.5,
    template: Annotated[str, typer.Option(help="How CLAP is told a label.")] = "the sound of {label}",
    max_new_tokens: Annotated[int, typer.Option(min=1, help="Longest answer of a language model.")] = 128,
    batch_size: Annotated[int, typer.Option(help="Clips put to the model at once.")] = 8,
    device: Annotated[str | None, typer.Option(help="cpu, cuda, cuda:N or mps; else the best there is.")] = None,
    weights: Annotated[Path | None, typer.Option(help="Folder that holds the model's files already.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="URL", help="Dask scheduler to spread the run over.")] = None,
    spice: SpiceOption = True,
    style: FormatOption = Format.TABLE,
    workspace: WorkspaceOption = None,
) -> None:
    """Run a model on clips, and keep its scores as a run."""
    opened, say = open_workspace(workspace), Teller()
    with stoppable(), progress_bar(name) as progress:
        opened.run_audio(
            source,
            model,
            name=name,
            components=component,
            without=without,
            limit=limit,
            tasks=_tasks(task),
            match=match,
            fit_on=fit_on,
            prompt=prompt,
            seconds=seconds,
            threshold=threshold,
            template=template,
            max_new_tokens=max_new_tokens,
            batch_size=batch_size,
            device=device,
            weights=weights,
            spice=spice,
            scheduler=scheduler,
            progress=progress,
            note=say,
            arguments=_without_workspace(sys.argv[1:]),
        )
    _report(opened.open_run(name), style, say)


def _without_workspace(words: list[str]) -> list[str]:
    """The command that resumes a run must do so in the workspace that holds it, which may since have been copied."""
    flags = ("--workspace", "-w")
    return [word for before, word in pairwise(["", *words]) if before not in flags and not word.startswith(flags)]


def _report(run: "Run", style: Format, say: Teller) -> None:
    if style == "reference":
        print_json(run.reference())
    else:
        print_figures(run, run.metrics(), style)
    notes(run.cautions)
    say(*run.provenance["notes"])
    note(f"Kept as the run '{run.name}'. `taxonlens metrics` adds intervals; `taxonlens dashboard` shows each clip.")


@app.command()
@step("Choosing a cut-off")
def cutoff(
    run: Annotated[str, typer.Argument(help="An audio run.")],
    component: Annotated[str | None, typer.Option(help="Needed where the run has several.")] = None,
    cut_off: Annotated[int | None, typer.Option(help="Text more edits than this from every label names none.")] = None,
    threshold: Annotated[float | None, typer.Option(help="A label is named where its score reaches this.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Forget the component's setting, or else all.")] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Save, clear or show a run's cut-offs. Everything but the official report uses them."""
    from core.errors import InputError
    from core.handles import abilities, summaries

    chosen = open_workspace(workspace).open_run(run)
    if not abilities.on_clips(chosen):
        raise InputError(f"'{run}' is a {chosen.description} run, not an audio run. Choose one from `taxonlens list`.")
    if clear and (cut_off is not None or threshold is not None):
        raise InputError("--clear forgets a setting, and cannot save one too. Leave one of them out.")
    chosen.within(split=component).annotate(cut_off=cut_off, threshold=threshold, clear_thresholds=clear)
    print("\n".join(summaries.saved_reading(chosen)) or f"'{run}' has no saved cut-off.")


@app.command("setup-spice")
def setup_spice(
    java: Annotated[
        str | None, typer.Option(help="A Java from 8 to 13; else JAVA_HOME's, else the one on PATH.")
    ] = None,
    spice: Annotated[Path | None, typer.Option(help="Folder with spice-1.0.jar; else pycocoevalcap's.")] = None,
    corenlp: Annotated[
        str | None, typer.Option(help="CoreNLP 3.6.0 as a zip file, folder or URL; else it is fetched from Stanford.")
    ] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Set up SPICE, a Java program that scores captions."""
    with progress_bar("CoreNLP, in bytes") as progress:
        ready = open_workspace(workspace).setup_spice(java=java, spice=spice, corenlp=corenlp, progress=progress)
    print(ready)
