"""The ways in which the official scorer misleads, and how many rows each touched."""

import pandas as pd

from core.benchmarks.beans_zero.components import DETECTION

# Each is also a true-or-false column of the `clips` table.
QUIRKS = {
    "tied": "Several labels were equally near. Sorted order decides here; officially, Python's hash seed does.",
    "map_order": "Official mAP depends on where these rows stand in the file. Here tied scores are grouped.",
    "none_cell": "A cell is None, NA or empty, which the official scorer cannot read from a CSV. Here it is text.",
    "forced": "An answer that is none of the labels was counted as the one whose spelling is nearest.",
    "refusal": "A refusal, a denial or an empty answer was counted as a label.",
    "prefix": "A time prefix such as '#0.00s - 10.00s#: ' was read as part of the answer.",
    "capitals": "Letter case kept an answer from the label that it names.",
    "joined_only": "A species here occurs only inside joined labels, so no answer can name it by itself.",
    "unknown_component": "The component has no task, so it is not scored. The official scorer skips it in silence.",
}
# For a user's own clips, to which no other scorer is applied.
OWN_QUIRKS = {name: words for name, words in QUIRKS.items() if name not in ("map_order", "none_cell")} | {
    "tied": "Several labels were equally near, and the first in sorted order was taken.",
    "unknown_component": "The component has no task, so it is not scored.",
}
# The quirks that the cleaned score undoes.
CLEANED = ("forced", "refusal", "prefix", "capitals", "joined_only")

# What pandas, and so the official scorer, reads from a CSV as a missing value.
MISSING_CELLS = [
    *("", "None", "NA", "N/A", "n/a", "<NA>", "NULL", "null", "NaN", "-NaN", "nan", "-nan"),
    *("#N/A", "#N/A N/A", "#NA", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"),
]


def order_matters(labels: pd.DataFrame, clips: int, task: str) -> bool:
    """Whether some label has a tie of 0/1 scores that holds both clips with it and clips without."""
    if task != DETECTION:
        return False
    sums = (
        labels.assign(found=labels["present"] & labels["named"]).groupby("label")[["present", "named", "found"]].sum()
    )
    missed = sums["present"] - sums["found"]
    among_named = (sums["found"] > 0) & (sums["found"] < sums["named"])
    return bool((among_named | ((missed > 0) & (missed < clips - sums["named"]))).any())


def count_quirks(clips: pd.DataFrame) -> pd.DataFrame:
    """By component and quirk, the rows `touched`, and those of them that the cleaned reading `changed`."""
    flags = clips[list(QUIRKS)]
    touched = flags.groupby(clips["component"], sort=False).sum().stack()
    changed = flags.mul(clips["changed"], axis=0).groupby(clips["component"], sort=False).sum().stack()
    table = pd.DataFrame({"touched": touched, "changed": changed}).rename_axis(["component", "quirk"]).reset_index()
    return table.astype({"quirk": "str", "touched": "int64", "changed": "int64"})
