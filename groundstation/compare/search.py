"""Finds roughly where one map lies on another, with no knowledge of either's origin."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from crackfly.base.arrays import Floats, Mask
from crackfly.groundstation.compare.pictures import ChangePicture, grid_of, texture_of

SMALLER_MAP_PX, LARGER_MAP_PX = 128, 1200  # the side of a square as large as each, at the most
TURNS_DEG, SCALES = np.arange(-15, 15.1, 2.5), (0.92, 0.96, 1.0, 1.04, 1.08)
LEAST_OVERLAP = 0.15  # of the smaller map
PEAK_PX = 6

Drawn = Callable[[ChangePicture, Mask, float], Floats]  # from where it was seen, and the size of a pixel


@dataclass(frozen=True)
class Guess:
    old_from_new: Floats  # 2 × 3, in millimetres
    lead: float  # over the next best place. Near 1 where only a repeating pattern or one line matches


def evened(logs: Floats, seen: Mask) -> Floats:
    """Texture of even strength, so that no joint, hole or crack outvotes the rest of the wall."""
    texture = texture_of(logs, seen, 0.7, 3)
    power = cv2.blur(texture**2, (9, 9))
    evenly: Floats = texture / np.sqrt(np.maximum(power, 0) + 0.3 * power.mean() + 1e-7)
    return evenly


def _without_patterns(texture: Floats) -> Floats:
    """Every brick wall shares its bond, which lies in a few strong frequencies. Those are cut down."""
    spectrum = np.fft.rfft2(texture)
    strengths = abs(spectrum) + 1e-9
    rest = np.fft.irfft2(spectrum * np.minimum(np.percentile(strengths, 70) / strengths, 1), texture.shape)
    return np.asarray(rest * texture.std() / (rest.std() + 1e-9), np.float32)


class Search:
    def __init__(
        self, old: ChangePicture, new: ChangePicture, finest_mm: float, drawn: Drawn | None = None
    ) -> None:
        """`drawn` gives something else to match than the wall's texture."""
        self._drawn = drawn
        smaller_mm = math.sqrt(min(old.seen_mm2, new.seen_mm2))
        larger_mm = math.sqrt(max(old.size_mm.prod(), new.size_mm.prod()))
        self.mm_per_px = max(smaller_mm / SMALLER_MAP_PX, larger_mm / LARGER_MAP_PX, finest_mm)
        (old_texture, old_seen), (self._new, new_seen) = self._whole(old), self._whole(new)
        self._shape = [cv2.getOptimalDFTSize(int(side)) for side in np.add(old_seen.shape, new_seen.shape)]
        self._old_shape, self._old_spectrum = old_seen.shape, self._spectrum(old_texture)
        self._overlaps = self._correlate(self._spectrum(old_seen), new_seen)
        enough = self._overlaps > max(LEAST_OVERLAP * min(old_seen.sum(), new_seen.sum()), 1)
        self._weights = enough / np.sqrt(np.maximum(self._overlaps, 1))

    def guesses(self) -> Iterator[Guess]:
        """Two flights hardly differ in turn or scale, so that is tried before the whole search."""
        yield self.at(0, 1)
        tried = itertools.product(TURNS_DEG, SCALES)
        yield self.at(*max(tried, key=lambda how: self._evidence(self._turning(*how)).max()))

    def at(self, turn_deg: float, scale: float) -> Guess:
        turning = self._turning(turn_deg, scale)
        evidence = self._evidence(turning)
        peak = np.array(np.unravel_index(evidence.argmax(), evidence.shape))
        likeness = np.arctanh(np.clip(evidence * self._weights, 0, 0.98))
        rivals = np.roll(likeness * (self._overlaps > self._overlaps[*peak] / 2), PEAK_PX - peak, (0, 1))
        rivals[: 2 * PEAK_PX + 1, : 2 * PEAK_PX + 1] = 0
        turning[:, 2] += np.where(peak < self._old_shape, peak, peak - self._shape)[::-1]
        turning[:, 2] *= self.mm_per_px
        return Guess(turning, float(likeness[*peak] / max(rivals.max(), 1e-6)))

    def _whole(self, picture: ChangePicture) -> tuple[Floats, Mask]:
        columns, rows = np.ceil(picture.size_mm / self.mm_per_px).astype(int) + 1
        places_mm = grid_of(np.zeros(2), (rows, columns), self.mm_per_px)
        patch = picture.patch(places_mm, self.mm_per_px)
        seen = patch.seen_at(places_mm)
        if self._drawn:
            return self._drawn(picture, seen, self.mm_per_px), seen
        return _without_patterns(evened(patch.log_at(places_mm), seen)) * seen, seen

    def _turning(self, turn_deg: float, scale: float) -> Floats:
        rows, columns = self._new.shape
        return cv2.getRotationMatrix2D((columns / 2, rows / 2), -turn_deg, scale)

    def _evidence(self, turning: Floats) -> Floats:
        """For each shift, the correlation times the root of the pixels behind it."""
        turned = cv2.warpAffine(self._new, turning, self._new.shape[::-1])
        evidence: Floats = self._correlate(self._old_spectrum, turned) * self._weights
        return evidence

    def _spectrum(self, picture: Floats | Mask) -> Floats:
        padded = np.zeros(self._shape, np.float32)
        padded[: len(picture), : picture.shape[1]] = picture
        return cv2.dft(padded)

    def _correlate(self, spectrum: Floats, picture: Floats | Mask) -> Floats:
        product = cv2.mulSpectrums(spectrum, self._spectrum(picture), 0, conjB=True)
        return cv2.idft(product, flags=cv2.DFT_SCALE | cv2.DFT_REAL_OUTPUT)
