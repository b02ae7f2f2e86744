"""One thing that can be said of a run, and how its figures are put in words."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from core.schema.figures import Estimate

NEXT = "Next step"


@dataclass(frozen=True)
class Pointer:
    """The way to some evidence: a page with the parameters that it adds to the filters, and a command line.

    `slice` is a column and a value to which the page's conditions are narrowed.
    """

    label: str
    page: str
    parameters: Mapping[str, str | None] = field(default_factory=dict, hash=False)
    command: str = ""
    slice: tuple[str, str] | None = None


@dataclass(frozen=True)
class Conclusion:
    """`headline` answers the `topic` by itself, and `detail` backs it. `italic` are the scientific names in them."""

    topic: str
    headline: str
    detail: str
    evidence: Sequence[Pointer] = ()
    italic: Sequence[str] = ()

    @property
    def is_step(self) -> bool:
        """Whether it says what to do, and not what was found."""
        return self.topic == NEXT

    def spans(self, text: str) -> list[tuple[str, bool]]:
        """The parts of its headline or its detail, each with whether it is set in italics."""
        if not (names := sorted(filter(None, self.italic), key=len, reverse=True)):
            return [(text, False)] * bool(text)
        parts = re.split(rf"(?<!\w)({'|'.join(map(re.escape, names))})(?!\w)", text)
        return [(part, n % 2 == 1) for n, part in enumerate(parts) if part]


class Conclusions(NamedTuple):
    """`basis` says what they rest on, which is one `split` where there are labels, and how far it can be trusted.

    Up to so many as are `awaited` may still follow.
    """

    split: str | None
    basis: str
    found: Sequence[Conclusion]
    awaited: int = 0


def percent(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    if 0 < share < 0.0005 or 0.9995 <= share < 1:
        return "under 0.1%" if share < 0.5 else "over 99.9%"
    return f"{share:.1%}" if 0 < share < 0.0095 or 0.99 < share < 1 else f"{share:,.0%}"


def is_bounded(own: Estimate) -> bool:
    return math.isfinite(own.low) and math.isfinite(own.high)


def span(own: Estimate) -> str:
    return f"{percent(own.low)} to {percent(own.high)}"


def complement(own: Estimate) -> Estimate:
    return own._replace(value=1 - own.value, low=1 - own.high, high=1 - own.low)


def amount(value: float) -> str:
    """To two digits, or whole."""
    return f"{value:,.0f}" if value >= 9.95 else f"{value:.2g}" if value >= 0.001 else "under 0.001" if value else "0"


def listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))
