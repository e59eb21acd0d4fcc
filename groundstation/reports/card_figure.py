"""A crack's pictures: the whole of it, its widest place, and its width along its length."""

import numpy as np
import shapely
from numpy.typing import ArrayLike

from crackfly.base.charts import BLUE, FAINT, ORANGE, PALE_BLUE, PAPER, RULE, Chart, Plot
from crackfly.groundstation.mapping.geometry.lines import distances_along
from crackfly.groundstation.mapping.result.register import Crack
from crackfly.groundstation.reports.backdrop import Backdrop
from crackfly.groundstation.reports.elevation import WIDTH_PT, scale_bar, size_px
from crackfly.groundstation.reports.facts import width_band_mm

BOTTOM_PT, TOP_PT = 16, 152
CLOSE_UP_PX = 70  # of the map, at least: any nearer shows only blur
MOST_POINTS, MOST_BRANCHES = 150, 12
OUTLINE = "#ffc145"


def card_figure(wall: Backdrop, crack: Crack) -> Chart:
    """The crack itself is left in sight."""
    chart, (low, high) = Chart(WIDTH_PT, TOP_PT), np.reshape(crack.box_mm, (2, 2))
    near_mm = max(CLOSE_UP_PX * wall.register.mm_per_px, 12 * crack.width_max_mm)
    whole = _photograph(chart, wall, (0, 170), (low + high) / 2, np.maximum(1.15 * (high - low), 2 * near_mm))
    close = _photograph(chart, wall, (176, 306), crack.widest_at_mm, near_mm, overhang=0.4)
    _surround(whole, crack)
    close.dots(crack.widest_at_mm, 12 + crack.width_max_mm * close.pt_per_unit[0] / 2, None, OUTLINE)
    whole.box(close.extent, None, PAPER, 1.5)
    whole.box(close.extent, None, BLUE, 0.75)
    close.box(close.extent, None, BLUE, 1.5)
    chart.text((170, 7), "Whole crack", colour=FAINT, align=1)
    chart.text((306, 7), "Widest place", colour=FAINT, align=1)
    whole.dots(np.reshape([reading.at_mm for reading in crack.gauge_readings], (-1, 2)), 2.5, ORANGE, PAPER)
    _profile(chart, crack)
    return chart


def _surround(plot: Plot, crack: Crack) -> None:
    """Tells the crack from its neighbours."""
    mm_per_pt = 1 / plot.pt_per_unit[0]
    lines = shapely.multilinestrings(
        [shapely.linestrings(path) for path in crack.paths if path[1:]]
    ).simplify(mm_per_pt)
    band = lines.buffer(5 * mm_per_pt + crack.width_max_mm / 2, quad_segs=3)
    for part in shapely.get_parts(band):
        plot.area(shapely.get_coordinates(part.exterior), None, OUTLINE, 0.75)


def _photograph(
    chart: Chart,
    wall: Backdrop,
    sides_pt: tuple[float, float],
    middle_mm: ArrayLike,
    least_mm: ArrayLike,
    overhang: float = 0,
) -> Plot:
    """It moves to stay on the wall, but for `overhang` times its half."""
    size_pt, wall_mm = np.array([sides_pt[1] - sides_pt[0], TOP_PT - BOTTOM_PT]), wall.register.wall_size_mm
    half_mm = size_pt * np.divide(least_mm, size_pt).max() / 2
    room_mm = np.maximum(np.divide(wall_mm, 2) - half_mm, 0) + overhang * half_mm
    middle = np.clip(middle_mm, np.divide(wall_mm, 2) - room_mm, np.divide(wall_mm, 2) + room_mm)
    plot = chart.plot((sides_pt[0], BOTTOM_PT, sides_pt[1], TOP_PT), [middle - half_mm, middle + half_mm])
    plot.picture(wall.photograph(plot.extent, size_px(plot)))
    scale_bar(plot, (sides_pt[0], 6), size_pt[0] / 3.2)
    return plot


def _profile(chart: Chart, crack: Crack) -> None:
    """Each branch in turn, on the band of its likely range."""
    paths = [np.array(path) for path in crack.paths]
    along = [distances_along(path) for path in paths]
    starts = np.cumsum([0] + [distances[-1] for distances in along])
    points = np.concatenate(paths)
    along_mm = np.concatenate([start + distances for start, distances in zip(starts, along, strict=False)])
    low_mm, high_mm = width_band_mm(crack, points[:, 2])
    readings = [
        (along_mm[np.hypot(*(points[:, :2] - reading.at_mm).T).argmin()], reading.width_mm)
        for reading in crack.gauge_readings
    ]
    tallest_mm = 1.1 * max(high_mm.max(), 0.01, *(width_mm for _, width_mm in readings))
    plot = chart.plot((336, 29, WIDTH_PT - 8, TOP_PT - 15), (0, 0, max(starts[-1], 1), tallest_mm))
    kept = np.union1d(np.linspace(0, len(points) - 1, MOST_POINTS).astype(int), [points[:, 2].argmax()])
    low, profile, high = (np.column_stack([along_mm, each])[kept] for each in (low_mm, points[:, 2], high_mm))
    plot.area(np.vstack([high, low[::-1]]), PALE_BLUE)
    breaks = np.cumsum([len(path) for path in paths[:-1] if len(paths) <= MOST_BRANCHES])
    for start in starts[1 : len(breaks) + 1]:
        plot.line([(start, 0), (start, tallest_mm)], RULE, 0.5)
    for branch in filter(len, np.split(profile, np.searchsorted(kept, breaks))):
        plot.line(branch, BLUE, 0.9)
    plot.dots(np.reshape(readings, (-1, 2)), 2.5, ORANGE, PAPER)
    title = "Width, mm, with its likely range" + (" and gauge readings" if readings else "")
    plot.axes("Along its branches, mm" if len(paths) > 1 else "Along the crack, mm", title)
