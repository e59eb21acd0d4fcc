"""Guesses at which pictures overlap, and how, from SIFT features. The pictures may come in any order."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from crackfly.base.arrays import Array, Floats, Grey
from crackfly.groundstation.mapping.alignment.from_images.markers import paper_outline
from crackfly.groundstation.mapping.alignment.from_images.pictures import (
    WorkingPicture,
    resized,
    resized_pixels,
)

RATIO = 0.85  # of a match's distance to the next best
LEAST_AGREEING = 6
NEIGHBOURS = 8  # looked up for each feature
_CONTRAST = 22.0  # in grey levels, to which every part of a picture is brought
_LEAST_SPREAD = 0.15
_FINEST_OCTAVE_PX = 3.6


@dataclass(frozen=True)
class Features:
    rays: Floats
    descriptors: Floats  # of unit length
    rays_per_px: float


def find_features(
    picture: WorkingPicture, side_px: int, most: int, coarser: Features | None = None
) -> Features:
    """`coarser` are those found at half the size. Only finer ones are added, so that none is there twice."""
    factor = min(1.0, side_px / picture.size_px.max())
    if coarser and coarser.rays_per_px * picture.camera.fx_px * factor < 1.3:
        return coarser
    even = evened(resized(picture.grey.astype(np.float32), factor))
    wall = wall_mask(picture, factor, even.shape)
    points, descriptors = cv2.SIFT.create(most, enable_precise_upscale=True).detectAndCompute(even, wall)
    kept = [number for number, point in enumerate(points) if not coarser or point.size < _FINEST_OCTAVE_PX]
    rays = picture.rays(resized_pixels(np.reshape([points[n].pt for n in kept], (-1, 2)), 1 / factor))
    counts = descriptors[kept] if kept else np.zeros((0, 128), np.float32)
    # Square roots compare histograms better than their plain distance does.
    roots = np.sqrt(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))
    if coarser:
        rays, roots = np.vstack([coarser.rays, rays]), np.vstack([coarser.descriptors, roots])
    return Features(rays, roots, 1 / (factor * picture.camera.fx_px))


def wall_mask(picture: WorkingPicture, factor: float, shape: tuple[int, ...]) -> Grey:
    """0 on markers, which may be the same on two different walls."""
    wall = np.full(shape, 255, np.uint8)
    for marker in picture.markers:
        cv2.fillConvexPoly(wall, (factor * paper_outline(marker.corners, 0.4)).astype(np.int32), (0,))
    return wall


def evened(levels: Floats) -> Grey:
    """Plain paint gets as much contrast as brickwork, even right beside a window or a crack."""
    median = cv2.medianBlur(cv2.convertScaleAbs(levels), 15)
    limit = 4 * float(np.median(np.abs(levels - median)[::3, ::3])) + _LEAST_SPREAD
    # The median alone has steps, which on a plain wall would be the strongest features.
    ground = cv2.blur(median + np.clip(levels - median, -limit, limit), (15, 15))
    detail = limit * np.arcsinh((levels - ground) / limit)
    spread = cv2.blur(cv2.blur(np.abs(detail), (25, 25)), (25, 25))
    even: Grey = np.clip(128 + detail * _CONTRAST / (spread + _LEAST_SPREAD), 0, 255).astype(np.uint8)
    return even


def likely_partners(features: Sequence[Features], asking: Sequence[int]) -> dict[int, list[int]]:
    """For each picture that asks, the others that share features with it, the likeliest first.

    One search tree holds all features, so the work grows with the pictures and not with their pairs.
    """
    owners = np.repeat(np.arange(len(features)), [len(one.rays) for one in features])
    if len(features) <= 4 or len(owners) <= NEIGHBOURS:
        return {one: [other for other in range(len(features)) if other != one] for one in asking}
    everything = np.concatenate([one.descriptors for one in features])
    sample = everything[:: 1 + len(everything) // 4000]
    main_axes = np.linalg.eigh(np.cov(sample.T))[1][:, -40:].astype(np.float32)
    cv2.setRNGSeed(0)
    short = everything @ main_axes
    tree = cv2.flann.Index(short, {"algorithm": 1, "trees": 2})
    partners: dict[int, list[int]] = {one: [] for one in asking}
    for one in asking:
        if len(features[one].rays):
            nearest, squares = tree.knnSearch(short[owners == one], NEIGHBOURS, params={"checks": 48})
            votes = np.maximum(0.6 - squares / (squares[:, -1:] + 1e-9), 0)
            tally = np.bincount(owners[nearest].ravel(), votes.ravel(), len(features))
            tally[one] = 0
            partners[one] = [other for other in np.argsort(-tally)[:12].tolist() if tally[other] > 0]
    return partners


def guess_homographies(first: Features, second: Features) -> list[Floats]:
    """`second_from_first`, of rays. Bricks give rivals, one course or one brick apart, and these follow."""
    if min(len(first.rays), len(second.rays)) < LEAST_AGREEING:
        return []
    here, there = _nearest(first.descriptors, second.descriptors)
    rays, other_rays = first.rays[here], second.rays[there]
    guesses: list[Floats] = []
    needed = LEAST_AGREEING
    while len(rays) >= needed and len(guesses) < 3:
        homography, agreeing = cv2.findHomography(
            rays / first.rays_per_px, other_rays / second.rays_per_px, cv2.USAC_PROSAC, 4.0, maxIters=1000
        )
        if homography is None or len(Counter(map(bytes, rays[agreeing.ravel() > 0]))) < needed:
            break
        good = agreeing.ravel() > 0
        homography = np.diag([second.rays_per_px] * 2 + [1]) @ homography
        homography = homography @ np.diag([1 / first.rays_per_px] * 2 + [1])
        if good.sum() < 15:  # too few to tell perspective
            affine = np.linalg.lstsq(np.column_stack([rays[good], np.ones(good.sum())]), other_rays[good])[0]
            homography = np.vstack([affine.T, (0, 0, 1)])
        if _is_a_view(homography, rays[good].mean(axis=0)):
            guesses.append(homography)
        needed = max(needed, int(0.3 * good.sum()))
        rays, other_rays = rays[~good], other_rays[~good]
    return guesses


def _nearest(first: Floats, second: Floats) -> tuple[Array, Array]:
    """Features that are clearly each other's best match, the clearest first."""
    likeness, every = first @ second.T, np.arange(len(first))
    nearest = likeness.argmax(axis=1)
    best = likeness[every, nearest]
    mutual = best >= likeness.max(axis=0)[nearest]
    likeness[every, nearest] = 0
    ratios = np.sqrt(np.maximum(1 - best, 0) / np.maximum(1 - likeness.max(axis=1), 1e-6))
    order = np.argsort(ratios, kind="stable")
    chosen = order[(mutual & (ratios < RATIO))[order]]
    return chosen, nearest[chosen]


def _is_a_view(homography: Floats, ray: Floats) -> bool:
    """Neither mirrored nor squeezed more than a camera at a slant would."""
    moved = homography @ np.append(ray, 1)
    local = (homography[:2, :2] - np.outer(moved[:2] / moved[2], homography[2, :2])) / moved[2]
    longer, shorter = np.linalg.svd(local, compute_uv=False)
    return bool(np.linalg.det(local) > 0 and longer < 3 * shorter and 1 / 40 < shorter < 40)
