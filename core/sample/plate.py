"""Lays beetles, heaps, debris and glare on a ground, and keeps the box of every beetle."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from core.sample.beetle import draw_beetle
from core.sample.debris import draw_debris
from core.sample.grounds import FIELD_GROUNDS, PLATE_SIZE, Grounds, on_floor
from core.sample.paint import noise, ramp
from core.sample.species import Species

Box = tuple[int, int, int, int]  # x, y, width, height

_TOUCHING_SHARE = 0.13
_BLURRED_SHARE = 0.1
_BODY_PIXELS = (52, 200)
_SHADOW_OPACITY = [int(0.42 * level) for level in range(256)]


@dataclass(frozen=True)
class Site:
    """An invented trap site. Its plates share a ground, a light and a typical amount of debris."""

    name: str
    ground: str
    light: tuple[float, float, float]
    litter: float

    @classmethod
    def invent(cls, name: str, ground: str, rng: np.random.Generator) -> Site:
        """A site with a light and a litter of its own."""
        level, warmth = rng.uniform(0.97, 1.03), rng.normal(0, 0.011)
        return cls(name, ground, (level + warmth, level, level - warmth), rng.uniform(3, 12))


@dataclass(frozen=True)
class Scene:
    """What one plate is to hold."""

    site: Site
    specimens: Sequence[Species] = ()
    unlabelled: Sequence[Species] = ()
    heap: Species | None = None


@dataclass(frozen=True)
class Plate:
    """A drawn scene, with boxes in the order of the scene's specimens."""

    image: Image.Image
    specimens: list[Box]
    unlabelled: list[Box]
    heap: Box | None


def draw_plate(scene: Scene, grounds: Grounds, rng: np.random.Generator) -> Plate:
    """Draw a scene. The heap and the unlabelled specimens are kept clear of the other beetles."""
    table = _Table(scene.site, grounds.frame(scene.site.ground, rng), rng)
    table.scatter_litter()
    heap = table.pile(scene.heap) if scene.heap else None
    unlabelled = [table.lay_apart(species) for species in scene.unlabelled]
    specimens = [table.lay(species) for species in scene.specimens]
    table.add_glare()
    return Plate(table.photograph(), specimens, unlabelled, heap)


def _overlap(box: Box, others: Sequence[Box], margin: int = 0) -> float:
    """The greatest share of the smaller box that `box`, grown by `margin`, has with another."""
    x, y, w, h = box
    worst = 0.0
    for ox, oy, ow, oh in others:
        across = min(x + w + margin, ox + ow) - max(x - margin, ox)
        down = min(y + h + margin, oy + oh) - max(y - margin, oy)
        if across > 0 and down > 0:
            worst = max(worst, across * down / min(w * h, ow * oh))
    return worst


