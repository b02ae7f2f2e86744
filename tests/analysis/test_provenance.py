"""What a page or a report says of how a run was made."""

import pandas as pd
import pytest

from core.present import provenance


@pytest.mark.parametrize(
    ("note", "shown"),
    [
        (
            "No files. Scoring works without them; to see photos, pass --images.",
            "No files. Scoring works without them.",
        ),
        ("The groups are of 'site'. --group-by chooses another, or none.", "The groups are of 'site'."),
        ("Left out 2; pass --split to keep them. Read 3.", "Left out 2. Read 3."),
        ("Some are absent. To count them, use `taxonlens dataset add --unlabelled`.", None),
        ("Read a--b.csv; it has 3 rows. Left out 'c--d'.", None),
    ],
)
def test_a_note_keeps_its_facts_and_loses_its_advice_about_flags(note, shown):
    assert provenance.without_advice(note) == (shown or note)


def test_the_usual_thresholds_are_called_the_default():
    rows = [("settings.classifier.operating_point", "gallery", "0.90"), ("model", "gallery", None)]
    shown = provenance.differences(pd.DataFrame(rows, columns=["setting", "a", "b"], dtype=object))
    assert shown.to_numpy().tolist() == [[rows[0][0], "default", "0.90"], ["model", "gallery", None]]
