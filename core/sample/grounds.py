"""What the beetles lie on: a dish, graph paper or an ethanol tray; bark or a leaf in the field."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from scipy.spatial import Voronoi

from core.sample.paint import Floats, mix, noise, ramp, rgb, to_image

PLATE_SIZE = (1280, 960)
LAB_GROUNDS = ("dish", "paper", "tray")
FIELD_GROUNDS = ("bark", "leaf")

_MARGIN = 96  # a ground exceeds the plate by this much, so that each plate is framed differently
_SIZE = (PLATE_SIZE[0] + _MARGIN, PLATE_SIZE[1] + _MARGIN)
_DISH_RADIUS = 690.0


class Grounds:
    """Paints each kind of ground once, and frames it anew for every plate."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._seeds = {kind: int(rng.integers(2**32)) for kind in _PAINTERS}
        self._painted: dict[str, Image.Image] = {}

    def frame(self, kind: str, rng: np.random.Generator) -> Image.Image:
        """A plate-sized view of one kind of ground."""
        if kind not in self._painted:
            own_rng = np.random.default_rng(self._seeds[kind])
            picture = _PAINTERS[kind](own_rng)
            grain = 0.008 * own_rng.standard_normal(_SIZE[::-1], dtype=np.float32)
            self._painted[kind] = to_image(picture + grain)
        left, top = rng.integers(_MARGIN, size=2).tolist()
        view = self._painted[kind].crop((left, top, left + PLATE_SIZE[0], top + PLATE_SIZE[1]))
        return view.transpose(Image.Transpose.ROTATE_180) if rng.random() < 0.5 else view


def on_floor(kind: str, x: float, y: float) -> bool:
    """Whether a point of the plate is clear of a dish's wall, however the plate was framed."""
    distance = np.hypot(x - PLATE_SIZE[0] / 2, y - PLATE_SIZE[1] / 2)
    return kind != "dish" or bool(distance < _DISH_RADIUS - 130)


def _coordinates() -> tuple[Floats, Floats]:
    """Pixels from the ground's centre, as a row of x and a column of y."""
    x, y = (np.arange(side, dtype=np.float32) - side / 2 for side in _SIZE)
    return x[None, :], y[:, None]


def _wall(beyond: Floats, rng: np.random.Generator) -> Floats:
    """The brightness across a vessel's wall, from the distance beyond the floor's edge."""
    places = (-70, -14, -3, 0, 4, 9, 22, 30, 34, 38, 46, 80)
    levels = (1, 0.96, 0.9, 0.8, 1.07, 0.95, 0.92, 1.09, 1.04, 0.78, 0.88, 0.95)
    level = np.asarray(np.interp(beyond, places, levels), dtype=np.float32)
    return 1 + (level - 1) * (1 + 0.25 * noise(rng, _SIZE, (260, 260)))


def _dish(rng: np.random.Generator) -> Floats:
    beyond = np.hypot(*_coordinates()) - _DISH_RADIUS
    colour = mix(rgb("#ecebe5"), rgb("#c9d2d6"), ramp(beyond, 0, 36))
    return colour * (_wall(beyond, rng) + 0.007 * noise(rng, _SIZE, (150, 150), octaves=2))


def _paper(rng: np.random.Generator) -> Floats:
    x, y = _coordinates()
    tilt = float(rng.uniform(-0.04, 0.04))
    ruled = np.zeros(_SIZE[::-1], dtype=np.float32)
    for axis in (x + tilt * y, y - tilt * x):
        for spacing, strength in ((32, 0.2), (160, 0.42)):
            gap = np.abs(axis - spacing * np.rint(axis / spacing))
            ruled = np.maximum(ruled, strength * ramp(gap, 1.5, 0.3))
    fibres = 0.008 * noise(rng, _SIZE, (5, 3)) + 0.008 * noise(rng, _SIZE, (200, 200))
    return mix(rgb("#f1ecde"), rgb("#7fa9b8"), ruled) * (1 + fibres)


