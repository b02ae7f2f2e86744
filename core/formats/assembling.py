"""Assemble the splits that a reader collected into a `Truth`, with the account of what was read."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from operator import attrgetter
from pathlib import Path

import numpy as np
import pandas as pd

from core.errors import InputError
from core.formats import imagefiles, whole_images
from core.formats.account import TITLES, boxes, brief, counted, quoted, some
from core.formats.annotations import Annotations, Category
from core.formats.doubts import ANY, YES, doubt
from core.formats.jsonfile import is_integer
from core.formats.names import NameIndex, tidy, without_period
from core.formats.options import Options
from core.formats.specimens import specimens_of
from core.formats.strings import column_of
from core.formats.taxonomy import with_own_lineages
from core.schema.tables import TRAIN, Truth


def _categories(parts: Sequence[Annotations], notes: list[str]) -> list[Category]:
    """All splits' categories in order of id. Two that share a name are told apart by their ids."""
    known: dict[str, Category] = {}
    for part in parts:
        for category in part.categories:
            if (first := known.setdefault(category.key, category)).name != category.name:
                raise InputError(
                    f"{part.source}: the category id {category.key} is both {brief(first.name)} and "
                    f"{brief(category.name)}. Give each category one id, the same in every split."
                )
    categories = sorted(known.values(), key=lambda row: (0, int(row.key)) if is_integer(row.key) else (1, 0))
    categories = [row._replace(name=tidy(row.name) or row.key) for row in categories]
    spellings = Counter(map(without_period, {row.name for row in categories}))
    if alike := [row.name for row in categories if spellings[without_period(row.name)] > 1]:
        notes.append(f"Categories that differ only in letter case or punctuation stay apart: {quoted(alike)}.")
    shared = {name for name, count in Counter(row.name for row in categories).items() if count > 1}
    if not shared:
        return categories
    # Roboflow adds a category without boxes, named after the project. The one with boxes must keep the name.
    used = {category for part in parts for _, _, category, _, _ in part.labels}
    used |= {category for part in parts if not part.labels for _, category, _ in part.tags}
    claims = Counter(row.name for row in categories if row.key in used)
    apart = {
        row: f"{row.name} ({row.key})"
        for row in categories
        if row.name in shared and not (row.key in used and claims[row.name] == 1)
    }
    notes.append(f"Categories that share a name stay apart, with an id added to it: {quoted(apart.values())}.")
    return [row._replace(name=apart.get(row, row.name)) for row in categories]


def _by_kind(counts: Counter[str]) -> str:
    return ", ".join(f"{kind[:40]}: {count:,}" for kind, count in counts.most_common(10))


def _leave_out_boxless(part: Annotations) -> None:
    """An image that shows something, but has no box, goes too: a right box on it would count as a false alarm."""
    if not part.boxless:
        return
    kinds = _by_kind(Counter(kind for _, kind in part.boxless))
    if not part.labels:
        raise InputError(
            doubt(
                f"{part.source} has no shape that gives a box ({kinds}).",
                "Label with boxes or outlines, or pass --whole-images.",
                whole_images=YES,
            )
        )
    if unusable := {image for image, _ in part.boxless} - {image for _, image, _, _, _ in part.labels}:
        part.images = {key: image for key, image in part.images.items() if key not in unusable}
        part.notes.append(
            f"Left out: {counted(len(unusable), 'image')} labelled as showing something, but with no box "
            f"(id {quoted(sorted(unusable))})."
        )
    if others := [(image, kind) for image, kind in part.boxless if image not in unusable]:
        part.notes.append(
            f"Left out: {counted(len(others), 'annotation')} without a box (on image "
            f"{quoted(dict.fromkeys(image for image, _ in others))}; {_by_kind(Counter(kind for _, kind in others))})."
        )
    part.notes.append(
        doubt(
            "The dataset is scored by its boxes.",
            "With --whole-images, every label counts, for its image.",
            whole_images=YES,
        )
    )


