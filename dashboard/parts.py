"""Small pieces that several pages show."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st
from plotly.io.json import to_json_plotly

from core import Metric, Run
from core.handles import beetles
from core.schema import glossary
from core.schema.figures import flat
from dashboard import downloads, feedback, screen
from dashboard.components.mounting import mount
from dashboard.components.table import COUNTS, default_metric, words_of
from dashboard.components.table import table as table
from dashboard.controls import counted as counted
from dashboard.controls import page_of as page_of
from dashboard.controls import pills as pills
from dashboard.figures.base import Spec
from dashboard.text import interval, md, message, number

SMALL_SAMPLE = "Under 30 images or groups, 100 specimens, or 20 a species. Treat its figures with care."


def heading(title: str, purpose: str, *runs: Run) -> None:
    """The page's title, what it is for, and the cautions on the runs that it shows."""
    feedback.toast()
    st.title(title, anchor=False)
    screen.closed_sidebar()
    st.caption(purpose)
    for run in runs:
        for caution in run.cautions[len(run.dataset.cautions) if run.dataset else 0 :]:
            st.warning(message(caution), icon=":material/warning:")


def tell(markdown: str) -> None:
    """Put a notice above every page. It stays until it is dismissed, since pages also rerun by themselves."""
    st.session_state["_notice"] = markdown


def notice() -> None:
    if markdown := st.session_state.get("_notice"):
        with st.container(horizontal=True, wrap=False):
            st.info(markdown)
            st.button("Dismiss", type="tertiary", on_click=tell, args=[""])


def section(title: str, help: str | None = None) -> None:
    st.subheader(title, anchor=False, help=help)


def subtitle(name: str, facts: Sequence[str], *, small_sample: bool = False, flag: str = "") -> None:
    """The line above a split's figures."""
    badges = "".join(f" :orange-badge[{own}]" for own in ("small sample" * bool(small_sample), flag) if own)
    said = f" &nbsp; :gray[{md(' · '.join(facts))}]" if facts else ""
    st.markdown(f"**{md(name)}**{said}{badges}", help=SMALL_SAMPLE if small_sample else None)


def _tools(key: str, named: str | None = None, *, lasso: bool = False) -> dict[str, Any]:
    name = named or (downloads.stem(key) if st.session_state.get("_view") else key)
    tools = ["toImage", *["lasso2d", "select2d"] * lasso, "zoom2d", "resetScale2d"]
    return {"displaylogo": False, "modeBarButtons": [tools], "toImageButtonOptions": {"filename": name, "scale": 2}}


def quick_chart(spec: Spec, key: str) -> None:
    """For a chart that changes with every filter, and takes no selection. It is not checked, nor built anew."""
    if screen.is_narrow() or screen.is_touched():
        chart(go.Figure(spec), key)
    else:
        mount(("chart",), {"spec": to_json_plotly(spec), "config": _tools(key)}, key)


def chart(figure: go.Figure, key: str, *, named: str | None = None, **more: Any) -> Any:
    """Saved as a picture, it is `named` by a `downloads.stem`, by default that of its key."""
    config = _tools(key, named, lasso=figure.layout.dragmode == "lasso")
    screen.fit(figure)
    if screen.is_touched():
        config["displayModeBar"] = False  # without a pointer it never hides, and covers the legend
    return st.plotly_chart(figure, key=key, config=config, **more)


def figures(row: Mapping[str, Any], keys: Sequence[str], metric: Callable[[str], Metric] | None = None) -> None:
    """A row of large numbers, each with its meaning on hover and its interval below. `row` may hold estimates."""
    metric = metric or default_metric()
    row = flat(row, metric)
    st.session_state["_tables"] += 1
    line = st.container(horizontal=True, vertical_alignment="bottom", key=f"figures-{st.session_state['_tables']}")
    for key in keys:
        own, bounds = metric(key), interval(row.get(f"{key}_low"), row.get(f"{key}_high"))
        line.metric(
            md(own.label),
            number(row[key], whole=key in COUNTS or isinstance(row[key], int)),
            bounds or None,
            delta_color="off",
            delta_arrow="off",
            help=md(own.meaning + f" Below it: the 95% interval. {own.caution}" * bool(bounds)),
        )


download = downloads.table


def benchmark_table(frame: pd.DataFrame, splits: Iterable[str]) -> None:
    """Its headings get a capital, like those of every other table, unless they begin with a split's name."""
    names = tuple(f"{split} " for split in splits)

    def words(key: str) -> tuple[str, str]:
        label, meaning = words_of(glossary.metric, key)
        return label if key.startswith(names) else label[0].upper() + label[1:], meaning

    table(frame, best="split" not in frame and "band" not in frame, words=words, metric=glossary.metric)


def published_notes() -> None:
    published = beetles.published_results()
    section("About the published results")
    st.markdown(
        f"{md(published['source'])}\n" + "".join(f"\n- {md(caveat['text'])}" for caveat in published["caveats"])
    )
