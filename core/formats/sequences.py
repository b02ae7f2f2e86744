"""The photos that one visit to one camera set off: from the labels' own ids, or from gaps in time."""

from collections.abc import Sequence
from math import isfinite

import numpy as np
import pandas as pd

from core.errors import InputError
from core.formats.account import brief, counted, quoted
from core.formats.doubts import ANY, doubt

SEQUENCE = "sequence"
DEFAULT_GAP = 60.0


def checked_gap(gap: float | None) -> float | None:
    if gap is not None and not (isfinite(gap) and gap >= 0):
        raise InputError(f"--sequence-gap is {gap:g}. Give a number of seconds from 0 up, such as {DEFAULT_GAP:g}.")
    return gap


def are_positions(ids: pd.Series) -> bool:
    """Whether a column holds each photo's place in its burst, such as "2 of 3", which some cameras call a sequence."""
    return bool(ids.dropna().str.fullmatch(r"\d+ of \d+").all())


def _under(column: pd.Series, names: pd.Series) -> pd.Series:
    return column.fillna("?") + "/" + names


def distinct(ids: pd.Series, cameras: Sequence[pd.Series], notes: list[str]) -> pd.Series:
    """Cameras may each number their sequences from 1. Then every id gets its camera before it."""
    own, needed = ids, []
    for column in cameras:
        if (column.groupby(own).nunique() > 1).any():
            # An image that lacks its camera stays with the others of its sequence, if they agree on one.
            sole = column.groupby(own).transform("first").where(column.groupby(own).transform("nunique") == 1)
            own = _under(column.fillna(sole), own).rename(ids.name)
            needed.append(column.name)
    note = f"The sequences are the {counted(own.nunique(), 'value')} of {brief(ids.name)}"
    notes.append(note + (f", each with its {quoted(needed)} before it, since the ids repeat." if needed else "."))
    return own


def from_times(times: pd.Series, cameras: Sequence[pd.Series], gap: float | None, notes: list[str]) -> pd.Series | None:
    """Each photo's sequence; one without a time or a camera is alone. None where the times say nothing of visits."""
    known = times.notna()
    if cameras:
        known &= pd.concat(cameras, axis=1).notna().any(axis=1)
    if (times[known] == times[known].dt.normalize()).all():
        return None
    camera = times.groupby([own.fillna("") for own in cameras]).ngroup() if cameras else 0
    photos = pd.DataFrame({"camera": camera, "time": times})[known].sort_values(["camera", "time"])
    seconds = DEFAULT_GAP if gap is None else gap
    follows = (photos["camera"].diff() == 0) & (photos["time"].diff().dt.total_seconds() <= seconds)
    if gap is None and not cameras and not follows.any():
        return None
    numbers = (~follows).cumsum().reindex(times.index)
    numbers[~known] = numbers.max() + 1 + np.arange((~known).sum())
    within = f"with the same {quoted(own.name for own in cameras)}" if cameras else "(all taken as from one camera)"
    finding = (
        f"{brief(SEQUENCE)} joins photos {within} that follow each other within {seconds:g} seconds by "
        f"{brief(times.name)}, which gives {counted(int(numbers.max()), 'sequence')}"
        + (f", {(~known).sum():,} of them lone photos without a time or a camera" if not known.all() else "")
    )
    notes.append(doubt(f"{finding}.", "--sequence-gap sets another gap.", sequence_gap=ANY))
    return numbers.astype(int).astype("str").str.zfill(len(str(int(numbers.max())))).rename(SEQUENCE)
