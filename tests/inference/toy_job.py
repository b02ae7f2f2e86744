"""A job with no model, and a command that runs it, for the tests that kill processes."""

import os
import signal
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pandas as pd

from core.errors import ModelError, TaxonlensError
from core.inference.job import in_batches
from core.inference.loop import RunInterrupted, run_job
from core.store.catalogue import Store
from core.store.partial import Plan

TOTAL = 40


@dataclass(frozen=True)
class Powers:
    """Raises each item to a power. At the item `stop_at` it does what `stop_by` names."""

    power: int = 2
    weights: str = "abc"
    version: str = "1"
    stop_at: int | None = None
    stop_by: str = "error"
    padding: int = 0

    def load(self):
        return self

    @property
    def description(self):
        return {"weights_sha256": self.weights, "settings": {"power": self.power}, "versions": {"toy": self.version}}

    def process(self, batch):
        if self.stop_at in batch:
            if self.stop_by == "error":
                raise ModelError("The model broke.")
            if self.stop_by == "hang":
                print("hanging", flush=True)
                time.sleep(120)
            os.kill(os.getpid(), getattr(signal, self.stop_by))
            time.sleep(120)
        rows = pd.DataFrame({"id": list(batch), "value": [item**self.power for item in batch.values()]})
        return {"powers": rows, "padding": pd.DataFrame({"noise": [os.urandom(self.padding)]})}


def run_powers(store, job=None, *, name="toy", identity=None, arguments=(), batch=4, **options):
    def save(results):
        return store.publish("run", name, {"kind": "audio"}, {"powers": results.tables["powers"]})

    plan = Plan(name, "numbers", identity or {}, TOTAL, "numbers", arguments)
    items = [(id_, id_ / 7) for id_ in range(TOTAL)]
    return run_job(store, plan, job or Powers(), lambda done: in_batches(items, batch), save, **options)


def assert_whole(run):
    rows = run.query("FROM {run}.powers")
    assert rows.to_dict("list") == {"id": list(range(TOTAL)), "value": [(id_ / 7) ** 2 for id_ in range(TOTAL)]}


def kill_at_step(folder, step):
    """SIGKILL this process just before its nth opening, renaming or removal of a file in the workspace."""
    steps = iter(range(step))

    def hook(event, arguments):
        touches = event in ("open", "os.rename", "os.remove") and str(arguments[0]).startswith(str(folder))
        if touches and next(steps, None) is None:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(hook)


def kill_everywhere(folder):
    """Kill a forked run at each step in turn, each in its own workspace, until one gets to the end."""
    with duckdb.connect() as connection:  # what DuckDB imports on first use, so that each fork need not
        connection.execute("SELECT ?", [[b""]])
    for step in range(1000):
        if not (pid := os.fork()):
            kill_at_step(folder, step)
            run_powers(Store(Path(folder, f"{step:03}")), batch=20)
            os._exit(0)
        if not os.WIFSIGNALED(os.waitpid(pid, 0)[1]):
            return


def main(folder, fault):
    if fault == "everywhere":
        return kill_everywhere(folder)
    store = Store(Path(folder))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        if fault == "disk":
            import resource

            resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, 2_000_000))
            run_powers(store, Powers(padding=450_000))
        else:
            run_powers(store, Powers(stop_at=21, stop_by=fault), arguments=["run", "numbers"])
    except (TaxonlensError, RunInterrupted) as error:
        sys.exit(str(error))
    return None


if __name__ == "__main__":
    main(*sys.argv[1:])
