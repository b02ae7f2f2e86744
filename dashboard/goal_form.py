"""Choosing an operating point for a goal, seeing what it gives elsewhere, and saving it."""

import json
from dataclasses import replace
from typing import Any

import streamlit as st

from core import Run, TaxonlensError
from core.handles import abilities, operating, summaries
from core.handles.operating import Aim, Goal, Request
from dashboard import controls, downloads, feedback, later, link, parts, session
from dashboard.text import md, message

# For each aim: its name, the label of its value, and that value's default and top.
_AIMS: dict[Aim, tuple[str, str, float, float | None]] = {
    "false_alarms": ("False-alarm budget", "At most, per image", 1.0, None),
    "recall": ("Target recall", "At least", 0.8, 1.0),
    "precision": ("Target precision", "At least", 0.9, 1.0),
    "f1": ("Best F1", "", 0.0, None),
    "count_bias": ("Unbiased count", "", 0.0, None),
}
_PROMISE = "Conformal risk control: a stricter setting, which meets the goal on average on new images like these."


def _pick(run: Run, request: Request, key: str) -> str:
    # A value that was typed without Enter arrives with the click, after the button was drawn for the one before.
    goal = request.goal
    request = replace(request, goal=replace(goal, value=st.session_state.get(goal.aim, goal.value)))
    conf, why = request.choice()
    if conf is None and not (request.per_taxon and session.writable()):
        raise TaxonlensError(f"Nothing was changed. {why}")
    if conf is not None:
        link.change(**{key: float(conf)})
    return summaries.what_was_saved(run, request.save()) if session.writable() else "It holds for this visit only."


def _save(run: Run, conf: float) -> str:
    run.annotate(conf=conf)
    return f"Saved {conf:g} as the run's operating confidence."


def _clear(run: Run) -> str:
    cleared = _in_words(run)
    operating.clear(run)
    if dials := operating.dials(run):
        link.change(**{dial.key: None for dial in dials})
    else:
        session.set_conf(run.operating_conf)
    return f"Cleared what was saved: {cleared}." if cleared else "Nothing was saved."


def _in_words(run: Run) -> str:
    general, by_taxon = operating.saved(run)
    taxa = "1 taxon's own" if len(by_taxon) == 1 else f"their own for {len(by_taxon):,} taxa"
    return ", and ".join([f"a {general}"] * bool(general) + [taxa] * bool(len(by_taxon)))


def show_saved(run: Run) -> None:
    if not (said := _in_words(run)):
        return
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f":material/bookmark: **Saved:** {md(said)}.")
            if session.writable():
                st.button("Clear what is saved", key="clear", on_click=feedback.attempt, args=[_clear, run])
        if len(by_taxon := operating.saved(run)[1]):
            with st.expander("Saved for each taxon"):
                st.caption("`metrics --by taxon` and `export --passing` apply these. The sweeps use one for all taxa.")
                parts.table(by_taxon, metric=operating.sweep(run).metric)


def _request(run: Run) -> tuple[Run, Request]:
    """Draw the form. Gives the part of the run to choose on."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        hourly = operating.by_the_hour(run)
        skips = abilities.skips(run) and not hourly
        first: Aim = "false_alarms" if abilities.locates(run) else "recall" if skips else "precision"
        names = {own: _AIMS[own][0] for own in _AIMS} | ({"false_alarms": "Few empties kept"} if skips else {})
        aim = controls.pills("Goal", "goal", list(_AIMS), names.__getitem__, default=first)
        _, label, default, top = _AIMS[aim]
        if aim == "false_alarms" and not (abilities.locates(run) or hourly):
            label, default = f"{'Empties kept' if skips else 'Wrong names'} per image, at most", 0.1
        if aim in ("recall", "precision"):  # the tiles above may show another kind
            label = f"{operating.sweep(run).metric(aim).label}, at least"
        default, step = (0.98 if aim == "recall" else default, 0.01) if skips else (default, 0.05)
        value = controls.number(operating.worded(run, label), aim, default, 0.0, top, step, width=220) if label else 0.0
        if len(run.splits) > 1:
            run = run.within(split=controls.select("Choose on", "choose_on", run.splits, width=170))
    with st.container(horizontal=True, vertical_alignment="center"):
        can_promise = aim in ("false_alarms", "recall")
        promised = controls.toggle(
            "Guarantee", "guarantee", disabled=not can_promise, help=operating.worded(run, _PROMISE)
        )
        held = controls.toggle("Hold out half", "holdout", help="Choose on one half; check on the other.")
        per_taxon = operating.has_several_taxa(run) and controls.toggle("For each taxon too", "per_taxon")
    on = operating.sweep(run.within(split=run.splits[0]))
    return run, Request(on, Goal(aim, value, promised and can_promise), 0.5 if held else None, per_taxon)


def choose(run: Run, slider: float | None) -> None:
    """`slider` is the sidebar's confidence, where the run takes one."""
    name = operating.sweep(run).metric("conf").label.lower()
    parts.section(f"Choose a {name}")
    feedback.show()
    show_saved(run)
    with session.shown_errors():
        run, request = _request(run)
        (conf, said), point = request.choice(), later.result(Request.point, request)
        with st.container(horizontal=True, vertical_alignment="center"):
            action = "Use this goal" if conf is None else f"Use {conf:.6g}"
            action += (" and save it" + ", with each taxon's own" * request.per_taxon) * session.writable()
            key = "conf" if slider is not None else request.on.scale.key
            kind: Any = "secondary" if conf is None else "primary"
            st.button(action, key="pick", type=kind, on_click=feedback.attempt, args=[_pick, run, request, key])
            if session.writable() and slider not in (None, run.operating_conf, conf):
                st.button(f"Save the slider's {slider:g} instead", on_click=feedback.attempt, args=[_save, run, slider])
            if point:
                file = downloads.stem("operating-point", conf=False)
                downloads.button("JSON", json.dumps(point, indent=2), f"{file}.json")
        if conf is None:
            st.warning(message(said))
        elif said:
            st.info(message(said), icon=":material/verified:")
        if point and (counted := summaries.what_it_counts(run, point)):
            st.markdown(md(counted))
        for title, table in summaries.operating_point(run, point).tables.items() if point else ():
            st.caption(f"{title}. Where a {name} was chosen, it looks better than it will be.")
            parts.table(table)
