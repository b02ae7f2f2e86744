"""Where clips come from: a table that lists sound files, Arrow files, or Parquet files on disk or on the Hub."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import pandas as pd

from core.audio import arrow, parquet, shards
from core.audio.sound import ClipError, Sound, decode
from core.benchmarks.beans_zero.components import CAPTIONING, CLASSIFICATION, DETECTION, resolve_tasks
from core.benchmarks.beans_zero.mapping import NOTHING, classes_of
from core.errors import InputError
from core.formats import workbook
from core.formats.account import brief, counted, quoted
from core.formats.clip_metadata import column_notes, extra_columns, extras_of
from core.formats.imagefiles import is_file, is_sound, safe_path
from core.formats.text import read_bytes, read_table

_REQUIRED = (("path", "file", "file_name", "file_path", "audio"), ("label", "output", "caption", "category", "species"))
_OPTIONAL = (("component", "dataset_name"), ("id", "clip_id"), ("prompt", "instruction_text"), "task", "fold", "origin")
_TEXT = ["clip_id", "component", "task", "prompt", "gold", "fold", "origin"]
FOR_LONG_RECORDINGS = (
    "To hear long recordings whole, in sliding windows, add them with `taxonlens dataset add NAME FOLDER` "
    "(and --unlabelled if they have no tables of calls), and then give `taxonlens run NAME MODEL --window 3`."
)
PROMPTS = {
    CLASSIFICATION: "Name the animal or sound in this clip.",
    DETECTION: "List the common names of the species in this clip, with commas between them, or answer None.",
    CAPTIONING: "Describe this clip in one sentence.",
}


@dataclass(frozen=True)
class Listing:
    """Clips without their sound, numbered from 0, and each component's task."""

    source: str
    rows: pd.DataFrame
    tasks: dict[str, str]
    notes: list[str]

    @property
    def synthesised(self) -> bool:
        return bool((self.rows["origin"] == "synthesised").any())

    def first(self, limit: int | None) -> pd.DataFrame:
        """The first `limit` clips of each component, numbered afresh."""
        return self.rows.groupby("component").head(limit or len(self.rows)).reset_index(drop=True)

    def labels(self, component: str) -> list[str]:
        """What a model that scores labels chooses among."""
        golds, task = self.rows.loc[self.rows["component"] == component, "gold"].unique(), self.tasks[component]
        return [] if task == CAPTIONING else classes_of(golds) if task == DETECTION else sorted(golds)


def list_clips(
    source: str, tasks: Mapping[str, str] | str | None, components: Sequence[str] = (), without: Sequence[str] = ()
) -> Listing:
    """List a source's clips. A component whose task nothing states is taken as classification."""
    located, rows, notes = _list(source)
    present = rows["component"].unique().tolist()
    components, without = ([names] if isinstance(names, str) else names for names in (components, without))
    if absent := [name for name in (*components, *without) if name not in present]:
        raise InputError(f"{source} has no component {brief(absent[0])}. It has {quoted(present, shown=30)}.")
    stated = resolve_tasks(rows, tasks)
    stated = {name: task for name, task in stated.items() if name in (components or present) and name not in without}
    if not stated:
        raise InputError("--without leaves no component to run. Leave at least one.")
    known = {name: task or CLASSIFICATION for name, task in stated.items()}
    rows = rows[rows["component"].isin(list(known))].reset_index(drop=True)
    notes += [f"{name} is taken as classification. --task says otherwise." for name in stated if not stated[name]]
    notes += check_golds(rows, known) + fill_ids(rows)
    rows["prompt"] = rows["prompt"].where(rows["prompt"] != "", rows["component"].map(known).map(PROMPTS))
    return Listing(located, rows.drop(columns="place").assign(group=""), known, notes)


def list_examples(source: str, tasks: Mapping[str, str]) -> Listing:
    """List the baseline's examples for these components. Where both sides have just one, its name does not matter."""
    located, rows, _ = _list(source)
    if len(tasks) == rows["component"].nunique() == 1:
        rows["component"] = next(iter(tasks))
    rows = rows[rows["component"].isin(list(tasks))].reset_index(drop=True)
    check_golds(rows, tasks)
    return Listing(located, rows, dict(tasks), [])


