"""Stream clips from Parquet files with BEANS-Zero's columns, on disk or on the Hugging Face Hub."""

import json
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from core.audio.sound import ClipError, Sound, decode, make_sound
from core.errors import InputError, TaxonlensError

BEANS_ZERO = "hf://datasets/EarthSpeciesProject/BEANS-Zero"
_REQUIRED = ("audio", "dataset_name", "output")
_NAMES = {"dataset_name": "component", "output": "gold", "instruction_text": "prompt", "id": "clip_id"}
_LISTED = (*_NAMES, "task", "fold", "origin", "metadata")
_BUFFER_BYTES = 4 << 20
_FILES_AT_ONCE = 8


def is_remote(file: str) -> bool:
    return file.startswith("hf://")


def hub_files(source: str) -> list[str]:
    """The Parquet files of hf://datasets/OWNER/NAME[@REVISION], pinned to one commit so that a resumed run agrees."""
    from huggingface_hub import HfApi

    repository, _, revision = source.removeprefix("hf://").removeprefix("datasets/").strip("/").partition("@")
    with _explained(source):
        info = HfApi().dataset_info(repository, revision=revision or None, timeout=30)
    names = sorted(file.rfilename for file in info.siblings or [] if file.rfilename.endswith(".parquet"))
    if not names:
        raise InputError(f"{source} holds no Parquet file. Name a dataset that does, or give a local folder.")
    return [f"hf://datasets/{repository}@{info.sha}/{name}" for name in names]


def list_parquet(files: Sequence[str]) -> pd.DataFrame:
    """A row for each clip, read from the text columns alone."""
    with ThreadPoolExecutor(_FILES_AT_ONCE) as pool:
        return pd.concat(pool.map(_list_file, files), ignore_index=True)


def read_parquet_sounds(file: str, wanted: Iterable[tuple[int, int | None, float]]) -> Iterator[Sound | ClipError]:
    """The sound of each (row, sample rate, seconds to keep), in rising rows. One clip at a time is decoded."""
    with _opened(file, buffer_size=_BUFFER_BYTES, pre_buffer=False) as parquet:
        sizes = [parquet.metadata.row_group(group).num_rows for group in range(parquet.num_row_groups)]
        starts = np.cumsum([0, *sizes])
        for group, clips in groupby(wanted, key=lambda clip: int(np.searchsorted(starts, clip[0], "right")) - 1):
            if group >= len(sizes):
                raise InputError(f"{file} has fewer rows than it had. Restore it, or make the run again.")
            batches = parquet.iter_batches(1, row_groups=[group], columns=["audio"], use_threads=False)
            numbered = enumerate(batches, starts[group])
            for row, rate, seconds in clips:
                cell = next(batch for number, batch in numbered if number == row).column(0)[0]
                try:
                    yield _sound(cell, rate, f"Row {row + 1} of {file}", seconds)
                except ClipError as error:
                    yield error


def _sound(cell: pa.Scalar, rate: int | None, name: str, seconds: float) -> Sound:
    if not cell.is_valid:
        raise ClipError(f"{name} has no audio. Fill it in, or remove the row.")
    if isinstance(cell, pa.StructScalar):  # as the datasets library stores an encoded file
        return decode(cell.as_py().get("bytes") or b"", name, seconds)
    if rate is None:
        raise ClipError(f'{name} has no sample rate. Its metadata should read like {{"sample_rate": 16000}}.')
    samples = cell.values.to_numpy(zero_copy_only=False)
    if samples.dtype == object:  # a list for each channel, or for each frame
        if len({np.shape(part) for part in samples}) > 1:
            raise ClipError(f"{name} has channels of unequal length. Export it again.")
        samples = np.stack(list(samples))
        samples = samples.T if samples.shape[0] < samples.shape[1] else samples
    return make_sound(samples, rate, name, seconds)


def _list_file(file: str) -> pd.DataFrame:
    with _opened(file, pre_buffer=True) as parquet:
        schema = parquet.schema_arrow
        if missing := [name for name in _REQUIRED if name not in schema.names]:
            raise InputError(
                f"{file} has no column {missing[0]!r}; it has {', '.join(schema.names)}. Clips need audio, metadata, "
                "dataset_name and output. To score a file of answers, use `taxonlens audio score`."
            )
        if not _holds_sound(kind := schema.field("audio").type):
            raise InputError(f"The audio column of {file} holds {kind}. Store each clip as a list of numbers.")
        table = parquet.read([name for name in _LISTED if name in schema.names], use_threads=False)
        rows = pd.DataFrame(
            {
                _NAMES.get(name, name): table[name].cast(pa.string())
                for name in table.column_names
                if name != "metadata"
            },
            dtype="str",
        )
    metadata = table["metadata"].to_pylist() if "metadata" in table.column_names else [None] * len(table)
    rates = pd.array([_rate(cell) for cell in metadata], "Int64")
    if len(rows) and not pa.types.is_struct(kind) and rates.isna().all():
        raise InputError(
            f'{file} gives no sample rates. Add a column metadata that reads like {{"sample_rate": 16000}}.'
        )
    return rows.assign(file=file, file_row=np.arange(len(rows)), sample_rate=rates)


def _holds_sound(kind: pa.DataType) -> bool:
    depth = 0
    while hasattr(kind, "value_type"):
        kind, depth = kind.value_type, depth + 1
    return pa.types.is_struct(kind) if not depth else depth <= 2 and (pa.types.is_floating(kind) or kind == pa.int16())


def _rate(metadata: Any) -> int | None:
    try:
        rate = int(float((json.loads(metadata) if isinstance(metadata, str) else metadata)["sample_rate"]))
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
        return None
    return rate if abs(rate) < 2**31 else None


@contextmanager
def _opened(file: str, **options: Any) -> Iterator[pq.ParquetFile]:
    with _explained(file), ExitStack() as stack:
        source = file
        if is_remote(file):
            from huggingface_hub import HfFileSystem

            source = stack.enter_context(HfFileSystem().open(file, "rb", cache_type="none"))
        yield stack.enter_context(pq.ParquetFile(source, **options))


@contextmanager
def _explained(file: str) -> Iterator[None]:
    try:
        yield
    except TaxonlensError:
        raise
    except Exception as error:
        # The Hub's client raises the errors of whichever HTTP library it is built on.
        if not is_remote(file) and not isinstance(error, OSError | pa.ArrowException):
            raise
        step = (
            "Check the name and the connection, or download the Parquet files and give their folder."
            if is_remote(file)
            else "Check that it is a whole Parquet file."
        )
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(f"{file} cannot be read ({cause}). {step}") from error
