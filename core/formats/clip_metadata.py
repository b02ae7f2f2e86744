"""What a file says of a clip besides what scoring needs: its site, its time and so on.

Such columns travel beside the others under a prefix, so that no name in a user's file can clash with ours.
"""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import pandas as pd
import pyarrow as pa

from core.formats.account import quoted
from core.formats.columns import as_text, flattened, safe_names, typed

# The columns that every file of answers for clips has, each with its spellings.
ANSWER_FILE = (("dataset_name", "component"), ("prediction", "answer"), ("label", "gold"))
_FIGURES = (
    *("component", "task", "score", "official", "cleaned", "chance", "clips", "labels", "failed", "few_clips", "map"),
    *("score_map", "tie_low", "tie_high", "cider_d", "spice", "spider", "spider_unavailable", "fixed_answer", "quirks"),
    *("cut_off", "threshold"),
)
_PREFIX = "metadata:"
_NAMED = 100


def is_plain(kind: pa.DataType) -> bool:
    """Whether a column holds one value a clip, and not sound, bytes or an embedding."""
    if pa.types.is_struct(kind):
        return all(is_plain(field.type) for field in kind)
    return not (pa.types.is_nested(kind) or "binary" in str(kind))


def extra_columns(cells: pd.DataFrame, used: Sequence[str] = ()) -> pd.DataFrame:
    """`cells` as text under the prefix. An object gives a column for each key, as does JSON text named metadata.

    The keys in `used` are left out.
    """
    columns: dict[str, pd.Series] = {}
    for name, column in cells.items():
        values = column.map(_parsed, na_action="ignore") if name == "metadata" else column
        given = values.dropna()
        if values.dtype == object and len(given) and all(isinstance(cell, dict) for cell in given):
            keys = pd.DataFrame(
                [dict(flattened(cell)) if isinstance(cell, dict) else {} for cell in values], cells.index, dtype=object
            )
            for key, part in keys.drop(columns=list(used), errors="ignore").items():
                columns[str(key) if name == "metadata" and key not in cells else f"{name}.{key}"] = part
        else:
            columns[str(name)] = column
    return pd.DataFrame({_PREFIX + name: as_text(column) for name, column in columns.items()}, cells.index)


def _parsed(cell: Any) -> Any:
    with suppress(TypeError, ValueError, RecursionError):
        return json.loads(cell) if cell != "" else None
    return cell


def extras_of(rows: pd.DataFrame) -> list[str]:
    return [name for name in rows.columns if name.startswith(_PREFIX)]


def column_notes(source: str, rows: pd.DataFrame, unread: Iterable[str] = ()) -> list[str]:
    """Name each column that scoring has no use for, and say whether it is kept."""
    kept = [name.removeprefix(_PREFIX) for name in extras_of(rows)]
    fates = {"not used in scoring, and kept as the clips' metadata": kept, "not used, and not kept": list(unread)}
    return [f"{source}: {fate}: {quoted(names, shown=_NAMED)}." for fate, names in fates.items() if names]


def metadata_table(rows: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """A row for each clip: its number, and each extra column as numbers, truth values, times or text."""
    rows = rows.reset_index(drop=True)
    given = [name.removeprefix(_PREFIX) for name in extras_of(rows)]
    safe = safe_names([" clip", *given], _FIGURES)  # the first takes the name clip, yet is no column of the user's
    if renamed := [f"{quoted([name])} as {quoted([safe[name]])}" for name in given if safe[name] != name]:
        notes.append(f"Kept under another name: {', '.join(renamed)}.")
    columns = {safe[name]: typed(rows[_PREFIX + name].rename(name), notes) for name in given}
    return pd.DataFrame({"clip": pd.Series(rows.index), **columns})
