"""From centrelines to measured cracks, with their uncertainty."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from crackfly.base.arrays import Floats
from crackfly.base.parallel import in_parallel
from crackfly.base.progress import Progress, no_progress
from crackfly.groundstation.mapping.alignment.placed_frames import PlacedFrames
from crackfly.groundstation.mapping.geometry.lines import smooth
from crackfly.groundstation.mapping.measuring.floors import Floor, estimate_floors, likelihood_of
from crackfly.groundstation.mapping.measuring.profiles import joined, read_profiles
from crackfly.groundstation.mapping.result.register import Crack
from crackfly.groundstation.mapping.result.summary import figures_of
from crackfly.groundstation.mapping.tracing.networks import Branch

ALONG_PX = 3.0  # σ of the smoothing of widths along a crack
BIAS_SD_PX = 0.025  # what texture and centring leave, however long the crack
BIAS_SD_SHARE = 0.012
CHANGING_SHARE = 0.5  # of the errors; the rest comes from the wall itself, and is the same on every flight
THINNEST_MM = 0.01


@dataclass(frozen=True)
class _Reading:
    """A crack's measurements before the darkness of its floor is known."""

    paths: list[Floats]  # u, v, and the width of a black line that would take as much light
    likelihood: Floats
    noise_sd_mm: float
    mm_per_px: float
    scale_sd: float
    frames: list[str]


def measure_cracks(
    cracks: list[list[Branch]], placed: PlacedFrames, progress: Progress = no_progress
) -> list[Crack]:
    """Numbered from left to right."""
    cracks = sorted(
        cracks, key=lambda branches: min(tuple(branch.points_mm.min(axis=0)) for branch in branches)
    )
    readings = in_parallel(lambda branches: _read(branches, placed), cracks, "Measuring", progress)
    seen = [reading for reading in readings if reading]
    floors = estimate_floors([reading.likelihood for reading in seen])
    return [_crack(number, *pair) for number, pair in enumerate(zip(seen, floors, strict=True), 1)]


def _read(branches: list[Branch], placed: PlacedFrames) -> _Reading | None:
    parts, merits = [], Counter[int]()
    for branch in branches:
        part, merit = read_profiles(branch, placed)
        parts.append(part)
        merits.update(merit)
    profiles = joined(parts)
    usable = profiles.clear if profiles.clear.sum() >= 3 else profiles.frame >= 0
    if not usable.any():
        return None
    black_mm = profiles.darkness_px * profiles.mm_per_px
    usual_mm = float(np.median(black_mm[usable]))
    cuts = np.cumsum([len(part.frame) for part in parts])[:-1]
    widths = [
        _along(*one, usual_mm) for one in zip(np.split(black_mm, cuts), np.split(usable, cuts), strict=True)
    ]
    scatter_mm = float(np.std((black_mm - np.concatenate(widths))[usable]))
    return _Reading(
        paths=[
            np.column_stack([branch.points_mm, width]) for branch, width in zip(branches, widths, strict=True)
        ],
        likelihood=likelihood_of(profiles),
        noise_sd_mm=scatter_mm / np.sqrt(max(usable.sum() / (2 * ALONG_PX), 1)),
        mm_per_px=float(np.median(profiles.mm_per_px[usable])),
        scale_sd=float(placed.scale_sd[profiles.frame[usable]].mean()),
        frames=[placed.files[frame] for frame, _ in merits.most_common()],
    )


def _along(values: Floats, usable: Floats, otherwise: float) -> Floats:
    """Smoothed, carried across junctions, and rid of the peaks that pores and joints add."""
    if not usable.any():
        return np.full(len(values), otherwise)
    places = np.arange(len(values))
    filled = np.interp(places, places[usable], values[usable])
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(filled, 15, mode="symmetric"), 31)
    usual = np.sort(windows, axis=1)[:, 15]
    limit = 4 * np.median(np.abs(filled - usual)) + 0.1 * np.abs(usual)
    plain = np.abs(filled - usual) <= limit
    return smooth(np.where(plain, filled, usual), ALONG_PX)


def _crack(number: int, reading: _Reading, floor: Floor) -> Crack:
    paths = [
        np.maximum(path * (1, 1, floor.factor), (-np.inf, -np.inf, THINNEST_MM)) for path in reading.paths
    ]
    figures = figures_of([np.column_stack([path[:, :2].round(2), path[:, 2].round(3)]) for path in paths])
    width_mm = figures["width_mean_mm"]
    black_mm, scale_sd_mm = width_mm / floor.factor, width_mm * reading.scale_sd
    noise_sd_mm = floor.factor * math.hypot(reading.noise_sd_mm, BIAS_SD_PX * reading.mm_per_px)
    reading_sd_mm = math.hypot(noise_sd_mm, width_mm * BIAS_SD_SHARE)
    uncertainty_mm = math.hypot(
        1.96 * math.hypot(scale_sd_mm, reading_sd_mm), black_mm * floor.factor_uncertainty
    )
    changing_sd_mm = CHANGING_SHARE * math.hypot(reading_sd_mm, black_mm * floor.factor_scatter)
    return Crack(
        id=number,
        **figures,
        width_uncertainty_mm=round(uncertainty_mm, 3),
        width_interval_mm=(max(width_mm - uncertainty_mm, 0), width_mm + uncertainty_mm),
        width_max_interval_mm=(
            max(figures["width_max_mm"] - uncertainty_mm, 0),
            figures["width_max_mm"] + uncertainty_mm,
        ),
        width_repeatability_mm=round(1.96 * math.hypot(scale_sd_mm, changing_sd_mm), 3),
        mm_per_px=round(reading.mm_per_px, 3),
        below_resolution=width_mm < reading.mm_per_px,
        frames=reading.frames,
    )
