"""Checks on what a caller asks for: a kind of run, a split, a band, a taxon, a confidence."""

from dataclasses import replace

from core.errors import InputError, NotFoundError
from core.scoring.scope import Scope
from core.store.entries import Run


def expect(run: Run, *kinds: str, action: str) -> None:
    if run.kind not in kinds:
        raise InputError(f"Cannot {action} '{run.name}', a run of kind {run.kind}. Choose a {' or '.join(kinds)} run.")


def confidence(run: Run, conf: float | None) -> float:
    if conf is not None and not 0 <= conf <= 1:
        raise InputError(f"The confidence is {conf}. Give a value from 0 to 1.")
    return run.operating_conf if conf is None else float(conf)


def scope_of(run: Run, split: str | None = None, band: str | None = None, taxon: str | None = None) -> Scope:
    """`taxon` is a name at any rank, or a path such as `Ipini/Ips` where the name alone stands in two places."""
    if split is not None and split not in run.splits:
        raise NotFoundError(f"The run '{run.name}' has no split '{split}'. Choose one of: {', '.join(run.splits)}.")
    if band is None and taxon is None:
        return Scope(split)
    truth = run.dataset.truth
    tree = truth.tree
    if band is not None and not tree.trained:
        raise InputError(f"'{run.dataset.name}' has no bands. Add it with --taxonomy and a training split to get them.")
    if band is not None and band not in tree.bands:
        raise NotFoundError(f"No band is named '{band}'. Choose one of: {', '.join(tree.bands)}.")
    if taxon is None:
        return Scope(split, band)
    lineages = [tree.lineage(name) for name in truth.categories["name"].tolist()]
    paths = {lineage[: depth + 1] for lineage in lineages for depth in range(len(lineage))}
    named = sorted(path for path in paths if f"/{'/'.join(path)}".endswith(f"/{taxon}"))
    if not named:
        raise NotFoundError(f"No taxon of '{run.dataset.name}' is named '{taxon}'. Check its spelling and letter case.")
    if len(named) > 1:
        raise InputError(f"'{taxon}' names several taxa. Give one of: {', '.join('/'.join(p) for p in named)}.")
    return Scope(split, band, named[0])


def each_split(run: Run, scope: Scope) -> list[Scope]:
    return [replace(scope, split=split) for split in run.splits if scope.split in (None, split)]
