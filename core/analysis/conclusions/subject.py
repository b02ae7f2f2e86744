"""The one split that a run's conclusions are about, with the figures and the nouns that they share."""

import shlex
from dataclasses import dataclass, replace
from functools import cached_property

from core.analysis.conclusions.conclusion import Pointer
from core.schema.figures import Estimate, Row
from core.schema.scope import Scope
from core.schema.tables import KNOWN, SHIFTED, TRAIN, UNSEEN
from core.stats import operating
from core.stats.design import Design
from core.stats.evidence import estimates
from core.stats.operating import Outcomes
from core.tasks import task_of
from core.tasks.base import Task
from core.tasks.naming import ByName
from core.tasks.protocols import Abstains, Locates, Plays, Skips

_TELLING_FIRST = (KNOWN, SHIFTED, UNSEEN, TRAIN)
_LATIN_RANKS = ("genus", "subgenus", "species", "subspecies")


def role_of(task: Task, split: str | None) -> str:
    return str(task.dataset.meta["roles"].get(split, KNOWN)) if task.dataset else KNOWN


def subject_of(task: Task, scope: Scope, conf: float | None) -> "Subject | None":
    """The split that says most about new data: of trained taxa, not trained on, not tuned on, and then the largest."""
    if not task.labelled:
        return Subject(task, scope, conf, ()) if task.has_results(scope) else None
    parts = [own for own in task.each_split(scope) if task.has_results(own)]

    def order(part: Scope) -> tuple[object, ...]:
        role, empty = role_of(task, part.split), not Subject(task, part, conf, ()).has_labels
        tuned, for_tuning = part.split == task.conf_chosen_on, str(part.split).lower().startswith(("val", "dev"))
        return role == TRAIN, empty, _TELLING_FIRST.index(role), tuned, for_tuning, -len(task.population(part))

    if not parts:
        return None
    first = min(parts, key=order) if len(parts) > 1 else parts[0]
    return Subject(task, first, conf, tuple(own for own in parts if own != first))


@dataclass(frozen=True)
class Subject:
    """`others` are the further splits that pass the filters. A run without labels has all its splits in `scope`."""

    task: Task
    scope: Scope
    asked_conf: float | None
    others: tuple[Scope, ...]

    def on(self, scope: Scope) -> "Subject":
        return replace(self, scope=scope, others=())

    @cached_property
    def conf(self) -> float:
        return self.task.confidence(self.asked_conf)

    @property
    def takes_taxon_confs(self) -> bool:
        """Whether what is said of single taxa is at confidences that were saved for them."""
        return self.asked_conf is None and bool(self.task.taxon_confs)

    @cached_property
    def role(self) -> str:
        return role_of(self.task, self.scope.split)

    @cached_property
    def design(self) -> Design:
        return self.task.design(self.scope)

    @cached_property
    def figures(self) -> Row:
        return self.task.figures(self.scope, self.conf)

    @cached_property
    def is_untrained(self) -> bool:
        """Whether its taxa lie outside those that models were trained on, so that no name of theirs can be right."""
        tree = self.task.tree
        return self.role == UNSEEN or self.scope.band not in (None, tree.bands[0])

    @property
    def stops_early(self) -> bool:
        """Whether it is judged by how well it abstains, since it cannot name these taxa."""
        return isinstance(self.task, Abstains) and self.is_untrained

    @cached_property
    def judges_names(self) -> bool:
        """Whether an answer needs the right name. Otherwise it is enough to find something."""
        if isinstance(self.task, Locates | Skips):
            return self.task.tells_taxa_apart and not self.is_untrained
        return True

    @property
    def is_of_some_taxa(self) -> bool:
        return self.scope.narrows_taxa and len(self.task.categories) > 1

    @property
    def has_precision(self) -> bool:
        """A false alarm without a name is of no taxon, so it cannot be set against the finds of only some taxa."""
        return self.judges_names or not self.is_of_some_taxa

    @cached_property
    def named(self) -> ByName:
        """At the one confidence, as the split's figures are."""
        return self.task.counted(self.scope, None, self.conf)[0]

    @cached_property
    def outcomes(self) -> Outcomes:
        return self.named.outcomes if self.judges_names else self.task.outcomes(self.scope, self.conf)

    @cached_property
    def has_labels(self) -> bool:
        return len(self.outcomes.specimen_image) > 0

    @cached_property
    def tally(self) -> dict[str, int]:
        """found, missed, false_alarms and specimens."""
        row = operating.at(self.outcomes, self.conf)
        return {key: int(row[key]) for key in ("found", "missed", "false_alarms", "specimens")}

    @property
    def lacks_empties(self) -> bool:
        """Whether it could skip items as empty, though none is labelled so."""
        return isinstance(self.task, Skips) and self.figures.get("empties") == 0

    @property
    def answers(self) -> int:
        return self.tally["found"] + self.tally["false_alarms"]

    @cached_property
    def rates(self) -> dict[str, Estimate]:
        """The recall and the precision of `outcomes`."""
        rates = operating.evidence(self.outcomes, self.conf, self.design)
        return estimates({key: rates[key] for key in ("recall", "precision")}, self.task.named_metric, self.unit)

    # Nouns

    @property
    def item(self) -> str:
        return self.task.items.noun

    @property
    def unit(self) -> str:
        return self.task.unit_noun(self.scope)

    @property
    def thing(self) -> str:
        """What a label is of."""
        return "record" if isinstance(self.task, Skips) else "label" if isinstance(self.task, Plays) else "specimen"

    @property
    def things(self) -> str:
        """What `outcomes` are of, which without names may be whole items."""
        if isinstance(self.task, Skips) and not self.judges_names:
            return f"{self.item}s that hold {'a call' if isinstance(self.task, Plays) else 'an animal'}"
        return f"{self.thing}s"

    @property
    def taxon_noun(self) -> tuple[str, str]:
        rank = self.task.ranks[-1].lower()
        return {"species": ("species", "species"), "genus": ("genus", "genera")}.get(rank, ("taxon", "taxa"))

    def latin(self, *names: str) -> tuple[str, ...]:
        return names if self.task.ranks[-1].lower() in _LATIN_RANKS else ()

    # Evidence

    def command(self, name: str, *more: str, filtered: bool = True, conf: bool = True) -> str:
        """A command line about this run and, if `filtered`, about this part of it."""
        task, scope, words = self.task, self.scope, [*name.split(), self.task.name, *more]
        if filtered:
            taxon = next((own for own, path in task.taxon_paths.items() if path == scope.taxon), None)
            options = [("split", scope.split if len(task.splits) > 1 else None), ("band", scope.band), ("taxon", taxon)]
            options += [("where", str(own)) for own in scope.where]
            options += [("level", None if task.level == task_of(task.stored).level else task.level)]
            options += [("conf", f"{self.asked_conf:g}")] if conf and self.asked_conf is not None else []
            words += [word for flag, value in options if value for word in (f"--{flag}", value)]
        return shlex.join(["taxonlens", *words])

    def pointer(self, label: str, page: str, command: str = "", **parameters: str | None) -> Pointer:
        """To a page on this split."""
        split = {"split": self.scope.split} if len(self.task.splits) > 1 else {}
        return Pointer(label, page, split | parameters, command)
