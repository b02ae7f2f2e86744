"""Add labels and predictions from files, and point a dataset at its photos."""

import platform
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

import core
from core import formats
from core.errors import InputError
from core.formats import recordings, repeated_keys
from core.formats.account import counted
from core.formats.unlabelled_items import NamedItems
from core.operations.uploads import Upload, on_disk
from core.schema.tables import Truth
from core.store.catalogue import Store
from core.store.datasets import portable, save_dataset
from core.store.entries import StoredDataset, StoredRun
from core.tasks.saving import Output, save_output

# Options that tell of the photos or recordings, where predictions make their own dataset.
OF_ITEMS = ("images", "metadata", "taxonomy")


def add_dataset(
    store: Store,
    name: str,
    path: Path | str | Upload,
    *,
    max_detections: int | None = None,
    roles: Mapping[str, str] | None = None,
    **reading: Any,
) -> StoredDataset:
    """`reading` holds the options of `formats.read_truth`."""
    store.check_free("dataset", name)
    truth, source = read_dataset(path, **reading), None if isinstance(path, Upload) else Path(path).expanduser()
    return save_dataset(store, name, truth, max_detections=max_detections, roles=roles, source=source)


def read_dataset(path: Path | str | Upload, **reading: Any) -> Truth:
    with on_disk({"path": path, **reading}) as given, repeated_keys.watched() as repeats:
        truth = formats.read_truth(**given.options)
        truth = replace(truth, notes=[*map(given.named, truth.notes), *repeats.notes])
        if given.holds(truth.image_root):
            truth = replace(truth, image_root=None)
    return truth


def relocate(dataset: StoredDataset, folder: Path | str) -> list[str]:
    """Point a dataset at its images. Returns an account of what was found."""
    before = dataset.truth
    locate = formats.locate_images if before.seconds is None else recordings.locate_sounds
    truth = locate(before, Path(folder).expanduser())
    assert truth.image_root is not None
    location = {"root": portable(dataset.store, truth.image_root), "paths": truth.images["path"].tolist()}
    dataset.edit({"images": location | {"file": dataset.id}})
    unknown = 0 if before.seconds is None else int(np.isnan(before.seconds).sum())
    return truth.notes[len(before.notes) :] + [
        f"The length of {counted(unknown, 'recording')} stays unknown, since filling it in would renumber the windows "
        "that samples and checks refer to. For rates an hour, add the dataset again with --sounds, under another name."
    ] * bool(unknown)


def import_run(
    store: Store, dataset: StoredDataset, path: Path | str | Upload, *, name: str, **reading: Any
) -> StoredRun:
    """`reading` holds the options of `formats.read_predictions`."""
    store.check_free("run", name)
    return save_output(store, dataset, name, *read_run(store, dataset.truth, path, reading))


def import_into(
    store: Store, dataset: str, path: Path | str | Upload, *, name: str, unlabelled: bool = False, **reading: Any
) -> tuple[StoredRun, list[str]]:
    """With `unlabelled`, a dataset that does not exist is made from the predictions. Returns its notes too."""
    of_items = {key: own for key in OF_ITEMS if (own := reading.pop(key, None))}
    if unlabelled and all(own.name != dataset for own in store.datasets()):
        return _import_with_items(store, dataset, path, name, of_items, reading)
    stored = store.dataset(dataset)
    if unlabelled and stored.truth.labelled:
        raise InputError(
            f"The dataset '{dataset}' has labels. Leave --unlabelled out to score the predictions against them, or "
            "give a new dataset's name."
        )
    if of_items:
        raise InputError(
            f"--{next(iter(of_items))} is for a dataset that the import makes, and '{dataset}' exists. Leave it out, "
            "or give a new dataset's name and --unlabelled."
        )
    return import_run(store, stored, path, name=name, **reading), []


def _import_with_items(
    store: Store, dataset: str, path: Path | str | Upload, name: str, of_items: Mapping[str, Any], reading: Any
) -> tuple[StoredRun, list[str]]:
    store.check_free("dataset", dataset)
    store.check_free("run", name)
    return save_with_items(store, dataset, name, *read_with_items(store, path, of_items, reading))


def read_with_items(
    store: Store, path: Path | str | Upload, of_items: Mapping[str, Any], reading: Mapping[str, Any]
) -> tuple[Truth, Output, dict[str, Any]]:
    """As `read_run`, after the unlabelled dataset that the file implies. `of_items` are the options of that."""
    with on_disk(of_items) as given:
        paths: dict[str, Any] = {key: Path(own).expanduser() for key, own in given.options.items()}
        items = NamedItems(**paths)
        output, provenance = read_run(store, items, path, reading)
    truth = replace(items.truth, notes=list(map(given.named, items.truth.notes)))
    if isinstance(path, Upload) and "images" not in of_items:
        truth = replace(truth, image_root=None)
    return truth, output, provenance


def save_with_items(
    store: Store, dataset: str, name: str, truth: Truth, output: Output, provenance: Mapping[str, Any]
) -> tuple[StoredRun, list[str]]:
    """Both are stored, or neither."""
    stored = save_dataset(store, dataset, truth)
    try:
        return save_output(store, stored, name, output, provenance), list(stored.meta["notes"])
    except BaseException:
        store.remove(stored)
        raise


def read_run(
    store: Store, truth: Truth | NamedItems, path: Path | str | Upload, reading: Mapping[str, Any]
) -> tuple[Output, dict[str, Any]]:
    """What the file holds, and the run's provenance."""
    started = time.perf_counter()
    with on_disk({"path": path, **reading}) as given, repeated_keys.watched() as repeats:
        output = formats.read_predictions(truth=truth, **given.options)
    output = replace(output, notes=[*map(given.named, output.notes), *repeats.notes])
    settings = {key: own for key, own in given.options.items() if own is not None and own is not False}
    file = Path(settings.pop("path")).expanduser()
    provenance = {
        "model": f"imported from {file.name}",
        "source": f"an upload of {file.name}" if given.holds(file) else portable(store, file),
        "settings": {key: given.named(str(own)) if isinstance(own, Path) else own for key, own in settings.items()},
        "versions": {"taxonlens": core.__version__, "python": platform.python_version(), "duckdb": duckdb.__version__},
        "seconds": round(time.perf_counter() - started, 3),
    }
    return output, provenance
