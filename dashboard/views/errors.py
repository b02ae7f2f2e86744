"""A gallery of what a run got wrong, and right."""

import pandas as pd
import streamlit as st

from core.api import cases, glossary
from dashboard import palette, parts, photo_dialog, session
from dashboard.components.captions import kinship
from dashboard.components.gallery import gallery

view = session.view()
run, scope, conf = view.run, view.scope, view.conf
parts.heading("Errors", "Most confident first. Click a crop to see it on its photo.", run)

if run.kind == "classifier":
    specimens = cases.records(run, scope)
    groups = {outcome: specimens[specimens["outcome"] == outcome] for outcome in specimens["outcome"].cat.categories}
else:
    specimens = cases.specimens(run, scope, conf)
    groups = {
        "false_alarm": cases.unmatched(run, scope, conf),
        "missed": specimens[specimens["outcome"] == cases.MISSED],
    }
    if cases.tells_taxa_apart(run):
        groups["misnamed"] = specimens[specimens["outcome"] == cases.MISNAMED]
    groups["found"] = specimens[specimens["outcome"] != cases.MISSED]
    groups["ignored"] = cases.unmatched(run, scope, conf, ignored=True)

outcome = parts.counted("outcome", {key: (palette.OUTCOMES[key].label, len(rows)) for key, rows in groups.items()})
rows = groups[outcome]
causes, names = pd.Series(dtype=object), {}
if outcome in ("false_alarm", "missed"):
    causes, names = rows["cause"], {cause: glossary.label(cause) for cause in rows["cause"].cat.categories}
elif outcome == "misnamed" and run.kind == "detector":
    ranks = view.dataset.truth.tree.ranks
    causes, names = rows["distance"].astype(str), {str(n): kinship(ranks, n) for n in range(1, len(ranks) + 1)}
if len(causes) and len(names) > 1:
    counts = causes.value_counts()
    options = {"all": ("Any cause", len(rows))} | {
        key: (name, counts[key]) for key, name in names.items() if counts.get(key)
    }
    if (cause := parts.counted("cause", options)) != "all":
        rows = rows[causes == cause]
        st.caption(glossary.meaning(cause))

if rows.empty:
    st.info("There are none with these filters.")
else:
    rows = rows.sort_values("score", ascending=False, kind="stable") if "score" in rows else rows
    gallery(run, rows, key="errors", judging=True)
photo_dialog.show_if_asked((run, conf))
