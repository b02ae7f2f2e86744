"""Find the tables about recordings in a file or folder, and choose those that belong together."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from core.errors import InputError
from core.formats import workbook
from core.formats.account import counted, quoted
from core.formats.doubts import YES, doubt
from core.formats.imagefiles import is_folder, is_image, is_sound, stem, walk
from core.formats.recordings.tables import Table, is_about_sound, layout_of

EXPORTED = ".taxonlens.selections.txt"
_SUFFIXES = (".txt", ".csv", ".tsv", ".gz", ".parquet", *workbook.SUFFIXES)
_PROBES = 30
_ENDING = re.compile(
    r"(\.BirdNET\..+|(\.Table\.\d+|\.taxonlens)?([._ -](selections?|labels?|annotations?))?\.[a-z]{3,7}(\.gz)?)$",
    re.IGNORECASE,
)
# BirdNET writes the same detections in as many of these as it is asked for. The first has the most to tell.
_BIRDNET_FILES = (
    *(".birdnet.results.csv", ".birdnet.results.r.csv", ".birdnet.results.kaleidoscope.csv"),
    *(".birdnet.selection.table.txt", ".birdnet.results.txt"),
    *("birdnet_combinedtable.csv", "birdnet_rtable.csv", "birdnet_kaleidoscope.csv", "birdnet_selectiontable.txt"),
)
_LIST_HINT = "a Raven selection table, Audacity labels, BirdNET's output, or a table of file, start, end and label"


@dataclass(frozen=True)
class Found:
    """`others` are the folder's files that are neither such tables nor sounds."""

    tables: list[Table]
    others: list[str]

    def unused_note(self, used: Sequence[Table], source: Path) -> list[str]:
        taken = {table.name for table in used}
        names = [*(table.name for table in self.tables if table.name not in taken), *self.others]
        return [f"Not used in {source.resolve().name}: {counted(len(names), 'file')} ({quoted(names)})."] * bool(names)


def recording_of(table: Table) -> str:
    """The recording after which a table is named."""
    return _ENDING.sub("", table.name)


def birdnet_rank(table: Table) -> int | None:
    """The place of a file's kind among those that BirdNET writes, or None if BirdNET did not name it."""
    name = table.name.lower().removesuffix(".gz")
    return next((n for n, ending in enumerate(_BIRDNET_FILES) if name.endswith(ending)), None)


def is_output(table: Table) -> bool:
    """Whether its name says that it holds a model's detections."""
    return birdnet_rank(table) is not None or table.name.endswith(EXPORTED)


def list_beside(path: Path) -> Path:
    """The list of the recordings that a combined Raven table covers, by which Raven opens them as one sequence."""
    return path.with_suffix(".list.txt")


def is_combined(table: Table) -> bool:
    return (rank := birdnet_rank(table)) is not None and not _BIRDNET_FILES[rank].startswith(".")


def _table(path: Path, name: str, sheet: str | None) -> tuple[Table, bool] | None:
    """The table, and whether the file is blank; None if it is about something else."""
    with suppress(InputError):
        layout, head = layout_of(path, sheet)
        if is_about_sound(layout, head) and (head.strip() or name.lower().endswith(".txt")):
            return Table(path, name, layout, sheet), not head.strip()
    return None


def _candidates(files: Sequence[str]) -> list[str]:
    return [name for name in files if name.lower().endswith(_SUFFIXES) and not stem(name).startswith("~$")]


def recognises(source: Path, sheet: str | None = None) -> bool:
    """Whether a file or folder is about sound recordings, and not about photos."""
    if not is_folder(source):
        found = _table(source, source.name, sheet)
        return found is not None and (not found[1] or _has_sound_beside(source))
    files = list(walk(source))
    sounds, photos = sum(map(is_sound, files)), sum(map(is_image, files))
    if sounds > photos:
        return True
    names = _candidates(files)
    tables = (_table(source / name, name, sheet) for name in names[:_PROBES])
    return photos < len(names) and any(found and not found[1] for found in tables)


def _has_sound_beside(path: Path) -> bool:
    return any(is_sound(own.name) and own.stem == path.stem for own in path.parent.iterdir())


def find_tables(source: Path, sheet: str | None, ignored: Sequence[Path | None] = ()) -> Found:
    """`ignored` are tables that were given as something else, such as the metadata."""
    if not is_folder(source):
        layout, _ = layout_of(source, sheet)
        if not layout.has_spans:
            raise InputError(
                f"{source} has no columns for the start and the end of each row in its recording; its columns are "
                f"{quoted(layout.header, shown=15)}. Give {_LIST_HINT}."
            )
        return Found([Table(source, workbook.file_and_sheet(source)[0].name, layout, sheet)], [])
    given = {workbook.file_and_sheet(path)[0].resolve() for path in ignored if path}
    files = [name for name in walk(source) if not given or is_sound(name) or (source / name).resolve() not in given]
    found = [own for name in _candidates(files) if (own := _table(source / name, name, sheet))]
    sounds = {stem(name).casefold() for name in files if is_sound(name)}
    with_labels = any(table.layout.is_audacity and not blank for table, blank in found)
    # A blank text file says that a recording is silent only where it is plain that it stands for one.
    tables = [
        table
        for table, blank in found
        if not blank
        or birdnet_rank(table) is not None
        or (stem(recording_of(table)).casefold() in sounds if sounds else with_labels)
    ]
    taken = {table.name for table in tables}
    others = [name for name in files if name not in taken and not is_sound(name)]
    for name in _candidates(others):
        if name.lower().endswith((".selections.txt", *_BIRDNET_FILES)):
            find_tables(source / name, sheet)  # Its name says that it is such a table, so its fault must be told.
    return Found(tables, others)


def no_tables(source: Path, *, of_labels: bool = False) -> InputError:
    text = f"{source} holds no table about recordings. Give {_LIST_HINT}"
    advice = (
        "or, for short clips with one label each, use `taxonlens audio run`; "
        "or, if nobody has labelled the recordings, pass --unlabelled."
    )
    return InputError(doubt(f"{text};", advice, unlabelled=YES) if of_labels else f"{text}.")
