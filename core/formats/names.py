"""Find a taxon's name among others that may be spelled a little differently, but only where one reading exists."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable

_PARTICLES = r"(?:(?:de|del|van|von|der|den|du|le|la|da|di)\s+|d')*"
_WORD = r"[^\W\d_]"
_AUTHOR = rf"{_PARTICLES}[A-ZÀ-ÖØ-ÞČŠŽŘŁ](?:{_WORD}|[.'’-])+"
_AUTHORS = rf"{_AUTHOR}(?:(?:,? (?:&|and|et|ex|in) |, | ){_AUTHOR}){{0,8}}(?: et al\.?)?"
_YEAR = r",? ?(?:1[789]|20)\d\d"
_CITATION = rf"(?:\({_AUTHORS}(?:{_YEAR})?\)(?: {_AUTHORS}(?:{_YEAR})?)?|{_AUTHORS}(?:{_YEAR})?)"
_QUALIFIER = r"(?:sp|spp|cf|aff|nr|var|type|morph|group|form)\b"
_AFTER_SPECIES = re.compile(rf"({_WORD}+(?: (?!{_QUALIFIER})[a-zë-]{{3,}}){{1,2}}?),? {_CITATION}")
_AFTER_GENUS = re.compile(rf"({_WORD}+) \(?{_AUTHORS}{_YEAR}\)?")
_LONGEST = 200


def tidy(name: str) -> str:
    """The name without differences that nobody can see: stray or no-break spaces, and accents stored apart."""
    return " ".join(unicodedata.normalize("NFC", name).replace("\u200b", "").split())


def _spaced(name: str) -> str:
    return tidy(unicodedata.normalize("NFKC", name).replace("_", " "))


def folded(name: str) -> str:
    return _spaced(name).casefold()


def without_period(name: str) -> str:
    """The folded name without a stray period at its end."""
    return folded(name).rstrip(". ")


def one_spelling(names: Iterable[str]) -> dict[str, str]:
    """For each name, the commonest of those that differ from it only in letter case, spacing or a final period."""
    counts = Counter(names)
    first: dict[str, str] = {}
    return {
        name: first.setdefault(without_period(name), name)
        for name in sorted(counts, key=lambda name: (name.endswith("."), -counts[name], not name.istitle()))
    }


def without_authority(name: str) -> str:
    """`Ips typographus (Linnaeus, 1758)` is `Ips typographus`; `Ips sp. A` and `Great Tit` stay whole."""
    name = _spaced(name)
    found = len(name) <= _LONGEST and (_AFTER_SPECIES.fullmatch(name) or _AFTER_GENUS.fullmatch(name))
    return found[1] if found else name


class NameIndex:
    """Tries the exact name, then overlooks spaces and underscores, then letter case, an authority, a final period."""

    def __init__(self, names: Iterable[str]) -> None:
        self._exact: dict[str, list[int]] = defaultdict(list)
        self._spaced: dict[str, list[int]] = defaultdict(list)
        self._folded: dict[str, list[int]] = defaultdict(list)
        self._bare: dict[str, list[int]] = defaultdict(list)
        self._undotted: dict[str, list[int]] = defaultdict(list)
        for n, name in enumerate(names):
            self._exact[name].append(n)
            self._spaced[_spaced(name)].append(n)
            self._folded[folded(name)].append(n)
            self._bare[without_authority(name).casefold()].append(n)
            self._undotted[without_period(name)].append(n)

    def candidates(self, name: str) -> list[int]:
        """Positions of the closest spellings. Two names that both carry an authority must carry the same one."""
        return (
            self._exact.get(name)
            or self._spaced.get(_spaced(name))
            or self._folded.get(folded(name))
            or self._folded.get(without_authority(name).casefold())
            or self._bare.get(folded(name))
            or self._undotted.get(without_period(name), [])
        )

    def find(self, name: str) -> int:
        """The position of the only reading, or -1."""
        candidates = self.candidates(name)
        return candidates[0] if len(candidates) == 1 else -1
