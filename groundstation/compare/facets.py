"""Small pieces of sound wall, and how far each one's texture lies shifted between two pictures."""

import cv2
import numpy as np

from crackfly.base.arrays import Floats, Mask
from crackfly.groundstation.compare.field import ShiftReadings

SIDE_PX = 16
LEAST_PIXELS = 30
LEAST_SIGNAL = 0.5  # the texture that both pictures show, over the noise, in the power of their slopes
LEAST_TEXTURED = 0.2  # of the facets. On a plain wall a few seem to be, by chance
PLACING_SD_PX = 0.01  # no facet is trusted further than this
OUTLIER = 3.0
_SLOPE = np.array([[1, -8, 0, 8, -1]], np.float32) / 12


def slopes_of(picture: Floats) -> tuple[Floats, Floats]:
    return cv2.filter2D(picture, -1, _SLOPE), cv2.filter2D(picture, -1, _SLOPE.T)


class Facets:
    """Squares, split wherever a crack runs through them. Facet 0 gathers all that is not usable."""

    def __init__(self, usable: Mask) -> None:
        self.usable = usable
        rows, columns = (np.arange(side) + np.arange(side) // SIDE_PX for side in usable.shape)
        spaced = np.zeros((rows[-1] + 1, columns[-1] + 1), np.uint8)
        spaced[np.ix_(rows, columns)] = usable
        count, labels = cv2.connectedComponents(spaced, connectivity=4)
        self.labels, self._count = labels[rows][:, columns].astype(np.intp), count
        # Sums go run by run along the rows, which is far quicker than pixel by pixel.
        self._runs = np.flatnonzero(np.diff(self.labels, prepend=-1, axis=1))
        self._run_labels = self.labels.ravel()[self._runs]
        self._areas = np.maximum(self._sums(np.ones(usable.shape, np.float32)), 1)
        self.places = np.column_stack(
            [self._sums(axis) for axis in np.indices(usable.shape, np.float32)[::-1]]
        )
        self.places /= self._areas[:, None]

    def read(self, old: Floats, new: Floats, applied_px: Floats, blur_px: float) -> ShiftReadings:
        """Where the old picture shows each facet, along its two main directions.

        The pictures are textures with this blur. The old one was sampled with `applied_px` added already.
        """
        mean, difference = (new + old) / 2, new - old
        (across, up), (noise_across, noise_up) = slopes_of(mean), slopes_of(difference)
        uu, uv, vv = self._sums(across * across), self._sums(across * up), self._sums(up * up)
        powers, axes = np.linalg.eigh(np.stack([uu, uv, uv, vv], axis=1).reshape(-1, 2, 2))
        noise = self._sums(noise_across**2 + noise_up**2)[:, None] / 8
        # Without the second term, a picture that is sharper or noisier than the other pulls at every edge of
        # the usable wall, which would read as an opening.
        pulls = np.column_stack(
            [
                self._sums(across * difference - noise_across * mean) / 2,
                self._sums(up * difference - noise_up * mean) / 2,
            ]
        )
        good = (powers - noise > LEAST_SIGNAL * noise + 1e-9) & (self._areas >= LEAST_PIXELS)[:, None]
        good[0] = False
        good &= good.sum() > LEAST_TEXTURED * 2 * np.count_nonzero(self._areas[1:] >= LEAST_PIXELS)
        facet, axis = np.nonzero(good)
        directions, power = axes[facet, :, axis], powers[facet, axis]
        signal = power - noise[facet, 0]
        further_px = (pulls[facet] * directions).sum(axis=1) / signal
        variances = (self._sums(difference**2) / self._areas)[facet]
        usual = np.median(variances) if len(facet) else 0
        # Blur makes neighbouring pixels err alike.
        alike = 2 * np.pi * blur_px**2
        sds_px = np.hypot(np.sqrt(alike * np.maximum(variances, usual) * power) / signal, PLACING_SD_PX)
        surprises = abs(further_px) / sds_px
        spread = 1.48 * np.median(surprises) + 1e-9 if len(facet) else 1
        sds_px *= np.maximum(surprises / (OUTLIER * spread), 1)
        return ShiftReadings(
            facet, directions, (applied_px[facet] * directions).sum(axis=1) + further_px, sds_px
        )

    def _sums(self, picture: Floats) -> Floats:
        sums = np.bincount(self._run_labels, np.add.reduceat(picture.ravel(), self._runs), self._count)
        return np.asarray(sums)
