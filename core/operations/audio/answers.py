"""Score a file of a model's answers."""

import gc
import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from core.audio import sources
from core.audio.answers import answer_by_scores, read_answers, score_table
from core.benchmarks.beans_zero.components import clip_seconds, resolve_tasks
from core.benchmarks.beans_zero.naming import are_names, check_match
from core.benchmarks.beans_zero.scoring import Scored, Spice, score_answers
from core.benchmarks.beans_zero.spice import SpiceError, run_spice, spice_folder
from core.formats.drawn import is_drawn
from core.formats.workbook import file_and_sheet, named_as_one
from core.models.runtime import package_versions
from core.models.weights import sha256
from core.operations.uploads import Upload, on_disk
from core.store.catalogue import Store
from core.store.datasets import portable
from core.store.entries import StoredRun
from core.tasks.answers.saving import save_audio_run

Tasks = Mapping[str, str] | str | None
"""Tasks by component, or one task for every component that is not the benchmark's."""
NO_SPICE = "SPICE was turned off for this run."


@contextmanager
def _without_cycle_collection() -> Iterator[None]:
    """Scoring makes a million small objects and no cycles. Searching them for some takes a sixth of its time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@dataclass(frozen=True)
class Answers:
    """A file of them, read and checked. `scores` has a row for each clip and label that the model scored."""

    path: Path
    rows: pd.DataFrame
    tasks: dict[str, str | None]
    scores: pd.DataFrame
    notes: list[str]
    provenance: dict[str, Any]
    has_ids: bool
    drawn: bool

    @_without_cycle_collection()
    def scored(self, spice: Spice) -> Scored:
        return score_answers(self.rows, self.tasks, spice, self.scores)


@_without_cycle_collection()
def read(
    store: Store,
    source: Path | Upload,
    *,
    tasks: Tasks = None,
    clips: Path | str | None = None,
    match: str | None = None,
    sheet: str | None = None,
) -> Answers:
    """`clips` is where the sound is, joined by id."""
    check_match(match)
    with on_disk({"path": source}) as given:
        file, named = file_and_sheet(given.options["path"])
        sheet = (sheet if named_as_one(file) else None) or named
        rows, notes = read_answers(file.with_name(f"{file.name}#{sheet}") if sheet else file)
        known = resolve_tasks(rows, tasks)
        notes = [*map(given.named, notes), *sources.check_golds(rows, known)]
        place = f"an upload of {file.name}" if given.holds(file) else portable(store, file)
        provenance: dict[str, Any] = {"file": place, "file_sha256": sha256(file)}
    answer_by_scores(rows, known)
    scores, has_ids = score_table(rows, known), bool((rows["clip_id"] != "").any())
    rows["exact"] = are_names(rows, match)
    if clips is not None:
        rows, linked = sources.link_sounds(rows, str(clips))
        notes += linked
    elif isinstance(source, Path):
        rows = sources.link_files(rows, file.resolve().parent)
    notes += sources.fill_ids(rows)
    settings: dict[str, Any] = {"tasks": known, "clips": clips and str(clips), "spice": False}
    if exact := int(rows["exact"].sum()):
        settings["exact_answers"] = exact
    if sheet:
        settings["sheet"] = sheet
    provenance |= {"settings": settings, "versions": package_versions("rapidfuzz")}
    return Answers(file, rows, known, scores, notes, provenance, has_ids, is_drawn(file))


@_without_cycle_collection()
def keep(store: Store, answers: Answers, name: str | None, *, spice: bool = True) -> StoredRun:
    """Without `name` the run is named after the file, and scoring the same file the same way again adds no other."""
    scored = answers.scored(spice_scorer(store, spice))
    settings = answers.provenance["settings"] | {"spice": scored.tables["clips"]["spice"].notna().any().item()}
    provenance = answers.provenance | {"settings": settings}
    if name is None:
        if same := [run for run in store.runs() if run.provenance == provenance]:
            return same[-1]
        name = _free_name(store, answers.path)
    seconds = {component: clip_seconds(component) for component in answers.tasks}
    meta = {"provenance": provenance, "clip_seconds": seconds} | ({"synthesised": True} if answers.drawn else {})
    return save_audio_run(store, name, scored, meta, answers.notes)


def score_audio(
    store: Store, path: Path | str, *, name: str | None = None, spice: bool = True, **reading: Any
) -> StoredRun:
    """Score and keep a BEANS-Zero predictions file. `reading` holds the options of `read`."""
    if name is not None:
        store.check_free("run", name)
    return keep(store, read(store, Path(path), **reading), name, spice=spice)


def _free_name(store: Store, path: Path) -> str:
    stem = "".join(filter(str.isprintable, path.stem))[:100].strip() or "answers"
    taken = {run.name for run in store.runs()}
    names = (stem if number == 1 else f"{stem}-{number}" for number in itertools.count(1))
    return next(name for name in names if name not in taken)


def spice_scorer(store: Store, wanted: bool) -> Spice:
    def skipped(captions: Sequence[str], references: Sequence[str]) -> Any:
        raise SpiceError(NO_SPICE)

    return partial(run_spice, spice_folder(store.folder)) if wanted else skipped
