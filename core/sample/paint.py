"""Colours and noise. A colour is three floats from 0 to 1; a picture has its channels first."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor

Floats = NDArray[np.floating[Any]]


def rgb(code: str) -> Floats:
    """The colour with this hexadecimal code."""
    return np.array(ImageColor.getrgb(code), dtype=np.float32) / 255


def ink(colour: Floats, gain: float = 1.0, lift: float = 0.0) -> tuple[int, ...]:
    """A colour as Pillow takes it, optionally brightened."""
    return tuple(min(255, max(0, int(255 * (c * gain + lift)))) for c in colour.tolist())


def mix(under: Floats, over: Floats, amount: Floats) -> Floats:
    """Blend two colours or pictures by an amount from 0 to 1 at every pixel."""
    spread = (3,) + (1,) * amount.ndim
    under = under.reshape(spread) if under.ndim == 1 else under
    over = over.reshape(spread) if over.ndim == 1 else over
    return under + (over - under) * amount


def ramp(value: Floats, zero: float, one: float) -> Floats:
    """0 where `value` is at `zero`, rising to 1 where it is at `one`, and flat beyond both."""
    return np.clip((value - zero) * (1 / (one - zero)), 0, 1)


def noise(rng: np.random.Generator, size: tuple[int, int], cell: tuple[float, float], octaves: int = 1) -> Floats:
    """Smooth noise of roughly unit spread. `size` and the feature size `cell` are (x, y)."""
    total = np.zeros(size[::-1], dtype=np.float32)
    for octave in range(octaves):
        columns, rows = (int(s * 2**octave / c) + 2 for s, c in zip(size, cell, strict=True))
        coarse = rng.standard_normal((rows, columns), dtype=np.float32) * 0.55**octave
        total += np.asarray(Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC))
    return total


def to_image(picture: Floats) -> Image.Image:
    """An RGB image from a picture."""
    bands = np.clip(picture * 255, 0, 255).astype(np.uint8)
    return Image.merge("RGB", [Image.fromarray(band) for band in bands])
