"""Placing the frames between key frames, each to a fraction of a pixel, by the key frame beside it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from crackfly.base.arrays import Array, Floats
from crackfly.base.parallel import in_parallel
from crackfly.base.progress import Progress
from crackfly.groundstation.mapping.alignment.match_images import SURE_TEXTURE, MatchImages
from crackfly.groundstation.mapping.alignment.matching import FramePair, Match
from crackfly.groundstation.mapping.geometry.views import Views, apply_homography, scaling

POINTS_FOR_A_HOMOGRAPHY = 14
LEAST_SPIKE = 0.1  # of a frame's width


@dataclass(frozen=True)
class Followers:
    """The arrays have one entry for each frame."""

    views: Views
    leaders: Array  # the key frame that placed it, or -1
    strangers: Array  # has plenty of texture, as its key frames have, and yet does not match them


def follow_key_frames(
    images: MatchImages, views: Views, matches: list[Match], frames: Array, progress: Progress
) -> Followers:
    """`matches` are those between key frames."""
    keys = np.unique(np.array([(match.first, match.second) for match in matches], int))
    is_wall = _near_matched_points(views, matches)

    def follow(frame: int) -> tuple[int, Floats, bool]:
        stranger = False
        for key in _nearest_keys(views, keys, frame):
            pair = FramePair(images, views, key, frame)
            if match := pair.follow(np.eye(3), far=True, is_wall=is_wall) or pair.match():
                on_wall = apply_homography(views.wall_from_ray[key], match.first_rays)
                return key, _fitted(views.wall_from_ray[frame], match.second_rays, on_wall), False
            stranger = images(key).texture > 1.1 * SURE_TEXTURE
        return -1, views.wall_from_ray[frame], stranger

    wall_from_ray, leaders, strangers = (
        views.wall_from_ray.copy(),
        np.full(len(views), -1),
        np.zeros(len(views), bool),
    )
    results = in_parallel(follow, frames.tolist(), "Aligning every frame", progress) if len(keys) else []
    for frame, result in zip(frames, results, strict=False):
        leaders[frame], wall_from_ray[frame], strangers[frame] = result
    return Followers(replace(views, wall_from_ray=wall_from_ray), leaders, strangers)


def spikes(measured: Views, refined: Views, frames: Array) -> Array:
    """Of these frames, those whose picture alone lies far from its pose, as a rolled frame's does."""
    offsets = (refined.axes_mm - measured.axes_mm)[frames]
    steps, across = (np.hypot(*(offsets[gap:] - offsets[:-gap]).T) for gap in (1, 2))
    jumps = np.minimum(steps[1:], steps[:-1])
    widths_mm = refined.mm_per_px[frames[1:-1]] * refined.camera.width_px
    least_mm = np.maximum(LEAST_SPIKE * widths_mm, 3 * np.median(steps) if len(steps) else 0)
    found: Array = frames[1:-1][(jumps > least_mm) & (across < jumps / 2)]
    return found


def _near_matched_points(views: Views, matches: list[Match]) -> Callable[[Floats], Array]:
    """Key frames lie far enough apart to tell the wall from a pipe or a recess. Their neighbours do not."""
    cell_mm = 0.05 * float(np.median(views.mm_per_px)) * views.camera.width_px
    last = (np.array(views.wall_size_mm) / cell_mm).astype(int)

    def cells_of(points_mm: Floats) -> tuple[Array, ...]:
        return tuple((points_mm / cell_mm).clip(0, last).astype(int).T)

    matched = np.zeros(last + 1, np.uint8)
    for match in matches:
        matched[cells_of(apply_homography(views.wall_from_ray[match.first], match.first_rays))] = 1
    grown = cv2.morphologyEx(matched, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8)) > 0
    return lambda points_mm: grown[cells_of(points_mm)]


def _nearest_keys(views: Views, keys: Array, frame: int) -> list[int]:
    """Those just before and after it come first, since a pose errs much as theirs did."""
    after = int(np.searchsorted(keys, frame))
    near = keys[max(after - 1, 0) : after + 1]
    reach_mm = 0.4 * views.mm_per_px[frame] * views.camera.width_px
    for candidates in (near, np.intersect1d(views.index.meeting(views.boxes_mm[frame]), keys, True)):
        distances = np.hypot(*(views.axes_mm[candidates] - views.axes_mm[frame]).T) / reach_mm
        distances += 2 * np.abs(np.log(views.mm_per_px[candidates] / views.mm_per_px[frame]))
        if (distances < 1).any():
            return [int(candidates[one]) for one in np.argsort(distances)[:2] if distances[one] < 1]
    return []


def _fitted(wall_from_ray: Floats, rays: Floats, on_wall_mm: Floats) -> Floats:
    """A homography also takes up the shutter's skew. Few or huddled points fix only shift, turn and size."""
    # From one of the points, since OpenCV fits in single precision.
    local = np.linalg.inv(scaling(1.0, on_wall_mm[0]))
    now_mm, wanted_mm = apply_homography(local @ wall_from_ray, rays), on_wall_mm - on_wall_mm[0]
    if (
        len(rays) >= POINTS_FOR_A_HOMOGRAPHY
        and np.linalg.eigvalsh(np.cov(rays.T))[0] > 0.015 * np.ptp(rays) ** 2
    ):
        correction = cv2.findHomography(now_mm, wanted_mm)[0]
    else:
        now, wanted = now_mm @ (1, 1j), wanted_mm @ (1, 1j)
        turn, shift = np.polyfit(now, wanted, 1)
        correction = np.array(
            [[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag], [0, 0, 1]]
        )
    fitted: Floats = (
        wall_from_ray if correction is None else np.linalg.inv(local) @ correction @ local @ wall_from_ray
    )
    return fitted * float(wall_from_ray[2, 2] / fitted[2, 2])
