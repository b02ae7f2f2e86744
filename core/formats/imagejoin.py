"""Join the images that predictions name to a dataset's, and tell which splits they cover."""

import unicodedata
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from core.arrays import Array
from core.errors import InputError, NotFoundError
from core.formats.account import brief, counted, quoted, some, too_many
from core.formats.candidates import Candidates
from core.formats.doubts import ANY, YES, doubt
from core.formats.imagefiles import FileIndex, stems
from core.formats.jsonfile import without_decimals
from core.formats.options import Options
from core.formats.raw_predictions import RawPredictions
from core.formats.strings import column_of, matching, mended
from core.schema.tables import TRAIN, Truth


@dataclass(frozen=True)
class ImageJoin:
    """`ids` holds the dataset's id for each image of the file, or -1. `strays` counts ids that the dataset lacks."""

    ids: Array
    splits: list[str]
    how: str
    strays: int


def check_split(split: str | None, truth: Truth) -> None:
    if split is not None and split not in truth.listed:
        raise NotFoundError(
            doubt(
                f"The dataset has no split {brief(split)}.",
                f"Give --split one of: {', '.join(truth.splits)}.",
                split=truth.splits,
            )
        )


def _composed(names: pa.Array) -> pa.Array:
    return mended(names, matching(names, "[^ -~]"), names, partial(unicodedata.normalize, "NFC"))


def _by_id(wanted: pa.Array, images: pd.DataFrame) -> Candidates:
    """An accent may be stored with its letter or apart from it, as macOS does."""
    keys = column_of(images["key"])
    found = Candidates.equal(wanted, keys)
    if len(lacking := np.flatnonzero(found.counts == 0)):
        whole = column_of(map(without_decimals, wanted.take(lacking).to_pylist()))
        found = found.replacing(lacking, Candidates.equal(_composed(wanted.take(lacking)), _composed(keys)))
        found = found.replacing(lacking, Candidates.equal(whole, keys))
    return found.among(images.index.to_numpy())


def _by_name(wanted: pa.Array, images: pd.DataFrame, *, may_be_ids: bool) -> Candidates:
    """By file name or stem. A number also stands for a stem with leading zeros, as Ultralytics writes it."""
    found = FileIndex(images["file_name"]).search(wanted)
    numbered = np.flatnonzero(matching(wanted, "^(0|[1-9][0-9]{0,17})$") & (may_be_ids | (found.counts == 0)))
    if len(numbered):
        texts = column_of(stems(images["file_name"]))
        rows = np.flatnonzero(pc.ascii_is_decimal(texts))
        numbers = (pc.ascii_ltrim(own, "0") for own in (wanted.take(numbered), texts.take(rows)))
        found = found.replacing(numbered, Candidates.equal(*numbers).among(rows))
    return found.among(images.index.to_numpy())


def _candidates(
    raw: RawPredictions, images: pd.DataFrame, join_by: str | None, *, named: bool
) -> tuple[Candidates, str]:
    """`named` says that the file is named after a split, as Ultralytics' files are not."""
    wanted, either = column_of(raw.images), raw.images_by == "either"
    if join_by == "name" or raw.images_by == "name":
        return _by_name(wanted, images, may_be_ids=either), "file name"
    by_id = _by_id(wanted, images)
    if join_by == "id" or raw.images_by == "id" or (named and by_id.counts.all()):
        return by_id, "id"
    by_name = _by_name(wanted, images, may_be_ids=either)
    if by_id.counts.all() and not by_name.counts.all() and raw.source.name != "predictions.json":
        return by_id, "id"
    for n in np.flatnonzero((by_id.counts > 0) & (by_name.counts > 0) & (by_id.first != by_name.first)).tolist():
        if not set(with_id := by_id.rows_of(n)) & set(with_stem := by_name.rows_of(n)):
            raise InputError(
                doubt(
                    f"{raw.source}: the image_id {raw.images[n]} is the id of "
                    f"{brief(images['file_name'][with_id[0]])} but the stem of "
                    f"{brief(images['file_name'][with_stem[0]])}.",
                    "Pass --join-by name if Ultralytics wrote this file, or --join-by id if it uses the dataset's ids.",
                    join_by=["name", "id"],
                )
            )
    return (
        (by_id, "id") if np.count_nonzero(by_id.counts) >= np.count_nonzero(by_name.counts) else (by_name, "file name")
    )


