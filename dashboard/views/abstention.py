"""When a hierarchical classifier should stop naming."""

import numpy as np
import pandas as pd
import streamlit as st

from core.api import glossary, metrics
from core.scoring import hierarchy
from core.scoring.terms import CONFIDENCE_GRID
from core.store import results
from core.taxonomy import TRAINED
from dashboard import later, palette, parts, session
from dashboard.components.sweep import Chart, Line, Tile, live_sweep
from dashboard.figures import abstention as figures
from dashboard.text import md

view = session.view()
run = view.run
parts.heading(
    "Abstention",
    "The classifier names a rank only while the specimen looks familiar enough. A higher threshold means fewer "
    "impossible names for unseen taxa, and shallower answers for trained ones.",
    run,
)
card = results.card(run)
ranks = list(card.ranks)
own = card.thresholds.get(card.operating_point or "") or hierarchy.implied_thresholds(results.answers(run))


def thresholds_in_url() -> tuple[float, ...]:
    try:
        asked = tuple(float(value) for value in st.query_params.get("thresholds", "").split(","))
    except ValueError:
        return own
    return asked if len(asked) == len(ranks) and np.isfinite(asked).all() else own


def set_thresholds(values: tuple[float, ...]) -> None:
    st.query_params["thresholds"] = ",".join(map(str, values))


thresholds = thresholds_in_url()
with st.container(horizontal=True, vertical_alignment="bottom"):
    rank = ranks.index(parts.pills("Rank", "rank", ranks, default=ranks[-1]))
    points = card.thresholds or {"As imported": own}
    st.session_state["point"] = next((name for name, values in points.items() if values == thresholds), None)
    st.segmented_control(
        "Operating point",
        list(points),
        format_func=md,
        key="point",
        help="Sets every rank's threshold. A number is the share of known specimens that each rank accepts.",
        on_change=lambda: set_thresholds(points.get(st.session_state["point"], thresholds)),
    )
    has_crowds = bool(view.dataset.truth.specimens["crowd"].any())
    crowd = has_crowds and st.toggle("With crowd specimens", key="crowd", bind="query-params")
answers = results.scoped_answers(run, view.scope, crowd=crowd)
if not len(answers):
    st.info("No specimen passes these filters.")
    st.stop()


def swept(grid: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"threshold": grid, **hierarchy.threshold_sweep(answers, thresholds, rank, grid)})


unseen, trained = "Over-commit on unseen taxa", "Mean depth on trained taxa"
over = Line("over_commit", unseen, palette.VERMILION, "7 4")
live_sweep(
    swept(CONFIDENCE_GRID),
    "threshold",
    swept(np.array(thresholds[rank : rank + 1])).iloc[0].to_dict(),
    label=f"Threshold at {ranks[rank]}",
    tiles=[
        Tile("over_commit", label=unseen),
        Tile("mean_depth", 2, label=trained),
        Tile("known_named_correctly", label="Trained species named correctly"),
        Tile("right_depth_and_taxon"),
    ],
    charts=[
        Chart(
            "Shares",
            "threshold",
            "Threshold",
            [over, Line("known_named_correctly", "Trained named correctly", palette.BLUE)],
        ),
        Chart(trained, "over_commit", unseen, [Line("mean_depth", trained, palette.BLUE)], y_max=len(ranks)),
    ],
    on_release=lambda value: set_thresholds((*thresholds[:rank], value, *thresholds[rank + 1 :])),
    key="abstention",
)
st.caption(
    "Thresholds now: " + ", ".join(f"{md(name)} {value:.3f}" for name, value in zip(ranks, thresholds, strict=True))
)

left, right = st.columns(2)
with left:
    parts.section(
        "Ideal against reported depth",
        "The diagonal is the right depth. Left of it stops early; right of it over-commits.",
    )
    parts.chart(figures.depths(answers.ideal_depth, answers.at(thresholds).depth, ranks), "depths")
with right:
    parts.section("Reliability", "On the diagonal, a stated probability of 0.8 is right 80% of the time.")
    parts.chart(figures.reliability({name: answers.reliability(n) for n, name in enumerate(ranks)}), "reliability")

known = answers.ideal_depth > rank
# A classifier may have left out a taxon that the dataset counts as trained.
of_category = map(view.dataset.truth.tree.band, view.dataset.truth.categories["name"])
bands = np.array(["unknown" if band in (None, TRAINED) else band for band in of_category])[answers.category_id]
present = set(bands[~known])
nearest_first = [band for band in (*view.dataset.truth.tree.bands, "unknown") if band in present]
unknown = {band: answers.score[~known & (bands == band), rank] for band in nearest_first}
if known.any() and unknown:
    left, right = st.columns(2)
    with left:
        parts.section(f"Familiarity at {md(ranks[rank])}")
        parts.chart(figures.distributions({"known": answers.score[known, rank], **unknown}, thresholds[rank]), "scores")
    with right:
        parts.section("Known against unknown, by band", glossary.meaning("auroc"))
        parts.chart(figures.roc(answers.score[known, rank], unknown), "roc")
else:
    st.info(f"Novelty needs specimens both known and unknown at {md(ranks[rank])}. Try all splits, or a lower rank.")
with_intervals = later.result(metrics.novelty, run, crowd, True)
if len(novelty := metrics.novelty(run, crowd) if with_intervals is None else with_intervals):
    parts.section("Novelty over all splits")
    parts.table(novelty.reset_index())
