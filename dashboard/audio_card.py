"""One clip: its spectrogram and player, and beside them what was asked, answered and made of the answer."""

from collections.abc import Mapping

import pandas as pd
import streamlit as st

from core import Run
from core.errors import TaxonlensError
from core.handles import clips
from dashboard import controls, palette, parts
from dashboard.figures.spectrogram import spectrogram
from dashboard.text import html, message

_COLOURS = {"right": palette.BLUE, "wrong": palette.VERMILION, "false alarm": palette.VERMILION, "missed": palette.PINK}
_LONGEST_TEXT, _CLIPS_A_PAGE = 2000, 6
_NO_SOUND = "No sound is linked. To hear these clips, score the file with `taxonlens audio score FILE --clips SOURCE`."
_STYLE = """<style>
dl.clip { display: grid; grid-template-columns: 6.5rem 1fr; gap: 0.2rem 0.6rem;
  margin: 0; padding: 0; font-size: 0.9rem; }
.clip dt { opacity: 0.7; font-weight: normal; overflow-wrap: anywhere; }
.clip dd { margin: 0; overflow-wrap: anywhere; }
.clip samp { white-space: pre-wrap; background: rgba(128, 128, 128, 0.15); border-radius: 3px; font-size: 0.85rem; }
.clip mark { color: inherit; padding: 0.05rem 0.5rem; border-radius: 4px; font-weight: 600; }
.clip hr { grid-column: 1 / -1; margin: 0.25rem 0; }
</style>"""


def show_clip(answers: Mapping[str, tuple[Run, int]]) -> None:
    """`answers` gives, under a heading, each run that answered this clip and the clip's number there."""
    rows = {heading: clips.clip(run, clip) for heading, (run, clip) in answers.items()}
    first = next(iter(rows.values()))
    lines = {
        "Clip": html(f"{first['clip_id']} ({first['component']})"),
        "Prompt": html(first["prompt"]),
        "Label": _label(first, "gold"),
    }
    body = _terms(lines) + "".join(
        "<hr>" * (len(rows) > 1) + _terms(_answer(heading, row)) for heading, row in rows.items()
    )
    heard = next((heading for heading, row in rows.items() if pd.notna(row["file"])), None)
    with st.container(border=True):
        left, right = (None, st.container()) if heard is None else st.columns([4, 5])
        right.html(f'{_STYLE}<dl class="clip">{body}</dl>')
        if left is not None and heard is not None:
            with left:
                _player(*answers[heard], remote=rows[heard]["remote"])


def show_clips(run: Run, rows: pd.DataFrame) -> None:
    """Some rows with a `clip`, a page at a time."""
    with st.container(horizontal=True, vertical_alignment="center"):
        page = controls.page_of(rows, _CLIPS_A_PAGE)["clip"].tolist()
        st.space("stretch")
        parts.download(rows, "clips", f"{len(rows):,} of {clips.count(run):,} clips as CSV")
    if pd.isna(clips.clip(run, page[0])["file"]):
        st.caption(_NO_SOUND)
    for clip in page:
        show_clip({"Outcome": (run, clip)})


def _terms(lines: Mapping[str, str]) -> str:
    return "".join(f"<dt>{html(term)}</dt><dd>{text}</dd>" for term, text in lines.items() if text)


def _label(row: pd.Series, column: str) -> str:
    if pd.isna(row[column]):
        return ""
    return f"<i>{html(row[column])}</i>" if row["component"].endswith("-sci") else html(row[column])


def _answer(heading: str, row: pd.Series) -> dict[str, str]:
    colour = palette.faint(_COLOURS.get(row["outcome"], palette.GREY), 0.3)
    verdict = f"CIDEr-D {row['cider_d']:.2f}" if row["outcome"] == "captioned" else row["outcome"].capitalize()
    verdict += f", SPICE {row['spice']:.2f}" if pd.notna(row["spice"]) else ""
    raw = "" if pd.isna(row["answer"]) else row["answer"][:_LONGEST_TEXT].replace("\n", "↵\n").removesuffix("\n")
    cut = " … (the export has the rest)" * (pd.notna(row["answer"]) and len(row["answer"]) > _LONGEST_TEXT)
    cleaned = f"CIDEr-D {row['cleaned_cider_d']:.2f}" if pd.notna(row["cider_d"]) else _label(row, "cleaned_mapped")
    return {
        heading: f'<mark style="background: {colour}">{verdict}</mark>',
        "Raw answer": f"<samp>{html(raw)}</samp>{cut}" if raw else "(none)",
        "Mapped to": _label(row, "mapped"),
        "Why": html((_words_apart(row) if row["outcome"] == "captioned" else row["reason"])[:_LONGEST_TEXT]),
        "Cleaned": (cleaned or "no label") if row["changed"] else "",
        "Misreadings": "<br>".join(map(html, row["quirks"])),
        "Top scores": html(" · ".join(f"{label} {score:.2f}" for label, score in row["top_scores"])),
    }


def _words_apart(row: pd.Series) -> str:
    said, meant = row["answer"].split(), row["gold"].split()
    apart = {
        "Lacks": [word for word in meant if word not in said],
        "Adds": [word for word in said if word not in meant],
    }
    return " — ".join(f"{how}: {' '.join(words)}" for how, words in apart.items() if words) or "It has the same words."


def _player(run: Run, clip: int, *, remote: bool) -> None:
    key = f"{run.name}-{clip}"
    meaning = "The clip's whole row group may be downloaded, which can be some hundreds of megabytes."
    if remote and not st.toggle("Fetch the sound from the Hub", key=f"fetch-{key}", help=meaning):
        return
    try:
        with st.spinner("Reading the clip"):
            sound = clips.heard(run, clip)
    except TaxonlensError as error:
        st.warning(message(error), icon=":material/volume_off:")
        return
    parts.chart(spectrogram(sound), f"spectrogram-{key}")
    st.audio(sound.wav, "audio/wav")
