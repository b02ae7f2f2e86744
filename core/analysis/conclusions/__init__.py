"""A run in a few sentences, each with the way to its evidence. docs/dashboard.md gives the rules that choose them."""

from collections.abc import Callable, Sequence

from core.analysis.conclusions import advice, basis, counting, finding, mistakes, seen, weakness
from core.analysis.conclusions.conclusion import Conclusion, Conclusions
from core.analysis.conclusions.subject import Subject, subject_of
from core.schema.scope import Scope
from core.tasks.base import Task

Writer = Callable[[Subject], Conclusion | None]


def _writers(own: Subject) -> tuple[Sequence[Writer], Sequence[Writer]]:
    """The quick ones, which need only the split's own figures, and the slow ones."""
    if not own.task.labelled:
        return [seen.what_it_saw], [seen.doubt, seen.checks, seen.next_step]
    if not own.has_labels:
        return [finding.without_specimens, finding.elsewhere], []
    slow: list[Writer] = [counting.counts, *[weakness.weakest_taxa] * (len(own.task.categories) > 1)]
    slow += [*[weakness.weakest_slices] * bool(own.task.columns), mistakes.main_cause]
    return [finding.how_much], [*slow, *[finding.elsewhere] * bool(own.others), advice.next_step]


def conclusions(task: Task, scope: Scope, conf: float | None, *, slow: bool = True) -> Conclusions:
    """Without `slow`, only those that open the list. Without `conf`, each taxon is taken at its saved confidence."""
    if (own := subject_of(task, scope, conf)) is None:
        return Conclusions(None, "", [])
    first, rest = _writers(own)
    found = [each for write in (*first, *(rest if slow else ())) if (each := write(own))]
    return Conclusions(own.scope.split, basis.in_words(own), found, 0 if slow else len(rest))
