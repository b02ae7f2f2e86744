"""The sample's invented species, and the traits that they inherit along their lineage."""

from __future__ import annotations

import csv
import tomllib
from dataclasses import dataclass
from pathlib import Path

from core.resources import data_path


@dataclass(frozen=True)
class Traits:
    """How a species looks. Sizes are shares of the body length unless stated."""

    length: float  # typical body length, in pixels
    width: float
    outline: str  # of the elytra: parallel, truncate, oval or tapered
    pronotum: str  # hooded, oblong, conical or round
    pronotum_length: float
    pronotum_width: float  # share of the body width
    head_length: float
    head_width: float  # share of the body width
    antenna: str  # clubbed or beaded
    antenna_length: float
    leg_length: float
    leg_width: float
    striae: int  # rows of punctures on each elytron
    relief: float  # depth of striae and punctures, 0 to 1
    gloss: float  # 0 is matt, 1 is polished
    colour: str
    pronotum_colour: str
    leg_colour: str
    sheen: str | None = None  # the colour that a metallic body takes at its edges
    pattern: str | None = None  # tip, belt, spots, stripes, bands, broken_bands or mottled
    pattern_colour: str = "#000000"
    hairs: int = 0
    spines: int = 0  # teeth on each side of the elytral apex
    snout: float = 0.0
    jaws: float = 0.0
    abundance: float = 1.0  # relative frequency in the training split
    in_field: bool = False  # whether it also appears in the field split


@dataclass(frozen=True)
class Species:
    """One row of the taxonomy, with its category id and its looks."""

    category_id: int
    name: str
    trained: bool
    band: str
    traits: Traits


def taxonomy_path() -> Path:
    """The sample's taxonomy, in the beetle benchmark's columns."""
    return data_path("sample/taxonomy.csv")


def load_species() -> list[Species]:
    """Every species of the sample, in category order."""
    by_taxon = tomllib.loads(data_path("sample/traits.toml").read_text(encoding="utf-8"))
    with taxonomy_path().open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    species = []
    for category_id, row in enumerate(rows, start=1):
        inherited = {}
        for rank in ("subfamily", "tribe", "genus", "scientificName"):
            inherited.update(by_taxon.get(row[rank], {}))
        species.append(
            Species(
                category_id=category_id,
                name=row["scientificName"],
                trained=row["benchmark_role"] == "trainable",
                band=row["distance_band_vs_trainable"],
                traits=Traits(**inherited),
            )
        )
    return species
