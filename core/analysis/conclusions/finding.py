"""How much a run finds and how often it is wrong, on the split that it is judged by and on the others."""

import math

from core.analysis.conclusions.conclusion import (
    Conclusion,
    amount,
    complement,
    is_bounded,
    listed,
    percent,
    sentences,
    span,
)
from core.analysis.conclusions.subject import Subject
from core.formats.account import counted
from core.schema import glossary
from core.schema.tables import SHIFTED, TRAIN
from core.stats.evidence import estimates
from core.tasks.protocols import Abstains, Locates, OnPhotos, Plays, Skips

_FINDS, _ELSEWHERE = "How good", "Elsewhere"
_MOST_OTHERS, _MANY_CROWDED = 3, 10


def how_much(own: Subject) -> Conclusion:
    if own.stops_early:
        return _on_untrained_taxa(own)
    tally, recall, wrong = own.tally, own.rates["recall"], complement(own.rates["precision"])
    verb, done, answers, fault = _words(own)
    headline = f"It {verb} {percent(recall.value) if recall.value else 'none'} of the {own.things}"
    exact = f"That is {tally['found']:,} of {tally['specimens']:,} labelled"
    expected = [f"{span(recall)} {done}"] if is_bounded(recall) else []
    if own.answers and own.has_precision and (own.judges_names or not own.lacks_empties):
        headline += f", and {percent(wrong.value) if wrong.value else 'none'} of its {answers} are {fault}"
        exact += f", and {tally['false_alarms']:,} of {own.answers:,} {answers}"
        expected += [f"{span(wrong)} {fault}"] if is_bounded(wrong) else []
    likely = f"Over many more {own.item}s like these, expect {listed(expected)}." * bool(expected)
    page = ("Each " + own.taxon_noun[0], "taxonomy") if own.judges_names else ("What it found", "errors")
    shown = {"outcome": "found"} if isinstance(own.task, Locates) and not own.judges_names else {}
    detail = sentences(f"{exact}.", likely, _besides(own))
    return Conclusion(_FINDS, f"{headline}.", detail, [own.pointer(*page, **shown)])


def _words(own: Subject) -> tuple[str, str, str, str]:
    """What it does to a label, what that label then is, what its answers are, and what the bad ones are."""
    if isinstance(own.task, Locates):
        named = "finds and names", "right", "boxes", "wrong"
        return named if own.judges_names else ("finds", "found", "boxes", "false alarms")
    named = "recognises", "right", "names", "wrong"
    return named if own.judges_names else ("keeps", "kept", f"kept {own.item}s", "empty")


def _besides(own: Subject) -> str:
    """The one further figure that matters most for this kind of run."""
    row, task = own.figures, own.task
    if isinstance(task, Locates):
        return _of_named_boxes(own) if own.judges_names else _of_boxes(own)
    if own.lacks_empties and not own.judges_names:
        return f"No {own.item} here is labelled empty, so this does not show how many empty ones it would keep."
    if isinstance(task, Plays):
        rate = row.get(glossary.HOURLY, math.nan)
        return f"It gives {amount(rate)} false alarms an hour." if rate > 0 else ""
    if isinstance(task, Skips) and row["empties"]:
        lost = f", and loses {percent(1 - row['recall'])} of those with an animal" * own.judges_names
        return f"It skips {row['empties_skipped']:,} of the {counted(row['empties'], f'empty {own.item}')}{lost}."
    unnamed = own.tally["missed"] - own.tally["false_alarms"]
    if isinstance(task, Abstains) and unnamed > 0 and not own.scope.narrows_taxa:
        return f"It names no {task.ranks[-1]} for {percent(unnamed / own.tally['specimens'])} of the specimens."
    return ""


def _of_named_boxes(own: Subject) -> str:
    anyhow, crowded = percent(own.figures["recall"]), own.figures.get("ignored", 0)
    more = f", and under any name it finds {anyhow}" * (anyhow != percent(own.rates["recall"].value))
    harsh = f"Of its {crowded:,} boxes on labelled crowds only the misnamed are judged, so more seem wrong."
    many = crowded >= max(_MANY_CROWDED, own.tally["false_alarms"] / 10)
    return sentences(f"A box with a wrong name counts as wrong{more}.", harsh * many)


