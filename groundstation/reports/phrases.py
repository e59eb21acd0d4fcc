"""Cracks and places in a client's words, for the report, the terminal and the window."""

import datetime
from collections.abc import Iterable, Sequence

import numpy as np

from crackfly.groundstation.inspection.visit import Visit
from crackfly.groundstation.mapping.result.register import Crack, PointMm, Register
from crackfly.groundstation.mapping.result.severity import find_scheme
from crackfly.groundstation.mapping.result.wording import greatest_width, mean_width

SIMULATED = "Simulated flight"
REGISTER_HEADINGS = (
    "No.",
    "Length",
    "Mean width",
    "Greatest width",
    "Widest at u, v",
    "Class",
    "Review",
    "Remarks",
)


def counted(count: int, thing: str) -> str:
    return f"{count} {thing}{'s' * (count != 1)}"


def length(length_mm: float) -> str:
    return f"{length_mm:.0f} mm" if length_mm < 1000 else f"{length_mm / 1000:.{1 + (length_mm < 10_000)}f} m"


def small_size(size_mm: float) -> str:
    """For a size that has no interval."""
    return f"{size_mm:.{2 if size_mm < 0.3 else 1 if size_mm < 10 else 0}f} mm"


def area(area_mm2: float) -> str:
    return f"{area_mm2 / 100:.0f} cm²" if area_mm2 < 100_000 else f"{area_mm2 / 1e6:.2f} m²"


def extent(size_mm: Sequence[float]) -> str:
    return f"{size_mm[0] / 1000:.2f} × {size_mm[1] / 1000:.2f} m"


def place(place_mm: PointMm) -> str:
    return f"{place_mm[0] / 1000:z.2f} m along, {place_mm[1] / 1000:z.2f} m up"


def day(date: datetime.date | None) -> str:
    return f"{date.day} {date:%B %Y}" if date else "Not recorded"


def notice(visit: Visit) -> str:
    return ("Simulated photographs" if visit.hand_held else SIMULATED) * visit.simulated


def means(visit: Visit) -> str:
    return "in the simulator" if visit.simulated else "from photographs" if visit.hand_held else "by drone"


def moment(time: datetime.datetime) -> str:
    return f"{time.day} {time:%b %Y, %H:%M}"


def direction(crack: Crack) -> str:
    names = "Horizontal", "Diagonal, rising to the right", "Vertical", "Diagonal, rising to the left"
    across, along = np.linalg.eigvalsh(np.cov(np.concatenate(crack.paths)[:, :2].T, bias=True))
    if across > 0.25 * along:  # a long crack keeps its course, even with a patch of crazing on it
        return "A mesh" if crack.crazed_area_mm2 else "In several directions"
    return names[round(crack.direction_deg / 45) % 4]


def needs_a_look(crack: Crack) -> bool:
    return bool(crack.doubt) and crack.review == "unreviewed"


def review_state(crack: Crack) -> str:
    if needs_a_look(crack):
        return "Doubtful"
    return "Drawn" if crack.drawn and crack.review == "accepted" else _REVIEWS[crack.review]


def class_name(crack: Crack) -> str:
    return crack.severity + " (inspector's)" * (crack.severity_by_width is not None)


def short_class(crack: Crack, register: Register) -> str:
    """For a narrow column: "1 to 2" where it lies between classes."""
    scheme = find_scheme(register.severity_scheme)
    if crack.severity in scheme.classes:
        return crack.severity + "*" * (crack.severity_by_width is not None)
    low, high = (scheme.classify(width_mm).split()[0] for width_mm in crack.width_max_interval_mm)
    return f"{low} to {high}"


def without_range(width: str) -> str:
    return width.partition(" (")[0]


def remarks(crack: Crack) -> list[str]:
    """Whatever qualifies the crack's figures, a sentence each."""
    found = []
    if needs_a_look(crack):
        found.append(f"Doubtful. {crack.doubt[0].upper()}{crack.doubt[1:].rstrip('.')}.")
    if crack.drawn:
        found.append("Drawn by the inspector, and then measured.")
    if crack.crazed_area_mm2:
        found.append(f"Crazing over {area(crack.crazed_area_mm2)}.")
    if crack.chips:
        widest = small_size(max(chip.width_mm for chip in crack.chips))
        found.append(f"{counted(len(crack.chips), 'chip')}, up to {widest} wide, left out of the widths.")
    if crack.gauge_readings:
        found.append(f"Widths adjusted to {counted(len(crack.gauge_readings), 'gauge reading')}.")
    if crack.severity_by_width is not None:
        found.append(f"The inspector chose the class. By width it is {crack.severity_by_width}.")
    return found


def marks(crack: Crack) -> list[str]:
    """The remarks in a word or two each, for a table."""
    found = {
        crack.kind: crack.kind != "crack" and not (crack.kind == "crazing" and crack.crazed_area_mm2),
        f"crazing over {area(crack.crazed_area_mm2 or 0)}": crack.crazed_area_mm2,
        counted(len(crack.chips), "chip"): crack.chips,
        "gauged": crack.gauge_readings,
    }
    return [words for words, applies in found.items() if applies]


def register_row(crack: Crack) -> tuple[str, ...]:
    """For the terminal."""
    sizes = length(crack.length_mm), mean_width(crack), greatest_width(crack)
    said = "; ".join([crack.doubt.rstrip(".")] * needs_a_look(crack) + marks(crack))
    widest_at = "{:.0f}, {:.0f} mm".format(*crack.widest_at_mm)
    return str(crack.id), *sizes, widest_at, class_name(crack), review_state(crack), said


def gravity(crack: Crack, register: Register) -> tuple[float, float]:
    """For sorting. A doubtful crack counts as little as it may be, and a chosen class bounds the width."""
    width_mm = crack.width_max_interval_mm[0] if needs_a_look(crack) else crack.width_max_mm
    scheme = find_scheme(register.severity_scheme)
    if crack.severity_by_width is not None:
        number = scheme.classes.index(crack.severity)
        low_mm, high_mm = (0, *scheme.limits_mm, float("inf"))[number : number + 2]
        width_mm = min(max(width_mm, 1.001 * low_mm), high_mm)
    return width_mm, crack.length_mm


def worst_first(register: Register) -> list[Crack]:
    return sorted(register.cracks, key=lambda crack: gravity(crack, register), reverse=True)


def some(names: Iterable[str], most: int) -> str:
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


_REVIEWS = {"unreviewed": "Not reviewed", "accepted": "Accepted", "rejected": "Rejected"}
