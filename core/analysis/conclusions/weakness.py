"""A run's weakest taxa and slices."""

from collections.abc import Sequence
from dataclasses import replace

from core.analysis import slices
from core.analysis.conclusions import taxa
from core.analysis.conclusions.conclusion import Conclusion, listed, percent, sentences, span
from core.analysis.conclusions.mistakes import commonest_sort
from core.analysis.conclusions.subject import Subject
from core.analysis.taxa import name_of
from core.formats.account import counted
from core.schema.figures import Row
from core.schema.scope import SIZE
from core.schema.slicing import BLANK
from core.tasks import causes
from core.tasks.protocols import Locates, Plays, Skips

_TAXA, _SLICES = "Weakest taxa", "Weak spots"
_MOST_NAMED = 3
# With more boxes than this, matching them again for each range of sizes would hold up the other conclusions.
_MOST_BOXES = 200_000
_WORSE_BY = {
    "recall": "it finds {}",
    "named_recall": "it gets {} right",
    "precision": "{} of its boxes are on a specimen",
    "named_precision": "{} of its names are right",
    "empties_skipped_share": "it skips {} of the empties",
}


def weakest_taxa(own: Subject) -> Conclusion | None:
    task, (one, many) = own.task, own.taxon_noun
    if (own.is_untrained and task.by_name_is_defined) or not own.tally["found"]:
        return None
    weak, low, overall, judged, too_few = taxa.judged(own)
    if judged + too_few < 2:
        return None
    table = own.pointer(f"Each {one}", "taxonomy", own.command("metrics", "--by", "taxon"))
    takes = f"{taxa.FEWEST_LABELS} labels spread over {taxa.FEWEST_UNITS} {own.unit}s"
    takes += ", such as sites" * (own.unit == "group")
    few = f"{too_few:,} of the {judged + too_few:,} cannot be judged, since that takes {takes}." * bool(too_few)
    if not weak:
        low = low[:_MOST_NAMED]
        headline = f"No {one} does clearly worse than the rest."
        if not judged:
            headline, few = f"No {one} has enough labels to be judged by itself.", f"That takes {takes}."
        return Conclusion(_TAXA, headline, sentences(_lowest(low), few), [table], own.latin(*(e.name for e in low)))
    first, names, verb = weak[0], [each.name for each in weak[:_MOST_NAMED]], "right" if own.judges_names else "found"
    taken_for, times = _taken_for(own, first) if own.judges_names else ("", 0)
    more = [f"{each.name} ({percent(each.recall.value)})" for each in weak[1:_MOST_NAMED]]
    more += [f"{len(weak) - _MOST_NAMED:,} more"] * (len(weak) > _MOST_NAMED)
    detail = sentences(
        f"That is {first.right:,} of {first.labelled:,} (likely {span(first.recall)}), against {percent(overall)} "
        f"for all {many}{', each at its saved confidence' * own.takes_taxon_confs}.",
        "It never gives this name here." * (own.judges_names and not first.named),
        f"It takes {times:,} for {taken_for}." * bool(times),
        f"Also clearly worse: {listed(more)}." * bool(more),
        few,
    )
    if own.judges_names:
        reported = "true" if not isinstance(task, Locates | Skips | Plays) else None
        way = own.pointer(
            "Its mistakes", "taxonomy", table.command, show="Confusions", of=first.name, reported=reported
        )
    else:
        way = own.pointer("Its misses", "errors", table.command, taxon=first.name, outcome="missed")
    # The first is the one whose weakness is surest, which need not be the lowest.
    lowest = all(first.recall.value <= each.recall.value for each in (*weak, *low))
    share = percent(first.recall.value) if first.right else "none"
    headline = f"It {'is weakest' if lowest else 'does clearly worse'} on {first.name}, with {share} {verb}."
    return Conclusion(_TAXA, headline, detail, [way], own.latin(*names, taken_for))


