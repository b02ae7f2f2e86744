"""Most formats cannot say that their data is drawn, so the samples' files have a notice beside them that does."""

from os.path import isfile, realpath  # which, unlike Path's methods, do not fail on a folder that may not be read
from pathlib import Path

NOTICE = "DRAWN-BY-TAXONLENS.txt"
_TEXT = (
    "A program drew these photos or synthesised these sounds, and their species and sites are invented.\n"
    "The labels, and any filled-in sheet, record what it drew; no person made them.\n"
    "The predictions come from simple models of Taxonlens' own, whatever program's layout they have.\n\n"
    "This file makes Taxonlens say so wherever it shows the data, so keep your own files in another folder.\n"
)
_DEEPEST = 2


def mark_drawn(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / NOTICE).write_text(_TEXT, encoding="utf-8")


def is_drawn(*paths: Path | None) -> bool:
    """Whether any of them is a folder with the notice, or lies just below one. `example/../mine` does not."""
    places = (Path(realpath(path)) for path in paths if path)
    folders = (folder for place in places for folder in (place, *place.parents[:_DEEPEST]))
    return any(isfile(folder / NOTICE) for folder in folders)  # noqa: PTH113
