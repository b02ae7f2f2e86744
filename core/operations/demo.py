"""The demo: draw the samples, then run real models on them. Each step is skipped once it is done."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from core.errors import InputError, MissingExtraError, ModelError, TaxonlensError, how_to_install
from core.formats.drawn import NOTICE, mark_drawn
from core.operations import demo_survey, importing
from core.resources import data_path
from core.sample import draw_camera_traps, draw_sample, namer, watcher
from core.schema.scope import Scope
from core.stats.thresholds import Goal, choose
from core.store import files, sample_status
from core.store.catalogue import Store
from core.store.entries import StoredDataset, StoredRun
from core.store.sample_status import Status
from core.tasks import task_of
from core.tasks.protocols import Locates

Report = Callable[[int, int | None], None]
Progress = Callable[[str], AbstractContextManager[Report]]
DATASET, CLASSIFIER, TRAPS, RECORDINGS = "sample", "sample-classifier", "sample-traps", "sample-recordings"
CALLS = "sample-calls"
# The run to open with: it has photos, species and faults to find, needs no torch, and is the quickest to make.
FIRST = f"{TRAPS}-shape"
# Enough for drawings of this size, and several times quicker than the backbone's own 224.
_RESOLUTION = 84
# So many that the commoner species are each seen at 30 sites, below which a figure is flagged as a small sample.
_SITES, _FEWEST_SITES, _VISITS = 48, 13, 10
# What shows that a folder is the demo's. Release 1 wrote no notice, and began with one of the others.
_OURS = (NOTICE, "detection/images/train/drawn_0001.jpg", "synthesised-calls")
_WITH_MODELS = (
    "It can also have a YOLO detector, a classifier that can abstain, and the two together. Those need the `models` "
    "extra, which takes several gigabytes. {install} Then run the demo again."
)


@dataclass(frozen=True)
class _Step:
    """It is done once the workspace has the runs that it `makes`, or the dataset, if it `draws`."""

    title: str
    makes: tuple[str, ...]
    work: Callable[[Report], object]
    # What is lost if it cannot load its network, in which case the demo ends early and well.
    lost: str = ""
    draws: bool = False
    # The folder of the workspace that it fills with drawn files.
    folder: str = ""
    interrupted: bool = False


def build_demo(
    store: Store,
    progress: Progress,
    note: Callable[[str], None],
    *,
    ready: Callable[[str], None] | None = None,
    scale: float = 1.0,
) -> None:
    """`ready` is called with the name of the first run that is worth opening, as soon as that is in."""
    for name in (DATASET, TRAPS, RECORDINGS, demo_survey.SURVEY):
        _drawn_before(store, name)
    maker, networks = _Maker(store, scale), find_spec("torch") is not None
    steps = [step for step in maker.steps() if networks or not step.lost]
    for step in steps:
        if step.folder and not maker.has_done(step):
            _check_not_theirs(store.folder / step.folder)
    remark = ""
    with sample_status.reporting(store.folder) as publish:
        note("The sample's photos are drawn and its sounds synthesised. Its species and sites are invented.")
        try:
            for number, step in enumerate(steps, 1):
                if not maker.has_done(step):
                    if step.folder:
                        with files.writing(store.folder):
                            mark_drawn(store.folder / step.folder)
                    try:
                        _take(step, progress, publish, Status(step.title, number, len(steps)))
                    except (MissingExtraError, ModelError) as error:
                        if not step.lost:
                            raise
                        remark = f"Skipped {step.lost}. {error} Then run the demo again."
                        break
                if ready and FIRST in step.makes:
                    ready(FIRST)
        except TaxonlensError as error:
            publish(Status(remark=f"The sample could not be finished. {error}"))
            raise
        publish(Status(remark=remark, finished=True))
    note(remark or "The sample is ready.")
    if not networks:
        note(_WITH_MODELS.format(install=how_to_install("models")))


def _take(step: _Step, progress: Progress, publish: Callable[[Status], None], status: Status) -> None:
    publish(status)
    with progress(step.title) as show:
        counted = False

        def report(done: int, total: int | None) -> None:
            nonlocal counted
            counted = True
            show(done, total)
            publish(replace(status, share=done / total if total else 0))

        step.work(report)
        if not counted:
            show(1, 1)


def _drawn_before(store: Store, name: str) -> StoredDataset | None:
    dataset = next((own for own in store.datasets() if own.name == name), None)
    if dataset and not dataset.meta["drawn"]:
        raise InputError(f"This workspace has a dataset of your own named '{name}'. Choose another --workspace.")
    return dataset


def _check_not_theirs(folder: Path) -> None:
    """A workspace may be a folder that the user also keeps files in."""
    ours = any((folder / sign).exists() for sign in _OURS)
    if not ours and folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"The demo would write to {folder}, which holds other files. Choose another --workspace.")


class _Maker:
    """What only later steps need is imported in those steps, so that the first run does not wait for it."""

    def __init__(self, store: Store, scale: float) -> None:
        self.store, self.scale = store, scale
        self.traps, self.plates = store.folder / TRAPS, store.folder / DATASET

    def steps(self) -> list[_Step]:
        """The dashboard opens on the newest run on photos unless it is told otherwise, so the best come last."""
        detector, both = data_path("sample/detector.pt"), "the classifier and the pipeline"
        on_recordings = (f"{RECORDINGS}-long-windows", f"{RECORDINGS}-baseline")
        half_checked = demo_survey.is_unfinished(self.traps)

        def run(title: str, name: str, model: Any, lost: str = "", **options: Any) -> _Step:
            return _Step(title, (name,), partial(self.run, name, model, **options), lost)

        return [
            _Step("Drawing camera-trap photos", (TRAPS,), self.draw_traps, draws=True, folder=TRAPS),
            _Step("Naming their animals", (FIRST, f"{TRAPS}-colour"), self.watch),
            _Step("Checking a survey", (demo_survey.SURVEY,), self.survey, interrupted=half_checked),
            _Step("Making recordings", on_recordings, self.record, folder=RECORDINGS),
            _Step("Making clips of calls", (f"{CALLS}-library", f"{CALLS}-rough-library"), self.call, folder=CALLS),
            _Step("Drawing plates of beetles", (DATASET,), self.draw_plates, draws=True, folder=DATASET),
            run("Finding the beetles", "sample-contrast", "contrast"),
            _Step("Naming them by their looks", ("sample-simple",), self.name_beetles),
            run("Running a YOLO detector", "sample-yolo", detector, f"the YOLO, {both}"),
            _Step("Fitting a classifier", (CLASSIFIER,), self.fit, both),
            run("Running the classifier", CLASSIFIER, CLASSIFIER, both),
            run("Running both together", "sample-pipeline", detector, "the pipeline", classifier=CLASSIFIER),
        ]

    def has(self, *names: str, datasets: bool = False) -> bool:
        return set(names) <= {own.name for own in (self.store.datasets() if datasets else self.store.runs())}

    def has_done(self, step: _Step) -> bool:
        return self.has(*step.makes, datasets=step.draws) and not step.interrupted

    def draw_traps(self, report: Report) -> None:
        with files.writing(self.store.folder):
            sites = max(round(_SITES * self.scale), _FEWEST_SITES)
            draw_camera_traps(self.traps, sites=sites, visits=_VISITS, progress=report)
        importing.add_dataset(self.store, TRAPS, self.traps, taxonomy=self.traps / "taxonomy.csv")

    def watch(self, report: Report) -> None:
        with files.writing(self.store.folder):
            written = watcher.write_predictions(self.traps)
        for look, path in written.items():
            if not self.has(name := f"{TRAPS}-{look}"):
                importing.import_run(self.store, self.store.dataset(TRAPS), path, name=name, split="test")

    def survey(self, report: Report) -> None:
        demo_survey.add_survey(self.store, self.traps, _drawn_before(self.store, demo_survey.SURVEY))

    def record(self, report: Report) -> None:
        from core.operations.audio.sample_recordings import add_sample_recordings

        add_sample_recordings(self.store)

    def call(self, report: Report) -> None:
        from core.operations.audio import add_audio_sample

        add_audio_sample(self.store)

    def draw_plates(self, report: Report) -> None:
        with files.writing(self.store.folder):
            draw_sample(self.plates, scale=self.scale, progress=report)
        importing.add_dataset(self.store, DATASET, self.plates)

    def name_beetles(self, report: Report) -> None:
        with files.writing(self.store.folder):
            written = namer.write_predictions(self.plates, report)
        _at_best_f1(importing.import_run(self.store, self.store.dataset(DATASET), written, name="sample-simple"))

    def fit(self, report: Report) -> None:
        from core.operations import running

        if CLASSIFIER not in set(running.list_models(self.store)["name"]):
            running.fit(self.store, DATASET, name=CLASSIFIER, resolution=_RESOLUTION, progress=report)

    def run(self, name: str, model: Any, report: Report, **options: Any) -> None:
        from core.operations import running

        _at_best_f1(running.run_model(self.store, DATASET, model, name=name, progress=report, **options))


def _at_best_f1(run: StoredRun) -> None:
    if isinstance(task := task_of(run), Locates):
        split = task.splits[0]
        task.save_confs(split, choose(task.outcomes(Scope(split)), Goal("f1"), on_grid=True).conf, {})
