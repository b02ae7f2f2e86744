"""What the workspace holds; adding to it, and taking from it."""

import streamlit as st

from core import TaxonlensError
from core.handles import intake
from dashboard import dataset_check, feedback, link, parts, removal, session, start
from dashboard.adding import flow, options
from dashboard.text import md, message

if flow.begun():
    flow.alone()
    st.stop()
workspace = session.workspace()
datasets, runs = workspace.datasets(), workspace.runs()
may_remove = session.writable() and session.local()
if datasets.empty and runs.empty and not workspace.problems():
    removal.outcome()
    start.welcome()
    if may_remove:
        removal.show_bin()
    st.stop()
parts.heading("Data", f"The workspace at {md(workspace.folder)}." if session.local() else "What this workspace holds.")
for problem in workspace.problems():
    st.warning(message(problem))
if session.writable():
    parts.section("Add data")
    with st.container():
        flow.show()
        if "sample" not in set(datasets["dataset"]):
            with st.expander("No data at hand?"):
                st.markdown("The sample has drawn camera-trap photos, beetles and sound, with models run on them.")
                start.offer_sample()
listed = {
    "Datasets": datasets if datasets["drawn"].any() else datasets.drop(columns="drawn"),
    "Runs": runs.drop(columns=["weights_sha256", "seconds"]).rename(columns={"operating_conf": "conf"}),
}
for title, table in listed.items():
    if len(table):
        parts.section(title)
        parts.table(table.assign(created=table["created"].str[:16].str.replace("T", " ")).dropna(axis=1, how="all"))


def check() -> None:
    if of_photos := datasets.loc[datasets["images"].notna(), "dataset"].tolist():
        with st.container(), session.shown_errors():
            dataset_check.show(of_photos[::-1])


if not session.writable():
    check()
    st.stop()


def relocate() -> None:
    with st.form("relocate"):
        dataset = st.selectbox("Dataset", datasets["dataset"])
        folder = st.text_input("Folder that holds its photos or recordings", placeholder="Paste its path")
        if st.form_submit_button("Point to files", type="primary"):
            try:
                account = map(options.plain, workspace.relocate(dataset, intake.pasted_path(folder)))
                st.success(message(" ".join([f"{dataset} now points to that folder.", *account])))
            except TaxonlensError as error:
                st.error(message(options.plain(error.args[0])))


def annotate() -> None:
    name = st.selectbox("Run", runs["run"], width=300)
    saved = runs.set_index("run").loc[name].fillna("")
    with st.form(f"annotate-{saved['created']}"):
        group = st.text_input("Seed group", saved["group"], help="Runs of one group get a mean and a spread.")
        caveat = st.text_input("Caveat", saved["caveat"], placeholder="tuned on this split")
        if st.form_submit_button("Save", type="primary"):
            workspace.annotate(name, group=group, caveat=caveat)
            feedback.confirm(f"Saved the group and the caveat of {name}.")
            st.rerun()


actions = {
    "Group or caveat": (annotate, len(runs)),
    "Point to files": (relocate, len(datasets) and session.local()),
    "Remove": (removal.remove, may_remove),
}
if st.query_params.get("action", "").startswith(("Add ", "Import ")):  # older links, to what now heads the page
    link.put("action", None)
if offered := [name for name, (_, applies) in actions.items() if applies]:
    parts.section("Change")
    action = parts.pills("Action", "action", offered, label_visibility="collapsed")
    with st.container():
        removal.outcome()
    with st.container(), session.shown_errors():
        actions[action][0]()
if may_remove:
    removal.show_bin()
check()
