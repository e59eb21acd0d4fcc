"""The wall drawn to scale, with what was found on it."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import cv2
import numpy as np
import shapely
from numpy.typing import ArrayLike

from crackfly.base.arrays import Floats
from crackfly.base.charts import FAINT, INK, RED, Chart, Colour, Plot, Rgb, round_step
from crackfly.base.fonts import width_of
from crackfly.groundstation.mapping.geometry.lines import distances_along, resample
from crackfly.groundstation.mapping.result.areas import shape_of
from crackfly.groundstation.mapping.result.register import Area, BoxMm, Crack, Register
from crackfly.groundstation.mapping.result.wording import seen_share
from crackfly.groundstation.reports.backdrop import Backdrop
from crackfly.groundstation.reports.palette import (
    DEFECT,
    LESS_SHARP,
    NOT_SEEN,
    NOT_WALL,
    SET_ASIDE,
    width_colour,
)
from crackfly.groundstation.reports.phrases import needs_a_look

PT_PER_MM = 72 / 25.4
WIDTH_PT = 174 * PT_PER_MM  # of the text on an A4 page
PX_PER_PT = 2.8
SCALES = (1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 7.5)
LARGEST_PT = (WIDTH_PT - 36, 440)
TALLEST_PART_PT = 590  # which has its page to itself
MOST_LABELS = 60  # on one drawing
LONGEST, MOST_STRIPS = 6, 12  # a wall that is more times as long as it is high is drawn in parts
BANDS_MM = (0.5, 1, 2, 5, 10)
_BAND_COLOURS = [width_colour(width_mm) for width_mm in (0.2, 0.7, 1.4, 3, 6.5, 10)]
_BAND_NAMES = ["under 0.5", *(f"{low:g}–{high:g}" for low, high in itertools.pairwise(BANDS_MM)), "over 10"]


def wall_plot(wall: Backdrop, box_mm: BoxMm | None = None, tallest_pt: float = LARGEST_PT[1]) -> Plot:
    """The wall or a part of it, in millimetres, with its axes, its scale and room for two rows of legend."""
    box_mm = box_mm or (0, 0, *wall.register.wall_size_mm)
    size_pt = np.subtract(box_mm[2:], box_mm[:2]) * PT_PER_MM
    scale = round_step(max(*(size_pt / (LARGEST_PT[0], tallest_pt)), 1), SCALES)
    width_pt, height_pt = size_pt / scale
    chart, left = Chart(WIDTH_PT, height_pt + 90), 28 + (LARGEST_PT[0] - width_pt) / 2
    box_pt = left, 72, left + width_pt, 72 + height_pt
    plot = chart.plot(box_pt, box_mm)
    plot.picture(wall.hatched(box_mm, size_px(plot)))
    for area in wall.register.not_wall:
        _outline(plot, area, "#eef0f2d0", NOT_WALL)
    plot.box(box_mm, None, INK, 1.2)
    chart.plot(box_pt, np.divide(box_mm, 1000)).axes("From the left end, m", "Height, m")
    end_pt = scale_bar(plot, (0, 36), 110)
    chart.text((end_pt + 12, 37), f"Scale 1:{scale:g} on A4", colour=FAINT)
    if wall.register.simulated:
        chart.text((WIDTH_PT, chart.height_pt - 8), wall.register.notice, 9, RED, align=1, bold=True)
    return plot


def size_px(plot: Plot) -> tuple[int, int]:
    columns, rows = np.ceil(np.ptp(plot.box_pt, axis=0) * PX_PER_PT).astype(int).tolist()
    return columns, rows


def scale_bar(plot: Plot, at_pt: tuple[float, float], longest_pt: float) -> float:
    """Returns where its words end."""
    (x, y), length_mm = at_pt, round_step(longest_pt / plot.pt_per_unit[0] / 2.5)
    end = x + length_mm * plot.pt_per_unit[0]
    bar = plot.chart.plot((x, y - 0.5, end, y + 2.5), (0, 0, 2, 1))
    bar.box((0, 0, 1, 1), INK)
    bar.box(bar.extent, None, INK, 1)
    words = f"{length_mm:g} mm" if length_mm < 1000 else f"{length_mm / 1000:g} m"
    return float(end + 4 + plot.chart.text((end + 4, y + 1), words))


def draw_legend(plot: Plot, entries: Mapping[str, Colour], title: str = "", row: int = 0) -> None:
    plot.chart.legend((0, 21 - 13 * row), entries, title)


def draw_labels(
    plot: Plot, labelled_paths: Sequence[tuple[str, Sequence[Any]]], colour: Colour = INK, size_pt: float = 7
) -> None:
    """Each label goes beside its line, at the place that is clearest of lines and of earlier labels."""
    low, high = plot.box_pt
    taken = np.zeros((math.ceil(plot.chart.height_pt), math.ceil(plot.chart.width_pt)), np.uint8)
    lines = [(label, [plot.to_pt(path) for path in paths]) for label, paths in labelled_paths]
    cv2.polylines(taken, [path.astype(np.int32) for _, paths in lines for path in paths], False, 1, 2)
    for label, paths in lines:
        path = max((path[((path >= low) & (path <= high)).all(axis=1)] for path in paths), key=len)
        if not len(path):
            continue
        half = np.array([max(6, width_of(label, 7) / 2 + 3), 6]) * size_pt / 7
        across = (path[-1] - path[0])[::-1] * (1, -1) + (0, 1e-6)
        across *= (half + 0.6 * size_pt) / np.hypot(*across)
        shares = (0.5, 0.3, 0.7, 0.1, 0.9)
        choices = [path[int(share * len(path))] + side * across for share in shares for side in (1, -1)]
        places = np.clip(choices, low + half, high - half)
        corners = np.hstack([places - half, places + half]).astype(int).clip(0)
        boxes = [np.s_[y0:y1, x0:x1] for x0, y0, x1, y1 in corners]
        best = int(np.argmin([taken[box].sum() for box in boxes]))
        taken[boxes[best]] = 9
        plot.chart.badge(places[best], label, colour, size_pt)


def elevation(wall: Backdrop, box_mm: BoxMm | None = None, alone: bool = False) -> Chart:
    """The whole wall shows its parts, if it has any, unless it stands alone."""
    plot, register = wall_plot(wall, box_mm, TALLEST_PART_PT if box_mm else LARGEST_PT[1]), wall.register
    for defect in register.defects:
        _outline(plot, defect, "#d55e0038", DEFECT)
    cracks = [crack for crack in register.cracks if box_mm is None or _meets(crack, box_mm)]
    paths = [(np.array(path), needs_a_look(crack)) for crack in cracks for path in crack.paths]
    is_crowded = box_mm is None and len(cracks) > MOST_LABELS
    for path, _ in [] if is_crowded else paths:
        plot.line(path, "#ffffffb0", 2.2)
    for path, dashed in paths:
        for band, stretch in _stretches(path, 4 / plot.pt_per_unit[0]):
            plot.line(stretch, _BAND_COLOURS[band], 0.7 if is_crowded else 1.1, dashed)
    for name, part in ({} if alone or box_mm else parts_of(register)).items():
        plot.box(part, None, INK, 0.75)
        plot.chart.badge(np.add(plot.to_pt((part[0], part[3])), (12, -9)), name, NOT_WALL)
    if alone or not is_crowded:
        draw_labels(
            plot, [(str(crack.id), crack.paths) for crack in cracks], size_pt=3.2 if is_crowded else 7
        )
    draw_legend(plot, dict(zip(_BAND_NAMES, _BAND_COLOURS, strict=True)), "Crack width, mm")
    draw_legend(plot, _marks(wall), "Dashed: doubtful" if any(map(needs_a_look, cracks)) else "", row=1)
    return plot.chart


def parts_of(register: Register) -> dict[str, BoxMm]:
    """Parts that are large enough to number their cracks, by their names. None if the whole will do."""
    width_mm, height_mm = register.wall_size_mm
    rows = columns = 1
    if len(register.cracks) > MOST_LABELS:
        wanted = 1.5 * len(register.cracks) / MOST_LABELS
        rows = round(min(max(math.sqrt(0.8 * wanted * height_mm / width_mm), 1), wanted))
        columns = math.ceil(wanted / rows)
    if register.cracks and width_mm > LONGEST * height_mm:
        columns = max(columns, min(math.ceil(2 * width_mm / (LONGEST * height_mm)), MOST_STRIPS))
    if rows * columns == 1:
        return {}
    us, vs = np.linspace(0, width_mm, columns + 1), np.linspace(height_mm, 0, rows + 1)
    return {
        f"P{row * columns + column + 1}": (u0, v0, u1, v1)
        for row, (v1, v0) in enumerate(itertools.pairwise(vs.tolist()))
        for column, (u0, u1) in enumerate(itertools.pairwise(us.tolist()))
    }


def lines_set_aside(wall: Backdrop, numbered: Sequence[int]) -> Chart:
    """`numbered` counts from 1, as the report and the window do."""
    plot, lines = wall_plot(wall, tallest_pt=300), wall.register.rejected_lines
    for path in (path for line in lines for path in line.paths):
        plot.line(path, SET_ASIDE, 0.9)
    labelled = [(f"L{number}", list(map(_dense, lines[number - 1].paths))) for number in numbered]
    draw_labels(plot, labelled, SET_ASIDE)
    draw_legend(plot, {"set aside": SET_ASIDE})
    draw_legend(plot, {words: colour for words, colour in _marks(wall).items() if colour != DEFECT}, row=1)
    return plot.chart


def _dense(path: ArrayLike) -> Floats:
    """A straight line may be stored as its two ends."""
    return resample(np.asarray(path, float), 10)


def _meets(crack: Crack, box_mm: BoxMm) -> bool:
    u0, v0, u1, v1 = crack.box_mm
    return u0 <= box_mm[2] and u1 >= box_mm[0] and v0 <= box_mm[3] and v1 >= box_mm[1]


def _stretches(path: Floats, shortest_mm: float) -> list[tuple[int, Floats]]:
    """Of one band of width each."""
    pieces = (distances_along(path) // shortest_mm).astype(int)
    widths_mm = np.bincount(pieces, path[:, 2]) / np.bincount(pieces).clip(1)
    bands = np.searchsorted(BANDS_MM, widths_mm)[pieces]
    starts = np.flatnonzero(np.diff(bands, prepend=-1)).tolist()
    return [
        (bands[start], path[start : stop + 1]) for start, stop in itertools.pairwise([*starts, len(path)])
    ]


def _outline(plot: Plot, area: Area, fill: Colour, colour: Rgb) -> None:
    plot.area(area.outline_mm, fill, colour, 0.9)
    shown = shapely.box(*plot.extent.ravel()) & shape_of(area.outline_mm, tuple(plot.extent[1]))
    if not shown.is_empty:
        words = (f"A{area.id} " * bool(area.id) + area.name)[:30]
        half = np.array([width_of(words, 6.5) / 2 + 3, 6])
        middle = plot.to_pt(shown.representative_point().coords[0])
        if colour == DEFECT or plot.pt_per_unit[0] * np.ptp(shown.bounds[::2]) < 2 * half[0]:
            middle[1] = plot.to_pt(shown.bounds[2:])[1] + 7  # where it hides nothing of the area
        plot.chart.badge(np.clip(middle, plot.box_pt[0] + half, plot.box_pt[1] - half), words, colour, 6.5)


def _marks(wall: Backdrop) -> dict[str, Colour]:
    register = wall.register
    marks = [
        ("hatched: not seen", NOT_SEEN, seen_share(register) != "100%"),
        (
            f"hatched: under {wall.less_sharp_mm:.2g} mm could be missed",
            LESS_SHARP,
            wall.less_sharp is not None,
        ),
        ("not wall", NOT_WALL, register.not_wall),
        ("other defect", DEFECT, register.defects),
    ]
    return {words: colour for words, colour, is_there in marks if is_there}
