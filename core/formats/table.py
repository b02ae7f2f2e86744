"""A plain table of boxes, one a row, in CSV or Parquet: ground truth, or predictions if it has scores."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from core.boxes import Array
from core.errors import InputError
from core.formats import geometry
from core.formats.account import brief, quoted
from core.formats.annotations import Annotations, Category, ImageRow, assemble, side
from core.formats.found import Found
from core.formats.jsonfile import is_integer, without_decimals
from core.formats.numbers import numbers
from core.formats.options import DEFAULT_SPLIT, Options
from core.formats.text import name_columns, read_table
from core.limits import MAX_FILE_BYTES
from core.tables import Truth

_COLUMNS = (
    ("file_name", "file", "image", "image_name", "image_path", "image_file", "file_path", "path", "img", "photo"),
    ("image_id", "image_key"),
    ("label", "category", "category_name", "class_name", "class", "species", "scientificName", "taxon", "name"),
    ("category_id", "class_id", "label_id"),
    ("score", "confidence", "conf", "probability", "prob"),
    ("xmin", "x1", "left", "bbox_left"),
    ("ymin", "y1", "top", "bbox_top"),
    ("xmax", "x2", "right"),
    ("ymax", "y2", "bottom"),
    ("x", "bbox_x"),
    ("y", "bbox_y"),
    ("cx", "x_center", "x_centre", "center_x", "centre_x", "xc"),
    ("cy", "y_center", "y_centre", "center_y", "centre_y", "yc"),
    ("w", "bbox_w", "bbox_width", "box_width"),
    ("h", "bbox_h", "bbox_height", "box_height"),
    ("image_width", "img_width"),
    ("image_height", "img_height"),
    ("crowd", "iscrowd"),
    ("location", "site", "camera", "locationID"),
    *("width", "height", "split"),
)
_LAYOUTS = (
    ("xyxy", ("xmin", "ymin", "xmax", "ymax")),
    *(
        (order, (*corner, *size))
        for order, corner in (("xywh", ("x", "y")), ("xywh", ("xmin", "ymin")), ("cxcywh", ("cx", "cy")))
        for size in (("w", "h"), ("width", "height"))
    ),
)
_FLAGS = {"": False, "0": False, "false": False, "no": False, "1": True, "true": True, "yes": True}
_MAX_ROWS = 100_000_000


@dataclass(frozen=True)
class _Table:
    """`values` holds the numeric columns. `boxed` is false for a row that names an image and gives it no box."""

    path: Path
    rows: pd.DataFrame
    unit: str
    box_format: str
    boxes: Array
    values: dict[str, Array]
    boxed: Array
    note: str

    def text(self, *names: str) -> pd.Series:
        """The first of these columns that exists, without the apostrophe that guards a cell in a spreadsheet."""
        name = next((name for name in names if name in self.rows), None)
        if name is None:
            return pd.Series("", index=self.rows.index, dtype="str")
        column = self.rows[name].astype("str").fillna("").str.strip().str.replace(r"^'([=+\-@])", r"\1", regex=True)
        return column.str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True)

    def filled(self, column: pd.Series, wanted: Array, noun: str) -> pd.Series:
        if len(blank := column.index[wanted & (column == "")]):
            raise InputError(f"{self.path}, {self.unit} {blank[0]} has no {noun}. Fill it in, or remove the row.")
        return column


def _parquet(path: Path) -> pd.DataFrame:
    import pyarrow.parquet as pq

    try:
        with path.open("rb") as handle:
            file = pq.ParquetFile(handle)
            unpacked = sum(file.metadata.row_group(n).total_byte_size for n in range(file.num_row_groups))
            if file.metadata.num_rows > _MAX_ROWS or unpacked > MAX_FILE_BYTES:
                raise InputError(f"{path} unpacks to over {_MAX_ROWS:,} rows or {MAX_FILE_BYTES:,} bytes. Split it.")
            header = [field.name for field in file.schema_arrow if not pa.types.is_nested(field.type)]
            names = name_columns(path, header, (), _COLUMNS)
            rows = file.read(header).rename_columns(names).to_pandas(ignore_metadata=True)
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read as Parquet ({str(error)[:200]}). Export it again.") from error
    return rows.set_axis(rows.index + 1)


def _read(path: Path, kind: str, options: Options) -> _Table:
    rows = _parquet(path) if kind == "parquet" else read_table(path, optional=_COLUMNS)
    layout = next((layout for layout in _LAYOUTS if all(name in rows for name in layout[1])), None)
    if layout is None or not ("file_name" in rows or "image_id" in rows):
        raise InputError(
            f"{path} is in no known format. As a table of boxes, it needs a column file_name or image_id, and either "
            f"x, y, w, h or xmin, ymin, xmax, ymax; its columns are {quoted(rows.columns, shown=15)}."
        )
    box_format, columns = layout
    if "width" not in columns and "image_width" not in rows and "image_height" not in rows:
        rows = rows.rename(columns={"width": "image_width", "height": "image_height"})
    values = numbers(
        rows, [*columns, *(name for name in ("score", "image_width", "image_height") if name in rows)], path
    )
    boxes = np.stack([values[name] for name in columns]).T
    blank = (rows[list(columns)].isna() | (rows[list(columns)] == "")).all(axis=1).to_numpy()
    note = f"The columns {', '.join(columns)} are read as {geometry.describe(options.box_format or box_format)}."
    return _Table(path, rows, "row" if kind == "parquet" else "line", box_format, boxes, values, ~blank, note)


def read_found(path: Path, kind: str, options: Options) -> Found:
    table = _read(path, kind, options)
    if "score" not in table.rows:
        raise InputError(
            f"{path} has no column score or confidence. Add one, or check that it is not the ground truth."
        )
    by_id = "file_name" not in table.rows or (options.join_by == "id" and "image_id" in table.rows)
    names = table.filled(table.text("image_id" if by_id else "file_name"), np.ones_like(table.boxed), "image")
    labels = table.text("label", "category_id")
    if "label" in table.rows or "category_id" in table.rows:
        table.filled(labels, table.boxed, "label")
    image, images = pd.factorize(names)
    label, keys = pd.factorize(labels[table.boxed].replace("", "object"))
    numbered = "label" not in table.rows and "category_id" in table.rows
    lines = table.rows.index[table.boxed]
    return Found(
        source=path,
        format="table",
        images=list(images),
        labels=list(keys),
        image=image[table.boxed],
        label=label,
        numbers=table.boxes[table.boxed],
        score=table.values["score"][table.boxed],
        place=lambda n: f"{table.unit} {lines[n]}",
        images_by="either" if by_id else "name",
        labels_by="id" if numbered or all(map(is_integer, keys)) else "name",
        box_format=table.box_format,
        notes=[table.note],
    )


def _categories(table: _Table, options: Options) -> tuple[list[Category], list[str]]:
    """The categories, and each row's key. Names without ids are numbered from 1 in alphabetical order."""
    names, keys = table.text("label", "category_id"), table.text("category_id")
    if "label" in table.rows or "category_id" in table.rows:
        table.filled(names, table.boxed, "label")
    names = names.replace("", "object")
    if "category_id" not in table.rows:
        found = sorted(names[table.boxed].unique())
        ordered = dict.fromkeys([*(options.classes or ()), *found])
        numbered = {name: name if all(map(is_integer, ordered)) else str(n) for n, name in enumerate(ordered, start=1)}
        return [Category(key, True, name) for name, key in numbered.items()], [numbered.get(name, "") for name in names]
    table.filled(keys, table.boxed, "category_id")
    pairs = dict.fromkeys(zip(keys[table.boxed], names[table.boxed], strict=True))
    return [Category(key, is_integer(key), name) for key, name in pairs], keys.tolist()


