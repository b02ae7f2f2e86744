"""Recognise a format from the content, and hand the file to its reader."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from core.errors import InputError
from core.formats import beetles, coco, coco_results, megadetector, records, table, voc, yolo, yolo_text
from core.formats.account import brief, one_of, quoted
from core.formats.annotations import assemble
from core.formats.classlist import read_classes
from core.formats.found import Found
from core.formats.geometry import box_format_named
from core.formats.imagefiles import is_folder, walk
from core.formats.imagejoin import check_split
from core.formats.joining import join_predictions
from core.formats.jsonfile import load_json
from core.formats.labels import read_label_map
from core.formats.options import DEFAULT_SPLIT, Options
from core.formats.splits import SPLIT_NAMES, chosen, split_in
from core.formats.taxonomy import with_taxonomy
from core.formats.text import decode, read_bytes
from core.tables import Identifications, Predictions, Truth

Location = str | Path
_HEAD_BYTES = 1 << 16
_SCORED = re.compile(r'"(score|conf|detections)"\s*:')
_DATA_SUFFIXES = (".json", ".jsonl", ".csv", ".tsv", ".parquet")


def _kind(path: Path) -> str:
    """What the start of a file looks like."""
    data = read_bytes(path, _HEAD_BYTES)
    if data.startswith(b"PAR1"):
        return "parquet"
    head = decode(data, path).lstrip()
    if head.startswith(("[", "{")):
        if re.search(r'"(images|annotations|categories|info|detection_categories)"\s*:', head) and head[0] == "{":
            return "json"
        if re.search(r'"(annotation_id|taxon)"\s*:', head) and not re.search(r'"(category_id|category_name)"', head):
            return "records"
        return "results" if re.match(r'\[|\{[^{]*"bbox"', head) else "json"
    if head.startswith("<"):
        return "xml"
    if path.suffix.lower() in (".yaml", ".yml") or re.search(r"^(names|nc)\s*:", head, re.MULTILINE):
        return "yaml"
    if yolo_text.starts_with_box(head) or (not head and path.suffix.lower() == ".txt"):
        return "yolo"
    if not head:
        raise InputError(f"{path} is empty. Export it again; a run that found nothing is written as [].")
    if path.suffix.lower() in (".json", ".jsonl"):
        raise InputError(
            f"{path}, line 1: JSON starts with [ or {{, not {brief(head[:30])}. Remove what stands before."
        )
    return "darknet" if re.match(r"classes\s*=", head) else "csv"


def names_other_files(path: Path) -> bool:
    """Whether reading this one file would go on to read others, at places that it chooses."""
    return _kind(path) in ("yaml", "darknet")


@contextmanager
def _reading(path: Location) -> Iterator[Path]:
    try:
        yield Path(path).expanduser()
    except MemoryError as error:
        raise InputError(f"{path} does not fit in the memory that is free. Split it, or free some memory.") from error
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error}). Check the path and its permissions.") from error


def _classes(classes: Location | Sequence[str] | None) -> Sequence[str] | None:
    return read_classes(Path(classes).expanduser()) if isinstance(classes, str | Path) else classes


def _truth_in_file(path: Path, options: Options) -> Truth:
    kind = _kind(path)
    if kind == "json" and "images" in (values := load_json(path)) and "detection_categories" not in values:
        return assemble([coco.read_annotations(values, path, options.split or DEFAULT_SPLIT)], "coco", options)
    if kind == "yaml":
        return yolo.read_yaml(path, options)
    if kind == "darknet":
        return yolo.read_folder(path.parent, options)
    if kind == "xml":
        return voc.read_voc(path.parent, [path.name], options)
    if kind in ("csv", "parquet"):
        return table.read_truth(path, kind, options)
    if kind == "yolo":
        raise InputError(f"{path} looks like one image's YOLO labels. Give their folder, or the dataset's data.yaml.")
    if _SCORED.search(decode(read_bytes(path, _HEAD_BYTES), path)):
        raise InputError(
            f'{path} looks like predictions: ground truth in JSON is an object with "images" and "annotations". '
            "Add the ground truth as the dataset, and then import this file."
        )
    raise InputError(
        f'{path} is not COCO JSON, which is an object with "images" and "annotations". '
        "Export the labels as COCO, YOLO or Pascal VOC."
    )


def _coco_splits(folder: Path, files: Sequence[str], options: Options) -> Truth | None:
    """COCO files that each lie in a split's folder or have a split in their name."""
    splits = {split_in(re.split(r"[/_.-]", name)): folder / name for name in files}
    named = {split: splits[split] for split in SPLIT_NAMES if split in splits}
    if len(named) < max(len(files), 2) or any(_kind(path) != "json" for path in named.values()):
        return None
    paths = chosen(named, options.split, folder)
    return assemble(
        [coco.read_annotations(load_json(path), path, name) for name, path in paths.items()], "coco", options
    )


def _truth_in_folder(folder: Path, options: Options) -> Truth:
    files = list(walk(folder))
    configs = [name for name in files if "/" not in name and name.lower().endswith((".yaml", ".yml"))]
    if len(configs) == 1 or "data.yaml" in configs:
        return yolo.read_yaml(folder / ("data.yaml" if len(configs) > 1 else configs[0]), options)
    xml = [name for name in files if name.lower().endswith(".xml")]
    labels = [name for name in yolo_text.label_files(folder) if "imagesets/" not in name.lower()]
    others = [name for name in files if name.lower().endswith(_DATA_SUFFIXES)]
    if (xml or others) and not any(map(yolo_text.may_hold_boxes, (folder / name for name in labels))):
        labels = []
    if xml and not labels:
        return voc.read_voc(folder, xml, options)
    if labels and not xml and not configs:
        return yolo.read_folder(folder, options)
    if others and not xml and not labels:
        if len(others) == 1:
            return _truth_in_file(folder / others[0], options)
        if truth := _coco_splits(folder, [name for name in others if name.lower().endswith(".json")], options):
            return truth
    if choices := [*configs, *others, *xml[:1], *labels[:1]]:
        raise InputError(
            f"{folder} holds more than one thing that could be the ground truth ({quoted(choices)}). "
            "Give the file itself, or a folder that holds only the VOC or YOLO files."
        )
    raise InputError(
        f"{folder} holds no annotations. Give a COCO JSON file, a data.yaml, a table of boxes, or a folder of Pascal "
        "VOC or YOLO files."
    )


