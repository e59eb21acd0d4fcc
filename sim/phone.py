"""Photographs of a wall as a hand-held phone takes them: tilted, in colour, each with its own exposure."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image
from PIL.ExifTags import IFD, Base

from crackfly.base.arrays import Array, Floats
from crackfly.base.files import write_atomically
from crackfly.base.parallel import in_parallel
from crackfly.base.progress import Progress, no_progress
from crackfly.base.transforms import rigid
from crackfly.calibration.camera import Camera
from crackfly.sim.walls.surface import Surface, TexelWindow, window_over

PAPER, INK = 0.85, 0.04
TINT = np.array([0.82, 0.95, 1.0], np.float32)  # blue, green, red: concrete in warm light
_LINEAR = np.linspace(0, 1, 4096)
_SRGB = 255 * np.where(_LINEAR < 0.0031308, 12.92 * _LINEAR, 1.055 * _LINEAR ** (1 / 2.4) - 0.055)


@dataclass(frozen=True)
class StuckMarker:
    number: int
    centre_mm: tuple[float, float]
    side_mm: float = 50.0
    turn_deg: float = 0.0
    margin: float = 0.25  # of white paper, as a share of the side


class MarkedWall(Surface):
    def __init__(self, wall: Surface, markers: Sequence[StuckMarker]) -> None:
        super().__init__()
        self.wall, self.markers = wall, markers

    def paint(self, window: TexelWindow) -> Floats:
        result = self.wall.paint(window)
        for marker in self.markers:
            u, v = window.u_mm - marker.centre_mm[0], window.v_mm[:, None] - marker.centre_mm[1]
            if max(np.abs(u).min(), np.abs(v).min()) < 1.5 * marker.side_mm * (0.5 + marker.margin):
                result = _stick(result, marker, u, v, window.mm_per_px)
        return result


def _stick(wall: Floats, marker: StuckMarker, u: Floats, v: Floats, texel_mm: float) -> Floats:
    dictionary = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
    black = np.pad(cv2.aruco.generateImageMarker(dictionary, marker.number, 6) == 0, 1).astype(np.float32)
    turned = (u + 1j * v) * np.exp(-1j * math.radians(marker.turn_deg)) / marker.side_mm
    places, soft = [], texel_mm / marker.side_mm
    for cells in (6 * turned.real + 4, 4 - 6 * turned.imag):
        edge = np.rint(cells)
        places.append((edge - 1 + np.clip((cells - edge) / (6 * soft) + 0.5, 0, 1)).astype(np.float32))
    inked = cv2.remap(black, places[0], places[1], cv2.INTER_LINEAR)
    outward = np.maximum(np.abs(turned.real), np.abs(turned.imag))
    paper = np.clip((0.5 + marker.margin - outward) / soft + 0.5, 0, 1)
    return np.asarray(wall + paper * (PAPER + inked * (INK - PAPER) - wall), np.float32)


@dataclass(frozen=True)
class Phone:
    width_px: int = 2304
    height_px: int = 1728
    focal_mm: float = 26.7  # as on full frame. EXIF holds it rounded down.
    k1: float = 0.03
    blur_px: float = 0.6
    noise: float = 1.2  # grey levels
    exif: bool = True

    @cached_property
    def camera(self) -> Camera:
        focal_px = math.hypot(self.width_px, self.height_px) * self.focal_mm / math.hypot(36, 24)
        centre_px = 0.503 * self.width_px, 0.497 * self.height_px
        distortion = (self.k1, -self.k1 / 2, 0.0, 0.0, 0.0)
        return Camera(
            self.width_px, self.height_px, focal_px, focal_px, *centre_px, distortion, response="srgb"
        )

    @cached_property
    def _rays(self) -> Floats:
        return np.ascontiguousarray(replace(self.camera).pixel_rays[..., :2])

    @cached_property
    def _falloff(self) -> Floats:
        return np.asarray((1 + (self._rays**2).sum(axis=-1)) ** -0.4)

    def light(self, surface: Surface, wall_from_camera_mm: Floats) -> Floats:
        """The reflectance that each pixel sees, through the lens's blur."""
        u, v, distance_mm = wall_from_camera_mm[:3, 3]
        onto_wall = np.array([[distance_mm, 0, -u], [0, distance_mm, -v], [0, 0, -1]])
        points_mm = cv2.perspectiveTransform(self._rays, onto_wall @ wall_from_camera_mm[:3, :3])
        np.clip(
            points_mm,
            (u - 3 * distance_mm, v - 3 * distance_mm),
            (u + 3 * distance_mm, v + 3 * distance_mm),
            points_mm,
        )
        rim = np.concatenate([points_mm[0], points_mm[-1], points_mm[:, 0], points_mm[:, -1]])
        mm_per_px = distance_mm / -wall_from_camera_mm[2, 2] / self.camera.fx_px
        window = window_over(tuple(rim.min(axis=0) - 5), tuple(rim.max(axis=0) + 5), mm_per_px)
        texels = cv2.GaussianBlur(surface.reflectance(window), (0, 0), 0.4 * mm_per_px / window.mm_per_px)
        places = (
            points_mm / np.float32(window.mm_per_px) - np.array([window.column, window.row], np.float32) - 0.5
        )
        return cv2.GaussianBlur(cv2.remap(texels, places, None, cv2.INTER_LINEAR), (0, 0), self.blur_px)

    def develop(self, light: Floats, rng: np.random.Generator) -> Array:
        """Blue, green and red, with the sRGB curve."""
        exposure = 0.6 * math.exp(rng.normal(0, 0.15))
        steps = (np.clip(light * self._falloff * exposure, 0, 1) * (len(_SRGB) - 1)).astype(np.uint16)
        grain = self.noise * rng.standard_normal(light.shape, np.float32)
        curves = [np.interp(_LINEAR * tint, _LINEAR, _SRGB).astype(np.float32) for tint in TINT]
        channels = [np.clip(curve[steps] + grain + 0.5, 0, 255).astype(np.uint8) for curve in curves]
        return np.asarray(cv2.merge(channels))

    def save(self, path: Path, picture: Array) -> None:
        exif, content = Image.Exif(), io.BytesIO()
        if self.exif:
            exif[Base.Model] = "Simulated phone"
            exif.get_ifd(IFD.Exif)[Base.FocalLengthIn35mmFilm] = int(self.focal_mm)
        Image.fromarray(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)).save(content, "JPEG", quality=92, exif=exif)
        write_atomically(path, content.getvalue())


