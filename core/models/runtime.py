"""The device that a model runs on, and the package versions that its run records."""

import importlib.metadata
import platform
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from core.errors import ModelError, TaxonlensError, require


def choose_device(requested: str | None = None) -> str:
    """The requested device, checked; else CUDA, else Apple's GPU, else the CPU. Imports torch."""
    torch = require("torch", "models")
    if requested in (None, "auto"):
        return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    device = f"cuda:{requested}" if str(requested).isdigit() else str(requested).lower()
    if not re.fullmatch(r"cpu|mps|cuda(:\d+)?", device):
        raise ModelError(f"{requested!r} is not a device. Give cpu, cuda, cuda:N or mps, or leave the device out.")
    if device.startswith("cuda") and int(device.partition(":")[2] or 0) >= torch.cuda.device_count():
        raise ModelError(
            f"There is no device {device}: torch sees {torch.cuda.device_count()} CUDA devices. "
            "Leave the device out, or check the GPU driver and that torch was built for CUDA."
        )
    if device == "mps" and not torch.backends.mps.is_available():
        raise ModelError("There is no device mps on this machine. Leave the device out.")
    return device


def package_versions(*packages: str) -> dict[str, str]:
    """Versions of Python, Taxonlens, NumPy, Pillow and those of the named distributions that are installed."""
    versions = {"python": platform.python_version()}
    for package in ("taxonlens", "numpy", "pillow", *packages):
        with suppress(importlib.metadata.PackageNotFoundError):
            versions[package] = importlib.metadata.version(package)
    return versions


@contextmanager
def model_errors(what: str, next_step: str) -> Iterator[None]:
    """Turn whatever a model library or a user's code raises into a `ModelError`: "{what} ({cause}). {next_step}"."""
    try:
        yield
    except TaxonlensError:
        raise
    except Exception as error:
        cause = next(iter(str(error).strip().splitlines()), "")[:300]
        raise ModelError(f"{what} ({type(error).__name__}: {cause}). {next_step}") from error
