"""A pinhole camera with Brown's distortion, and where it sits on the vehicle.

The camera frame is OpenCV's: x right, y down, z forward. Pixel (0, 0) is the centre of the top left pixel.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from crackfly.base.arrays import Floats
from crackfly.base.errors import CrackflyError
from crackfly.base.transforms import rigid

# The deck's drawing puts the lens about this far ahead of and below the vehicle's centre.
AI_DECK_MOUNT_M = (0.022, 0.0, -0.01)

Response = Literal["linear", "srgb"]


@dataclass(frozen=True)
class Camera:
    width_px: int
    height_px: int
    fx_px: float
    fy_px: float
    cx_px: float
    cy_px: float
    distortion: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0, 0.0)  # k1, k2, p1, p2, k3
    mount_position_m: tuple[float, float, float] = (0.0, 0.0, 0.0)  # the lens in the body frame
    mount_tilt_deg: float = 0.0  # upward from the body's x axis
    response: Response | None = None  # how grey levels stand for light, if known
    focal_sd_px: float | None = None  # from the calibration, if known

    @property
    def matrix(self) -> Floats:
        return np.array([[self.fx_px, 0, self.cx_px], [0, self.fy_px, self.cy_px], [0, 0, 1.0]])

    @property
    def body_from_camera(self) -> Floats:
        cos, sin = np.cos(np.radians(self.mount_tilt_deg)), np.sin(np.radians(self.mount_tilt_deg))
        right, down, forward = (0, -1, 0), (sin, 0, -cos), (cos, 0, sin)
        return rigid(np.column_stack([right, down, forward]), self.mount_position_m)

    @property
    def corner_reach(self) -> float:
        """From the principal point to the image's furthest corner, in focal lengths."""
        across = max(self.cx_px, self.width_px - self.cx_px) / self.fx_px
        return float(np.hypot(across, max(self.cy_px, self.height_px - self.cy_px) / self.fy_px))

    @property
    def is_like_ai_deck(self) -> bool:
        deck = AI_DECK_CAMERA
        return self.width_px in (deck.width_px, 320) and abs(self.fx_px / deck.fx_px - 1) < 0.1

    def field_of_view_mm(self, distance_m: float) -> tuple[float, float]:
        """The pinhole figure, pixels × distance ÷ focal length, which leaves distortion out."""
        return 1000 * distance_m * self.width_px / self.fx_px, 1000 * distance_m * self.height_px / self.fy_px

    def true_field_of_view_mm(self, distance_m: float) -> tuple[float, float]:
        """With distortion, along the row and the column through the principal point."""
        right, bottom = self.width_px - 0.5, self.height_px - 0.5
        rays = self.rays([(-0.5, self.cy_px), (right, self.cy_px), (self.cx_px, -0.5), (self.cx_px, bottom)])
        width, height = 1000 * distance_m * np.array([rays[1, 0] - rays[0, 0], rays[3, 1] - rays[2, 1]])
        return float(width), float(height)

    def mm_per_px(self, distance_m: float) -> float:
        """Along the coarser of the two axes."""
        return 1000 * distance_m / min(self.fx_px, self.fy_px)

    def project(self, points_camera: ArrayLike) -> Floats:
        """Pixels (..., 2) of points (..., 3) that lie in front of the lens."""
        points = np.asarray(points_camera)
        x, y = points[..., 0] / points[..., 2], points[..., 1] / points[..., 2]
        k1, k2, p1, p2, k3 = self.distortion
        r2 = x * x + y * y
        # Past the image the polynomial turns back, and would fold far points into view.
        held = np.minimum(r2, float(self._radial_table[0][-1]) ** 2)
        shared = 1 + held * (k1 + held * (k2 + held * k3)) + 2 * (p1 * y + p2 * x)
        columns = self.fx_px * (x * shared + p2 * r2) + self.cx_px
        rows = self.fy_px * (y * shared + p1 * r2) + self.cy_px
        return np.stack([columns, rows], axis=-1)

    def rays(self, pixels: ArrayLike) -> Floats:
        """Directions (..., 3), with z = 1, of pixels (..., 2). The inverse of `project`."""
        pixels = np.asarray(pixels, float)
        seen_x, seen_y = (
            (pixels[..., 0] - self.cx_px) / self.fx_px,
            (pixels[..., 1] - self.cy_px) / self.fy_px,
        )
        x, y = self._without_radial(seen_x, seen_y)
        p1, p2 = self.distortion[2:4]
        for _ in range(5 if p1 or p2 else 0):
            r2, shared = x * x + y * y, 2 * (p1 * y + p2 * x)
            x, y = self._without_radial(seen_x - x * shared - p2 * r2, seen_y - y * shared - p1 * r2)
        return np.stack([x, y, np.ones_like(x)], axis=-1)

    def require_frame_size(self, shape: tuple[int, ...], frames: str = "the frames") -> None:
        """Smaller frames from one sensor are crops at an unknown offset, so nothing is ever scaled."""
        if shape[:2] != (self.height_px, self.width_px):
            raise CrackflyError(
                f"The camera file is for {self.width_px} × {self.height_px} pixels, but {frames} have "
                f"{shape[1]} × {shape[0]}. Calibrate at the size that the deck sends."
            )

    @cached_property
    def pixel_rays(self) -> Floats:
        """The direction of every pixel: rows, columns, 3."""
        grid = np.stack(np.meshgrid(np.arange(self.width_px), np.arange(self.height_px)), axis=-1)
        return self.rays(grid).astype(np.float32)

    def _without_radial(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        radii, scales = self._radial_table
        scale = np.interp(np.sqrt(x * x + y * y), radii * scales, scales)
        return x / scale, y / scale

    @cached_property
    def _radial_table(self) -> tuple[Floats, Floats]:
        """Radii and their magnification, out to just past the image's corners or to where the model folds."""
        k1, k2, _, _, k3 = self.distortion
        radii = np.linspace(0, 4, 8001)
        scales = np.polyval([k3, k2, k1, 1], radii**2)
        seen = radii * scales
        ended = (np.gradient(seen, radii) < 0.15) | (seen > 1.05 * self.corner_reach) | (radii == 4)
        count = int(ended.argmax()) + 1
        return radii[:count], scales[:count]


# The stock streamer sends the first 244 of the sensor's 324 rows, so the optical centre lies well below
# the middle of the frame. Owners' calibrations give 182 to 184 px and a k1 of -0.07 to -0.10.
AI_DECK_CAMERA = Camera(
    width_px=324,
    height_px=244,
    fx_px=183.0,
    fy_px=183.0,
    cx_px=162.0,
    cy_px=162.0,
    distortion=(-0.08, 0.01, 0.0, 0.0, 0.0),
    mount_position_m=AI_DECK_MOUNT_M,
)
