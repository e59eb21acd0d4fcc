"""Lays one map over another by the wall's texture, since base stations move between inspections."""

from dataclasses import dataclass

import cv2
import numpy as np

from crackfly.base.arrays import Floats
from crackfly.groundstation.mapping.result.crack_map import CrackMap

TILE_PX = 96
MOST_TILES = 400
# Each pass looks at tiles of this many map pixels, and finds what is left of the shift.
PASSES_PX = (768, 384, 192, 96)
LEAST_MATCHES = 3
MOST_SCALE_CHANGE = 0.1


@dataclass(frozen=True)
class Alignment:
    old_from_new: Floats  # 2 × 3, in millimetres
    residual_mm: float | None  # None where the pictures could not be matched

    def to_old(self, places_mm: Floats) -> Floats:
        return np.asarray(places_mm[..., :2] @ self.old_from_new[:, :2].T + self.old_from_new[:, 2])

    def to_new(self, places_mm: Floats) -> Floats:
        return np.asarray(
            (places_mm[..., :2] - self.old_from_new[:, 2]) @ np.linalg.inv(self.old_from_new[:, :2]).T
        )

    @property
    def scale(self) -> float:
        return float(np.sqrt(np.linalg.det(self.old_from_new[:, :2])))

    @property
    def turn_deg(self) -> float:
        return float(np.degrees(np.arctan2(self.old_from_new[1, 0], self.old_from_new[0, 0])))


def align(old: CrackMap, new: CrackMap) -> Alignment:
    alignment = Alignment(np.eye(2, 3), None)
    coarser_mm = max(old.register.mm_per_px, new.register.mm_per_px)
    for tile_px in PASSES_PX:
        mm_per_px = coarser_mm * tile_px / TILE_PX
        in_old, in_new = _match_tiles(old, new, alignment, mm_per_px)
        alignment = _fit(in_old, in_new, tolerance_mm=2.5 * mm_per_px) or alignment
    return alignment


def _match_tiles(old: CrackMap, new: CrackMap, guess: Alignment, mm_per_px: float) -> tuple[Floats, Floats]:
    old_detail, new_detail = _detail(old, mm_per_px), _detail(new, mm_per_px)
    size_mm = np.array(old.register.wall_size_mm)
    spacing_mm = max(np.sqrt(size_mm.prod() / MOST_TILES), min(TILE_PX * mm_per_px / 2, size_mm.max() / 4))
    offsets = np.arange(TILE_PX) - (TILE_PX - 1) / 2
    grid_mm = np.stack(np.meshgrid(offsets, offsets), axis=-1) * mm_per_px
    window = cv2.createHanningWindow((TILE_PX, TILE_PX), cv2.CV_32F)
    counts = np.ceil(size_mm / spacing_mm)
    matches = []
    for index in np.ndindex(*counts.astype(int)):
        centre = (np.array(index) + 0.5) * size_mm / counts
        first = _sample(old, old_detail, centre + grid_mm)
        second = _sample(new, new_detail, guess.to_new(centre + grid_mm))
        if min(first.std(), second.std()) > 1e-4:
            shift_px, strength = cv2.phaseCorrelate(first, second, window)
            if strength > 0.15:
                matches.append([centre, guess.to_new(centre + np.array(shift_px) * mm_per_px)])
    in_old, in_new = np.reshape(matches, (-1, 2, 2)).transpose(1, 0, 2)
    return in_old, in_new


def _detail(saved: CrackMap, mm_per_px: float) -> Floats:
    """Texture with the lighting and the edges of the coverage taken out."""
    shrink = saved.register.mm_per_px / mm_per_px
    size = max(1, round(saved.mosaic.shape[1] * shrink)), max(1, round(saved.mosaic.shape[0] * shrink))
    seen = (cv2.resize(saved.coverage, size, interpolation=cv2.INTER_AREA) == 255).astype(np.float32)
    grey = cv2.resize(saved.mosaic, size, interpolation=cv2.INTER_AREA) * seen
    lighting = cv2.blur(grey, (15, 15)) / (cv2.blur(seen, (15, 15)) + 1e-3)
    detail: Floats = (grey / (lighting + 1) - 1) * seen
    return detail


def _sample(saved: CrackMap, detail: Floats, places_mm: Floats) -> Floats:
    zoom = np.divide(detail.shape, saved.mosaic.shape)[::-1]
    pixels = (saved.pixels(places_mm) + 0.5) * zoom - 0.5
    # Only the part in reach is handed over, since remap takes no picture beyond 32,767 pixels.
    left, top = np.clip(pixels.min(axis=(0, 1)).astype(int) - 1, 0, np.array(detail.shape[::-1]) - 1)
    columns, rows = np.moveaxis(pixels - (left, top), -1, 0).astype(np.float32)
    return cv2.remap(
        detail[top : top + 3 * TILE_PX, left : left + 3 * TILE_PX], columns, rows, cv2.INTER_LINEAR
    )


def _fit(in_old: Floats, in_new: Floats, tolerance_mm: float) -> Alignment | None:
    if len(in_old) < LEAST_MATCHES:
        return None
    source, target = np.ascontiguousarray(in_new), np.ascontiguousarray(in_old)
    old_from_new, agreeing = cv2.estimateAffinePartial2D(source, target, ransacReprojThreshold=tolerance_mm)
    if old_from_new is None or agreeing.sum() < max(LEAST_MATCHES, 0.4 * len(in_old)):
        return None
    errors_mm = np.hypot(*(Alignment(old_from_new, None).to_old(in_new) - in_old).T)
    alignment = Alignment(old_from_new, float(np.percentile(errors_mm[errors_mm < 6 * tolerance_mm], 90)))
    return alignment if abs(alignment.scale - 1) < MOST_SCALE_CHANGE else None
