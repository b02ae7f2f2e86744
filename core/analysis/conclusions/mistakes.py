"""The main cause of a run's mistakes, and how far the labels or the run's file may be to blame."""

from collections import Counter

from core.analysis.conclusions.conclusion import Conclusion, percent, sentences, span
from core.analysis.conclusions.subject import Subject
from core.analysis.review import judging, reviewing
from core.formats.account import counted
from core.schema.figures import Estimate
from core.scoring.review import PrecisionEstimate
from core.tasks import causes
from core.tasks.causes import Cause
from core.tasks.protocols import Abstains, Locates, OnPhotos, Plays

_MISTAKES = "Mistakes"
# Scores that all reach the first look cut off, given enough of them. From the second up, that can hide a find.
_HIGH_CUT, _LOW_CUT, _ENOUGH_SCORES = 0.2, 0.02, 50
# Answers where nothing is labelled are worth a look from so many, if they are also this share of all answers.
_MANY_DOUBTED, _SHARE_DOUBTED = 10, 0.03
_NO_MISS, _NO_ANSWER = ("false_alarm", "false alarm"), ("missed", "unanswered", "cautious", "failed")


def ranked_causes(own: Subject) -> list[Cause]:
    """The commonest first. Wrong names are no fault where no name can be right, and a false alarm is of no taxon."""
    left_out = (*["misnamed"] * (not own.judges_names), *["false_alarm"] * own.is_of_some_taxa)
    kept = [each for each in causes.of(own.task, own.scope, own.conf) if each.count and each.outcome not in left_out]
    return sorted(kept, key=lambda each: -each.count)


def main_cause(own: Subject) -> Conclusion | None:
    if own.is_of_some_taxa and own.judges_names and not own.stops_early and (overused := _overused(own)):
        return overused
    if not (ranked := ranked_causes(own)):
        return None
    first, total = ranked[0], sum(each.count for each in ranked)
    lead = "Most of its mistakes are" if first.count > total / 2 else "Its commonest mistakes are"
    lead = "All its mistakes are" if first.count == total else lead
    held = "the chosen specimens" if own.thing == "specimen" else f"the {own.item}s that hold such a label"
    detail = sentences(
        f"They are {first.count:,} of its {total:,} mistakes." if first.count < total else f"It makes {total:,}.",
        *(f"Next come {each.words} ({each.count:,})." for each in ranked[1:2]),
        f"Only its mistakes on {held} are counted." * own.is_of_some_taxa,
        "They are judged by where it stops, whatever the confidence."
        * bool(isinstance(own.task, Abstains) and own.conf),
        _unlabelled(own),
        _cut(own, first),
    )
    pictured = isinstance(own.task, OnPhotos) and not isinstance(own.task, Plays)
    way = own.pointer(
        f"{'Hear' if isinstance(own.task, Plays) else 'See'} them", "errors", own.command("report") * pictured,
        outcome=first.outcome, cause=first.cause,
    )  # fmt: skip
    return Conclusion(_MISTAKES, f"{lead} {first.words}.", detail, [way])


def _overused(own: Subject) -> Conclusion | None:
    """Under a filter of taxa, the wrong uses of their names lie mostly on items that the filter leaves out."""
    wrong, missed = own.tally["false_alarms"], own.tally["missed"]
    if wrong <= missed:
        return None
    name = own.scope.taxon[-1] if own.scope.taxon and len(own.scope.taxon) == len(own.task.ranks) else None
    way = own.pointer("What it confuses", "taxonomy", show="Confusions", of=name, taxon=None, band=None)
    detail = f"It does so {counted(wrong, 'time')}, and misses {missed:,} of the {own.tally['specimens']:,} labelled."
    headline = f"Its commonest mistake is to give {'this name' if name else 'these names'} wrongly."
    return Conclusion(_MISTAKES, headline, detail, [way])


def doubted(own: Subject) -> int:
    """The answers that lie where nothing is labelled, if they are enough to change the figures."""
    count = sum(each.count for each in ranked_causes(own) if each.may_be_unlabelled)
    return count * (count >= max(_MANY_DOUBTED, _SHARE_DOUBTED * own.answers))


def true_precision(own: Subject) -> PrecisionEstimate | None:
    reviewed = isinstance(own.task, Locates) and judging.has_verdicts(own.task)
    return reviewing.true_precision(own.task, own.scope, own.conf) if reviewed else None


def _unlabelled(own: Subject) -> str:
    if not (count := doubted(own)):
        return ""
    if not isinstance(own.task, Locates):
        which = (
            "without a label may hold a call" if isinstance(own.task, Plays) else "labelled empty may hold an animal"
        )
        return f"Some {own.item}s {which} after all."
    if estimate := true_precision(own):
        share = Estimate(estimate.precision, estimate.low, estimate.high)
        return (
            f"By your review of {counted(estimate.reviewed, 'random false alarm')}, {percent(share.value)} of its "
            f"boxes are on a real specimen (likely {span(share)})."
        )
    return f"Some of its {count:,} boxes on no label may be real specimens that nobody labelled."


def _cut(own: Subject, main: Cause) -> str:
    """Where weaker answers seem to have been left out of the run, and that may matter."""
    lowest, count = causes.lowest_score(own.task)
    if count < _ENOUGH_SCORES or lowest < _LOW_CUT:
        return ""
    hides = main.outcome == "missed" and main.cause != "below_conf"
    matters = hides or lowest >= own.conf or (lowest >= _HIGH_CUT and isinstance(own.task, Locates))
    return (
        f"No score is below {lowest:.2g}, so weaker answers may have been cut off, and with them some finds." * matters
    )


def commonest_sort(own: Subject, metric: str) -> str | None:
    """The sort under which most of the mistakes are browsed that count against a recall, or against a precision."""
    counts = Counter[str]()
    for each in ranked_causes(own):
        against = each.outcome not in _NO_MISS if metric.endswith("recall") else each.outcome not in _NO_ANSWER
        counts[each.outcome] += each.count * against
    return next((sort for sort, count in counts.most_common() if count), None)
