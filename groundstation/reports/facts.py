"""How far a map can be believed, in the words that the report and the window share."""

import numpy as np

from crackfly.base.arrays import Floats
from crackfly.groundstation.mapping.result.areas import shape_of
from crackfly.groundstation.mapping.result.register import Area, Crack, Register, RejectedLine
from crackfly.groundstation.mapping.result.severity import find_scheme
from crackfly.groundstation.reports import phrases


def quality_facts(register: Register) -> list[tuple[str, str]]:
    quality, frames = register.quality, register.frames
    agreement, narrowest = quality.neighbour_error_mm, register.narrowest_crack_mm
    facts = [
        ("Pictures", f"{len(frames.used)} used, {len(frames.skipped)} left out"),
        ("Lens to wall", phrases.length(quality.standoff_mm)),
        ("Pictures' resolution", f"{register.frame_mm_per_px or register.mm_per_px:.2f} mm a pixel"),
        ("Map resolution", f"{register.mm_per_px:.2f} mm a pixel"),
        ("Narrowest crack that would show", f"{narrowest:g} mm" if narrowest else "Not determined"),
        ("Neighbouring pictures agree to", "Not measured" if agreement is None else f"{agreement:.2f} mm"),
        ("Position, 95%", f"± {quality.position_uncertainty_mm:.0f} mm"),
        ("Scale, 95%", f"± {quality.scale_uncertainty:.1%}"),
        ("Grey levels", quality.response),
        ("Width classes", find_scheme(register.severity_scheme).title),
    ]
    flown = [
        ("Wall's distance corrected by", f"{quality.wall_offset_mm:+z.1f} mm"),
        ("Pictures' delay corrected by", f"{1000 * quality.frame_delay_s:+z.0f} ms"),
    ]
    is_corrected = bool(quality.wall_offset_mm or quality.frame_delay_s)  # photographs never are
    return [(name, value) for name, value in facts + flown * is_corrected if value]


def width_band_mm(crack: Crack, widths_mm: Floats) -> tuple[Floats, Floats]:
    """The low and high ends for widths along it. At the mean and the greatest they are the register's."""
    known_mm = np.maximum([crack.width_mean_mm, crack.width_max_mm], 1e-3)
    shares = np.transpose([crack.width_interval_mm, crack.width_max_interval_mm]) / known_mm
    low_mm, high_mm = (widths_mm * np.interp(widths_mm, known_mm, end) for end in shares)
    return low_mm, high_mm


def limits(register: Register) -> list[str]:
    unseen = [f"{each.share:.1%} of the wall was not seen: {each.cause}." for each in register.unseen]
    return [*register.cautions, *unseen]


def line_sizes(line: RejectedLine) -> tuple[str, str]:
    """Release 0.1 did not measure them."""
    length, width = line.length_mm, line.width_mm
    return "" if length is None else phrases.length(length), "" if width is None else f"about {width:g} mm"


def size_on_wall_mm2(area: Area, register: Register) -> float:
    return float(shape_of(area.outline_mm, register.wall_size_mm).area)
