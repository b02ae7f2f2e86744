"""Ultralytics models on the reference path."""

import tempfile
from collections.abc import Sequence
from typing import Any

from core.boxes import Detections
from core.models.base import DetectorSpec, Network
from core.models.runtime import choose_device


class Yolo(Network):
    """Ultralytics' own `predict`, a picture at a time. `settings` are arguments of `predict`."""

    packages = ("torch", "torchvision", "ultralytics", "opencv-python")

    def __init__(self, spec: DetectorSpec, model: Any, settings: dict[str, Any]) -> None:
        import torch

        super().__init__()
        self.model = model
        self.names = [str(name) for _, name in sorted(model.names.items())]
        self.device = choose_device(spec.device)
        self.settings = dict(settings)
        # Given a device's name instead, Ultralytics rewrites CUDA_VISIBLE_DEVICES and torch's thread count.
        self.options = settings | {"conf": spec.conf, "device": torch.device(self.device), "verbose": False}
        # It makes a folder for results even when it saves none, so name one that exists.
        self.options |= {"project": tempfile.gettempdir(), "name": ".", "exist_ok": True}

    def detect(self, pictures: Sequence[Any]) -> list[Detections]:
        return [from_rows(self.model.predict(picture, **self.options)[0].boxes.data) for picture in pictures]


def from_rows(rows: Any) -> Detections:
    """From Ultralytics' tensor of x1, y1, x2, y2, score, class."""
    values = rows.cpu().numpy()
    return Detections(values[:, :4], values[:, 4], values[:, 5])
