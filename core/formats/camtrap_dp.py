"""A Camera Trap Data Package (camtrap-dp.tdwg.org), with observations of media or of events."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from core.errors import InputError
from core.formats import trap_tables
from core.formats.account import brief, counted, one_of, quoted
from core.formats.annotations import Annotations
from core.formats.assembling import assemble
from core.formats.doubts import doubt
from core.formats.imagefiles import is_file, safe_path
from core.formats.jsonfile import Entry, load_json
from core.formats.label_table import describe_taxa
from core.formats.names import tidy
from core.formats.options import Options
from core.formats.taxonomy import ranks_among
from core.formats.text import header_key, read_table
from core.schema.tables import Truth

DESCRIPTOR = "datapackage.json"
_MEDIA, _EVENT = _LEVELS = ("media", "event")
_METHOD, _HUMAN = "classificationMethod", "Homo sapiens"
# For each table, the columns that it must have and those that it may. Before version 1, an event was a sequence.
_EVENT_ID = ("eventID", "sequenceID")
_TABLES: dict[str, tuple[list[str], list[str | tuple[str, ...]]]] = {
    "deployments": (["deploymentID"], ["locationID", "locationName"]),
    "media": (["mediaID", "deploymentID"], ["timestamp", "filePath", "fileName", _EVENT_ID]),
    "observations": (
        ["deploymentID", "observationType"],
        ["mediaID", _EVENT_ID, "eventStart", "eventEnd", "observationLevel", "scientificName", _METHOD],
    ),
}
_NOT_METADATA = ["filePath", "fileName", "exifData"]


def is_descriptor(head: str, path: Path) -> bool:
    return bool(re.search(r'"resources"\s*:', head)) and (path.name == DESCRIPTOR or "camtrap-dp" in head)


def is_table(header: Sequence[str]) -> bool:
    """Whether these are the columns of a package's observations or media."""
    keys = set(map(header_key, header))
    return {"deploymentid", "observationid", "observationtype"} <= keys or {"mediaid", "filemediatype"} <= keys


def _package(path: Path) -> Entry:
    """`path` is the descriptor or one of the tables, which can do without it."""
    path = path if path.suffix.lower() == ".json" else path.with_name(DESCRIPTOR)
    return Entry(load_json(path) if is_file(path) else {}, path, "top level")


def _files_of(name: str, package: Entry) -> list[str]:
    """A resource at an address is never fetched, and is looked for beside the descriptor."""
    resources = package.entries("resources", "resource", required=False)
    stated = next((own.values.get("path") for own in resources if own.values.get("name") == name), None)
    stated = stated if isinstance(stated, list) and stated else [stated]
    return list(dict.fromkeys((safe_path(own) if isinstance(own, str) else "") or f"{name}.csv" for own in stated))


def files_among(folder: Path, files: Sequence[str]) -> list[str]:
    """The files of the one package that a folder holds, its descriptor or its observations first."""
    for first in (DESCRIPTOR, "observations.csv"):
        if len(found := [name for name in files if name.rpartition("/")[2] == first]) == 1:
            below, package = found[0].removesuffix(first), _package(folder / found[0])
            if first == DESCRIPTOR or f"{below}media.csv" in files:
                return [found[0], *(below + own for name in _TABLES for own in _files_of(name, package))]
    return []


def _table(name: str, package: Entry, notes: list[str]) -> tuple[pd.DataFrame, Path]:
    paths = [package.path.parent / own for own in _files_of(name, package)]
    if absent := [path for path in paths if not is_file(path)]:
        raise InputError(f"{absent[0]} does not exist. A Camtrap DP needs its table of {name} there.")
    required, optional = _TABLES[name]
    tables = [read_table(path, required, optional) for path in paths]
    notes += [note for table in tables for note in table.attrs["notes"]]
    rows = pd.concat(tables, ignore_index=len(tables) > 1).fillna("").replace(["NA", "NaN", "nan"], "")
    return trap_tables.with_columns(rows, [own if isinstance(own, str) else own[0] for own in optional]), paths[0]


