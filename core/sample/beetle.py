"""Draws one beetle from above: legs, antennae, head, elytra, pronotum and hairs."""

from __future__ import annotations

import math

import numpy as np
from PIL import Image

from core.sample.cuticle import Cuticle
from core.sample.paint import Floats, rgb
from core.sample.species import Traits
from core.sample.sprite import ELLIPSE, Point, Profile, Sprite, width_at

_ELYTRA: dict[str, Profile] = {
    "parallel": ((0, 0), (0.08, 0.58), (0.22, 0.89), (0.45, 1), (0.88, 0.99), (0.97, 0.9), (1, 0.6)),
    "truncate": ((0, 0), (0.03, 0.6), (0.12, 0.92), (0.3, 1), (0.9, 0.98), (0.98, 0.9), (1, 0.6)),
    "oval": ((0, 0), (0.1, 0.55), (0.3, 0.89), (0.58, 1), (0.85, 0.93), (0.96, 0.77), (1, 0.5)),
    "tapered": ((0, 0), (0.05, 0.48), (0.2, 0.74), (0.6, 0.9), (0.88, 1), (0.97, 0.9), (1, 0.5)),
}
_PRONOTA: dict[str, Profile] = {
    "hooded": ((0, 0.6), (0.05, 0.92), (0.3, 1), (0.6, 0.93), (0.85, 0.66), (1, 0)),
    "oblong": ((0, 0.55), (0.08, 0.92), (0.3, 1), (0.75, 0.98), (0.93, 0.9), (1, 0.6)),
    "conical": ((0, 0.5), (0.12, 0.97), (0.3, 1), (0.7, 0.84), (0.93, 0.62), (1, 0.35)),
    "round": ((0, 0.5), (0.15, 0.8), (0.5, 1), (0.85, 0.82), (1, 0.5)),
}
# For each pair of legs: the headings of femur, tibia and tarsus in degrees, and relative length.
_LEGS = (((62, 22, 38), 0.88), ((98, 138, 118), 0.95), ((122, 162, 146), 1.1))
_EYE = rgb("#141012")
_HAIR = rgb("#c9a868")


def draw_beetle(traits: Traits, length: float, rng: np.random.Generator) -> Image.Image:
    """One individual, `length` pixels from head to apex, in a pose and direction of its own."""
    return _Beetle(traits, length, rng).draw()


def draw_leg(
    sprite: Sprite,
    hip: Point,
    headings: list[float],
    length: float,
    radius: float,
    colour: Floats,
) -> None:
    """A swollen femur, a flaring tibia and a jointed tarsus, along `headings` in radians."""
    knee = _advance(hip, headings[0], 0.38 * length)
    ankle = _advance(knee, headings[1], 0.36 * length)
    foot = ankle
    for joint in range(4):
        toe = _advance(foot, headings[2], 0.065 * length)
        sprite.rod([foot, toe], [0.2 * radius, (0.44 - 0.06 * joint) * radius], colour * 1.1)
        foot = toe
    sprite.rod([knee, ankle], [0.42 * radius, 0.66 * radius], colour)
    thigh = _advance(hip, headings[0], 0.24 * length)
    sprite.rod([hip, thigh, knee], [0.8 * radius, 1.1 * radius, 0.62 * radius], colour)


def _advance(start: Point, heading: float, distance: float) -> Point:
    return start[0] + distance * math.cos(heading), start[1] + distance * math.sin(heading)


