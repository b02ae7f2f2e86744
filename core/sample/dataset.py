"""Writes the drawn sample in the beetle benchmark's folder layout."""

from __future__ import annotations

import json
import math
import shutil
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from core.sample.grounds import Grounds
from core.sample.plate import Plate, Scene, draw_plate
from core.sample.species import load_species, taxonomy_path
from core.sample.splits import benchmark_splits, plan_scenes

_DESCRIPTION = (
    "The Taxonlens sample: plates drawn by a program, not photographs. Its species and trap sites are invented."
)


def draw_sample(
    folder: Path,
    *,
    seed: int = 0,
    scale: float = 1.0,
    progress: Callable[[int, int], None] | None = None,
) -> None:
    """Draw the sample into `folder`. The same seed and scale give the same files.

    `scale` multiplies the number of plates, and `progress` is called with the plates done and
    their total. A few specimens of the test splits are left unlabelled on purpose, as in real
    data; `planted.json` lists them so that a label audit can be checked.
    """
    if not (math.isfinite(scale) and scale > 0):
        raise ValueError(f"scale must be a positive number, not {scale}.")
    rng = np.random.default_rng(seed)
    grounds = Grounds(rng)
    plans = [(split, plan_scenes(split, scale, rng)) for split in benchmark_splits(load_species())]
    total = sum(len(scenes) for _, scenes in plans)
    image_ids, annotation_ids = count(1), count(1)
    planted = []

    for split, scenes in plans:
        image_folder = folder / "detection" / "images" / split.name
        image_folder.mkdir(parents=True, exist_ok=True)
        images, annotations = [], []
        for scene, image_id in zip(scenes, image_ids, strict=False):
            plate = draw_plate(scene, grounds, np.random.default_rng([seed, image_id]))
            file_name = f"drawn_{image_id:04}.jpg"
            plate.image.save(image_folder / file_name, quality=90)
            images.append(
                {
                    "id": image_id,
                    "file_name": file_name,
                    "width": plate.image.width,
                    "height": plate.image.height,
                    "location": scene.site.name,
                }
            )
            for annotation in _annotations(scene, plate):
                annotations.append({"id": next(annotation_ids), "image_id": image_id, **annotation})
            for box in plate.unlabelled:
                planted.append({"split": split.name, "image_id": image_id, "bbox": box})
            if progress:
                progress(image_id, total)
        coco = {
            "info": {"drawn": True, "description": _DESCRIPTION, "seed": seed, "scale": scale},
            "images": images,
            "annotations": annotations,
            "categories": [{"id": one.category_id, "name": one.name} for one in split.species],
        }
        _write_json(folder / "detection" / "annotations_coco" / f"{split.name}.json", coco)

    _write_json(folder / "planted.json", planted)
    shutil.copyfile(taxonomy_path(), folder / "species_taxonomy.csv")


def _annotations(scene: Scene, plate: Plate) -> Iterator[dict[str, Any]]:
    labels = [(one, box, 0) for one, box in zip(scene.specimens, plate.specimens, strict=True)]
    if scene.heap and plate.heap:
        labels.append((scene.heap, plate.heap, 1))
    for species, box, crowd in labels:
        yield {
            "category_id": species.category_id,
            "bbox": box,
            "area": box[2] * box[3],
            "iscrowd": crowd,
        }


def _write_json(path: Path, content: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content), encoding="utf-8")
