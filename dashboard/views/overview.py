"""One run at a glance, and the way to each question."""

import pandas as pd
import streamlit as st

from core.api import cases, comparing, glossary, managing, metrics, pictures, report
from core.api.scopes import each_split
from dashboard import later, parts, photo_dialog, session
from dashboard.text import md, message

view = session.view()
run = view.run
parts.heading(md(run.name), f"A {managing.describe(run)} on {md(view.dataset.name)}.", run)

questions = {
    "leaderboard": ("How good is it?", "Every run side by side"),
    "taxonomy": ("On which taxa does it fail?", "The tree and the confusions"),
    "errors": ("What do its mistakes look like?", "Each one on its photo"),
    "operating": ("At what confidence should it run?", "Sweep it live, then choose"),
}
for column, (page, (question, answer)) in zip(st.columns(len(questions)), questions.items(), strict=True):
    with column.container(border=True, gap="xxsmall", height="stretch"):
        st.page_link(f"views/{page}.py", label=f"**{question}**")
        st.caption(answer)

if run.kind == "classifier":
    keys = glossary.shown_metrics(run)
    keys = [*keys[:-5][-3:], *keys[-4:-1]]
else:
    naming = glossary.shown_metrics(run)[4:5] if cases.tells_taxa_apart(run) else ["max_recall"]
    keys = ["ap", "ap50", *naming, "recall", "precision", "false_alarms_per_image"]

for scope in each_split(run, view.scope):
    row = metrics.split_row(run, scope, view.conf)
    if not row["specimens"] and scope.narrows_taxa:
        continue
    bounds = later.result(metrics.bounds, run, scope, view.conf) or {}
    facts = [
        f"{row['specimens']:,} specimens",
        f"{view.dataset.meta['roles'][scope.split]} taxa" if view.dataset.truth.tree.trained else "",
    ]
    if run.kind == "detector":
        facts += [f"{row['images']:,} images", f"confidence {view.conf:.3g}", f"cap {view.dataset.cap} an image"]
    with st.container(border=True, gap="xsmall"):
        flag = " :orange-badge[small sample]" if row["small_sample"] else ""
        st.markdown(
            f"**{md(scope.split)}** &nbsp; :gray[{' · '.join(filter(None, facts))}]{flag}",
            help=parts.SMALL_SAMPLE if flag else None,
        )
        parts.figures(row | bounds, keys)

if not pictures.has_photos(view.dataset):
    photo_dialog.photos_absent(view.dataset)

st.download_button(
    "Download a report to share",
    lambda: report.render(run, view.scope, view.conf),
    "taxonlens-report.html",
    "text/html",
    icon=":material/description:",
    on_click="ignore",
    help="One HTML file with the tables, curves, operating point, worst errors and provenance.",
)
with st.expander("How this run was made, and what was read"):
    st.markdown("\n".join(f"- {message(note)}" for note in [*view.dataset.meta["notes"], *run.meta["notes"]]))
    made = comparing.flattened(run.provenance) | {"created": run.meta["created"]}
    st.dataframe(
        pd.DataFrame({"Setting": made.keys(), "Value": map(str, made.values())}), hide_index=True, height="content"
    )
