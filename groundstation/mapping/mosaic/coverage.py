"""Coverage means that a crack would have shown. Where it would not, the map says why."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import cv2
import numpy as np

from crackfly.base.arrays import Array, Floats, Grey
from crackfly.groundstation.mapping.geometry.canvas import Canvas
from crackfly.groundstation.mapping.result.register import Area, BoxMm, Unseen

BLOCK_PX = 32  # the side of the squares for which a cause and the narrowest crack are kept
NARROWEST_STEP_MM = 0.02  # of one grey level in narrowest.png
CRACK_CONTRAST = 0.65  # of a usual crack's floor against the wall
LEAST_DEPTH, DEPTH_IN_CLUTTER = 0.09, 3.5  # that a line needs: as a share of the brightness, and the clutter


class Cause(IntEnum):
    NO_FRAME = 0
    TOO_FAR = 1
    EXPOSURE = 2
    BLURRED = 3
    NO_DETAIL = 4
    SMEARED = 5
    NOT_FLAT = 6
    BROKEN_MODEL = 7
    SEEN = 8


CAUSES = {
    Cause.NO_FRAME: "no usable picture shows it",
    Cause.TOO_FAR: "it was seen only from far off, or at a slant",
    Cause.EXPOSURE: "it was too dark, washed out, or hidden, as behind a keep-out",
    Cause.BLURRED: "the pictures are out of focus or shaken",
    Cause.NO_DETAIL: "the pictures show no detail: the lens was covered, or the wall needs some pencil marks",
    Cause.SMEARED: "a part of the lens was covered or dirty",
    Cause.NOT_FLAT: "the pictures disagree, as where something stands out of the wall",
    Cause.BROKEN_MODEL: "the model failed to find a test crack",
}


@dataclass(frozen=True)
class Coverage:
    seen: Grey  # 255 where a crack would have shown
    causes: Array  # for each block, why any of it was not seen
    narrowest_mm: Floats  # for each block
    wall_px: int  # without what is not wall

    @property
    def share(self) -> float:
        return float(np.floor(1e4 * cv2.countNonZero(self.seen) / max(self.wall_px, 1)) / 1e4)

    def doubt(self, box_mm: BoxMm, cause: Cause, canvas: Canvas) -> None:
        """Calls a part not seen, in whole blocks."""
        (left, bottom), (right, top) = (
            canvas.to_px(np.reshape(box_mm, (2, 2))).clip(0).astype(int) // BLOCK_PX
        )
        self.causes[top : bottom + 1, left : right + 1] = cause
        self.seen[top * BLOCK_PX : (bottom + 1) * BLOCK_PX, left * BLOCK_PX : (right + 1) * BLOCK_PX] = 0

    def unseen(self, not_wall: Sequence[Area], canvas: Canvas) -> list[Unseen]:
        wall = np.ones(self.causes.shape, np.uint8)
        _fill(wall, not_wall, canvas, BLOCK_PX)
        counts = np.bincount(self.causes.ravel(), (wall * (1 - self._seen_blocks())).ravel(), len(Cause))[
            : Cause.SEEN
        ]
        shares = counts / max(counts.sum(), 1e-9) * (1 - self.share)
        found = [
            Unseen(cause=CAUSES[Cause(cause)], share=round(share, 4)) for cause, share in enumerate(shares)
        ]
        return sorted((one for one in found if one.share >= 0.0005), key=lambda one: -one.share)

    def cautions(self, not_wall: Sequence[Area], canvas: Canvas) -> list[str]:
        if (
            sum(one.share for one in self.unseen(not_wall, canvas) if one.cause == CAUSES[Cause.NOT_FLAT])
            < 0.02
        ):
            return []
        return [
            "Parts of this wall do not lie in its plane, and count as not seen. Declare them as keep-outs, "
            "or inspect each as a wall of its own."
        ]

    def usual_narrowest_mm(self) -> float | None:
        """It holds for four fifths of the wall that was seen."""
        sizes = self.narrowest_mm[self._seen_blocks() > 0.5]
        return float(f"{np.percentile(sizes, 80):.2g}") if len(sizes) else None

    def narrowest_layer(self) -> Grey:
        steps = np.clip(self.narrowest_mm / NARROWEST_STEP_MM, 1, 255) * (self._seen_blocks() > 0.5)
        return np.rint(steps).astype(np.uint8)

    def _seen_blocks(self) -> Floats:
        return cv2.resize(self.seen, self.causes.shape[::-1], interpolation=cv2.INTER_AREA) / 255


def leave_out(seen: Grey, not_wall: Sequence[Area], canvas: Canvas) -> int:
    """Clears those areas, and returns how many pixels of wall there are."""
    if not not_wall:
        return seen.size
    wall = canvas.blank()
    wall.fill(1)
    _fill(wall, not_wall, canvas)
    seen *= wall
    return int(cv2.countNonZero(wall))


def narrowest_mm(picture: Grey, blur_mm: Floats, least_depth: Floats, mm_per_px: float) -> Floats:
    """For each block. Blur spreads a hairline, which must still beat the wall's texture and the noise."""
    light = picture.astype(np.float32) + 1
    clutter = np.abs(cv2.blur(light, (2, 2)) / cv2.blur(light, (10, 10)) - 1)
    eighths = cv2.resize(clutter, (4 * blur_mm.shape[1], 4 * len(blur_mm)), interpolation=cv2.INTER_AREA)
    # The median leaves cracks and joints themselves out.
    usual = np.median(eighths.reshape(len(blur_mm), 4, -1, 4), axis=(1, 3))
    depth = np.maximum(DEPTH_IN_CLUTTER * usual, np.maximum(least_depth, LEAST_DEPTH))
    sizes: Floats = np.sqrt(2 * np.pi) * np.maximum(blur_mm, mm_per_px) * depth / CRACK_CONTRAST
    return sizes


def _fill(layer: Grey, areas: Sequence[Area], canvas: Canvas, shrink: int = 1) -> None:
    for area in areas:
        outline = canvas.to_px(np.array(area.outline_mm)).clip(-1e6, 1e6) / shrink
        cv2.fillPoly(layer, [np.rint(outline).astype(np.int32)], (0,))