def read_truth(
    path: Location,
    *,
    images: Location | None = None,
    split: str | None = None,
    taxonomy: Location | None = None,
    classes: Location | Sequence[str] | None = None,
    box_format: str | None = None,
    ignore_difficult: bool = False,
    skip_invalid: bool = False,
) -> Truth:
    """Read a labelled dataset in any known format. `split` picks one of its splits, or names its only one."""
    with _reading(path) as source:
        options = Options(
            split=split or None,
            images=Path(images) if images else None,
            classes=_classes(classes),
            box_format=box_format_named(box_format),
            ignore_difficult=ignore_difficult,
            skip_invalid=skip_invalid,
        )
        taxonomy = Path(taxonomy).expanduser() if taxonomy else None
        if is_folder(source) and (top := beetles.benchmark_folder(source)):
            return beetles.read_benchmark(top, options, taxonomy)
        truth = _truth_in_folder(source, options) if is_folder(source) else _truth_in_file(source, options)
        return with_taxonomy(truth, taxonomy) if taxonomy else truth


def _found_in_file(path: Path, truth: Truth, options: Options) -> list[Found]:
    kind = _kind(path)
    if kind == "results":
        return [coco_results.read_found(path, by_id=options.join_by == "id")]
    if kind == "json":
        values = load_json(path)
        if "annotations" in values:
            return [coco.read_found(values, path, by_id=options.join_by == "id")]
        if "images" in values:
            return [megadetector.read_found(values, path, truth, options)]
    if kind in ("csv", "parquet"):
        return table.read_found(path, kind, truth, options)
    if kind == "yolo":
        return [yolo_text.read_found(path, {path.stem: path}, options)]
    raise InputError(
        f"{path} is not in a known format of predictions. Give COCO results, a full COCO file with scores, "
        "MegaDetector output, a table of boxes, classifier records, or a folder of YOLO text files."
    )


def _split_files(folder: Path, truth: Truth, options: Options) -> list[Found]:
    """A folder's <split>_predictions.json files, in the dataset's order of splits."""
    suffix = coco_results.SUFFIX
    files = {path.name[: -len(suffix)]: path for path in sorted(folder.glob(f"[!.]*{suffix}"))}
    wanted = [split for split in truth.splits if split in files and options.split in (None, split)]
    if files and not wanted:
        asked = quoted([options.split] if options.split else truth.splits)
        raise InputError(f"{folder} has predictions for {quoted(files)}, not {asked}. Give one file, with --split.")
    found = [replace(one, split=split) for split in wanted for one in _found_in_file(files[split], truth, options)]
    if others := [path.name for split, path in files.items() if split not in wanted]:
        found[0].notes.append(f"Left out, as not of a split that is being read: {quoted(others)}.")
    return found


def _found_in_folder(folder: Path, truth: Truth, options: Options) -> tuple[list[Found], Options]:
    if found := _split_files(folder, truth, options):
        return found, options
    if (folder / "predictions.json").is_file():
        return _found_in_file(folder / "predictions.json", truth, options), options
    if labels := yolo_text.label_files(folder):
        files = {re.sub(r"^labels/", "", name[:-4]): folder / name for name in labels}
        text = yolo_text.read_found(folder, files, options)
        if options.classes is None and (names := yolo_text.class_file(folder)):
            text.notes.append(f"Class names are from {names}.")
            options = replace(options, classes=read_classes(names))
        return [text], options
    others = [name for name in walk(folder) if name.lower().endswith(_DATA_SUFFIXES)]
    if len(others) == 1:
        return _found_in_file(folder / others[0], truth, options), options
    raise InputError(
        f"{folder} holds neither <split>{coco_results.SUFFIX} files nor YOLO text files. Give the file of predictions"
        + (f", such as {brief(others[0])}." if others else ".")
    )


def read_predictions(
    path: Location,
    truth: Truth,
    *,
    split: str | None = None,
    class_agnostic: bool = False,
    label_map: Location | Mapping[str, str] | None = None,
    classes: Location | Sequence[str] | None = None,
    category_offset: int | None = None,
    box_format: str | None = None,
    score_column: str | None = None,
    join_by: str | None = None,
    skip_invalid: bool = False,
) -> Predictions | Identifications:
    """Read a model's output in any known format, and join it to the dataset."""
    with _reading(path) as source:
        options = Options(
            split=split or None,
            class_agnostic=class_agnostic,
            label_map=read_label_map(Path(label_map).expanduser()) if isinstance(label_map, str | Path) else label_map,
            classes=_classes(classes),
            category_offset=category_offset,
            box_format=box_format_named(box_format),
            score_column=one_of(score_column, ("last", "second"), "--score-column"),
            join_by=one_of(join_by, ("id", "name"), "--join-by"),
            skip_invalid=skip_invalid,
        )
        check_split(options.split, truth)
        if is_folder(source):
            files, options = _found_in_folder(source, truth, options)
        elif _kind(source) == "records":
            return records.read_records(source, truth, options)
        else:
            files = _found_in_file(source, truth, options)
        return join_predictions(files, source, truth, options)
