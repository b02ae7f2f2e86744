"""Work out which family a model belongs to, settle its options and load it."""

import difflib
import re
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path

from core.errors import InputError, ModelError, NotFoundError
from core.models.base import FAST, DetectorSpec, Network
from core.models.callables import is_import_path
from core.models.catalogue import Entry, catalogue
from core.models.contrast import Contrast
from core.models.detector import Detector
from core.models.yolo import load_checkpoint, load_published

_DEFAULTS = {"tile": 0, "overlap": 0.2, "conf": 0.001, "max_detections": 1000, "path": FAST}


def load_detector(spec: DetectorSpec) -> Detector:
    entry = catalogue().get(spec.name)
    spec = spec.with_defaults(**(_DEFAULTS | (entry.settings if entry else {})))
    with redirect_stdout(sys.stderr):
        if spec.model == "contrast":
            network = Contrast(spec)
        else:
            network = load_published(spec, entry.source) if entry else load_checkpoint(spec, Path(spec.name))
    return Detector(network, spec, entry.operating_conf if entry else None)
