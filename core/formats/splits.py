"""Tell a dataset's splits from the names of its folders and files."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from core.errors import InputError
from core.formats.account import brief, quoted
from core.formats.imagefiles import FileIndex
from core.formats.options import DEFAULT_SPLIT
from core.formats.text import read_text

SPLIT_NAMES = ("train", "training", "val", "valid", "validation", "test", "testing")
_Value = TypeVar("_Value")


def split_in(names: Sequence[str]) -> str | None:
    """The first of these names that is a split's, as `val` or `val2017` is."""
    words = (re.sub(r"\d{4}$", "", name.lower()) for name in names)
    return next((word for word in words if word in SPLIT_NAMES), None)


def chosen(splits: Mapping[str, _Value], split: str | None, source: Path) -> dict[str, _Value]:
    """All the splits, or the one that was asked for."""
    if split is not None and split not in splits:
        raise InputError(f"{source} has no split {brief(split)}. Give --split one of: {quoted(splits)}.")
    return {name: value for name, value in splits.items() if split in (None, name)}


def split_lists(paths: Iterable[Path]) -> dict[str, Path]:
    """Those of these text files that are named after a split, as `train.txt` or `Validation.txt` is."""
    lists = {path.stem.lower(): path for path in paths}
    return {name: lists[name] for name in SPLIT_NAMES if name in lists}


def listed_in(path: Path, files: Mapping[str, str]) -> tuple[list[str], list[str]]:
    """The annotation files whose images a list names, and its other lines. `files` gives each one's image."""
    lines = list(dict.fromkeys(filter(None, map(str.strip, read_text(path).split("\n")))))
    candidates = FileIndex(files.values()).candidates(lines)
    wanted = {rows[0] for rows in candidates if len(rows) == 1}
    others = [line for line, rows in zip(lines, candidates, strict=True) if len(rows) != 1]
    return [name for n, name in enumerate(files) if n in wanted], others


def by_folder(files: Sequence[str], split: str | None, source: Path) -> dict[str, list[str]]:
    """Relative paths by the split whose folder they lie in, so that training images are not scored with the rest."""
    groups: dict[str | None, list[str]] = {}
    for path in files:
        groups.setdefault(split_in(path.split("/")[:-1]), []).append(path)
    named = {name: groups[name] for name in SPLIT_NAMES if name in groups}
    if not named:
        return {split or DEFAULT_SPLIT: list(files)}
    if None in groups and split not in named:
        raise InputError(
            f"{source} has files in the folders of splits ({', '.join(named)}) and outside them "
            f"({quoted(groups[None])}). Move those into a split, or pick one with --split."
        )
    return chosen(named, split, source)
