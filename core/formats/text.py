"""The one decoder of text and CSV, in whatever way an editor or a spreadsheet saved them."""

import codecs
import csv
import io
import re
import stat
from array import array
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from core.errors import InputError
from core.formats.account import brief, quoted
from core.limits import MAX_FILE_BYTES

Column = str | Sequence[str]

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive or an Excel workbook. Unpack it, or save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Save the sheet as CSV",
    b"```": "wrapped in a Markdown code fence. Remove its first and last lines",
    b"version https://git-lfs": "a Git LFS pointer, not the file itself. Run git lfs pull",
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
}
_SEPARATORS = ",;\t|"
_HEADER_ROWS = 50
_CHUNK_ROWS = 500


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    """Byte by byte, so that a UTF-8 file with one line from a Windows program keeps the rest of its letters."""
    if not isinstance(error, UnicodeDecodeError):
        raise error
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("windows_1252", _as_windows_1252)


def read_bytes(path: Path, count: int = -1, *, last: bool = False, limit: int = MAX_FILE_BYTES) -> bytes:
    """The file's bytes, or its first or `last` `count`. A file larger than `limit` is refused unread."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise InputError(f"{path} is not an ordinary file. Give the path of a file.")
        if status.st_size > limit:
            raise InputError(
                f"{path} has {status.st_size:,} bytes, over the limit of {limit:,} for such a file. "
                "Check that it is the right file, or split it."
            )
        with path.open("rb") as file:
            file.seek(max(status.st_size - count, 0) if last else 0)
            return file.read(count)
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist. Check the path.") from error
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read ({error}). Check the path and its permissions.") from error


def _encoding(data: bytes) -> str:
    for mark, name in _MARKS:
        if data.startswith(mark):
            return name
    even, odd = data[:200:2], data[1:200:2]
    if odd.count(0) > len(odd) / 2 > even.count(0):
        return "utf-16-le"
    if even.count(0) > len(even) / 2 > odd.count(0):
        return "utf-16-be"
    return "utf-8"


def decode(data: bytes, path: Path) -> str:
    """UTF-8, UTF-16, UTF-32 or Windows-1252, with every kind of line end turned into a line feed."""
    for start, kind in _NOT_TEXT.items():
        if data.startswith(start):
            raise InputError(f"{path} is {kind}.")
    encoding = _encoding(data)
    text = data.decode(encoding, "windows_1252" if encoding == "utf-8" else "replace")
    text = text.lstrip("\ufeff").rstrip("\x1a")
    if "\0" in text:
        raise InputError(
            f"{path} is not a text file, or is damaged: it holds zero bytes. Check that it is the right one."
        )
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def read_text(path: str | Path, *, limit: int = MAX_FILE_BYTES) -> str:
    return decode(read_bytes(Path(path), limit=limit), Path(path))


def header_key(name: str) -> str:
    """A column's name without case, spaces, punctuation or a Darwin Core prefix."""
    return re.sub(r"[\W_]+", "", re.sub(r"^\s*(dwc:|https?://\S*/)", "", name.casefold()))


def _spellings(column: Column) -> list[str]:
    return [column] if isinstance(column, str) else list(column)


def name_columns(
    path: Path, header: Sequence[str], required: Sequence[Column], optional: Sequence[Column]
) -> list[str]:
    """The header, with each wanted column under the first of its spellings."""
    keys = [header_key(name) for name in header]
    names = list(header)
    for column in (*required, *optional):
        spellings = _spellings(column)
        key = next((key for key in map(header_key, spellings) if key in keys), None)
        if key is None and column in required:
            raise InputError(
                f"{path} has no column {quoted(spellings[:1])}; its columns are {quoted(header, shown=15)}. "
                f"Name one of them {' or '.join(spellings[:3])}."
            )
        if key is not None:
            if keys.count(key) > 1:
                raise InputError(
                    f"{path} has more than one column {brief(header[keys.index(key)])}. Remove all but one."
                )
            names[keys.index(key)] = spellings[0]
    return [name if name and name not in names[:n] else f"column {n + 1}" for n, name in enumerate(names)]


def _rows(
    data: bytes, separator: str, path: Path, *, strict: bool, trim: bool = True
) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with the line on which it starts."""
    lines = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="\n")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=trim, strict=strict)
    line = 1
    try:
        for row in reader:
            cells = list(map(str.strip, row))
            if any(cells):
                yield line, cells if trim else row
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise InputError(f"{path}, line {line}: {error}. Check that each quotation mark is closed.") from error


def _find_header(data: bytes, path: Path, wanted: Sequence[Column]) -> tuple[str, int]:
    """The separator and the header's line: the row with most wanted names, or else the first of full width."""
    known = {header_key(name) for column in wanted for name in _spellings(column)}
    candidates = []
    for separator in _SEPARATORS:
        rows = list(islice(_rows(data, separator, path, strict=False), _HEADER_ROWS))
        widths = [sum(map(bool, cells)) for _, cells in rows]
        usual = sorted(widths)[len(widths) // 2] if widths else 0
        for (line, cells), width in zip(rows, widths, strict=True):
            named = len(known.intersection(map(header_key, cells)))
            full = width >= max(usual - 1, min(usual, 2))
            candidates.append(((named if full or named > 1 else 0, usual, full, -line), separator, line))
    if not candidates:
        raise InputError(f"{path} is empty. It should hold a header and then one row a line.")
    return max(candidates, key=lambda candidate: candidate[0])[1:]


def read_table(
    path: str | Path, required: Sequence[Column] = (), optional: Sequence[Column] = (), *, verbatim: Sequence[str] = ()
) -> pd.DataFrame:
    """A CSV file as stripped text, indexed by line number. A blank cell is "", and "NA" or "None" stay text.

    A wanted column is a name or a list of spellings. It is found whatever its case and punctuation, and comes back
    under its first spelling. Title rows, blank rows and repeats of the header are passed over. The file's
    own header is in `attrs["header"]`. The columns named in `verbatim` keep their white space.
    """
    path = Path(path)
    data = read_text(path).encode()
    separator, first = _find_header(data, path, [*required, *optional])
    start = 0
    for _ in range(first - 1):
        start = data.index(b"\n", start) + 1
    rows = _rows(b"\n" * (first - 1) + data[start:], separator, path, strict=True, trim=not verbatim)
    header = [cell.strip() for cell in next(rows)[1]]
    while not header[-1]:
        header.pop()
    names, width = name_columns(path, header, required, optional), len(header)
    untrimmed = {n for n, name in enumerate(names) if name in verbatim}
    lines, chunks = array("q"), []
    while batch := list(islice(rows, _CHUNK_ROWS)):
        kept = []
        for line, cells in batch:
            if verbatim:
                cells = [cell if n in untrimmed else cell.strip() for n, cell in enumerate(cells)]
            if len(cells) != width:
                if any(cells[width:]):
                    raise InputError(
                        f"{path}, line {line}: {len(cells)} cells under a header of {width}. "
                        f"Name every column, and put quotation marks round a cell that holds {separator!r}."
                    )
                cells = (cells + [""] * width)[:width]
            if cells != header:
                lines.append(line)
                kept.append(cells)
        if kept:
            chunks.append([pa.array(column, pa.large_string()) for column in zip(*kept, strict=True)])
    columns = [pa.chunked_array([chunk[n] for chunk in chunks], pa.large_string()) for n in range(width)]
    table = pa.table(columns, names=names).combine_chunks().to_pandas().set_axis(np.array(lines))
    table.attrs["header"] = header
    return table
