"""Where the labels are likely to be wrong."""

import streamlit as st

from core.handles import abilities, audit, review
from dashboard import clip_audit, controls, corrections, later, parts, photo_audit, photo_dialog, photo_fixes, session
from dashboard.components import captions
from dashboard.gallery import gallery

view = session.view()
whole = abilities.skips(view.run)
parts.heading(
    "Label audit", "Where several runs agree against the labels, the labels are often what is wrong.", view.run
)
by_name = {run.name: run for run in audit.voters(view.run)}
columns = st.columns([3, 2], vertical_alignment="bottom")
choices, voters = columns if whole or any(map(abilities.locates, by_name.values())) else columns[::-1]
with voters:
    several = len(by_name) > 1 or "runs" in st.query_params
    names = (
        controls.several("Runs that have a say", "runs", list(by_name), placeholder="All of them") if several else []
    )
runs = tuple(run for name, run in by_name.items() if name in names or not names)
detectors, on_photos = sum(map(abilities.locates, runs)), abilities.on_photos(view.run)

checks = {
    "Likely unlabelled": (
        audit.likely_unlabelled,
        "Boxes away from every label, at any confidence, ranked by how many runs put one there and how sure they are.",
        lambda run, row: [
            [f"{row['runs']} of {detectors} runs · " * (detectors > 1) + f"{row['score']:.2f}"],
            *captions.named_as(by_name[row["run"]], row),
        ],
    ),
    "Never found": (
        audit.never_found,
        "Labels that no run finds at any confidence: very hard specimens, or boxes around nothing.",
        lambda run, row: [[f"Best overlap {row['best_iou']:.2f}"], *captions.truth(run, row)],
    ),
    "Misnamed alike": (
        audit.misnamed_alike,
        f"{'Specimens' if on_photos else 'Clips'} to which every run that names them gives the same wrong name, "
        "those with the most and the surest runs first.",
        lambda run, row: [
            [f"{row['runs']} alike · {row['score']:.2f}"],
            *captions.truth(run, row),
            ["as ", captions.name(run, row["label"])],
        ],
    ),
    "Turned or shifted": (
        audit.displaced_photos,
        "Photos whose labels fit a run's boxes once all are turned, mirrored or shifted. Open one to accept its fix.",
        None,
    ),
}
if whole:
    checks = {name: (check, meaning, None) for name, (check, meaning) in photo_audit.CHECKS.items()}
elif not detectors:  # the other checks compare boxes
    checks = {"Misnamed alike": checks["Misnamed alike"]}
elif not any(map(abilities.tells_taxa_apart, runs)):
    del checks["Misnamed alike"]
with choices:
    check, meaning, describe = checks[chosen := controls.pills("Check", "check", list(checks))]
if (len(runs) if whole or check is audit.misnamed_alike else detectors) == 1:
    st.info("With one run this lists its surest errors. A second, different one makes the ranking much better.")
rows = later.result(check, view.run, runs)
st.caption(meaning + ("" if rows is None else f" {len(rows):,} in all."))
if rows is None:
    st.info("Looking.", icon="spinner")
elif rows.empty:
    st.success("Nothing of this kind was found.")
elif not on_photos:
    clip_audit.show(view.run, runs, rows)
elif whole:
    photo_audit.show(view.run, chosen, rows)
elif describe:
    gallery(view.run, rows, key="audit", describe=describe, judging=True)
else:
    photo_fixes.table(view.run, rows)
corrections.show(view.run)

# A box is shown among the boxes of the run that made it.
shown = view.narrowed(by_name[on]) if (on := st.query_params.get("on", "")) in by_name else review.as_labelled(view.run)
proposal = None if describe or whole or rows is None else photo_fixes.proposal(view.run, rows)
photo_dialog.show_if_asked((shown, view.conf if describe or whole else audit.LEAST_SCORE), proposal=proposal)
