"""A comparison of two runs as tables of text, with the sentences that go beside them."""

import pandas as pd

from core.analysis import comparison, scopes
from core.analysis.comparison import Comparison
from core.analysis.pairing import Pairing
from core.formats.account import counted
from core.present import provenance
from core.present.rendering import UNDEFINED, cell
from core.schema import glossary
from core.schema.figures import Words
from core.tasks.protocols import Locates, Skips

_COMPARED = {"images": "{noun}s in both", "specimens": "specimens in both"} | {
    f"{key}_{side}": f"{heading} {side.upper()}"
    for side in "ab"
    for key, heading in (
        ("images_only", "{noun}s only in"),
        ("specimens_only", "specimens only in"),
        ("failed", "failed in"),
    )
}


def held_at(pairing: Pairing) -> str:
    a, b = pairing.a.conf, pairing.b.conf
    return f"A at confidence {a:.3g}, B at {b:.3g}" if a or b else ""


def compared(pairing: Pairing) -> str:
    """What one split's figures rest on, in words."""
    counts, task = pairing.compared(), pairing.a.task
    noun, held = task.items.noun, task.metric("specimens").label.lower().removesuffix("s")
    specimens = f" with {counted(counts['specimens'], held)}" * bool(task.dataset)
    said = [f"Compared on {counted(counts['images'], noun)}{specimens}."]
    for side in "ab":
        items, others = counts[f"images_only_{side}"], counts[f"specimens_only_{side}"]
        if items or others:
            extra = counted(items, noun) if items else counted(others, held)
            said.append(f"That leaves out {extra} that only {side.upper()} scored, so its figures differ from its own.")
        if failed := counts[f"failed_{side}"]:
            said.append(f"{side.upper()} failed on {counted(failed, noun)}. {task.worded(glossary.FAILED_IMAGES)}")
    return " ".join(said)


def clearly_better(rows: pd.DataFrame, metric: Words) -> list[str]:
    """A or B where the interval leaves out 0, for a figure that has a good end."""

    def better(key: str, low: float, high: float) -> str:
        return {1: "B", -1: "A", 0: ""}[metric(key).direction * ((low > 0) - (high < 0))]

    return list(map(better, rows["metric"], rows["low"], rows["high"]))


def lacking_intervals(rows: pd.DataFrame, metric: Words) -> list[str]:
    by_reason = rows[rows["interval_notes"] != ""].groupby("interval_notes", sort=False)["metric"].unique()
    return [f"No interval for {', '.join(metric(k).label for k in keys)}. {why}" for why, keys in by_reason.items()]


def differences(rows: pd.DataFrame, metric: Words, *keys: str) -> pd.DataFrame:
    clear = (rows["low"] > 0) | (rows["high"] < 0)
    bounds = zip(rows["low"], rows["high"], strict=True)
    return rows[list(keys)].assign(
        figure=[metric(key).label for key in rows["metric"]],
        A=rows["a"],
        B=rows["b"],
        difference=rows["difference"],
        interval=[UNDEFINED if pd.isna(low) else f"[{cell(low)}, {cell(high)}]" for low, high in bounds],
        clear=[
            "" if not sure else "yes, but small sample" if small else "yes"
            for sure, small in zip(clear, rows["small_sample"], strict=True)
        ],
    )


def comparison_notes(both: Comparison) -> list[str]:
    """What was left out, and why a difference has no interval."""
    uneven = [own for own in both.splits if any(list(own.compared().values())[2:])]
    overall = comparison.long(both.differences()).groupby("split", sort=False)
    said = [f"{own.scope.split}: {compared(own)}" for own in uneven]
    if both.a.levels_with(both.b)[:1] != both.a.levels[:1] == both.b.levels[:1]:
        said.append(f"Their {both.a.levels[0]}s differ, so they are compared by {both.a.level}.")
    return said + [f"{split}: {note}" for split, rows in overall for note in lacking_intervals(rows, both.a.metric)]


def _only_one(both: Comparison) -> pd.DataFrame:
    def counts(*, named: bool) -> dict[str, int]:
        only = both.disagreements(named=named)["only"]
        return {side.upper(): int((only == side).sum()) for side in "ab"}

    if not all(isinstance(own, Locates | Skips) and own.tells_taxa_apart for own in (both.a, both.b)):
        return pd.DataFrame([counts(named=False)])
    return pd.DataFrame([{"with": "any name"} | counts(named=False), {"with": "the right name"} | counts(named=True)])


def comparison_tables(both: Comparison, by: str | None = None, depth: int | None = None) -> dict[str, pd.DataFrame]:
    task = both.a
    # First, since they take most memory for a while, and what the differences read stays in memory.
    regained = both.gains() if by is None else {}
    tables = {"Runs": pd.DataFrame({"A": [task.name], "B": [both.b.name]})}
    counts = pd.DataFrame([{task.split_noun: own.scope.split} | own.compared() for own in both.splits])
    counts = counts if task.dataset else counts.drop(columns=counts.filter(like="specimens").columns)
    headings = {key: heading.format(noun=task.items.noun) for key, heading in _COMPARED.items()}
    tables["What was compared"] = counts.rename(columns=headings).loc[:, lambda table: (table != 0).any()]
    rows = comparison.long(both.differences(by, depth))
    for own in both.splits:
        title = ": ".join(filter(None, [own.scope.split, held_at(own)]))
        tables[title] = differences(rows[rows["split"] == own.scope.split], task.metric, *filter(None, [by]))
    if by is None:
        bands = comparison.long(both.differences(scopes.BAND))
        mixed = (bands.groupby("split")["band"].transform("nunique") > 1) & bands["metric"].isin(
            ["recall", "over_commit"]
        )
        tables["By band"] = differences(bands[mixed], task.metric, "split", "band")
        title = "Specimens that only one run gets" if task.dataset else "Clips on which one run does better"
        tables[title] = _only_one(both)
        for split, gains in regained.items():
            named = gains[["ap_a", "ap_b"]].set_axis(["A", "B"], axis=1).rename(index=glossary.label)
            tables[f"AP regained if a cause were fixed, {split}"] = named
        differs = provenance.differences(both.settings()).map(cell)
        tables["What differs"] = differs.map(lambda text: text if len(text) < 49 else f"…{text[-47:]}")
    return {title: table for title, table in tables.items() if len(table)}
