"""The live sweep of a component's cut-off or threshold. Its value is kept with the run and the component."""

import math

import pandas as pd
import streamlit as st

from core import Run
from core.handles import browsing, operating
from core.handles.operating import Dial
from dashboard import feedback, link, palette, parts, session
from dashboard.components.sweep import Chart, Line, Tile, live_sweep
from dashboard.text import md, message

_COUNTS = {"found": "found", "false_alarms": "false_alarm", "missed": "missed"}
_RATES = {"score": (palette.GREEN, "none"), "recall": (palette.SKY, "2 3"), "precision": (palette.ORANGE, "7 4")}


def value_of(run: Run, dial: Dial) -> float:
    """The link's value, else the one last chosen, else the dial's start."""
    key, component = dial.key, run.splits[0]
    owner = f"{browsing.identity(run)}/{component}"
    text, meant_for = link.kept_with(owner, key), link.opened(f"{key}_of")
    link.put(f"{key}_of", None)
    if text is None:
        return dial.start
    value = float(pd.to_numeric(text, errors="coerce"))
    usable = math.isfinite(value) and (value >= 0 or not dial.counts_edits)
    if usable and meant_for in (None, f"{run.name}/{component}"):
        return value
    link.forget(owner, key)
    link.unused(key, f"The link's choice {md(f'{key}={text}')} does not apply here. This shows {dial.start:g}.")
    return dial.start


def show(run: Run, dial: Dial, value: float) -> None:
    label = "Cut-off, in edits" if dial.counts_edits else "Threshold"
    parts.section("Edit-distance cut-off" if dial.counts_edits else "Score threshold")
    st.caption(md(dial.explanation))
    if dial.caution:
        st.warning(message(dial.caution))
    (grid, now), metrics = dial.at(value), {own.key: own for own in dial.metrics}
    lowest, notes = min(0, grid["at"].min()), {"score": dial.official_in_words}
    x_label, x_max = label + f", counted from {lowest:.3g}" * bool(lowest), float(grid["at"].max() - lowest) or 1.0
    rates = [Line(key, metrics[key].label, *style) for key, style in _RATES.items() if key in metrics]
    counts = [Line(key, metrics[key].label, *palette.OUTCOMES[style][1:]) for key, style in _COUNTS.items()]
    live_sweep(
        grid.assign(x=grid["at"] - lowest),
        "at",
        now | {"x": now["at"] - lowest},
        label=label,
        tiles=[
            Tile(key, 0 if key in _COUNTS else 3, _COUNTS.get(key), notes.get(key, ""), own.label, own.meaning)
            for key, own in metrics.items()
        ],
        charts=[
            Chart("Scores", "x", x_label, rates, x_max),
            Chart("Counts", "x", x_label, counts, x_max, max(1.0, float(grid[list(_COUNTS)].max(axis=None)))),
        ],
        on_release=lambda own: link.change(**{dial.key: f"{own:.10g}"}),
        key=f"sweep-{dial.key}",
        digits=0 if dial.counts_edits else 3,
    )
    if session.writable():
        _offer_to_save(run, dial, int(now["at"]) if dial.counts_edits else now["at"])


def _offer_to_save(run: Run, dial: Dial, at: float) -> None:
    meaning = "Every page and command then uses it for this component."
    general, by_label = operating.saved(run)
    with st.container(horizontal=True, vertical_alignment="center"):
        label, unchanged = md(f"Save the {dial.in_words(at)}"), at == dial.saved and by_label.empty
        if st.button(label, key=f"save-{dial.key}", disabled=unchanged, help=meaning):
            run.annotate(cut_off=int(at)) if dial.counts_edits else run.annotate(threshold=at)
            feedback.confirm(f"Saved the {dial.in_words(at)} for {run.splits[0]}.")
            st.rerun()
        if general and not unchanged:
            st.caption(md(f"This replaces the saved {general}" + ", and each label's own" * (not by_label.empty) + "."))
