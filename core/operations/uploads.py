"""Files that arrive as bytes. They lie in a temporary folder while they are read, and no record names that folder."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from core.errors import InputError
from core.formats import names_other_files
from core.formats.doubts import reworded


@dataclass(frozen=True)
class Upload:
    name: str
    content: bytes


@dataclass(frozen=True)
class OnDisk:
    """`options` has a path in place of each upload."""

    options: dict[str, Any]
    folders: list[Path]

    def holds(self, path: Path | None) -> bool:
        return path is not None and any(path.is_relative_to(own) for own in self.folders)

    def named(self, text: str) -> str:
        """`text`, with each upload called by its name alone."""
        return reworded(text, self._without_folders)

    def _without_folders(self, text: str) -> str:
        for folder in self.folders:
            text = text.replace(f"{folder}{os.sep}", "").replace(str(folder), "the upload")
        return text


@contextmanager
def on_disk(options: Mapping[str, Any]) -> Iterator[OnDisk]:
    """Each upload gets a folder of its own, since readers look for further files beside the one that they are given."""
    uploads = {key: own for key, own in options.items() if isinstance(own, Upload)}
    if not uploads:
        yield OnDisk(dict(options), [])
        return
    with tempfile.TemporaryDirectory() as scratch:
        paths = {key: Path(scratch, "uploads", key, Path(own.name).name).resolve() for key, own in uploads.items()}
        for key, path in paths.items():
            try:
                path.parent.mkdir(parents=True)
                path.write_bytes(uploads[key].content)
            except OSError as error:
                raise InputError(
                    f"The upload of {path.name} cannot be put down to be read ({error.strerror}). "
                    "See that the disk has room, or add the file by its path."
                ) from error
        saved = OnDisk({**options, **paths}, [path.parent for path in paths.values()])
        try:
            if "path" in paths and names_other_files(paths["path"]):
                raise InputError(f"{paths['path']} points to other files, so it cannot be uploaded. Add it by path.")
            yield saved
        except InputError as error:
            raise InputError(saved.named(error.args[0])) from error
