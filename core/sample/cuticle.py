"""Textures of a beetle's shell: striae, punctures, patterns and metallic sheen."""

from __future__ import annotations

import numpy as np

from core.sample.paint import Floats, mix, noise, ramp, rgb
from core.sample.species import Traits
from core.sample.sprite import Surface

_SPOTS = ((0.78, 0.5, 0.2), (0.5, 0.36, 0.24), (0.25, 0.58, 0.19))  # along, across, radius


class Cuticle:
    """One individual's shell. Individuals differ in colour, so sister species overlap."""

    def __init__(self, traits: Traits, rng: np.random.Generator) -> None:
        self._traits = traits
        self._rng = rng
        self._tint = np.exp(rng.normal(0, 0.12) + rng.normal(0, 0.04, 3)).astype(np.float32)
        self._boldness = float(rng.uniform(0.8, 1.2))
        self._blotches = noise(rng, (64, 64), (7, 5), octaves=2)

    def colour(self, code: str) -> Floats:
        """One of the species' colours as this individual wears it."""
        return rgb(code) * self._tint

    def elytra(self, surface: Surface) -> Floats:
        """Wing cases with rows of punctures, a suture, a rim and the species' pattern."""
        traits = self._traits
        out = np.abs(surface.across)
        blotches = self._blotches_on(surface)
        albedo = self._ground(surface, traits.colour)
        if traits.pattern:
            marked = self._pattern(surface.along + 0.007 * blotches, out, blotches)
            albedo = mix(albedo, self.colour(traits.pattern_colour), marked)

        row = (out + 0.35 * out**3) * (2 * np.pi * traits.striae / 1.25)
        groove = (0.5 - 0.5 * np.cos(row)) ** 2
        beat = surface.along * 150 + np.floor(row / (2 * np.pi)) * 2.4
        pit = groove * (0.6 + 0.4 * np.cos(beat))
        sign = np.sign(surface.across)
        surface.tilt_y += sign * (-0.24 * traits.relief * np.sin(row) - 0.4 * ramp(out, 0.13, 0))
        surface.tilt_x += 0.3 * traits.relief * groove * np.sin(beat)
        self._roughen(surface, 0.03)

        shade = (1 - 0.5 * traits.relief * pit) * (1 + 0.04 * blotches)
        shade *= 1 - 0.75 * ramp(np.abs(surface.side), 0.05, 0.012)
        shade *= 1 - 0.5 * ramp(surface.along, 0.92, 1.0)
        return albedo * shade

    def pronotum(self, surface: Surface) -> Floats:
        """The shield behind the head: finely punctured, and rasp-like in front when hooded."""
        shade = (1 + 0.05 * self._blotches_on(surface)) * (1 - 0.4 * ramp(surface.along, 0.07, 0))
        if self._traits.pronotum == "hooded":
            ring = np.hypot(surface.along - 0.4, surface.side * 0.5)
            rasp = np.sin(ring * 75) * np.sin(surface.side * 22 + ring * 30)
            rasp *= ramp(surface.along, 0.35, 0.6)
            surface.tilt_x += 0.28 * rasp
            shade *= 1 + 0.2 * rasp
        self._roughen(surface, 0.04 + 0.07 * self._traits.relief)
        return self._ground(surface, self._traits.pronotum_colour) * shade

    def head(self, surface: Surface) -> Floats:
        """A little darker than the pronotum."""
        self._roughen(surface, 0.1)
        return self.colour(self._traits.pronotum_colour) * 0.75

    def _ground(self, surface: Surface, code: str) -> Floats:
        if self._traits.sheen is None:
            return self.colour(code)[:, None]
        sheen = self.colour(self._traits.sheen)
        return mix(self.colour(code), sheen, ramp(surface.facing, 0.97, 0.5))

    def _blotches_on(self, surface: Surface) -> Floats:
        rows = (surface.along * 63).astype(np.intp)
        columns = (surface.side * 31 + 32).astype(np.intp)
        return self._blotches.take(rows * 64 + columns, mode="clip")

    def _roughen(self, surface: Surface, amount: float) -> None:
        grit = (self._rng.random((2, surface.along.size), dtype=np.float32) - 0.5) * (3 * amount)
        surface.tilt_x += grit[0]
        surface.tilt_y += grit[1]

    def _pattern(self, along: Floats, out: Floats, blotches: Floats) -> Floats:
        """How much of the pattern's colour each pixel takes."""
        bold = self._boldness
        match self._traits.pattern:
            case "tip":
                return ramp(along, 0.48 * bold, 0.14)
            case "belt":
                return ramp(np.abs(along - 0.45), 0.17 * bold, 0.1 * bold)
            case "spots":
                gaps = [np.hypot((along - a) * 2.2, out - o) / r for a, o, r in _SPOTS]
                return ramp(np.minimum.reduce(gaps), bold, 0.85 * bold)
            case "stripes":
                return ramp(np.cos(out * 21), 1 - 0.95 * bold, 1.3 - 0.95 * bold)
            case "bands":
                return ramp(np.cos((along + 0.09 * out) * 22 - 5.2), 0.5 / bold, 0.7 / bold)
            case "broken_bands":
                bands = ramp(np.cos((along + 0.09 * out) * 22 - 5.2), 0.5 / bold, 0.7 / bold)
                return bands * ramp(out, 0.16, 0.28)
            case "mottled":
                return 0.8 * ramp(blotches, 0.1, 0.9)
        raise ValueError(f"Unknown elytral pattern {self._traits.pattern!r} in traits.toml.")