def aimed_at(point_mm: ArrayLike, distance_mm: float, turn_deg: ArrayLike = (0, 0, 0)) -> Floats:
    """`wall_from_camera` in millimetres. The turn is about the wall's axes u, v and n."""
    rotation = cv2.Rodrigues(np.radians(turn_deg))[0] @ np.diag([1.0, -1.0, -1.0])
    return rigid(rotation, np.append(point_mm, 0) - distance_mm * rotation[:, 2])


def hand_held_poses(
    size_mm: tuple[float, float], counts: tuple[int, int], phone: Phone, seed: int, tilt_deg: float = 8.0
) -> list[Floats]:
    """Rows of photographs that overlap by about half, and reach a little past the wall."""
    rng, camera = np.random.default_rng([seed, 7]), phone.camera
    fields = np.array(camera.field_of_view_mm(0.001))
    distance_mm = float(np.max(1.06 * np.array(size_mm) / (fields * (1 + 0.5 * (np.array(counts) - 1)))))
    columns, rows = (
        np.linspace(0.42 * field, side - 0.42 * field, count) if count > 1 else np.array([side / 2])
        for field, side, count in zip(distance_mm * fields, size_mm, counts, strict=True)
    )
    poses: list[Floats] = []
    for row, v in enumerate(rows[::-1]):
        for u in columns[:: -1 if row % 2 else 1]:
            turn_deg = np.clip(rng.normal(0, (tilt_deg, tilt_deg, 3)), -2 * tilt_deg, 2 * tilt_deg)
            aim_mm = rng.normal((u, v), 0.02 * distance_mm)
            poses.append(
                aimed_at(
                    aim_mm,
                    distance_mm * rng.uniform(0.92, 1.08),
                    turn_deg * ((1, 1, 1) if poses else (0, 1, 0)),
                )
            )
    return poses


def photograph_wall(
    folder: Path,
    surface: Surface,
    poses: Sequence[Floats],
    phone: Phone,
    seed: int,
    progress: Progress = no_progress,
) -> list[Path]:
    def take(number: int) -> Path:
        path = folder / f"IMG_{number + 1:04d}.jpg"
        phone.save(
            path, phone.develop(phone.light(surface, poses[number]), np.random.default_rng([seed, number]))
        )
        return path

    return in_parallel(take, range(len(poses)), "Photographing", progress)
