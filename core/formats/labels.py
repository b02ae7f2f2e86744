"""Join a model's classes to a dataset's categories: by name, through a label map, or by number."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from core.boxes import Array
from core.errors import InputError
from core.formats.account import brief, counted, quoted, some
from core.formats.classlist import load_yaml
from core.formats.jsonfile import Entry, is_integer, load_json
from core.formats.names import NameIndex
from core.formats.options import Options
from core.formats.text import read_table, read_text
from core.tables import Truth

JoinedLabels = tuple[pd.DataFrame, bool, list[str]]

_FROM = ("from", "model", "model_label", "model_class", "source", "prediction", "predicted", "label", "old")
_TO = ("to", "dataset", "dataset_label", "dataset_class", "dataset_category", "target", "truth", "category", "new")
_NAMES_SHOWN = 12


def read_label_map(path: str | Path) -> dict[str, str]:
    """A model's class -> the dataset's category, from a JSON or YAML mapping or a CSV file of two columns."""
    path = Path(path)
    is_yaml = path.suffix.lower() in (".yaml", ".yml")
    if is_yaml or read_text(path).lstrip().startswith("{"):
        entry = Entry(load_yaml(path) if is_yaml else load_json(path), path, "top level")
        return {name: entry.key(name) if entry.has(name) else "" for name in entry.values}
    table = read_table(path, optional=[_FROM, _TO])
    if "from" in table and "to" in table:
        pairs = list(zip(table["from"], table["to"], strict=True))
    elif len(table.columns) == 2:
        # An unknown first row may be a header or a pair; as a pair, a header maps a class that no model has.
        pairs = [tuple(table.attrs["header"]), *table.itertuples(index=False, name=None)]
    else:
        raise InputError(
            f"{path} is not a label map. Give it two columns, from (the model's class) and to (the dataset's)."
        )
    if not pairs:
        raise InputError(f"{path} has no rows under its header. Add a row for each class to be joined.")
    mapping: dict[str, str] = {}
    for name, target in pairs:
        if mapping.setdefault(name, target) != target:
            raise InputError(f"{path} maps {brief(name)} to both {brief(mapping[name])} and {brief(target)}. Keep one.")
    return mapping


def _frame(names: Sequence[str], category_ids: Sequence[int]) -> pd.DataFrame:
    return pd.DataFrame({"name": pd.array(names, dtype="str"), "category_id": np.array(category_ids, dtype=np.int64)})


def _agnostic(names: Sequence[str], note: str) -> JoinedLabels:
    return _frame(names, [-1] * len(names)), True, [note]


def _mapped(names: Sequence[str], label_map: Mapping[str, str], index: NameIndex, truth: Truth) -> dict[str, int]:
    """The category of each class that the map mentions; -1 where it maps the class to nothing."""
    sources, targets = NameIndex(label_map), list(label_map.values())
    keys = {key: n for n, key in enumerate(truth.categories["key"])}
    mapped = {}
    for name in names:
        if (row := sources.find(name)) >= 0:
            target = targets[row]
            mapped[name] = index.find(target) if index.candidates(target) else keys.get(target, -1)
            if target and mapped[name] < 0:
                raise InputError(
                    f"The label map sends {brief(name)} to {brief(target)}, which is not one of the dataset's "
                    f"categories ({quoted(truth.categories['name'], shown=_NAMES_SHOWN)}). Correct --label-map."
                )
    if names and not mapped:
        raise InputError(
            f"The label map ({quoted(label_map)}) mentions none of the model's classes ({quoted(names)}). "
            "In --label-map, put the model's class first and the dataset's category second."
        )
    return mapped


def _unmatched(names: Sequence[str]) -> str:
    return (
        f"{counted(len(names), 'class', 'classes')} not in the dataset: {quoted(names, shown=_NAMES_SHOWN)}. "
        "Such boxes count in the class-agnostic figures but for no category; --label-map joins them."
    )


def join_labels(
    names: Sequence[str], truth: Truth, *, label_map: Mapping[str, str] | None = None, class_agnostic: bool = False
) -> JoinedLabels:
    """The labels table for these class names, whether the run is class-agnostic, and notes on the join.

    A single class that is one of the dataset's categories stays that category: a person detector is not to be blamed
    for missing dogs. A model with no class in common with the dataset can only be scored as class-agnostic.
    """
    names, categories = list(names), list(truth.categories["name"])
    if class_agnostic:
        return _agnostic(names, "Scored as class-agnostic, as asked.")
    index = NameIndex(categories)
    mapped = _mapped(names, label_map, index, truth) if label_map else {}
    ids = [mapped[name] if name in mapped else index.find(name) for name in names]
    notes = [f"{counted(len(mapped), 'class', 'classes')} joined through the label map."] if mapped else []
    own = [(name, n) for name, n in zip(names, ids, strict=True) if name not in mapped]
    if respelled := [f"{brief(name)} as {brief(categories[n])}" for name, n in own if n >= 0 and name != categories[n]]:
        notes.append(f"Joined under another spelling: {some(respelled)}.")
    if unclear := [name for name, n in own if n < 0 and index.candidates(name)]:
        notes.append(f"Not joined, since more than one category fits: {quoted(unclear)}. --label-map decides.")
    if names and max(ids) < 0:
        if len(names) == len(categories) == 1 and not mapped:
            return _frame(names, [0]), False, [f"The one class, {quoted(names)}, is taken as {quoted(categories)}."]
        labels, _, note = _agnostic(
            names,
            f"Scored as class-agnostic, since no class of the model ({quoted(names, shown=_NAMES_SHOWN)}) is a "
            "category of the dataset. To score by category, pass --label-map.",
        )
        return labels, True, notes + note
    if absent := [name for name, n in zip(names, ids, strict=True) if n < 0 and name not in unclear]:
        notes.append(_unmatched(list(dict.fromkeys(absent))))
        if unnamed := [categories[n] for n in sorted(set(range(len(categories))) - set(ids))]:
            notes.append(f"No class is joined to the dataset's {quoted(unnamed, shown=_NAMES_SHOWN)}.")
    if len(names) == 1 and len(categories) > 1:
        notes.append(
            f"The one class, {quoted(names)}, is a category of the dataset and is scored as that. "
            "If it stands for any specimen, pass --class-agnostic."
        )
    if names:
        notes.insert(0, f"Joined {sum(n >= 0 for n in ids):,} of {counted(len(names), 'class', 'classes')} by name.")
    return _frame(names, ids), False, notes


class Numbering:
    """Classes that a file gives as numbers: the dataset's ids, or positions in its categories or in --classes."""

    def __init__(self, keys: Sequence[str], by: str, truth: Truth, options: Options, source: Path) -> None:
        self._keys, self._truth, self._options, self._source = list(keys), truth, options, source
        self._index = NameIndex(truth.categories["name"].tolist())
        self._by_position = by == "index" or options.classes is not None
        names = list(options.classes or truth.categories["name"])
        own_keys = map(str, range(len(names))) if self._by_position else truth.categories["key"]
        self._names = dict(zip(own_keys, names, strict=True))

    def _named(self, offset: int) -> list[str | None]:
        return [self._names.get(str(int(key) + offset) if is_integer(key) else key) for key in self._keys]

    def category_ids(self, offset: int) -> Array:
        """Each class's category if `offset` is added to its number."""
        return np.array([-1 if name is None else self._index.find(name) for name in self._named(offset)], dtype=int)

    def wrong_offset(self, offset: int, evidence: str) -> InputError:
        return InputError(
            f"{self._source}: the category ids seem to be off by one ({evidence}). Pass --category-offset {offset} to "
            f"add {offset} to each, or --category-offset 0 to take them as they are."
        )

    def _check_range(self, unknown: list[str]) -> None:
        known = "--classes" if self._options.classes else "the dataset"
        finding = f"{known} has no category {some(unknown)}, only {some(self._names)}"
        if self._options.category_offset is None:
            for offset in (-1, 1):
                if None not in self._named(offset):
                    raise self.wrong_offset(offset, finding)
        if len(unknown) == len(self._keys):
            raise InputError(
                f"{self._source}: {finding}. Pass the model's class names with --classes, or pass "
                "--category-offset, --label-map or --class-agnostic."
            )

    def join(self) -> JoinedLabels:
        options, keys, categories = self._options, self._keys, list(self._truth.categories["name"])
        numbered = [f"category {key}" for key in keys]
        if options.class_agnostic and not options.classes:
            return join_labels(numbered, self._truth, class_agnostic=True)
        if options.label_map and not options.classes and any(key in options.label_map for key in keys):
            return join_labels(keys, self._truth, label_map=options.label_map)
        if not any(re.fullmatch(r"-?\d+", key) or key in self._names for key in keys):
            return join_labels(keys, self._truth, label_map=options.label_map)
        named = self._named(options.category_offset or 0)
        if len(keys) == 1 and options.category_offset is None and not options.classes and not options.label_map:
            if len(categories) != 1:
                note = (
                    f"Every box has the category {keys[0]}, so the run is scored as class-agnostic. "
                    "If that one category is meant, pass --category-offset 0."
                )
                return _agnostic(["object"], note)
            if named == [None]:
                return (
                    _frame(categories, [0]),
                    False,
                    [f"The one category, {keys[0]}, is taken as {quoted(categories)}."],
                )
        unknown = [key for key, name in zip(keys, named, strict=True) if name is None]
        if unknown and not options.class_agnostic:
            self._check_range(unknown)
        names = [number if name is None else name for number, name in zip(numbered, named, strict=True)]
        notes = [f"Added {options.category_offset} to each category id."] if options.category_offset else []
        if options.classes or options.label_map:
            joined = join_labels(names, self._truth, label_map=options.label_map, class_agnostic=options.class_agnostic)
            return joined[0], joined[1], notes + joined[2]
        if self._by_position:
            notes.append(
                f"Class numbers count from 0 through the dataset's categories ({quoted(categories, shown=3)}). "
                "If the model has another order, pass its names with --classes."
            )
        else:
            notes.append(f"Joined {len(keys) - len(unknown):,} of {counted(len(keys), 'category id')} by id.")
        if unknown:
            notes.append(_unmatched([f"category {key}" for key in unknown]))
        return _frame(names, self.category_ids(options.category_offset or 0).tolist()), False, notes
