"""What can be said of a run without labels: what it saw, how far that has been checked, and what to do next."""

import math
from dataclasses import replace

from core.analysis.conclusions.conclusion import NEXT, Conclusion, Pointer, listed, percent, sentences
from core.analysis.conclusions.subject import Subject
from core.analysis.survey import counting
from core.analysis.survey.state import counted_words, is_drawn, state_of
from core.analysis.taxa import name_of
from core.errors import InputError
from core.formats.account import counted
from core.schema.figures import Row
from core.store.surveys import THRESHOLDS
from core.tasks import task_of
from core.tasks.protocols import Tallies, able

_MOST_NAMED = 3
# An answer is doubtful up to this share of the way from the confidence to 1.
_DOUBTFUL = 0.4
# A corrected count is called loose where its interval reaches further than this share of it, on average.
_LOOSE = 0.25


def _tallies(own: Subject) -> Tallies:
    return able(own.task, Tallies, "give raw counts for")


def _tally(own: Subject) -> Row:
    return _tallies(own).tally(own.scope, own.asked_conf)


def what_it_saw(own: Subject) -> Conclusion:
    task, row = own.task, _tally(own)
    if not row["raw"]:
        faint = len(_tallies(own).seen(own.scope, 0.0))
        detail = f"{counted(faint, 'weaker answer')} would count at a lower one." * bool(faint)
        way = own.pointer("The weaker answers", "errors", outcome="faint")
        return Conclusion("Found", "Nothing reaches the confidence.", detail, [way] * bool(faint))
    each = _tallies(own).tally_by_taxon(own.scope, own.asked_conf, len(task.ranks))
    ranked = sorted(((name_of(task, path), one["raw"]) for path, one in each.items()), key=lambda pair: -pair[1])
    raw = counted(row["raw"], "detection" if task.level == "box" else "record")
    of = ranked[0][0] if len(ranked) == 1 else counted(len(ranked), *own.taxon_noun)
    share = row["holding_share"]
    where = counted(row["holding"], own.item)
    if math.isfinite(share):
        where = f"{row['holding']:,} of the {counted(row['items'], own.item)} ({percent(share)})"
    common = listed([f"{name} ({count:,})" for name, count in ranked[:_MOST_NAMED]])
    detail = sentences(
        f"A record is one taxon on one {own.item}." * (task.level != "box"),
        f"It names something on {where}.",
        f"{'The commonest' if len(ranked) > _MOST_NAMED else 'They'} are {common}." * (len(ranked) > 1),
    )
    way = own.pointer("Browse them", "errors", own.command("metrics", "--by", "taxon"))
    names = own.latin(*(name for name, _ in ranked[:_MOST_NAMED]))
    return Conclusion("Found", f"It reports {raw} of {of}.", detail, [way], names)


def doubt(own: Subject) -> Conclusion | None:
    scores = _tallies(own).seen(own.scope, own.asked_conf)["score"]
    limit = round(own.conf + _DOUBTFUL * (1 - own.conf), 2)
    if not len(scores) or limit <= own.conf:
        return None
    low, faint = int((scores < limit).sum()), len(_tallies(own).seen(own.scope, 0.0)) - len(scores)
    headline = f"{percent(low / len(scores)) if low else 'None'} of them score under {limit:g}."
    detail = sentences(
        f"A confidence of {limit:g} would leave {len(_tallies(own).seen(own.scope, limit)):,}." * bool(low),
        f"Another {faint:,} fall short of the confidence, and are not counted." * bool(faint),
        "A score is not the chance of being right.",
    )
    return Conclusion("Doubt", headline, detail, [own.pointer("The least sure", "errors", order="Lowest score")])


def _corrected(own: Subject) -> list[Row]:
    """The survey's counts that have an interval, the commonest first. A filter may cut through its units."""
    try:
        rows = counting.counts(task_of(own.task.stored), own.scope, own.asked_conf).rows
    except InputError:
        return []
    return [row for row in rows if math.isfinite(row["low"])]


def checks(own: Subject) -> Conclusion:
    whole, topic = task_of(own.task.stored), "Counts"
    if not is_drawn(whole) or state_of(whole).answered.empty:
        detail = "They include its mistakes and lack what it overlooked, so they may be far off in either direction."
        return Conclusion(topic, "These counts have not been checked.", detail)
    state, rows = state_of(whole), _corrected(own)
    done = f"{len(state.answered):,} of the {len(state.frame):,} {state.frame.plural} are checked."
    command = replace(own, task=whole).command("survey counts", filtered=bool(rows))
    way = Pointer("Corrected counts", "counts", command=command)
    if not rows:
        return Conclusion(topic, "The checks give no corrected count here yet.", done, [way])
    first, off = rows[0], [row for row in rows if not row["low"] <= row["raw"] <= row["high"]]
    shown = off[0] if off else first
    headline = f"The checks put {shown['taxon']} at {shown['estimate']:,.0f}, where the model counts {shown['raw']:,}."
    one, many = own.taxon_noun
    lies = f"outside the interval for {len(off):,} of {len(rows):,} {many}" if off else f"inside that of every {one}"
    detail = sentences(
        f"The true count is likely from {shown['low']:,.0f} to {shown['high']:,.0f}."
        * bool(shown["low"] < shown["high"]),
        f"The survey counts {counted_words(state.frame)}.",
        done,
        f"The model's own count lies {lies}." * (len(rows) > 1),
    )
    return Conclusion(topic, headline, detail, [way], own.latin(shown["taxon"]))


def next_step(own: Subject) -> Conclusion:
    whole = task_of(own.task.stored)
    draw = own.command("survey draw", "--n", "100", filtered=False)
    if not is_drawn(whole):
        detail = "You confirm or correct the model on each, and that corrects all its counts and gives them intervals."
        judged = " The detections that you judged for thresholds do not show what it missed."
        way = Pointer("Draw a sample", "check", command=draw)
        return Conclusion(NEXT, "Check a small random sample.", detail + judged * is_drawn(whole, THRESHOLDS), [way])
    state = state_of(whole)
    if waiting := len(state.waiting):
        detail = f"{waiting:,} of the {len(state.drawn):,} drawn {state.frame.plural} are still waiting."
        way = Pointer("Go on checking", "check", command=own.command("survey sheet", "SHEET.csv", filtered=False))
        return Conclusion(NEXT, "Finish checking the sample.", detail, [way])
    rows = _corrected(own)
    loose = not rows or (rows[0]["high"] - rows[0]["low"]) / 2 > _LOOSE * rows[0]["estimate"]
    if loose and len(state.drawn) < len(state.frame):
        detail = "The sample is checked, but the counts are still loose. Four times as many checks about halve a range."
        return Conclusion(NEXT, "Draw more, and check them.", detail, [Pointer("Draw more", "check", command=draw)])
    detail = "Quote them with their intervals. The survey's methods are written out for your paper."
    way = Pointer("Counts and exports", "counts", command=own.command("survey methods", filtered=False))
    return Conclusion(NEXT, "Use the corrected counts.", detail, [way])
