"""Things on a plate that are not beetles, though a detector may think so."""

from __future__ import annotations

import math

import numpy as np
from PIL import Image

from core.sample.beetle import draw_leg
from core.sample.paint import Floats, rgb
from core.sample.sprite import Profile, Sprite, Surface

_SEED: Profile = ((0, 0), (0.1, 0.65), (0.35, 1), (0.7, 0.76), (0.92, 0.3), (1, 0))
_BROWNS = ("#5a3a22", "#7a5230", "#40291c", "#93703f", "#6e3a1c")


def draw_debris(rng: np.random.Generator) -> Image.Image:
    """A bark chip, a seed, a fibre, a loose leg or a twig."""
    kinds = (_chip, _chip, _seed, _seed, _fibre, _leg, _twig)
    colour = rgb(_BROWNS[rng.integers(len(_BROWNS))]) * rng.uniform(0.8, 1.2)
    sprite = Sprite(rng.triangular(24, 46, 110), rng.uniform(0, 2 * math.pi), reach=1.1)
    kinds[rng.integers(len(kinds))](sprite, colour, rng)
    return sprite.finish()


def _chip(sprite: Sprite, colour: Floats, rng: np.random.Generator) -> None:
    """A ragged flake of bark, overlaid with splinters that run along its grain."""
    turn = np.linspace(0, 2 * np.pi, 22, endpoint=False)
    breadth = rng.uniform(0.14, 0.3)
    x = 0.5 * np.cos(turn) * rng.uniform(0.7, 1.1, turn.size)
    y = breadth * np.clip(1.4 * np.sin(turn), -1, 1) * rng.uniform(0.8, 1.1, turn.size)
    sprite.flake(list(zip(x.tolist(), y.tolist(), strict=True)), colour * 0.6)
    for middle, across, run, gain in rng.uniform(-1, 1, (34, 4)).tolist():
        reach = 1 - 0.5 * across**2
        ends = [(0.3 * middle + step * (0.2 + 0.1 * run)) * reach for step in (-1, 0, 1)]
        splinter = [(end, 0.85 * breadth * across + rng.normal(0, 0.012)) for end in ends]
        sprite.rod(splinter, [0.008, 0.026, 0.008], colour * (1.1 + 0.35 * gain))


def _seed(sprite: Sprite, colour: Floats, rng: np.random.Generator) -> None:
    ribs = rng.uniform(5, 16)

    def husk(surface: Surface) -> Floats:
        surface.tilt_y += 0.15 * np.sin(surface.across * ribs)
        speckle = 0.3 * rng.random(surface.along.size, dtype=np.float32)
        return colour[:, None] * (0.85 + speckle + 0.12 * np.cos(surface.across * ribs))

    sprite.dome(-0.5, 0.5, rng.uniform(0.34, 0.6), _SEED, husk, gloss=rng.uniform(0.05, 0.5))


def _fibre(sprite: Sprite, colour: Floats, rng: np.random.Generator) -> None:
    heading = np.cumsum(np.cumsum(rng.normal(0, 0.05, 30)))
    x, y = np.cumsum(np.cos(heading)) / 15, np.cumsum(np.sin(heading)) / 15
    points = zip((x - x[15]).tolist(), (y - y[15]).tolist(), strict=True)
    sprite.hair(list(points), rgb("#56688c") if rng.random() < 0.3 else colour, pixels=2)


def _leg(sprite: Sprite, colour: Floats, rng: np.random.Generator) -> None:
    bend = rng.uniform(0.5, 1.7)
    draw_leg(sprite, (-0.3, -0.2), [0, bend, bend - 0.4], 0.9, 0.055, colour)


def _twig(sprite: Sprite, colour: Floats, rng: np.random.Generator) -> None:
    knots = [(x, rng.normal(0, 0.04)) for x in (-0.9, -0.4, 0.1, 0.5, 0.9)]
    sprite.rod([knots[2], (0.5, rng.uniform(0.2, 0.4))], [0.035, 0.02], colour)
    sprite.rod(knots, [0.05, 0.042, 0.052, 0.036, 0.03], colour)
