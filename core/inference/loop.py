"""The one run loop: batches go through a job, each result is kept at once, and the same call resumes."""

import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import pyarrow as pa

from core.errors import InputError, TaxonlensError, is_interruption
from core.inference.cluster import Cluster
from core.inference.job import Batch, FailureStreakError, Job, OnNote, OnProgress, Rows, Watch
from core.models.gpu import full_gpu_explained
from core.store.catalogue import Store
from core.store.partial import PartialRun, Plan

Saved = TypeVar("Saved")


class RunInterrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM stopped a run. The message says what is kept."""


class NothingReadError(InputError):
    """No item could be read. Nothing is kept, since there is nothing to resume."""


@dataclass(frozen=True)
class Results:
    """All of a run's rows, in the order of their batches' first ids, whatever order they were made in."""

    tables: Mapping[str, pa.Table]
    description: dict[str, Any]
    seconds: float
    notes: list[str]


class _ThisProcess:
    def __init__(self, job: Job) -> None:
        with full_gpu_explained():
            self._processor = job.load()
        self.description = self._processor.description

    def map(self, batches: Iterable[Batch]) -> Iterator[tuple[list[int], Rows]]:
        return ((list(batch), self._processor.process(batch)) for batch in batches)

    def close(self) -> None:
        del self._processor


def run_job(
    store: Store,
    plan: Plan,
    job: Job,
    batches: Callable[[Set[int]], Iterable[Batch]],
    save: Callable[[Results], Saved],
    *,
    check: Callable[[dict[str, Any]], object] | None = None,
    watch: Watch | None = None,
    scheduler: str | None = None,
    progress: OnProgress | None = None,
    note: OnNote | None = None,
) -> Saved:
    """Start or resume the run `plan.name`, and return what `save`, which must publish it, returns.

    `batches` gets the ids already done. It may leave those out to save reading them; any that it still gives are
    skipped. It must group the items alike each time, so that a resumed run equals an undisturbed one. `note` hears
    at once what should not wait for the end, such as the "notes" of the model's description. `check` gets that
    description before any work is done, and may refuse it. With a `watch`, a resumed run tries its failed items
    again, and `save` gets the rows of every try.
    """
    report = progress or (lambda done, total: None)
    say = note or (lambda message: None)
    with _sigterm_interrupts(), PartialRun(store, plan) as partial:
        try:
            if scheduler:
                say(f"Waiting for a worker of {scheduler} to load the model.")
            with closing(Cluster(scheduler, job) if scheduler else _ThisProcess(job)) as backend:
                if check:
                    check(backend.description)
                notes = [*backend.description.get("notes", ()), *partial.begin(backend.description)]
                if watch and partial.done:
                    partial.try_again(watch.failed(partial.table))
                resuming = [f"Resuming after {len(partial.done):,} {plan.unit}."] if partial.done else []
                for message in (*_device_line(backend.description), *notes, *resuming):
                    say(message)
                report(len(partial.done), plan.total)
                clock = time.perf_counter()
                for ids, rows in backend.map(_remaining(batches, frozenset(partial.done))):
                    before, clock = clock, time.perf_counter()
                    partial.append(ids, rows, clock - before)
                    if watch:
                        watch.see(rows)
                    report(len(partial.done), plan.total)
            saved = save(Results(partial.read_back(), backend.description, partial.seconds, notes))
        except (KeyboardInterrupt, RuntimeError) as error:
            if not is_interruption(error):
                raise
            raise RunInterrupted(f"Stopped. {_what_is_kept(partial)}".strip()) from None
        except NothingReadError:
            partial.discard()
            raise
        except TaxonlensError as error:
            if isinstance(error, FailureStreakError):
                partial.try_again(error.ids)
            if partial.begun:
                error.args = (f"{error} {_what_is_kept(partial)}".strip(),)
            raise
        partial.discard()
        return saved


def _device_line(description: Mapping[str, Any]) -> list[str]:
    """Only of a model that we put on a device; where a user's own function runs is not known."""
    chosen = "torch" in description.get("versions", {}) and description.get("device")
    return [f"Running on {chosen}."] if chosen else []


def _remaining(batches: Callable[[Set[int]], Iterable[Batch]], done: Set[int]) -> Iterator[Batch]:
    for batch in batches(done):
        if left := {id_: item for id_, item in batch.items() if id_ not in done}:
            yield left


def _what_is_kept(partial: PartialRun) -> str:
    plan = partial.plan
    if not partial.done:
        return ""
    of_total = f" of {plan.total:,}" if plan.total else ""
    return f"{len(partial.done):,}{of_total} {plan.unit} are kept; the same command resumes {plan.name!r}."


@contextmanager
def _sigterm_interrupts() -> Iterator[None]:
    """Treat SIGTERM, which a batch scheduler sends at its time limit, as Ctrl-C, unless the caller handles it."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
