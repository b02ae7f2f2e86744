"""What a survey comes to: counts with intervals, by any column and over time, and thresholds."""

import streamlit as st

from core.handles import abilities, survey_design, survey_results
from dashboard import (
    controls,
    feedback,
    filters,
    parts,
    session,
    survey_counts,
    survey_rehearsal,
    survey_thresholds,
)
from dashboard.text import md, message

view = session.view()
run = survey_design.surveyed(view.run)
size = survey_design.size(run)
checked = f" The sample holds {size.drawn:,} of the {size.units:,} {size.plural}, and {size.checked:,} are checked."
parts.heading("Counts", md(f"Counts are of {size.what}.{checked * bool(size.drawn)}"), run)

tabs = {"Counts": survey_counts.by_taxon}
if survey_results.periods(run):
    tabs["Over time"] = survey_counts.over_time
counting = list(tabs)
tabs["Thresholds"] = survey_thresholds.show
if abilities.labelled(run):
    tabs["Rehearsal"] = survey_rehearsal.show
tab = controls.pills("Show", "tab", list(tabs), label_visibility="collapsed")
feedback.show()

if tab in counting:
    for caution in survey_results.cautions(run):
        st.warning(message(caution), icon=":material/warning:")
    if not size.checked:
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            st.markdown(
                "**These are the model's own counts, which may be far off.** "
                + ("Check the sample" if size.drawn else "Draw a small sample and check it")
                + ", and they are corrected and get intervals."
            )
            label = "Check the sample →" if size.drawn else "Draw a sample →"
            st.page_link("views/check.py", label=label, query_params=filters.linked())
tabs[tab](view, run)
