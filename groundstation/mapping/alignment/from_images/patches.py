"""Where small patches of one picture lie in another, and how sure that is in each direction."""

from dataclasses import dataclass

import cv2
import numpy as np

from crackfly.base.arrays import Floats, Grey, Mask

REACH_PX = 6  # of the search, to each side
PATCH_PX = 28
_WINDOW_PX = PATCH_PX + 2 * REACH_PX
_FILTER_PX = 9
_CUT_PX = _WINDOW_PX + _FILTER_PX - 1
_SAMPLES = 60  # that are independent, in one filtered patch
LEAST_CORRELATION = 0.42
GOOD_SD_PX = 0.25  # no point is believed to be better than this, since no wall is quite flat

_OFFSETS = np.arange(-REACH_PX, REACH_PX + 1)
# Along an edge every place matches as well. The nearest is then taken.
_FAR_PENALTY = (0.002 * (_OFFSETS**2 + _OFFSETS[:, None] ** 2)).astype(np.float32)


@dataclass(frozen=True)
class Shifts:
    """One entry for each patch."""

    shift_px: Floats
    information: Floats  # 2 × 2: the inverse of the shift's covariance
    found: Mask
    shown: Mask  # with contrast enough that it should have been found
    contrast: Floats  # in the first picture and in the second
    patches: tuple[Floats, Floats]  # of both pictures, laid on one another

    def grain(self) -> tuple[float, float]:
        """The agreement in sign between joints and marks, from 0 to 1, and the contrast there."""
        first, second = (patches.reshape(-1, PATCH_PX) for patches in self.patches)
        activity = cv2.blur(np.abs(first), (9, 9))
        quiet = (
            activity <= np.partition(activity[::3, ::3], activity.size // 25, axis=None)[activity.size // 25]
        )
        first, second = first[quiet], second[quiet]
        likeness = 2 * np.mean((first > 0) == (second > 0)) - 1
        return float(likeness), float(min(np.abs(first).mean(), np.abs(second).mean()))


def cut_patches(grey: Grey, centres: Floats, steps: Floats) -> Floats:
    """Only their fine detail. `steps` (patches, 2, 2) holds a step to the right and a step down as rows."""
    offsets = np.arange(_CUT_PX, dtype=np.float32) - (_CUT_PX - 1) / 2
    centres, steps = centres.astype(np.float32), steps.astype(np.float32)
    x, y = (
        (centres[:, axis, None] + steps[:, 0, axis, None] * offsets)[:, None]
        + (steps[:, 1, axis, None] * offsets)[:, :, None]
        for axis in (0, 1)
    )
    strip = cv2.remap(
        grey,
        x.reshape(-1, _CUT_PX),
        y.reshape(-1, _CUT_PX),
        cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_REPLICATE,
    ).astype(np.float32)
    detail = cv2.GaussianBlur(strip, (3, 3), 0) - cv2.blur(strip, (_FILTER_PX, _FILTER_PX))
    inner = slice(_FILTER_PX // 2, _FILTER_PX // 2 + _WINDOW_PX)
    windows: Floats = detail.reshape(-1, _CUT_PX, _CUT_PX)[:, inner, inner]
    # Vignetting leaves an offset, which on plain paint would match anywhere.
    return np.asarray(windows - np.einsum("nij->n", windows)[:, None, None] / _WINDOW_PX**2)


def find_shifts(first: Floats, second: Floats, least_contrast: float) -> Shifts:
    """The middle of each first patch is looked for all over the second."""
    count, span, middle = len(first), len(_OFFSETS), slice(REACH_PX, REACH_PX + PATCH_PX)
    patches = first[:, middle, middle]
    contrast = np.sqrt(np.einsum("nij,nij->n", patches, patches)) / PATCH_PX
    energy = cv2.boxFilter((second**2).reshape(-1, _WINDOW_PX), -1, (PATCH_PX, PATCH_PX), anchor=(0, 0))
    other_contrast = np.sqrt(np.maximum(energy.reshape(second.shape)[:, :span, :span], 0))
    surface = _correlate(patches, second) / (PATCH_PX**2 * contrast[:, None, None] * other_contrast + 1e-4)

    rows, columns = np.divmod((surface - _FAR_PENALTY).reshape(count, -1).argmax(axis=1), span)
    inside = (np.minimum(rows, columns) > 0) & (np.maximum(rows, columns) < span - 1)
    rows, columns, every = rows.clip(1, span - 2), columns.clip(1, span - 2), np.arange(count)
    around = np.lib.stride_tricks.sliding_window_view(surface, (3, 3), (1, 2))[every, rows - 1, columns - 1]
    peak = around[:, 1, 1]
    slope = np.stack([around[:, 1, 2] - around[:, 1, 0], around[:, 2, 1] - around[:, 0, 1]], axis=1) / 2
    twist = (around[:, 0, 2] + around[:, 2, 0] - around[:, 0, 0] - around[:, 2, 2]) / 4
    across, down = 2 * peak - around[:, 1, 0] - around[:, 1, 2], 2 * peak - around[:, 0, 1] - around[:, 2, 1]
    bends, axes = np.linalg.eigh(np.stack([across, twist, twist, down], axis=1).reshape(-1, 2, 2))
    # Noise alone bends the peak a little, even along an edge.
    noise = np.maximum(1 - peak, 0.01)[:, None]
    fraction = (axes @ ((slope[:, None] @ axes)[:, 0] / np.maximum(bends, 0.02))[..., None])[..., 0]
    bends = np.maximum(bends - 0.06 * noise - 0.03 * bends[:, 1:], 1e-5)
    variances = 2 * noise / (_SAMPLES * bends) + GOOD_SD_PX**2

    contrasts = np.column_stack([contrast, other_contrast[every, rows, columns]])
    near = np.maximum(np.abs(rows - REACH_PX), np.abs(columns - REACH_PX)) <= 2
    places = every, np.where(near, rows, REACH_PX), np.where(near, columns, REACH_PX)
    best = np.lib.stride_tricks.sliding_window_view(second, patches.shape[1:], (1, 2))[places]
    return Shifts(
        shift_px=np.column_stack([columns, rows]) - REACH_PX + fraction.clip(-1, 1),
        information=(axes / variances[:, None]) @ axes.swapaxes(1, 2),
        found=inside & (peak > LEAST_CORRELATION) & (contrasts.min(axis=1) > least_contrast),
        shown=contrasts.min(axis=1) > 2 * least_contrast,
        contrast=contrasts,
        patches=(patches, best),
    )


def _fourier(length: int) -> tuple[Floats, Floats]:
    """For transforms this small, products of matrices are faster than an FFT."""
    waves = np.exp(-2j * np.pi * np.outer(np.arange(_WINDOW_PX), np.arange(length)) / _WINDOW_PX)
    half = np.ascontiguousarray(waves[: _WINDOW_PX // 2 + 1].T.astype(np.complex64))
    return waves.astype(np.complex64), half.view(np.float32)


_OF_PATCH, _OF_WINDOW, _OF_SHIFTS = (_fourier(length) for length in (PATCH_PX, _WINDOW_PX, len(_OFFSETS)))
_TWICE = np.repeat([1, *[2] * (_WINDOW_PX // 2 - 1), 1], 2).astype(np.float32) / _WINDOW_PX**2


def _correlate(patches: Floats, windows: Floats) -> Floats:
    own, other = (
        down @ (images @ across).view(np.complex64)
        for images, (down, across) in ((patches, _OF_PATCH), (windows, _OF_WINDOW))
    )
    down, across = _OF_SHIFTS
    sums: Floats = (down.T.conj() @ (own.conj() * other)).view(np.float32) @ (across * _TWICE).T
    return sums