class _Beetle:
    """The body runs from x = -0.5 at the apex to 0.5 at the front of the head."""

    def __init__(self, traits: Traits, length: float, rng: np.random.Generator) -> None:
        self.traits, self.rng = traits, rng
        reach = max(0.82, 0.56 + traits.snout + traits.antenna_length)
        self.sprite = Sprite(length, rng.uniform(0, 2 * math.pi), reach)
        self.cuticle = Cuticle(traits, rng)
        self.limb_colour = self.cuticle.colour(traits.leg_colour)
        self.width = traits.width * rng.uniform(0.94, 1.06)
        self.head_width = self.width * traits.head_width
        self.neck = 0.5 - traits.head_length
        self.waist = self.neck - traits.pronotum_length

    def draw(self) -> Image.Image:
        traits, sprite = self.traits, self.sprite
        tuck = self.rng.uniform(0, 1) ** 2
        for side in (-1, 1):
            self._legs(side, tuck)
            self._antenna(side)
            self._spines(side)
        self._head()
        sprite.dome(
            -0.5,
            self.waist + 0.015,
            self.width,
            _ELYTRA[traits.outline],
            self.cuticle.elytra,
            gloss=traits.gloss,
        )
        sprite.dome(
            self.waist,
            self.neck,
            self.width * traits.pronotum_width,
            _PRONOTA[traits.pronotum],
            self.cuticle.pronotum,
            gloss=traits.gloss * 0.85,
        )
        self._hairs()
        return sprite.finish()

    def _legs(self, side: int, tuck: float) -> None:
        """Three legs, drawn in towards the body by `tuck` as in a preserved specimen."""
        traits = self.traits
        hips = (self.waist + 0.4 * traits.pronotum_length, self.waist - 0.05, self.waist - 0.19)
        for x, (degrees, share) in zip(hips, _LEGS, strict=True):
            if self.rng.random() < 0.03:
                continue
            fold = tuck * (-30 if degrees[0] < 90 else 28)
            turns = np.array(degrees) + self.rng.normal(0, 10, 3) + (0, fold, 1.6 * fold)
            draw_leg(
                self.sprite,
                (x, side * self.width * (0.27 if degrees[0] < 90 else 0.35)),
                (side * np.radians(turns)).tolist(),
                traits.leg_length * share,
                traits.leg_width,
                self.limb_colour,
            )

    def _antenna(self, side: int) -> None:
        traits, rng = self.traits, self.rng
        point = (0.47 + 0.55 * traits.snout, 0 if traits.snout else side * self.head_width * 0.3)
        length = traits.antenna_length
        if traits.antenna == "clubbed":
            heading = side * rng.normal(1.25, 0.18)
            elbow = _advance(point, heading, 0.48 * length)
            heading -= side * rng.normal(0.75, 0.2)
            club = [_advance(elbow, heading, share * length) for share in (0.26, 0.42, 0.52)]
            radii = [0.007, 0.009, 0.006, 0.021, 0.012]
            self.sprite.rod([point, elbow, *club], radii, self.limb_colour * 1.2)
            return
        heading, curl = side * rng.normal(0.55, 0.18), side * rng.uniform(0.08, 0.34) * length
        for joint in range(10):
            following = _advance(point, heading, length / 10)
            radius = 0.0125 - 0.0005 * joint
            self.sprite.rod([point, following], [0.55 * radius, radius], self.limb_colour)
            point, heading = following, heading + curl * 1.4

    def _spines(self, side: int) -> None:
        colour = self.cuticle.colour(self.traits.colour) * 0.6
        for index in range(self.traits.spines):
            along = 0.02 + 0.04 * index
            y = width_at(_ELYTRA[self.traits.outline], along) * self.width * 0.45
            root = (-0.49 + along * (self.waist + 0.5), side * y)
            tip = _advance(root, side * (math.pi - 0.15 - 0.25 * index), 0.055)
            self.sprite.rod([root, tip], [0.018, 0.003], colour)

    def _head(self) -> None:
        traits, sprite = self.traits, self.sprite
        colour = self.cuticle.colour(traits.pronotum_colour)
        if traits.snout:
            snout = [(0.46 + share * (traits.snout + 0.04), 0.0) for share in (0, 0.6, 1)]
            sprite.rod(snout, [0.036, 0.023, 0.029], colour)
        jaw, spread = traits.jaws or 0.035, self.head_width * (0.3 if traits.jaws else 0.16)
        for side in (-1, 1):
            curve = ((-0.2, 1.0), (0.35, 1.25), (0.75, 0.95), (1.0, 0.3))
            points = [(0.49 + x * jaw, side * y * spread) for x, y in curve]
            radii = [spread * share for share in (0.32, 0.26, 0.18, 0.05)]
            sprite.rod(points, radii, self.cuticle.colour(traits.colour) if traits.jaws else colour)
        rear = self.neck - max(traits.head_length, 0.1)
        sprite.dome(rear, 0.5, self.head_width, ELLIPSE, self.cuticle.head, gloss=traits.gloss / 2)
        for side in (-1, 1):
            x, y = self.neck + 0.25 * traits.head_length, side * self.head_width * 0.41
            sprite.rod([(x, y), (x + 0.018, y * 0.94)], [0.018, 0.016], _EYE)

    def _hairs(self) -> None:
        traits = self.traits
        for x, across, length in self.rng.random((traits.hairs, 3)).tolist():
            x = -0.5 + x * (self.neck + 0.5)
            if x < self.waist:
                share = width_at(_ELYTRA[traits.outline], (x + 0.5) / (self.waist + 0.515))
            else:
                along = (x - self.waist) / traits.pronotum_length
                share = width_at(_PRONOTA[traits.pronotum], along) * traits.pronotum_width
            across = math.sin((across - 0.5) * math.pi)
            root = (x, across * share * self.width / 2)
            tip = _advance(root, math.pi - 1.1 * across, 0.012 + 0.022 * length)
            self.sprite.hair([root, tip], _HAIR * (0.6 + 0.3 * length))
