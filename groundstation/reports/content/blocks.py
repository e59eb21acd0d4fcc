"""The parts that a report is made of. All their text is plain."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from crackfly.base.charts import Chart

Facts = Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Words:
    text: str
    tone: Literal["plain", "lead", "faint", "caution", "quote"] = "plain"


@dataclass(frozen=True)
class Bullets:
    lines: Sequence[str]


@dataclass(frozen=True)
class KeyFigures:
    facts: Facts


@dataclass(frozen=True)
class FactTable:
    facts: Facts


@dataclass(frozen=True)
class Listing:
    shares: Mapping[str, float]  # of the width, by heading
    rows: Sequence[Sequence[str]]
    links: Sequence[str | None] = ()  # for each row, the anchor that its first cell leads to


@dataclass(frozen=True)
class Illustration:
    chart: Chart
    caption: str


@dataclass(frozen=True)
class Flicker:
    """Charts that lie exactly over each other, to switch between. Paper has no use for it."""

    charts: dict[str, Chart]


@dataclass(frozen=True)
class Card:
    anchor: str
    title: str
    tag: str
    chart: Chart
    facts: Facts
    extras: Sequence[Words | Listing]


@dataclass(frozen=True)
class SignOff:
    inspector: str


Block = Heading | Words | Bullets | KeyFigures | FactTable | Listing | Illustration | Flicker | Card | SignOff


@dataclass(frozen=True)
class Section:
    """It begins on a new page, and has a line in the contents."""

    anchor: str
    title: str
    blocks: Sequence[Block]
    is_one_page: bool = False


@dataclass(frozen=True)
class Report:
    title: str
    subject: str  # the building, or the wall
    address: str
    company: str
    inspector: str
    reference: str  # for the foot of each page
    job: Facts
    logo_png: bytes | None
    draw_cover: Callable[[], Chart]
    warning: str  # for every page
    guide: Sequence[Block]
    sections: Sequence[Section]