class _Table:
    """A plate being laid out."""

    def __init__(self, site: Site, image: Image.Image, rng: np.random.Generator) -> None:
        self.site, self.image, self.rng = site, image, rng
        self.in_field = site.ground in FIELD_GROUNDS
        self.zoom = rng.uniform(0.95, 1.3) if self.in_field else rng.uniform(0.68, 1.2)
        self.labelled: list[Box] = []
        self.reserved: list[Box] = []
        self.litter: list[Box] = []

    def scatter_litter(self) -> None:
        draw = ImageDraw.Draw(self.image, "RGBA")
        for x, y, size, opacity in self.rng.random((int(self.site.litter * 14), 4)).tolist():
            x, y, size = x * PLATE_SIZE[0], y * PLATE_SIZE[1], 1 + 4 * size**4
            draw.ellipse((x, y, x + size, y + size), fill=(92, 66, 40, int(40 + 130 * opacity)))
        for _ in range(self.rng.poisson(self.site.litter * (0.4 if self.in_field else 1))):
            sprite = draw_debris(self.rng)
            box = self._anywhere(sprite.size)
            self._put(sprite, box, height=2.5)
            self.litter.append(box)

    def pile(self, species: Species) -> Box:
        """A heap of one species, spiralling inwards so that the middle lies on top."""
        count = int(self.rng.integers(9, 15))
        sprites = [self._beetle(species, shrink=0.8) for _ in range(count)]
        spacing = 0.23 * species.traits.length * self.zoom
        corners = []
        for index, sprite in enumerate(sprites):
            radius, turn = spacing * math.sqrt(count - 1 - index), 2.4 * index
            x, y = radius * math.cos(turn), 0.8 * radius * math.sin(turn)
            corners.append((int(x - sprite.width / 2), int(y - sprite.height / 2)))
        starts = np.array(corners) - np.min(corners, axis=0)
        width, height = (starts + [sprite.size for sprite in sprites]).max(axis=0).tolist()
        heap = self._anywhere((width, height))
        for sprite, (x, y) in zip(sprites, starts.tolist(), strict=True):
            self._put(sprite, (heap[0] + x, heap[1] + y, *sprite.size), height=6)
        self.reserved.append(heap)
        return heap

    def lay_apart(self, species: Species) -> Box:
        """A sharp specimen that no other beetle and no glare will touch."""
        sprite = self._beetle(species)
        box = self._free_place(sprite.size, touching=False)
        self._put(sprite, box, height=6)
        self.reserved.append(box)
        return box

    def lay(self, species: Species) -> Box:
        """A specimen that may touch its neighbour or be out of focus."""
        sprite = self._beetle(species)
        touching = bool(self.labelled) and self.rng.random() < _TOUCHING_SHARE
        box = self._free_place(sprite.size, touching=touching)
        blur = self.rng.uniform(1, 2.4) if self.rng.random() < _BLURRED_SHARE else 0
        self._put(sprite, box, height=6, blur=blur)
        self.labelled.append(box)
        return box

    def add_glare(self) -> None:
        """Reflections of the lamp on a wet plate, or flecks of sun in the field."""
        if self.site.ground == "paper":
            return
        for _ in range(self.rng.poisson(1.3)):
            width, height = self.rng.integers((110, 70), (330, 190)).tolist()
            box = self._anywhere((width, height))
            if _overlap(box, self.reserved):
                continue
            x, y = np.linspace(-1, 1, width), np.linspace(-1, 1, height)[:, None]
            ripple = 1 + 0.14 * np.abs(noise(self.rng, (width, height), (60, 30)))
            glow = ramp(np.hypot(x, y) * ripple, 1, 0.15)
            glow = glow * glow * (3 - 2 * glow) * (80 if self.in_field else 190)
            self.image.paste((255, 254, 246), box[:2], Image.fromarray(glow.astype(np.uint8)))

    def photograph(self) -> Image.Image:
        """The plate under its site's light."""
        gains = np.array(self.site.light)[:, None] * self.rng.uniform(0.98, 1.02)
        return self.image.point((gains * np.arange(256)).clip(0, 255).astype(int).ravel().tolist())

    def _beetle(self, species: Species, shrink: float = 1.0) -> Image.Image:
        length = species.traits.length * self.zoom * shrink * self.rng.lognormal(0, 0.11)
        return draw_beetle(species.traits, float(np.clip(length, *_BODY_PIXELS)), self.rng)

    def _anywhere(self, size: tuple[int, int]) -> Box:
        while True:
            x, y = self.rng.integers(8, np.subtract(PLATE_SIZE, size) - 8).tolist()
            if on_floor(self.site.ground, x + size[0] / 2, y + size[1] / 2):
                return x, y, *size

    def _beside(self, other: Box, size: tuple[int, int]) -> Box:
        turn = self.rng.uniform(0, 2 * math.pi)
        away = 0.31 * np.add(other[2:], size) * (math.cos(turn), math.sin(turn))
        corner = np.add(other[:2], np.subtract(other[2:], size) / 2) + away
        x, y = corner.clip(0, np.subtract(PLATE_SIZE, size)).astype(int).tolist()
        return x, y, *size

    def _free_place(self, size: tuple[int, int], *, touching: bool) -> Box:
        """The first of many random places that is free, or else the least crowded of them."""
        tried = []
        for attempt in range(200):
            beside = touching and attempt < 20
            box = self._beside(self.labelled[-1], size) if beside else self._anywhere(size)
            crowding = (
                _overlap(box, self.reserved, margin=12),
                max(_overlap(box, self.labelled) - (0.45 if beside else 0), 0),
                max(_overlap(box, self.litter) - 0.3, 0),
            )
            if not any(crowding):
                return box
            tried.append((crowding, box))
        return min(tried)[1]

    def _put(self, sprite: Image.Image, box: Box, *, height: float, blur: float = 0) -> None:
        """Paste an object over the soft shadow that it casts from `height` pixels up."""
        pad = int(3 * height)
        x, y = box[0] - pad, box[1] - pad
        sprite = ImageOps.expand(sprite, pad)
        shadow = sprite.getchannel("A").filter(ImageFilter.GaussianBlur(0.75 * height))
        corner = (x + round(0.7 * height), y + round(0.9 * height))
        self.image.paste((30, 22, 18), corner, shadow.point(_SHADOW_OPACITY))
        if blur:
            sprite = sprite.convert("RGBa").filter(ImageFilter.GaussianBlur(blur)).convert("RGBA")
        self.image.paste(sprite, (x, y), sprite)
