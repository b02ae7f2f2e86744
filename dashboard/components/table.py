"""A table of figures. Its text is always literal."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from core import Figures, Metric
from core.present.rendering import cell
from core.schema import glossary
from core.schema.metric import Direction
from dashboard.components.mounting import mount
from dashboard.text import interval, md, slice_name

COUNTS = ("found", "missed", "false_alarms", "ignored", "images", "specimens", "n", "clips", "labels")
PICTURE = "picture"
_MOST_NOTES = 4


def default_metric() -> Callable[[str], Metric]:
    """The words of the chosen run, on a page that has one."""
    view = st.session_state.get("_view")
    return view.run.metric if view else glossary.metric


def words_of(metric: Callable[[str], Metric], key: str) -> tuple[str, str]:
    return metric(key).label, metric(glossary.key_of(key)).meaning


def table(
    rows: pd.DataFrame | Figures,
    *,
    columns: Sequence[str] | None = None,
    best: bool = False,
    best_within: Sequence[str] = (),
    italic: Sequence[str] = (),
    sortable: bool = True,
    metric: Callable[[str], Metric] | None = None,
    words: Callable[[str], tuple[str, str]] | None = None,
    links: Sequence[Any] | None = None,
    on_open: Callable[[Any], None] | None = None,
) -> None:
    """Columns that end in `_low` and `_high` become intervals, and `interval_notes` stand below the table.

    `columns` are by default all of a frame's, or the keys and the shown columns of `Figures`. They are described by
    `metric`, by default that of the figures or of the chosen run, unless `words` gives a label and a meaning.
    `best` marks each figure's best value among the rows that agree in the columns `best_within`.
    A column named PICTURE holds URLs. With `links`, a click on a row calls `on_open` with that row's link.
    """
    if isinstance(rows, Figures):
        columns, metric = columns or [*rows.keys, *rows.shown], metric or rows.metric
        shown = [{key: row[key] for key in columns if key in row} for row in rows.rows]
        for key in set(rows.keys) - {"band"}:  # a band is shown as the sidebar spells it
            shown = [row | {key: slice_name(key, row[key])} if isinstance(row.get(key), str) else row for row in shown]
        rows = Figures(rows.keys, shown, metric, rows.shown).to_pandas()
    frame, metric = rows, metric or default_metric()
    keys = [key for key in dict.fromkeys(columns or frame.columns) if key in frame and key != "interval_notes"]
    keys = [key for key in keys if not (key.endswith(("_low", "_high")) and key.rpartition("_")[0] in frame)]
    rivals = (
        (frame.groupby(list(best_within), dropna=False).ngroup() if best_within else pd.Series(0, frame.index))
        if best
        else None
    )
    described = [
        _column(frame, key, *(words(key) if words else words_of(metric, key)), metric, rivals)
        | {"italic": key in italic}
        for key in keys
    ]
    data = {"columns": described, "rows": len(frame), "sortable": sortable, "links": links}
    # Tables are told apart by their place on the page, so that one keeps its sorting when its figures change.
    st.session_state["_tables"] += 1
    mount(("table",), data, f"table-{st.session_state['_tables']}", **({"open": on_open} if on_open else {}))
    if "interval_notes" in frame:
        _notes(frame["interval_notes"], frame[keys[:1]])


def _notes(notes: pd.Series, names: pd.DataFrame) -> None:
    """Why intervals are absent: each reason once, with the rows that it is about."""
    said = []
    for note, rows in names.groupby(notes.fillna(""), sort=False):
        own = list(dict.fromkeys(map(str, rows.iloc[:, 0])))
        more = f" and {len(own) - 3:,} more" * (len(own) > 3)
        if note:
            said.append(md(note if len(rows) == len(names) else f"{', '.join(own[:3])}{more}: {note}"))
    if len(said) > _MOST_NOTES:
        st.expander("Why some figures have no interval").caption("  \n".join(said))
    elif said:
        st.caption("  \n".join(said))


def _column(
    frame: pd.DataFrame, key: str, label: str, meaning: str, metric: Callable[[str], Metric], rivals: pd.Series | None
) -> dict[str, Any]:
    values, figure = frame[key], metric(glossary.key_of(key))
    numeric, low_first = values.dtype.kind in "iuf", figure.direction == Direction.LOWER
    column: dict[str, Any] = {
        "key": key,
        "label": "" if key == PICTURE else label.replace("_", "_\u200b"),  # may wrap there
        "help": meaning,
        "numeric": numeric,
        "lowFirst": low_first,
        "picture": key == PICTURE,
        "digits": 3 if values.dtype.kind == "f" and key not in COUNTS else 0,
        "values": values.tolist()
        if numeric
        else [None if pd.isna(value) else cell(value) for value in values.tolist()],
    }
    if rivals is not None and column["digits"] and figure.direction:
        own, group = values.to_numpy(float, na_value=np.nan), rivals.to_numpy()
        least, most = np.full((2, group.max(initial=0) + 1), np.nan)
        np.fmin.at(least, group, own)
        np.fmax.at(most, group, own)
        column["best"] = ((own == (least if low_first else most)[group]) & (least < most)[group]).tolist()
    if f"{key}_low" in frame:
        show = _signed if key == "difference" else interval
        column["bounds"] = list(map(show, frame[f"{key}_low"].tolist(), frame[f"{key}_high"].tolist()))
    return column


def _signed(low: float, high: float) -> str:
    return "" if pd.isna(low) else f"{low:+.3f} to {high:+.3f}"
