"""What a run takes for what: a ranked list and a matrix, either of which opens a pair's specimens or clips."""

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from core.handles import abilities, taxa
from core.handles.taxa import Taxa
from core.schema.taxonomy import Lineage
from dashboard import audio_card, controls, link, parts
from dashboard.components.matrix import NO_LABEL, matrix
from dashboard.gallery import gallery
from dashboard.text import md

_MOST_LISTED, _MOST_DRAWN = 200, 30
_ONLY_SOME = f" These are the {_MOST_DRAWN} taxa that are confused most often. Confusions with the others are left out."
_WORDS = {
    "taxon": ("Labelled as", "What your labels say."),
    "taken_for": ("Taken for", "The name that the model gives."),
    "specimens": ("Times", "How often that happens."),
    "share": ("Share of the label", "Out of all that happens to this label."),
    "trained": (
        "Label in training",
        "Whether it is in a training split. A model cannot give a name that it never saw.",
    ),
}
Cell = tuple[Lineage, Lineage]


def _in_url(path: Lineage) -> str:
    return "/".join(taxon or "?" for taxon in path) or "-"


def _open(cell: list[str]) -> None:
    link.change(true=cell[0], predicted=cell[1])


def show(own: Taxa, bar: DeltaGenerator, pooled: str, *, italic: bool) -> None:
    """`bar` is the row of controls, and `pooled` says which splits are taken together."""
    run, focus_slot = own.run, bar.container(width=260)
    with bar:
        guess = abilities.abstains(run) and not controls.toggle("Only the names that it reports", "reported")
    every = own.pairs(best_guess=guess)
    if every.empty:
        st.info("Nothing that is labelled passes these filters.")
        return
    with focus_slot:
        names = sorted({*every["taxon"].dropna(), *every["taken_for"].dropna()})
        focus = controls.select("Only those of", "of", names, optional=True, placeholder="Any taxon")
    pairs = every[every[["taxon", "taken_for"]].eq(focus).any(axis=1)] if focus else every
    nothing = NO_LABEL if abilities.on_clips(run) else "not found" if abilities.locates(run) else "not named"
    noun = "clip" if abilities.on_clips(run) else run.level if abilities.skips(run) else "specimen"
    st.caption(f"{pooled}Click a row or a cell to see its {md(noun)}s.{_how(own, guess)}")
    with st.container():
        if cell := _linked_cell(every):
            _show_cell(own, cell, guess, nothing)
    of = f"-of-{focus}" if focus else ""
    _show_list(own, pairs if focus else pairs[~pairs["right"]], nothing, italic, of)
    _show_matrix(own, pairs, cell, nothing, of)


def _how(own: Taxa, guess: bool) -> str:
    if abilities.on_clips(own.run):
        return " Where a clip may hold several labels, each missed one is paired with each wrong name there."
    said = " The classifier's best guess counts, even where it abstains." * guess
    each = f" Each missed taxon is paired with each wrong name on the same {md(own.run.level)}."
    said += each * abilities.skips(own.run)
    said += " Boxes on no specimen are not here, but under Errors." * abilities.locates(own.run)
    saved = own.conf is None and bool(own.run.taxon_confs) and not guess
    return said + f" All taxa are taken at {own.run.operating_conf:.3g} here, not at their saved confidences." * saved


