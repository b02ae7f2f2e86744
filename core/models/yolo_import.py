"""Import Ultralytics without its side effects."""

import logging
import sys
from contextlib import redirect_stdout
from types import ModuleType

import numpy as np
from PIL import Image

from core.errors import require
from core.models.runtime import environment, import_torch

# Read once, on import. Offline means no usage reports, crash reports or update checks.
_QUIET = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_VERBOSE": "false"}


def import_ultralytics() -> ModuleType:
    """Ultralytics, which in this process then reports nothing, installs nothing and prints only to stderr.

    The user's own Ultralytics settings file is left as it is.
    """
    # Imported after Ultralytics, torch would be held to one thread.
    import_torch()
    # Ultralytics picks its NMS routine by whether torchvision happens to have been imported.
    require("torchvision", "models")
    open_image = Image.open
    with environment(_QUIET, also_restore=["OMP_NUM_THREADS"]), redirect_stdout(sys.stderr), np.printoptions():
        ultralytics = require("ultralytics", "models")
        require("ultralytics.models", "models")
    # Some versions wrap Image.open, and install a package when it meets a damaged file.
    Image.open = open_image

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
