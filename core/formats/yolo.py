"""YOLO ground truth: an Ultralytics data.yaml, or a folder of label files with a list of class names."""

import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from core.errors import InputError
from core.formats import imagefiles
from core.formats.account import brief, counted, quoted
from core.formats.annotations import Annotations, Category, ImageRow, assemble
from core.formats.classlist import class_names, load_yaml, read_classes
from core.formats.imagefiles import is_file, is_folder, is_image, stem, walk
from core.formats.options import Options
from core.formats.splits import SPLIT_NAMES, by_folder, chosen, listed_in, split_in, split_lists
from core.formats.text import read_text
from core.formats.yolo_text import BOX_FORMAT, class_file, label_files, lines, polygon_box, polygon_note
from core.tables import Truth

_UNSET: tuple[object, ...] = ("", "null", "~", [])
Pairs = list[tuple[Path, Path | None]]


def _read_labels(part: Annotations, image: str, path: Path, keypoints: int) -> list[int]:
    """Add one file's boxes, and return how many numbers each polygon among them had."""
    polygons = []
    for n, label, numbers in lines(path):
        if keypoints and len(numbers) == 4 + keypoints:
            numbers = numbers[:4]
        if len(numbers) < 4 or len(numbers) % 2:
            hint = " If one is a confidence, these are predictions." if len(numbers) == 5 else ""
            raise InputError(
                f"{path}, line {n} has {len(numbers) + 1} numbers. Write a class and then a box (centre x, centre y, "
                f"width, height) or a polygon.{hint}"
            )
        if part.categories and int(label) >= len(part.categories):
            raise InputError(
                f"{path}, line {n}: there is no class {label}; the names run from 0 to {len(part.categories) - 1}. "
                "Correct the line, or give the right list of names with --classes."
            )
        if len(numbers) > 4:
            polygons.append(len(numbers))
        part.add_box(image, label, numbers if len(numbers) == 4 else polygon_box(numbers), f"{path.name}, line {n}")
    return polygons


def _part(source: Path, split: str, pairs: Pairs, root: Path, names: Sequence[str], keypoints: int = 0) -> Annotations:
    """An image's id is its stem, as in Ultralytics' results, unless two images share one."""
    part = Annotations(source, split, BOX_FORMAT, categories=[Category(str(n), True, x) for n, x in enumerate(names)])
    stems = Counter(stem(image.name) for image, _ in pairs)
    polygons = []
    for image, labels in pairs:
        path = image.relative_to(root).as_posix()
        key = stem(path) if stems[stem(path)] == 1 else path
        part.images[key], part.paths[key] = ImageRow(key, False, path), path
        if labels is not None:
            polygons += _read_labels(part, key, labels, keypoints)
    if polygons:
        part.notes.append(f"In {split}, {polygon_note(polygons, 'give a data.yaml with kpt_shape')}")
    if unlabelled := [image.name for image, labels in pairs if labels is None]:
        part.notes.append(
            f"In {split}, {counted(len(unlabelled), 'image')} without a label file, taken to hold no specimens: "
            f"{quoted(unlabelled)}."
        )
    return part


def _orphans(names: Sequence[str], split: str) -> list[str]:
    note = f"Left out of {split}: {counted(len(names), 'label file')} without an image ({quoted(names)})."
    return [note] if names else []


def _labels_beside(image: Path) -> Path | None:
    """The image's label file: in `labels` in place of the last `images` of its path, or next to it."""
    parts = list(image.parent.parts)
    folders = [image.parent]
    if rows := [n for n, name in enumerate(parts) if name.lower() == "images"]:
        folders[:0] = [Path(*parts[: rows[-1]], name, *parts[rows[-1] + 1 :]) for name in ("labels", "Labels")]
    return next(filter(is_file, (f / (stem(image.name) + end) for f in folders for end in (".txt", ".TXT"))), None)


def _existing(name: str, bases: Sequence[Path]) -> Path | None:
    """Roboflow writes ../train/images for a folder that lies beside the data.yaml, so that reading comes first."""
    name = name.replace("\\", "/")
    tried = [base / text for text in (re.sub(r"^(\.\./)+", "", name), name) for base in bases]
    if name.startswith("../") and not is_folder(tried[0]):
        tried.reverse()
    return next((Path(os.path.normpath(path)) for path in tried if is_folder(path) or is_file(path)), None)


