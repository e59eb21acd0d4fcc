"""How sharp each frame is, measured in the frame itself.

A wall has about as much contrast at one scale as at the next, and blur takes it from the finest first. So the
ratio between scales tells the blur, as long as the contrast stands clear of the noise.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import median_filter

from crackfly.base.arrays import Array, Floats, Grey
from crackfly.base.parallel import in_parallel
from crackfly.groundstation.mapping.alignment.placed_frames import PlacedFrames
from crackfly.groundstation.mapping.geometry.compression import block_step, grain_of

REGIONS = (6, 4)  # across and down a frame
SHARPEST_PX = 0.65  # σ of a good lens with its pixel
SHAKE_GAIN = 2.0  # a shake has hard ends, which leave fine contrast although a line is spread thin
DEPTH_IN_BLOCK_STEPS = 4.0  # a hairline that is less deep rounds to nothing in its block
# With so little grain, a denoiser has wiped out lines up to this depth. Blocks wipe out half as much.
_DENOISED = (0.0015, 0.005, 0.012), (0.27, 0.14, 0.08)
BLANK_PX = 8.0  # the blur of a region that shows nothing, in a picture that has grain elsewhere
WITNESS_FRAMES = 60  # before and after, within which the focus is taken to hold
_SCALES_PX = np.array([1.0, 2.24, 4.58])  # σ of the smoothing at each level of the pyramid
_NOISE_GAINS = np.array([0.115, 0.016, 0.0035])  # of the energy of white noise, at each level
_LEAST_NOISE = 0.6  # grey levels: compression removes noise, and leaves patterns of its own
_LARGEST_REGION_PX = 192
_ACROSS, _SLANTED = np.outer((0, 1, 0), (1, -2, 1)), np.diag((0.5, -1, 0.5))
# The Laplacian, then four directions that pass as much noise. A shaken hand blurs one and spares another.
_KERNELS = np.array(
    [_ACROSS + _ACROSS.T, *(np.sqrt(8 / 3) * one for one in (_ACROSS, _ACROSS.T, _SLANTED, _SLANTED[::-1]))],
    np.float32,
)


@dataclass(frozen=True)
class Clarity:
    blur_px: Floats  # σ for each frame; infinite where it shows nothing to judge by
    clear: Array  # frame, row, column: false in regions of the lens that stay blank, as under a smear
    local_blur_px: Floats  # frame, row, column: more than the frame's where a part of a photograph is soft
    least_depth: Floats  # for each frame, of a fine line that its compression and denoising would keep


def measure_clarity(placed: PlacedFrames) -> Clarity:
    is_hand_held = bool(placed.views.cameras)
    kernels = _KERNELS if is_hand_held else _KERNELS[:1]

    def measure(frame: int) -> tuple[Floats, Floats, float, float]:
        grey = placed.read(frame)
        return *_energies(grey, kernels), _least_depth(grey)

    measured = in_parallel(measure, range(len(placed.files)))
    by_kernel, floors, levels, least_depths = (np.array(column) for column in zip(*measured, strict=True))
    energies = by_kernel[:, 0]
    blurs = np.array([_blurs_px(by_kernel[:, kernel], floors) for kernel in range(len(kernels))])
    # The sharpest region alone may be a speck of dust.
    each = np.sort(blurs.reshape(len(kernels), len(energies), -1), axis=2)[..., 1]
    shown = np.where(np.isfinite(each), each, 0) ** 2
    shake = shown.max(axis=0) - np.where(shown > 0, shown, shown.max(axis=0)).min(axis=0)
    own = np.sqrt(each[0] ** 2 + SHAKE_GAIN**2 * shake)
    usual = np.median(np.maximum(energies, floors[..., None, None]), axis=(2, 3)) / levels[:, None] ** 2
    clear = np.broadcast_to(_clear_regions(energies[:, 1]), blurs.shape[1:]) | is_hand_held
    blur_px = _with_witnesses(own, usual, levels)
    soft_px = _soft_parts_px(blurs[0]) if is_hand_held else np.zeros_like(blurs[0])
    local_px = np.maximum(blur_px[:, None, None], soft_px)
    return Clarity(blur_px, clear, local_px, least_depths)


def _least_depth(grey: Grey) -> float:
    by_blocks = DEPTH_IN_BLOCK_STEPS * block_step(grey)
    by_denoising = float(np.interp(grain_of(grey), *_DENOISED))
    return max(by_blocks, by_denoising / 2 if by_blocks > 0.03 else by_denoising)


def _energies(grey: Grey, kernels: Floats) -> tuple[Floats, Floats, float]:
    """By kernel and scale: each region's contrast beyond the noise, and the least that tells from none."""
    level: Floats = _regions_of(grey).astype(np.float32)
    corners = level[::2, ::2] - level[1::2, ::2] - level[::2, 1::2] + level[1::2, 1::2]
    roughness = cv2.resize(np.abs(corners), REGIONS, interpolation=cv2.INTER_AREA)
    noise = max(0.627 * float(np.median(roughness)), _LEAST_NOISE) ** 2 * _NOISE_GAINS
    energies, brightness = [], float(level[::4, ::4].mean()) + 1
    for _ in _SCALES_PX:
        smooth = cv2.GaussianBlur(level, (0, 0), 1.0)
        # Whole pixels in each region, which OpenCV averages several times as fast.
        right, bottom = 2 + np.subtract(level.shape[::-1], 4) // REGIONS * REGIONS
        bends = (cv2.filter2D(smooth, -1, kernel)[2:bottom, 2:right] for kernel in kernels)
        energies.append([cv2.resize(one * one, REGIONS, interpolation=cv2.INTER_AREA) for one in bends])
        level = cv2.pyrDown(level)
    # Fewer pixels at the coarse levels let the noise's own energy vary more.
    return np.swapaxes(energies, 0, 1) - noise[:, None, None], noise * (0.7, 1.2, 3.0), brightness


