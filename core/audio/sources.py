"""Where clips come from: a CSV that lists sound files, or Parquet files on disk or on the Hub."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd

from core.audio import parquet
from core.audio.baseline import RATE, Examples, NearestNeighbour, spectral_features
from core.audio.components import CAPTIONING, CLASSIFICATION, DETECTION, resolve_tasks
from core.audio.mapping import NOTHING, classes_of
from core.audio.sound import ClipError, Sound, decode, fit
from core.errors import InputError
from core.formats.account import brief, counted, quoted
from core.formats.text import read_bytes, read_table

_REQUIRED = (("path", "file", "file_name", "file_path", "audio"), ("label", "output", "caption", "category", "species"))
_OPTIONAL = (("component", "dataset_name"), ("id", "clip_id"), ("prompt", "instruction_text"), "task", "fold", "origin")
_TEXT = ["clip_id", "component", "task", "prompt", "gold", "fold", "origin"]
_PROMPTS = {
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
    located, rows = _list(source)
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
    notes = [f"{name} is taken as classification. --task says otherwise." for name, task in stated.items() if not task]
    notes += check_golds(rows, known) + fill_ids(rows)
    rows["prompt"] = rows["prompt"].where(rows["prompt"] != "", rows["component"].map(known).map(_PROMPTS))
    return Listing(located, rows.drop(columns="place").assign(group=""), known, notes)


def list_examples(source: str, tasks: Mapping[str, str]) -> Listing:
    """List the baseline's examples for these components. Where both sides have just one, its name does not matter."""
    located, rows = _list(source)
    if len(tasks) == rows["component"].nunique() == 1:
        rows["component"] = next(iter(tasks))
    rows = rows[rows["component"].isin(list(tasks))].reset_index(drop=True)
    check_golds(rows, tasks)
    return Listing(located, rows, dict(tasks), [])


def is_on_hub(source: str) -> bool:
    return parquet.is_remote(source) or (source == "beans-zero" and not Path(source).exists())


def _list(source: str) -> tuple[str, pd.DataFrame]:
    if is_on_hub(source):
        located = source if parquet.is_remote(source) else parquet.BEANS_ZERO
        rows = parquet.list_parquet(parquet.hub_files(located))
    else:
        path = Path(source).expanduser().resolve()
        located, rows = str(path), _list_folder(path) if path.is_dir() else _list_file(path)
    if rows.empty:
        raise InputError(f"{source} lists no clips. Add a row for each.")
    if "place" not in rows:
        rows["place"] = rows["file"] + ", row " + (rows["file_row"] + 1).astype(str)
    rows[_TEXT] = rows.reindex(columns=_TEXT).astype("str").fillna("").apply(lambda column: column.str.strip())
    if len(nameless := rows.loc[rows["component"] == "", "place"]):
        raise InputError(f"{nameless.iloc[0]}: the component is empty. Name the one that the clip belongs to.")
    return located, rows


def _list_folder(folder: Path) -> pd.DataFrame:
    def visible(files: Iterator[Path], suffix: str) -> list[Path]:
        return sorted(file for file in files if file.suffix.lower() == suffix and not file.name.startswith("."))

    tables = visible(folder.glob("*"), ".csv")
    if len(tables) == 1:
        return _list_csv(tables[0], folder.name)
    if not tables and (shards := visible(folder.rglob("*"), ".parquet")):
        return parquet.list_parquet([str(shard) for shard in shards])
    if tables:
        raise InputError(f"{folder} holds several CSV files: {quoted(t.name for t in tables)}. Give the path of one.")
    raise InputError(f"{folder} holds no CSV or Parquet file. Add a CSV with the columns path and label.")


def _list_file(path: Path) -> pd.DataFrame:
    if read_bytes(path, 4, limit=2**63) == b"PAR1":
        return parquet.list_parquet([str(path)])
    if path.suffix.lower() in (".json", ".jsonl", ".wav", ".flac", ".ogg", ".mp3"):
        raise InputError(
            f"{path} is not a list of clips. Give a CSV with the columns path and label, or Parquet files. "
            "To score a file of answers, use `taxonlens audio score`."
        )
    return _list_csv(path, path.parent.name)


