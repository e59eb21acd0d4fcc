"""From which directions one visit saw a piece of wall, and how that wall looks from two opposite ones.

A slant is how far along the wall a line of sight runs for each millimetre that it comes closer. Whatever
stands out of the wall's plane is drawn that far off, times its height.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import cv2
import numpy as np

from crackfly.base.arrays import Array, Floats, Mask
from crackfly.groundstation.compare.pictures import BLUR_PX, DARK_GREY, bounds_of
from crackfly.groundstation.mapping.mosaic.painting import LEAST_SHARE

if TYPE_CHECKING:
    from crackfly.groundstation.mapping.alignment.placed_frames import PlacedFrames

CELL_PX = 16
MOST_FRAMES = 16  # that are read; more add time, and little precision
SHORTEST_BASELINE = 0.06  # between two slants


@dataclass(frozen=True)
class StereoPair:
    logs: tuple[Floats, Floats]
    baselines: Floats  # for each cell, the second picture's slant less the first's
    seen: Mask  # by both


class Viewpoints:
    """Of a grid of places that lie `pixel_mm` apart. Slants run along that grid's own axes."""

    def __init__(self, placed: "PlacedFrames", places_mm: Floats, pixel_mm: float) -> None:
        self._placed, self._pixel_mm, self._shape = placed, pixel_mm, places_mm.shape[:2]
        centres_mm = _cell_centres(places_mm)
        self._frames = np.array(placed.meeting(bounds_of(places_mm).ravel()), int)
        self._sights = [placed.sight(frame, centres_mm) for frame in self._frames]
        lenses_mm = placed.wall_from_camera_mm[self._frames, None, None, :3, 3]
        axes = np.array([np.diff(centres_mm, axis=axis).mean(axis=(0, 1)) for axis in (1, 0)])
        slants = (centres_mm - lenses_mm[..., :2]) / lenses_mm[..., 2:]
        self._slants = slants @ np.linalg.inv(axes / (CELL_PX * pixel_mm))

    def mosaic_slants(self) -> Floats:
        """For each cell, the mean over the frames that the mosaic blends, in u and v; and their variance."""
        weights = np.reshape([sight.weight for sight in self._sights], self._slants.shape[:3])
        least = 0.97 if self._placed.loosely_placed else LEAST_SHARE
        shares = np.maximum(weights / weights.max(axis=0, initial=1e-300) - least, 0)
        means = _mean(self._slants, shares)
        return np.dstack([means, _mean((self._slants - means) ** 2, shares).sum(axis=2)])

    def stereo_pair(self) -> StereoPair | None:
        """Two blends of the frames: of those that looked from one side, and of those from the other."""
        weights = np.reshape([self._trust(one) for one in range(len(self._frames))], self._slants.shape[:3])
        chosen = np.flatnonzero(weights.any(axis=(1, 2)))
        if len(chosen) < 2:
            return None
        chosen = chosen[np.linspace(0, len(chosen) - 1, min(len(chosen), MOST_FRAMES)).astype(int)]
        weights, slants = weights[chosen], self._slants[chosen]
        apart = slants - _mean(slants, weights)
        flat = (apart * np.sqrt(weights)[..., None]).reshape(-1, 2)
        aside = apart @ np.linalg.eigh(flat.T @ flat)[1][:, -1]
        halves = [weights * np.maximum(sign * aside - 1e-3, 0) for sign in (1, -1)]
        baselines = _mean(slants, halves[1]) - _mean(slants, halves[0])
        both = halves[0].any(axis=0) & halves[1].any(axis=0) & (np.hypot(*baselines.T).T > SHORTEST_BASELINE)
        if not both.any():
            return None
        first, second = (
            cv2.log(self._cut(self._blend(chosen, half / (half.sum(axis=0) + 1e-12))) + DARK_GREY)
            for half in halves
        )
        return StereoPair((first, second), baselines, self._cut(_stretched(both)) > 0.999)

    def _trust(self, number: int) -> Floats:
        """It ends a cell inside the frame, since stretching carries it so much further."""
        sight = self._sights[number]
        coarser = sight.mm_per_px / self._pixel_mm
        inside = np.clip(sight.inside_px * coarser / CELL_PX - 1, 0, 1)
        sound = sight.exposed & self._placed.matched[self._frames[number]]
        return np.asarray(inside * sound / np.maximum(coarser, 1) ** 4)

    def _blend(self, chosen: Array, shares: Floats) -> Floats:
        placed = self._placed
        picture: Floats = np.zeros(np.multiply(shares.shape[1:], CELL_PX), np.float32)
        for number, share in zip(chosen, shares, strict=True):
            left, top, width, height = cv2.boundingRect((share > 0).astype(np.uint8))
            if not width:
                continue
            cells = np.s_[max(top - 1, 0) : top + height + 1, max(left - 1, 0) : left + width + 1]
            frame, pixels = int(self._frames[number]), self._sights[number].pixels[cells]
            gain = placed.shading.gain_at(frame, placed.places(frame, pixels))
            low, high = np.clip(bounds_of(pixels, 8), 0, placed.views.size_px(frame)).astype(int)
            grey: Floats = placed.read(frame)[low[1] : high[1], low[0] : high[0]].astype(np.float32)
            finer = self._pixel_mm / placed.views.mm_per_px[frame]
            if finer > 1.3:
                grey = cv2.GaussianBlur(grey, (0, 0), BLUR_PX * np.sqrt(finer**2 - 1))
            where = _stretched(pixels.clip(-1e4, 3e4) - low)
            shown = cv2.remap(grey, where, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            part = tuple(slice(side.start * CELL_PX, side.stop * CELL_PX) for side in cells)
            picture[part] += _stretched(share[cells] * gain) * shown
        return picture

    def _cut(self, picture: Floats) -> Floats:
        return picture[CELL_PX : CELL_PX + self._shape[0], CELL_PX : CELL_PX + self._shape[1]]


def at_places(cells: Floats, places_px: Floats) -> Floats:
    where = ((places_px[None] + 0.5) / CELL_PX + 0.5).astype(np.float32)
    return np.asarray(cv2.remap(cells, where, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0])


def _cell_centres(places_mm: Floats) -> Floats:
    """With a spare cell all round, since stretching is exact only between the centres of cells."""
    for axis in (0, 1):
        side = places_mm.shape[axis]
        at = CELL_PX * (np.arange(-1, -(-side // CELL_PX) + 1) + 0.5) - 0.5
        low = np.clip(at.astype(int), 0, side - 8)
        first, last = (places_mm.take(low + ahead, axis).astype(float) for ahead in (0, 7))
        places_mm = first + (last - first) * np.expand_dims((at - low) / 7, (1 - axis, 2))
    return places_mm


def _mean(slants: Floats, weights: Floats) -> Floats:
    return np.asarray((slants * weights[..., None]).sum(axis=0) / (weights.sum(axis=0)[..., None] + 1e-12))


def _stretched(cells: Array) -> Floats:
    return cv2.resize(cells.astype(np.float32), None, fx=CELL_PX, fy=CELL_PX, interpolation=cv2.INTER_LINEAR)
