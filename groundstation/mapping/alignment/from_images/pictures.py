"""A photograph as alignment sees it: small, grey, and with a first guess at its camera."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import cv2
import numpy as np

from crackfly.base.arrays import Floats, Grey
from crackfly.calibration.camera import Camera
from crackfly.groundstation.mapping.geometry.views import apply_homography

WORKING_SIDES_PX = (900, 1400)  # a larger picture is shrunk until its long side lies between these
LEVELS = 4


@dataclass(frozen=True)
class LensGuess:
    """Pictures with equal guesses share one lens."""

    camera: Camera  # at full size
    focal_sd: float  # as a share of the focal length
    calibrated: bool = False
    name: str = ""  # what tells it from another of the same size
    is_cropped: bool = False  # so that the lens's axis may lie anywhere in it


@dataclass(frozen=True)
class MarkerSighting:
    number: int
    corners: Floats  # of the black square, clockwise, in working pixels


@dataclass(frozen=True, eq=False)
class WorkingPicture:
    name: str
    grey: Grey  # in working pixels
    shrink: float  # full pixels in a working one
    lens: LensGuess
    markers: list[MarkerSighting] = field(default_factory=list)
    from_previous: Floats | None = None  # in a video: the homography of rays from the picture before

    @cached_property
    def camera(self) -> Camera:
        """The guess, in working pixels. All matches are kept in its rays."""
        return self.shrunk(self.lens.camera)

    @cached_property
    def levels(self) -> list[Floats]:
        """Each half the size of the last. Its pixel (x, y) lies on that one's (2x, 2y).

        The small ones keep fractions of a grey level, which are all that plain paint shows.
        """
        levels = [self.grey, cv2.pyrDown(self.grey)]
        while len(levels) < LEVELS + 1:
            levels.append(cv2.pyrDown(levels[-1].astype(np.float32)))
        return levels

    @property
    def size_px(self) -> Floats:
        return np.array(self.grey.shape[::-1], float)

    def shrunk(self, camera: Camera) -> Camera:
        centre = resized_pixels(np.array([camera.cx_px, camera.cy_px]), 1 / self.shrink).tolist()
        return replace(
            camera,
            width_px=self.grey.shape[1],
            height_px=self.grey.shape[0],
            fx_px=camera.fx_px / self.shrink,
            fy_px=camera.fy_px / self.shrink,
            cx_px=centre[0],
            cy_px=centre[1],
        )

    def rays(self, pixels: Floats) -> Floats:
        return self.camera.rays(pixels)[..., :2]


def shrink_for(size_px: tuple[int, int]) -> float:
    """A power of two where one will do, since JPEG decodes fastest to those."""
    halvings = max(0, int(np.log2(max(size_px) / WORKING_SIDES_PX[0])))
    fits = max(size_px) / 2**halvings <= WORKING_SIDES_PX[1]
    return float(2**halvings if fits else max(size_px) / np.mean(WORKING_SIDES_PX))


def resized(grey: Grey, factor: float) -> Grey:
    if factor == 1:
        return grey
    return cv2.resize(grey, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)


def sampled(grey: Grey, pixels: Floats) -> Grey:
    """At a grid of pixels (rows, columns, 2)."""
    x, y = np.moveaxis(pixels.clip(-1e4, 3e4).astype(np.float32), -1, 0)
    return cv2.remap(grey, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def resized_pixels(pixels: Floats, factor: float) -> Floats:
    return (pixels + 0.5) * factor - 0.5


def pixels_of(camera: Camera, rays: Floats) -> Floats:
    return camera.project(np.concatenate([rays, np.ones_like(rays[..., :1])], axis=-1))


def carried(pixels: Floats, source: Camera, target_from_source: Floats, target: Camera) -> Floats:
    """Pixels of one camera in another, by a homography of their rays. NaN where they lie behind it."""
    rays = source.rays(pixels) @ (target_from_source * np.sign(np.linalg.det(target_from_source))).T
    rays[rays[..., 2] < 1e-3 * np.abs(rays[..., :2]).max(axis=-1)] = np.nan
    return target.project(rays)


def magnification(homography: Floats, point: Floats) -> float:
    """Of lengths, at one point."""
    corner, *others = apply_homography(homography, point + 1e-3 * np.array([(0, 0), (1, 0), (0, 1)]))
    return float(np.sqrt(abs(np.linalg.det(others - corner))) / 1e-3)
