"""Frames of a surface, as a camera at a given pose would take them."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from crackfly.base.arrays import Floats, Grey
from crackfly.calibration.camera import Camera
from crackfly.sim.camera_effects import CameraEffects
from crackfly.sim.walls.surface import Surface, window_over

SAMPLES = 2  # rays across each pixel, so that a line narrower than a pixel keeps its darkness
BACKGROUND = 0.25  # the reflectance of whatever is not the surface
REACH = 6  # the surface is drawn out to this many times the camera's distance from it
MAX_TEXELS = 3e6


class Renderer:
    def __init__(self, camera: Camera, surface: Surface, effects: CameraEffects | None = None) -> None:
        self.camera, self.surface, self.effects = camera, surface, effects or CameraEffects()
        columns, rows = (
            (np.arange(SAMPLES * side) + 0.5) / SAMPLES - 0.5 for side in (camera.width_px, camera.height_px)
        )
        self._rays = camera.rays(np.stack(np.meshgrid(columns, rows), axis=-1))[..., :2].astype(np.float32)
        outline = [self._rays[0], self._rays[-1], self._rays[:, 0], self._rays[:, -1]]
        self._outline_rays = np.concatenate(outline)[::16]
        self._falloff = self.effects.falloff(camera.pixel_rays)
        self._row_delays_s = (self.effects.readout_s * np.linspace(-0.5, 0.5, len(rows))).astype(np.float32)

    def render(
        self, wall_from_camera: Floats, rng: np.random.Generator, velocity_wall_m_s: ArrayLike = (0, 0, 0)
    ) -> Grey:
        """The pose is that of the middle row's exposure. Motion along the wall blurs and skews the frame."""
        velocity = np.asarray(velocity_wall_m_s, float)
        distance_m = wall_from_camera[2, 3]
        if distance_m < 0.005:
            return self.effects.expose(np.full_like(self._falloff, BACKGROUND), rng, self._falloff)
        slide = wall_from_camera[:3, :3].T @ velocity * self.effects.exposure_s / distance_m
        motion_px = (slide[0] * self.camera.fx_px, slide[1] * self.camera.fy_px)
        return self.effects.expose(
            self._reflectance(wall_from_camera, velocity), rng, self._falloff, motion_px
        )

    def _reflectance(self, wall_from_camera: Floats, velocity_m_s: Floats) -> Floats:
        rotation, (u_mm, v_mm, distance_mm) = wall_from_camera[:3, :3], 1000 * wall_from_camera[:3, 3]
        wall_from_ray = np.array([[distance_mm, 0, -u_mm], [0, distance_mm, -v_mm], [0, 0, -1]]) @ rotation
        outline = self._outline_rays @ wall_from_ray[:, :2].T + wall_from_ray[:, 2]
        beneath, reach_mm = np.array([u_mm, v_mm]), REACH * distance_mm
        low, high = beneath - reach_mm, beneath + reach_mm
        all_on_wall = outline[:, 2].min() > 1e-3
        if all_on_wall:
            hits = np.clip(outline[:, :2] / outline[:, 2:], low, high)
            spare_mm = 0.03 * distance_mm + 1000 * self.effects.readout_s * abs(velocity_m_s[:2])
            low, high = hits.min(axis=0) - spare_mm, hits.max(axis=0) + spare_mm
        # Texels of at most 0.7 px add little blur of their own.
        texel_mm = max(
            0.7 * self.camera.mm_per_px(distance_mm / 1000), 2 * np.sqrt((high - low).prod() / MAX_TEXELS)
        )
        window = window_over((low[0], low[1]), (high[0], high[1]), texel_mm)

        scale = 1 / window.mm_per_px
        texel_from_wall = np.array(
            [[scale, 0, -window.column - 0.5], [0, scale, -window.row - 0.5], [0, 0, 1]]
        )
        columns, rows = cv2.split(cv2.perspectiveTransform(self._rays, texel_from_wall @ wall_from_ray))
        columns += (self._row_delays_s * np.float32(1000 * scale * velocity_m_s[0]))[:, None]
        rows += (self._row_delays_s * np.float32(1000 * scale * velocity_m_s[1]))[:, None]
        if not all_on_wall:
            columns[self._rays @ wall_from_ray[2, :2] + wall_from_ray[2, 2] <= 1e-3] = -10
        texels = self.surface.reflectance(window)
        samples = cv2.remap(texels, columns, rows, cv2.INTER_LINEAR, borderValue=(BACKGROUND,))
        return cv2.resize(
            samples, (self.camera.width_px, self.camera.height_px), interpolation=cv2.INTER_AREA
        )
