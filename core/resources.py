"""Locate the files that ship with Taxonlens."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent


def data_path(name: str) -> Path:
    """Path of a shipped file. A wheel carries `data/` inside `core`; a checkout has it beside `core`."""
    installed = _PACKAGE / "data"
    return (installed if installed.is_dir() else _PACKAGE.parent / "data") / name
