"""What a page shows of data that is read and not yet stored, and the storing of that very reading."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence, Set
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from core.errors import InputError
from core.formats import looking_around
from core.formats.account import TITLES
from core.formats.doubts import ANY, worded
from core.formats.glancing import ANSWERS
from core.handles.workspace import Workspace
from core.operations import previewing
from core.operations.audio import answers
from core.operations.uploads import Upload
from core.present import clip_previews, preview_pictures, previews
from core.present.preview_pictures import Card

_SILENT = "The file has no sound. Scoring works without it, but you cannot listen to the mistakes."


class Preview(ABC):
    """Reads once. `stamp` differs between two readings if their files did.

    `breakdown` is a table of the taxa, classes or components, under the heading `kinds`. `offered` has, by option,
    the values that the data suggests for it, and `idle` the options that could change nothing. `renaming` is the one
    that mends wrong names.
    """

    title: str
    counts: dict[str, str]
    notes: list[str]
    kinds: str
    offered: Mapping[str, Sequence[Any]]
    idle: Set[str] = frozenset()
    renaming: str | None = None
    makes_dataset: bool
    makes_run: bool
    labelled: bool
    # The stored dataset that a run would be on.
    _on: str | None = None

    def __init__(self, workspace: Workspace, source: Path | Upload, options: Mapping[str, Any]) -> None:
        self._store, self._source, self._lock = workspace._store, source, threading.Lock()
        self._paths = [own for own in (source, *options.values()) if isinstance(own, Path)]
        self._cards: dict[int, list[Card]] = {}
        self._kept: tuple[str, str, dict[str, Any]] | None = None
        self.stamp = self._stamp()

    @cached_property
    @abstractmethod
    def breakdown(self) -> pd.DataFrame: ...

    @cached_property
    @abstractmethod
    def examples(self) -> pd.DataFrame: ...

    @abstractmethod
    def _drawn(self, turn: int) -> list[Card]: ...

    @abstractmethod
    def _save(self, dataset: str, run: str, storing: Mapping[str, Any]) -> None: ...

    def _stamp(self) -> dict[Path, str]:
        return {path: looking_around.stamp(path, without=self._store.folder) for path in self._paths}

    def cards(self, turn: int = 0) -> list[Card]:
        if turn not in self._cards:
            self._cards[turn] = self._drawn(turn)
        return self._cards[turn]

    def names(self, after: Path | Upload | None = None) -> tuple[str, str]:
        """A name for the dataset and one for the run, by default `after` what was read. Those to be made are free."""
        name = dataset = previewing.study_name(after or self._source)
        if self.makes_dataset:
            dataset = previewing.free_name(name, {own.name for own in self._store.datasets()})
        run = f"{name}-model" if self.makes_dataset or name == self._on else name
        return self._on or dataset, previewing.free_name(run, {own.name for own in self._store.runs()})

    def keep(self, dataset: str, run: str = "", **storing: Any) -> None:
        """A double click stores it once."""
        with self._lock:
            if self._kept == (dataset, run, storing) and self.kept_as():
                return
            if changed := [path for path, own in self._stamp().items() if own != self.stamp[path]]:
                raise InputError(f"{changed[0].name} has changed since it was read. Press Read again.")
            self._save(dataset, run, storing)
            self._kept = dataset, run, storing

    def kept_as(self) -> str | None:
        """The name under which it was stored, if that is still there."""
        name = self._kept and self._kept[1 if self.makes_run else 0]
        entries = self._store.runs() if self.makes_run else self._store.datasets()
        return next((own.name for own in entries if own.name == name), None)


class _OfItems(Preview):
    """Photos or recordings, their labels, or a model's output for them."""

    def __init__(
        self, workspace: Workspace, source: Path | Upload, role: str, dataset: str | None, options: Mapping[str, Any]
    ) -> None:
        super().__init__(workspace, source, options)
        self._reading = reading = previewing.read(self._store, source, role, dataset, options)
        self._read = truth, output = reading.truth, reading.output
        self._on = reading.dataset.name if reading.dataset else None
        self.title, self.counts = previews.title(truth, output), previews.counts(truth, output)
        self.notes, self.labelled = reading.notes, truth.labelled
        self.makes_dataset, self.makes_run = reading.dataset is None, output is not None
        self.kinds = "Classes" if previews.CLASS in self.breakdown else "Taxa"
        self.offered = {
            "group_by": [*truth.metadata.columns, "none"],
            "roles": truth.splits,
            "split": truth.splits if len(truth.splits) > 1 else (),
            "label_map": list(self.breakdown.get(previews.CLASS, [])),
        }
        unboxed = not truth.boxed and output is None
        idle = dict.fromkeys(("box_format", "max_detections", "whole_images"), unboxed) | {
            "ignore_difficult": truth.format != "voc",
            "answers_from": output is None or output.format != "speciesnet",
            "sequence_gap": not len(truth.metadata.select_dtypes(["datetime", "datetimetz"]).columns),
        }
        self.idle = {name for name, own in idle.items() if own}
        if (output or truth).format == "yolo":
            self.renaming = "classes"
        elif output is not None:
            self.renaming = "label_map" if truth.labelled else "classes"

    @cached_property
    def breakdown(self) -> pd.DataFrame:
        return previews.taxa(*self._read)

    @cached_property
    def examples(self) -> pd.DataFrame:
        return previews.examples(*self._read)

    def _drawn(self, turn: int) -> list[Card]:
        return preview_pictures.cards(*self._read, turn)

    def _save(self, dataset: str, run: str, storing: Mapping[str, Any]) -> None:
        previewing.keep(self._store, self._reading, dataset, run, **storing)


class _OfClips(Preview):
    """Answers for short clips come with their labels, and need no dataset. SPICE is slow, and waits for the storing."""

    title, kinds = TITLES["clip-answers"], "Components"
    makes_dataset, makes_run, labelled = False, True, True

    def __init__(self, workspace: Workspace, source: Path | Upload, options: Mapping[str, Any]) -> None:
        super().__init__(workspace, source, options)
        self._answers = answers.read(self._store, source, **options)
        scored = self._answers.scored(answers.spice_scorer(self._store, wanted=False))
        self._clips, self._components = scored.tables["clips"], scored.tables["components"]
        self.counts, self.offered = clip_previews.counts(self._clips), {"tasks": list(self._answers.tasks)}
        self.notes = [own for own in (*self._answers.notes, *scored.notes) if answers.NO_SPICE not in own]
        if self._answers.has_ids and self._clips["file"].isna().all():
            self.notes.append(worded(_SILENT, _SILENT, clips=ANY))

    @cached_property
    def breakdown(self) -> pd.DataFrame:
        return clip_previews.components(self._components)

    @cached_property
    def examples(self) -> pd.DataFrame:
        return clip_previews.examples(self._clips)

    def _drawn(self, turn: int) -> list[Card]:
        return clip_previews.cards(self._clips, turn)

    def _save(self, dataset: str, run: str, storing: Mapping[str, Any]) -> None:
        self._store.check_free("run", run)
        answers.keep(self._store, self._answers, run)


def preview(
    workspace: Workspace, source: Path | Upload, role: str, dataset: str | None, options: Mapping[str, Any]
) -> Preview:
    """`options` are those of `Workspace.add_dataset`, `import_predictions` or `score_audio`, and may hold uploads."""
    if role == ANSWERS:
        return _OfClips(workspace, source, options)
    return _OfItems(workspace, source, role, dataset, options)
