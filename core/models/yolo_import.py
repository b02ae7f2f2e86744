"""Import Ultralytics without its side effects."""

import logging
import os
import sys
from contextlib import redirect_stdout
from types import ModuleType

import numpy as np
from PIL import Image

from core.errors import require

# Read once, on import. Offline means no usage reports, crash reports or update checks.
_QUIET = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_VERBOSE": "false"}


def import_ultralytics() -> ModuleType:
    """Ultralytics, which in this process then reports nothing, installs nothing and prints only to stderr.

    The user's own Ultralytics settings file is left as it is.
    """
    # Imported after Ultralytics, torch would be held to one thread.
    require("torch", "models")
    # Ultralytics picks its NMS routine by whether torchvision happens to have been imported.
    require("torchvision", "models")
    before = {name: os.environ.get(name) for name in (*_QUIET, "OMP_NUM_THREADS")}
    open_image = Image.open
    os.environ.update(_QUIET)
    try:
        with redirect_stdout(sys.stderr), np.printoptions():
            ultralytics = require("ultralytics", "models")
            require("ultralytics.models", "models")
    finally:
        # Some versions wrap Image.open, and install a package when it meets a damaged file.
        Image.open = open_image
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value

    # The switches again, for a process that had imported Ultralytics already.
    checks = ultralytics.utils.checks
    checks.AUTOINSTALL = checks.ONLINE = False
    for module in ("ultralytics.utils.events", "ultralytics.hub.utils"):
        if events := getattr(sys.modules.get(module), "events", None):
            events.enabled = False
    for handler in logging.getLogger("ultralytics").handlers:
        if isinstance(handler, logging.StreamHandler) and handler.stream is sys.stdout:
            handler.setStream(sys.stderr)
    return ultralytics