def _instants(column: pd.Series, path: Path) -> pd.Series:
    times = pd.to_datetime(column, utc=True, format="ISO8601", errors="coerce")
    if len(wrong := column[times.isna()]):
        raise InputError(
            f"{path}, line {wrong.index[0]}: {column.name} is {brief(wrong.iloc[0])}. Photos are joined to events by "
            "their times, which are written as 2020-03-01T22:00:00Z or 2020-03-01T23:00:00+01:00."
        )
    return times


def _of_photos(events: pd.DataFrame, media: pd.DataFrame, path: Path, media_path: Path) -> pd.DataFrame:
    """Each observation of an event, once for each photo of its deployment from the event's start to its end."""
    if events.empty:
        return events
    if (media["eventID"] != "").any():
        return events.drop(columns="mediaID").merge(media.loc[media["eventID"] != "", ["mediaID", "eventID"]])
    events = events.assign(
        start=_instants(events["eventStart"], path),
        end=_instants(events["eventEnd"], path),
        eventID=events["eventID"].replace("", None).fillna(events["deploymentID"] + "/" + events["eventStart"]),
    )
    times = pd.Series(media["mediaID"].to_numpy(), index=_instants(media["timestamp"], media_path))
    taken = {name: own.sort_index() for name, own in times.groupby(media["deploymentID"].to_numpy())}
    spans = zip(events["deploymentID"], events["start"], events["end"], strict=True)
    photos: list[list[int]] = [taken[name][start:end].tolist() if name in taken else [] for name, start, end in spans]
    return (
        events.assign(mediaID=photos).explode("mediaID").dropna(subset="mediaID").astype("str").reset_index(drop=True)
    )


def _by_people(observations: pd.DataFrame) -> pd.Series:
    return (observations[_METHOD] != "machine") & (observations["observationType"] != "unclassified")


def _level(found: dict[str, pd.DataFrame], wanted: str | None) -> str:
    """Observations of media say more, and are taken unless people made them for under half as many photos."""
    if level := one_of(wanted, _LEVELS, "For a Camtrap DP, --label-column"):
        return level
    covered = {level: rows["mediaID"][_by_people(rows)].nunique() for level, rows in found.items()}
    return _MEDIA if len(found[_MEDIA]) and 2 * covered[_MEDIA] >= covered[_EVENT] else _EVENT


def _labels(observations: pd.DataFrame) -> pd.Series:
    names, kinds = observations["scientificName"], observations["observationType"].str.lower()
    names = names.where(names != "", kinds).map(tidy)
    return names.replace("human", _HUMAN) if (names == _HUMAN).any() else names


def _describe(part: Annotations, package: Entry) -> None:
    """The package's lineages and vernacular names. A species' name gives its genus."""
    rows, others = [], []
    for taxon in package.entries("taxonomic", "taxon", required=False):
        name, rank = tidy(taxon.key("scientificName")), taxon.values.get("taxonRank")
        own = {rank: taxon.key(key) for rank, key in ranks_among(taxon.values).items() if taxon.has(key)}
        if rank in ("species", "subspecies", "genus"):
            own.setdefault("genus", name.partition(" ")[0])
        rows.append((name, rank, own))
        if taxon.has("vernacularNames"):
            others += [
                (name, other) for other in taxon.child("vernacularNames").values.values() if isinstance(other, str)
            ]
    ranks = [rank for _, _, own in rows for rank in own]
    part.taxa = {name: own | ({str(rank): name} if rank in ranks else {}) for name, rank, own in rows}
    pairs = pd.DataFrame(others, columns=["name", "other"], dtype="str")
    describe_taxa(part, pairs["name"], {}, [pairs["other"]])


