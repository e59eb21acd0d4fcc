"""The one page that a client reads."""

import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence

from crackfly.groundstation.inspection.project import JobDetails
from crackfly.groundstation.mapping.result.areas import union_of
from crackfly.groundstation.mapping.result.register import Register
from crackfly.groundstation.mapping.result.wording import greatest_width, seen_share
from crackfly.groundstation.reports import phrases
from crackfly.groundstation.reports.content.blocks import (
    Block,
    Bullets,
    Card,
    Heading,
    Illustration,
    KeyFigures,
    Listing,
    Section,
    SignOff,
    Words,
)
from crackfly.groundstation.reports.content.walls import ReportedWall, widest_of

MOST_WALLS, MOST_CRACKS, MOST_POINTS = 5, 5, 3
ROOM_FOR_A_PICTURE = 4  # lines about the walls
LONGEST_CONCLUSIONS, MOST_LINES = 700, 6  # more get a section of their own
WITHOUT_SIMULATED = "These figures, and the worst cracks below, leave out the simulated walls."


def summary_sections(
    walls: Sequence[ReportedWall], unvisited: Sequence[str], job: JobDetails, cards: Mapping[str, Card]
) -> list[Section]:
    counted = list(_counted(walls).values())
    cracks = [crack for wall in counted for crack in wall.register.cracks]
    areas_mm2 = [_area_mm2(wall.register) for wall in counted]
    seen_mm2 = sum(size * wall.register.coverage for size, wall in zip(areas_mm2, counted, strict=True))
    seen = int(1000 * seen_mm2 / max(sum(areas_mm2), 1) + 1e-6) / 10  # down, so that 100% means all
    shares = {seen_share(wall.register) for wall in counted}
    figures = [
        ("Wall inspected", f"{sum(areas_mm2) / 1e6:.{2 if sum(areas_mm2) < 1e7 else 1}f} m²"),
        ("Cracks", str(len(cracks))),
        widest_of(cracks),
        ("Wall seen", shares.pop() if len(shares) == 1 else f"{seen:g}%"),
    ]
    is_long = len(job.conclusions) > LONGEST_CONCLUSIONS or job.conclusions.strip().count("\n") >= MOST_LINES
    opening = textwrap.shorten(job.conclusions, LONGEST_CONCLUSIONS // 2, placeholder=" …")
    conclusions = f"{opening} (In full under “Conclusions”.)" if is_long else job.conclusions.strip()
    blocks: list[Block] = [
        KeyFigures(figures),
        *[Words(WITHOUT_SIMULATED, "faint")] * (len(counted) < len(walls)),
        Heading("What was inspected"),
        _schedule(walls) if len(walls) <= MOST_WALLS else Words(_inspected(walls)),
        Heading("The worst cracks"),
        *_worst(walls, cards),
        Heading("What moved"),
        _moved(walls),
        Heading("What was not seen"),
        _not_seen(walls, unvisited),
        Heading("The inspector's conclusions"),
        Words(conclusions, "quote") if conclusions else Words("None were recorded.", "faint"),
        SignOff(", ".join(filter(None, (job.inspector, job.company)))),
    ]
    sections = [Section("summary", "Summary", blocks, is_one_page=True)]
    if is_long:
        paragraphs = [Words(part) for part in job.conclusions.split("\n\n") if part.strip()]
        sections.append(Section("conclusions", "Conclusions", paragraphs))
    if len(walls) > MOST_WALLS:
        missing = [Words(f"Not yet inspected: {', '.join(unvisited)}.")] if unvisited else []
        sections.append(Section("schedule", "Schedule of walls", [_schedule(walls), *missing]))
    return sections


def period(walls: Sequence[ReportedWall]) -> str:
    dates = sorted({wall.visit.date for wall in walls if wall.visit.date})
    known = " to ".join(map(phrases.day, dict.fromkeys(dates[:1] + dates[-1:])))
    return (
        known + "; some dates not recorded" * any(not wall.visit.date for wall in walls)
        if dates
        else "Not recorded"
    )


def _counted(walls: Sequence[ReportedWall]) -> dict[int, ReportedWall]:
    """By their numbers in the report. Invented cracks must not be added to real ones, nor outrank them."""
    numbered = dict(enumerate(walls, 1))
    return {number: wall for number, wall in numbered.items() if not wall.visit.simulated} or numbered


def _area_mm2(register: Register) -> float:
    width_mm, height_mm = register.wall_size_mm
    return float(width_mm * height_mm - union_of(register.not_wall, register.wall_size_mm).area)


def _inspected(walls: Sequence[ReportedWall]) -> str:
    means = ", ".join(
        f"{count} {how}" for how, count in Counter(phrases.means(wall.visit) for wall in walls).items()
    )
    return f"{len(walls)} walls ({means}). Dates: {period(walls)}. The “Schedule of walls” lists them."


def _schedule(walls: Sequence[ReportedWall]) -> Listing:
    shares = {"Wall": 26, "Date": 18, "How": 17, "Size": 15, "Seen": 8, "Cracks": 8, "Defects": 8}
    rows = [
        (
            wall.title,
            phrases.day(wall.visit.date),
            phrases.means(wall.visit).capitalize(),
            phrases.extent(wall.register.wall_size_mm),
            seen_share(wall.register),
            str(len(wall.register.cracks)),
            str(len(wall.register.defects)),
        )
        for wall in walls
    ]
    return Listing(shares, rows, [f"wall-{number}" for number in range(1, len(walls) + 1)])


def _worst(walls: Sequence[ReportedWall], cards: Mapping[str, Card]) -> list[Block]:
    counted = _counted(walls)
    registers = [wall.register for wall in counted.values()]
    cracks = [(number, wall, crack) for number, wall in counted.items() for crack in wall.register.cracks]
    cracks.sort(key=lambda entry: phrases.gravity(entry[2], entry[1].register), reverse=True)
    rows = [
        (
            f"{wall.title}, no. {crack.id}" if len(walls) > 1 else f"No. {crack.id}",
            greatest_width(crack),
            phrases.length(crack.length_mm),
            phrases.class_name(crack),
            phrases.review_state(crack),
        )
        for _, wall, crack in cracks[:MOST_CRACKS]
    ]
    links = [f"wall-{number}-crack-{crack.id}" for number, _, crack in cracks[:MOST_CRACKS]]
    shares = {"Crack": 31, "Greatest width": 19, "Length": 9, "Class": 29, "Review": 13}
    is_seen = any(register.coverage for register in registers)
    nothing = (
        "No crack was found on the wall that was seen." if is_seen else "Nothing is known of the cracks."
    )
    blocks: list[Block] = [Listing(shares, rows, links) if rows else Words(nothing)]
    if rows and sum(1 + 2 * bool(wall.movement) for wall in walls) <= ROOM_FOR_A_PICTURE:
        blocks.append(
            Illustration(cards[links[0]].chart, f"The worst: {cracks[0][1].title}, crack {cracks[0][2].id}.")
        )
    notes = []
    if waiting := sum(crack.review == "unreviewed" for _, _, crack in cracks):
        notes.append(f"Not reviewed by the inspector: {waiting} of {phrases.counted(len(cracks), 'crack')}.")
    if rejected := sum(len(register.rejected_cracks) for register in registers):
        notes.append(f"Rejected in review: {rejected}.")
    if lines := sum(len(register.rejected_lines) for register in registers):
        notes.append(f"Set aside as joints or other marks: {phrases.counted(lines, 'line')}.")
    if unmatched := sum(len(register.unmatched_reviews) for register in registers):
        notes.append(f"Not applied: {unmatched} of the inspector's edits.")
    defects = Counter[str]()
    for defect in (defect for register in registers for defect in register.defects):
        defects[defect.name.lower()] += round(defect.area_mm2)
    if defects:
        sizes = (f"{name} over {phrases.area(size)}" for name, size in defects.most_common())
        notes.append(f"Other defects: {phrases.some(sizes, 4)}.")
    return blocks + ([Words(" ".join(notes))] if notes else [])


def _moved(walls: Sequence[ReportedWall]) -> Block:
    compared = [(wall.title, wall.movement) for wall in walls if wall.movement]
    if not compared:
        return Words("No earlier visit was compared, so this report says nothing of movement.")
    compared.sort(key=lambda pair: -pair[1].weight)
    lines = [f"{name}. {movement.summary}" for name, movement in compared[:MOST_POINTS]]
    if rest := compared[MOST_POINTS:]:
        changed = sum(movement.weight > 0 for _, movement in rest)
        lines.append(
            f"Also compared: {phrases.counted(len(rest), 'wall')}, {changed} with new or grown cracks."
        )
    if once := [wall.name for wall in walls if not wall.movement]:
        lines.append(f"Not compared with an earlier visit: {phrases.some(once, 4)}.")
    return Bullets(lines)


def _not_seen(walls: Sequence[ReportedWall], unvisited: Sequence[str]) -> Block:
    partly = sorted(
        (wall for wall in walls if seen_share(wall.register) != "100%"),
        key=lambda wall: wall.register.coverage,
    )
    lines = []
    for wall in partly[:MOST_POINTS]:
        causes = "; ".join(each.cause for each in wall.register.unseen[:2])
        lines.append(
            f"{wall.title}: {round(100 * (1 - wall.register.coverage), 1):g}% was not seen"
            + (f": {causes}." if causes else ".")
        )
    if len(partly) > MOST_POINTS:
        lines.append(
            f"Also seen only in part: {phrases.some((wall.name for wall in partly[MOST_POINTS:]), 4)}."
        )
    if unvisited:
        lines.append(f"Not yet inspected: {phrases.some(unvisited, 4)}.")
    if not partly:
        lines.append(
            "The walls that were inspected were seen whole." if len(walls) > 1 else "The whole wall was seen."
        )
    limits = sorted({limit for wall in walls if (limit := wall.register.narrowest_crack_mm)})
    if limits:
        varies = ", depending on the wall," * (len(limits) > 1)
        span = " to ".join(dict.fromkeys(f"{limit:g}" for limit in (limits[0], limits[-1])))
        lines.append(f"Cracks narrower than {span} mm{varies} may not have shown.")
    return Bullets(lines)
