"""A rough mosaic and mask, painted in flight from poses alone: for watching, never for measuring."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from crackfly.base.arrays import Floats, Grey
from crackfly.flight_plans.legs import SurveyJob
from crackfly.groundstation.mapping.geometry.canvas import WALL_GREY, Canvas, Window
from crackfly.groundstation.mapping.geometry.views import Views, homographies
from crackfly.groundstation.vision.segmenter import Segmenter

MOST_PIXELS = 1_500_000
PAINT_EVERY = 0.2  # of a frame's smaller side
STANDOFF_SLACK = 0.25
_CELL_PX = 8
_SEAM = 0.06  # in weight, over which two frames blend


@dataclass(frozen=True, eq=False)
class Patch:
    """A part of the canvas as it now stands."""

    canvas: Canvas
    window: Window
    grey: Grey  # 0 where nothing was seen
    crack: Grey  # 255 times the probability


class LiveMosaic:
    """Each place is shown by the frame that had it nearest its middle."""

    def __init__(self, job: SurveyJob) -> None:
        self._job, self._segmenter = job, Segmenter()
        width_mm, height_mm = job.wall.size_mm
        mm_per_px = max(
            job.camera.mm_per_px(job.settings.standoff), math.sqrt(width_mm * height_mm / MOST_PIXELS)
        )
        self.canvas = Canvas((math.ceil(height_mm / mm_per_px), math.ceil(width_mm / mm_per_px)), mm_per_px)
        self._grey, self._crack = self.canvas.blank(), self.canvas.blank()
        self._weight = np.zeros(self.canvas.shape, np.float32)
        self._painted_from_mm = np.full(2, np.inf)

    def add(self, grey: Grey, world_from_body: Floats, probability: Floats | None = None) -> Patch | None:
        """None if the frame is not from the survey's distance, or shows too little that is new."""
        job = self._job
        wall_from_camera_mm = job.wall.wall_from_camera_mm(world_from_body, job.camera)
        lens_mm, standoff_mm = wall_from_camera_mm[:3, 3], 1000 * job.settings.standoff
        if not abs(lens_mm[2] / standoff_mm - 1) <= STANDOFF_SLACK:
            return None
        if math.dist(lens_mm[:2], self._painted_from_mm) < PAINT_EVERY * 1000 * min(job.view.size_m):
            return None
        self._painted_from_mm = lens_mm[:2]
        views = Views(job.camera, homographies(wall_from_camera_mm[None]), job.wall.size_mm)
        (left, bottom), (right, top) = np.rint(self.canvas.to_px(views.boxes_mm.reshape(2, 2)) + 0.5).astype(
            int
        )
        if min(right - left, bottom - top) < 2:
            return None
        window = slice(int(top), int(bottom)), slice(int(left), int(right))
        self._paint(
            views, window, _evenly_lit(grey), self._segmenter(grey) if probability is None else probability
        )
        return Patch(self.canvas, window, self._grey[window].copy(), self._crack[window].copy())

    def _paint(self, views: Views, window: Window, grey: Floats, probability: Floats) -> None:
        height, width = self._weight[window].shape
        rows, columns = (np.arange(side.start, side.stop + 2 * _CELL_PX, _CELL_PX) for side in window)
        centres_px = np.stack(np.meshgrid(columns, rows), axis=-1) - _CELL_PX + (_CELL_PX - 1) / 2
        pixels = views.to_pixels(0, self.canvas.to_mm(centres_px)).astype(np.float32)
        stretched = cv2.resize(pixels, None, fx=_CELL_PX, fy=_CELL_PX)[_CELL_PX:, _CELL_PX:][:height, :width]
        places = 2 * stretched / np.array(grey.shape[::-1], np.float32) - 1
        weight = np.maximum(1 - places**2, 0).prod(axis=2)
        before = self._weight[window]
        share = np.where(before > 0, np.clip(0.5 + (weight - before) / _SEAM, 0, 1), 1) * (weight > 0)
        for layer, picture, least in ((self._grey, grey, 1), (self._crack, 255 * probability, 0)):
            warped = cv2.remap(picture, stretched, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            layer[window] = layer[window] + share * (np.clip(warped, least, 255) - layer[window])
        np.maximum(before, weight, out=before)


def _evenly_lit(grey: Grey) -> Floats:
    """Vignetting and exposure are divided out, with the wall's own broad shading."""
    small = cv2.resize(grey, (32, 24), interpolation=cv2.INTER_AREA)
    light = cv2.GaussianBlur(
        cv2.medianBlur(small, 5).astype(np.float32), (0, 0), 1, borderType=cv2.BORDER_REPLICATE
    )
    even: Floats = grey * (WALL_GREY / (cv2.resize(light, grey.shape[::-1]) + 1))
    return even
