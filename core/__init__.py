"""Taxonlens: run or import a species-recognition model, score it and store every outcome.

The names in `__all__` are the whole public API; docs/python.md describes them. Every other module is internal.
"""

from typing import TYPE_CHECKING, Any

from core.errors import InputError, MissingExtraError, ModelError, NotFoundError, TaxonlensError, WorkspaceError

if TYPE_CHECKING:
    from core.api.workspace import Workspace

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "MissingExtraError",
    "ModelError",
    "NotFoundError",
    "TaxonlensError",
    "Workspace",
    "WorkspaceError",
    "__version__",
]


def __getattr__(name: str) -> Any:
    # On first use, so that `taxonlens --help` need not import pandas.
    if name == "Workspace":
        from core.api.workspace import Workspace

        return Workspace
    raise AttributeError(f"module 'core' has no attribute '{name}'")
