"""What a folder holds, and what lies near a file: labels, predictions, photos and lists of class names."""

import os
import re
import string
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from hashlib import blake2b
from pathlib import Path

from core.errors import InputError
from core.formats import beetles, class_folders, coco_results, recordings, workbook, yolo_text
from core.formats.account import TITLES
from core.formats.classlist import read_classes
from core.formats.glancing import ANSWERS, DATA_YAML, LABELS, PREDICTIONS, UNLABELLED, Glance, at_file, role_of_table
from core.formats.imagefiles import is_folder, is_image, is_sound, stem, walk
from core.formats.recordings import finding
from core.formats.sniffing import DATA_SUFFIXES

# A look round stops after so many folders and names, and opens so many files, however large the tree is.
_FOLDERS, _NAMES, _OPENED = 300, 200_000, 60
_LEVELS_UP = 3
_ONE_A_PHOTO = (TITLES["yolo"], TITLES["voc"], TITLES["labelme"])
_NUMBERED = re.compile(r"^(?![-\d]*\.\d+$)(?=.{5}).*\d")
_CLASS_LIST = re.compile(r".*\.(names|labels|ya?ml)|.*(class|label|name).*\.txt", re.IGNORECASE)


@dataclass(frozen=True)
class Listing:
    """A folder's visible folders and files, by name."""

    folder: Path
    folders: list[str]
    files: list[str]

    @property
    def media(self) -> list[str]:
        return [name for name in self.files if is_image(name) or is_sound(name)]


def listing(folder: Path) -> Listing:
    folders, files = list[str](), list[str]()
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.isprintable() and not entry.name.startswith((".", "~$", "__MACOSX")):
                with suppress(OSError):
                    (folders if entry.is_dir() else files).append(entry.name)
    return Listing(folder, sorted(folders, key=str.casefold), sorted(files, key=str.casefold))


def places() -> dict[str, Path]:
    """Where someone would start to look: their own folder, the one they started from, and any disks or cards."""
    found = {"Home": Path.home()}
    with suppress(OSError):
        found |= {} if is_too_wide(Path.cwd()) else {Path.cwd().name: Path.cwd()}
    if os.name == "nt":
        return found | {
            f"{own}:": Path(f"{own}:/") for own in string.ascii_uppercase[2:] if is_folder(Path(f"{own}:/"))
        }
    for mounts in ("/Volumes", f"/media/{Path.home().name}", f"/run/media/{Path.home().name}"):
        with suppress(OSError):
            found |= {name: Path(mounts, name) for name in listing(Path(mounts)).folders[:4] if name not in found}
    return found | {f"{own.upper()}:": Path("/mnt", own) for own in "cdefgh" if is_folder(Path("/mnt", own))}


def _listings(top: Path, without: Path | None = None) -> Iterator[Listing]:
    """The shallowest first."""
    waiting, names = deque([top]), 0
    for _ in range(_FOLDERS):
        if not waiting or names > _NAMES:
            return
        with suppress(OSError):
            yield (found := listing(waiting.popleft()))
            names += len(found.files)
            waiting.extend(path for name in found.folders if (path := found.folder / name) != without)


def stamp(path: Path, without: Path) -> str:
    """Differs once the file does or, of a folder, a file in it. Photos and recordings count by their names alone."""

    def state(file: Path) -> object:
        with suppress(OSError):
            return (status := file.stat()).st_size, status.st_mtime_ns
        return None

    digest = blake2b(digest_size=16)
    if not is_folder(path):
        digest.update(repr(state(workbook.file_and_sheet(path)[0])).encode())
    for own in _listings(path, without):
        states = [state(own.folder / name) for name in own.files if not (is_image(name) or is_sound(name))]
        digest.update(repr((own.files, states)).encode() * bool(own.files))
    return digest.hexdigest()


def _things(listings: Sequence[Listing]) -> list[Glance]:
    """Files that come one a photo or recording, and those of a Camtrap DP, count as their folder."""
    things, packages, opened = list[Glance](), dict[Path, frozenset[str]](), 0
    for own in listings:
        if "detection" in own.folders and beetles.benchmark_folder(own.folder):
            things.append(Glance(own.folder, LABELS, TITLES["beetles"]))
        elif beetles.benchmark_folder(own.folder) and any(x.title == TITLES["beetles"] for x in things):
            continue
        for suffix in (".yaml", ".yml", ".xml", ".txt", ".gz", *DATA_SUFFIXES):
            names = [name for name in own.files if name.lower().endswith(suffix)]
            for name in names[:12] if opened < _OPENED else ():
                path, opened = own.folder / name, opened + 1
                with suppress(OSError):
                    if not path.stat().st_size or (found := at_file(path)).role in (None, UNLABELLED):
                        continue
                    if found.title == TITLES["camtrap-dp"]:
                        packages[own.folder] = packages.get(own.folder, frozenset()) | found.stems
                        continue
                    if found.title not in _ONE_A_PHOTO and not (found.of_sound and len(names) > 12):
                        things.append(found)
                        continue
                    stems = frozenset(Path(name).stem.casefold() for name in names[:2000])
                    things.append(replace(found, path=_with_class_names(own.folder), stems=found.stems | stems))
                    break
    return [*(Glance(folder, LABELS, TITLES["camtrap-dp"], stems) for folder, stems in packages.items()), *things]


