"""Read a BEANS-Zero predictions file: JSON Lines, a JSON list, CSV, Excel or Parquet."""

import ast
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.json

from core.audio.asking import answer_from_scores, as_scores
from core.benchmarks.beans_zero.components import BENCHMARK_TASKS, CAPTIONING
from core.benchmarks.beans_zero.mapping import NOTHING
from core.benchmarks.beans_zero.scoring import SCORE_COLUMNS
from core.errors import InputError
from core.formats.account import brief, counted
from core.formats.clip_metadata import ANSWER_FILE, column_notes, extra_columns, is_plain
from core.formats.imagefiles import is_sound
from core.formats.jsonfile import json_lines
from core.formats.text import decode, name_columns, read_bytes, read_table
from core.formats.workbook import file_and_sheet, is_workbook

_OPTIONAL = (("id", "clip_id"), ("prompt", "instruction_text"), "task", "scores")
_NAMES = {"dataset_name": "component", "prediction": "answer", "label": "gold", "id": "clip_id"}
_JSON_START = re.compile(r"\s*(?:(?:#|//).*\n\s*)*[\[{]")
_QUOTED = re.compile(r'"[^"]*"')
_SEPARATOR, _TIGHT_SEPARATOR = re.compile(r"[,;\t|]"), re.compile(r"[,;\t|][^ ]")
_SAMPLE_BYTES = 4096
_USED = [*_NAMES, "prompt", "task", "scores"]
_COLUMNS = ["component", "answer", "gold", "clip_id", "prompt", "task", "scores"]


def read_answers(path: Path) -> tuple[pd.DataFrame, list[str]]:
    """A row for each answer, with its `place` in the file, and notes. Answers are kept exactly as written."""
    file, _ = file_and_sheet(path)
    start = read_bytes(file, _SAMPLE_BYTES)
    notes, unread = list[str](), list[str]()
    if start.startswith(b"PAR1"):
        cells, unread = _read_parquet(path)
    elif is_workbook(start, file):
        cells = _read_table(path, ["prediction"]).rename(index="row {}".format)
    elif _JSON_START.match(text := decode(start, path)):
        cells = _read_json(path)
    else:
        if spaced := _is_spaced(text):
            notes.append(f"{path.name}: a space follows each separator, so spaces round the answers are dropped.")
        verbatim = [] if spaced else ["prediction"]
        cells = _read_table(path, verbatim).rename(index="line {}".format)
    if cells.empty:
        raise InputError(f"{path} holds no answers. Each row needs dataset_name, prediction and label.")
    notes += cells.attrs.pop("notes", [])
    used = cells.columns.isin(_USED)
    rows = cells.loc[:, used].rename(columns=_NAMES).reindex(columns=_COLUMNS).reset_index(names="place")
    rows = rows.join(extra_columns(cells.loc[:, ~used].reset_index(drop=True)))
    rows["place"] = f"{path}, " + rows["place"]
    for column in ("answer", "gold"):
        rows[column] = _with_lists(rows[column], rows["component"])

    if empty := rows["answer"].isna().sum():
        notes.append(f"{path.name}: {counted(empty, 'answer')} null or absent, and read as empty.")
    scores, listed = rows["scores"].astype(object), pd.Series(False, rows.index)
    if rows["answer"].dtype == object:  # a model that gives scores may have written them as its prediction
        scored = rows["answer"].map(lambda cell: isinstance(cell, dict))
        scores = scores.mask(scored, rows["answer"])
        listed = rows["answer"].map(lambda cell: isinstance(cell, list))
        rows["answer"] = rows["answer"].mask(scored, "")
        rows["from_scores"] = scored
    for column in _COLUMNS[:-1]:
        written = _as_text(rows[column], rows["place"])
        rows[column] = written if column == "answer" else written.str.strip()
    given = scores.notna() & (scores != "")
    rows["scores"] = pd.Series(map(_scores, scores[given], rows["place"][given]), rows.index[given], dtype=object)
    rows["listed"] = listed
    if len(nameless := rows.loc[rows["component"] == "", "place"]):
        raise InputError(f"{nameless.iloc[0]}: dataset_name is empty. Name the component that the clip belongs to.")
    return rows, notes + column_notes(path.name, rows, unread)


def _read_table(path: Path, verbatim: list[str]) -> pd.DataFrame:
    """A table of sound files may do without components and ids. Its clips are then one set, known by their files."""
    cells = read_table(path, ANSWER_FILE[1:], (ANSWER_FILE[0], *_OPTIONAL), verbatim=verbatim)
    files = next((own for name, own in cells.items() if name not in _USED and any(map(is_sound, own[:1]))), None)
    if files is None and len(cells):
        name_columns(path, cells.attrs["header"], ANSWER_FILE, ())
    elif files is not None and "dataset_name" not in cells:
        cells["dataset_name"] = "clips"
        if "id" not in cells:
            cells["id"] = cells.pop(str(files.name)).str.replace("\\", "/")
    return cells


def _is_spaced(text: str) -> bool:
    """Whether most lines have a space after every separator, as when a table is typed by hand."""
    lines = [line.strip() for line in _QUOTED.sub("x", text).splitlines() if _SEPARATOR.search(line)]
    return 2 * sum(not _TIGHT_SEPARATOR.search(line) for line in lines) >= max(len(lines), 1)