def _regions_of(grey: Grey) -> Grey:
    """Of a large frame, the middle of each region, mirrored so that no seam looks sharp."""
    sides = np.array(grey.shape[::-1]) // REGIONS
    if sides.max() <= _LARGEST_REGION_PX:
        return grey[: len(grey) // 2 * 2, : grey.shape[1] // 2 * 2]
    half = min(_LARGEST_REGION_PX, *sides) // 4 * 2
    ramp = np.minimum(np.arange(1, 2 * half + 1), np.arange(2 * half, 0, -1)) / (half / 2)
    fade = np.sin(np.minimum(ramp, 1) * np.pi / 2) ** 2
    columns, rows = (
        ((np.arange(count) + 0.5) * side).astype(int)[:, None] + np.arange(-half, half)
        for count, side in zip(REGIONS, sides, strict=True)
    )
    middles = grey[np.ix_(rows.ravel(), columns.ravel())].astype(np.float32)
    mean = middles.mean()
    faded: Grey = mean + (middles - mean) * np.outer(np.tile(fade, REGIONS[1]), np.tile(fade, REGIONS[0]))
    return faded


def _blurs_px(energies: Floats, floors: Floats) -> Floats:
    """Of each region, from the finest pair of scales that shows anything."""
    floors = floors[..., None, None]
    shown = energies > floors
    per_px = np.maximum(energies, floors) / 16.0 ** np.arange(len(_SCALES_PX))[:, None, None]
    ratios = np.sqrt(per_px[:, :-1] / per_px[:, 1:]).clip(1.01)
    finer, coarser = _SCALES_PX[:-1, None, None] ** 2, _SCALES_PX[1:, None, None] ** 2
    fine, coarse = np.moveaxis(
        np.sqrt(((coarser - ratios * finer) / (ratios - 1)).clip(SHARPEST_PX**2)), 1, 0
    )
    # Where the finest scale is lost in the noise, the blur is at least what would hide it.
    hidden = np.maximum(np.maximum(fine, coarse), 1.5)
    finest_shown = list(np.moveaxis(shown, 1, 0))
    return np.asarray(np.select(finest_shown, [fine, hidden, np.maximum(hidden, 4.0)], np.inf))


def _soft_parts_px(blurs_px: Floats) -> Floats:
    """A shallow focus or a portrait mode blurs one part of a picture whose other parts show sharp grain."""
    usual = median_filter(blurs_px.clip(max=BLANK_PX), (1, 3, 3), mode="nearest")
    # One crack across plain paint does not outlast the median, and grain does.
    has_grain = (usual < 2 * SHARPEST_PX).any(axis=(1, 2), keepdims=True)
    return np.asarray(np.where(has_grain & (usual > 4 * SHARPEST_PX), usual, 0))


def _with_witnesses(blurs_px: Floats, usual: Floats, levels: Floats) -> Floats:
    """Plain paint looks blurred, until a frame nearby shows a sharp mark on paint that is just as plain."""
    best = blurs_px.copy()
    for gap in range(1, min(WITNESS_FRAMES + 1, len(best))):
        early, late = slice(None, -gap), slice(gap, None)
        alike = np.abs(np.log(levels[early] / levels[late])) < 0.25
        for frames, witnesses in ((early, late), (late, early)):
            as_plain = alike & (usual[witnesses] < 1.6 * usual[frames]).all(axis=1)
            best[frames] = np.minimum(best[frames], np.where(as_plain, blurs_px[witnesses], np.inf))
    return best


def _clear_regions(energies: Floats) -> Array:
    """The wall moves past the lens, so over many frames every region should show about as much."""
    seldom, often = np.percentile(energies, (25, 75), axis=0)
    usual = np.percentile(seldom, 75)
    return np.asarray((often > 0.08 * usual) | (len(energies) < 12) | (usual < 0.1))
