"""A plan as a picture: the wall from the front, with path and footprints, and the same from above."""

from itertools import pairwise

import numpy as np

from crackfly.base.arrays import Floats
from crackfly.calibration.drawing import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    PALE,
    PALE_BLUE,
    PALE_RED,
    PURPLE,
    RED,
    Axes,
    PictureSheet,
    round_ticks,
)
from crackfly.flight_plans.preview import PlanPreview

_WIDTH, _LEFT, _TOP = 1300, 70, 120
_SORTIE_COLOURS = (BLUE, GREEN, PURPLE)
_KEEP_OUT = "#b5a58d"
_MOST_FOOTPRINTS = 1500  # more would only make a grey haze


def draw_plan(preview: PlanPreview) -> bytes:
    """As PNG."""
    plan, corners = preview.plan, np.vstack(preview.paths_m)
    low = np.minimum(corners.min(axis=0), 0) - (0.1, 0.05, 0)
    high = np.maximum(corners.max(axis=0), (plan.wall.width_m, plan.wall.height, 0)) + 0.1
    span = high - low
    scale = min((_WIDTH - _LEFT - 40) / span[0], 720 / span[1])
    depth_scale = min(scale, 170 / span[2])
    left = (_WIDTH + _LEFT - 40 - scale * span[0]) / 2 - scale * low[0]
    above_top = _TOP + scale * span[1] + 75
    front = Axes((left, _TOP + scale * high[1]), (scale, -scale))
    above = Axes((left, above_top), (scale, depth_scale))
    bottom = round(above_top + depth_scale * span[2])
    sheet = PictureSheet(_WIDTH, bottom + 65)
    _heading(sheet, preview)
    _front(sheet, front, preview, low, high)
    _above(sheet, above, preview, low, high)
    _paths(sheet, preview, front, [0, 1])
    _paths(sheet, preview, above, [0, 2])
    entries = {"seen": PALE_BLUE, "not seen": PALE_RED, "keep-out": _KEEP_OUT, "travel": GREY}
    entries["passes, a colour a battery" if len(plan.sorties) > 1 else "passes"] = BLUE
    if preview.stations:
        entries |= {"one base station": ORANGE, "none": RED}
    sheet.legend(_LEFT, bottom + 40, entries)
    return sheet.png()


def _heading(sheet: PictureSheet, preview: PlanPreview) -> None:
    x = float(_LEFT)
    for name, fact in list(preview.facts().items())[:8]:
        x += 34 + max(sheet.text((x, 30), name, 13, GREY), sheet.text((x, 52), fact, 16))


def _front(sheet: PictureSheet, axes: Axes, preview: PlanPreview, low: Floats, high: Floats) -> None:
    plan = preview.plan
    outline = axes([(0, 0), (plan.wall.width_m, plan.wall.height)])
    sheet.text(axes((low[0], high[1])) - (0, 18), "From the front, in metres", 14, GREY)
    sheet.box(outline, PALE_RED)
    sheet.cells(outline, plan.coverage.seen[::-1], PALE_BLUE)
    if len(preview.footprints_m) <= _MOST_FOOTPRINTS:
        for footprint in preview.footprints_m:
            sheet.box(axes(np.clip(footprint.reshape(2, 2), low[:2], high[:2])), outline="#0072b226")
    sheet.box(axes(np.clip(preview.footprints_m[0].reshape(2, 2), low[:2], high[:2])), "#0072b230", BLUE)
    sheet.box(outline, outline=INK)
    sheet.line(axes([(low[0], plan.airspace.floor_v_m), (high[0], plan.airspace.floor_v_m)]), GREY, 2)
    for keep_out, barred in zip(plan.settings.keep_outs, plan.airspace.barred_m, strict=True):
        sheet.box(axes(np.clip(barred.reshape(2, 2), low[:2], high[:2])), "#22222214")
        corners = axes(np.clip(np.reshape(keep_out.box_m, (2, 2)), low[:2], high[:2]))
        sheet.box(corners, _KEEP_OUT)
        sheet.text(corners.mean(axis=0), keep_out.name[:30], 13, anchor="mm")
    for u in round_ticks(low[0], high[0]):
        sheet.text(axes((u, low[1])) + np.array([0, 14]), f"{u:g}", 12, GREY, "mm")
    for v in round_ticks(low[1], high[1], 8):
        sheet.text(axes((low[0], v)) - (8, 0), f"{v:g}", 12, GREY, "rm")


def _above(sheet: PictureSheet, axes: Axes, preview: PlanPreview, low: Floats, high: Floats) -> None:
    sheet.text(axes((low[0], 0)) - (0, 20), "From above", 14, GREY)
    for n in round_ticks(0, high[2], 4):
        sheet.line(axes([(low[0], n), (high[0], n)]), PALE)
        sheet.text(axes((low[0], n)) - (8, 0), f"{n:g}", 12, GREY, "rm")
    sheet.line(axes([(0, 0), (preview.plan.wall.width_m, 0)]), INK, 3)
    for keep_out in preview.plan.settings.keep_outs:
        u0, u1 = np.clip(keep_out.box_m[::2], low[0], high[0])
        sheet.box(axes([(u0, 0), (u1, min(keep_out.depth, high[2]))]), _KEEP_OUT)


def _paths(sheet: PictureSheet, preview: PlanPreview, axes: Axes, shown: list[int]) -> None:
    points, counts = preview.sight
    for count, colour in ((1, ORANGE), (0, RED)):
        sheet.dots(axes(points[counts == count][:, shown]), colour, 6)
    for path in preview.paths_m:
        sheet.line(axes(path[:, shown]), GREY)
    for index, (sortie, path) in enumerate(zip(preview.plan.sorties, preview.paths_m, strict=True)):
        colour = _SORTIE_COLOURS[index % len(_SORTIE_COLOURS)]
        for ends in pairwise(path):
            if max(ends[0][2], ends[1][2]) < preview.plan.view.distance_m + 1e-6:
                sheet.line(axes(np.array(ends)[:, shown]), colour, 2)
        viewpoints = np.reshape([leg.start for leg in sortie.legs if leg.is_viewpoint], (-1, 3))
        sheet.dots(axes(viewpoints[:, shown]), colour, 3.5)
    takeoff = axes(preview.paths_m[0][0, shown])
    sheet.dots(takeoff, INK, 5)
    sheet.text(takeoff + np.array([9, -9]), "takeoff", 13)
