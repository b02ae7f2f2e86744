"""Pascal VOC: one XML file an image."""

import io
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from core.errors import InputError
from core.formats.account import brief, counted, quoted
from core.formats.annotations import Annotations, Category, ImageRow, assemble, side
from core.formats.imagefiles import is_image, stem
from core.formats.names import tidy
from core.formats.options import Options
from core.formats.splits import by_folder, listed_in, split_lists
from core.formats.text import read_text
from core.limits import MAX_NESTING
from core.tables import Truth

_MAX_BYTES = 64 * 1024**2
_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def _parse(path: Path) -> Element:
    """The document with its tags in lower case and without namespaces. Entities are refused."""
    # The text is decoded already, so a declared encoding no longer holds.
    text = re.sub(r"^\s*<\?xml[^>]*>", "", read_text(path, limit=_MAX_BYTES), count=1)
    depth = 0
    try:
        for event, element in iterparse(io.StringIO(text), events=("start", "end")):
            depth += 1 if event == "start" else -1
            element.tag = element.tag.rpartition("}")[2].lower()
            if depth > MAX_NESTING:
                raise InputError(
                    f"{path} is nested more than {MAX_NESTING} levels deep. Check that it is the right file."
                )
    except DefusedXmlException as error:
        raise InputError(f"{path} declares XML entities, which are not read. Remove its DOCTYPE.") from error
    except ParseError as error:
        raise InputError(f"{path} is not valid XML ({error}). Correct it, or export it again.") from error
    return element


def _text(element: Element, tag: str) -> str:
    return (element.findtext(tag) or "").strip()


def _number(element: Element, tag: str, place: str, default: str = "") -> float:
    text = _text(element, tag) or default
    try:
        return float(text if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text) else text.replace(",", "."))
    except ValueError as error:
        found = f"is {brief(text)}" if text else "is missing"
        raise InputError(f"{place}: <{tag}> {found}. It must be a number such as 12 or 12.5.") from error


def _is_difficult(element: Element, place: str) -> bool:
    text = _text(element, "difficult").lower()
    if text not in ("", "0", "false", "unspecified", "1", "true"):
        raise InputError(f"{place}: <difficult> is {brief(text)}. It must be 0 or 1.")
    return text in ("1", "true")


def _image_of(file: str) -> str:
    return file.rpartition(".")[0].removeprefix("Annotations/")


def _splits(folder: Path, files: Sequence[str], split: str | None, notes: list[str]) -> dict[str, list[str]]:
    """The files of each split: by the lists in ImageSets/Main, where one is asked for or several are splits."""
    tops = (folder.resolve().parent, folder.resolve())
    lists = {path.stem: path for top in tops for path in sorted(top.glob("ImageSets/Main/*.txt"))}
    lists = {name: path for name, path in lists.items() if "_" not in name}
    usual = split_lists(lists.values())
    if split is None:
        wanted = usual if len(usual) > 1 else {}
    else:
        wanted = {name: path for name, path in (lists | usual).items() if name == split}
    images = {name: _image_of(name) for name in files}
    splits = {}
    for name, path in wanted.items():
        own, absent = listed_in(path, images)
        notes.append(f"{path.name} lists {len(own):,} of the {counted(len(files), 'XML file')}, which are {name}.")
        if absent:
            notes.append(f"Left out: {counted(len(absent), 'listed image')} without an XML file ({quoted(absent)}).")
        if own or split:
            splits[name] = own
    if lists and not splits:
        notes.append(f"The lists in ImageSets are not used. To read one of {quoted(lists)}, pass --split.")
    return splits or by_folder(files, split, folder)


def _read_split(folder: Path, split: str, files: Sequence[str], options: Options) -> Annotations:
    """One split, whose boxes have their category's name for its key."""
    part = Annotations(folder, split, "xyxy")
    stems = Counter(Path(name).stem for name in files)
    renamed, difficult = [], 0
    for file in files:
        path = folder / file
        root = _parse(path)
        if root.tag != "annotation":
            raise InputError(f"{path} is not Pascal VOC, whose root is <annotation>. Export as VOC, or move it away.")
        key = _image_of(file) if stems[path.stem] > 1 else path.stem
        # Renaming an image and its XML file leaves <filename> stale, so the XML file's own name counts.
        stated = _text(root, "filename")
        if stated and stem(stated) != stem(path.stem):
            renamed.append(path.name)
        suffix = "." + stated.rpartition(".")[2] if is_image(stated) and not is_image(key) else ""
        width, height = (side(_number(root, f"size/{tag}", str(path), "0"), str(path)) for tag in ("width", "height"))
        if key in part.images:
            raise InputError(f"{path} and another XML file beside it are for the same image. Keep one.")
        image = _image_of(file) if file.startswith("Annotations/") else key
        part.images[key] = ImageRow(key, False, image + suffix, width, height)
        for n, element in enumerate(root.iter("object"), start=1):
            place, name = f"{path}, object {n}", tidy(_text(element, "name"))
            if not name:
                raise InputError(f"{place}: <name> is missing. Give the object its class.")
            corners = [_number(element, f"bndbox/{tag}", place) for tag in _CORNERS]
            hard = _is_difficult(element, place)
            difficult += hard
            part.add_box(key, name, corners, f"{path.name}, object {n}", crowd=hard and options.ignore_difficult)
    if difficult:
        fate = "ignored, like crowds" if options.ignore_difficult else "scored like the rest (see --ignore-difficult)"
        part.notes.append(f"In {split}, {counted(difficult, 'object')} marked difficult: {fate}.")
    if renamed:
        part.notes.append(
            f"In {counted(len(renamed), 'XML file')}, <filename> differs from the file's own name, which was used: "
            f"{quoted(renamed)}."
        )
    return part


def read_voc(folder: Path, files: Sequence[str], options: Options) -> Truth:
    """Width is xmax - xmin, as converters to COCO take it. Categories are numbered from 1 in alphabetical order."""
    notes: list[str] = []
    splits = _splits(folder, files, options.split, notes)
    parts = [_read_split(folder, split, names, options) for split, names in splits.items()]
    parts[0].notes[:0] = notes
    found = sorted({name for part in parts for _, _, name, _, _ in part.labels})
    keys = {name: str(n) for n, name in enumerate(dict.fromkeys([*(options.classes or ()), *found]), start=1)}
    for part in parts:
        part.categories = [Category(key, True, name) for name, key in keys.items()]
        part.labels = [(key, image, keys[name], crowd, place) for key, image, name, crowd, place in part.labels]
    return assemble(parts, "voc", options)
