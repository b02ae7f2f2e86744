"""The `taxonlens` command: thin wrappers over the public handles, which each command imports only when it runs."""

import atexit
import gc
import os
import sys
from collections.abc import Callable
from typing import Annotated

import typer

import core
from core.cli import (
    audio,
    checking,
    data,
    datasets,
    decisions,
    ecology,
    example,
    importing,
    inference,
    results,
    review,
    serving,
    survey,
    waiting,
)
from core.cli.common import note
from core.errors import TaxonlensError, is_interruption

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
dataset_app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Add photos or recordings, or check them.")
dataset_app.command("add")(datasets.add_dataset)
dataset_app.command("check")(checking.check)
dataset_app.command("fetch")(inference.fetch)
dataset_app.command("relocate")(datasets.relocate)

_COMMANDS: dict[str, Callable[..., None]] = {
    "demo": serving.demo,
    "example": example.example,
    "dashboard": serving.dashboard,
    "import": importing.import_run,
    "run": inference.run,
    "fit": inference.fit,
    "models": inference.models,
    "metrics": results.metrics,
    "slices": results.slices,
    "sites": ecology.sites,
    "activity": ecology.activity,
    "tables": results.tables,
    "threshold": decisions.threshold,
    "compare": decisions.compare,
    "report": decisions.report,
    "export": results.export,
    "sql": data.sql,
    "list": data.list_contents,
    "annotate": data.annotate,
    "remove": data.remove,
    "restore": data.restore,
    "purge": data.purge,
}
for _name, _command in _COMMANDS.items():
    app.command(_name)(_command)
app.add_typer(review.app)
app.add_typer(dataset_app, name="dataset")
app.add_typer(survey.app, name="survey")
app.add_typer(audio.app, name="audio")


@app.callback(invoke_without_command=True)
def _root(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
    workspace: Annotated[
        str | None, typer.Option("--workspace", "-w", help="Workspace folder for the command.")
    ] = None,
) -> None:
    """Decide whether to trust a species-recognition model. Start with: taxonlens demo"""
    if version:
        print(core.__version__)
        raise typer.Exit
    if workspace:
        os.environ["TAXONLENS_HOME"] = workspace


def main() -> None:
    for stream in (sys.stdout, sys.stderr):  # a Windows pipe cannot encode every taxon's name
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors="replace")
    # Importing NumPy, pandas and Numba makes a million lasting objects, which the collector need not keep visiting.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    sys.setswitchinterval(0.001)  # so that a thread which feeds DuckDB does not wait long behind an import
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")  # idle BLAS threads would spin on a core for 0.1 s
    try:
        with waiting.shown():
            app(prog_name="taxonlens")
    except TaxonlensError as error:
        note(f"Error: {error}")
        sys.exit(1)
    except OSError as error:
        place = f": {error.filename}" if error.filename else ""
        note(f"Error: {error.strerror or error}{place}. Check the path, your permissions and the system's limits.")
        sys.exit(1)
    except RuntimeError as error:
        if not is_interruption(error):
            raise
        sys.exit(130)
    except MemoryError:
        note("Error: Out of memory; nothing stored was changed. Free some, or take one --split at a time.")
        sys.exit(1)
