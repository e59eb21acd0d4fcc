"""How a mosaic is bent, told from its own frames.

A mosaic bends by some tenths of a pixel where its frames were placed a little wrongly, and such a bend can
hide or mimic a crack's movement. One frame of a flat wall is straight but for a homography. So whatever else
all frames need in order to fit the mosaic is the mosaic's own fault.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import cv2
import numpy as np

from crackfly.base.arrays import Floats
from crackfly.groundstation.compare.facets import slopes_of
from crackfly.groundstation.compare.pictures import BLUR_PX, bounds_of

if TYPE_CHECKING:
    from crackfly.groundstation.mapping.alignment.placed_frames import PlacedFrames

CELL_PX = 16
MOST_FRAMES = 100
MISPLACED_PX = 0.7  # how far a frame may be off
LIGHTING_PX = (13, 13)


@dataclass(frozen=True)
class Bend:
    cells_px: Floats  # rows, columns, 2

    def at(self, places_px: Floats) -> Floats:
        cells = ((places_px[None] + 0.5) / CELL_PX - 0.5).astype(np.float32)
        return np.asarray(
            cv2.remap(self.cells_px, cells, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0]
        )


STRAIGHT = Bend(np.zeros((1, 1, 2)))


def bend_of(placed: "PlacedFrames", places_mm: Floats, mosaic: Floats, pixel_mm: float) -> Bend:
    """`mosaic` was sampled at a grid of places, which lie `pixel_mm` apart."""
    rows, columns = (side // CELL_PX for side in mosaic.shape)
    frames = [frame for frame in placed.meeting(bounds_of(places_mm).ravel()) if placed.matched[frame]]
    if len(frames) < 2 or min(rows, columns) < 3:
        return STRAIGHT
    whole = np.s_[: rows * CELL_PX, : columns * CELL_PX]
    centres_mm, reference = _by_cell(places_mm[whole]), _detail(mosaic[whole])
    across, up = slopes_of(cv2.GaussianBlur(reference, (0, 0), 0.7))
    frames = frames[:: len(frames) // MOST_FRAMES + 1]
    painted, weights, misfits = np.zeros((3, len(frames), rows, columns))
    pulls = np.zeros((len(frames), rows, columns, 2))
    for number, frame in enumerate(frames):
        sight = placed.sight(frame, centres_mm)
        finer = pixel_mm / placed.views.mm_per_px[frame]
        painted[number], weight = sight.weight, sight.weight * (sight.inside_px > finer * CELL_PX / 2)
        weight[[0, -1]] = weight[:, [0, -1]] = 0  # stretching is exact only between the centres of cells
        left, top, width, height = cv2.boundingRect((weight > 0).astype(np.uint8))
        if not width:
            continue
        cells = np.s_[top - 1 : top + height + 1, left - 1 : left + width + 1]
        part = tuple(slice(side.start * CELL_PX, side.stop * CELL_PX) for side in cells)
        pixels = cv2.resize(sight.pixels[cells].astype(np.float32), None, fx=CELL_PX, fy=CELL_PX)
        grey = placed.light(frame, np.s_[:, :])
        if finer > 1.3:
            grey = cv2.GaussianBlur(grey, (0, 0), BLUR_PX * np.sqrt(finer**2 - 1))
        shown = cv2.remap(grey, pixels, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        difference = _detail(shown) - reference[part]
        weights[number], misfits[number][cells] = weight, _by_cell(difference * difference)
        pulls[number][cells] = np.dstack([_by_cell(slope[part] * difference) for slope in (across, up)])
    if not weights.any():
        return STRAIGHT
    variance = float(np.median(misfits[weights > 0])) + 1e-9
    # Something in front of the wall leaves a large misfit.
    weights /= (weights.max(axis=0) + 1e-300) * np.maximum(misfits / (3 * variance), 1) ** 2
    strengths = np.dstack([_by_cell(a * b) for a in (across, up) for b in (across, up)])
    terms = _homography_terms(rows, columns)
    homographies = _solve(
        weights.reshape(len(frames), -1),
        pulls.reshape(len(frames), -1, 2),
        strengths.reshape(-1, 2, 2),
        terms,
        variance / CELL_PX**2,
    )
    shares = (painted / (painted.sum(axis=0) + 1e-300)).reshape(len(frames), -1)
    return Bend(-np.einsum("cij,cj->ci", terms, shares.T @ homographies).reshape(rows, columns, 2))


def _solve(weights: Floats, pulls: Floats, strengths: Floats, terms: Floats, variance: float) -> Floats:
    """Least squares for a homography of each frame, with each cell's own shift eliminated."""
    count, shares = len(weights), weights / (weights.sum(axis=0) + 1e-12)
    stiffness = (terms.swapaxes(1, 2) @ strengths @ terms).reshape(len(terms), -1)
    normal = np.array([-(weights * share) @ stiffness for share in shares])
    held = (
        weights @ (terms.swapaxes(1, 2) @ terms).reshape(len(terms), -1) / (weights.sum(1)[:, None] + 1e-12)
    )
    normal[range(count), range(count)] += weights @ stiffness + variance / MISPLACED_PX**2 * (
        held + 1e-3 * np.eye(8).ravel()
    )
    own_pulls = weights[..., None] * (pulls - (shares[..., None] * pulls).sum(axis=0))
    target = own_pulls.reshape(count, -1) @ terms.reshape(-1, 8)
    matrix = normal.reshape(count, count, 8, 8).swapaxes(1, 2).reshape(8 * count, -1)
    return np.linalg.solve(matrix, target.ravel()).reshape(count, 8)


def _homography_terms(rows: int, columns: int) -> Floats:
    """For each cell, how it moves with each of a small homography's eight numbers."""
    y, x = (np.indices((rows, columns)).reshape(2, -1) - [[rows / 2], [columns / 2]]) / max(rows, columns)
    one, none = np.ones_like(x), np.zeros_like(x)
    terms = [[one, x, y, none, none, none, x * x, x * y], [none, none, none, one, x, y, x * y, y * y]]
    return np.moveaxis(np.array(terms), -1, 0)


def _detail(grey: Floats) -> Floats:
    return np.asarray(grey / (cv2.blur(grey, LIGHTING_PX) + 1))


def _by_cell(picture: Floats) -> Floats:
    return cv2.resize(picture, None, fx=1 / CELL_PX, fy=1 / CELL_PX, interpolation=cv2.INTER_AREA)
