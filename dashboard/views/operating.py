"""Sweep the confidence, or a component's cut-off or threshold, and choose one."""

from dataclasses import replace
from functools import partial

import streamlit as st

from core import Metric, Run
from core.handles import abilities, browsing, mistakes, operating, pictures, skipping
from core.handles.operating import SPLIT, Sweep
from core.schema import glossary
from dashboard import (
    controls,
    dial_sweep,
    goal_form,
    later,
    link,
    palette,
    parts,
    photo_dialog,
    screen,
    session,
    skip_sweep,
    window_sweep,
)
from dashboard.components.photo import photo_data
from dashboard.components.sweep import Chart, live_sweep
from dashboard.figures import curves
from dashboard.sweep_parts import line_of, tile_of
from dashboard.text import md, words

_MOST_CURVES, _MOST_BANDS = 14, 6

view = session.view()
run, takes_conf = view.run, abilities.takes_confidence(view.run)
title, switch = st.columns([3, 1], vertical_alignment="bottom")
purposes = {
    "Live sweep": "Drag the slider: the counts and the markers follow it.",
    "Curves": "Every setting at once. The markers stand at the slider's.",
}
with switch:
    tab = controls.pills("Show", "show", list(purposes), label_visibility="collapsed", width="stretch")
with title:
    parts.heading("Operating point", purposes[tab], run)
tunable = operating.tunable_splits(run)
if not (offered := [split for split in run.splits if split in tunable]):
    instead = f"Choose one of these in the sidebar: {md(', '.join(tunable))}." if tunable else "Choose another run."
    st.info(f"There is nothing to sweep in captions, or where no clip holds a label. {instead}")
    st.stop()
if not takes_conf:  # each component has a setting of its own
    run = run.within(split=controls.select("Component", "choose_on", offered, width=320) if not view.split else None)
if not operating.has_results(run):
    st.info("Nothing passes these filters.")
    st.stop()
sweep, hourly = operating.traced(run), operating.by_the_hour(run)
values = {dial: dial_sweep.value_of(run, dial) for dial in operating.dials(run)}


def show_live() -> None:
    grid, now, metric = sweep.grid(), sweep.at(view.conf), sweep.metric
    bounds, bands = later.result(Sweep.intervals, sweep, view.conf) or {}, later.result(Sweep.bands, sweep)
    tile, line = partial(tile_of, metric, bounds), partial(line_of, metric, bands)

    alarms, photos = glossary.RATES[-1], mistakes.telling_photos(run)
    rates = [line("recall", palette.BLUE, "none"), line("precision", palette.GREEN, "7 4")]
    outcomes = {"found": "found", "missed": "missed", "false_alarms": "false_alarm"}
    outcomes |= {"ignored": "ignored"} if abilities.locates(run) else {}
    above = st.container()
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        image = int(photos[controls.pager(len(photos), "example", max_visible_pages=1) - 1])
        name = pictures.file_name(run, image).rpartition("/")[2]
        st.caption(
            f"{md(name if len(name) <= 24 else f'{name[:23]}…')}, one of {now['images']:,} photos. "
            + md(operating.basis(run, bounds))
            + " :orange-badge[small sample]" * bool(bounds.get("small_sample")),
            width="stretch",
        )
    with above:
        against = f"Recall against {metric('false_alarms').label.lower()}"
        top = curves.alarm_range([grid], now[alarms])
        live_sweep(
            grid,
            "conf",
            now,
            label="Confidence",
            tiles=[*(tile(key, 0, own) for key, own in outcomes.items()), *(tile(rate, 3) for rate in glossary.RATES)],
            charts=[
                Chart("Recall and precision", "conf", "Confidence", rates),
                Chart(against, alarms, metric(alarms).label, [replace(rates[0], band=None)], top),
            ],
            photo=photo_data(run, image, view.conf, key="sweep", height=400),
            on_release=session.set_conf,
            key="sweep",
        )
    photo_dialog.say_if_unreadable(run, image)


def words_of(key: str) -> Metric:
    return run.metric(key) if key == skip_sweep.SKIPPED else sweep.metric(key)


def show_curves() -> None:
    left, right = st.columns([2, 3], vertical_alignment="bottom")
    ways: dict[str, str | None] = {view.by: view.by} if view.by else {}
    ways |= ({"Split": SPLIT} if takes_conf else {}) | ({"Band": "band"} if abilities.has_bands(run) else {})
    with left:
        by = (ways := ways | {"Nothing": None})[controls.pills("Separate by", "separate", list(ways))]
    skips = abilities.skips(run) and not hourly
    others = {own.name: own for own in view.runs if own.name != run.name and operating.can_overlay(run, own)}
    with right:
        overlaid = controls.several("Overlay other runs", "overlay", list(others)) if others else []

    def pieces(own: Run) -> dict[str, Sweep]:
        return operating.traced(view.narrowed(own).within(split=None if takes_conf else run.splits[0])).parts(by)

    each = session.each_readable([browsing.whole(run), *(others[name] for name in overlaid)], pieces)
    count, shown, order = sum(map(len, each.values())), [], dict[str, int]()
    for n, (own, swept) in enumerate(each.items()):
        for part, piece in list(swept.items())[:_MOST_CURVES]:
            m = order.setdefault(part, len(order))
            name = ", ".join(
                filter(None, [own.name * bool(overlaid or not part), words(part) if by == "band" else part])
            )
            colour, dash = palette.series(n if overlaid else m), palette.DASHES[m % len(palette.DASHES)]
            band = later.result(Sweep.bands, piece) if count <= _MOST_BANDS else None
            grid, now = piece.grid(), piece.at(next(iter(values.values()), view.conf))
            if skips:
                grid = grid.assign(**{skip_sweep.SKIPPED: skipping.share_skipped(piece, grid["false_alarms"])})
                now = now | {skip_sweep.SKIPPED: skipping.share_skipped(piece, now["false_alarms"])}
            shown.append(curves.Curve(name, grid, now, colour, dash, band))
    cost = skip_sweep.SKIPPED if skips else glossary.RATES[-1]
    rates = [*glossary.RATES[:-1], cost]
    against = f"Recall against {'empties skipped' if skips else 'false alarms'}"
    makers = {
        "Against confidence": lambda: curves.against_confidence(shown, rates, words_of, stacked=screen.is_narrow()),
        against: lambda: curves.trade_off(shown, cost, "recall", words_of),
        "Precision against recall": lambda: curves.trade_off(shown, "recall", "precision", words_of),
    }
    if st.query_params.get("curve", "").startswith("Recall against"):  # each kind of run has its own word for the cost
        link.put("curve", against)
    parts.quick_chart(makers[controls.pills("Curve", "curve", list(makers), label_visibility="collapsed")](), "curves")
    if len(shown) < count:
        st.caption(f"These are {len(shown)} of {count:,} curves. Choose others under Where, in the sidebar.")
    if not takes_conf:
        st.caption("These rates count all labels together.")


if tab == "Curves":
    show_curves()
elif hourly:
    window_sweep.show(run, view.conf)
elif abilities.skips(run):
    skip_sweep.show(run, view.conf)
elif takes_conf:
    show_live()
else:
    for dial, value in values.items():
        dial_sweep.show(run, dial, value)
goal_form.choose(run, view.conf_for(run))
if abilities.skips(run):
    skip_sweep.show_lost(run, view.conf)
