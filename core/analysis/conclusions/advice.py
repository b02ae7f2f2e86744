"""The next thing to do with a run on labelled data: the first of these steps that its figures call for."""

from dataclasses import replace

import numpy as np

from core.analysis.conclusions import counting, mistakes, taxa
from core.analysis.conclusions.conclusion import NEXT, Conclusion, Pointer, is_bounded, percent, sentences, span
from core.analysis.conclusions.subject import Subject
from core.analysis.review import judging, queues
from core.schema.tables import TRAIN
from core.scoring.review import RANDOM_QUEUE
from core.stats import operating
from core.tasks.protocols import Counts, Locates, Plays

# An interval of recall that is wider than this decides nothing.
_TOO_WIDE = 0.3
# Another confidence is worth choosing where it adds this much to F1. Fainter boxes than these are slow to read.
_GAIN, _CONFS = 0.03, np.arange(2, 20) / 20
# A review comes first where this share of all mistakes may be faults of the labels.
_WORTH_REVIEW = 0.2
# With so many answers, and no more than this share of them and of the labels right, a file may have been misread.
_ENOUGH_ANSWERS, _HARDLY_ANY = 10, 0.05
# A count that is clearly off is worth correcting where it is off by more than this.
_SLIGHT_BIAS = 0.02


def next_step(own: Subject) -> Conclusion:
    steps = (
        _check_reading, _test_apart, _label_more, _abstain, _choose_confidence, _review, _failing_taxon,
        _correct_counts, _mend_taxon,
    )  # fmt: skip
    return next(filter(None, (step(own) for step in steps)), None) or _put_to_work(own)


def _add_data(label: str) -> Pointer:
    return Pointer(label, "data", command="taxonlens dataset add NAME PATH")


def _check_reading(own: Subject) -> Conclusion | None:
    hardly_any = own.tally["found"] <= _HARDLY_ANY * min(own.answers, own.tally["specimens"])
    if own.is_untrained or own.scope.in_words() or own.answers < _ENOUGH_ANSWERS or not hardly_any:
        return None
    unplaced = isinstance(own.task, Locates) and own.figures["recall"] <= _HARDLY_ANY
    why = "its boxes were read in another layout" if unplaced else "its classes were joined to the wrong names"
    detail = f"Hardly any answer is right. That also happens when {why}, or when the answers are for other {own.item}s."
    way = own.pointer("Its mistakes", "errors", outcome=mistakes.commonest_sort(own, "precision"))
    return Conclusion(NEXT, "Check that its answers were read as they were meant.", detail, [way])


def _test_apart(own: Subject) -> Conclusion | None:
    if own.role != TRAIN:
        return None
    detail = "Only those show how it will do in use. Sites that it has never seen are the fairest test."
    if others := [split for split, role in own.task.stored.dataset.meta["roles"].items() if role != TRAIN]:
        scored = [split for split in others if split in own.task.splits]
        way = Pointer(f"Overview of {scored[0]}", "overview", {"split": scored[0]}) if scored else _run_a_model()
    else:
        way = _add_data("Add data")
    return Conclusion(NEXT, f"Judge it on {own.item}s that it was not trained on.", detail, [way])


def _run_a_model() -> Pointer:
    return Pointer("Run a model", "launch", command="taxonlens run DATASET MODEL")


def _label_more(own: Subject) -> Conclusion | None:
    recall = own.rates["recall"]
    if own.stops_early or (is_bounded(recall) and recall.high - recall.low <= _TOO_WIDE):
        return None
    gets = "gets right" if own.judges_names else "finds"
    why = f"With these, the share that it {gets} could be anything from {span(recall)}." if is_bounded(recall) else ""
    if own.design.grouped:
        headline = f"Label {'recording' if own.item == 'window' else own.item}s from more sites."
        how = "What comes from one site is alike, so a new site tells more than further labels from an old one."
    else:
        headline, how = f"Label more {own.item}s.", "It takes about four times as many to halve a range."
    if own.scope.in_words():
        how = sentences(how, "Wider filters would take in more of those that you have.")
    return Conclusion(NEXT, headline, sentences(why, how), [_add_data("Add data")] * bool(own.task.dataset))


def _abstain(own: Subject) -> Conclusion | None:
    if not own.stops_early:
        return None
    detail = "A stricter threshold for each rank makes it stop sooner on new taxa, and also on those that it knows."
    return Conclusion(
        NEXT, "Choose when it should abstain.", detail, [Pointer("Abstention", "abstention", {"split": None})]
    )