def _tray(rng: np.random.Generator) -> Floats:
    x, y = _coordinates()
    corner = np.hypot(np.maximum(np.abs(x) - 540, 0), np.maximum(np.abs(y) - 380, 0))
    stain = 0.45 + 0.13 * noise(rng, _SIZE, (380, 380), octaves=2) + 0.3 * ramp(corner, 20, 110)
    colour = mix(rgb("#efece0"), rgb("#e0cd96"), stain * ramp(corner, 118, 110))
    caustics = ramp(np.abs(noise(rng, _SIZE, (210, 150))), 0.16, 0) ** 2
    return colour * (_wall(corner - 112, rng) + 0.018 * caustics)


def _emboss(height: Floats) -> Floats:
    """The slope of a relief towards the lamp at the upper left."""
    return np.sum(np.gradient(height), axis=0)


def _bark(rng: np.random.Generator) -> Floats:
    furrows = ramp(np.abs(noise(rng, _SIZE, (120, 620), octaves=5)), 0, 0.5)
    flakes = noise(rng, _SIZE, (46, 130), octaves=5)
    colour = mix(rgb("#8f7960"), rgb("#b8a992"), ramp(flakes, -1.6, 1.6))
    colour = mix(rgb("#55412f"), colour, np.sqrt(furrows))
    lichen = noise(rng, _SIZE, (210, 210), octaves=6)
    colour = mix(colour, rgb("#aab694"), 0.75 * ramp(lichen, 1.0, 1.25) * furrows)
    layers = np.floor(flakes * 1.5) * 0.14
    height = 1.5 * furrows + layers + 0.07 * noise(rng, _SIZE, (3, 7))
    return colour * (1 + np.clip(0.8 * _emboss(height), -0.3, 0.25))


def _leaf(rng: np.random.Generator) -> Floats:
    x, y = _coordinates()
    turn = float(rng.uniform(0.25, 0.6))
    along = x + turn * y
    out = np.abs(y - turn * x + 1.2e-4 * along**2 + 3 * noise(rng, _SIZE, (160, 160)))
    phase = (along - 1.1 * out + 4e-4 * out**2 + 4 * noise(rng, _SIZE, (120, 120))) / 240
    gap = np.abs(phase - np.rint(phase)) * 150
    veins = np.maximum(ramp(out, 10, 5), 0.75 * ramp(gap + out / 500, 4.4, 1.6))
    blister = np.sqrt(ramp(gap, -3, 75) * ramp(out, -3, 110))
    colour = mix(rgb("#5c9140"), rgb("#8db552"), ramp(noise(rng, _SIZE, (330, 330), 3), -2, 2))
    colour = mix(colour, rgb("#a9c873"), 0.3 * _veinlets(rng))
    colour = mix(colour, rgb("#c5d78e"), veins)
    height = 6 * blister + 0.07 * noise(rng, _SIZE, (7, 7)) + 0.5 * veins
    return colour * (1 + np.clip(0.7 * _emboss(height), -0.2, 0.2))


def _veinlets(rng: np.random.Generator) -> Floats:
    """A leaf's finest net of veins: the edges between randomly seeded cells."""
    cells = Voronoi(rng.uniform(-50, np.array(_SIZE) + 50, (2200, 2)))
    net = Image.new("L", _SIZE)
    draw = ImageDraw.Draw(net)
    for ridge in cells.ridge_vertices:
        if -1 not in ridge:
            draw.line(cells.vertices[ridge].clip(-2000, 4000).ravel().tolist(), fill=255, width=2)
    return np.asarray(net.filter(ImageFilter.BoxBlur(1)), dtype=np.float32) / 255


_PAINTERS: dict[str, Callable[[np.random.Generator], Floats]] = {
    "dish": _dish,
    "paper": _paper,
    "tray": _tray,
    "bark": _bark,
    "leaf": _leaf,
}
