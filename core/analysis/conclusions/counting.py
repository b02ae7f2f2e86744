"""Whether a run's counts run high or low, in all and for single taxa."""

import math
from collections.abc import Sequence

import numpy as np

from core.analysis.conclusions.conclusion import Conclusion, is_bounded, listed, percent, sentences
from core.analysis.conclusions.subject import Subject
from core.analysis.conclusions.taxa import Miscount, furthest_off, judged, miscounted
from core.formats.account import counted
from core.schema.figures import Estimate
from core.stats.counts import evidence as count_evidence
from core.stats.evidence import estimates
from core.tasks.protocols import Abstains, Locates, Skips

_COUNTS = "Counts"
# Counts that lie within this share of the labels' are called close.
_CLOSE = 0.1


def total_bias(own: Subject) -> tuple[Estimate, int, int] | None:
    """The bias of the total, with what is named and what is labelled. None where a total would mean nothing."""
    task = own.task
    if own.stops_early or not own.has_precision:
        return None
    # A detector's total goes without names, as in its figures, so that it takes no box on a crowd.
    is_total = isinstance(task, Locates) and not own.scope.narrows_taxa
    by_name = task.by_name_is_defined and not own.is_untrained and not is_total
    outcomes = own.named.outcomes if by_name else task.outcomes(own.scope, own.conf)
    bias = count_evidence(outcomes, own.conf, own.design)["count_bias"]
    estimate = estimates({"count_bias": bias}, task.named_metric, own.unit)["count_bias"]
    return (estimate, round(bias.top.sum()), round(bias.bottom.sum())) if math.isfinite(estimate.value) else None


def is_clear(bias: Estimate) -> bool:
    return bool(bias.low > 0 or bias.high < 0)


def _off(bias: float) -> str:
    return f"{percent(abs(bias))} too {'high' if bias > 0 else 'low'}"


def _range(bias: Estimate) -> str:
    if is_clear(bias):
        near, far = sorted(map(abs, (bias.low, bias.high)))
        return f"{percent(near)} to {_off(math.copysign(far, bias.value))}"
    return f"anything from {_off(bias.low)} to {_off(bias.high)}"


def counts(own: Subject) -> Conclusion | None:
    """Counts run high or low only where the interval leaves out the labels' count."""
    if (total := total_bias(own)) is None:
        return None
    (bias, named, labelled), taxa, (one, many) = total, miscounted(own), own.taxon_noun
    clear, far = is_clear(bias), abs(bias.value) >= _CLOSE
    # Where every item holds something and gets one name, the total is right by construction.
    fixed = named == labelled and (own.lacks_empties or not isinstance(own.task, Locates | Skips))
    several = own.judges_names and len(np.unique(own.outcomes.specimen_category)) > 1
    worst = [*taxa[:1], *[taxon for taxon in taxa if taxon.is_high != taxa[0].is_high][:1]]
    # On whole photos and windows, a bare number would be taken for one of animals.
    what = (" records" if own.things == "records" else f" {own.item}s") * isinstance(own.task, Skips)
    said = [f"It counts {named:,}{what} where the labels hold {labelled:,}." * (not fixed)]
    likely = f"Over many more {own.item}s, expect {_range(bias)}." if is_bounded(bias) and not fixed else ""
    if fixed and not (several and judged(own).judged):
        return None
    if isinstance(own.task, Abstains) and not own.scope.narrows_taxa and named < labelled:  # it can only run low
        clear, likely = True, f"The others get no {own.task.ranks[-1]}."
    if clear and (far or not taxa):
        headline = f"Its counts run {'high' if bias.value > 0 else 'low'}, by {percent(abs(bias.value))}."
        said += [likely, _each(worst, len(taxa))]
    elif taxa:
        headline = f"Its counts are clearly off for {counted(len(taxa), one, many)}."
        hidden = "The total hides this" + f", since errors cancel across {many}" * (len(worst) > 1) + "."
        said = [_each(worst, len(taxa)), hidden * (not far), *said]
        if len(taxa) == 1:
            name, given, held = taxa[0]
            headline = f"Its count of {name} is clearly too {'high' if taxa[0].is_high else 'low'}."
            said[0] = f"It gives that name {counted(given, 'time')}, for {held:,} labelled."
    else:
        headline, suspect = _not_clearly_off(own, bias, fixed), None if far else furthest_off(own)
        worst = [suspect] if suspect else []
        said += [likely, _cancelling(own, labelled, suspect, several) * (not far)]
    if several:
        evidence = own.pointer(f"Counts by {one}", "taxonomy", own.command("metrics", "--by", "taxon"))
    elif isinstance(own.task, Locates):
        command = own.command("threshold", "--unbiased-count", conf=False)
        evidence = own.pointer("A confidence that counts right", "operating", command, goal="Unbiased count")
    else:
        evidence = own.pointer("At other confidences", "operating")
    return Conclusion(_COUNTS, headline, sentences(*said), [evidence], own.latin(*(taxon.name for taxon in worst)))


def _not_clearly_off(own: Subject, bias: Estimate, fixed: bool) -> str:
    if not is_bounded(bias):
        return "The sample is too small to tell whether its counts run high or low."
    if fixed:
        return f"No {own.taxon_noun[0]} is clearly counted too high or too low."
    if abs(bias.value) >= _CLOSE:
        return f"Its count is {_off(bias.value)} here, but that may be chance."
    close = max(-bias.low, bias.high) <= _CLOSE
    return "Its total count is close to the labels'." if close else "Its total count is not clearly high or low."


def _cancelling(own: Subject, labelled: int, suspect: Miscount | None, several: bool) -> str:
    if suspect and not suspect.named:
        return f"The total hides that it never names {suspect.name}, which is labelled {suspect.labelled:,} times."
    if suspect:
        return (
            f"Errors can cancel across {own.taxon_noun[1]}: it names {suspect.name} {counted(suspect.named, 'time')} "
            f"where the labels hold {suspect.labelled:,}, though among several {own.taxon_noun[1]} that may be chance."
        )
    single = f" or for a single {own.taxon_noun[0]}" * several
    much = min(own.tally["missed"], own.tally["false_alarms"]) >= _CLOSE * labelled
    return f"Misses and wrong answers cancel out here, which they may not do elsewhere{single}." * much


def _each(worst: Sequence[Miscount], count: int) -> str:
    parts = [f"{taxon.name} ({taxon.named:,} for {taxon.labelled:,} labelled)" for taxon in worst]
    which = "Among those that are clearly off are" if count > len(parts) > 1 else "It is clearly off for"
    return f"{which} {listed([*parts, *[f'{count - 1:,} more'] * (count > len(parts) == 1)])}." * bool(parts)
