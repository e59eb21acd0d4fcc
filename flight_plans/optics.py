"""What the camera sees of the wall from a standoff, and how fast it may move."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from crackfly.base.errors import CrackflyError
from crackfly.calibration.camera import Camera
from crackfly.flight_plans.settings import PlanSettings

BoxM = tuple[float, float, float, float]  # u0, v0, u1, v1 on the wall, in metres

WOBBLE_RAD = math.radians(2)
BLUR_HEADROOM = 0.88  # draughts and position error make the vehicle a little faster or nearer at times
WORST_GAP_FRAMES = 3.5  # the longest wait for a frame on a real deck, in median intervals

# On generated concrete, maps find nearly every crack from 0.35 px wide. Real walls are rougher.
NARROWEST_CRACK_PX = 0.4
FURTHEST_CHOSEN_M = 0.6  # a standoff that we choose; further out, the figure above is untested


@dataclass(frozen=True)
class FieldOfView:
    """The camera's view of the wall from one standoff."""

    distance_m: float  # of the vehicle's centre from the wall
    footprint_m: BoxM  # the largest upright rectangle in the frame, from the point facing that centre
    slack_m: float  # how far position error and wobble may shift the footprint
    lens_m: tuple[float, float, float]  # u, v and n, from that same point

    @property
    def size_m(self) -> tuple[float, float]:
        left, bottom, right, top = self.footprint_m
        return right - left, top - bottom

    def spacing_m(self, axis: int, overlap: float) -> float:
        """Between neighbouring frames. Their errors are independent, so they add in quadrature."""
        size_m = self.size_m[axis]
        return min(size_m * (1 - overlap), max(size_m - math.sqrt(2) * self.slack_m, size_m / 4))


def view_from(camera: Camera, standoff_m: float, position_error_m: float) -> FieldOfView:
    ahead_m, left_m, up_m = camera.mount_position_m
    slopes = _edge_slopes(camera)
    u0, u1 = (standoff_m * slope - left_m for slope in slopes[::2])
    v0, v1 = (standoff_m * slope + up_m for slope in slopes[1::2])
    slack_m = position_error_m + standoff_m * WOBBLE_RAD
    return FieldOfView(standoff_m + ahead_m, (u0, v0, u1, v1), slack_m, (-left_m, up_m, standoff_m))


def speed_limits_m_s(
    camera: Camera, settings: PlanSettings, standoff_m: float, axis: int
) -> dict[str, float]:
    """Each cause that bounds the speed of a sweep along u (axis 0) or v, with its bound."""
    view = view_from(camera, standoff_m, settings.position_error)
    finest_m_per_px = standoff_m / max(camera.fx_px, camera.fy_px)
    step_m = min(view.spacing_m(axis, settings.overlap), view.size_m[axis] / WORST_GAP_FRAMES)
    return {
        "blur": BLUR_HEADROOM * settings.blur_px * finest_m_per_px / (settings.exposure_ms / 1000),
        "frame rate": step_m * settings.frames_per_s,
        "max_speed_m_s": settings.max_speed_m_s,
    }


def narrowest_crack_mm(camera: Camera, standoff_m: float) -> float:
    return NARROWEST_CRACK_PX * camera.mm_per_px(standoff_m)


@lru_cache(maxsize=16)
def _edge_slopes(camera: Camera) -> BoxM:
    """The innermost reach of the frame's left, bottom, right and top edges, for each metre of standoff."""
    columns, rows = np.meshgrid(np.linspace(0, camera.width_px, 33), np.linspace(0, camera.height_px, 33))
    rays = camera.rays(np.stack([columns, rows], axis=-1) - 0.5) @ camera.body_from_camera[:3, :3].T
    ahead = np.maximum(rays[..., 0], 1e-3)
    u, v = -rays[..., 1] / ahead, rays[..., 2] / ahead
    # Beyond 60° from square on, a pixel spans too much wall to be worth counting.
    u0, v0, u1, v1 = np.clip([u[:, 0].max(), v[-1].max(), u[:, -1].min(), v[0].min()], -1.73, 1.73).tolist()
    if not (u1 - u0 > 0.02 and v1 - v0 > 0.02):
        raise CrackflyError("The camera sees almost none of the wall. Check its focal length and tilt.")
    return u0, v0, u1, v1
