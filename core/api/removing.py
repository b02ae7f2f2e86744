"""Removal in two steps, so that a caller can say what would go before it goes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from core.errors import NotFoundError
from core.store.catalogue import Store
from core.store.entries import Dataset
from core.store.unfinished import discard_unfinished, unfinished_runs


@dataclass(frozen=True)
class Removal:
    description: str
    carry_out: Callable[[], None]


def plan_removal(store: Store, name: str, *, dataset: bool = False) -> Removal:
    """A run of that name, finished or not; else, or with `dataset`, the dataset."""
    if not dataset:
        if any(run.name == name for run in store.runs()):
            return Removal(f"the run '{name}'", partial(store.remove, store.run(name)))
        if any(run.name == name for run in unfinished_runs(store)):
            return Removal(f"the unfinished run '{name}'", partial(discard_unfinished, store, name))
        if all(own.name != name for own in store.datasets()):
            absent = f"No run or dataset is named '{name}'. `taxonlens list` shows what there is."
            raise NotFoundError(" ".join([absent, *store.problems()]))
    chosen = store.dataset(name)
    unfinished = [run.name for run in unfinished_runs(store) if run.dataset == name]
    runs = [*(run.name for run in store.runs(chosen)), *unfinished]
    losses = [f"its runs ({', '.join(runs)})"] if runs else []
    if verdicts := len(store.journal.verdicts(chosen.id)):
        losses.append(f"its {verdicts:,} verdicts")
    description = f"the dataset '{name}'" + (f" with {' and '.join(losses)}" if losses else "")
    return Removal(description, partial(_remove_dataset, chosen, unfinished))


def _remove_dataset(dataset: Dataset, unfinished: list[str]) -> None:
    for name in unfinished:
        discard_unfinished(dataset.store, name)
    dataset.store.remove(dataset)