def _lowest(low: Sequence[taxa.Weak]) -> str:
    """So that "none is clearly worse" is not taken for "all do well"."""
    each = listed([f"{one.name} ({one.right:,} of {one.labelled:,})" for one in low])
    return f"The lowest here {'are' if len(low) > 1 else 'is'} {each}, but that may be chance." * bool(low)


def _taken_for(own: Subject, weak: taxa.Weak) -> tuple[str, int]:
    """The wrong name that a taxon gets most often, if that makes up a fifth of its mistakes, and more than one."""
    task, depth = own.task, len(own.task.ranks)
    if weak.name not in task.taxon_paths:
        return "", 0
    pairs = task.confusions(replace(own.scope, taxon=task.taxon_paths[weak.name]), own.conf, depth).counts(depth)
    wrong = [(n, given) for true, given, n in pairs.to_numpy() if true == weak.path and given and given[-1] != true[-1]]
    times, given = max(wrong, default=(0, ()))
    return (name_of(task, given), int(times)) if times >= max(2, (weak.labelled - weak.right) / 5) else ("", 0)


def _slice_in_words(own: Subject, row: Row) -> str:
    column, name = row["column"], row["slice"]
    low, is_range, high = name.partition("..")
    if is_range and all(end.lstrip("-").replace(".", "", 1).isdecimal() for end in (low, high) if end):
        name = f"from {low} to {high}" if low and high else f"under {high}" if high else f"{low} or more"
    if column == SIZE and is_range:
        # A false alarm has no specimen, and is placed by its own size.
        what = "with boxes" if isinstance(own.task, Locates) and row["metric"].endswith("precision") else "on specimens"
        return f"{what} {f'of {low} pixels or more' if not high else f'{name} pixels'} across"
    return f"where {column} is {'not given' if name == BLANK else name}"


def _bears(own: Subject, metric: str) -> bool:
    """Whether a figure means something under these filters."""
    if metric.startswith("named_"):
        return own.judges_names
    return metric == "recall" or not own.is_of_some_taxa


def weakest_slices(own: Subject) -> Conclusion | None:
    if own.stops_early or not own.tally["found"]:
        return None
    task = own.task
    by_size = not isinstance(task, Locates) or causes.lowest_score(task)[1] <= _MOST_BOXES
    found = slices.weak_slices(task, own.scope, own.conf, by_size=by_size)
    sizes = "Sizes take longer on so large a run, and are tried with every slice." * (not by_size)
    every = own.pointer("Every slice", "slices", own.command("slices"))
    if not (rows := [row for row in found.figures.rows if _bears(own, row["metric"])]):
        if len(found.figures) or not (columns := found.columns):
            return None
        tried = listed([*columns[:3], *["others"] * (len(columns) > 3)])
        detail = sentences(f"The {own.item}s were grouped by {tried}. A small group is seldom clearly worse.", sizes)
        return Conclusion(_SLICES, "No part of the data is clearly worse than the rest.", detail, [every])
    each: dict[tuple[str, str], str] = {}
    for row in rows:
        each.setdefault((row["column"], row["slice"]), _slice_in_words(own, row))
    first, (where, *rest) = rows[0], each.values()
    said = _WORSE_BY[first["metric"]].format(percent(first["value"].value))
    said += " under any name" * (first["metric"] == "recall" and own.judges_names)
    more = [*rest[:2], *[f"in {counted(len(rest) - 2, 'more slice')}"] * (len(rest) > 2)]
    detail = sentences(
        f"There, {said} (likely {span(first['value'])}), against {percent(first['overall'])} overall.",
        f"It is also clearly worse {listed(more)}." * bool(more),
        sizes,
    )
    sort = commonest_sort(own.on(own.scope.only(first["column"], first["slice"])), first["metric"])
    way = replace(own.pointer("Its mistakes there", "errors", outcome=sort), slice=(first["column"], first["slice"]))
    return Conclusion(_SLICES, f"It does worse {where}.", detail, [way, every])
