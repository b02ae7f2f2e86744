"""Judge errors one by one, by keyboard."""

import pandas as pd
import streamlit as st

from core.api import auditing, cases, metrics, reviewing
from core.scoring.review import BOX, RANDOM_QUEUE, SPECIMEN
from core.tables import XYWH
from dashboard import later, parts, photo_dialog, session, verdicts
from dashboard.components import captions
from dashboard.components.photo import viewer
from dashboard.text import md

_HEIGHT = "clamp(320px, 100vh - 320px, 560px)"

view = session.view()
run, scope, conf = view.run, view.scope, view.conf
parts.heading(
    "Review",
    "A verdict belongs to a place on a photo, so it carries over to other runs. Your label files never change.",
    run,
)
given = reviewing.verdicts(view.dataset)
queues = {
    RANDOM_QUEUE: "Random false alarms",
    "confident": "Surest false alarms",
    "unlabelled": "Likely unlabelled",
    "missed": "Missed",
}
queues |= {"misnamed": "Misnamed"} if cases.tells_taxa_apart(run) else {}
queue = parts.pills("Queue", "queue", list(queues), queues.__getitem__, label_visibility="collapsed")
skipped = st.session_state.setdefault("_skipped", {}).setdefault((run.id, queue, scope, conf), [0])
target = SPECIMEN if queue in cases.SPECIMEN_OUTCOMES else BOX


def waiting() -> tuple[pd.DataFrame, int, int]:
    """The next places that have no verdict, how many have one, and how many the queue holds."""
    if queue == RANDOM_QUEUE:
        ids, sample = reviewing.random_queue(run, scope, conf)
        return (
            reviewing.with_verdicts(view.dataset, cases.boxes(run, ids.to_numpy()[len(sample) :][:1]), BOX),
            len(sample),
            len(ids),
        )
    if queue == "confident":
        rows = cases.unmatched(run, scope, conf)
    elif queue == "unlabelled":
        rows = auditing.likely_unlabelled(tuple(view.detectors), scope)
    else:
        rows = (
            cases.specimens(run, scope, conf)
            .query("outcome == @queue")
            .sort_values("score", ascending=False, kind="stable")
        )
    head = rows[: 3 * len(given) + skipped[0] + 200]
    head = reviewing.with_verdicts(
        view.dataset, head if "x" in head else cases.boxes(run, head["detection_id"].to_numpy()), target
    )
    return head[head["verdict"].isna()][skipped[0] :], int(head["verdict"].notna().sum()), len(rows)


def skip(step: int) -> None:
    skipped[0] = max(skipped[0] + step, 0)


places, done, total = waiting()
left, right = st.columns([3, 1])
with left:
    for row in places[:1].to_dict("records"):
        shown = session.store().run(row["run"]) if "run" in row else run
        at = min(conf, row["score"]) if target == BOX else conf
        lines = (captions.box if target == BOX else captions.specimen)(shown, row)
        earlier = f" · judged elsewhere: {verdicts.labels(target)[row['verdict']]}" if pd.notna(row["verdict"]) else ""
        touches = target == BOX and row["cause"] != "background"
        advice = " :gray[It touches a label: call it real only if it is on a **further** specimen.]" if touches else ""
        st.markdown(f"{captions.markdown(lines)}{earlier} &nbsp;{advice}")
        focus = [row[side] for side in XYWH]
        viewer(shown, row["image_id"], scope, at, key="review", focus=focus, close=True, wheel=True, height=_HEIGHT)
        st.caption(md(view.dataset.truth.images["file_name"].iat[row["image_id"]]))
        photo_dialog.say_if_unreadable(view.dataset, row["image_id"])
    if places.empty and done < total:
        st.info(f"That was the last. Back returns to the {total - done:,} skipped.")
    elif places.empty:
        st.success("This queue is done." if total else "This queue is empty with these filters.")
with right:
    st.progress(done / max(total, 1), f"{done:,} of {total:,} judged")
    if session.writable():
        verdicts.controls(run, places[:1], target, queue=queue, key="judge", after=lambda: None, keyboard=True)
    else:
        st.info("This dashboard is read-only.")
    if queue != RANDOM_QUEUE:  # skipping the hard ones would bias the sample
        with st.container(horizontal=True, gap="xsmall"):
            st.button("Back", shortcut="Left", disabled=not skipped[0], on_click=skip, args=[-1])
            st.button("Skip", shortcut="Right", disabled=places.empty, on_click=skip, args=[1])

parts.section(
    "True precision", "Found boxes count as right, and so do false alarms that you judge real or on a bad box."
)
if estimate := reviewing.true_precision(run, scope, conf):
    raw = metrics.counts(run, scope, conf)["precision"]
    st.markdown(
        f"About **{estimate.precision:.3f}** (95% interval {estimate.low:.3f} to {estimate.high:.3f}), "
        f"against {raw:.3f} on the labels as they are. Of {estimate.reviewed:,} random false alarms, "
        f"{estimate.real:,} were real and {estimate.unsure:,} unsure."
    )
else:
    st.caption(
        "Judge some **random** false alarms to get an estimate; 50 give a fair one. "
        "The other queues are no sample, so they never count here."
    )

if len(given):
    parts.section(
        "Reviewed scores beside the raw ones", "Class-agnostic, on a copy of the labels with every verdict applied."
    )
    table = later.result(reviewing.reviewed_metrics, run, scope, conf, version=(len(given), given["action"].iat[-1]))
    if table is not None:
        parts.table(table.reset_index())
    with st.container(horizontal=True):
        st.download_button(
            "Corrected COCO labels",
            lambda: reviewing.corrected_archive(view.dataset),
            "corrected-labels.zip",
            "application/zip",
            icon=":material/download:",
            on_click="ignore",
        )
        files = view.dataset.truth.images["file_name"].to_numpy()[given["image_id"]]
        parts.download(given.assign(file_name=files), "verdicts", f"{len(given):,} verdicts as CSV")