def _show_list(own: Taxa, pairs: pd.DataFrame, nothing: str, italic: bool, of: str) -> None:
    labelled, given = pairs["taxon"].notna(), pairs["taken_for"].notna()
    pairs = pairs.assign(share=pairs["share"].where(labelled))
    if untrained := own.untrained():
        pairs["trained"] = pairs["taxon"].map(lambda name: "no" if name in untrained else "yes", na_action="ignore")
    kinds = {
        "names": ("Taken for another", labelled & given),
        "none": ("Not named" if nothing == NO_LABEL else nothing.capitalize(), ~given),
        "extra": ("Extra names", ~labelled & given),
    }
    kinds = {key: kind for key, kind in kinds.items() if kind[1].any()}
    if not pairs["right"].any() and len(kinds) > 1:
        counts = {key: (name, int(pairs.loc[rows, "specimens"].sum())) for key, (name, rows) in kinds.items()}
        listed = pairs[kinds[kind := controls.counted("pairs", counts)][1]]
        if kind == "extra":
            st.caption("These wrong names were given beside the right ones, or where nothing is labelled.")
    else:
        listed = pairs
    if pairs.empty:
        st.success("Every label here gets its right name.")
        return
    first, named = listed[:_MOST_LISTED], {"taxon": NO_LABEL, "taken_for": nothing}
    parts.table(
        first.fillna(named),
        columns=list(_WORDS),
        italic=list(named) if italic and first[list(named)].notna().all(axis=None) else list(named)[: int(italic)],
        words=_WORDS.__getitem__,
        links=[[_in_url(a), _in_url(b)] for a, b in zip(first["true"], first["predicted"], strict=True)],
        on_open=_open,
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        saved = pairs.filter(list(_WORDS)).rename(columns={"specimens": "times"})
        parts.download(saved, f"{own.rank_name}-confusions{of}")
        if len(listed) > len(first):
            st.caption(f"The {len(first)} commonest of {len(listed):,} pairs. The CSV has them all.")


def _show_matrix(own: Taxa, pairs: pd.DataFrame, cell: Cell | None, nothing: str, of: str) -> None:
    parts.section("Matrix")
    count, drawn, note = len({*pairs["true"], *pairs["predicted"]} - {()}), pairs, ""
    with st.container(horizontal=True, vertical_alignment="center"):
        if count > _MOST_DRAWN and not controls.toggle(f"Draw all {count:,} taxa", "all"):
            drawn, note = taxa.most_confused(pairs, _MOST_DRAWN), _ONLY_SOME
        parts.download(lambda: taxa.wide(pairs, NO_LABEL, nothing), f"{own.rank_name}-matrix{of}", "The matrix as CSV")
    st.caption(f"Blue cells are right names. The stronger a cell's colour, the larger its share of the row.{note}")
    matrix(drawn, own.run.ranks, nothing=nothing, opened=cell, on_open=lambda *paths: _open(list(map(_in_url, paths))))


def _linked_cell(pairs: pd.DataFrame) -> Cell | None:
    true, predicted = (
        {_in_url(path): path for path in pairs[key].unique()}.get(st.query_params.get(key, ""))
        for key in ("true", "predicted")
    )
    if true is not None and predicted is not None:
        return true, predicted
    if (asked := link.opened("true")) and asked == st.query_params.get("true"):
        link.unused("true", f"The link's cell, {md(asked)} as {md(link.opened('predicted'))}, is not in this table.")
    return None


def _show_cell(own: Taxa, cell: Cell, guess: bool, nothing: str) -> None:
    rows, (true, given) = own.cell(*cell, best_guess=guess), (md(path[-1]) if path else "" for path in cell)
    if not true:
        title = f"{given or 'Nothing'} named where no label was missed"
    elif not given:
        title = f"{true} {'given no label' if nothing == NO_LABEL else nothing}"
    else:
        title = f"{true} named correctly" if true == given else f"{true} taken for {given}"
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"**{title}**: {len(rows):,}", width="stretch")
            closed = {"true": None, "predicted": None}
            st.button("Close", type="tertiary", icon=":material/close:", on_click=link.change, kwargs=closed)
        if abilities.on_clips(own.run):
            _scroll_here(cell)
            audio_card.show_clips(own.run, rows)
        elif len(rows):
            gallery(own.run, rows, key="cell", size=12, reveal=True)


def _scroll_here(cell: Cell) -> None:
    """Once for each cell, since the browser runs a script again only when its text changes."""
    anchor = f"cell{abs(hash(cell))}"
    script = f"document.getElementById('{anchor}').scrollIntoView({{block: 'center'}})"
    st.html(f'<span id="{anchor}"></span><script>{script}</script>', unsafe_allow_javascript=True)