def _list_csv(path: Path, component: str) -> pd.DataFrame:
    table = read_table(path, _REQUIRED, _OPTIONAL)
    names = table["path"].str.replace("\\", "/")
    files = [path.parent / name for name in names]
    if files and not any(file.is_file() for file in files):
        raise InputError(
            f"No file that {path} lists exists; the first is {files[0]}. Give paths from the CSV's folder."
        )
    rows = table.reindex(columns=["task", "prompt", "fold", "origin"]).assign(
        clip_id=table.get("id", names),
        component=table.get("component", component or "clips"),
        gold=table["label"],
        file=[str(file) for file in files],
        place=[f"{path}, line {line}" for line in table.index],
    )
    absent = pd.array([None] * len(rows), "Int64")
    return rows.assign(file_row=absent, sample_rate=absent).reset_index(drop=True)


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
    """Give answers the sound and the prompt of the clip in `source` that has their id."""
    clips = _list(source)[1].query("clip_id != ''")
    # Ids may start again in each component, so they stand alone only if the source names its components otherwise.
    by_component = clips["clip_id"].duplicated().any() or clips["component"].isin(rows["component"].unique()).any()
    keys = ["component", "clip_id"] if by_component else ["clip_id"]
    found = rows[keys].merge(clips.drop_duplicates(keys), how="left", on=keys)
    lost = rows.loc[found["file"].isna(), "clip_id"]
    if len(lost) == len(rows):
        raise InputError(f"No answer has the id of a clip in {source}. Give the answers an id column that matches.")
    linked = rows.join(found[["file", "file_row", "sample_rate"]])
    linked["prompt"] = rows["prompt"].where(rows["prompt"] != "", found["prompt"])
    return linked, [f"No sound in {source} for {counted(len(lost), 'answer')} ({quoted(lost)})."] if len(lost) else []


def read_sounds(rows: pd.DataFrame, seconds: Mapping[str, float]) -> Iterator[Sound | ClipError]:
    """Each row's sound, cut to its component's length, read only when it is asked for."""
    columns = rows[["file", "file_row", "sample_rate", "component"]].to_numpy(object, na_value=None)
    for file, group in groupby(columns, key=lambda row: row[0]):
        wanted = [(row, rate, seconds[component]) for _, row, rate, component in group]
        if wanted[0][0] is not None:
            yield from parquet.read_parquet_sounds(file, wanted)
            continue
        for _, _, length in wanted:
            try:
                yield decode(Path(file), file, length)
            except ClipError as error:
                yield error


def fit_baseline(
    examples: Listing, rows: pd.DataFrame, seconds: Mapping[str, float], *, by_fold: bool
) -> tuple[NearestNeighbour, pd.Series, list[str]]:
    """The baseline, the group of each of `rows`, and notes. It answers from other folds, or from other recordings."""
    if by_fold and (examples.rows["fold"] == "").any():
        raise InputError(
            f"The baseline needs examples, and not every clip of {examples.source} has a fold. "
            "Add a column named fold, or give other labelled clips with --fit-on."
        )

    def groups(clips: pd.DataFrame) -> pd.Series:
        return clips["fold"] if by_fold else clips["file"] + "#" + clips["file_row"].fillna(0).astype(str)

    features, unread = {}, dict[str, list[ClipError]]()
    for (number, component), sound in zip(
        examples.rows["component"].items(), read_sounds(examples.rows, seconds), strict=True
    ):
        if isinstance(sound, ClipError):
            unread.setdefault(component, []).append(sound)
        else:
            features[number] = spectral_features(fit(sound, RATE, seconds[component]))
    notes = [
        f"The baseline was fitted without {counted(len(errors), 'example')} of {component}. The first: {errors[0]}"
        for component, errors in unread.items()
    ]
    fitted, own = {}, groups(rows)
    for component in examples.tasks:
        usable = examples.rows[(examples.rows["component"] == component) & examples.rows.index.isin(list(features))]
        if usable.empty and component in unread:
            raise InputError(
                f"No example of {component} in {examples.source} can be read. The first: {unread[component][0]}"
            )
        theirs = groups(usable)
        if theirs.nunique() < 2 and (usable.empty or theirs.isin(own[rows["component"] == component]).any()):
            raise InputError(
                f"The baseline has no example of {component} outside a clip's own fold or recording. "
                f"Give it at least two folds, or other clips with --fit-on. {' '.join(notes)}".strip()
            )
        stacked = np.stack([features[number] for number in usable.index])
        fitted[component] = Examples(stacked, usable["gold"].to_numpy(object), theirs.to_numpy(object))
    return NearestNeighbour(fitted), own, notes
