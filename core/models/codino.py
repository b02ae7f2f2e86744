"""The benchmark's Co-DINO detector, run by its makers' `ibbi` package."""

import json
from collections.abc import Sequence

from PIL import Image

from core.boxes import Detections
from core.errors import require
from core.models.base import DetectorSpec, Network
from core.models.runtime import choose_device, model_errors
from core.models.weights import fetch_files, sha256


class CoDino(Network):
    packages = ("torch", "ibbi", "opencv-python")

    def __init__(self, spec: DetectorSpec, repo: str) -> None:
        super().__init__()
        codino = require("ibbi.models.codino", "ibbi")
        self.device = choose_device(spec.device)
        config, weights = fetch_files(repo, ["config.json", "model.safetensors"], spec.weights)
        with model_errors(f"{weights} cannot be loaded as Co-DINO", f"Use the files of {repo}."):
            self._model = codino.CoDINODetector(str(weights), json.loads(config.read_bytes()), device=self.device)
        self.names = self._model.get_classes()
        self.weights_sha256 = sha256(weights)
        self._options = self._model.benchmark_kwargs | {"conf": spec.conf}
        if self.device == "cpu":
            self.notes.append("Co-DINO takes minutes an image on a CPU; yolo11x_arthropod_detector takes seconds.")

    def detect(self, pictures: Sequence[Image.Image]) -> list[Detections]:
        results = self._model.predict(list(pictures), **self._options)
        return [Detections(result["boxes"], result["scores"], result["class_ids"]) for result in results]
