"""Tell from the start of one file whether it holds labels or a model's output, without reading it whole."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from core.errors import InputError
from core.formats import (
    answer_columns,
    camtrap_dp,
    cvat,
    label_columns,
    label_studio,
    labelme,
    recordings,
    wildlife_insights,
    workbook,
    yolo_predictions,
    yolo_text,
)
from core.formats.account import TITLES
from core.formats.clip_metadata import ANSWER_FILE
from core.formats.imagefiles import is_image, is_sound, stem
from core.formats.recordings import finding, layouts
from core.formats.recordings.tables import Table, layout_of
from core.formats.sniffing import HEAD_BYTES, kind_of
from core.formats.text import decode, header_key, read_bytes, read_table
from core.formats.xmlfile import root_tag

# What a file or folder is to a workspace. `ANSWERS` are a model's for short clips, each beside its label.
LABELS, UNLABELLED, PREDICTIONS, ANSWERS = "labels", "unlabelled", "predictions", "answers"
DATA_YAML = "a YOLO dataset"
_SCORED = re.compile(r'"(score|conf)"\s*:')
_BY_ID = re.compile(r'"(image_id"\s*:\s*"?\d+["\s,}]|annotation_id")|\A\s*\[\s*\]')
_KEY, _OF_PHOTOS = re.compile(r'"([^"\n]*)"\s*:'), re.compile(r'"(bbox|images|filepath|taxon)"\s*:')
_SHORT_NUMBER = re.compile(r"(^|[/\\])[-\d.]{0,4}$")
_OF_A_BOX = re.compile(r"(bbox|box)?([xy](min|max|[12]|cent(er|re))?|c[xy]|[wh]|width|height|left|top|right|bottom)")


@dataclass(frozen=True)
class Glance:
    """What a file or folder seems to be. `role` is None where nothing speaks for any.

    `stems` are some words of it, in lower case, among which are the names of its photos or recordings. `by_id` says
    that it gives numbers in their place, or names none. `columns` is a table's header.
    """

    path: Path
    role: str | None = None
    title: str = ""
    stems: frozenset[str] = frozenset()
    by_id: bool = False
    of_sound: bool = False
    columns: tuple[str, ...] = ()


def stems_in(text: str) -> frozenset[str]:
    """A short number could be anything, even the end of a path that was cut off, so it is left out."""
    words = (word.strip() for word in re.split(r'["\n\t,;<>]+', text))
    return frozenset(stem(word).casefold() for word in words if not _SHORT_NUMBER.search(word))


def role_of_table(table: Table) -> str:
    """Of a table about recordings. People's own Raven tables may have scores too."""
    scored = "score" in table.layout.roles and table.layout.format != layouts.RAVEN
    of_a_model = table.layout.format in (layouts.BIRDNET, layouts.PERCH)
    return PREDICTIONS if scored or of_a_model or finding.is_output(table) else LABELS


def _of_recordings(path: Path) -> Glance:
    layout, head = layout_of(path)
    table = Table(path, path.name, layout)
    stems = stems_in(f"{head}\n{finding.recording_of(table)}")
    return Glance(path, role_of_table(table), TITLES[layout.format], stems, of_sound=True, columns=layout.header)


def _are_answers(columns: Iterable[str], *, of_files: bool = False) -> bool:
    """A table of sound files needs no components."""
    keys = set(map(header_key, columns))
    return not any(keys.isdisjoint(map(header_key, spellings)) for spellings in ANSWER_FILE[of_files:])


def _of_json(path: Path, kind: str, head: str) -> tuple[str | None, str]:
    if _are_answers(_KEY.findall(head)) and not _OF_PHOTOS.search(head):
        return ANSWERS, TITLES["clip-answers"]
    if camtrap_dp.is_descriptor(head, path):
        return LABELS, TITLES["camtrap-dp"]
    if label_studio.is_label_studio(head):
        return LABELS, TITLES["label-studio"]
    if kind != "json":
        return PREDICTIONS, "classifier records" if kind == "records" else TITLES["coco-results"]
    if labelme.is_labelme(path):
        return LABELS, TITLES["labelme"]
    if re.search(r'"predictions"\s*:', head):
        return PREDICTIONS, TITLES["speciesnet"]
    if re.search(r'"(detection_categories|detections)"\s*:', head):
        return PREDICTIONS, TITLES["megadetector"]
    if not re.search(r'"(images|annotations|categories)"\s*:\s*\[', head):
        return None, ""
    ends = head + read_bytes(path, HEAD_BYTES, last=True).decode(errors="ignore")
    return PREDICTIONS if _SCORED.search(re.sub(r'"attributes"\s*:\s*\{[^}]*', "", ends)) else LABELS, TITLES["coco"]


