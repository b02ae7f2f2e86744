"""The one place where names from users' files are made safe for Markdown and for Plotly."""

import html as markup
import re

import pandas as pd

from core.present.rendering import cell
from core.schema.scope import SIZE

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Links, emoji and icons are found after escapes are read, so a word joiner has to break them up.
_LIVE = re.compile(r"(?<=:)(?=//|[\w/+-]+:)|(?<=\bwww)(?=\.)|(?<=\w@)(?=\w)", re.IGNORECASE)
_RANGE = re.compile(r"(-?\d+(?:\.\d+)?)?\.\.(-?\d+(?:\.\d+)?)?")
_ITALIC_RANKS = ("genus", "subgenus", "species", "subspecies")


def md(value: object) -> str:
    """Literal in anything that Streamlit reads as Markdown: labels, captions, alerts, options and metrics."""
    return _PUNCTUATION.sub(r"\\\g<0>", _LIVE.sub("\u2060", " ".join(str(value).split())))


def message(value: object) -> str:
    """One of our own sentences, which may quote users' names. `Commands` and `--flags` stay code."""
    parts = re.split(r"(`(?:taxonlens|uv pip |--[a-z]|[^`\n]* -m pip )[^`\n]*`)", str(value))
    return " ".join(part if n % 2 else md(part) for n, part in enumerate(parts))


def html(value: object) -> str:
    """Literal in Plotly's titles, ticks, legends and hover text."""
    return markup.escape(str(value), quote=False).replace("%{", "%&#123;")


def is_italic(rank: str) -> bool:
    return rank.lower() in _ITALIC_RANKS


def taxon_html(name: str, rank: str) -> str:
    text = html(name or f"no {rank}")
    return f"<i>{text}</i>" if name and is_italic(rank) else text


def words(key: str) -> str:
    return key.replace("_", " ")


def slice_name(column: str, name: str) -> str:
    """A band or a range of numbers, such as `10..20`, in words. Any other value stays as it is."""
    if column == "band":
        return words(name)
    if not (ends := _RANGE.fullmatch(name)) or name == "..":
        return name
    (low, high), unit = ends.groups(), " pixels" * (column == SIZE)
    return f"{low} to {high}{unit}" if low and high else f"< {high}{unit}" if high else f"{low}{unit} or more"


def number(value: float, *, whole: bool = False) -> str:
    return f"{int(value):,}" if whole else cell(float(value))


def interval(low: float | None, high: float | None) -> str:
    """A dash between the two would be taken for a minus where there are minuses."""
    if low is None or high is None or pd.isna(low) or pd.isna(high):
        return ""
    return f"{low:.2f}{' to ' if low < 0 else '–'}{high:.2f}"