def _with_lists(cells: pd.Series, components: pd.Series) -> pd.Series:
    """A CSV holds a list as text, ['Wren', 'Rail']. The benchmark's components keep that text, as its scorer does."""
    if pd.api.types.infer_dtype(cells) != "string":
        return cells
    lists = cells.astype("str").str.match(r"\s*\[") & ~components.astype("str").str.strip().isin(list(BENCHMARK_TASKS))
    return cells.astype(object).mask(lists, cells[lists].astype(object).map(_as_list)) if lists.any() else cells


def _as_list(text: str) -> str | list[str]:
    with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        if isinstance(names := ast.literal_eval(text.strip()), list) and all(isinstance(n, str) for n in names):
            return names
    return text


def _read_plain_lines(path: Path) -> pd.DataFrame | None:
    """The usual file, ten times faster: UTF-8, and on every line the same keys with text values. Else None."""
    data = read_bytes(path).rstrip()
    try:
        schema = pa.schema(dict.fromkeys(json.loads(data[: data.index(b"\n")]).keys(), pa.large_string()))
        options = pa.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error")
        table = pa.json.read_json(pa.BufferReader(data), parse_options=options)
        table.validate(full=True)
    except (ValueError, AttributeError, RecursionError, pa.ArrowException):
        return None
    if len(table) != data.count(b"\n") + 1 or any(column.null_count for column in table.columns):
        return None
    names = name_columns(path, schema.names, ANSWER_FILE, _OPTIONAL)
    return table.rename_columns(names).to_pandas().rename(index=lambda row: f"line {row + 1}")


def _read_json(path: Path) -> pd.DataFrame:
    if (plain := _read_plain_lines(path)) is not None:
        return plain
    places, records = [], []
    for place, record in json_lines(path):
        if not isinstance(record, dict):
            raise InputError(f"{path}, {place}: expected an object in braces, not {brief(record)}. Correct the file.")
        places.append(place)
        records.append(record)
    if not records:
        return pd.DataFrame()
    cells = pd.DataFrame(records, index=places, dtype=object)
    keys = list(cells.columns)
    cells.columns = name_columns(path, keys, ANSWER_FILE, _OPTIONAL)
    for key in (key for key, name in zip(keys, cells.columns, strict=True) if name in ("prediction", "label")):
        for place, record in zip(places, records, strict=True):
            if key not in record:
                raise InputError(f'{path}, {place}: "{key}" is missing. Give it on every row.')
    return cells


def _read_parquet(path: Path) -> tuple[pd.DataFrame, list[str]]:
    """The cells, and the columns that are left unread."""
    import pyarrow.parquet as pq

    try:
        schema = pq.read_schema(path)
        header = schema.names
        names = dict(zip(header, name_columns(path, header, ANSWER_FILE, _OPTIONAL), strict=True))
        wanted = [key for key, name in names.items() if name in _USED or is_plain(schema.field(key).type)]
        table = pq.read_table(path, columns=wanted)
        columns = {names[key]: _cells(table[key]) for key in wanted}
    except (OSError, ValueError, KeyError, pa.ArrowException) as error:
        raise InputError(f"{path} cannot be read as Parquet ({error}). Copy or export it again.") from error
    cells = pd.DataFrame(columns).set_axis([f"row {n + 1}" for n in range(len(table))])
    return cells, [key for key in header if key not in wanted]


def _cells(column: pa.ChunkedArray) -> pd.Series:
    if column.type in (pa.string(), pa.large_string()):
        return column.to_pandas()
    return pd.Series(column.to_pylist(maps_as_pydicts="lossy"), dtype=object)


def _as_text(cells: pd.Series, places: pd.Series) -> pd.Series:
    if pd.api.types.infer_dtype(cells) == "string" or cells.isna().all():
        return cells.astype("str").fillna("")
    return pd.Series(map(_text, cells, places), cells.index, dtype="str")


def _text(cell: Any, place: str) -> str:
    if isinstance(cell, list) and all(isinstance(part, str) for part in cell):
        return ", ".join(cell) or NOTHING
    if isinstance(cell, list | dict | bytes):
        raise InputError(f"{place}: expected text, not {brief(cell)}. Correct the file.")
    if pd.isna(cell):
        return ""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _scores(cell: Any, place: str) -> dict[str, float]:
    try:
        value = json.loads(cell) if isinstance(cell, str) else cell
    except (ValueError, RecursionError):
        value = None
    # Parquet gives every row each label that any row has, and null for those that it lacks.
    scores = as_scores({k: v for k, v in value.items() if v is not None}) if isinstance(value, dict) else None
    if scores is None:
        raise InputError(f'{place}: the scores are {brief(cell)}. Write finite numbers by label, as {{"Wren": 0.9}}.')
    return scores


def answer_by_scores(rows: pd.DataFrame, tasks: Mapping[str, str | None]) -> None:
    """Give an answer to each row whose prediction was a set of scores."""
    if "from_scores" in rows and len(scored := rows[rows["from_scores"]]):
        pairs = zip(scored["scores"], scored["component"], strict=True)
        rows.loc[scored.index, "answer"] = [answer_from_scores(scores, tasks[name]) for scores, name in pairs]


def score_table(rows: pd.DataFrame, tasks: Mapping[str, str | None]) -> pd.DataFrame:
    """The dicts in `rows.scores`, as a row for each clip and label."""
    given = rows.loc[rows["scores"].notna() & (rows["component"].map(tasks) != CAPTIONING), "scores"]
    cells = [(clip, label, score) for clip, scores in given.items() for label, score in scores.items()]
    return pd.DataFrame(cells, columns=list(SCORE_COLUMNS))
