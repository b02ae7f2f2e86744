"""The errors that Taxonlens raises on purpose. Each message names the cause and the next step."""

import importlib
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


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install the extra that brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"This needs {module}, which could not be imported ({error}). "
            f'In the Taxonlens folder, run: pip install ".[{extra}]"'
        ) from error
