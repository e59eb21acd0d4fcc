"""The widths along the branches of one crack, each stretch read at the scale that suits it."""

from collections import Counter
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.ndimage import median_filter

from crackfly.base.arrays import Array, Floats
from crackfly.groundstation.mapping.alignment.placed_frames import PlacedFrames
from crackfly.groundstation.mapping.geometry.lines import distances_along, normals_of, smooth, smooth_line
from crackfly.groundstation.mapping.geometry.valleys import darkest_path, find_valleys, path_to
from crackfly.groundstation.mapping.measuring.strips import OFFSETS, read_strip, sight_points
from crackfly.groundstation.mapping.measuring.width_model import widths_through
from crackfly.groundstation.mapping.tracing.networks import Branch

WIDEST_UNITS = 5.5  # a wider crack is read in larger units
SPREAD_PX = 0.8  # by which a phone's denoising and sharpening may widen a line
_MOST_LOOKS = 4


@dataclass(frozen=True)
class Reading:
    """One entry for each point of a branch."""

    width_mm: Floats
    reaches: Floats  # the logarithms of the 95% interval's reach below and above
    unit_mm: Floats
    mm_per_px: Floats  # of the best frame; NaN where none shows the point
    scale_sd: Floats


@dataclass(frozen=True)
class _StripRows:
    """Where a branch is read: a unit apart."""

    along_mm: Floats  # on the branch's own centreline
    points_mm: Floats
    unit_mm: Floats


def read_branches(branches: list[Branch], placed: PlacedFrames) -> tuple[list[Reading], Counter[int]]:
    """Returns also how good a view of the crack each frame has."""
    sighted = sight_points(np.concatenate([branch.points_mm for branch in branches]), placed)
    if np.isnan(sighted.mm_per_px).all():
        return [], Counter()
    cuts = np.cumsum([len(branch.points_mm) for branch in branches])[:-1]
    pixels_mm = np.split(np.nan_to_num(sighted.mm_per_px, nan=np.nanmedian(sighted.mm_per_px)), cuts)
    alongs = [distances_along(branch.points_mm) for branch in branches]
    rows = [
        _spaced(
            _StripRows(
                along, branch.points_mm, np.maximum(pixel_mm, 2 * branch.radius_mm / (WIDEST_UNITS + 2))
            )
        )
        for branch, along, pixel_mm in zip(branches, alongs, pixels_mm, strict=True)
    ]
    for look in range(_MOST_LOOKS):
        strips = _strips(rows, placed)
        better = [
            _refocused(one, strip, np.interp(one.along_mm, along, pixel_mm))
            for one, strip, along, pixel_mm in zip(rows, strips, alongs, pixels_mm, strict=True)
        ]
        if look == _MOST_LOOKS - 1 or not any(better):
            break
        rows = [new or old for new, old in zip(better, rows, strict=True)]
    seen = np.split(sighted.mm_per_px, cuts), np.split(sighted.scale_sd, cuts)
    is_processed = any(placed.views.camera_of(frame).response == "srgb" for frame, *_ in sighted.views)
    merits = sighted.merits()
    veil = placed.veil_on(merits.most_common(1)[0][0])
    answers = [widths_through(*veil, strip, is_processed) for strip in strips]
    readings = list(map(partial(_reading, is_processed=is_processed), rows, answers, alongs, *seen))
    return readings, merits


def _strips(rows: list[_StripRows], placed: PlacedFrames) -> list[Floats]:
    # As smooth as the lines along which the model learnt.
    lines = [smooth_line(one.points_mm, 1.4) for one in rows]
    points_mm = np.concatenate(lines)
    steps_mm = np.concatenate(
        [normals_of(line, 1.2) * one.unit_mm[:, None] for line, one in zip(lines, rows, strict=True)]
    )
    sighted = sight_points(points_mm, placed)
    return np.split(
        read_strip(points_mm, steps_mm, sighted, placed), np.cumsum([len(one.unit_mm) for one in rows])[:-1]
    )


def _spaced(rows: _StripRows) -> _StripRows:
    steps = np.hypot(*np.diff(rows.points_mm, axis=0).T) / rows.unit_mm[1:]
    units = np.concatenate([[0], np.cumsum(steps)])
    places = np.linspace(0, units[-1], max(round(units[-1]), 2) + 1)
    along, u, v, unit = (
        np.interp(places, units, one) for one in (rows.along_mm, *rows.points_mm.T, rows.unit_mm)
    )
    return _StripRows(along, np.column_stack([u, v]), unit)


def _refocused(rows: _StripRows, strip: Floats, pixel_mm: Floats) -> _StripRows | None:
    """In other units, if the crack fills too much of the strip, or too little of what the frames offer."""
    if np.median(strip[:, np.abs(OFFSETS) <= 1]) > 0.05:
        strip = 1 / (1 + strip.clip(-0.9)) - 1  # a pale crack
    valleys = find_valleys(100 * smooth(strip + 1, 0.8), OFFSETS, 4)
    seen = median_filter(valleys.width, 21, mode="mirror")
    unit_mm = np.maximum(rows.unit_mm * np.clip(seen / WIDEST_UNITS, 0.4, 2), pixel_mm)
    # Blur fills five units at any scale, so a crack has to be clearly wider before the unit grows.
    unit_mm = np.where((seen > WIDEST_UNITS) & (seen < 1.6 * WIDEST_UNITS), rows.unit_mm, unit_mm)
    if np.mean(np.abs(np.log(unit_mm / rows.unit_mm)) > 0.35) < 0.15:
        return None
    # A finer view shows bends that the map's centreline cut.
    gains = -strip / max(float(np.median(valleys.depth)), 0.02) - 0.5 * (OFFSETS / 6) ** 2
    totals, came_from = darkest_path(gains, None, turn_cost=0.1)
    aside = OFFSETS[path_to(came_from, len(strip) - 1, int(totals[-1].argmax()))]
    aside = smooth(np.where(np.abs(aside - valleys.centre) < seen, valleys.centre, aside), 0.8)
    points_mm = rows.points_mm + normals_of(rows.points_mm, 1.2) * (aside * rows.unit_mm)[:, None]
    return _spaced(_StripRows(rows.along_mm, points_mm, smooth(unit_mm, 3)))


def _reading(
    rows: _StripRows,
    answers: Floats,
    along_mm: Floats,
    mm_per_px: Floats,
    scale_sd: Array,
    is_processed: bool,
) -> Reading:
    widths, *reaches = answers.T
    width_mm, below, above, unit_mm = (
        np.interp(along_mm, rows.along_mm, values)
        for values in (widths * rows.unit_mm, *reaches, rows.unit_mm)
    )
    if is_processed:
        below = np.hypot(below, np.log(1 - np.fmin(np.nan_to_num(SPREAD_PX * mm_per_px / width_mm), 0.4)))
    return Reading(width_mm, np.column_stack([below, above]), unit_mm, mm_per_px, scale_sd)
