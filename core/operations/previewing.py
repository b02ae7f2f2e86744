"""Read a file or folder as `dataset add` or `import` would, and store that very reading only once it is accepted."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any

from core.errors import InputError
from core.formats.glancing import PREDICTIONS, UNLABELLED, Glance
from core.formats.imagefiles import stem
from core.operations import growing, importing
from core.operations.uploads import Upload
from core.schema.tables import Truth
from core.store.catalogue import Store
from core.store.datasets import save_dataset
from core.store.entries import StoredDataset
from core.tasks.saving import Output, save_output

# Options that have a say in storing a dataset, and none in reading it.
OF_STORING = ("roles", "max_detections")
# Words that tell what a file is, and not which study it is from.
_COMMON = re.compile(
    r"annotations?|labels?|data(set|package)?|truth|ground|gts?|instances|default|coco|yolo|(pascal)?voc|cvat|format"
    r"|pred(iction)?s?|results?|out(put)?|det(ection)?s?|runs?|detect|exp|export|obj|train|val(id)?|test|images|photos"
    r"|answers?|observations|media|json|csv|txt|v?\d*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Reading:
    """With `output` it is a run. `dataset` is the stored one that the run is on; without it, `truth` is a new one."""

    source: Path | Upload
    options: Mapping[str, Any]
    truth: Truth
    dataset: StoredDataset | None = None
    output: Output | None = None
    provenance: Mapping[str, Any] | None = None

    @property
    def notes(self) -> list[str]:
        return [*([] if self.dataset else self.truth.notes), *(self.output.notes if self.output else [])]


def read(store: Store, source: Path | Upload, role: str, dataset: str | None, options: Mapping[str, Any]) -> Reading:
    """Predictions without a `dataset` make an unlabelled one."""
    given = {key: own for key, own in options.items() if key not in OF_STORING}
    if role != PREDICTIONS:
        given |= {"unlabelled": True} if role == UNLABELLED else {}
        return Reading(source, given, importing.read_dataset(source, **given))
    if dataset is not None:
        stored = store.dataset(dataset)
        return Reading(source, given, stored.truth, stored, *importing.read_run(store, stored.truth, source, given))
    of_items = {key: given.pop(key) for key in importing.OF_ITEMS if key in given}
    truth, output, provenance = importing.read_with_items(store, source, of_items, given)
    return Reading(source, given, truth, None, output, provenance)


def keep(store: Store, reading: Reading, dataset: str, run: str, **storing: Any) -> None:
    """`dataset` names a new one, and `run` a reading with output."""
    source, truth = reading.source, reading.truth
    if reading.dataset is None:
        store.check_free("dataset", dataset)
    if reading.output is None:
        stored = save_dataset(store, dataset, truth, source=None if isinstance(source, Upload) else source, **storing)
        if not truth.labelled and not isinstance(source, Upload):
            growing.remember(stored, source, reading.options)
        return
    store.check_free("run", run)
    if reading.dataset is None:
        importing.save_with_items(store, dataset, run, truth, reading.output, reading.provenance or {})
    elif reading.dataset in store.datasets():
        save_output(store, reading.dataset, run, reading.output, reading.provenance or {})
    else:
        raise InputError(f"The dataset '{reading.dataset.name}' has changed since the file was read. Press Read again.")


@lru_cache(4)
def stems_of(dataset: StoredDataset) -> frozenset[str]:
    return frozenset(stem(name).casefold() for name in dataset.truth.images["file_name"].tolist())


def dataset_for(store: Store, predictions: Glance, preferred: str | None) -> str | None:
    """The dataset whose photos or recordings the predictions name. For mere ids, the newest labelled one."""
    alike = [own for own in reversed(store.datasets()) if ("seconds" in own.meta) == predictions.of_sound]
    alike.sort(key=lambda own: (own.name != preferred, not own.meta.get("labelled", True)))
    if named := next((own for own in alike if predictions.stems & stems_of(own)), None):
        return named.name
    guesses = [own for own in alike if own.name == preferred or own.meta.get("labelled", True)]
    return guesses[0].name if guesses and (predictions.by_id or not predictions.stems) else None


def _telling(name: str) -> bool:
    words = re.split(r"[\W_]+", name)
    return not all(map(_COMMON.fullmatch, words)) or bool(re.fullmatch(r"[^\W\d_]+[- ]\d+", name))


def study_name(source: Path | Upload) -> str:
    """The file's own name, or that of the closest folder whose name says more than `labels` or `predictions`."""
    path = Path(source.name) if isinstance(source, Upload) else source
    own = path.name if path.is_absolute() and path.is_dir() else path.name.partition(".")[0]
    name = next(filter(_telling, (own, *(parent.name for parent in path.parents[:3]))), own)
    return "".join(filter(str.isprintable, name))[:80].strip() or "data"


def free_name(name: str, taken: Collection[str]) -> str:
    return next(own for n in count(1) if (own := name if n == 1 else f"{name}-{n}") not in taken)
