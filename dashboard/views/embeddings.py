"""A map of how alike the model finds the specimens."""

from importlib.util import find_spec

import streamlit as st

from core.errors import how_to_install
from core.handles import abilities, browsing
from core.handles.embeddings import Map
from dashboard import controls, downloads, later, parts, photo_dialog, screen, session
from dashboard.figures import embeddings as figures
from dashboard.gallery import gallery
from dashboard.text import md, message, words

view = session.view()
run = view.run
parts.heading(
    "Embeddings", "Specimens that the model finds alike lie close together. Draw a loop around some to see them.", run
)
chart = Map(run)
if len(chart) < 3:
    st.info("There are too few specimens here for a map.")
    st.stop()

ranks = chart.ranks
with st.container(horizontal=True, vertical_alignment="bottom"):
    own = [*ranks, *["band"] * abilities.has_bands(run), "outcome"]
    column = [view.by] if view.by and view.by not in own else []
    by = controls.pills("Colour by", "colour", [*own, *column], default=[*column, ranks[max(len(ranks) - 3, 0)]][0])
    if not chart.has_umap() and find_spec("umap") and session.writable():
        meaning = "UMAP keeps neighbours together, so clusters stand out. It takes up to a minute, once."
        if st.button("Lay out with UMAP", icon=":material/scatter_plot:", help=meaning):
            with session.shown_errors(), st.spinner("Laying out"):
                chart.has_umap(compute=True)
method = "UMAP" if chart.has_umap() else "the first two principal components"
rows, layout = chart.points(view.conf)
if rows.empty:
    st.info("No specimen passes these filters.")
    st.stop()

# A chart forgets its loop when its traces change, so the specimens are kept here, and marked on the next chart.
lasso = st.session_state.setdefault(f"_lasso-{browsing.identity(run)}", {"ids": [], "on": None, "cleared": 0})
key = f"map-{hash((run, method, by, view.conf, lasso['cleared']))}"
if lasso["on"] != key:
    lasso.update(on=key, marked=lasso["ids"])


def choose() -> None:
    lasso["ids"] = [point["customdata"][0] for point in st.session_state[key].selection.points]


groups = chart.groups(rows, by, column=by in column)
groups = groups.map(words) if by == "band" else groups
figure = figures.scatter(layout, rows, groups, by, ranks[-1], lasso["marked"], narrow=screen.is_narrow())
parts.chart(
    figure, key, named=downloads.stem(f"map-by-{by}"), on_select=choose, selection_mode=("lasso", "box", "points")
)
hint = "" if method == "UMAP" else " With UMAP, its clusters are also compared with the species."
hint += f" {message(how_to_install('embeddings'))}" if hint and not find_spec("umap") else ""
st.caption(f"{len(rows):,} specimens, laid out by {method}.{hint}")

with st.container():
    if len(chosen := rows[rows.index.isin(lasso["ids"])]):
        with st.container(horizontal=True, vertical_alignment="center"):
            parts.section(f"{len(chosen):,} chosen")
            cleared = {"ids": [], "cleared": lasso["cleared"] + 1}
            st.button("Clear", type="tertiary", icon=":material/close:", on_click=lasso.update, kwargs=cleared)
        gallery(run, chosen, key="lasso", size=12, reveal=True)

parts.section(f"How well it follows the taxonomy, on {md(view.split or 'all splits')}")
if view.band or view.taxon or view.where:
    st.caption("These figures are for the whole map, with the specimens that the filters hide.")
if row := later.result(Map.figures, chart, version=method):
    parts.figures(row, ["mantel_r", "mantel_p", *["ari", "nmi"] * (method == "UMAP")])
    st.caption("Mantel r is near 1 if relatives look alike to the model, and near 0 if kinship plays no part.")
photo_dialog.show_if_asked((run, view.conf))
