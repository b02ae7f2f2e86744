"""On which taxa a run fails."""

from functools import partial

import pandas as pd
import streamlit as st

from core import Metric
from core.handles import abilities, browsing, ecology, taxa
from core.handles.taxa import Taxa
from core.schema import glossary
from core.schema.tables import TRAIN
from core.schema.taxonomy import TRAINED
from dashboard import confusions, controls, filters, later, link, parts, photo_dialog, screen, session
from dashboard.ecology import show_activity, show_calibration, show_sites
from dashboard.figure_choice import figure_choice
from dashboard.figures import taxonomy as figures
from dashboard.text import is_italic, md

_OF_TRAINING = ("Training counts", "Species")

view = session.view()
run, ranks = view.run, view.run.ranks
conf = None if view.conf == run.operating_conf else view.conf_for(run)
parts.heading("Taxonomy", "How well the run does on each taxon, and what it takes for what.", run)
bar = st.container(horizontal=True, vertical_alignment="bottom")
names_taxa, on_photos = abilities.tells_taxa_apart(run), abilities.on_photos(run)
together = f"On {md(', '.join(run.splits))} together. " * (on_photos and len(run.splits) > 1)


def metric(key: str) -> Metric:
    """Beside a taxon's name, a bare "Recall" would be taken for the recall of that name."""
    return glossary.ANY_NAME[key] if key == "recall" else run.metric(key)


def chosen_taxa() -> Taxa:
    """Components have labels of their own, so they are shown one at a time."""
    splits = [] if taxa.pools_splits(run) else taxa.splits_with_taxa(run)
    if not (splits or taxa.pools_splits(run)):
        st.info("No clip here holds a label. Choose another component, or another run.")
        st.stop()
    with bar:
        rank = controls.pills("Rank", "rank", ranks, default=ranks[-1])
        split = controls.select("Labels of", "part", splits, width=260) if len(splits) > 1 else next(iter(splits), None)
    return Taxa(run.within(split=split), conf, rank)


def is_latin(own: Taxa) -> bool:
    return is_italic(own.rank) if on_photos else own.run.splits[0].endswith("-sci")


def basis(*, pooled: bool = True) -> str:
    """The splits and the confidences that the figures are for."""
    said = together * pooled
    if not abilities.takes_confidence(run):
        return said
    if not (saved := len(run.taxon_confs)):
        return f"{said}At confidence {view.conf:.3g}. "
    if conf is not None:
        return f"{said}At confidence {conf:.3g}. The taxa's saved confidences apply only at the run's own. "
    count = f"{saved:,} {'taxon, which is' if saved == 1 else 'taxa, which are'}"
    return f"{said}At confidence {view.conf:.3g}, except for {count} taken at the confidence saved for each. "


def show_table() -> None:
    later.part(partial(draw_table, chosen_taxa()))


def draw_table(own: Taxa) -> None:
    version = browsing.saved_settings(run)
    rows, columns = later.result(Taxa.table, own, True, version=version) or own.table()
    if rows.empty:
        st.info("Nothing that is labelled or named passes these filters.")
        return
    said = "The run gives no names, so these say only what it finds. " * (not own.judges_names)
    said += "An answer that stops at a higher rank counts as missed, not as wrong. " * abilities.abstains(run)
    if own.judges_names and 0 < (unseen := rows["taxon"].isin(own.untrained()).sum()) < len(rows):
        said += (
            f"The last {unseen:,} of these {len(rows):,} are in no training split. The names given to them count "
            "against the others' precision, unless you choose a split without them. "
        )
    said += "The small numbers are 95% intervals. " * bool(rows.filter(regex="_low$").notna().any(axis=None))
    said += "Click a heading to sort"
    st.caption(basis() + said + (", and a row for its confusions." if names_taxa else "."))

    def open_taxon(name: str) -> None:
        link.change(show="Confusions", of=name, reported="true" if abilities.abstains(run) else None)

    times = rows.get("times_taken", pd.Series(0, rows.index)).map(" ({:,})".format)
    parts.table(
        rows.assign(taken_for=rows["taken_for"].astype("str") + times) if "taken_for" in columns else rows,
        columns=columns,
        metric=own.metric,
        italic=["taxon", "taken_for"] if is_latin(own) else [],
        links=rows["taxon"].tolist() if names_taxa else None,
        on_open=open_taxon,
    )
    parts.download(lambda: own.table(True)[0], f"by-{own.rank_name}")


def show_confusions() -> None:
    own = chosen_taxa()
    confusions.show(own, bar, together, italic=is_latin(own))


