"""What every report explains: how to read it, its classes, and its method."""

from collections.abc import Sequence
from itertools import pairwise

from crackfly.groundstation.mapping.result.severity import Scheme, find_scheme
from crackfly.groundstation.reports.content.blocks import Block, Bullets, Heading, Listing, Section, Words
from crackfly.groundstation.reports.content.walls import ReportedWall

READING = (
    "A place is given along the wall from its left end, and up from the lower edge of the part that was "
    "inspected, as one faces the wall. A crack's place is where it is widest.",
    "A crack's branches count as one crack, and its length is that of all of them.",
    "Widths were measured in pictures. The range beside each is where the true width is expected to lie, 19 "
    "times in 20. Where a decision turns on a width, read it with a gauge.",
    "Wall that is hatched in blue was not seen. It is unknown, not sound. Under amber hatching, finer "
    "cracks could be missed than elsewhere.",
    "“Accepted” cracks were checked by the inspector, and “drawn” ones added by the inspector. “Doubtful” "
    "ones may be a joint, a stain or the like, and have not been checked.",
)
CLASSES = (
    "A crack is classed by its greatest width, unless the inspector chose otherwise. Where that width's "
    "range crosses a limit, the crack lies between two classes. A class is guidance to an engineer: it says "
    "nothing of the cause, and is no verdict on the structure."
)
_BRE_MEANINGS = (
    "A hairline. No work is usually needed.",
    "Fine. Ordinary decoration usually covers it.",
    "Can be filled. Outside, it may need repointing to keep the weather out.",
    "Usually has to be opened up and patched, and some masonry may need replacing.",
    "Usually means replacing parts of the wall.",
    "Usually means major repair or rebuilding.",
)
_LIMIT_MEANINGS = (
    "No wider than the standard suggests for this exposure.",
    "Wider than the standard suggests. Water and salts may reach the reinforcement.",
)
METHOD = (
    "The wall was recorded in overlapping pictures. They were placed by matching them with each other, "
    "starting from the drone's measured position or, for photographs, scaled by markers or a known length, "
    "and joined into one picture of the wall. The wall is taken to be flat.",
    "A neural network marked crack-like lines in that picture. Each line was then judged. Joints, edges and "
    "the like were set aside, and are listed in Appendix B; doubtful lines stayed in the register. An "
    "open joint, a pencil line or a twig's shadow can pass for a crack until the inspector has checked it.",
    "Length runs along the centreline of every branch. Width is estimated from the darkness across the "
    "crack, so it can be told for a crack narrower than a pixel; one that is full of dust may then read "
    "too narrow, and one in a retouched picture too wide. "
    "Ranges are 95% intervals, and include haze and the uncertainty of the scale. "
    "Chips are listed apart. Gauge readings correct all of a crack's widths by "
    "one factor, weighed against the pictures' own estimate.",
    "This is a visual survey of the surface. It tells nothing of a crack's depth or cause, nor of what lies "
    "behind a finish or a fitting.",
)


def guide(walls: Sequence[ReportedWall]) -> list[Block]:
    blocks: list[Block] = [Heading("How to read this report"), Bullets(READING)]
    for name in dict.fromkeys(wall.register.severity_scheme for wall in walls):
        blocks += [Heading(f"Classes: {find_scheme(name).title}"), _classes(find_scheme(name))]
    return [*blocks, Words(CLASSES)]


def method_section(walls: Sequence[ReportedWall]) -> Section:
    comparing = dict.fromkeys(
        wall.movement.method for wall in walls if wall.movement and wall.movement.method
    )
    return Section("method", "Appendix A. Method", [Words(paragraph) for paragraph in (*METHOD, *comparing)])


def _classes(scheme: Scheme) -> Listing:
    limits = scheme.limits_mm
    between = (f"Over {low:g}, up to {high:g} mm" for low, high in pairwise(limits))
    widths = f"Up to {limits[0]:g} mm", *between, f"Over {limits[-1]:g} mm"
    meanings = _LIMIT_MEANINGS if len(limits) == 1 else _BRE_MEANINGS
    rows = list(zip(scheme.classes, widths, meanings, strict=True))
    return Listing({"Class": 17, "Greatest width": 21, "What it means": 62}, rows)
