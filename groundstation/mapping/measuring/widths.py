"""From centrelines to measured cracks, with their intervals."""

import math

import numpy as np

from crackfly.base.arrays import Array, Floats
from crackfly.base.parallel import in_parallel
from crackfly.base.progress import Progress, no_progress
from crackfly.groundstation.mapping.alignment.placed_frames import PlacedFrames
from crackfly.groundstation.mapping.geometry.lines import distances_along, smooth
from crackfly.groundstation.mapping.measuring.chips import (
    find_chips,
    sustained_width_mm,
    widest_neighbours_mm,
)
from crackfly.groundstation.mapping.measuring.readings import Reading, read_branches
from crackfly.groundstation.mapping.result.register import Chip, Crack, Interval
from crackfly.groundstation.mapping.result.summary import figures_of
from crackfly.groundstation.mapping.settings import MeasuringSettings
from crackfly.groundstation.mapping.tracing.networks import Branch, TracedCrack

ALONG_UNITS = 2.5  # σ of the smoothing of widths along a crack
SWELLING = 1.25  # of the greatest sustained width; a wider place is a broken edge or a knot of branches
MOST_CHIPPED = 0.4  # of a crack's length; past this, the wide places are the crack
PLACE_SD = 0.07  # of the width at one place, beyond what errs alike all along the crack
# Of the spread of widths along a crack: which twigs and swellings count as the crack moves its mean.
COURSE_SD = 0.25
REPEAT_SD_SHARE, REPEAT_SD_UNITS = 0.025, 0.03  # between two flights of one crack


def measure_cracks(
    cracks: list[TracedCrack],
    placed: PlacedFrames,
    settings: MeasuringSettings,
    progress: Progress = no_progress,
) -> list[Crack]:
    """Numbered from left to right."""
    measured = in_parallel(lambda crack: _measure(crack, placed, settings), cracks, "Measuring", progress)
    ordered = sorted((crack for crack in measured if crack), key=lambda crack: crack.box_mm)
    return [crack.model_copy(update={"id": number}) for number, crack in enumerate(ordered, 1)]


def _measure(traced: TracedCrack, placed: PlacedFrames, settings: MeasuringSettings) -> Crack | None:
    readings, merits = read_branches(traced.branches, placed)
    if not readings:
        return None
    clears, chips = _clear_of_chips(traced.branches, readings, settings)
    if np.count_nonzero(np.concatenate(clears)) < 3:
        clears = [np.isfinite(reading.mm_per_px) for reading in readings]
    whole = Reading(
        *(
            np.concatenate(parts)[np.concatenate(clears)]
            for parts in zip(*(vars(one).values() for one in readings), strict=True)
        )
    )
    widths_mm = [_along(*each, whole) for each in zip(traced.branches, readings, clears, strict=True)]
    most_mm = SWELLING * sustained_width_mm(traced.branches, widths_mm, settings)
    paths = [
        np.column_stack([branch.points_mm.round(2), widths.clip(max=most_mm).round(3)])
        for branch, widths in zip(traced.branches, widths_mm, strict=True)
    ]
    figures = figures_of(paths)
    mean_mm, greatest_mm, scale_sd = (
        figures["width_mean_mm"],
        figures["width_max_mm"],
        float(whole.scale_sd.mean()),
    )
    reaches = np.average(whole.reaches, axis=0, weights=whole.width_mm)
    course_sd = COURSE_SD * float(np.std(whole.width_mm) / np.mean(whole.width_mm))
    low, high = interval = _interval(mean_mm, reaches, math.hypot(scale_sd, course_sd))
    widest = whole.reaches[np.argsort(np.abs(whole.width_mm - greatest_mm))[:10]].mean(axis=0)
    low_max, high_max = _interval(greatest_mm, widest, math.hypot(scale_sd, PLACE_SD))
    repeat_sd_mm = math.hypot(
        mean_mm * math.hypot(scale_sd, REPEAT_SD_SHARE),
        REPEAT_SD_UNITS * float(np.median(whole.unit_mm)),
        (high - low) / 20,
    )
    mm_per_px = float(np.median(whole.mm_per_px))
    return Crack(
        id=0,
        **figures,
        width_uncertainty_mm=round((high - low) / 2, 3),
        width_interval_mm=interval,
        width_max_interval_mm=(max(low_max, low), max(high_max, high)),
        width_repeatability_mm=round(1.96 * repeat_sd_mm, 3),
        mm_per_px=round(mm_per_px, 3),
        below_resolution=mean_mm < mm_per_px,
        frames=[placed.files[frame] for frame, _ in merits.most_common()],
        kind="crazing" if traced.crazed_area_mm2 else "crack",
        doubt=traced.doubt,
        chips=chips,
        crazed_area_mm2=traced.crazed_area_mm2,
    )


def _clear_of_chips(
    branches: list[Branch], readings: list[Reading], settings: MeasuringSettings
) -> tuple[list[Array], list[Chip]]:
    clears, on_chips, chips = list(map(_clear, branches, readings)), [], list[Chip]()
    neighbours_mm = widest_neighbours_mm(branches, [reading.width_mm for reading in readings])
    for branch, reading, clear, beside_mm in zip(branches, readings, clears, neighbours_mm, strict=True):
        on_chip, found = find_chips(
            branch, reading.width_mm, beside_mm, float(np.median(reading.unit_mm)), settings
        )
        chips += [chip for chip in found if clear[np.hypot(*(branch.points_mm - chip.at_mm).T).argmin()]]
        on_chips.append(on_chip)
    if np.concatenate(on_chips).mean() > MOST_CHIPPED:
        return clears, []
    return [clear & ~on_chip for clear, on_chip in zip(clears, on_chips, strict=True)], chips


def _clear(branch: Branch, reading: Reading) -> Array:
    """Seen, and away from tips, from junctions and from the joints that it crosses."""
    along_mm = distances_along(branch.points_mm)
    clear = np.isfinite(reading.mm_per_px) & (~branch.in_joint | (branch.in_joint.mean() > 0.4))
    for is_junction, from_end_mm in zip(branch.junctions, (along_mm, along_mm[-1] - along_mm), strict=True):
        clear &= from_end_mm > (
            branch.radius_mm + 2 * reading.unit_mm if is_junction else 1.5 * reading.unit_mm
        )
    return np.asarray(clear)


def _along(branch: Branch, reading: Reading, clear: Array, whole: Reading) -> Floats:
    """Smoothed, and carried across what is not clear."""
    if not clear.any():
        return reading.width_mm.clip(max=np.median(whole.width_mm))
    along_mm = distances_along(branch.points_mm)
    steps_in_a_unit = float(np.median(reading.unit_mm)) * (len(along_mm) - 1) / (along_mm[-1] + 1e-9)
    filled = np.interp(along_mm, along_mm[clear], reading.width_mm[clear])
    return smooth(filled, min(ALONG_UNITS * steps_in_a_unit, len(filled)))


def _interval(width_mm: float, reaches: Floats, further_sd: float) -> Interval:
    low, high = width_mm * np.exp(np.hypot(reaches, 1.96 * further_sd) * (-1, 1))
    return round(float(low), 3), round(float(high), 3)