def _first_rows(path: Path, kind: str) -> pd.DataFrame:
    if kind == "parquet":
        from pyarrow import ArrowException, parquet

        with suppress(ArrowException, StopIteration):
            return next(parquet.ParquetFile(path).iter_batches(200)).to_pandas().astype("str").fillna("")
        return pd.DataFrame()
    head = None if workbook.named_as_one(path) else read_bytes(path, HEAD_BYTES)
    if head and len(head) == HEAD_BYTES:
        head = decode(head, path).rpartition("\n")[0].encode()
    return read_table(path, data=head).head(200)


def _of_table(path: Path, kind: str) -> Glance:
    rows = _first_rows(path, kind)
    header = tuple(filter(None, rows.attrs.get("header", rows.columns)))
    cells, keys = rows.to_numpy().ravel().tolist(), list(map(header_key, header))
    stems, named = stems_in("\n".join(cells)), any(map(is_image, cells)) or any(map(is_sound, cells))
    if camtrap_dp.is_table(header) or wildlife_insights.is_table(header):
        return Glance(path, LABELS, TITLES["camtrap-dp" if camtrap_dp.is_table(header) else "wildlife-insights"], stems)
    if _are_answers(header, of_files=any(map(is_sound, cells))) and not any(map(is_image, cells)):
        return Glance(path, ANSWERS, TITLES["clip-answers"], stems, columns=header)
    # A column of fractions for each class is a classifier's.
    numbers = rows.loc[:, [not _OF_A_BOX.fullmatch(header_key(name)) for name in rows]]
    fractions = sum(own.str.fullmatch(r"[01]?[.,]\d+|[01]|\S+e-\d+").all() and own.str.contains("[.,]").any()
                    for _, own in numbers.items())  # fmt: skip
    scored = any(map(answer_columns.is_of_a_model, keys))
    role = PREDICTIONS if scored or (fractions > 1 and not any(map(label_columns.is_label, header))) else LABELS
    role = UNLABELLED if len(header) == 1 else role
    lists_files = named or not {"imageid", "filename"}.isdisjoint(keys)
    return Glance(path, role if lists_files else None, "a table", stems, by_id=not named, columns=header)


def _of_lines(path: Path) -> str:
    """Five numbers are a label, and a sixth is a score. Longer lines are outlines or keypoints, which both may have."""
    words = next((words for _, _, words in yolo_text.worded_lines(path)), [])
    if words and not yolo_text.starts_with_box(" ".join(words)):
        return PREDICTIONS
    placed = re.search(r"pred|\bdets?\b|\bruns\b", "/".join(path.parts[-5:-1]), re.IGNORECASE)
    return PREDICTIONS if len(words) in (6, 10) or (len(words) > 6 and placed) else LABELS


def _glance(path: Path) -> Glance:
    if recordings.recognises(path):
        return _of_recordings(path)
    kind = kind_of(path)
    if kind == "yolo" or (path.suffix.lower() == ".txt" and yolo_predictions.holds_predictions(path)):
        return Glance(path, _of_lines(path), TITLES["yolo"], frozenset([path.stem.casefold()]))
    if kind in ("csv", "parquet"):
        return _of_table(path, kind)
    head = decode(read_bytes(path, HEAD_BYTES), path)
    if kind == "xml":
        tag = root_tag(path)
        role = LABELS if tag in (cvat.ROOT, "annotation") else None
        return Glance(path, role, TITLES["cvat" if tag == cvat.ROOT else "voc"], stems_in(head))
    if kind in ("yaml", "darknet"):
        has_splits = kind == "yaml" and re.search(r"(?m)^(train|val|test)\s*:", head)
        return Glance(path, LABELS if has_splits else None, DATA_YAML)
    by_id = bool(_BY_ID.search(head)) and not (kind == "json" and '"file_name"' in head)
    return Glance(path, *_of_json(path, kind, head), stems_in(head), by_id=by_id)


def at_file(path: Path) -> Glance:
    """A file that cannot be made out has no role, and its reader will say what is wrong with it."""
    try:
        return _glance(path)
    except (InputError, OSError):
        return Glance(path)
