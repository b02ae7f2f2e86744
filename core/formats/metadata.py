"""What is known of each image beside its labels: the source's own fields, a joined table, its folder and its time."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd

from core.errors import InputError
from core.formats import sequences
from core.formats.account import brief, counted, quoted, some
from core.formats.columns import as_text, safe_names, type_name, typed_columns
from core.formats.doubts import doubt, worded
from core.formats.imagefiles import EXIF_TIME
from core.formats.metadata_table import joined
from core.formats.names import NameIndex, one_spelling
from core.formats.splits import split_in
from core.formats.text import header_key
from core.formats.whole_images import means_empty
from core.schema.tables import Truth

NO_GROUPS = "none"
_PLACES = tuple(
    name + ending for name in ("location", "site", "station", "camera") for ending in ("", "id", "name", "code")
)
_SEQUENCES = ("seqid", "sequenceid", "sequence", "seq", "eventid")
_TIMES = ("time", "datetime", "timestamp", "datetimeoriginal", "capturetime", "eventstart")
_CAMERAS = ("cam", "camid", "trap", "trapid", "deployment", "deploymentid")
_AN_ID = re.compile(r"(^|[\W_])[iI][dD]$|[a-z]I[dD]$")
_CLOCK = r"(?i)\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[AP]M)?"
_MAX_COLUMNS = 200


def _named(columns: Sequence[str], keys: Sequence[str]) -> list[str]:
    return [name for key in keys for name in columns if header_key(name) == key]


def place_columns(columns: Sequence[str]) -> list[str]:
    """Those that name a site or a camera, the likeliest first."""
    return _named(columns, _PLACES)


def sequence_columns(columns: Sequence[str]) -> list[str]:
    return _named(columns, _SEQUENCES)


def deployment_columns(columns: Sequence[str]) -> list[str]:
    return _named(columns, ("deploymentid", "deployment"))


def time_columns(metadata: pd.DataFrame) -> list[str]:
    """Those that may say when an image was taken, the likeliest first."""
    times = [name for name, own in metadata.items() if own.dtype.kind == "M"]
    return [*_named(times, _TIMES), *(name for name in times if not header_key(name).startswith("deployment"))]


def shared_parts(paths: Sequence[list[str]]) -> int:
    """How many leading parts all paths have in common."""
    return len(list(takewhile(lambda parts: len(set(parts)) == 1, zip(*paths, strict=False))))


def folders_of(images: pd.DataFrame) -> pd.Series | None:
    """Each image's folder, without splits' folders and the parts that all share. None if that leaves only one."""
    names = images["path"].astype("str").mask(images["path"] == "", images["file_name"]).str.replace("\\", "/")
    paths = names.str.replace(r"/?[^/]*$", "", n=1, regex=True)
    which, places = pd.MultiIndex.from_arrays([images["split"], paths]).factorize()

    def own_parts(split: str, folder: str) -> list[str]:
        bare = {part: re.sub(r"^obj_(.+)_data$", r"\1", part).lower() for part in folder.split("/")}
        return [
            part for part in folder.split("/") if bare[part] not in ("", split.lower()) and not split_in([bare[part]])
        ]

    parts = {place: own_parts(*place) for place in places}
    if len({tuple(own) for own in parts.values()}) < 2:
        return None
    start = shared_parts(list(parts.values()))
    end = shared_parts([own[start:][::-1] for own in parts.values()])
    folders = {place: "/".join(own[start : len(own) - end]) or "." for place, own in parts.items()}
    return pd.Series(pd.array([folders[place] for place in places], dtype="str")[which], index=images.index)


def implied_metadata(images: pd.DataFrame) -> pd.DataFrame:
    """What the table of images alone tells, for a dataset that was stored without metadata."""
    columns = {"folder": folders_of(images), "group": images["group"] if images["group"].notna().any() else None}
    return pd.DataFrame({name: own for name, own in columns.items() if own is not None}, index=images.index)


def _grouping(columns: dict[str, pd.Series], group_by: str | None) -> str | None:
    """The column asked for, or else the first of places, and then of sequences, that tells images apart."""
    names = list(columns)
    if group_by is None:
        usual = [*place_columns(names), *_named(names, _SEQUENCES)]
        return next((name for name in usual if columns[name].nunique() > 1), usual[0] if usual else None)
    if group_by.lower() == NO_GROUPS:
        return None
    if not (fitting := [group_by] if group_by in columns else _named(names, [header_key(group_by)])):
        raise InputError(
            worded(
                f"--group-by cannot be {brief(group_by)}, since the images have no such column. "
                f"Choose one of: {quoted([NO_GROUPS, *names], shown=20)}; or bring the column in with --metadata.",
                f"The images have no column {brief(group_by)} to be grouped by.",
                group_by=[*names, NO_GROUPS],
            )
        )
    return fitting[0]


def respelled(column: pd.Series, notes: list[str]) -> pd.Series:
    """Places or splits, in which a slip of the keyboard must not start another."""
    codes, distinct = pd.factorize(column)
    spellings = one_spelling(dict(zip(distinct.tolist(), np.bincount(codes[codes >= 0]).tolist(), strict=True)))
    if slips := [f"{brief(slip)} as {brief(own)}" for slip, own in spellings.items() if slip != own]:
        notes.append(f"Taken as one {column.name}: {some(slips)}.")
    return (column.map(spellings) if slips else column).astype("str")


def _groups_note(name: str, groups: pd.Series) -> str:
    alone, values = int(groups.isna().sum()), groups.nunique()
    if values == 1 and not alone:
        said = f"There is only one value of {brief(name)}, so the intervals say nothing about any other"
    else:
        said = f"For the intervals, the independent units are the {counted(values, 'value')} of {brief(name)}"
        said += f", and {counted(alone, 'image')} without one, each on its own" * bool(alone)
    return doubt(f"{said}.", "--group-by chooses another column, or none.")


def _gathered(truth: Truth, table: Path | None, sheet: str | None, notes: list[str]) -> dict[str, pd.Series]:
    """Every column that has a value, as text."""
    columns = {name: as_text(column) for name, column in truth.metadata.items()}
    if table is not None:
        columns = joined(columns, truth.images, table, sheet, notes)
    taken = columns.pop(EXIF_TIME, None)
    if blank := [name for name, column in columns.items() if column.isna().all()]:
        notes.append(f"Fields that are blank for every image are not kept: {quoted(blank, shown=20)}.")
        columns = {name: column for name, column in columns.items() if name not in blank}
    if rare := sorted(columns, key=lambda name: -columns[name].count())[_MAX_COLUMNS:]:
        notes.append(f"Only the {_MAX_COLUMNS} fullest fields of the images are kept, and not {quoted(rare)}.")
        columns = {name: column for name, column in columns.items() if name not in rare}
    has_folders = truth.format == "class-folders" or truth.seconds is not None or _named(list(columns), ["folder"])
    if not has_folders and (folders := folders_of(truth.images)) is not None:
        columns["folder"] = folders
    dates, clocks = (_named(list(columns), [key]) for key in ("date", "time"))
    if (
        dates
        and _named(list(columns), _TIMES) == clocks != []
        and columns[clocks[0]].dropna().str.fullmatch(_CLOCK).all()
    ):
        columns = {"datetime": columns[dates[0]] + " " + columns[clocks[0]]} | columns
        notes.append(f"'datetime' is {brief(dates[0])} and {brief(clocks[0])} together.")
    for name in sequence_columns(list(columns)):
        if sequences.are_positions(columns[name]):
            columns[f"place in {name}"] = columns.pop(name)
    if taken is not None and not _named(list(columns), _TIMES):
        columns["time"] = taken
        notes.append(f"'time' is from EXIF, which gives it for {taken.count():,} of {counted(len(taken), 'image')}.")
    return columns


def _cameras(truth: Truth, columns: dict[str, pd.Series]) -> list[pd.Series]:
    """The columns that tell cameras apart; failing those the folder, unless folders are named after the labels."""
    if names := [*place_columns(list(columns)), *_named(list(columns), _CAMERAS)]:
        return [columns[name] for name in names]
    folders = [columns[name] for name in _named(list(columns), ("relativepath", "folder"))[:1]]
    words = {word for own in folders for folder in own.dropna().unique() for word in re.split(r"[/\\]", folder)}
    categories = NameIndex(truth.categories["name"])
    return [] if any(means_empty(word) or categories.candidates(word) for word in words) else folders


def _sequences(
    truth: Truth, columns: dict[str, pd.Series], gap: float | None, notes: list[str]
) -> dict[str, pd.Series]:
    """The column of sequences, if there can be one: the source's own, or else one made from the times."""
    cameras, own = _cameras(truth, columns), sequence_columns(list(columns))
    times = [columns[name].rename(name) for name in _named(list(columns), _TIMES) if columns[name].dtype.kind == "M"]
    found = None if own or not times else sequences.from_times(times[0], cameras, gap, notes)
    if gap is not None and found is None:
        cause = "the labels give the sequences" if own else "no column such as 'time' or 'datetime' holds times of day"
        notes.append(f"--sequence-gap is not used, since {cause}.")
    if not own and not times and (untimed := _named(list(columns), _TIMES)):
        notes.append(f"No sequences are made from {quoted(untimed)}. For those, write times as 2024-03-01 05:30:00.")
    if own:
        return {own[0]: sequences.distinct(columns[own[0]], cameras, notes)}
    return {} if found is None else {sequences.SEQUENCE: found}


