"""A wall's own pages: its elevation, its register, and a card for each crack."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from crackfly.groundstation.inspection.project import wall_name
from crackfly.groundstation.inspection.visit import Visit, read_visit
from crackfly.groundstation.mapping.result.crack_map import CrackMap
from crackfly.groundstation.mapping.result.register import Area, Crack, Register
from crackfly.groundstation.mapping.result.wording import greatest_width, mean_width, seen_share, verdict
from crackfly.groundstation.reports import phrases
from crackfly.groundstation.reports.backdrop import Backdrop
from crackfly.groundstation.reports.card_figure import card_figure
from crackfly.groundstation.reports.content.blocks import (
    Block,
    Card,
    Heading,
    Illustration,
    KeyFigures,
    Listing,
    Section,
    Words,
)
from crackfly.groundstation.reports.elevation import elevation, parts_of
from crackfly.groundstation.reports.facts import size_on_wall_mm2

_NAMES_A_FILE = re.compile(r"\w\.(png|jpe?g|hei[cf]|tiff?|yaml|csv|json)\b", re.IGNORECASE)


@dataclass(frozen=True)
class ReportedMovement:
    """What changed since the visit before, as comparing words it."""

    summary: str
    weight: int  # how many cracks are new or grown
    blocks: Sequence[Block] = ()
    method: str = ""


@dataclass(frozen=True)
class ReportedWall:
    crack_map: CrackMap
    name: str
    visit: Visit
    movement: ReportedMovement | None = None
    earlier_dates: Sequence[str] = field(default_factory=tuple)

    @classmethod
    def alone(cls, saved: CrackMap) -> "ReportedWall":
        name = wall_name(saved.inspection, saved.register.wall_name)
        return cls(saved, name, read_visit(saved.inspection))

    @property
    def register(self) -> Register:
        return self.crack_map.register

    @property
    def title(self) -> str:
        return f"{self.name} ({self.register.notice})" if self.visit.simulated else self.name


def wall_section(wall: ReportedWall, backdrop: Backdrop, number: int, most_cards: int | None) -> Section:
    register, anchor = wall.register, f"wall-{number}"
    worst = phrases.worst_first(register)
    carded = sorted(worst[:most_cards], key=lambda crack: crack.id)
    links = {crack.id: f"{anchor}-crack-{crack.id}" for crack in carded}
    blocks: list[Block] = [
        Words(_when(wall), "faint"),
        KeyFigures(
            [
                ("Cracks", str(len(worst))),
                ("Total length", phrases.length(sum(crack.length_mm for crack in worst))),
                widest_of(worst),
                ("Wall seen", seen_share(register)),
            ]
        ),
        Words(verdict(register), "lead"),
        Illustration(elevation(backdrop), f"{wall.name}, seen from the front."),
        *(Words(caution, "caution") for caution in _cautions(register)),
    ]
    for name, box_mm in parts_of(register).items():
        blocks.append(Illustration(elevation(backdrop, box_mm), f"Part {name}."))
    if worst:
        blocks += [Heading("Register of cracks"), _register(register.cracks, links)]
    for heading, areas in (
        ("Other defects", register.defects),
        ("Not wall, and not surveyed", register.not_wall),
    ):
        blocks += [Heading(heading), _areas(register, areas)] if areas else []
    if wall.movement:
        blocks += [Heading("What moved"), Words(wall.movement.summary), *wall.movement.blocks]
    if worst:
        blocks.append(
            Heading("Each crack" if len(carded) == len(worst) else f"The {len(carded)} worst cracks")
        )
    if len(carded) < len(worst):
        blocks.append(
            Words("The full report, which Export and “crackfly report” write, shows every crack.", "faint")
        )
    blocks += [_card(backdrop, crack, links[crack.id]) for crack in carded]
    return Section(anchor, wall.title, blocks)


def widest_of(cracks: Sequence[Crack]) -> tuple[str, str]:
    """A key figure, with its name."""
    widest = max(cracks, key=lambda crack: crack.width_max_mm, default=None)
    name = "Greatest width" + ", of a doubtful crack" * bool(widest and phrases.needs_a_look(widest))
    return name, greatest_width(widest) if widest else "none"


def _when(wall: ReportedWall) -> str:
    date = f" on {phrases.day(wall.visit.date)}" if wall.visit.date else " (date not recorded)"
    earlier = f" Earlier visits: {'; '.join(wall.earlier_dates)}." if wall.earlier_dates else ""
    return (
        f"{phrases.extent(wall.register.wall_size_mm)}, inspected {phrases.means(wall.visit)}{date}.{earlier}"
    )


def _cautions(register: Register) -> list[str]:
    """Those that name files are for the appendix alone."""
    plain = [caution for caution in register.cautions if not _NAMES_A_FILE.search(caution)]
    if technical := len(register.cautions) - len(plain):
        plain.append(f"Appendix B gives {phrases.counted(technical, 'technical limit')} of this survey.")
    if count := len(register.unmatched_reviews):
        plain.append(
            f"{count} of the inspector's edits could not be applied to this map. Appendix B lists them."
        )
    return plain


def _register(cracks: Sequence[Crack], links: dict[int, str]) -> Listing:
    shares = {"No.": 6, "Along, up": 14, "Length": 9, "Mean width": 19, "Greatest width": 19, "Class": 21}
    rows = [
        (
            str(crack.id),
            "{:z.2f}, {:z.2f} m".format(*np.divide(crack.widest_at_mm, 1000)),
            phrases.length(crack.length_mm),
            mean_width(crack),
            greatest_width(crack),
            phrases.class_name(crack),
            "\n".join([phrases.review_state(crack), *phrases.marks(crack)]),
        )
        for crack in cracks
    ]
    return Listing(shares | {"Review": 14}, rows, [links.get(crack.id) for crack in cracks])


def _areas(register: Register, areas: Sequence[Area]) -> Listing:
    def row(area: Area) -> tuple[str, ...]:
        corners = np.clip(area.outline_mm, 0, register.wall_size_mm)
        u, v = (corners.min(axis=0) + corners.max(axis=0)) / 2
        return (
            f"A{area.id}" if area.id else "",
            area.name,
            phrases.place((u, v)),
            phrases.extent(np.ptp(corners, axis=0)),
            phrases.area(size_on_wall_mm2(area, register)),
            area.note,
        )

    shares = {"No.": 6, "What": 20, "Middle": 22, "Width × height": 15, "Area": 10, "Note": 29}
    columns = zip(shares, zip(*map(row, areas), strict=True), strict=True)
    filled = {heading: cells for heading, cells in columns if any(cells)}
    return Listing({heading: shares[heading] for heading in filled}, list(zip(*filled.values(), strict=True)))


def _card(backdrop: Backdrop, crack: Crack, anchor: str) -> Card:
    facts = [
        ("Length", phrases.length(crack.length_mm)),
        ("Mean width", mean_width(crack)),
        ("Greatest width", greatest_width(crack)),
        ("Widest place", phrases.place(crack.widest_at_mm)),
        ("Course", phrases.direction(crack)),
    ]
    extras: list[Words | Listing] = [Words(" ".join(remarks))] if (remarks := phrases.remarks(crack)) else []
    if crack.gauge_readings:
        rows = [
            (phrases.place(each.at_mm), f"{each.width_mm:g} mm", phrases.small_size(each.ours_mm or 0))
            for each in crack.gauge_readings
        ]
        extras.append(Listing({"Gauge reading at": 1, "By gauge": 1, "From the pictures alone": 1}, rows))
    if crack.note:
        extras.append(Words(crack.note, "quote"))
    title = f"Crack {crack.id}" + ("" if crack.kind == "crack" else f": {crack.kind}")
    tag = f"Class {phrases.class_name(crack)}  ·  {phrases.review_state(crack)}"
    return Card(anchor, title, tag, card_figure(backdrop, crack), facts, extras)