def _moved(name: str, bases: Sequence[Path]) -> Path | None:
    """Lists keep the paths of the machine that wrote them, and CVAT's start with data/. The last folder must stay."""
    parts = name.replace("\\", "/").split("/")
    tails = (imagefiles.safe_path("/".join(parts[n:])) for n in range(1, len(parts) - 1))
    return next((path for tail in filter(None, tails) if (path := _existing(tail, bases))), None)


def _listed_images(entry: Path, bases: Sequence[Path], missing: list[str]) -> list[Path]:
    if is_folder(entry):
        return [entry / path for path in walk(entry) if is_image(path)]
    bases = [entry.parent, *bases]
    names = filter(None, map(str.strip, read_text(entry).split("\n")))
    listed = {name: _existing(name, bases) or _moved(name, bases) for name in names}
    missing.extend(name for name, path in listed.items() if path is None or not is_image(path.name))
    return [path for path in listed.values() if path is not None and is_image(path.name)]


def _split_images(document: dict[str, Any], path: Path, options: Options, notes: list[str]) -> dict[str, list[Path]]:
    folder, stated = path.resolve().parent, document.get("path")
    bases = [folder]
    if isinstance(stated, str) and stated:
        bases.insert(0, folder / stated.replace("\\", "/"))
    if options.images is not None:
        bases[:0] = [imagefiles.image_folder(options.images), imagefiles.image_folder(options.images).parent]
    given = {name: value for name, value in document.items() if name in SPLIT_NAMES}
    splits = chosen({name: value for name, value in given.items() if value not in _UNSET}, options.split, path)
    images, missing = {}, list[str]()
    for split in splits:
        entries = document[split] if isinstance(document[split], list) else [document[split]]
        if not all(isinstance(entry, str) for entry in entries):
            raise InputError(f'{path}: "{split}" must be a folder of images or a list of them. Correct it.')
        found = {entry: _existing(entry, bases) for entry in entries}
        listed = [image for entry in found.values() if entry for image in _listed_images(entry, bases, missing)]
        if listed:
            images[split] = list(dict.fromkeys(listed))
            missing.extend(entry for entry, place in found.items() if place is None)
        else:
            notes.append(f"Left out the split {split}: no images at {quoted(entries)}.")
    if not images:
        raise InputError(
            f"{path} leads to no images (it names {quoted(document[split] for split in splits) or 'no split'}). YOLO "
            "boxes need the images' sizes: correct train, val or test, or pass --images with the dataset's folder."
        )
    if missing:
        notes.append(f"Left out, as named in {path.name} or its lists but not there: {quoted(missing)}.")
    return images


def read_yaml(path: Path, options: Options) -> Truth:
    document = load_yaml(path)
    if not isinstance(document, dict):
        raise InputError(f'{path} is not a YOLO data.yaml. It should give "names", and "train", "val" or "test".')
    document = {key.lower(): value for key, value in document.items()}
    names = options.classes or class_names(document.get("names"), path)
    notes: list[str] = []
    if not options.classes and document.get("nc", str(len(names))) != str(len(names)):
        raise InputError(f"{path} says nc: {brief(document['nc'])} but lists {len(names)} names. Make them agree.")
    shape = document.get("kpt_shape")
    is_pose = isinstance(shape, list) and len(shape) == 2 and all(re.fullmatch(r"\d{1,4}", str(n)) for n in shape)
    keypoints = int(document["kpt_shape"][0]) * int(document["kpt_shape"][1]) if is_pose else 0

    images = _split_images(document, path, options, notes)
    folders = {image.parent for listed in images.values() for image in listed}
    root = Path(os.path.commonpath(folders))
    root = path.resolve().parent if root.is_relative_to(path.resolve().parent) else root
    pairs = {split: [(image, _labels_beside(image)) for image in listed] for split, listed in images.items()}
    used = {labels for split in pairs.values() for _, labels in split}
    parts = []
    for split, listed in pairs.items():
        label_folders = sorted({labels.parent for _, labels in listed if labels})
        if not label_folders:
            notes.append(f"Left out the split {split}: none of its {counted(len(listed), 'image')} has a label file.")
            continue
        parts.append(_part(path, split, listed, root, names, keypoints))
        if not str(document[split]).lower().endswith(".txt"):
            files = [folder / name for folder in label_folders for name in label_files(folder) if "/" not in name]
            notes += _orphans([file.name for file in files if file not in used], split)
    if not parts:
        raise InputError(
            f"{path}: no image has a label file. Put them in a folder `labels` beside the folder `images`."
        )
    parts[0].notes[:0] = notes
    return assemble(parts, "yolo", options, root)


