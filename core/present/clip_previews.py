"""What a file of answers for short clips holds, before any of it is stored. `clips` is that table of an audio run."""

import numpy as np
import pandas as pd

from core.audio.sound import Sound
from core.audio.sources import read_sounds
from core.benchmarks.beans_zero.components import clip_seconds
from core.present import excerpts
from core.present.preview_pictures import CARDS, SPECTROGRAM, Card

_ROWS, _LONGEST = 5, 120


def counts(clips: pd.DataFrame) -> dict[str, str]:
    scored, total = int(clips["task"].notna().sum()), len(clips)
    found, sets = {"Clips": f"{scored:,}" + f" of {total:,}" * (scored < total)}, clips["component"].nunique()
    return found | ({"Components": f"{sets:,}"} if sets > 1 else {})


def components(rows: pd.DataFrame) -> pd.DataFrame:
    """`rows` is the run's table of them."""
    return pd.DataFrame(
        {"Component": rows["component"], "Task": rows["task"].fillna("not scored"), "Clips": rows["clips"]}
    )


def _in_turn(clips: pd.DataFrame) -> pd.DataFrame:
    """One of each label before a second of any, and the components by turns."""
    repeats = clips.groupby(["component", "gold"]).cumcount()
    places = clips.groupby(["component", repeats]).cumcount()
    return clips.iloc[np.lexsort((places, repeats))]


def _short(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _LONGEST else f"{line[:_LONGEST]}…"


def examples(clips: pd.DataFrame) -> pd.DataFrame:
    rows = _in_turn(clips).head(_ROWS)
    words = {"component": "Component", "gold": "Labelled", "answer": "The model says", "mapped": "Scored as"}
    return rows[list(words)].fillna("").map(_short).rename(columns=words)


def cards(clips: pd.DataFrame, turn: int = 0) -> list[Card]:
    """Of the clips whose sound is at hand. Each `turn` gives other ones."""
    heard = _in_turn(clips[clips["file"].notna()])
    rows = heard.iloc[np.roll(np.arange(len(heard)), -CARDS * turn)[:CARDS]]
    sounds = read_sounds(rows, {name: clip_seconds(name) for name in rows["component"]})
    return [
        Card(
            f"{row['component']}: {row['clip_id']}",
            (0, 0, *SPECTROGRAM),
            excerpts.pictured(sound, 0)["jpeg"],
            labelled=[_short(row["gold"])],
            said=[_short(row["answer"])],
        )
        for row, sound in zip(rows.to_dict("records"), sounds, strict=True)
        if isinstance(sound, Sound)
    ]