def _remarks(parts: Sequence[Annotations]) -> list[str]:
    """What is said once for all splits: the shapes that were boxed, and the keys that were passed over."""
    around, unused = Counter[str](), dict[str, set[str]]()
    for part in parts:
        around += part.around
        for owner, keys in part.unused.items():
            unused.setdefault(owner, set()).update(keys)
    notes = [f"{boxes(around.total())} drawn upright round other shapes ({_by_kind(around)})."] if around else []
    if passed := [f"of {owner}, {quoted(sorted(keys), shown=20)}" for owner, keys in unused.items() if keys]:
        notes.append(f"Keys that are not used: {'; '.join(passed)}.")
    return notes


def _guess_folder(part: Annotations) -> Path | None:
    source = part.source.resolve()
    also = [imagefiles.safe_path(name) for name in (source.stem.rpartition("_")[2], part.split)]
    names = [image.file_name for image in part.images.values()]
    if guess := imagefiles.guess_folder(names, source if source.is_dir() else source.parent, also):
        return guess
    # Failing the customary places, the dataset's own folder is searched, however deep.
    return next(filter(imagefiles.is_folder, (source, source.parent / "images")), None)


def _with_images(truth: Truth, parts: Sequence[Annotations], root: Path | None, options: Options) -> Truth:
    if root is not None:
        paths = [part.paths.get(key, "") for part in parts for key in part.images]
        if any(found := [path if imagefiles.is_file(root / path) else "" for path in paths]):
            return imagefiles.with_files(truth, root, found)
    elif options.images is not None:
        return imagefiles.locate_images(truth, options.images)
    else:
        guesses = [folder for part in parts if (folder := _guess_folder(part))]
        folder = Path(os.path.commonpath(guesses)) if guesses else None
        names, splits = truth.images["file_name"], truth.images["split"]
        if folder is not None and any(paths := imagefiles.find_files(names.tolist(), folder, splits.tolist())):
            return imagefiles.with_files(truth, folder, paths)
    work = "Scoring" if truth.labelled else "Counting"
    note = doubt(
        f"No image files were found. {work} works without them;",
        "to see photos or run a model, pass --images.",
        images=ANY,
    )
    return replace(truth, image_root=root, notes=[*truth.notes, note])


def _with_names(truth: Truth, parts: Sequence[Annotations]) -> Truth:
    """The lineages and the other names that the source gives its categories."""
    index = NameIndex(names := list(truth.categories["name"]))
    aliases = {
        other: names[n]
        for part in parts
        for other, name in part.aliases.items()
        if (n := index.find(name)) >= 0 and not index.candidates(other)
    }
    if aliases:
        pairs = some(f"{brief(other)} for {brief(name)}" for other, name in aliases.items())
        truth = replace(truth, aliases=aliases, notes=[*truth.notes, f"Predictions may use the other names {pairs}."])
    return with_own_lineages(
        truth, {names[n]: own for part in parts for name, own in part.taxa.items() if (n := index.find(name)) >= 0}
    )


def _summary(part: Annotations, specimens: pd.DataFrame, truth: Truth) -> str:
    if not truth.labelled:
        count = counted(len(part.images), "image")
        return f"Read {TITLES[truth.format]} for the split {brief(part.split)}: {count}, without labels."
    crowds = int(specimens["crowd"].sum())
    if truth.boxed:
        held = [counted(len(specimens) - crowds, "specimen"), *[counted(crowds, "crowd region")] * bool(crowds)]
    else:
        empty = len(part.images) - specimens["image_id"].nunique()
        held = [f"{empty:,} of them empty", counted(len(specimens), "label of a whole image", "labels of whole images")]
    return (
        f"Read {TITLES[truth.format]} for the split {brief(part.split)}: {counted(len(part.images), 'image')}, "
        f"{', '.join(held)}, {counted(len(truth.listed[part.split]), 'category', 'categories')}."
    )


