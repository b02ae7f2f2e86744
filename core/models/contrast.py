"""A baseline with no weights: dark specimens on a plain ground."""

from collections.abc import Sequence

import numpy as np
from PIL import Image
from scipy import ndimage

from core.boxes import Array, Detections
from core.models.base import DetectorSpec, Network

_WORKING_SIDE = 512
_GROUND_CELLS = 32
_SMALLEST_AREA = 12


class Contrast(Network):
    """Boxes each patch that is darker than the ground around it. Dark, solid and large patches score highest."""

    packages = ("scipy",)

    def __init__(self, spec: DetectorSpec) -> None:
        super().__init__()
        self.names = ["specimen"]
        self._side = spec.imgsz or _WORKING_SIDE
        self.settings["imgsz"] = self._side

    def detect(self, pictures: Sequence[Image.Image]) -> list[Detections]:
        return [self._detect(picture) for picture in pictures]

    def _detect(self, picture: Image.Image) -> Detections:
        grey = picture.convert("L")
        grey.thumbnail((self._side, self._side), Image.Resampling.BOX)
        darkness = _darkness(grey)
        patches, count = ndimage.label(darkness > 0.25, np.ones((3, 3)))
        if not count:
            return Detections.empty()
        area = np.bincount(patches.ravel())[1:]
        depth = np.bincount(patches.ravel(), darkness.ravel())[1:] / area
        xyxy = np.array([(x.start, y.start, x.stop, y.stop) for y, x in ndimage.find_objects(patches)])
        scores = depth * area / (area + 50)
        found = Detections(xyxy / (grey.size * 2) * (picture.size * 2), scores, np.zeros(count))
        return found[area >= _SMALLEST_AREA]


def _darkness(grey: Image.Image) -> Array:
    """The share of the ground's light that each pixel lacks."""
    coarse = grey.copy()
    coarse.thumbnail((_GROUND_CELLS, _GROUND_CELLS), Image.Resampling.BOX)
    ground = Image.fromarray(ndimage.grey_closing(np.asarray(coarse), size=13)).resize(grey.size)
    return 1 - np.asarray(grey, np.float32) / np.maximum(np.asarray(ground, np.float32), 1)