def _with_class_names(folder: Path) -> Path:
    """Darknet keeps its labels one folder below their class names."""
    return folder.parent if (folder.parent / "obj.names").is_file() and not (folder / "obj.names").is_file() else folder


def things_in(folder: Path) -> list[Glance]:
    """The labels and the predictions in a folder or below it, the labels first.

    Beside labels of another format, a data.yaml without its own is only a model's list of classes.
    """
    things = sorted(_things(list(_listings(folder))), key=lambda own: own.role != LABELS)
    titles = {own.title for own in things if own.role == LABELS}
    return [own for own in things if own.title != DATA_YAML or TITLES["yolo"] in titles or len(titles) == 1]


def _of_recordings(folder: Path) -> Glance:
    tables = finding.find_tables(folder, None).tables
    roles = set(map(role_of_table, tables))
    stems = frozenset(stem(finding.recording_of(table)).casefold() for table in tables)
    stems |= at_file(tables[0].path).stems if tables else frozenset()
    return Glance(folder, LABELS if LABELS in roles else PREDICTIONS if roles else UNLABELLED, "", stems, of_sound=True)


def sorted_into(folder: Path) -> list[str]:
    """The names of the folders into which photos are sorted, which may be taxa or places."""
    return class_folders.class_names(list(walk(folder)))


def at_folder(folder: Path, things: Sequence[Glance]) -> Glance:
    """`things` are those in it. Folders of photos with numbers in their names are taken for places or cameras."""
    if beetles.benchmark_folder(folder):
        return Glance(folder, LABELS)
    of_sound = all(own.of_sound or own.title == "a table" or own.role == ANSWERS for own in things)
    if of_sound and any(own.role == ANSWERS for own in things):
        return Glance(folder, ANSWERS)
    if of_sound and recordings.recognises(folder):
        return _of_recordings(folder)
    if things:
        alike = [own for own in things if own.role == things[0].role]
        stems = frozenset[str]().union(*(own.stems for own in alike))
        return replace(things[0], path=folder, stems=stems)
    if names := sorted_into(folder):
        numbered = sum(bool(re.search(r"\d", name)) for name in names) > len(names) / 2
        return Glance(folder, UNLABELLED if numbered else LABELS, TITLES["class-folders"])
    return Glance(folder, UNLABELLED if any(own.media for own in _listings(folder)) else None)


def narrowed(folder: Path, things: Sequence[Glance], role: str) -> Path:
    """The one file or folder in it that has the role, where it stands among things that would confuse its reader."""
    own = [thing for thing in things if thing.role == role]
    if len(own) != 1 or own[0].of_sound:
        return folder
    return own[0].path if not is_folder(own[0].path) or len(things) > 1 else folder


def is_too_wide(folder: Path) -> bool:
    """Whether it is a whole disk's, or all of someone's, so that it holds much besides any one study."""
    return Path.home().is_relative_to(folder) or folder == Path(folder.root)


def _nearest(path: Path, find: Callable[[list[Listing]], list[Path]]) -> list[Path]:
    """What `find` gives in the path's own folder, or else in the closest one above it that has any."""
    folder, searched = path if is_folder(path) else path.parent, None
    for _ in range(_LEVELS_UP + 1):
        if is_too_wide(folder):
            break
        if found := find(list(_listings(folder, searched))):
            return found[:4]
        folder, searched = folder.parent, folder
    return []


def _belong(labels: Glance, predictions: Glance) -> bool:
    """Whether they name the same photos or recordings. Ids could be any dataset's, so those must lie side by side."""
    folder = labels.path if is_folder(labels.path) else labels.path.parent
    beside = predictions.by_id and predictions.path.parent == folder
    return labels.of_sound == predictions.of_sound and bool(labels.stems & predictions.stems or beside)


def predictions_near(labels: Glance, splits: Sequence[str]) -> list[Path]:
    """A folder with a file for each of several `splits` counts as one."""

    def among(listings: list[Listing]) -> list[Path]:
        sets = [
            own.folder
            for own in listings
            if sum(coco_results.split_named_by(Path(name)) in splits for name in own.files) > 1
        ]
        things = (own for own in _things(listings) if own.role == PREDICTIONS and own.path.parent not in sets)
        return [*sets, *(own.path for own in things if _belong(labels, own))]

    return _nearest(labels.path, among)


def labels_near(predictions: Glance) -> list[Path]:
    """Two files also share words such as `animal`, so only those count that are numbered as files are."""
    named = replace(predictions, stems=frozenset(filter(_NUMBERED.search, predictions.stems)))
    return _nearest(named.path, lambda own: [x.path for x in _things(own) if x.role == LABELS and _belong(x, named)])


def media_near(path: Path, stems: frozenset[str]) -> list[Path]:
    """The folder that holds photos or recordings of these names."""

    def holding(listings: list[Listing]) -> list[Path]:
        found = [own.folder for own in listings if any(stem(name).casefold() in stems for name in own.media)]
        return [Path(os.path.commonpath(found))] if found else []

    return _nearest(path, holding)


def _lists_classes(path: Path) -> bool:
    with suppress(InputError, OSError):
        return not yolo_text.starts_with_box(read_classes(path)[0])
    return False


def class_lists_near(path: Path) -> list[Path]:
    def among(listings: list[Listing]) -> list[Path]:
        named = [own.folder / name for own in listings for name in own.files if _CLASS_LIST.fullmatch(name)]
        return list(filter(_lists_classes, named[:_OPENED]))

    return _nearest(path, among)