def read_truth(path: Path, kind: str, options: Options) -> Truth:
    table = _read(path, kind, options)
    everywhere = np.ones_like(table.boxed)
    names = table.filled(table.text("file_name", "image_id"), everywhere, "image")
    keys = table.filled(table.text("image_id", "file_name"), everywhere, "image_id")
    splits = table.text("split").replace("", options.split or DEFAULT_SPLIT)
    if "split" in table.rows:
        table.filled(table.text("split"), everywhere, "split")
    categories, category_keys = _categories(table, options)
    widths, heights = (
        table.values.get(name, np.zeros(len(names))).tolist() for name in ("image_width", "image_height")
    )
    parts: dict[str, Annotations] = {}
    columns = (splits, keys, names, widths, heights, table.text("location"), table.text("crowd"), category_keys)
    for n, (line, split, key, name, width, height, group, crowd, category) in enumerate(
        zip(table.rows.index, *map(list, columns), strict=True)
    ):
        place = f"{table.unit} {line}"
        where = f"{path}, {place}"
        if split not in parts:
            parts[split] = Annotations(path, split, table.box_format, categories=categories)
        key = without_decimals(key)
        image = ImageRow(key, is_integer(key), name, side(width, where), side(height, where), group or None)
        if parts[split].images.setdefault(key, image) != image:
            raise InputError(
                f"{where} gives the image {brief(key)} another name, size or location than before. Correct it."
            )
        if crowd.lower() not in _FLAGS:
            raise InputError(f"{where}: crowd is {brief(crowd)}. It must be 0 or 1.")
        if table.boxed[n]:
            parts[split].add_box(key, category, table.boxes[n].tolist(), place, crowd=_FLAGS[crowd.lower()])
    if not parts:
        raise InputError(f"{path} has no rows under its header. Check that it is the ground truth.")
    if options.split is not None and options.split not in parts:
        raise InputError(f"{path} has no split {brief(options.split)}. Give --split one of: {quoted(parts)}.")
    chosen = [part for split, part in parts.items() if options.split in (None, split)]
    chosen[0].notes.append(table.note)
    if "score" in table.rows:
        chosen[0].notes.append(f"{path.name} has a column of scores. Check that it is the truth.")
    return assemble(chosen, "table", options)
