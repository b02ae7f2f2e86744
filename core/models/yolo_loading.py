"""Load an Ultralytics checkpoint and put it on the path that was asked for."""

import json
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

from core.errors import InputError, ModelError
from core.models import yolo_world
from core.models.base import FAST, DetectorSpec, Network
from core.models.runtime import model_errors
from core.models.tiling import PUBLISHED_NMS_IOU
from core.models.weights import fetch_files, sha256
from core.models.yolo import Yolo
from core.models.yolo_fast import HEADS, FastYolo
from core.models.yolo_import import import_ultralytics

_PUBLISHED_MAX_DET = 300
# For each head whose boxes Ultralytics 8.4 changed: the model, and its published AP under 8.3 and under 8.4.
_CHANGED_IN_8_4 = {"v10Detect": ("YOLOv10", 0.561, 0.505), "RTDETRDecoder": ("RT-DETR", 0.535, 0.599)}


def load_checkpoint(spec: DetectorSpec, checkpoint: Path, settings: dict[str, Any] | None = None) -> Network:
    ultralytics = import_ultralytics()
    with model_errors(f"{checkpoint} cannot be loaded", "Give a checkpoint that Ultralytics saved, such as best.pt."):
        model = _opened(ultralytics.YOLO, checkpoint.absolute())
        head = type(model.model.model[-1]).__name__
        # Early 8.3 releases do not change class by themselves, and would read RT-DETR's output as YOLO's.
        if head == "RTDETRDecoder" and not isinstance(model, ultralytics.RTDETR):
            model = _opened(ultralytics.RTDETR, checkpoint.absolute())
    if model.task not in ("detect", "segment", "pose"):
        raise ModelError(f"{checkpoint} is a model for the task {model.task!r}. Give one that makes upright boxes.")
    settings = {
        "imgsz": spec.imgsz or model.overrides.get("imgsz") or 640,
        "iou": 0.7,
        "agnostic_nms": False,
        "max_det": spec.max_detections,
    } | (settings or {})
    encoder_sha256 = None
    if spec.prompts:
        if head != "WorldDetect":
            raise InputError(f"{spec.name} has fixed classes. Leave the prompts out, or name a zero-shot detector.")
        encoder_sha256 = yolo_world.set_prompts(model.model, spec)
        settings |= {"iou": PUBLISHED_NMS_IOU, "agnostic_nms": True, "max_det": _PUBLISHED_MAX_DET}

    # The fast adapter reads the network's raw output, which it knows for colour images under Ultralytics 8.3.
    known = head in HEADS and model.model.yaml.get("channels", 3) == 3 and not _since_8_4(ultralytics.__version__)
    network = (FastYolo if spec.path == FAST and known else Yolo)(spec, model, settings)
    network.weights_sha256 = sha256(checkpoint)
    network.settings["text_encoder_sha256"] = encoder_sha256
    network.notes += version_notes(ultralytics.__version__, head)
    return network


def _opened(model_class: Any, checkpoint: Path) -> Any:
    # Ultralytics edits the path that it is given: it drops apostrophes, and swaps YOLOv5 names for others to download.
    if "'" not in str(checkpoint) and not re.search("yolov[35]", str(checkpoint)):
        return model_class(str(checkpoint))
    with tempfile.TemporaryDirectory() as folder:
        return model_class(shutil.copyfile(checkpoint, Path(folder) / "model.pt"))


def load_published(spec: DetectorSpec, repo: str) -> Network:
    """One of the benchmark's detectors, with the suppression settings in its `config.json`."""
    import_ultralytics()
    config_file, checkpoint = fetch_files(repo, ["config.json", "model.pt"], spec.weights)
    with model_errors(f"{config_file} cannot be read", f"Replace it with the one in {repo}."):
        config = json.loads(config_file.read_bytes())
        published = config.get("inference_defaults", {}) | config.get("benchmark_inference", {})
    settings = {key: published[key] for key in ("iou", "agnostic_nms", "max_det") if key in published}
    return load_checkpoint(spec, checkpoint, {"max_det": _PUBLISHED_MAX_DET} | settings)


def load_world(spec: DetectorSpec, url: str) -> Network:
    import_ultralytics()
    return load_checkpoint(spec, yolo_world.fetch_checkpoint(url, spec.weights))


def version_notes(version: str, head: str) -> list[str]:
    """A warning if this version of Ultralytics gives other boxes for such a model than the published ones."""
    if head not in _CHANGED_IN_8_4 or not _since_8_4(version):
        return []
    family, before, after = _CHANGED_IN_8_4[head]
    return [
        f"Ultralytics {version} gives other boxes for {family} than 8.3 does (on the beetle benchmark, AP {after} "
        f'in place of {before}). To compare with published results, run: pip install "ultralytics<8.4"'
    ]


def _since_8_4(version: str) -> bool:
    return tuple(map(int, version.split(".")[:2])) >= (8, 4)
