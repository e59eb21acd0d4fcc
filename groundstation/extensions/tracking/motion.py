"""How the camera moved: between frames by the pictures, and over the wall by the pose, if there is one."""

import math

import cv2
import numpy as np

from crackfly.base.arrays import Floats, Grey
from crackfly.calibration.camera import Camera

CELL_MM = 10.0
CELL_PX = 6.0  # without a pose; about the same on the wall, at the default standoff
MIN_AGREEING = 8
CLEAR_PEAK = 0.15  # of the correlation; unrelated pictures reach about 0.05
# An uncorrected lens feigns up to this much turn and zoom while the view slides by its own width.
LENS_DRIFT = 0.08
MAX_ZOOM = 4.0
LONGEST_SLIDE = 0.35  # of the view; beyond it, a crack may show in only one frame
_GRID = np.stack(np.meshgrid(np.linspace(0.08, 0.92, 8), np.linspace(0.08, 0.92, 6)), -1).reshape(-1, 2)


class ImageMotion:
    """Phase correlation finds the slide, and Lucas-Kanade on a grid adds turn and zoom."""

    def __init__(self) -> None:
        self._before: tuple[Grey, Floats] | None = None

    def step(self, grey: Grey, guess: Floats) -> Floats | None:
        """3 × 3, from the pixels of the frame before to these. None where the two cannot be matched."""
        before, now = self._before, _texture(grey)
        self._before = now
        if before is None or before[0].shape != grey.shape or min(grey.shape) < 32:
            return None
        size = np.array(grey.shape[::-1])
        peak, strength = cv2.phaseCorrelate(before[1], now[1])
        slide = np.array(peak) * size / now[1].shape[::-1]
        for shift in (slide, slide_px(guess, size)):
            if (step := _follow(before[0], now[0], shift)) is not None:
                return step
        # Over a long slide, the lens bends the picture too much for one turn and zoom to fit.
        return _sliding(slide) if strength > CLEAR_PEAK and (abs(slide) / size).max() > 0.1 else None


class CameraPath:
    """Places each frame on one plane, which is divided into cells: the wall, or else the first frame."""

    def __init__(self, camera: Camera | None = None) -> None:
        self._camera = camera
        self._motion = ImageMotion()
        self._pose: Floats | None = None  # the latest one given
        self._posed_from_now = np.eye(3)
        self._size = np.ones(2)
        self.step = np.eye(3)  # from the frame before to this one
        self.doubt_px = 0.0  # σ of that step
        self.drift_cells = 0.0  # grows by as much as places on the plane may have slipped
        self.leapt = False  # that step was too long to follow a crack across, or is not known
        self.plane = 0  # changes whenever earlier places cease to hold

    @property
    def on_wall(self) -> bool:
        return self._pose is not None

    @property
    def max_slip_cells(self) -> int:
        """The furthest to look for a remembered crack. Any further, and its neighbours would pass for it."""
        return 5 if self.on_wall else 9

    def advance(self, grey: Grey, wall_from_camera: Floats | None = None) -> None:
        self._size = np.array(grey.shape[::-1], float)
        pose = wall_from_camera if self._camera and _faces_wall(wall_from_camera) else None
        by_pose = self._step_to(pose) if pose is not None and self.on_wall else None
        guess = self.step if by_pose is None else by_pose
        seen = self._motion.step(grey, guess)
        self.step = guess if seen is None else seen
        slid_px = slide_px(self.step, self._size)
        slide, is_known = float(np.hypot(*slid_px)), seen is not None or by_pose is not None
        self.leapt = not is_known or bool((abs(slid_px) > LONGEST_SLIDE * self._size).any())
        self.doubt_px = 0.05 * slide + (0.5 if seen is not None else 4.0 if by_pose is not None else 12.0)
        self.drift_cells += 3 * (0.02 * slide + (seen is None) * self.doubt_px) / CELL_PX
        self._posed_from_now = self._posed_from_now @ _without_lens_drift(self.step, self._size)
        if pose is not None:
            self.plane += not self.on_wall
            self._pose, self._posed_from_now = pose, np.eye(3)
        elif not 1 / MAX_ZOOM**2 < np.linalg.det(self._posed_from_now) < MAX_ZOOM**2:
            self.plane += 1
            self._pose, self._posed_from_now = None, np.eye(3)

    def cells(self, pixels: Floats) -> Floats:
        """Where pixels of this frame lie on the plane."""
        posed = pixels @ self._posed_from_now[:2, :2].T + self._posed_from_now[:2, 2]
        if self._camera is None or self._pose is None:
            return np.asarray(posed / CELL_PX)
        rays = self._camera.rays(posed * self._camera.width_px / self._size[0]) @ self._pose[:3, :3].T
        u, v, n = self._pose[:3, 3]
        return np.asarray(((u, v) + rays[:, :2] * n / np.maximum(-rays[:, 2:], 0.1)) * 1000 / CELL_MM)

    def _step_to(self, pose: Floats) -> Floats | None:
        assert self._camera is not None
        before = _GRID[::5] * self._size
        on_wall = np.column_stack([self.cells(before) * CELL_MM / 1000, np.zeros(len(before))])
        points = (on_wall - pose[:3, 3]) @ pose[:3, :3]
        if points[:, 2].min() < 0.01:
            return None
        after = self._camera.project(points) * self._size[0] / self._camera.width_px
        return _similarity(before, after, 20.0)[0]


