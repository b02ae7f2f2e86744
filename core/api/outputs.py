"""Writing a file for the user: whole or not at all, and over an existing one only when told to."""

import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from core.errors import InputError


@contextmanager
def fresh_file(path: Path, name: str | None = None, *, force: bool = False) -> Iterator[tuple[Path, Path]]:
    """Yields where to write, and where that then stands. With `name`, which may be a user's, `path` is its folder."""
    target = path if name is None else path / re.sub(r'[\\/:*?"<>|\x00-\x1f]', "_", name)
    if target.is_dir():
        raise InputError(f"{target} is a folder. Give the name of a file to write.")
    if target.exists() and not force:
        raise InputError(f"{target} already exists. Choose another name, or add --force to replace it.")
    draft = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft, target
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"Could not write {target} ({cause}). Check the path and the free disk space.") from error
