"""A transparent canvas on which one object is built from lit domes and rods.

An object has its own frame: x points forward, y sideways, and one unit is its length. The lamp
stays at the plate's upper left however the object is turned.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
from PIL import Image, ImageDraw
from scipy.interpolate import PchipInterpolator

from core.sample.paint import Floats, ink, ramp

Point = tuple[float, float]
Profile = tuple[Point, ...]  # (share of the length from the rear, share of the greatest width)

ELLIPSE: Profile = ((0, 0), (0.1, 0.6), (0.25, 0.87), (0.5, 1), (0.75, 0.87), (0.9, 0.6), (1, 0))

_SUPERSAMPLE = 2
_PROFILE_STEPS = 512
_LAMP = (-0.42, -0.52, 0.74)


@dataclass
class Surface:
    """The pixels of a dome, for a texture to colour and to emboss by changing the tilts."""

    along: Floats  # 0 at the rear to 1 at the front
    across: Floats  # -1 to 1 between the outline's two sides
    side: Floats  # -1 to 1 over the greatest width
    tilt_x: Floats
    tilt_y: Floats
    facing: Floats  # 1 on the crest to 0 at the outline


Texture = Callable[[Surface], Floats]


@cache
def _squared_widths(profile: Profile) -> tuple[Floats, Floats]:
    """A profile's squared width and its slope. Interpolating squares makes the ends round."""
    along, width = np.array(profile).T
    curve = PchipInterpolator(along, width**2)
    steps = np.linspace(0, 1, _PROFILE_STEPS)
    return curve(steps).clip(0).astype(np.float32), curve(steps, 1).astype(np.float32)


def width_at(profile: Profile, along: float) -> float:
    """A profile's share of its greatest width at one place."""
    return math.sqrt(_squared_widths(profile)[0][int(along * (_PROFILE_STEPS - 1))])