def is_on_hub(source: str) -> bool:
    return parquet.is_remote(source) or (source == "beans-zero" and not Path(source).exists())


def _list(source: str) -> tuple[str, pd.DataFrame, list[str]]:
    if is_on_hub(source):
        located = source if parquet.is_remote(source) else parquet.BEANS_ZERO
        rows, notes = shards.list_shards(source, parquet.hub_files(located))
    else:
        path = Path(source).expanduser().resolve()
        located, (rows, notes) = str(path), _list_folder(path) if path.is_dir() else _list_file(path)
    if rows.empty:
        raise InputError(f"{source} lists no clips. Add a row for each.")
    if "place" not in rows:
        rows["place"] = rows["file"] + ", row " + (rows["file_row"] + 1).astype(str)
    rows[_TEXT] = rows.reindex(columns=_TEXT).astype("str").fillna("").apply(lambda column: column.str.strip())
    if len(nameless := rows.loc[rows["component"] == "", "place"]):
        raise InputError(f"{nameless.iloc[0]}: the component is empty. Name the one that the clip belongs to.")
    return located, rows, notes


def _list_folder(folder: Path) -> tuple[pd.DataFrame, list[str]]:
    def visible(files: Iterator[Path], *suffixes: str) -> list[Path]:
        return sorted(f for f in files if f.suffix.lower() in suffixes and not f.name.startswith((".", "~$")))

    tables, workbooks = visible(folder.glob("*"), ".csv"), visible(folder.glob("*"), *workbook.SUFFIXES)
    if len(tables) > 1:
        raise InputError(f"{folder} holds several CSV files: {quoted(t.name for t in tables)}. Give the path of one.")
    files, notes = [] if tables else visible(folder.rglob("*"), ".parquet"), list[str]()
    if not (tables or files):
        files, notes = arrow.folder_files(folder)
    if files:
        rows, found = shards.list_shards(folder.name, [str(file) for file in files])
    elif tables or len(workbooks) == 1:
        files = tables or workbooks
        rows, found = _list_table(files[0], folder.name)
    elif workbooks:
        raise InputError(
            f"{folder} holds several workbooks: {quoted(t.name for t in workbooks)}. Give the path of one."
        )
    else:
        raise InputError(
            f"{folder} holds no CSV or Parquet file, workbook or Arrow file. Add a CSV with the columns path and "
            f"label. {FOR_LONG_RECORDINGS}"
        )
    if unread := [file.name for file in workbooks if file not in files]:
        notes.append(f"{folder.name}: not read: {quoted(unread)}. To list the clips from one, give its path.")
    return rows, notes + found


def _list_file(path: Path) -> tuple[pd.DataFrame, list[str]]:
    file, _ = workbook.file_and_sheet(path)
    if read_bytes(file, 4, limit=2**63) == b"PAR1" or arrow.is_arrow(file):
        return shards.list_shards(path.name, [str(path)])
    if path.suffix.lower() in (".json", ".jsonl", ".wav", ".flac", ".ogg", ".mp3"):
        raise InputError(
            f"{path} is not a list of clips. Give a CSV or workbook with the columns path and label, or Parquet or "
            "Arrow files. To score a file of answers, use `taxonlens audio score`."
        )
    return _list_table(path, path.parent.name)


def _list_table(path: Path, component: str) -> tuple[pd.DataFrame, list[str]]:
    table = read_table(path, _REQUIRED, _OPTIONAL)
    names = table["path"].str.replace("\\", "/")
    files = [path.parent / name for name in names]
    if files and not any(file.is_file() for file in files):
        raise InputError(
            f"No file that {path} lists exists; the first is {files[0]}. Give paths from the table's folder."
        )
    rows = table.reindex(columns=["task", "prompt", "fold", "origin"]).assign(
        clip_id=table.get("id", names),
        component=table.get("component", component or "clips"),
        gold=table["label"],
        file=[str(file) for file in files],
        place=[f"{path}, line {line}" for line in table.index],
    )
    absent = pd.array([None] * len(rows), "Int64")
    used = [column if isinstance(column, str) else column[0] for column in (*_REQUIRED, *_OPTIONAL)]
    extras = extra_columns(table.drop(columns=used, errors="ignore"))
    rows = rows.assign(file_row=absent, sample_rate=absent).join(extras).reset_index(drop=True)
    return rows, [*table.attrs["notes"], *column_notes(path.name, rows)]


