"""Grey profiles across a crack, read in the source frames.

Blur spreads a crack's darkness but keeps its sum. So the sum across the crack is its width times how dark its
floor is, whatever the lens, and however much narrower than a pixel the crack may be.
"""

from dataclasses import dataclass, fields

import numpy as np

from crackfly.base.arrays import Array, Floats
from crackfly.groundstation.mapping.alignment.placed_frames import PlacedFrames
from crackfly.groundstation.mapping.geometry.lines import distances_along, normals_of, smooth
from crackfly.groundstation.mapping.geometry.valleys import across, find_valleys, offsets_to, sample
from crackfly.groundstation.mapping.tracing.networks import Branch

FLANK_PX = 3.5  # of sound wall on each side, which gives the brightness to compare with
SHAPE_SAMPLES = 33


@dataclass(frozen=True)
class Profiles:
    """One entry for each point of a centreline. Pixels are those of the frame that shows the point best."""

    frame: Array  # -1 where none shows it
    mm_per_px: Floats
    darkness_px: Floats  # summed across the crack: the width of a black line that would take as much light
    clear: Array  # away from junctions, tips and the frames' borders
    speed_px_s: Floats  # of the picture, across the crack
    reach_px: Floats  # of the shape to each side
    shape: Floats  # darkness at evenly spaced places across the crack


def joined(parts: list[Profiles]) -> Profiles:
    return Profiles(
        *(np.concatenate([getattr(part, one.name) for part in parts]) for one in fields(Profiles))
    )


def read_profiles(branch: Branch, placed: PlacedFrames) -> tuple[Profiles, dict[int, float]]:
    """Returns also how good a view of the branch each frame has."""
    line, views = branch.points_mm, placed.views
    frame, mm_per_px, inside_px, merits = _best_views(line, placed)
    normals = normals_of(line, 1.2)
    radius_px = branch.radius_mm / float(np.percentile(mm_per_px, 20))

    def read(offsets_px: Floats) -> Floats:
        points_mm = across(line, normals, offsets_px * mm_per_px[:, None])
        grey = np.ones(points_mm.shape[:2], np.float32)
        for one in np.unique(frame[frame >= 0]):
            grey[frame == one] = sample(placed.read(one), views.to_pixels(one, points_mm[frame == one]))
        return grey

    offsets = offsets_to(1.6 * radius_px + 6, max(0.5, radius_px / 12))
    rough = read(offsets)
    valleys = find_valleys(
        smooth(rough / (rough.mean(axis=1, keepdims=True) + 1), 0.7), offsets, max(0.6 * radius_px, 1.5)
    )
    usual_px = float(np.median(valleys.width * mm_per_px)) / mm_per_px
    seen_px = smooth(np.clip(valleys.width, 0.5 * usual_px, 2.5 * usual_px), 2.0)
    half_px = seen_px / 2 + np.clip(0.6 * seen_px, 1.8, 4.0) + 0.05 * seen_px
    reach_px = half_px + np.maximum(FLANK_PX, 0.3 * seen_px)
    places = np.linspace(-1, 1, SHAPE_SAMPLES) * reach_px[:, None]
    shape = _darkness(read(places + smooth(valleys.centre, 0.8)[:, None]), places, half_px)
    step_px = 2 * reach_px / (SHAPE_SAMPLES - 1)
    within = np.clip((half_px[:, None] - np.abs(places)) / step_px[:, None] + 0.5, 0, 1)

    clear = (frame >= 0) & ~branch.in_joint & (inside_px > reach_px)
    along_mm = distances_along(line)
    for is_junction, from_end_mm in zip(branch.junctions, (along_mm, along_mm[-1] - along_mm), strict=True):
        clear &= from_end_mm / mm_per_px > (1.5 * reach_px + 2 if is_junction else 2)
    speed_px_s = np.abs((placed.velocity_mm_s[frame, :2] * normals).sum(axis=1)) / mm_per_px
    darkness_px = (shape * within).sum(axis=1) * step_px
    return Profiles(frame, mm_per_px, darkness_px, clear, speed_px_s, reach_px, shape), merits


def _best_views(line: Floats, placed: PlacedFrames) -> tuple[Array, Floats, Floats, dict[int, float]]:
    views = placed.views
    frame, best = np.full(len(line), -1), np.zeros(len(line))
    mm_per_px, inside = np.full(len(line), np.median(views.mm_per_px)), np.zeros(len(line))
    merits = {}
    for one in views.index.meeting((*line.min(axis=0), *line.max(axis=0))).tolist():
        near = np.flatnonzero(
            ((line > views.boxes_mm[one, :2] - 5) & (line < views.boxes_mm[one, 2:] + 5)).all(axis=1)
        )
        if not len(near):
            continue
        sight = placed.sight(one, line[near, None])
        weight = sight.weight[:, 0]
        if weight.any():
            merits[one] = float((weight**0.25).sum())
        better = weight > best[near]
        at = near[better]
        frame[at], best[at] = one, weight[better]
        mm_per_px[at], inside[at] = sight.mm_per_px[better, 0], sight.inside_px[better, 0]
    return frame, mm_per_px, inside, merits


def _darkness(grey: Floats, places: Floats, half_px: Floats) -> Floats:
    """The share of light that is missing, against a straight line between the two flanks."""
    flanks = [places < -half_px[:, None], places > half_px[:, None]]
    left, right = ((grey * flank).sum(axis=1) / flank.sum(axis=1) for flank in flanks)
    # A pore, a joint or another branch darkens one flank; the other then stands for both.
    brighter = np.maximum(left, right)
    spoilt = np.abs(left - right) > brighter * (0.05 + 3 * np.median(np.abs(left - right) / (brighter + 1)))
    left, right = np.where(spoilt, brighter, left), np.where(spoilt, brighter, right)
    apart_px = half_px + places[:, -1]
    wall = ((left + right) / 2)[:, None] + ((right - left) / apart_px)[:, None] * places
    darkness: Floats = 1 - grey / np.maximum(wall, 1)
    return darkness