def _image_of(label_file: str) -> str:
    return re.sub(r"(^|/)labels/", r"\1images/", label_file[:-4])


def _by_list(folder: Path, files: Sequence[str], split: str | None) -> dict[str, tuple[list[str], list[str]]]:
    """What each of Darknet's train.txt, valid.txt and test.txt lists, where only those tell the splits apart."""
    lists = split_lists(path for path in sorted(folder.glob("*.txt")) if path.name not in files)
    if len(lists) < 2 or any(split_in(name.split("/")[:-1]) for name in files):
        return {}
    images = {name: _image_of(name) for name in files}
    listed = {name: found for name, path in lists.items() if (found := listed_in(path, images))[0]}
    return chosen(listed, split, folder) if listed else {}


def _folder_part(
    folder: Path,
    split: str,
    files: list[str],
    root: Path | None,
    names: Sequence[str],
    elsewhere: Callable[[str], bool],
) -> Annotations:
    """`elsewhere` tells from its stem that an image without labels here belongs to another split."""
    paths = imagefiles.find_files(list(map(_image_of, files)), root, [split] * len(files)) if root else []
    if root is None or not any(paths):
        raise InputError(
            f"{folder} holds YOLO labels, whose boxes are shares of the image, so image sizes are needed, and no image "
            f"named like {quoted(files[:2])} was found. Pass --images with the images' folder."
        )
    labelled = {path: folder / name for path, name in zip(paths, files, strict=True) if path}
    folders = {path.rpartition("/")[0] for path in labelled}
    images = [path for path in walk(root) if is_image(path) and path.rpartition("/")[0] in folders]
    images = [
        path
        for path in images
        if path in labelled or split_in(path.split("/")[:-1]) == split or not elsewhere(stem(path))
    ]
    part = _part(folder, split, [(root / path, labelled.get(path)) for path in images], root, names)
    part.notes += _orphans([name for name, path in zip(files, paths, strict=True) if not path], split)
    return part


def _lacks(stems: set[str], name: str) -> bool:
    return name not in stems


def read_folder(folder: Path, options: Options) -> Truth:
    """Darknet, CVAT and labelImg write labels beside the images, or apart from them, with a file of names."""
    folder = folder.resolve()
    files = label_files(folder)
    root = imagefiles.image_folder(options.images) if options.images else None
    if root is None and any(map(is_image, walk(folder))):
        root = folder
    root = root or imagefiles.guess_folder([name[:-4] for name in files], folder, [folder.name])
    near = [folder, *sorted({(folder / name).parent for name in files}), folder.parent]
    names_file = None if options.classes else next(filter(None, map(class_file, near)), None)
    names = options.classes or (read_classes(names_file) if names_file else [])
    parts = []
    for split, (own, unlabelled) in (lists := _by_list(folder, files, options.split)).items():
        parts.append(_folder_part(folder, split, own, root, names, partial(_lacks, set(map(stem, unlabelled)))))
        parts[-1].notes.append(f"{split}.txt lists {len(own):,} of the {len(files):,} label files, which are {split}.")
    for split, own in ({} if lists else by_folder(files, options.split, folder)).items():
        others = {stem(name[:-4]) for name in set(files) - set(own)}
        parts.append(_folder_part(folder, split, own, root, names, others.__contains__))
    if names_file:
        parts[0].notes.append(f"Class names are from {names_file}.")
    elif not names:
        for part in parts:
            part.categories = [Category(key, True, key) for key in {label for _, _, label, _, _ in part.labels}]
        parts[0].notes.append("No file of class names was found, so the classes' numbers serve; --classes names them.")
    return assemble(parts, "yolo", options, root)
