"""When a hierarchical classifier should stop naming."""

import streamlit as st

from core import InputError
from core.handles import abilities, abstention, browsing
from core.handles.abstention import Thresholds, Tuned
from dashboard import controls, feedback, later, link, palette, parts, session
from dashboard.components.sweep import Chart, Line, Tile, live_sweep
from dashboard.figures import abstention as figures
from dashboard.text import md, message

view = session.view()
run = view.run
parts.heading(
    "Abstention",
    "The classifier names a rank only while the specimen looks familiar enough. A higher threshold means fewer "
    "impossible names for unseen taxa, and shallower answers for trained ones.",
    run,
)
ranks, identity = run.ranks, browsing.identity(run)
own, unexplained = abstention.own(run)
saved = abstention.saved(run)
# The benchmark's name for a share of 0.99 at the top rank and 0.95 below it.
_POINTS = {"gallery": "0.99, then 0.95" + " (gallery)" * abilities.on_benchmark(run)}
# The stored answers, which no thresholds need give, are None in place of a tuning, and this word in the link.
STORED = "stored"
points: dict[str, Thresholds | None] = {
    name: None if values == own and not unexplained else values for name, values in abstention.published(run).items()
}
points = ({} if None in points.values() else {"As imported": None}) | points | ({"Saved": saved} if saved else {})


def linked_tuning() -> Thresholds | None:
    asked = link.kept_with(identity, "thresholds")
    if asked is None:
        return saved
    try:
        if link.opened("thresholds") and link.opened("run") not in (None, run.name):
            raise InputError("They are another run's.")
        return None if asked == STORED else abstention.checked(run, asked.split(","))
    except InputError as error:
        link.unused("thresholds", f"The link's thresholds, {md(asked)}, are not used. {message(error)}")
        link.forget(identity, "thresholds")
        return saved


def tune(values: Thresholds | None) -> None:
    link.change(thresholds=STORED if values is None else ",".join(map(str, values)))


def save(values: Thresholds | None) -> str:
    abstention.save(run, values)
    link.change(thresholds=None)
    if values is None:
        return "Cleared the saved thresholds. Every page reads this run as it was stored."
    return "Saved these thresholds. Every page and command now reads this run at them."


tuning = linked_tuning()
thresholds = tuning or own
with st.container(horizontal=True, vertical_alignment="bottom"):
    rank = ranks.index(controls.pills("Rank", "rank", ranks, default=ranks[-1]))
    st.session_state["point"] = next((name for name in reversed(points) if points[name] == tuning), None)
    st.segmented_control(
        "Operating point",
        list(points),
        format_func=lambda name: md(_POINTS.get(name, name)),
        key="point",
        help="Sets every rank's threshold. A number is the share of trained taxa's specimens that it accepts.",
        on_change=link.when_moved(lambda: tune(points.get(st.session_state["point"], tuning))),
    )
    crowd = abstention.has_crowds(run) and controls.toggle("With crowd specimens", "crowd")
answers = Tuned(run, tuning, crowd)
if not len(answers):
    st.info("No specimen passes these filters.")
    st.stop()

unseen, trained = "Unseen taxa named too far", "Mean depth on trained taxa"
over = Line("over_commit", unseen, palette.VERMILION, "7 4")
live_sweep(
    answers.sweep(thresholds, rank),
    "threshold",
    {"threshold": thresholds[rank], **answers.figures()},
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
    on_release=lambda value: tune((*thresholds[:rank], value, *thresholds[rank + 1 :])),
    key="abstention",
)
each = ", ".join(f"{md(name)} {value:.3f}" for name, value in zip(ranks, thresholds, strict=True))
with st.container(horizontal=True, vertical_alignment="center"):
    if tuning is None and unexplained:
        st.caption(
            f"These are the stored answers. The depth of {unexplained:,} of them does not follow their scores, so the "
            f"curves, which start from thresholds ({each}), need not pass through the markers.",
            width="stretch",
        )
    else:
        only_here = "" if tuning == saved else " Other pages do not use them until they are saved."
        st.caption(f"Thresholds now: {each}.{only_here}", width="stretch")
    if session.writable() and tuning not in (None, saved):
        everywhere = "Every page and command then reads this run at them. Its stored answers are kept."
        st.button(
            "Save these thresholds", "save", everywhere, on_click=feedback.attempt, args=[save, tuning], type="primary"
        )
    if session.writable() and saved:
        st.button("Clear the saved thresholds", "clear", on_click=feedback.attempt, args=[save, None])
feedback.show()

left, right = st.columns(2)
with left:
    parts.section(
        "Ideal against reported depth",
        "The diagonal is the right depth. Left of it stops early; right of it names too far.",
    )
    parts.chart(figures.depths(*answers.depths(), ranks), "depths")
with right:
    parts.section("Reliability", "On the diagonal, a stated probability of 0.8 is right 80% of the time.")
    parts.chart(figures.reliability(answers.reliability()), "reliability")

known, unknown = answers.familiarity(rank)
if len(known) and unknown:
    left, right = st.columns(2)
    with left:
        parts.section(f"Familiarity at {md(ranks[rank])}")
        parts.chart(figures.distributions({"trained": known, **unknown}, thresholds[rank]), "scores")
    with right:
        parts.section("Trained against unseen taxa, by band", run.metric("auroc").meaning)
        parts.chart(figures.roc(answers.roc(rank)), "roc")
else:
    st.info(f"Novelty needs both trained and unseen taxa at {md(ranks[rank])}. Try all splits, or a lower rank.")
with_intervals = later.result(abstention.novelty, run, crowd, True)
if len(novelty := abstention.novelty(run, crowd) if with_intervals is None else with_intervals):
    parts.section("How well it notices new taxa, over all splits")
    st.caption(" ".join(f"{run.metric(key).label}: {run.metric(key).meaning}" for key in ("auroc", "fpr_at_95tpr")))
    parts.table(novelty)