def _one_split(raw: RawPredictions, candidates: Candidates, splits: pd.Series) -> Candidates:
    """Where splits use the same ids or names, keep to the only split that has all of the file's."""
    split, names = pd.factorize(splits, sort=True)
    holds = np.zeros((candidates.size, len(names)), bool)
    holds[candidates.name, split[candidates.row]] = True
    if holds.sum(axis=1).max(initial=0) <= 1:
        return candidates
    common = np.asarray(holds[candidates.counts > 0].all(axis=0))
    if common.sum() != 1:
        choices = names[common if common.any() else holds.any(axis=0)]
        raise InputError(
            doubt(
                f"{raw.source} names images that are in more than one split ({some(choices)}).",
                "Pass --split.",
                split=choices,
            )
        )
    return candidates.where(common[split[candidates.row]])


def _check_one_to_one(raw: RawPredictions, candidates: Candidates, images: pd.DataFrame) -> None:
    claimed: dict[int, str] = {}
    for name, rows in zip(raw.images, candidates.lists(), strict=True):
        if len(rows) > 1:
            raise InputError(
                doubt(
                    f"{raw.source}: the image {brief(name)} could be any of {quoted(images['file_name'][rows])}.",
                    "Name the images with their folders; or, if the file has the dataset's ids too, pass --join-by id.",
                    join_by=["id"],
                )
            )
        if rows and claimed.setdefault(rows[0], name) != name:
            raise InputError(
                f"{raw.source}: both {brief(claimed[rows[0]])} and {brief(name)} would be the dataset's image "
                f"{brief(images['file_name'][rows[0]])}. Remove one, or give the dataset's file names their folders."
            )


def _only_split(raw: RawPredictions, truth: Truth) -> str:
    splits = [split for split in truth.splits if truth.roles.get(split) != TRAIN] or truth.splits
    if len(splits) > 1:
        raise InputError(
            doubt(
                f"{raw.source} names no image, so its split cannot be told.",
                f"Pass --split: {some(splits)}.",
                split=splits,
            )
        )
    return splits[0]


def join_images(raw: RawPredictions, truth: Truth, options: Options, notes: list[str]) -> ImageJoin:
    split = options.split or (raw.split if raw.split in truth.listed else None)
    if raw.split in truth.listed and raw.split != split:
        notes.append(f"{raw.source.name} is named after the split {brief(raw.split)}, but is read as {brief(split)}.")
    images = truth.images if split is None else truth.images[truth.images["split"] == split]
    candidates, how = _candidates(raw, images, options.join_by, named=raw.split in truth.listed)
    if (candidates.counts > 1).any():
        candidates = _one_split(raw, candidates, truth.images["split"])
    ids = candidates.first.astype(np.int32)
    if (candidates.counts > 1).any() or np.bincount(candidates.row, minlength=1).max() > 1:
        _check_one_to_one(raw, candidates, images)

    strays = 0
    if (ids < 0).any():
        unknown = [raw.images[n] for n in np.flatnonzero(ids < 0).tolist()]
        where = "the dataset" if split is None else f"the split {brief(split)}"
        found = f"{raw.counted(int((ids < 0)[raw.image].sum()))} on {counted(len(unknown), 'unknown image')}"
        finding = f"{found}, not in {where} ({how} {quoted(unknown)})"
        if (ids < 0).all():
            raise InputError(
                doubt(
                    f"{raw.source} names no image of {where}. It has {found} ({how} {quoted(unknown)}), and "
                    f"the dataset's images have ids such as {quoted(images['key'][:2])} and names such as "
                    f"{quoted(images['file_name'][:2])}.",
                    "Check the dataset and --split.",
                    dataset=ANY,
                )
            )
        if how == "id" and not options.skip_invalid:
            strays = len(set(unknown) - set(truth.images["key"].tolist()))
            if too_many(strays, len(ids)):
                raise InputError(
                    doubt(
                        f"{raw.source} has {finding}, so its ids may be another dataset's.",
                        "Check the dataset, or pass --skip-invalid to leave those boxes out.",
                        dataset=ANY,
                        skip_invalid=YES,
                    )
                )
        notes.append(f"Left out of {raw.source.name}: {finding}.")
    if options.join_by == "id" and how != "id":
        notes.append(f"Not used for {raw.source.name}, which gives its images no ids: --join-by id.")
    covered = set(truth.images["split"].iloc[ids[ids >= 0]].unique()) or {split or _only_split(raw, truth)}
    return ImageJoin(ids, [name for name in truth.splits if name in covered], how, strays)