def _choose_confidence(own: Subject) -> Conclusion | None:
    """By F1, on a coarse grid. A saved confidence is a choice that was made, and is left alone."""
    task, scope = own.task, own.scope
    saved = (task.has_saved_conf and own.conf == task.operating_conf) or own.takes_taxon_confs
    if "conf" not in task.options or saved or not own.has_precision:
        return None
    floor, confs = min(_CONFS[0], own.conf), np.append(own.conf, _CONFS)
    outcomes = task.by_name(scope, None, floor).outcomes if own.judges_names else task.outcomes(scope, floor)
    swept = operating.sweep(outcomes, confs)
    f1 = swept["f1"].fillna(0).to_numpy()
    best = int(np.lexsort((np.abs(confs - own.conf), -f1))[0])  # of equals, the nearest
    if f1[best] < f1[0] + _GAIN:
        return None
    conf, recall, precision = swept.iloc[best][["conf", "recall", "precision"]]
    gets = f"get {percent(recall)} right" if own.judges_names else f"find {percent(recall)}"
    detail = (
        f"At {conf:g} it would {gets}, with {percent(1 - precision)} of its answers wrong. That is the best balance "
        f"on these {own.item}s; your study may care more about one side."
    )
    # The sweep of a detector, and its best F1, ignore the names, so they would show other figures.
    ways = [
        own.pointer("Try it", "overview", replace(own, asked_conf=conf).command("metrics"), conf=f"{conf:g}"),
        own.pointer("Other confidences", "operating", conf=f"{conf:g}"),
    ]
    return Conclusion(NEXT, f"Try a {'lower' if conf < own.conf else 'higher'} confidence.", detail, ways)


def _review(own: Subject) -> Conclusion | None:
    task = own.task
    doubted = mistakes.doubted(own)
    if not doubted or doubted < _WORTH_REVIEW * sum(each.count for each in mistakes.ranked_causes(own)):
        return None
    if isinstance(task, Locates):
        if mistakes.true_precision(own):
            return None
        detail = (
            f"{doubted:,} of its boxes lie on no label. If they are real specimens, the model is better than it looks. "
            "Judging up to 50 at random gives an estimate of its true precision."
        )
        way = own.pointer("Review them", "review", "taxonlens dashboard", queue=queues.names(task)[RANDOM_QUEUE])
        return Conclusion(NEXT, "Review a sample of its false alarms.", detail, [way])
    if isinstance(task, Plays) or "false_alarm" not in (names := queues.names(task)) or judging.has_verdicts(task):
        return None
    detail = f"It keeps {doubted:,} of them. Where it is sure, an animal may have been overlooked."
    way = own.pointer("Review them", "review", "taxonlens dashboard", queue=names["false_alarm"])
    return Conclusion(NEXT, f"Look again at the {own.item}s that are labelled empty.", detail, [way])


def _rehearsal(own: Subject) -> Pointer:
    return Pointer("Rehearse a survey", "counts", {"tab": "Rehearsal"}, own.command("survey rehearse", filtered=False))


def _correct_counts(own: Subject) -> Conclusion | None:
    total = counting.total_bias(own) if isinstance(own.task, Counts) else None
    if total is None:
        return None
    biased = counting.is_clear(total[0]) and abs(total[0].value) > _SLIGHT_BIAS
    if not (biased or taxa.miscounted(own) or taxa.furthest_off(own)):
        return None
    detail = (
        "On new data, check a small random sample by hand, and its counts are corrected and get intervals. A rehearsal "
        "on these labels shows how many checks that takes."
    )
    return Conclusion(NEXT, "Correct its counts with a survey before you use them.", detail, [_rehearsal(own)])


def _failing_taxon(own: Subject) -> Conclusion | None:
    """One that it gets right less than half as often as the rest matters more than a bias in the counts."""
    found = taxa.judged(own) if own.judges_names else None
    return _mend_taxon(own) if found and found.weak and found.weak[0].recall.value < found.overall / 2 else None


def _mend_taxon(own: Subject) -> Conclusion | None:
    if not (own.judges_names and own.task.tells_taxa_apart and (weak := taxa.judged(own).weak)):
        return None
    name = weak[0].name
    sort = mistakes.commonest_sort(own.on(replace(own.scope, taxon=own.task.taxon_paths.get(name))), "recall")
    cure = "If the labels are right, it may need more examples to learn from."
    if not weak[0].named:
        cure = "The model may lack this class, or know it by another name."
    detail = f"{cure} Until that is mended, check this one by hand."
    way = own.pointer("Its mistakes", "errors", taxon=name, outcome=sort)
    return Conclusion(NEXT, f"Look at its mistakes on {name}.", detail, [way], own.latin(name))


def _put_to_work(own: Subject) -> Conclusion:
    if isinstance(own.task, Counts):
        detail = "Check a small random sample there too, since another site or season may differ from these labels."
        headline = "If that is good enough for your study, run it on new data."
        return Conclusion(NEXT, headline, detail, [_add_data("Add data")])
    detail = "Some may be faults of the labels, and your verdicts correct the scores."
    if not mistakes.ranked_causes(own):
        return Conclusion(NEXT, "Test it on harder data.", "It makes no mistake here, so these labels show no limit.")
    way = own.pointer("Review them", "review", "taxonlens dashboard")
    return Conclusion(NEXT, "Review its mistakes.", detail, [way])
