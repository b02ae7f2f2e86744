"""A run's answers as tables of text and sentences, for the command line and the pages."""

from typing import Any

import pandas as pd

from core.analysis import scopes, slices, verifying
from core.formats.account import counted
from core.handles.run import Run
from core.present import comparisons, summaries
from core.present.rendering import UNDEFINED
from core.present.summaries import Summary
from core.schema import glossary
from core.schema.figures import Figures


def by_split(run: Run, figures: Figures) -> pd.DataFrame:
    """The table that `Workspace.metrics` gives for whole splits."""
    return figures.to_pandas().set_index("split").rename_axis(run._task.split_noun)


def with_caveat(run: Run, figures: Figures) -> Figures:
    if not (caveat := run._task.caveat):
        return figures
    rows = [row | {"caveat": caveat} for row in figures.rows]
    return Figures(figures.keys, rows, figures.metric, [*figures.shown, *["caveat"] * (figures.keys == ("split",))])


def metrics(
    run: Run, figures: Figures, *, conf: float | None, intervals: bool, crowd: bool, opened: bool = False
) -> Summary:
    """With `opened`, it is to stand under the `opening`, and does not repeat that."""
    told = _called_small(run, conf) if opened else None
    return summaries.metrics(run._task, run._scope, figures, conf=conf, intervals=intervals, crowd=crowd, told=told)


def _called_small(run: Run, conf: float | None) -> str | None:
    from core.analysis.conclusions.basis import is_small
    from core.analysis.conclusions.subject import subject_of

    own = subject_of(run._task, run._scope, conf)
    return own.scope.split if own and is_small(own) else None


def opening(run: Run, conf: float | None, markdown: bool = False) -> str:
    """The run's conclusions, ready to print above its tables. Empty where nothing passes its filters."""
    from core.analysis.conclusions import conclusions
    from core.present import opening as text

    said = conclusions(run._task, run._scope, conf)
    return (text.markdown if markdown else text.plain)(said) if said.found else ""


def unused_options(run: Run, *, conf: float | None, crowd: bool, reference: bool) -> list[str]:
    task = run._task
    said = ["--crowd is for classifiers, and changes nothing here."] * (crowd and "crowd" not in task.options)
    takes_none = conf is not None and reference and task.names_taxa
    return said + ["These figures take no confidence, so --conf changes nothing here."] * takes_none


def weak_slices(run: Run, conf: float | None) -> Summary:
    task = run._task
    return summaries.weak_slices(task, slices.weak_slices(task, run._scope, task.confidence(conf)))


def verified(table: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """The result of `Run.verify` to six decimals, and in a sentence."""
    digits = table[["taxonlens", "pycocotools"]].map(lambda value: UNDEFINED if pd.isna(value) else f"{value:.6f}")
    return table.assign(**digits), verifying.verdict(table)


def operating_point(run: Run, point: dict[str, Any]) -> Summary:
    return summaries.operating_point(run._task, point)


def what_it_counts(run: Run, point: dict[str, Any]) -> str:
    return summaries.what_it_counts(run._task, point)


def failures(run: Run, point: dict[str, Any]) -> list[str]:
    said = f"The run failed on {counted(point['failed_images'], 'image')} here. {glossary.FAILED_IMAGES}"
    return [run._task.worded(said)] * bool(point["failed_images"])


def what_was_saved(run: Run, point: dict[str, Any]) -> str:
    task, taxa = run._task, [own for own in point.get("taxa", {}).values() if own["conf"] is not None]
    what = "the operating confidence" if task.splits_share_conf else f"the setting for {point['chosen_on']['split']}"
    said = [f"Saved as {what} of '{run.name}'."] * (point["conf"] is not None)
    if taxa and task.by_name_is_defined:
        count = f"{len(taxa):,} {'taxon' if len(taxa) == 1 else 'taxa'}"
        said.append(f"Saved for {count}: `metrics --by taxon` and `export --passing` apply them.")
    elif taxa:
        said.append("The taxa's own were not saved, since the run gives its boxes no names to apply them to.")
    return " ".join(said) or "Nothing was saved."


def comparison_json(a: Run, b: Run, conf: float | None, max_false_alarms: float | None) -> Any:
    return a._comparison(b, conf, max_false_alarms).as_json()


def comparison(
    a: Run, b: Run, conf: float | None, max_false_alarms: float | None, by: str | None, rank: str | None
) -> Summary:
    both = a._comparison(b, conf, max_false_alarms)
    return Summary(
        comparisons.comparison_tables(both, *scopes.cut(a._task, by, rank)), comparisons.comparison_notes(both)
    )


def comparison_notes(a: Run, b: Run, conf: float | None, max_false_alarms: float | None) -> list[str]:
    return comparisons.comparison_notes(a._comparison(b, conf, max_false_alarms))


def saved_reading(run: Run) -> list[str]:
    return run._task.reading_cautions
