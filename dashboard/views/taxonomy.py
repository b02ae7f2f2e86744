"""On which taxa a run fails."""

import streamlit as st

from core.api import cases, glossary, metrics, taxa
from dashboard import parts, photo_dialog, session
from dashboard.components.gallery import gallery
from dashboard.figures import taxonomy as figures
from dashboard.text import is_italic, md

view = session.view()
run, scope, conf = view.run, view.scope, view.conf
parts.heading("Taxonomy", "Where in the tree the run does well, and what it takes for what.", run)
named = taxa.named(run, scope, conf)
if named.rows.empty:
    st.info("No specimen passes these filters.")
    st.stop()
species = taxa.species(run, scope, conf)
names_taxa = run.kind == "classifier" or cases.tells_taxa_apart(run)


def metric() -> str:
    return parts.pills("Figure", "figure", list(species.columns[4:]), glossary.label)


def show_tree() -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = metric()
        by_count = st.toggle("Size by specimens", key="by_count", bind="query-params")
    st.caption(f"{md(glossary.meaning(chosen))} Click a taxon to zoom in, and the centre to go back.")
    parts.chart(figures.sunburst(taxa.tree(run, scope, conf, chosen), named.ranks, chosen, equal=not by_count), "tree")


def in_url(path: tuple[str, ...]) -> str:
    return "/".join(taxon or "?" for taxon in path) or "-"


def show_confusions() -> None:
    ranks = list(named.ranks)
    # The lowest rank that still fits a screen comes first.
    first = max((n for n in range(len(ranks)) if len({path[: n + 1] for path in named.true}) <= 70), default=0)
    rank = parts.pills("Rank", "rank", ranks, default=ranks[first])
    table = named.confusions(ranks.index(rank) + 1)
    key = f"confusions-{hash((run, scope, conf, rank))}"

    def open_cell() -> None:
        for point in st.session_state[key].selection.points:
            cell = table.iloc[point["point_index"]]
            st.query_params.update(true=in_url(cell["true"]), predicted=in_url(cell["predicted"]))

    paths = table[["true", "predicted"]].map(in_url)
    asked = table[
        (paths["true"] == st.query_params.get("true")) & (paths["predicted"] == st.query_params.get("predicted"))
    ]
    st.caption("Shaded by each row's share. Click a cell to see its specimens.")
    for true, predicted, count in asked[:1].itertuples(index=False):
        pair = f"{md(true[-1])} " + (f"taken for {md(predicted[-1])}" if predicted else "not found")
        with st.container(border=True):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.markdown(f"**{pair}**: {count:,}", width="stretch")
                st.button(
                    "Close", type="tertiary", icon=":material/close:", on_click=lambda: st.query_params.update(true="")
                )
            gallery(run, named.cell(true, predicted), key="cell", size=8)
    parts.chart(figures.confusion(table, ranks), key, on_select=open_cell, selection_mode="points")


def show_species() -> None:
    if species["training_images"].any():
        parts.chart(figures.against_training(species, metric(), named.ranks[-1]), "training")
    else:
        st.caption("The dataset has no training split, so there are no training counts to set these against.")
    table = species.dropna(axis=1, how="all").sort_values(species.columns[4], kind="stable")
    parts.table(table, italic=["taxon"] if is_italic(named.ranks[-1]) else [])
    parts.download(table, "species")


def show_bands() -> None:
    table = metrics.by_band(run, scope, conf)
    accuracies = [f"{rank}_accuracy" for rank in named.ranks if names_taxa]
    keys = (
        ["agnostic_ap", "recall", *accuracies]
        if run.kind == "detector"
        else [*accuracies, "over_commit", "right_depth_and_taxon"]
    )
    repeated = table["band"].duplicated(keep=False)
    parts.chart(
        figures.bands(table.assign(band=table["band"].mask(repeated, table["band"] + ", " + table["split"])), keys),
        "bands",
    )
    parts.table(table[["split", "band", "specimens", *keys, "small_sample"]])


views = {"Tree": show_tree, "Confusions": show_confusions, "Species": show_species, "Bands": show_bands}
offered = [
    name
    for name in views
    if (name != "Confusions" or names_taxa) and (name != "Bands" or species["band"].notna().any())
]
views[parts.pills("Show", "show", offered, label_visibility="collapsed")]()
photo_dialog.show_if_asked((run, conf))
