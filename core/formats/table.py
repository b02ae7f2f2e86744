"""A plain table of boxes, one a row, in CSV or Parquet: ground truth, or predictions if it has scores."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from core.boxes import Array
from core.errors import InputError
from core.formats import geometry
from core.formats.account import brief, counted, quoted, some
from core.formats.annotations import Annotations, Category, ImageRow, assemble, side
from core.formats.found import Found
from core.formats.jsonfile import is_integer
from core.formats.names import NameIndex, one_spelling, tidy
from core.formats.numbers import numbers
from core.formats.options import DEFAULT_SPLIT, Options
from core.formats.splits import chosen
from core.formats.text import header_key, name_columns, read_table
from core.limits import MAX_FILE_BYTES
from core.tables import Truth

_COLUMNS = (
    ("file_name", "file", "image", "image_name", "image_path", "image_file", "file_path", "path", "img", "photo"),
    ("image_id", "image_key"),
    (
        *("label", "category", "category_name", "class_name", "label_name", "species", "scientificName", "taxon"),
        *("species_name", "taxon_name", "name", "class", "common_name", "vernacularName"),
    ),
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
_NO_LABEL = ("", "na", "empty", "blank")
_FOLDERS = ("folder", "directory", "dir", "relativepath", "path", "imagepath", "filepath", "deploymentid")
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

    def labels(self) -> pd.Series:
        labels = self.text("label", "category_id")
        labels = labels.map({label: tidy(label) for label in labels.unique()}).astype("str")
        named = "label" in self.rows or "category_id" in self.rows
        return self.filled(labels, self.boxed, "label") if named else labels.replace("", "object")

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
            cells = file.read(header).rename_columns(names)
            plain = [column if pa.types.is_floating(column.type) else column.cast(pa.string()) for column in cells]
            rows = pa.table(plain, names=names).to_pandas()
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read as Parquet ({str(error)[:200]}). Export it again.") from error
    rows = rows.set_axis(rows.index + 1)
    rows.attrs["header"] = header
    return rows


def _are_box_sizes(values: dict[str, Array], boxes: Array, box_format: str) -> bool:
    """Whether the columns width and height repeat the size of each box, and so are not the image's."""
    if "image_width" not in values or "image_height" not in values:
        return False
    stated = np.column_stack([values["image_width"], values["image_height"]])
    xywh = geometry.to_xywh(boxes, box_format, stated)
    with np.errstate(all="ignore"):
        return not (np.abs(stated - xywh[:, 2:]) > 1).any() and bool((xywh[:, :2] > 1).any())


def _read(path: Path, kind: str, options: Options) -> _Table:
    rows = _parquet(path) if kind == "parquet" else read_table(path, optional=_COLUMNS)
    layout = next((layout for layout in _LAYOUTS if all(name in rows for name in layout[1])), None)
    if layout is None or not ("file_name" in rows or "image_id" in rows):
        raise InputError(
            f"{path} is in no known format. As a table of boxes, it needs a column file_name or image_id, and either "
            f"x, y, w, h or xmin, ymin, xmax, ymax; its columns are {quoted(rows.columns, shown=15)}."
        )
    box_format, columns = layout
    guessed = "width" not in columns and "image_width" not in rows and "image_height" not in rows
    if guessed:
        rows = rows.rename(columns={"width": "image_width", "height": "image_height"})
    values = numbers(
        rows, [*columns, *(name for name in ("score", "image_width", "image_height") if name in rows)], path
    )
    boxes = np.stack([values[name] for name in columns]).T
    if guessed and _are_box_sizes(values, boxes, box_format):
        del values["image_width"], values["image_height"]
    blank = (rows[list(columns)].isna() | rows[list(columns)].isin(("", "NA"))).all(axis=1).to_numpy()
    if "score" in values:
        blank = blank & np.isnan(values["score"])
    if "label" in rows:
        blank = blank & rows["label"].astype("str").fillna("").str.lower().isin(_NO_LABEL).to_numpy()
    own = dict(zip(rows.columns, rows.attrs["header"], strict=True))
    roles = {"image": ("file_name", "image_id"), "label": ("label", "category_id"), "score": ("score",)}
    sources = {role: next((brief(own[name]) for name in names if name in own), None) for role, names in roles.items()}
    note = (
        f"Columns of {path.name}: {quoted(own[name] for name in columns)} as "
        f"{geometry.describe(options.box_format or box_format)}; "
        + "; ".join(f"{source} as the {role}" for role, source in sources.items() if source)
        + ("." if sources["label"] else "; no column is named label, so all boxes are of one class.")
    )
    return _Table(path, rows, "row" if kind == "parquet" else "line", box_format, boxes, values, ~blank, note)


def _found(table: _Table, wanted: Array, split: str | None, options: Options) -> Found:
    by_id = "file_name" not in table.rows or (options.join_by == "id" and "image_id" in table.rows)
    names = table.filled(table.text("image_id" if by_id else "file_name"), wanted, "image")
    boxed = table.boxed & wanted
    image, images = pd.factorize(names[wanted])
    label, keys = pd.factorize(table.labels()[boxed])
    numbered = "label" not in table.rows and "category_id" in table.rows
    lines = table.rows.index[boxed]
    return Found(
        source=table.path,
        format="table",
        images=list(images),
        labels=list(keys),
        image=image[boxed[wanted]],
        label=label,
        numbers=table.boxes[boxed],
        score=table.values["score"][boxed],
        place=lambda n: f"{table.unit} {lines[n]}",
        images_by="either" if by_id else "name",
        labels_by="id" if numbered or all(map(is_integer, keys)) else "name",
        box_format=table.box_format,
        split=split,
    )