def _without_labels(part: Annotations) -> Annotations:
    count = len(part.labels) + len(part.tags)
    notes = [f"Not used, as the dataset is to be unlabelled: {counted(count, 'label')}."] if count else []
    return replace(
        part,
        categories=[row for row in part.categories if not whole_images.means_empty(row.name)],
        notes=[*part.notes, *notes],
        labels=[],
        tags=[],
        around=Counter(),
        boxed=False,
        labelled_by=None,
    )


def _images(part: Annotations) -> pd.DataFrame:
    def column(name: str, kind: str) -> pd.Series:
        values = list(map(attrgetter(name), part.images.values()))
        return pd.Series(column_of(values) if kind == "str" else np.array(values, kind), dtype=kind)

    names = column("file_name", "str")
    paths = [part.paths.get(key, image.file_name) for key, image in part.images.items()] if part.paths else names
    own = {"key": column("key", "str"), "key_is_int": column("key_is_int", "bool"), "file_name": names}
    sizes = {name: column(name, "int64") for name in ("width", "height")}
    return pd.DataFrame({"split": part.split, **own, "path": imagefiles.safe_paths(paths), **sizes, "group": None})


def _refuse_sounds(part: Annotations) -> None:
    if all(imagefiles.is_sound(image.file_name) for image in islice(part.images.values(), 100)):
        raise InputError(
            f"{part.source} names sound files, and gives no times of calls. For long recordings, add the columns start "
            "and end. Short clips need no dataset: put a model's answers beside their labels, in one table with the "
            "columns file, label and prediction, and give that to the Data page or to `taxonlens audio score`. "
            "To run a model on the clips, use `taxonlens audio run`."
        )


def assemble(parts: Sequence[Annotations], format: str, options: Options, root: Path | None = None) -> Truth:
    """`root` is the folder that the parts' `paths` start from, for a format that says where its images are."""
    parts = [_without_labels(part) for part in parts] if options.unlabelled else parts
    boxed = not options.whole_images and all(part.boxed for part in parts)
    for part in parts:
        if boxed:
            _leave_out_boxless(part)
        if not part.images:
            raise InputError(f"{part.source} lists no images. Check that it is the ground truth.")
        _refuse_sounds(part)
    if not boxed and not options.unlabelled:
        parts = whole_images.settled(parts, options)
    notes = [note for part in parts for note in part.notes] + _remarks(parts)
    categories = _categories(parts, notes)
    position = {category.key: n for n, category in enumerate(categories)}
    truth = Truth(
        images=pd.concat(map(_images, parts), ignore_index=True),
        specimens=pd.DataFrame(),
        categories=pd.DataFrame(categories, columns=Category._fields).astype(
            {"key": "str", "key_is_int": bool, "name": "str"}
        ),
        listed={part.split: sorted({position[row.key] for row in part.categories}) for part in parts},
        format=format,
        metadata=pd.concat([part.metadata() for part in parts], ignore_index=True),
        roles={part.split: TRAIN for part in parts if part.split.lower() in ("train", "training")},
        drawn=any(part.drawn for part in parts),
        boxed=boxed,
        labelled=not options.unlabelled,
        labelled_by=None if boxed else next(filter(None, (part.labelled_by for part in parts)), None),
    )
    truth = _with_images(_with_names(truth, parts), parts, root, options)
    tables = [
        specimens_of(part, truth, options, notes) if boxed else whole_images.specimens_of(part, truth) for part in parts
    ]
    summaries = [_summary(part, table, truth) for part, table in zip(parts, tables, strict=True)]
    if format == "yolo" and len(twice := truth.images["path"][truth.images["path"].duplicated()]):
        notes.append(
            f"{counted(twice.nunique(), 'image')} in more than one split, and so not held out: {quoted(twice)}."
        )
    specimens = pd.concat(tables, ignore_index=True)
    return replace(truth, specimens=specimens, notes=[*summaries, *notes, *truth.notes]).in_scoring_order()