def _of_boxes(own: Subject) -> str:
    rate = own.figures["false_alarms_per_image"]
    alarms = f"It gives {amount(rate)} false alarms an image." * bool(rate)
    beside = f"On their images it also gives {counted(own.figures['false_alarms'], 'false alarm')}, of no taxon."
    return sentences(
        alarms if own.has_precision else beside * bool(rate),
        "These taxa are in no training split, so names are not judged." * own.task.tells_taxa_apart,
    )


def _on_untrained_taxa(own: Subject) -> Conclusion:
    task, keys = own.task, ("over_commit", "right_depth_and_taxon")
    rates = task.rates(own.scope, own.conf, own.design)
    far, right = estimates({key: rates[key] for key in keys}, task.metric, own.unit).values()
    return Conclusion(
        _FINDS,
        f"It gives {percent(far.value)} of these specimens a name that cannot be right.",
        sentences(
            "It was not trained on their taxa, so the best answer stops at a higher rank.",
            f"It gives just that answer for {percent(right.value)}.",
            f"Over many more images like these, expect {span(far)} to be named too far." if is_bounded(far) else "",
        ),
        [own.pointer("Those specimens", "errors", outcome="over_commit")],
    )


def without_specimens(own: Subject) -> Conclusion:
    """Of captions, or of items that are all empty."""
    row = own.figures
    if math.isfinite(row.get("cider_d", math.nan)):
        meaning = "It measures the runs of words that a caption shares with its reference, and not whether it is true."
        headline = f"Its captions score {row['cider_d']:.2f} out of 10 by CIDEr-D."
        return Conclusion(_FINDS, headline, meaning, [own.pointer("The captions", "errors", outcome="all")])
    wrong = own.tally["false_alarms"]
    headline = f"Nothing is labelled here, and it gives {counted(wrong, 'false alarm')}."
    detail = f"To learn how much it finds, label some {own.item}s that hold an animal."
    shown = {"outcome": "false_alarm"} if isinstance(own.task, OnPhotos) else {}
    return Conclusion(_FINDS, headline, detail, [own.pointer("The false alarms", "errors", **shown)] * bool(wrong))


def _share_right(own: Subject) -> float:
    return float(own.tally["found"] / own.tally["specimens"])


def _in_brief(own: Subject) -> str:
    split = own.scope.split
    if own.stops_early:
        share = percent(own.figures["over_commit"])
        return f"On {split}, whose taxa it was not trained on, it gives {share} a name that cannot be right."
    if own.is_untrained:
        anyhow = " under any name" * own.task.tells_taxa_apart
        return f"On {split}, whose taxa are in no training split, it finds {percent(_share_right(own))}{anyhow}."
    kind, share = f", which has other kinds of {own.item}" * (own.role == SHIFTED), percent(_share_right(own))
    return f"On {split}{kind}, it {f'gets {share} right' if own.judges_names else f'finds {share}'}."


def elsewhere(own: Subject) -> Conclusion | None:
    """The other splits, but never that of training."""
    others = [other for other in map(own.on, own.others) if other.role != TRAIN and other.has_labels]
    if not others:
        return None
    if len(others) > _MOST_OTHERS:
        # Names that cannot be right are another matter, and would pass for its worst result.
        others = [other for other in others if not other.stops_early] or others
        ranked = sorted(others, key=_share_right)
        low, high = (f"{percent(_share_right(end))} ({end.scope.split})" for end in (ranked[0], ranked[-1]))
        said = [
            f"On {counted(len(others), f'other {own.task.split_noun}')} it gets from {low} to {high} of the labels."
        ]
        others = ranked[:1]
    else:
        said = list(map(_in_brief, others))
    evidence = [other.pointer(f"Overview of {other.scope.split}", "overview") for other in others]
    return Conclusion(_ELSEWHERE, "", sentences(*said), evidence)
