"""What the workspace holds; adding to it, and taking from it."""

import streamlit as st

from core.api import managing, removing
from dashboard import forms, parts, session, start
from dashboard.text import md, message

store = session.store()
datasets, runs = managing.list_datasets(store), managing.list_runs(store)
if datasets.empty and runs.empty:
    start.welcome()
    st.stop()
parts.heading("Data", f"The workspace at {md(store.folder)}." if session.local() else "What this workspace holds.")
for problem in store.problems():
    st.warning(message(problem))
for title, table in (("Datasets", datasets), ("Runs", runs.drop(columns=["weights_sha256", "seconds"]))):
    if len(table):
        parts.section(title)
        parts.table(table.assign(created=table["created"].str[:16].str.replace("T", " ")).dropna(axis=1, how="all"))
if not session.writable():
    st.stop()


def import_predictions() -> None:
    forms.import_predictions(store.dataset(st.selectbox("Dataset", datasets["dataset"][::-1], width=300)))


def add_dataset() -> None:
    forms.add_dataset()
    if "sample" not in set(datasets["dataset"]):
        start.offer_sample()


def relocate() -> None:
    with st.form("relocate"):
        dataset = st.selectbox("Dataset", datasets["dataset"])
        folder = forms.typed_path("Folder that holds its photos now")
        if st.form_submit_button("Point to photos", type="primary") and folder:
            st.success(" ".join(map(message, managing.relocate(store.dataset(dataset), folder))) or "Done.")


def annotate() -> None:
    run = store.run(st.selectbox("Run", runs["run"], width=300))
    with st.form(f"annotate-{run.id}"):
        group = st.text_input(
            "Seed group", run.edits.get("group", ""), help="Runs of one group get a mean and a spread."
        )
        caveat = st.text_input("Caveat", run.edits.get("caveat", ""), placeholder="tuned on this split")
        if st.form_submit_button("Save", type="primary"):
            managing.annotate(run, group=group, caveat=caveat)
            st.rerun()


def remove() -> None:
    choices = [*((name, False) for name in runs["run"]), *((name, True) for name in datasets["dataset"])]
    chosen = st.selectbox(
        "What to remove", choices, None, lambda own: f"{'Dataset' if own[1] else 'Run'}: {own[0]}", width=420
    )
    if chosen:
        removal = removing.plan_removal(store, chosen[0], dataset=chosen[1])
        st.warning(f"Remove {md(removal.description)}? This cannot be undone. Photos and source files stay.")
        if st.button("Yes, remove it", type="primary"):
            removal.carry_out()
            st.rerun()


actions = {
    "Add a dataset": (add_dataset, True),
    "Import predictions": (import_predictions, len(datasets)),
    "Point to photos": (relocate, len(datasets) and session.local()),
    "Group or caveat": (annotate, len(runs)),
    "Remove": (remove, session.local()),
}
parts.section("Change")
actions[
    parts.pills(
        "Action", "action", [name for name, (_, offered) in actions.items() if offered], label_visibility="collapsed"
    )
][0]()
