"""The global filters, in the sidebar and in the URL."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

import streamlit as st
from streamlit.errors import StreamlitAPIException

from core.api import glossary
from core.api.scopes import taxon_names
from core.scoring.scope import Scope
from core.store.entries import Dataset, Run
from dashboard import session
from dashboard.navigation import Page
from dashboard.text import md, message

# A widget at its default is left out of the URL. No step of the slider is this value, so a link always says it.
_UNSET_CONF = 0.0004999


def apply(page: Page) -> bool:
    """Draw the filters and set the view. False where there is no run that the page can show."""
    assert page.takes is not None
    store = session.store()
    datasets = {dataset.name: dataset for dataset in store.datasets()}
    with st.sidebar:
        for problem in store.problems():
            st.warning(message(problem))
        if not datasets:
            return False
        every = store.runs()
        newest = next((run.meta["dataset"] for run in reversed(every) if run.meta.get("dataset") in datasets), None)
        linked = next((run.meta.get("dataset") for run in every if run.name == st.query_params.get("run")), None)
        dataset = datasets[choice("Dataset", "dataset", list(datasets), linked or newest or list(datasets)[-1])]
        runs = store.runs(dataset)
        suitable = {run.name: run for run in runs if page.takes(run)}
        if not suitable:
            return False
        first = max(reversed(suitable.values()), key=lambda run: run.kind == "detector")
        run = suitable[choice("Run", "run", list(suitable), first.name, known=[run.name for run in every])]
        split = choice("Split", "split", run.splits, None, placeholder="All splits") if len(run.splits) > 1 else None
        scope = Scope(split, _band(dataset), _taxon(dataset))
        conf = _confidence(run, used=run.kind == "detector" or page.name == "leaderboard")
        if dataset.meta["drawn"]:
            st.info(md(dataset.cautions[0]), icon=":material/brush:")
    st.session_state["_view"] = session.View(dataset, runs, run, scope, conf)
    return True


def choice(
    label: str, key: str, options: Sequence[str], first: str | None, *, known: Sequence[str] = (), **more: Any
) -> Any:
    """A select box kept in the URL. With `first` it always has a value: the last one used that is on offer, or that."""
    history = st.session_state.setdefault("_history", {}).setdefault(key, [])
    wanted = st.session_state.get(key, st.query_params.get(key))
    if wanted not in options:
        if wanted and wanted not in known and wanted not in history:
            st.session_state[f"_lost-{key}"] = wanted
        # A filter that was cleared stays so; one that was only hidden comes back.
        earlier = history if first else [] if key in st.session_state else history[-1:]
        _preset(key, next((value for value in reversed(earlier) if value in options), first))
    seen = partial(st.session_state.pop, f"_lost-{key}", None)
    value = st.selectbox(label, options, index=None, key=key, bind="query-params", on_change=seen, **more)
    if first and value is None:  # the browser's Back button empties it for one run of the page
        st.rerun()
    if lost := st.session_state.get(f"_lost-{key}"):
        st.warning(f"The link's {label.lower()}, {md(lost)}, is not here. This shows something else.")
    history[:] = [*(other for other in history if other != value), value]
    return value


def _preset(key: str, value: str | float | None) -> None:
    """Give a widget its value. Streamlit copies it to the URL only for a widget that was there before."""
    if key not in st.session_state and value is not None:
        with suppress(StreamlitAPIException):  # the parameter is still bound, from before the widget was hidden
            st.query_params[key] = str(value)
    st.session_state[key] = value


def _band(dataset: Dataset) -> str | None:
    bands = _bands(dataset)
    meaning = (
        "How far a species lies from those that models were trained on: near shares a genus with one, mid a tribe."
    )
    return choice("Band", "band", bands, None, placeholder="All bands", help=meaning) if len(bands) > 1 else None


@lru_cache(16)
def _bands(dataset: Dataset) -> list[str]:
    tree = dataset.truth.tree
    present = set(map(tree.band, dataset.truth.categories["name"].tolist()))
    return [band for band in tree.bands if band in present]


def _taxon(dataset: Dataset) -> tuple[str, ...] | None:
    names = taxon_names(dataset)
    meaning = "Any rank. False alarms are then counted on the photos that hold this taxon."
    return (
        names.get(choice("Taxon", "taxon", list(names), None, placeholder="All taxa", help=meaning))
        if len(names) > 1
        else None
    )


def _confidence(run: Run, *, used: bool) -> float:
    """Starts at the run's operating confidence, and follows that from run to run until it is moved."""
    state, detects = st.session_state, run.kind == "detector"
    last_run, last_operating, last_conf = state.get("_conf", (None, None, None))
    if "conf" not in state and "conf" not in st.query_params:
        _preset("conf", last_conf if last_conf is not None else run.operating_conf)
    if detects and last_run not in (None, run.id) and state.get("conf") == last_operating:
        state["conf"] = run.operating_conf
    conf = st.slider(
        "Confidence",
        0.0,
        1.0,
        _UNSET_CONF,
        0.001,
        "%.3f",
        key="conf",
        bind="query-params",
        disabled=not used,
        help=glossary.meaning("conf"),
    )
    conf = run.operating_conf if conf == _UNSET_CONF else conf
    conf = round(conf, 3) if abs(conf - round(conf, 3)) < 1e-12 else conf
    state["_conf"] = (
        (run.id, run.operating_conf, conf) if detects or last_run is None else (last_run, last_operating, conf)
    )
    if detects and conf != run.operating_conf:
        label = f"Back to the run's own, {run.operating_conf:.3g}"
        st.button(label, type="tertiary", icon=":material/undo:", on_click=session.set_conf, args=[run.operating_conf])
    return conf
