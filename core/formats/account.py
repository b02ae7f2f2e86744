"""Wording for the account that each import gives, and the one rule for rows that cannot be used."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from core.arrays import Array
from core.errors import InputError
from core.formats.doubts import YES, doubt, keyword, worded

TITLES = {
    "answer-table": "a table of answers for whole photos",
    "audacity": "Audacity labels",
    "beetles": "the beetle benchmark's layout",
    "birdnet": "BirdNET's output",
    "camtrap-dp": "a Camtrap DP",
    "class-folders": "a folder for each class",
    "clip-answers": "answers for short sound clips",
    "coco": "COCO JSON",
    "coco-results": "COCO results",
    "cvat": "CVAT XML",
    "file-table": "a table of files",
    "kaleidoscope": "a table for Kaleidoscope",
    "label-studio": "Label Studio JSON",
    "label-table": "a table of labels",
    "labelme": "LabelMe JSON",
    "megadetector": "MegaDetector output",
    "photos": "a folder of photos",
    "predicted": "the names in the predictions",
    "perch": "Perch's output",
    "raven": "Raven selections",
    "sound-folder": "a folder of recordings",
    "sound-table": "a table of spans of sound",
    "speciesnet": "SpeciesNet output",
    "table": "a table of boxes",
    "timelapse": "a table from Timelapse",
    "voc": "Pascal VOC",
    "wildlife-insights": "a download from Wildlife Insights",
    "yolo": "YOLO text",
}
_SHOWN = 5
_FEW_ROWS, _FEW_SHARE = 10, 0.05


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def boxes(count: int) -> str:
    return counted(count, "box", "boxes")


def brief(value: object) -> str:
    """A value from a file, quoted and short enough for a message."""
    text = repr(str(value) if isinstance(value, str) else value)
    return text if len(text) <= 80 else f"{text[:77]}..."


def some(items: Iterable[object], total: int | None = None, *, shown: int = _SHOWN) -> str:
    """The first few items, and how many more there are."""
    if total is None:
        items = list(items)
        total = len(items)
    text = ", ".join(str(item)[:120] for item in islice(items, shown))
    return text if total <= shown else f"{text} and {total - shown:,} more"


def quoted(names: Iterable[object], *, shown: int = _SHOWN) -> str:
    return some(map(brief, names), shown=shown)


def one_of(value: str | None, choices: Sequence[str], flag: str) -> str | None:
    if value is not None and value not in choices:
        text = f"{flag} cannot be {brief(value)}. Choose one of: {', '.join(choices)}."
        raise InputError(worded(text, f"{brief(value)} does not apply to this file.", **{keyword(flag): choices}))
    return value


def too_many(count: int, total: int) -> bool:
    """Whether so many rows are unusable that the file is more likely misread than blemished."""
    return count > 0 and (count == total or (count > _FEW_ROWS and count > _FEW_SHARE * total))


def usable_rows(
    source: Path,
    faults: Mapping[str, Array],
    place: Callable[[int], str],
    notes: list[str],
    *,
    skip_invalid: bool,
    count: Callable[[int], str] = boxes,
) -> Array:
    """Mask of the boxes with none of `faults`. A few faulty ones are named in `notes`; many are refused."""
    faulty = np.zeros(len(next(iter(faults.values()))), dtype=bool)
    findings = []
    for fault, mask in faults.items():
        rows = np.flatnonzero(mask & ~faulty)
        if len(rows):
            findings.append(f"{count(len(rows))} with {fault} ({some((place(int(n)) for n in rows), len(rows))})")
            faulty[rows] = True
    if too_many(int(faulty.sum()), len(faulty)) and not skip_invalid:
        raise InputError(
            doubt(
                f"{source} has, among {count(len(faulty))}, {'; '.join(findings)}.",
                "Correct the file, or pass --skip-invalid to leave them out.",
                skip_invalid=YES,
            )
        )
    notes.extend(f"Left out of {source.name}: {finding}." for finding in findings)
    return ~faulty
