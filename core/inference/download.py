"""Downloads the beetle benchmark from the Hugging Face Hub: a request a file, checked, resumable."""

import hashlib
import re
import shutil
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from multiprocessing.pool import ThreadPool
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar
from urllib.parse import quote

from filelock import FileLock, Timeout
from huggingface_hub import HfApi
from huggingface_hub.errors import HfHubHTTPError
from huggingface_hub.hf_api import RepoFile
from huggingface_hub.utils import build_hf_headers, get_session, hf_raise_for_status

from core.errors import InputError, NotFoundError, TaxonlensError, WorkspaceError
from core.inference.job import OnNote, OnProgress

REPOSITORY = "IBBI-bio/bark-ambrosia-beetle-benchmark"
REVISION = "8dc5a58e09c429e7d91077437846f424f5ab0c4e"
SPLITS = ("train", "iid_test", "inat_test", "semantic_ood")
REQUIRED = ("species_taxonomy.csv", *(f"detection/annotations_coco/{split}.json" for split in SPLITS))
_CREDITS = ("image_licences.csv", "README.md")

_THREADS = 4
RETRY_SECONDS = (1, 4, 15)  # before each further try after a dropped connection, a damaged file or a server's error
_RATE_LIMIT_SECONDS = 300  # the Hub's window, for an answer that does not say how long to wait
_MAX_RATE_LIMITS = 12  # in a row, for one request

Answer = TypeVar("Answer")


class _DamagedError(Exception):
    pass


@dataclass(frozen=True)
class _File:
    path: str
    size: int
    checksum: str
    is_lfs: bool

    def hasher(self) -> Any:
        """The Hub lists a large file's SHA-256, and a small one's Git blob id."""
        return hashlib.sha256() if self.is_lfs else hashlib.sha1(b"blob %d\0" % self.size, usedforsecurity=False)