def species_and_figure() -> tuple[pd.DataFrame, list[str], str]:
    if (species := taxa.species(run, conf)).empty:
        st.info("No specimen passes these filters.")
        st.stop()
    keys = [key for key in species if key not in (*taxa.FACTS, "named")]
    with bar:
        return species, keys, figure_choice(keys, metric)


def show_tree() -> None:
    species, _, key = species_and_figure()
    chart, notes = st.columns([3, 1])
    with notes:
        st.caption(f"{md(metric(key).meaning)} {basis()}")
        st.caption(f"A higher taxon sums up its labelled {md(ranks[-1])}. The table judges names at a higher rank.")
        unseen = species["band"].notna() & (species["band"] != TRAINED)
        if key not in ("recall", "over_commit", "mean_depth", "right_depth_and_taxon") and unseen.any():
            st.caption(
                f"{unseen.sum():,} of these {len(species):,} taxa are in no training split. A model that "
                "never saw them cannot name them."
            )
        st.caption("Click a taxon to zoom in, and the centre to go back.")
        by_count = controls.toggle("Size by specimens", "by_count")
    with chart:
        totals = taxa.totals(species, key)
        parts.chart(figures.sunburst(totals, ranks, metric(key), equal=not by_count, small=screen.is_narrow()), "tree")


def show_training() -> None:
    species, keys, key = species_and_figure()
    table = species[[*taxa.FACTS[1:], *keys]].dropna(axis=1, how="all")
    table = table.sort_values(key, kind="stable") if key in table else table
    if species["training_images"].any():
        st.caption(f"{basis()}A larger dot has more specimens.")
        parts.chart(figures.against_training(species, metric(key), ranks[-1]), "training")
    else:
        st.caption(f"{basis()}None of these is in a training split, so there are no training counts.")
        table = table.drop(columns="training_images")
    parts.table(table, italic=["taxon"] if is_italic(ranks[-1]) else [], metric=metric)
    parts.download(table.rename(columns={"recall": "recall_any_name"}), "training-counts")


def show_bands() -> None:
    table = run.metrics(view.conf, by="band").to_pandas()
    if table.empty:
        st.info("No specimen passes these filters.")
        return
    naming = ["named_recall", *(f"{rank}_accuracy" for rank in ranks)] if names_taxa else []
    finding, depth = ["agnostic_ap", "recall"], ["over_commit", "right_depth_and_taxon"]
    keys = [key for key in (*finding, *naming, *depth) if key in table]
    repeated = table["band"].duplicated(keep=False)
    named = table.assign(band=table["band"].mask(repeated, table["band"] + ", " + table["split"]))
    st.caption(f"{basis(pooled=False)}{filters.about_bands(run)}")
    parts.chart(figures.bands(named, list(map(metric, keys)), narrow=screen.is_narrow()), "bands")
    parts.table(table[["split", "band", "specimens", *keys, "small_sample"]], metric=metric)


has_training = view.dataset is not None and TRAIN in view.dataset.roles.values()
views = {
    "Table": (show_table, True),
    "Confusions": (show_confusions, names_taxa or not on_photos),
    "Sites": (lambda: show_sites(chosen_taxa(), basis(pooled=False)), on_photos and ecology.site_column(run)),
    "Activity": (lambda: show_activity(chosen_taxa(), basis(pooled=False)), on_photos and ecology.has_hours(run)),
    "Calibration": (lambda: show_calibration(run, view.conf), abilities.skips(run) and names_taxa),
    "Tree": (show_tree, len(ranks) > 1),
    "Training counts": (show_training, on_photos and (has_training or st.query_params.get("show") in _OF_TRAINING)),
    "Bands": (show_bands, abilities.has_bands(run)),
}
# Links may call the training counts "Species", and may leave out that they are of the tree.
if st.query_params.get("show") == "Species":
    link.put("show", "Training counts")
elif "show" not in st.query_params and len(ranks) > 1 and (link.opened("figure") or link.opened("by_count")):
    link.put("show", "Tree")
with bar:
    shown = controls.pills("Show", "show", [name for name in views if views[name][1]])
if shown not in ("Tree", "Training counts"):
    for parameter in ("figure", "by_count"):
        link.put(parameter, None)
if shown != "Confusions":
    for parameter in ("of", "true", "predicted"):
        link.put(parameter, None)
views[shown][0]()
if on_photos:
    if len(ranks) == 1 and names_taxa and shown == "Table":
        st.caption("For a tree, and results by genus or family, give a taxonomy when you add the dataset.")
    photo_dialog.show_if_asked((run, view.conf))
