"""The mosaic in colour. Its grey holds all the detail, and small copies of the frames give only the tint."""

from pathlib import Path

import cv2
import numpy as np
from PIL import ImageOps

from crackfly.base.arrays import Array, Floats, Grey
from crackfly.base.images import open_image
from crackfly.base.parallel import in_parallel
from crackfly.groundstation.mapping.alignment.placed_frames import PlacedFrames
from crackfly.groundstation.mapping.geometry.canvas import Canvas, Window

TINT_PIXELS = 600_000  # in the whole map, or one for every `COARSEST_PX` squared if that is more
COARSEST_PX = 8
_CELL = 8  # tint pixels, between places where a frame's geometry is worked out
_BAND = 32  # rows of tints
_PLAIN = 128  # the tint that changes nothing


def in_colour(mosaic: Grey, placed: PlacedFrames, canvas: Canvas) -> Array:
    """Blue, green and red; or the mosaic as it is, if the frames are grey."""
    paths = [placed.store.folder / file for file in placed.files]
    # A flight's many frames are all of one kind, so one of them speaks for each camera.
    cameras = [placed.views.camera_of(frame) for frame in range(len(paths))]
    has_colour = {
        camera: _has_colour(path) for camera, path in dict(zip(cameras, paths, strict=True)).items()
    }
    frames = [frame for frame in placed.keys.tolist() if has_colour[cameras[frame]]]
    if not frames:
        return mosaic
    step = int(np.clip(np.sqrt(mosaic.size / TINT_PIXELS), 2, COARSEST_PX))
    rows, columns = (-(-side // (step * _CELL)) for side in mosaic.shape)
    cells = (np.stack(np.meshgrid(np.arange(columns), np.arange(rows)), axis=-1) + 0.5) * step * _CELL - 0.5
    centres_mm, sums = canvas.to_mm(cells), np.zeros((rows * _CELL, columns * _CELL, 4), np.float32)
    for start in range(0, len(frames), 16):
        for window, weighted in in_parallel(
            lambda frame: _tint(placed, frame, centres_mm, step * canvas.mm_per_px),
            frames[start : start + 16],
        ):
            sums[window] += weighted
    sums += 1e-9
    tints = cv2.convertScaleAbs(sums[..., :3] / sums[..., 3:], alpha=_PLAIN)
    if tints.min() == tints.max():
        return mosaic
    colour = canvas.blank(3)

    def tint_band(row: int) -> None:
        """In bands, since a large wall's tints at full size would take half a gigabyte."""
        above, band = min(row, 1), slice(row * step, (row + _BAND) * step)
        near = tints[row - above : row + _BAND + 1]
        stretched = cv2.resize(near, None, fx=step, fy=step, interpolation=cv2.INTER_LINEAR)[above * step :]
        grey = cv2.cvtColor(mosaic[band], cv2.COLOR_GRAY2BGR)
        colour[band] = cv2.multiply(grey, stretched[: len(grey), : grey.shape[1]], scale=1 / _PLAIN)

    in_parallel(tint_band, range(0, -(-len(mosaic) // step), _BAND))
    return colour


def _has_colour(path: Path) -> bool:
    with open_image(path) as image:
        return not image.mode.startswith(("1", "I", "F")) and image.mode not in ("L", "LA")


def _tint(placed: PlacedFrames, frame: int, centres_mm: Floats, tint_mm: float) -> tuple[Window, Floats]:
    """Each colour over the grey, times a weight, which is the fourth channel."""
    views, spare_mm = placed.views, _CELL * tint_mm
    left, bottom, right, top = views.boxes_mm[frame] + np.array([-1, -1, 1, 1]) * spare_mm
    rows = slice(*np.searchsorted(-centres_mm[:, 0, 1], (-top, -bottom)))
    columns = slice(*np.searchsorted(centres_mm[0, :, 0], (left, right)))
    window = (
        slice(rows.start * _CELL, rows.stop * _CELL),
        slice(columns.start * _CELL, columns.stop * _CELL),
    )
    if rows.start == rows.stop or columns.start == columns.stop:
        return window, np.zeros(4, np.float32)
    size_px = views.size_px(frame)
    with open_image(placed.store.folder / placed.files[frame]) as image:
        side_px = max(int(size_px.max() * views.mm_per_px[frame] / tint_mm), 64)
        image.draft("RGB", (side_px // 2, side_px // 2))
        image.thumbnail((2 * side_px, 2 * side_px))
        small = np.asarray(ImageOps.exif_transpose(image).convert("RGB"))[..., ::-1].astype(np.float32) + 4
    ratios = small / cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)[..., None]

    pixels, mm_per_px, inside_px = views.look(frame, centres_mm[rows, columns])
    places = (pixels + 0.5) / size_px
    weight = np.clip((inside_px + spare_mm / mm_per_px) / (0.3 * size_px.min()), 0, 1) ** 3
    weight *= (tint_mm / mm_per_px).clip(0, 8) ** 2 * (placed.shading.exposed_at(frame, places) + 1e-3)
    places, weight = (
        cv2.resize(grid.astype(np.float32), None, fx=_CELL, fy=_CELL, interpolation=cv2.INTER_LINEAR)
        for grid in (places.clip(-2, 3) * small.shape[1::-1] - 0.5, weight)
    )
    tints = cv2.remap(ratios, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return window, np.dstack([tints * weight[..., None], weight])