class Sprite:
    """One object, `length` pixels long, turned by `angle` and within `reach` of its origin."""

    def __init__(self, length: float, angle: float, reach: float) -> None:
        self._unit = length * _SUPERSAMPLE
        self._cos, self._sin = math.cos(angle), math.sin(angle)
        self._centre = (math.ceil(length * reach) + 2) * _SUPERSAMPLE
        self._image = Image.new("RGBA", (2 * self._centre, 2 * self._centre))
        self._draw = ImageDraw.Draw(self._image)

    def finish(self) -> Image.Image:
        """The anti-aliased object, cropped to its visible pixels."""
        left, top, right, bottom = self._image.getbbox() or (0, 0, 1, 1)
        return self._image.crop((left, top, right, bottom)).reduce(_SUPERSAMPLE)

    def hair(self, points: Sequence[Point], colour: Floats, pixels: int = 1) -> None:
        """A line with no shading, `pixels` half-pixels wide."""
        self._draw.line([self._place(p) for p in points], fill=ink(colour), width=pixels)

    def flake(self, points: Sequence[Point], colour: Floats) -> None:
        """A flat polygon."""
        self._draw.polygon([self._place(p) for p in points], fill=ink(colour))

    def rod(self, points: Sequence[Point], radii: Sequence[float], colour: Floats) -> None:
        """A round, tapering limb through `points`: a dark edge, a lit side and a highlight."""
        joints = [
            (*self._place(point), max(radius * self._unit, 0.9)) for point, radius in zip(points, radii, strict=True)
        ]
        for share, shift, fill in (
            (1.0, 0.0, ink(colour, 0.55)),
            (0.62, 0.18, ink(colour)),
            (0.2, 0.36, ink(colour, 1.2, 0.14)),
        ):
            layer = [(x - shift * r, y - shift * r, r * share) for x, y, r in joints]
            if max(r for _, _, r in layer) > 0.55:
                self._stroke(layer, fill)

    def dome(
        self,
        rear: float,
        front: float,
        width: float,
        profile: Profile,
        texture: Texture,
        *,
        gloss: float,
        offset: float = 0.0,
    ) -> None:
        """A lit solid of revolution lying along x, `offset` to the side of the axis."""
        half, span = width / 2, front - rear
        corners = np.array([self._place((x, offset + y)) for x in (rear, front) for y in (-half, half)])
        left, top = corners.min(axis=0).astype(int).tolist()
        right, bottom = (corners.max(axis=0).astype(int) + 1).tolist()
        column = (np.arange(left, right, dtype=np.float32) - self._centre) / self._unit
        row = (np.arange(top, bottom, dtype=np.float32)[:, None] - self._centre) / self._unit
        along = ((column * self._cos - rear) / span + row * (self._sin / span)).ravel()
        side = ((row * self._cos - offset) / half - column * (self._sin / half)).ravel()

        squares, slopes = _squared_widths(profile)
        step = (along * (_PROFILE_STEPS - 1)).astype(np.intp)
        square = squares.take(step, mode="clip")
        inside = np.flatnonzero((side * side < square) & (along > 0) & (along < 1))
        along, side, square = along[inside], side[inside], square[inside]
        tilt_x = slopes[step[inside]] * (-0.5 * half / span)
        norm = 1 / np.sqrt(tilt_x * tilt_x + square)
        surface = Surface(
            along=along,
            across=side / np.sqrt(square),
            side=side,
            tilt_x=tilt_x * norm,
            tilt_y=side * norm,
            facing=np.sqrt(square - side * side) * norm,
        )
        colour = self._light(surface, texture(surface), gloss)

        lit = np.full((inside.size, 4), 255, dtype=np.uint8)
        for channel in range(3):
            lit[:, channel] = np.clip(colour[channel] * 255, 0, 255)
        pixels = np.zeros((bottom - top) * (right - left), dtype=np.uint32)
        pixels[inside] = lit.view(np.uint32).ravel()
        patch = Image.frombytes("RGBA", (right - left, bottom - top), pixels.tobytes())
        self._image.paste(patch, (left, top), patch)

    def _light(self, surface: Surface, albedo: Floats, gloss: float) -> Floats:
        lamp_x = _LAMP[0] * self._cos + _LAMP[1] * self._sin
        lamp_y = _LAMP[1] * self._cos - _LAMP[0] * self._sin
        x, y, z = surface.tilt_x, surface.tilt_y, surface.facing
        norm = 1 / np.sqrt(x * x + y * y + z * z + 1e-6)
        towards, up = (x * lamp_x + y * lamp_y) * norm, z * norm
        diffuse = 0.2 + 0.24 * z + 0.72 * np.maximum(towards + up * _LAMP[2], 0)
        # Blinn's highlight, as a broad sheen and a sharp glint; then light bounced off the ground.
        off_mirror = (towards + up * (_LAMP[2] + 1)) / math.sqrt(2 + 2 * _LAMP[2]) - 1
        shine = 0.15 * np.exp(off_mirror * 12) + 0.68 * gloss * np.exp(off_mirror * 80)
        shine += 0.1 * gloss * ramp(towards, -0.4, -0.62) * ramp(z, 0.1, 0.4)
        return albedo.reshape(3, -1) * diffuse + shine

    def _place(self, point: Point) -> Point:
        x, y = point[0] * self._unit, point[1] * self._unit
        return (
            self._centre + x * self._cos - y * self._sin,
            self._centre + x * self._sin + y * self._cos,
        )

    def _stroke(self, joints: list[tuple[float, float, float]], fill: tuple[int, ...]) -> None:
        for (x0, y0, r0), (x1, y1, r1) in pairwise(joints):
            distance = math.hypot(x1 - x0, y1 - y0) or 1.0
            nx, ny = (y0 - y1) / distance, (x1 - x0) / distance
            left = [(x0 + nx * r0, y0 + ny * r0), (x1 + nx * r1, y1 + ny * r1)]
            right = [(x1 - nx * r1, y1 - ny * r1), (x0 - nx * r0, y0 - ny * r0)]
            self._draw.polygon(left + right, fill=fill)
        for x, y, r in joints:
            self._draw.ellipse((x - r, y - r, x + r, y + r), fill=fill)
