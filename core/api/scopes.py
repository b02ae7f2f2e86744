"""Checks on what a caller asks for: a kind of run, a split, a band, a taxon, a confidence."""

from collections import Counter
from dataclasses import replace
from functools import lru_cache

from core.errors import InputError, NotFoundError
from core.scoring.scope import Scope
from core.store.entries import Dataset, Run
from core.taxonomy import Lineage


def expect(run: Run, *kinds: str, action: str) -> None:
    if run.kind not in kinds:
        raise InputError(f"Cannot {action} '{run.name}', a run of kind {run.kind}. Choose a {' or '.join(kinds)} run.")


def only_for_images(run: Run, **options: object) -> None:
    """Refuse those of `options` that were given, since they would do nothing for an audio run."""
    given = [
        f"--{name.replace('_', '-')}" for name, value in options.items() if value is not None and value is not False
    ]
    if given:
        raise InputError(f"'{run.name}' is an audio run, and {given[0]} is for runs on images. Leave it out.")


def confidence(run: Run, conf: float | None) -> float:
    if conf is not None and not 0 <= conf <= 1:
        raise InputError(f"The confidence is {conf}. Give a value from 0 to 1.")
    return run.operating_conf if conf is None else float(conf)


def scope_of(run: Run, split: str | None = None, band: str | None = None, taxon: str | None = None) -> Scope:
    """`taxon` is a name at any rank, or its whole path where the name alone stands in two places."""
    if split is not None and split not in run.splits:
        raise NotFoundError(f"The run '{run.name}' has no split '{split}'. Choose one of: {', '.join(run.splits)}.")
    if band is None and taxon is None:
        return Scope(split)
    tree = run.dataset.truth.tree
    if band is not None and not tree.trained:
        raise InputError(f"'{run.dataset.name}' has no bands. Add it with --taxonomy and a training split to get them.")
    if band is not None and band not in tree.bands:
        raise NotFoundError(f"No band is named '{band}'. Choose one of: {', '.join(tree.bands)}.")
    if taxon is None:
        return Scope(split, band)
    names = taxon_names(run.dataset)
    if taxon in names:
        return Scope(split, band, names[taxon])
    if paths := [name for name, path in names.items() if path[-1] == taxon]:
        raise InputError(f"'{taxon}' names several taxa. Give one of: {', '.join(paths)}.")
    raise NotFoundError(f"No taxon of '{run.dataset.name}' is named '{taxon}'. Check its spelling and letter case.")


@lru_cache(16)
def taxon_names(dataset: Dataset) -> dict[str, Lineage]:
    """Every taxon in taxonomic order, under its name or, where that stands in two places, its whole path."""
    truth = dataset.truth
    lineages = map(truth.tree.lineage, truth.categories["name"].tolist())
    paths = sorted({lineage[: depth + 1] for lineage in lineages for depth, name in enumerate(lineage) if name})
    uses = Counter(path[-1] for path in paths)
    return {path[-1] if uses[path[-1]] == 1 else "/".join(path): path for path in paths}


def each_split(run: Run, scope: Scope) -> list[Scope]:
    return [replace(scope, split=split) for split in run.splits if scope.split in (None, split)]
