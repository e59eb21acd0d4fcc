"""What a report says, in words and pictures. The HTML and PDF writers only lay it out."""

from collections import defaultdict
from dataclasses import dataclass

from crackfly.base.chart_files import pixels_of
from crackfly.base.images import encode_image
from crackfly.groundstation.mapping.result.crack_map import CrackMap
from crackfly.groundstation.mapping.result.register import Crack, Register
from crackfly.groundstation.mapping.result.severity import find_scheme
from crackfly.groundstation.mapping.result.wording import greatest_width, mean_width, seen_share, verdict
from crackfly.groundstation.reports.backdrop import Backdrop
from crackfly.groundstation.reports.card_figure import card_figure
from crackfly.groundstation.reports.elevation import elevation

Facts = list[tuple[str, str]]

REGISTER_HEADINGS = ("No.", "Length", "Mean width", "Greatest", "Widest at u, v", "Class", "Kind", "Review")
NAMES_SHOWN = 12

METHOD = (
    "Places are millimetres on the wall: u to the right of its lower left corner, and v up.",
    "Frames were placed by the vehicle's position, refined by matching them with each other, and joined into "
    "one picture. A neural network marked crack pixels on it. Long, ruler-straight lines of even width were "
    "set aside as joints.",
    "Length runs along the centreline of every branch. Width comes from the darkness across the crack in the "
    "original frames. The ± figure is half of the 95% interval of the mean width. It includes the scale, and "
    "the unknown darkness of a narrow crack's floor.",
    "Hatched wall was not seen well enough, and nothing is claimed about it. Width classes go by the "
    "greatest width. They are guidance to an engineer, not a verdict on the structure.",
)


@dataclass(frozen=True)
class Card:
    id: int
    facts: Facts
    note: str
    photograph_jpeg: bytes


@dataclass(frozen=True)
class Content:
    title: str
    headline: Facts
    verdict: str
    overview_jpeg: bytes
    register_rows: list[tuple[str, ...]]
    cards: list[Card]
    quality: Facts
    lists: dict[str, list[str]]  # by heading; none is empty
    method: tuple[str, ...] = METHOD
    register_headings: tuple[str, ...] = REGISTER_HEADINGS


def compose(saved: CrackMap) -> Content:
    wall = Backdrop(saved)
    charts = [elevation(wall), *(card_figure(wall, crack) for crack in saved.register.cracks)]
    overview_jpeg, *pictures = (encode_image(pixels, ".jpg") for pixels in pixels_of(charts, 2.5))
    register, cracks = saved.register, saved.register.cracks
    headline = [
        ("Cracks", str(len(cracks))),
        ("Total length", f"{sum(crack.length_mm for crack in cracks) / 1000:.2f} m"),
        ("Greatest width", f"{max(crack.width_max_mm for crack in cracks):.1f} mm" if cracks else "none"),
        ("Wall", "{:.2f} × {:.2f} m".format(*(side_mm / 1000 for side_mm in register.wall_size_mm))),
        ("Seen", seen_share(register)),
    ]
    return Content(
        title=f"Crack map: {register.wall_name or saved.inspection.resolve().name}",
        headline=headline,
        verdict=verdict(register),
        overview_jpeg=overview_jpeg,
        register_rows=[register_row(crack) for crack in cracks],
        cards=list(map(_card, cracks, pictures)),
        quality=quality_facts(register),
        lists={heading: lines for heading, lines in _lists(register).items() if lines},
    )


def register_row(crack: Crack) -> tuple[str, ...]:
    sizes = f"{crack.length_mm:.0f} mm", mean_width(crack), greatest_width(crack)
    return str(crack.id), *sizes, _place(crack.widest_at_mm), crack.severity, crack.kind, crack.review


def quality_facts(register: Register) -> Facts:
    quality, frames = register.quality, register.frames
    agreement = quality.neighbour_error_mm
    return [
        ("Frames", f"{len(frames.used)} used, {len(frames.skipped)} skipped"),
        ("Placed by position alone", f"{len(frames.placed_by_pose)} frames"),
        ("Lens to wall", f"{quality.standoff_mm:.0f} mm"),
        ("Map resolution", f"{register.mm_per_px:.2f} mm a pixel"),
        ("Neighbouring frames agree to", "not measured" if agreement is None else f"{agreement:.2f} mm"),
        ("Position, 95%", f"± {quality.position_uncertainty_mm:.0f} mm"),
        ("Scale, 95%", f"± {quality.scale_uncertainty:.1%}"),
        ("Wall's distance corrected by", f"{quality.wall_offset_mm:+.1f} mm"),
        ("Frames' delay corrected by", f"{1000 * quality.frame_delay_s:+.0f} ms"),
        ("Width classes", find_scheme(register.severity_scheme).title),
    ]


def _card(crack: Crack, picture: bytes) -> Card:
    u0, v0, u1, v1 = crack.box_mm
    facts = [
        *zip(REGISTER_HEADINGS[1:], register_row(crack)[1:], strict=True),
        ("Direction", f"{crack.direction_deg:.0f}° from horizontal"),
        ("Area", f"{crack.area_mm2:.0f} mm²"),
        ("Box", f"{u1 - u0:.0f} × {v1 - v0:.0f} mm"),
        ("Frames", _some(crack.frames, 2)),
    ]
    return Card(crack.id, facts, crack.note, picture)


def _lists(register: Register) -> dict[str, list[str]]:
    skipped = defaultdict(list)
    for frame in register.frames.skipped:
        skipped[frame.reason].append(frame.file)
    by_pose = register.frames.placed_by_pose
    return {
        "Rejected in review": [
            f"No. {crack.id}, {crack.length_mm:.0f} mm long, at {_place(crack.widest_at_mm)}. {crack.note}"
            for crack in register.rejected_cracks
        ],
        "Review entries that match no crack on this map": register.unmatched_reviews,
        "Lines set aside": [
            f"From {_place(line.paths[0][0])} to {_place(line.paths[0][-1])}: {line.reason}"
            for line in register.rejected_lines
        ],
        "Frames skipped": [f"{reason}: {_some(files)}" for reason, files in skipped.items()],
        "Frames placed by position alone, whose cracks are less certain": [_some(by_pose)] if by_pose else [],
    }


def _place(place_mm: tuple[float, float]) -> str:
    return f"{place_mm[0]:.0f}, {place_mm[1]:.0f} mm"


def _some(names: list[str], most: int = NAMES_SHOWN) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
