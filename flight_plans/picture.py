"""A plan as a picture: the wall from the front, with path and footprints, and the same from above."""

from itertools import pairwise

import numpy as np

from crackfly.base.chart_files import png_of
from crackfly.base.charts import (
    BLUE,
    FAINT,
    GREEN,
    INK,
    ORANGE,
    PALE_BLUE,
    PALE_RED,
    PURPLE,
    RED,
    Chart,
    Colour,
    Plot,
)
from crackfly.base.fonts import width_of
from crackfly.flight_plans.preview import PlanPreview

_WIDTH_PT, _MARGIN_PT = 650, 35
_SORTIE_COLOURS = (BLUE, GREEN, PURPLE)
_KEEP_OUT = "#b5a58d"
_MOST_FOOTPRINTS = 1500  # more would only make a grey haze


def draw_plan(preview: PlanPreview) -> bytes:
    """As PNG."""
    plan, corners = preview.plan, np.vstack(preview.paths_m)
    low = np.minimum(corners.min(axis=0), 0) - (0.1, 0.05, 0.02)
    high = np.maximum(corners.max(axis=0), (plan.wall.width_m, plan.wall.height, 0)) + 0.1
    span = high - low
    width_pt, height_pt, depth_pt = span * min((_WIDTH_PT - 2 * _MARGIN_PT) / span[0], 360 / span[1])
    left, right = (_WIDTH_PT - width_pt) / 2, (_WIDTH_PT + width_pt) / 2
    above_top = 45 + min(max(depth_pt, 30), 85)
    front_top = above_top + 40 + height_pt
    chart = Chart(_WIDTH_PT, front_top + 65)
    front = chart.plot((left, front_top - height_pt, right, front_top), (*low[:2], *high[:2]))
    above = chart.plot((left, 45, right, above_top), (low[0], high[2], high[0], low[2]))
    _heading(chart, preview)
    _front(front, preview)
    _above(above, preview)
    _paths(front, preview, [0, 1])
    _paths(above, preview, [0, 2])
    entries: dict[str, Colour] = {"seen": PALE_BLUE, "not seen": PALE_RED, "keep-out": _KEEP_OUT}
    entries |= {"travel": FAINT, "passes, a colour a battery" if len(plan.sorties) > 1 else "passes": BLUE}
    if preview.stations:
        entries |= {"one base station": ORANGE, "none": RED}
    chart.legend((_MARGIN_PT, 14), entries)
    return png_of(chart, 2)


def _heading(chart: Chart, preview: PlanPreview) -> None:
    x, y = float(_MARGIN_PT), chart.height_pt - 15
    facts = list(preview.facts().items())[:8]
    widths_pt = [17 + max(width_of(name, 6.5), width_of(fact, 8)) for name, fact in facts]
    zoom = min((_WIDTH_PT - _MARGIN_PT) / sum(widths_pt), 1)
    for (name, fact), width_pt in zip(facts, widths_pt, strict=True):
        chart.text((x, y), name, 6.5 * zoom, FAINT)
        chart.text((x, y - 11), fact, 8 * zoom)
        x += zoom * width_pt


def _front(plot: Plot, preview: PlanPreview) -> None:
    plan, floor_m = preview.plan, preview.plan.airspace.floor_v_m
    outline = 0, 0, plan.wall.width_m, plan.wall.height
    plot.cells(outline, plan.coverage.seen[::-1], PALE_BLUE, PALE_RED)
    if len(preview.footprints_m) <= _MOST_FOOTPRINTS:
        for footprint in preview.footprints_m:
            plot.box(footprint, None, "#0072b226")
    plot.box(preview.footprints_m[0], "#0072b230", BLUE)
    plot.box(outline, None, INK)
    plot.line([(u, floor_m) for u in plot.extent[:, 0]], FAINT, 1)
    for keep_out, barred in zip(plan.settings.keep_outs, plan.airspace.barred_m, strict=True):
        plot.box(np.clip(barred.reshape(2, 2), *plot.extent), "#22222214")
        corners = np.clip(np.reshape(keep_out.box_m, (2, 2)), *plot.extent)
        plot.box(corners, _KEEP_OUT)
        plot.chart.text(plot.to_pt(corners.mean(axis=0)), keep_out.name[:30], 6.5, align=0.5)
    plot.axes(y_label="From the front, in metres")


def _above(plot: Plot, preview: PlanPreview) -> None:
    plot.line([(0, 0), (preview.plan.wall.width_m, 0)], INK, 1.5)
    for keep_out in preview.plan.settings.keep_outs:
        u0, u1 = keep_out.box_m[::2]
        plot.box((u0, 0, u1, keep_out.depth), _KEEP_OUT)
    plot.axes(y_label="From above", grid=True)


def _paths(plot: Plot, preview: PlanPreview, shown: list[int]) -> None:
    points, counts = preview.sight
    for count, colour in ((1, ORANGE), (0, RED)):
        plot.dots(points[counts == count][:, shown], 3, colour)
    for path in preview.paths_m:
        plot.line(path[:, shown], FAINT, 0.5)
    for index, (sortie, path) in enumerate(zip(preview.plan.sorties, preview.paths_m, strict=True)):
        colour = _SORTIE_COLOURS[index % len(_SORTIE_COLOURS)]
        for ends in pairwise(path):
            if max(ends[0][2], ends[1][2]) < preview.plan.view.distance_m + 1e-6:
                plot.line(np.array(ends)[:, shown], colour, 1)
        viewpoints = np.reshape([leg.start for leg in sortie.legs if leg.is_viewpoint], (-1, 3))
        plot.dots(viewpoints[:, shown], 1.75, colour)
    takeoff = preview.paths_m[0][0, shown]
    plot.dots(takeoff, 2.5, INK)
    plot.chart.text(np.add(plot.to_pt(takeoff), (4.5, 4.5)), "takeoff", 6.5)