def readable_size(size: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= scale:
            return f"{size / scale:,.1f} {unit}"
    return f"{size:.0f} bytes"


def download_benchmark(
    folder: Path, splits: Sequence[str], *, note: OnNote, progress: OnProgress | None = None
) -> None:
    """Make `folder` hold every split's annotations, the taxonomy and the images of `splits`. Progress is in bytes."""
    if unknown := [split for split in splits if split not in SPLITS]:
        raise NotFoundError(f"The benchmark has no split {unknown[0]!r}. Its splits are {', '.join(SPLITS)}.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".fetch.lock", timeout=0):
            _download_missing(_Hub(note), folder, splits, note, progress or (lambda done, total: None))
    except Timeout:
        raise WorkspaceError(f"Another command is downloading into {folder}. Wait for it to end.") from None
    except OSError as error:
        raise _unwritable(folder, error) from error


def _download_missing(hub: "_Hub", folder: Path, splits: Sequence[str], note: OnNote, progress: OnProgress) -> None:
    files = hub.list_benchmark(splits)
    missing = [file for file in files if not _is_whole(folder / file.path, file.size)]
    if not missing:
        note(f"All {len(files):,} files are already in {folder}.")
        return
    total, free = sum(file.size for file in missing), shutil.disk_usage(folder).free
    here = f" ({len(files) - len(missing):,} more are already there)" if len(missing) < len(files) else ""
    note(f"Downloading {readable_size(total)} in {len(missing):,} files to {folder}{here}.")
    if total > free:
        raise WorkspaceError(
            f"{folder} has {readable_size(free)} free, and {readable_size(total)} is needed. "
            "Free some space, choose fewer splits with --split, or another disk with --folder."
        )
    done = 0
    progress(done, total)
    # Unlike an executor's, this pool's threads do not hold up Ctrl-C until their requests end.
    with ThreadPool(_THREADS) as pool:
        try:
            for size in pool.imap_unordered(partial(hub.download, folder), missing):
                done += size
                progress(done, total)
        finally:
            hub.stopped.set()


def _is_whole(path: Path, size: int) -> bool:
    return path.is_file() and path.stat().st_size == size


def _unwritable(path: Path, error: OSError) -> WorkspaceError:
    return WorkspaceError(
        f"{path} cannot be written ({error.strerror or error}). Free some space or choose another folder with "
        "--folder; the same command then fetches what is missing."
    )


class _Hub:
    def __init__(self, note: OnNote) -> None:
        self.stopped = threading.Event()
        self._note, self._api = note, HfApi()
        self._lock, self._limited_until = threading.Lock(), 0.0

    def list_benchmark(self, splits: Sequence[str]) -> list[_File]:
        tables = [file for folder in ("", "detection/annotations_coco") for file in self._list(folder)]
        if absent := sorted(set(REQUIRED) - {file.path for file in tables}):
            raise InputError(f"{self._api.endpoint} lists no {absent[0]} in {REPOSITORY}. Check HF_ENDPOINT.")
        images = [file for split in dict.fromkeys(splits) for file in self._list(f"detection/images/{split}")]
        return [file for file in tables if file.path in (*REQUIRED, *_CREDITS)] + images

    def _list(self, folder: str) -> list[_File]:
        entries = self._patiently(
            f"the list of {folder or 'files'}",
            lambda: list(self._api.list_repo_tree(REPOSITORY, folder or None, repo_type="dataset", revision=REVISION)),
        )
        files = [entry for entry in entries if isinstance(entry, RepoFile)]
        for file in files:
            if PurePosixPath(file.path).parent != PurePosixPath(folder) or "\\" in file.path:
                raise InputError(f"{self._api.endpoint} lists {file.path!r} under {folder!r}. Check HF_ENDPOINT.")
        return [_File(f.path, f.size, f.lfs.sha256 if f.lfs else f.blob_id, f.lfs is not None) for f in files]

    def download(self, folder: Path, file: _File) -> int:
        self._patiently(file.path, lambda: self._download_once(folder / file.path, file))
        return file.size

    def _download_once(self, target: Path, file: _File) -> None:
        url = f"{self._api.endpoint}/datasets/{REPOSITORY}/resolve/{REVISION}/{quote(file.path)}"
        draft, digest = target.with_name(f".{target.name}.incomplete"), file.hasher()
        with get_session().stream("GET", url, headers=build_hf_headers(), follow_redirects=True, timeout=60) as answer:
            if answer.status_code >= 400:
                answer.read()
                hf_raise_for_status(answer)
            try:
                target.parent.mkdir(parents=True, exist_ok=True)
                with draft.open("wb") as out:
                    for chunk in answer.iter_bytes(1 << 20):
                        digest.update(chunk)
                        out.write(chunk)
                if digest.hexdigest() != file.checksum:
                    raise _DamagedError("it arrived with the wrong checksum")
                draft.replace(target)
            except OSError as error:
                raise _unwritable(target, error) from error
            finally:
                draft.unlink(missing_ok=True)

    def _patiently(self, what: str, request: Callable[[], Answer]) -> Answer:
        waits, rate_limits = iter(RETRY_SECONDS), 0
        while not self.stopped.wait(max(self._limited_until - time.monotonic(), 0)):
            try:
                return request()
            except TaxonlensError:
                raise
            except Exception as error:  # the HTTP client's errors share no base that holds across its versions
                status = error.response.status_code if isinstance(error, HfHubHTTPError) else None
                if isinstance(error, HfHubHTTPError) and status == 429 and rate_limits < _MAX_RATE_LIMITS:
                    rate_limits += 1
                    self._hold_all(_seconds_to_wait(error.response.headers))
                elif (status is None or status >= 500) and (wait := next(waits, None)) is not None:
                    self.stopped.wait(wait)
                else:
                    cause = f"HTTP {status}" if status else str(error).strip().partition("\n")[0]
                    raise InputError(
                        f"Could not fetch {what} of {REPOSITORY} from {self._api.endpoint} ({cause}). Check the "
                        "connection and run the same command again: it fetches only what is missing. A copy made "
                        "elsewhere can be added with `taxonlens dataset add beetles FOLDER`."
                    ) from error
        raise InputError("The download was stopped.")

    def _hold_all(self, seconds: float) -> None:
        with self._lock:
            if time.monotonic() >= self._limited_until:
                self._note(f"The Hub limits requests. Waiting {seconds:.0f} s (`hf auth login` raises the limit).")
            self._limited_until = max(self._limited_until, time.monotonic() + seconds)


def _seconds_to_wait(headers: Any) -> float:
    if (after := headers.get("retry-after", "")).isdecimal():
        return max(int(after), 1)
    if reset := re.search(r"\bt\s*=\s*(\d+)", headers.get("ratelimit", "")):
        return int(reset[1]) + 1
    return _RATE_LIMIT_SECONDS
