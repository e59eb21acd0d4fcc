"""The pictures in a report: the whole wall, and each crack's photograph and width profile."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from crackfly.base.arrays import Grey
from crackfly.groundstation.mapping.geometry.lines import distances_along
from crackfly.groundstation.mapping.result.crack_map import CrackMap
from crackfly.groundstation.mapping.result.register import Crack
from crackfly.groundstation.reports.chart import Chart
from crackfly.groundstation.reports.palette import (
    ACCENT,
    FAINT,
    NOT_SEEN,
    PAPER,
    RULE,
    WIDTH_STOPS_MM,
    Rgb,
    width_colour,
)

WALL_PX = (1500, 1100)
CARD_PX = (520, 360)
WALL_LEVEL = 185  # frames are dark, so a wall's median is shown at this grey


def wall_chart(saved: CrackMap) -> Chart:
    """The mosaic on its axes, hatched where it was not seen, with room for a legend below."""
    rows, columns = saved.mosaic.shape
    zoom = min(WALL_PX[0] / columns, WALL_PX[1] / rows)
    size = max(1, round(columns * zoom)), max(1, round(rows * zoom))
    extent = (0, 0, columns * saved.register.mm_per_px, rows * saved.register.mm_per_px)
    chart = Chart(extent, size, (76, 48, 40, 116), text_px=20, least_width_px=1200)
    chart.plot[:] = _brightened(_resized(saved.mosaic, size))[..., None]
    unseen_rows, unseen_columns = np.nonzero(_resized(saved.coverage, size) < 200)
    on_hatching = ((unseen_rows + unseen_columns) % 12 < 2)[:, None]
    tinted = (chart.plot[unseen_rows, unseen_columns] // 2) + np.uint8(120)
    chart.plot[unseen_rows, unseen_columns] = np.where(on_hatching, NOT_SEEN[::-1], tinted)
    chart.axes("u, mm", "v, mm")
    chart.scale_bar(chart.left, legend_row(chart) + 4, 200)
    return chart


def legend_row(chart: Chart) -> int:
    return chart.bottom + 88


def draw_legend(chart: Chart, entries: dict[str, Rgb], title: str = "") -> None:
    x, y = chart.image.shape[1] - 40.0, legend_row(chart)
    for label, colour in reversed(entries.items()):
        chart.text(label, x, y, align=1)
        x -= chart.text_width(label) + 8
        chart.fill([(x - 22, y - 7), (x, y - 7), (x, y + 7), (x - 22, y + 7)], colour)
        x -= 40
    chart.text(title, x, y, FAINT, align=1)


def draw_labels(chart: Chart, labelled_paths: Sequence[tuple[str, Sequence[Any]]]) -> None:
    """Each label goes beside its crack, at the place that is clearest of cracks and of earlier labels."""
    chart.text_px = 20 if len(labelled_paths) < 100 else 11
    gap_px = 1.5 * chart.text_px
    taken = np.zeros(chart.image.shape[:2], np.uint8)
    for _, paths in labelled_paths:
        cv2.polylines(taken, [chart.pixels(path).astype(np.int32) for path in paths], False, 1, 5)
    for label, paths in labelled_paths:
        path = chart.pixels(max(paths, key=len))
        across = (path[-1] - path[0])[::-1] * (1, -1)
        across *= gap_px / max(np.hypot(*across), 1e-9)
        choices = [
            path[int(share * len(path))] + side * across for share in (0.5, 0.25, 0.75) for side in (1, -1)
        ]
        places = np.clip(choices, (chart.left + 18, chart.top + 18), (chart.right - 18, chart.bottom - 18))
        reach = chart.text_px
        boxes = [np.s_[y - reach : y + reach, x - reach : x + reach] for x, y in places.astype(int)]
        best = int(np.argmin([taken[box].sum() for box in boxes]))
        taken[boxes[best]] = 9
        chart.badge(label, places[best])


def overview(saved: CrackMap) -> Chart:
    chart, cracks = wall_chart(saved), saved.register.cracks
    paths = [np.array(path) for crack in cracks for path in crack.paths]
    for path in paths:
        chart.line(chart.pixels(path), PAPER, 5)
    for path in paths:
        pixels = chart.pixels(path)
        stride = max(4, round(len(path) * 25 / max(distances_along(pixels)[-1], 1)))
        for start in range(0, len(path) - 1, stride):
            chart.line(
                pixels[start : start + stride + 1], width_colour(path[start : start + stride, 2].mean()), 3
            )
    widths = {f"{width_mm:g}": width_colour(width_mm) for width_mm in WIDTH_STOPS_MM}
    draw_legend(chart, widths | {"not seen": NOT_SEEN}, "Width, mm")
    draw_labels(chart, [(str(crack.id), crack.paths) for crack in cracks])
    return chart


def photograph(saved: CrackMap, crack: Crack) -> Chart:
    """The crack as the camera saw it, with nothing drawn over it but a ring at its widest place."""
    u0, v0, u1, v1 = crack.box_mm
    mm_per_px = max(
        1.15 * (u1 - u0) / CARD_PX[0], 1.15 * (v1 - v0) / CARD_PX[1], saved.register.mm_per_px / 3
    )
    half_mm = np.array(CARD_PX) * mm_per_px / 2
    centre = np.array([u0 + u1, v0 + v1]) / 2
    low, high = centre - half_mm, centre + half_mm
    chart = Chart((low[0], low[1], high[0], high[1]), CARD_PX, (0, 0, 0, 34))
    (left, bottom), (right, top) = np.rint(saved.pixels([low, high]) + 0.5).astype(int)
    part = _brightened(saved.mosaic[max(top, 0) : max(bottom, 1), max(left, 0) : max(right, 1)])
    above, before = max(-top, 0), max(-left, 0)
    spare = (
        (above, max(bottom - top - above - part.shape[0], 0)),
        (before, max(right - left - before - part.shape[1], 0)),
    )
    chart.plot[:] = _resized(np.pad(part, spare, constant_values=240), CARD_PX)[..., None]
    chart.circle(chart.pixels(crack.widest_at_mm), 16 + crack.width_max_mm / mm_per_px / 2, ACCENT, 2)
    chart.scale_bar(4, chart.bottom + 22, 160)
    chart.text("ring: widest place", chart.right - 4, chart.bottom + 19, FAINT, align=1)
    return chart


def width_profile(crack: Crack) -> Chart:
    """Width along each branch in turn, on a band as wide as the uncertainty of the mean."""
    paths = [np.array(path) for path in crack.paths]
    starts = np.cumsum([0] + [distances_along(path)[-1] for path in paths])
    spread_mm = crack.width_uncertainty_mm
    tallest_mm = 1.1 * (max(path[:, 2].max() for path in paths) + spread_mm) + 0.01
    size_px = CARD_PX[0] - 74, CARD_PX[1] - 66
    chart = Chart((0, 0, max(starts[-1], 1), tallest_mm), size_px, (54, 42, 20, 58))
    for path, start in zip(paths, starts, strict=False):
        profile = np.column_stack([start + distances_along(path), path[:, 2]])
        shift = np.array([0, spread_mm])
        chart.fill(
            chart.pixels(np.vstack([profile + shift, np.maximum(profile - shift, 0)[::-1]])), (208, 229, 243)
        )
        chart.line(chart.pixels([(start, 0), (start, tallest_mm)]), RULE)
        chart.line(chart.pixels(profile), ACCENT, 2)
    chart.axes("along the branches, mm" if len(paths) > 1 else "along the crack, mm", "width, mm")
    return chart


def _resized(picture: Grey, size_px: tuple[int, int]) -> Grey:
    shrinking = size_px[0] < picture.shape[1]
    return cv2.resize(picture, size_px, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC)


def _brightened(picture: Grey) -> Grey:
    lit = picture[::4, ::4][picture[::4, ::4] > 0]
    return cv2.convertScaleAbs(picture, alpha=WALL_LEVEL / float(np.median(lit))) if lit.size else picture
