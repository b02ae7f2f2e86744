"""Pascal VOC: one XML file an image."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from core.errors import InputError
from core.formats.account import brief, counted, quoted
from core.formats.annotations import Annotations, Category, ImageRow, assemble, side
from core.formats.imagefiles import is_image, stem
from core.formats.options import DEFAULT_SPLIT, Options
from core.formats.text import read_text
from core.limits import MAX_NESTING
from core.tables import Truth

_MAX_BYTES = 64 * 1024**2
_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def _parse(path: Path) -> Element:
    """The document with its tags in lower case and without namespaces. Entities are refused."""
    import io

    from defusedxml import DefusedXmlException
    from defusedxml.ElementTree import iterparse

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


def _listed(source: Path, files: Sequence[Path], split: str | None) -> tuple[Sequence[Path], list[str]]:
    """The files that ImageSets/Main/<split>.txt lists, where there is such a list."""
    lists = [path for top in (source, source.parent) if (path := top / "ImageSets/Main" / f"{split}.txt").is_file()]
    if split is None or not lists:
        return files, []
    wanted = {line.strip() for line in read_text(lists[0]).split("\n")} - {""}
    notes = [f"Read only the images that {lists[0]} lists."]
    if absent := sorted(wanted - {path.stem for path in files}):
        notes.append(f"Left out: {counted(len(absent), 'listed image')} without an XML file ({quoted(absent)}).")
    return [path for path in files if path.stem in wanted], notes


def read_voc(source: Path, files: Sequence[Path], options: Options) -> Truth:
    """Width is xmax - xmin, as converters to COCO take it. Categories are numbered from 1 in alphabetical order."""
    files, notes = _listed(source, files, options.split)
    part = Annotations(source, options.split or DEFAULT_SPLIT, "xyxy", notes=notes)
    stems = Counter(path.stem for path in files)
    objects, renamed, difficult = [], [], 0
    for path in files:
        root = _parse(path)
        if root.tag != "annotation" or root.find("image/box") is not None:
            raise InputError(f"{path} is not Pascal VOC, whose root is <annotation>. Export as VOC, or move it away.")
        below = path.relative_to(source).with_suffix("").as_posix() if stems[path.stem] > 1 else path.stem
        # Renaming an image and its XML file leaves <filename> stale, so the XML file's own name counts.
        stated = _text(root, "filename")
        if stated and stem(stated) != path.stem and len(files) > 1:
            renamed.append(path.name)
        suffix = "." + stated.rpartition(".")[2] if is_image(stated) else ""
        name = stated if stated and len(files) == 1 else below + suffix
        size = [side(_number(root, f"size/{tag}", str(path), "0"), str(path)) for tag in ("width", "height")]
        part.images[below] = ImageRow(below, False, name, size[0], size[1])
        for n, element in enumerate(root.findall("object"), start=1):
            place = f"{path}, object {n}"
            if not _text(element, "name"):
                raise InputError(f"{place}: <name> is missing. Give the object its class.")
            corners = [_number(element, f"bndbox/{tag}", place) for tag in _CORNERS]
            hard = _is_difficult(element, place)
            difficult += hard
            objects.append((below, _text(element, "name"), corners, f"{path.name}, object {n}", hard))

    names = list(dict.fromkeys([*(options.classes or ()), *sorted({name for _, name, *_ in objects})]))
    keys = {name: str(n) for n, name in enumerate(names, start=1)}
    part.categories = [Category(key, True, name) for name, key in keys.items()]
    for image, name, corners, place, hard in objects:
        part.add_box(image, keys[name], corners, place, crowd=hard and options.ignore_difficult)
    if difficult:
        fate = (
            "ignored, like crowd regions"
            if options.ignore_difficult
            else "scored like the rest; --ignore-difficult ignores them"
        )
        notes.append(f"{counted(difficult, 'object')} marked difficult: {fate}.")
    if renamed:
        notes.append(
            f"In {counted(len(renamed), 'XML file')}, <filename> differs from the file's own name, which was used: "
            f"{quoted(renamed)}."
        )
    return assemble([part], "voc", options)
