"""The errors that Taxonlens raises on purpose. Each message names the cause and the next step."""

import importlib
import sys
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType


class TaxonlensError(Exception):
    """Base of every error that is the user's to fix, and so is shown without a traceback."""


class InputError(TaxonlensError):
    """A file or an option cannot be used as it is."""


class NotFoundError(TaxonlensError):
    """No dataset, run, split or model has that name."""


class WorkspaceError(TaxonlensError):
    """The workspace cannot be read or written."""


class ModelError(TaxonlensError):
    """A model cannot be fetched, loaded or run."""


class MissingExtraError(TaxonlensError):
    """An optional dependency is not installed."""


def is_interruption(error: BaseException) -> bool:
    """Whether it came of Ctrl-C. DuckDB turns a signal that arrives during a statement into an error of its own."""
    return isinstance(error, KeyboardInterrupt) or (type(error) is RuntimeError and str(error) == "Query interrupted")


def _pip_install() -> str:
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    # An environment that uv made has no pip of its own.
    return f"{python} -m pip install" if find_spec("pip") else f"uv pip install --python {python}"


def how_to_install(extra: str) -> str:
    """A sentence with the command that adds an extra to this very environment, with or without a checkout."""
    root = Path(__file__).parents[1]
    if (root / "pyproject.toml").is_file():
        return f'In {root}, run `{_pip_install()} -e ".[{extra}]"`.'
    # pip reads the extra from the installed copy, and so needs no source for Taxonlens itself.
    return f'Run `{_pip_install()} "taxonlens[{extra}]"`.'


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install the extra that brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        if "libGL" in str(error):  # Ultralytics asks for the OpenCV that needs a desktop's libraries
            step = f"Run `{_pip_install()} --force-reinstall --no-deps opencv-python-headless`."
        else:
            step = how_to_install(extra)
        raise MissingExtraError(f"This needs {module}, which could not be imported ({error}). {step}") from error
