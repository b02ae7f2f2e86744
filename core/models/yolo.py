"""Ultralytics checkpoints: YOLO and RT-DETR."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PIL import Image

from core.boxes import Detections
from core.errors import ModelError
from core.models.base import DetectorSpec, Network
from core.models.runtime import choose_device, model_errors
from core.models.weights import fetch_files, sha256
from core.models.yolo_import import import_ultralytics


class Yolo(Network):
    """The reference path: Ultralytics' own `predict`, a picture at a time."""

    packages = ("torch", "torchvision", "ultralytics", "opencv-python")

    def __init__(self, spec: DetectorSpec, model: Any, checkpoint: Path, nms: dict[str, Any]) -> None:
        super().__init__()
        self.model = model
        self.names = [str(model.names[index]) for index in range(len(model.names))]
        self.weights_sha256 = sha256(checkpoint)
        self.device = choose_device(spec.device)
        self.conf = spec.conf
        imgsz = spec.imgsz or model.overrides.get("imgsz") or 640
        self.settings = {"imgsz": imgsz, "iou": 0.7, "agnostic_nms": False, "max_det": spec.max_detections} | nms

    def detect(self, pictures: Sequence[Image.Image]) -> list[Detections]:
        import torch

        # Given a device's name instead, Ultralytics rewrites CUDA_VISIBLE_DEVICES and torch's thread count.
        options = self.settings | {"conf": self.conf, "device": torch.device(self.device), "verbose": False}
        rows = [self.model.predict(picture, **options)[0].boxes.data.cpu().numpy() for picture in pictures]
        return [Detections(row[:, :4], row[:, 4], row[:, 5]) for row in rows]


def load_checkpoint(spec: DetectorSpec, checkpoint: Path, nms: dict[str, Any] | None = None) -> Network:
    ultralytics = import_ultralytics()
    with model_errors(f"{checkpoint} cannot be loaded", "Give a checkpoint that Ultralytics saved, such as best.pt."):
        model = ultralytics.YOLO(str(checkpoint.absolute()))
    if model.task not in ("detect", "segment", "pose"):
        raise ModelError(f"{checkpoint} is a model for the task {model.task!r}. Give one that makes upright boxes.")
    return Yolo(spec, model, checkpoint, nms or {})


def load_published(spec: DetectorSpec, repo: str) -> Network:
    """One of the benchmark's detectors, with the suppression settings in its `config.json`."""
    import_ultralytics()
    config_file, checkpoint = fetch_files(repo, ["config.json", "model.pt"], spec.weights)
    with model_errors(f"{config_file} cannot be read", f"Replace it with the one in {repo}."):
        config = json.loads(config_file.read_text(encoding="utf-8"))
        published = {"max_det": 300} | config.get("inference_defaults", {}) | config.get("benchmark_inference", {})
    nms = {key: published[key] for key in ("iou", "agnostic_nms", "max_det") if key in published}
    return load_checkpoint(spec, checkpoint, nms)
