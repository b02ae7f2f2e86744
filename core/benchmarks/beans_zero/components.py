"""The components of BEANS-Zero, their tasks, and what has been published about them."""

from collections.abc import Iterable, Mapping

import pandas as pd

from core.errors import InputError
from core.formats.doubts import doubt
from core.resources import data_path

CLASSIFICATION, DETECTION, CAPTIONING = TASKS = ("classification", "detection", "captioning")

_UNSEEN = [f"unseen-{rank}-{names}" for rank in ("species", "genus", "family") for names in ("cmn", "sci", "tax")]
BENCHMARK_TASKS = {
    **dict.fromkeys(["esc50", "watkins", "cbi", "humbugdb"], CLASSIFICATION),
    **dict.fromkeys(["dcase", "enabirds", "hiceas", "rfcx", "gibbons"], DETECTION),
    **dict.fromkeys([*_UNSEEN, "lifestage", "call-type", "zf-indiv"], CLASSIFICATION),
    "captioning": CAPTIONING,
}
# The synthesised sample's, which stand in for the benchmark's three tasks.
STAND_INS = ("synthesised-species", "synthesised-chorus", "synthesised-captions")
HEADLINES = {CLASSIFICATION: "accuracy", DETECTION: "f1", CAPTIONING: "cider_d_div10"}
METRIC_NAMES = {"accuracy": "Accuracy", "f1": "F1", "cider_d_div10": "CIDEr-D / 10", "spider": "SPIDEr"}
PUBLISHED_SOURCE = "Robinson et al., NatureLM-audio, arXiv 2411.07186"

_SECONDS = {"esc50": 5.0, "watkins": 3.0, "humbugdb": 3.0}


def is_benchmark(components: Iterable[str]) -> bool:
    """Whether the benchmark's own scorer bears on any of them, and so its words."""
    return any(name in BENCHMARK_TASKS or name in STAND_INS for name in components)


def clip_seconds(component: str) -> float:
    """The length to which a component's clips are cut or padded."""
    return _SECONDS.get(component, 10.0)


def in_benchmark_order(components: Iterable[str]) -> list[str]:
    """The distinct names: the benchmark's own in its order, then the others by alphabet."""
    names = set(components)
    return [name for name in BENCHMARK_TASKS if name in names] + sorted(names - BENCHMARK_TASKS.keys())


def resolve_tasks(rows: pd.DataFrame, given: Mapping[str, str] | str | None) -> dict[str, str | None]:
    """Each component's task: as given by name, else the benchmark's, else as given for all, else from `rows.task`.

    The benchmark comes before the column, since its own files have called watkins and cbi detection tasks.
    """
    named = {} if given is None or isinstance(given, str) else dict(given)
    others = given if isinstance(given, str) else named.pop("", None)
    components = in_benchmark_order(rows["component"].unique())
    if absent := sorted(named.keys() - set(components)):
        raise InputError(f"--task names {absent[0]!r}, but the components are {', '.join(components)}.")
    tasks: dict[str, str | None] = {}
    for component in components:
        task = named.get(component) or BENCHMARK_TASKS.get(component) or others or _stated_task(rows, component)
        tasks[component] = task and task.strip().lower()
        if task and tasks[component] not in TASKS:
            advice = f"Give --task {component}=TASK, where TASK is one of {', '.join(TASKS)}."
            raise InputError(doubt(f"{task!r} is not a task.", advice, tasks=[component]))
    return tasks


def _stated_task(rows: pd.DataFrame, component: str) -> str | None:
    stated = {task.strip().lower() for task in rows.loc[rows["component"] == component, "task"].unique()} - {""}
    if len(stated) > 1:
        finding = f"The rows of {component!r} state several tasks ({', '.join(sorted(stated))})."
        advice = f"Give each task a component of its own, or choose one with --task {component}=TASK."
        raise InputError(doubt(finding, advice, tasks=[component]))
    return stated.pop() if stated else None


def published_scores() -> pd.DataFrame:
    """The paper's scores: model, component, metric and score."""
    return pd.read_csv(data_path("published/beans-zero.csv"))


def cautions(components: Iterable[str]) -> list[str]:
    """What a reader must know before comparing scores on these components."""
    names = set(components)
    said = []
    if names & set(_UNSEEN):
        said.append(
            "The unseen species, genus and family components cannot be compared with each other: each has its own "
            "number of labels, and so its own chance level."
        )
    if "esc50" in names:
        said.append(
            "Mapping by edit distance suits species names and is unkind to general sounds such as esc50, where a "
            "right answer is often worded unlike its label."
        )
    if names & BENCHMARK_TASKS.keys():
        said.append(
            "BirdNET and Perch trained on data that overlaps these test sets, so their scores are not zero-shot."
        )
    return said
