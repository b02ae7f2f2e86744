"""A few labels, or predictions beside labels, on their photos or spectrograms, before any of them is stored."""

import io
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from core.audio.spans import read_span
from core.errors import TaxonlensError
from core.formats.imagefiles import is_file, safe_path
from core.images import decode, image_sizes
from core.present import excerpts, previews
from core.present.pictures import Window
from core.schema.tables import XYWH, Identifications, Truth
from core.tasks.presence.listening import clock
from core.tasks.saving import Output

CARDS, SPECTROGRAM = 4, (480, 360)
_PROBED, _SIDE, _MOST_BOXES = 2000, 720, 150
# A photo is shown in part where its boxes are under this share of its side. The part is so many boxes across.
_TINY, _ACROSS = 0.05, 11
_SECONDS, _LOWEST_SCORE = 10.0, 0.2


@dataclass(frozen=True)
class Card:
    """`window` is the part that the picture shows. Each mark has xywh in the same frame, name, and by_model.

    Boxes without their photo have no `jpeg`. `labelled` and `said` are as `previews.named` gives them.
    """

    caption: str
    window: Window
    jpeg: bytes = b""
    marks: list[dict[str, Any]] = field(default_factory=list)
    labelled: list[str] = field(default_factory=list)
    said: list[str] = field(default_factory=list)


def _path(truth: Truth, image_id: int) -> Path | None:
    below = safe_path(truth.images["path"].iat[image_id])
    return path if truth.image_root and below and is_file(path := truth.image_root / below) else None


def _on(truth: Truth, output: Output | None, image_id: int) -> pd.DataFrame:
    """The image's labels, and then its best predictions: about as many as the labels, or else the confident ones."""
    labels = previews.labels_of(truth)
    labels = labels[labels["image_id"].to_numpy() == image_id]
    rows = labels.assign(name=truth.categories["name"].to_numpy()[labels["category_id"].to_numpy(int)], by_model=False)
    if output is None or isinstance(output, Identifications):
        return rows
    best = previews.answers_of(output)
    best = best[best["image_id"].to_numpy() == image_id].sort_values("score", ascending=False, kind="stable")
    confident = int((best["score"] >= _LOWEST_SCORE).sum())
    best = best.head(max(int(np.clip(confident, len(labels), len(labels) + 2)) if truth.boxed else confident, 1))
    names = output.labels["name"].to_numpy()[best["label_id"].to_numpy(int)]
    best = best.assign(
        name=[f"{name} {own:.2f}" for name, own in zip(names, best["score"], strict=True)], by_model=True
    )
    return pd.concat([own for own in (rows, best) if len(own)] or [rows], ignore_index=True)


def _marks(rows: pd.DataFrame, window: Window) -> list[dict[str, Any]]:
    left, top, across, down = window
    seen = (rows["x"] < left + across) & (rows["x"] + rows["w"] > left)
    seen &= (rows["y"] < top + down) & (rows["y"] + rows["h"] > top)
    return [
        {"xywh": [float(row[side]) for side in XYWH], "name": row["name"], "by_model": row["by_model"]}
        for row in rows[seen].groupby("by_model").head(_MOST_BOXES).to_dict("records")
    ]


def _jpeg(path: Path, size: tuple[int, int], window: Window) -> bytes:
    image = decode(path, size, longest=round(max(size) * _SIDE / max(window[2:])))
    x, y, w, h = np.array(window) * np.tile(np.array(image.size) / size, 2)
    part, buffer = (
        image.crop((round(x), round(y), max(round(x + w), round(x) + 1), max(round(y + h), round(y) + 1))),
        io.BytesIO(),
    )
    part.thumbnail((_SIDE, _SIDE))
    part.save(buffer, "JPEG", quality=88)
    return buffer.getvalue()


def _photo(truth: Truth, output: Output | None, image_id: int) -> Card | None:
    image, path = truth.images.iloc[image_id], _path(truth, image_id)
    rows = _on(truth, output, image_id)
    rows = rows.reindex(columns=[*XYWH, "name", "by_model"]).dropna()
    size = (int(image["width"]), int(image["height"]))
    if path and not all(size):
        size = image_sizes(path)[0]
    elif not path and (not truth.boxed or rows.empty):
        return None
    elif not all(size):
        size = (max(int((rows["x"] + rows["w"]).max()) + 1, 1), max(int((rows["y"] + rows["h"]).max()) + 1, 1))
    window: Window = (0, 0, *size)
    caption, sides = Path(image["file_name"].replace("\\", "/")).name, rows[["w", "h"]].max(axis=1)
    if len(rows) and (side := float(sides.median())) < _TINY * max(size):
        corners, reach = rows[["x", "y"]].to_numpy(float)[:: len(rows) // 500 + 1], _ACROSS * side / 2
        x, y = corners[(np.abs(corners[:, None] - corners).max(axis=2) < reach).sum(axis=1).argmax()]
        across, down = min(max(_ACROSS * side, 40) * 4 / 3, size[0]), min(max(_ACROSS * side, 40), size[1])
        left, top = np.clip((x + (side - across) / 2, y + (side - down) / 2), 0, (size[0] - across, size[1] - down))
        window, caption = (float(left), float(top), across, down), f"Part of {caption}"
    jpeg = _jpeg(path, size, window) if path else b""
    return Card(caption, window, jpeg, _marks(rows, window), *previews.named(truth, output, image_id))


def _spectrogram(truth: Truth, output: Output | None, image_id: int) -> Card | None:
    if (path := _path(truth, image_id)) is None:
        return None
    rows = _on(truth, output, image_id).reindex(columns=["start", "end", "low", "high", "name", "by_model"])
    rows = rows.dropna(subset="start").sort_values("by_model", ascending=False, kind="stable")
    start = max(float(rows["start"].iat[0]) - 2, 0.0) if len(rows) else 0.0
    heard = excerpts.pictured(read_span(path, path.name, start, start + _SECONDS), start)
    (width, height), top = SPECTROGRAM, heard["top_khz"] * 1000
    across = width / max(heard["end"] - start, 1e-3)
    low, high = (rows[name].astype(float).fillna(own).clip(0, top) for name, own in (("low", 0), ("high", top)))
    rows = rows.assign(x=(rows["start"] - start) * across, w=(rows["end"] - rows["start"]) * across)
    rows = rows.assign(y=height * (1 - high / top), h=height * (high - low) / top)
    caption, window = f"{path.name}, {clock(round(start))} to {clock(round(heard['end']))}", (0, 0, width, height)
    return Card(caption, window, heard["jpeg"], _marks(rows, window), *previews.named(truth, output, image_id))


def cards(truth: Truth, output: Output | None, turn: int = 0) -> list[Card]:
    """Each `turn` gives other ones. Photos that are there come before those that are not."""
    among = previews.covered(truth, output)
    probed = among[:: len(among) // _PROBED + 1]
    among = np.array([n for n in probed if _path(truth, n)] or among, int)
    ids = previews.telling_images(truth, output, among, CARDS * (turn + 1))
    found = []
    for image_id in ids[-CARDS:] if len(ids) > CARDS * turn else np.roll(ids, -CARDS * turn)[:CARDS]:
        with suppress(TaxonlensError):  # the account names the files that are damaged
            found.append((_photo if truth.seconds is None else _spectrogram)(truth, output, int(image_id)))
    return [card for card in found if card]