def with_metadata(
    truth: Truth,
    table: Path | None = None,
    *,
    sheet: str | None = None,
    group_by: str | None = None,
    sequence_gap: float | None = None,
) -> Truth:
    """Finish the raw fields that a reader left in `truth.metadata`: join a table, name and type them, set groups."""
    notes: list[str] = []
    gathered = _gathered(truth, table, sheet, notes)
    names = safe_names(gathered)
    if renamed := [f"{brief(name)} as {brief(own)}" for name, own in names.items() if name != own]:
        notes.append(f"Renamed, as the name is taken or cannot be used: {some(renamed, shown=20)}.")
    columns = {names[name]: column.rename(names[name]) for name, column in gathered.items()}
    places = place_columns(list(columns))
    columns |= {name: respelled(columns[name], notes) for name in places}
    # Station 12 is a name, and must not be averaged or put in a bin with station 13.
    ids = {
        *places,
        *_named(list(columns), (*_SEQUENCES, *_CAMERAS, "folder", "relativepath")),
        *filter(_AN_ID.search, columns),
    }
    texts = dict(columns)
    columns |= typed_columns({name: column for name, column in columns.items() if name not in ids}, notes)
    visits = _sequences(truth, columns, sequence_gap, notes) if truth.seconds is None else {}
    columns |= visits
    # Boxes are resampled by the source's own groups, so sequences that were worked out from times must be asked for.
    texts |= {name: column for name, column in visits.items() if name in texts or group_by or not truth.boxed}
    grouping = _grouping(texts, names.get(group_by or "", group_by))
    groups = texts[grouping] if grouping else pd.Series(None, index=truth.images.index, dtype="str")
    if labelled_by := truth.labelled_by if truth.labelled_by in columns else None:
        notes.append(f"The labels hold for each {brief(labelled_by)} as a whole, and not for every photo of it.")
    if columns:
        kinds = (f"{brief(name)} ({type_name(column)})" for name, column in columns.items())
        notes.append(f"Metadata of the images: {some(kinds, shown=30)}.")
    if grouping:
        notes.append(_groups_note(grouping, groups))
    return replace(
        truth,
        images=truth.images.assign(group=groups),
        metadata=pd.DataFrame(columns, index=truth.images.index),
        labelled_by=labelled_by,
        notes=[*truth.notes, *notes],
    )
