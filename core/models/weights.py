"""Get a model's files from the Hugging Face Hub or from a folder, and fingerprint them."""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from core.errors import ModelError

_FOLDER_HINT = "or download its files elsewhere and give their folder with --weights"
_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja", "*.tiktoken"]
_WEIGHT_FILES = ("*.safetensors", "pytorch_model*.bin")


def sha256(*files: Path) -> str:
    """SHA-256 of the files' bytes, one after another. For one file it is what `sha256sum` prints."""
    digest = hashlib.sha256()
    for file in files:
        with file.open("rb") as stream:
            while block := stream.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()


def weight_files(folder: Path) -> list[Path]:
    """The files that transformers loads a model's weights from, in order of name."""
    return next((files for pattern in _WEIGHT_FILES if (files := sorted(folder.glob(pattern)))), [])


def local_folder(repo: str, files: Sequence[str], weights: str | Path | None) -> Path | None:
    """The folder that holds `files`: `weights/<repository name>`, else `weights` itself.

    Without `weights` it is `$IBBI_MODELS_DIR/<repository name>` if that has them, else None.
    """
    name = repo.rpartition("/")[2]
    if weights is not None:
        root = Path(weights).expanduser()
        candidates = [root / repo, root / name, root]
    else:
        candidates = [Path(shared) / name] if (shared := os.environ.get("IBBI_MODELS_DIR")) else []
    for folder in candidates:
        if all((folder / file).is_file() for file in files):
            return folder
    if weights is not None:
        raise ModelError(
            f"Neither {candidates[1]} nor {candidates[2]} holds {' and '.join(files)}. "
            f"Give --weights the folder with the files of {repo}, or leave it out to download them."
        )
    return None


def fetch_files(repo: str, files: Sequence[str], weights: str | Path | None = None) -> list[Path]:
    """Paths of the named files of a Hub repository, downloaded unless the `weights` folder is given."""
    if folder := local_folder(repo, files, weights):
        return [folder / file for file in files]
    from huggingface_hub import hf_hub_download

    with hub_errors(repo):
        return [Path(hf_hub_download(repo, file)) for file in files]


def fetch_pretrained(model: str, weights: str | Path | None = None) -> Path:
    """A folder for transformers' `from_pretrained`: `model` itself, a folder under `weights`, or a Hub download."""
    folder = Path(model).expanduser()
    if not folder.is_dir():
        folder = local_folder(model, ["config.json"], weights) or _download(model)
    if not (folder / "config.json").is_file() or not weight_files(folder):
        raise ModelError(
            f"{model} is not a transformers model: {folder} lacks config.json or the weights (model.safetensors). "
            "Give a folder that save_pretrained wrote, or the Hub name of such a model."
        )
    return folder


def _download(repo: str) -> Path:
    from huggingface_hub import hf_hub_download, snapshot_download
    from huggingface_hub.utils import tqdm

    class OnlyWhenSlow(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"delay": 2, "leave": False})

    with hub_errors(repo):
        # A gated repository lists its files to anyone; only asking for one tells why it cannot be had.
        folder = Path(hf_hub_download(repo, "config.json")).parent
        for pattern in _WEIGHT_FILES:
            wanted = [*_SMALL_FILES, pattern]
            folder = Path(
                snapshot_download(repo, allow_patterns=wanted, ignore_patterns="*/*", tqdm_class=OnlyWhenSlow)
            )
            if weight_files(folder):
                break
    return folder


@contextmanager
def folder_option(flag: str) -> Iterator[None]:
    """For a model whose folder is given by `flag`: a failure then names that option as the next step."""
    try:
        yield
    except ModelError as error:
        error.args = (str(error).replace(" --weights", f" {flag}"),)
        raise


@contextmanager
def hub_errors(repo: str) -> Iterator[None]:
    """Turn the Hub client's errors into a `ModelError` with the next step."""
    from huggingface_hub import errors

    try:
        yield
    except errors.GatedRepoError as error:
        raise ModelError(
            f"{repo} is gated. Accept its licence at https://huggingface.co/{repo}, then log in with `hf auth login`."
        ) from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise ModelError(
            f"{repo} is not a folder, and the Hugging Face Hub has no public model of that name. "
            "Check the spelling; for a private model, log in with `hf auth login`."
        ) from error
    except errors.RemoteEntryNotFoundError as error:
        file = Path(error.response.url.path).name
        raise ModelError(
            f"{repo} has no {file} on the Hugging Face Hub, so it is not the kind of model that this needs. "
            f"Check the name, {_FOLDER_HINT}."
        ) from error
    except (OSError, errors.HTTPError, json.JSONDecodeError) as error:
        cause = next(iter(str(error.__cause__ or error).strip().splitlines()), type(error).__name__)
        raise ModelError(
            f"{repo} could not be fetched from the Hugging Face Hub ({cause}). "
            f"Check the connection and try again, {_FOLDER_HINT}."
        ) from error