def read_found(path: Path, kind: str, truth: Truth, options: Options) -> list[Found]:
    """The table whole, or split by split where it has a column of the dataset's splits."""
    table = _read(path, kind, options)
    if "score" not in table.rows:
        raise InputError(f"{path} has no column score or confidence. Add one, or check that it is not the truth.")
    splits, index = table.text("split"), NameIndex(truth.splits)
    splits = splits.map({name: truth.splits[n] if (n := index.find(name)) >= 0 else name for name in splits.unique()})
    named = {split: (splits == split).to_numpy() for split in truth.splits if (splits == split).any()}
    if not named and splits.nunique() > 1:
        raise InputError(f"{path} has the splits {quoted(splits.unique())}, none of them the dataset's. Rename them.")
    parts = chosen(named, options.split, path) if named else {}
    found = [_found(table, rows, split, options) for split, rows in parts.items()]
    found = found or [_found(table, np.ones_like(table.boxed), None, options)]
    found[0].notes.append(table.note)
    if parts and len(others := splits[~splits.isin(parts)]):
        found[0].notes.append(f"Left out: {counted(len(others), 'row')} of other splits ({quoted(others.unique())}).")
    return found


def _categories(table: _Table, options: Options) -> tuple[list[Category], list[str]]:
    """The categories, and each row's key. Names without ids are numbered from 1 in alphabetical order."""
    names, keys = table.labels(), table.text("category_id")
    if "category_id" not in table.rows:
        found = sorted(names[table.boxed].unique())
        if options.classes and set(found) <= set(map(str, range(len(options.classes)))) - set(options.classes):
            return [Category(str(n), True, name) for n, name in enumerate(options.classes)], names.tolist()
        ordered = dict.fromkeys([*(options.classes or ()), *found])
        are_ids = all(map(is_integer, ordered))
        numbered = {name: name if are_ids else str(n) for n, name in enumerate(ordered, start=1)}
        return [Category(key, True, name) for name, key in numbered.items()], [numbered.get(name, "") for name in names]
    table.filled(keys, table.boxed, "category_id")
    pairs = dict.fromkeys(zip(keys[table.boxed], names[table.boxed], strict=True))
    return [Category(key, is_integer(key), name) for key, name in pairs], keys.tolist()


def _check_folders(table: _Table, keys: pd.Series, splits: pd.Series) -> None:
    """Cameras number their files alike, so one name in two folders is two images, which must not be merged."""
    for column in (name for name in table.rows if header_key(name) in _FOLDERS):
        places = pd.DataFrame({"split": splits, "key": keys, "folder": table.text(column)}).drop_duplicates()
        if len(again := places[places.duplicated(["split", "key"])]):
            raise InputError(
                f"{table.path}, {table.unit} {again.index[0]} gives the image {brief(again['key'].iloc[0])} another "
                f"{column} than before. Put each image's folder into its file_name, or give it its own image_id."
            )


def _groups(table: _Table, name: str, notes: list[str]) -> pd.Series:
    """A column of splits or locations, in which a slip of the keyboard must not start another."""
    column = table.text(name)
    spellings = one_spelling(column.tolist())
    if respelled := [f"{brief(typed)} as {brief(own)}" for typed, own in spellings.items() if typed != own]:
        notes.append(f"Taken as one {name}: {some(respelled)}.")
    return column.map(spellings).astype("str")


def read_truth(path: Path, kind: str, options: Options) -> Truth:
    table = _read(path, kind, options)
    everywhere = np.ones_like(table.boxed)
    names = table.filled(table.text("file_name", "image_id"), everywhere, "image")
    keys = table.filled(table.text("image_id", "file_name"), everywhere, "image_id")
    notes = [table.note]
    splits = _groups(table, "split", notes).replace("", options.split or DEFAULT_SPLIT)
    groups = _groups(table, "location", notes)
    if "split" in table.rows:
        table.filled(table.text("split"), everywhere, "split")
    _check_folders(table, keys, splits)
    categories, category_keys = _categories(table, options)
    widths, heights = (
        table.values.get(name, np.zeros(len(names))).tolist() for name in ("image_width", "image_height")
    )
    parts: dict[str, Annotations] = {}
    columns = (splits, keys, names, widths, heights, groups, table.text("crowd"), category_keys)
    for n, (line, split, key, name, width, height, group, crowd, category) in enumerate(
        zip(table.rows.index, *map(list, columns), strict=True)
    ):
        place = f"{table.unit} {line}"
        where = f"{path}, {place}"
        if split not in parts:
            parts[split] = Annotations(path, split, table.box_format, categories=categories)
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
    wanted = list(chosen(parts, options.split, path).values())
    wanted[0].notes += notes
    if len(empty := names[~table.boxed & ~keys.isin(keys[table.boxed].unique())].unique()):
        wanted[0].notes.append(f"{counted(len(empty), 'image')} named without a box, so empty: {quoted(empty)}.")
    else:
        wanted[0].notes.append("The table names no empty image. To count one, give it a row with no box or label.")
    if "score" in table.rows:
        wanted[0].notes.append(f"{path.name} has a column of scores. Check that it is the truth.")
    return assemble(wanted, "table", options)