def slide_px(step: Floats, size: Floats) -> Floats:
    """How far a step moves the middle of the frame."""
    return np.asarray(step[:2, :2] @ size / 2 + step[:2, 2] - size / 2)


def _faces_wall(pose: Floats | None) -> bool:
    return pose is not None and bool(np.isfinite(pose).all() and pose[2, 3] > 0.02 and pose[2, 2] < -0.5)


def _texture(grey: Grey) -> tuple[Grey, Floats]:
    """Without shading, which stays with the lens, and clipped, so that no one edge outvotes the rest."""
    light = cv2.GaussianBlur(grey, (3, 3), 0).astype(np.float32) + 4
    contrast = cv2.divide(light, cv2.blur(light, (15, 15))) - 1
    spread = float(np.abs(contrast[::6, ::6]).mean()) + 1e-4
    clipped = np.clip(contrast * (25 / spread), -110, 110)
    size = [cv2.getOptimalDFTSize(side // 3 + 1) for side in grey.shape[::-1]]
    return cv2.convertScaleAbs(clipped, beta=128), cv2.resize(cv2.blur(clipped, (3, 3)), size)


def _follow(before: Grey, now: Grey, shift: Floats) -> Floats | None:
    size = np.array(now.shape[::-1])
    shared = size - abs(shift)
    if not shared.min() > 30:
        return None
    starts = (np.maximum(-shift, 0) + _GRID * shared).astype(np.float32)
    ends, found, _ = cv2.calcOpticalFlowPyrLK(
        before,
        now,
        starts,
        (starts + shift).astype(np.float32),
        winSize=(15, 15),
        maxLevel=1,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.05),
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    followed = found.ravel() > 0
    if followed.sum() < MIN_AGREEING:
        return None
    # Chance alone brings a few points into agreement, and more as the tolerance widens.
    tolerance_px = min(0.7 + 0.03 * math.hypot(*shift), 2.0)
    step, agreeing = _similarity(starts[followed], ends[followed], tolerance_px)
    return step if agreeing >= max(MIN_AGREEING, 0.4 * followed.sum()) else None


def _similarity(starts: Floats, ends: Floats, tolerance_px: float) -> tuple[Floats | None, int]:
    matrix, agreeing = cv2.estimateAffinePartial2D(
        starts, ends, ransacReprojThreshold=tolerance_px, maxIters=60
    )
    if matrix is None or not 0.5 < math.hypot(*matrix[0, :2]) < 2:
        return None, 0
    return np.vstack([matrix, (0, 0, 1)]), int(agreeing.sum())


def _without_lens_drift(step: Floats, size: Floats) -> Floats:
    """The step's inverse, with no turn or zoom if the lens could have feigned it, since that adds up."""
    slide = slide_px(step, size)
    if math.hypot(step[0, 0] - 1, step[1, 0]) > LENS_DRIFT * math.hypot(*slide) / size.max() + 5e-4:
        return np.linalg.inv(step)
    return _sliding(-slide)


def _sliding(slide: Floats) -> Floats:
    return np.array([[1, 0, slide[0]], [0, 1, slide[1]], [0, 0, 1]])