def check_golds(rows: pd.DataFrame, tasks: Mapping[str, str | None]) -> list[str]:
    """Read an empty label as None in detection, and refuse it in the other tasks."""
    task, empty = rows["component"].map(tasks), rows["gold"] == ""
    if len(unlabelled := rows.loc[empty & task.isin([CLASSIFICATION, CAPTIONING]), "place"]):
        raise InputError(
            f"{unlabelled.iloc[0]}: the label is empty ({counted(len(unlabelled), 'row')} in all). "
            "Fill it in, or remove the row."
        )
    silent = empty & (task == DETECTION)
    rows.loc[silent, "gold"] = NOTHING
    return [f"{counted(silent.sum(), 'empty detection label')} read as None."] if silent.any() else []


def fill_ids(rows: pd.DataFrame) -> list[str]:
    """Name each clip that has no id by its place in its component, and report ids that repeat."""
    if (nameless := rows["clip_id"] == "").any():
        place = rows.groupby("component").cumcount() + 1
        rows["clip_id"] = rows["clip_id"].mask(nameless, "#" + place.astype(str))
    repeats = rows.loc[rows.duplicated(["component", "clip_id"]), "clip_id"]
    if repeats.empty:
        return []
    return [
        f"An id repeats within its component in {counted(len(repeats), 'row')} ({quoted(repeats)}). All are scored."
    ]


def link_sounds(rows: pd.DataFrame, source: str) -> tuple[pd.DataFrame, list[str]]:
    """Give answers the sound, the prompt and the metadata of the clip in `source` that has their id."""
    _, clips, notes = _list(source)
    clips = clips[clips["clip_id"] != ""]
    # Ids may start again in each component, so they stand alone only if the source names its components otherwise.
    by_component = clips["clip_id"].duplicated().any() or clips["component"].isin(rows["component"].unique()).any()
    keys = ["component", "clip_id"] if by_component else ["clip_id"]
    found = rows[keys].merge(clips.drop_duplicates(keys), how="left", on=keys)
    lost = rows.loc[found["file"].isna(), "clip_id"]
    if len(lost) == len(rows):
        raise InputError(f"No answer has the id of a clip in {source}. Give the answers an id column that matches.")
    extras = [name for name in extras_of(found) if name not in rows]
    linked = rows.join(found[["file", "file_row", "sample_rate", *extras]])
    for name in set(extras_of(found)) - set(extras):
        linked[name] = rows[name].fillna(found[name])
    linked["prompt"] = rows["prompt"].where(rows["prompt"] != "", found["prompt"])
    if len(lost):
        notes.insert(0, f"No sound in {source} for {counted(len(lost), 'answer')} ({quoted(lost)}).")
    return linked, notes


def link_files(rows: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """Give their sound to the answers whose ids are the paths of files below `folder`."""
    if not is_sound(rows["clip_id"].iat[0]):
        return rows
    paths = (folder / safe_path(name) for name in rows["clip_id"])
    return rows.assign(file=pd.array([str(path) if is_file(path) else None for path in paths], "str"))


def read_sounds(rows: pd.DataFrame, seconds: Mapping[str, float]) -> Iterator[Sound | ClipError]:
    """Each row's sound, cut to its component's length, read only when it is asked for."""
    columns = rows[["file", "file_row", "sample_rate", "component"]].to_numpy(object, na_value=None)
    for file, group in groupby(columns, key=lambda row: row[0]):
        wanted = [(row, rate, seconds[component]) for _, row, rate, component in group]
        if wanted[0][0] is not None:
            yield from shards.read_shard_sounds(file, wanted)
            continue
        for _, _, length in wanted:
            try:
                yield decode(Path(file), file, length)
            except ClipError as error:
                yield error