def _chosen(found: dict[str, pd.DataFrame], level: str, media: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """The observations that give the labels. A person's overrule a model's."""
    used, unit = found[level], "media file" if level == _MEDIA else _EVENT
    notes.append(f"The labels are the scientific names, or else the types, of the observations of each {unit}.")
    if len(found[other := _EVENT if level == _MEDIA else _MEDIA]):
        notes.append(
            doubt(
                f"The package also has observations of {'each event' if other == _EVENT else 'each media file'}, "
                "which are not used.",
                f"--label-column {other} takes those.",
                label_column=[other],
            )
        )
    if len(strays := used["mediaID"][~used["mediaID"].isin(media["mediaID"])]):
        notes.append(f"Left out: {counted(len(strays), 'observation')} of unknown media ({quoted(strays)}).")
    if "bboxX" in used and (used["bboxX"] != "").any():
        notes.append("The observations' boxes are not used.")
    checked = used["mediaID"].isin(used["mediaID"][_by_people(used)])
    if overruled := int((checked & (used[_METHOD] == "machine")).sum()):
        notes.append(f"Not used: {counted(overruled, 'observation')} by a model, of photos that a person labelled.")
    return used[_by_people(used) | ~checked]


def _photos(media: pd.DataFrame, options: Options) -> pd.DataFrame:
    photos = media.drop(columns=_NOT_METADATA, errors="ignore").rename(columns={"mediaID": "image_id"})
    names = trap_tables.file_names(media["filePath"], media["fileName"], media["deploymentID"], options)
    return photos.assign(file_name=names)


def _placed(photos: pd.DataFrame, deployments: pd.DataFrame, path: Path, notes: list[str]) -> pd.DataFrame:
    if not (deployments[["locationID", "locationName"]] != "").any(axis=None):
        deployments = deployments.assign(locationID=deployments["deploymentID"])
    return trap_tables.with_deployments(photos, deployments, "deploymentID", path, notes)


def read_media(path: Path, options: Options) -> Truth:
    """The package's media and their deployments. It needs no observations, and any that it has are not read."""
    package, notes = _package(path), list[str]()
    (deployments, of_deployments), (media, of_media) = (
        _table(name, package, notes) for name in ("deployments", _MEDIA)
    )
    if media.empty:
        raise InputError(f"{of_media} has no rows under its header. Export the package again, with its media.")
    photos = _placed(_photos(media, options), deployments, of_deployments, notes)
    return assemble(trap_tables.labelled(of_media, photos, [()] * len(media), notes, options), "camtrap-dp", options)


def read_package(path: Path, options: Options) -> Truth:
    package, notes = _package(path), list[str]()
    (deployments, of_deployments), (media, of_media), (observations, source) = (
        _table(name, package, notes) for name in _TABLES
    )
    stated = observations["observationLevel"].str.lower()
    of_event = (stated == _EVENT) | (observations["mediaID"] == "")
    found = {_MEDIA: observations[~of_event], _EVENT: _of_photos(observations[of_event], media, source, of_media)}
    level = _level(found, options.label_column)
    used = _chosen(found, level, media, notes)

    events = pd.concat([used, *found.values()]).query("eventID != ''").groupby("mediaID")["eventID"].first()
    photos = _photos(media, options)
    photos["eventID"] = media["mediaID"].map(events).astype("str").fillna(media["eventID"])
    photos[_METHOD] = media["mediaID"].map(used.groupby("mediaID")[_METHOD].max()).astype("str").fillna("")
    notes += trap_tables.machines_note(int((photos[_METHOD] == "machine").sum()), _METHOD)
    photos = _placed(photos, deployments, of_deployments, notes)

    labels: dict[str, list[str]] = {}
    for photo, name in zip(used["mediaID"].tolist(), _labels(used).tolist(), strict=True):
        labels.setdefault(photo, []).append(name)
    parts = trap_tables.labelled(of_media, photos, [labels.get(key, []) for key in media["mediaID"]], notes, options)
    parts[0].labelled_by = "eventID" if level == _EVENT else None
    _describe(parts[0], package)
    return assemble(parts, "camtrap-dp", options)


def timestamps(source: Path) -> dict[str, str]:
    """Each media file's time as the package writes it, with its offset. Empty if the package is gone."""
    try:
        media = _table("media", _package(source / DESCRIPTOR if source.is_dir() else source), [])[0]
    except InputError:
        return {}
    return dict(zip(media["mediaID"], media["timestamp"], strict=True))
