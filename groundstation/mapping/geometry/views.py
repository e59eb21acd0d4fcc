"""Where frames lie on the wall. A frame's place is a homography from its rays to millimetres on the wall."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from numpy.typing import ArrayLike

from crackfly.base.arrays import Array, Floats
from crackfly.calibration.camera import Camera

MIN_GRAZING = 0.25  # rays that meet the wall at a smaller sine than this show nothing useful
# Around a unit square: its corners and the middles of its sides, since the lens bends them.
OUTLINE = np.array([(0, 0), (0.5, 0), (1, 0), (1, 0.5), (1, 1), (0.5, 1), (0, 1), (0, 0.5)])


def apply_homography(matrix: Floats, points: ArrayLike) -> Floats:
    """Points are (..., 2). A stack of matrices takes a stack of lists of points."""
    moved = np.asarray(points) @ matrix[..., :2].swapaxes(-1, -2) + matrix[..., None, :, 2]
    result: Floats = moved[..., :2] / moved[..., 2:]
    return result


def scaling(factor: float, offset: Floats) -> Floats:
    return np.array([[factor, 0, offset[0]], [0, factor, offset[1]], [0, 0, 1.0]])


def homographies(wall_from_camera_mm: Floats, sweep_mm: Floats | None = None) -> Floats:
    """`sweep_mm` is how far a rolling shutter lets the lens move, for each unit of a ray's y."""
    u, v, n = wall_from_camera_mm[:, :3, 3].T
    onto_wall = np.zeros((len(n), 3, 3))
    onto_wall[:, 0, 0] = onto_wall[:, 1, 1] = n
    onto_wall[:, :, 2] = np.column_stack([-u, -v, -np.ones_like(n)])
    wall_from_ray: Floats = onto_wall @ wall_from_camera_mm[:, :3, :3]
    if sweep_mm is not None:
        wall_from_ray[:, :2, 1] += sweep_mm * wall_from_ray[:, 2, 2:]
    return wall_from_ray


class BoxIndex:
    """Finds the boxes that meet, in a time that hardly grows with the wall."""

    def __init__(self, boxes: Floats) -> None:
        self._tree = shapely.STRtree(shapely.box(*boxes.T))

    def meeting(self, box: ArrayLike) -> Array:
        found: Array = np.sort(self._tree.query(shapely.box(*np.asarray(box))))
        return found

    def pairs(self) -> Array:
        """Each both ways round."""
        pairs: Array = self._tree.query(self._tree.geometries).T
        return pairs.compress(pairs[:, 0] != pairs[:, 1], axis=0)


@dataclass(frozen=True)
class Views:
    camera: Camera
    wall_from_ray: Floats  # frames, 3, 3
    wall_size_mm: tuple[float, float]
    cameras: tuple[Camera, ...] = ()  # one for each frame, where they are not all `camera`

    def __len__(self) -> int:
        return len(self.wall_from_ray)

    def subset(self, frames: Array) -> "Views":
        cameras = tuple(self.cameras[frame] for frame in np.arange(len(self))[frames]) if self.cameras else ()
        return Views(self.camera, self.wall_from_ray[frames], self.wall_size_mm, cameras)

    def camera_of(self, frame: int) -> Camera:
        return self.cameras[frame] if self.cameras else self.camera

    def size_px(self, frame: int) -> Floats:
        """Width and height."""
        camera = self.camera_of(frame)
        return np.array([camera.width_px, camera.height_px], float)

    @cached_property
    def ray_from_wall(self) -> Floats:
        return np.linalg.inv(self.wall_from_ray)

    @cached_property
    def footprints_mm(self) -> Floats:
        """The box around all that each frame shows, past the wall's edges too."""
        outline = self.outlines_mm()
        return np.concatenate([outline.min(axis=1), outline.max(axis=1)], axis=1)

    @cached_property
    def axes_mm(self) -> Floats:
        """Where each optical axis meets the wall."""
        return self.wall_from_ray[:, :2, 2] / self.wall_from_ray[:, 2:, 2]

    @cached_property
    def boxes_mm(self) -> Floats:
        """The footprints, cut to the wall."""
        return np.clip(self.footprints_mm, 0, self.wall_size_mm * 2)

    @cached_property
    def index(self) -> BoxIndex:
        return BoxIndex(self.boxes_mm)

    @cached_property
    def mm_per_px(self) -> Floats:
        """Of each frame, on its optical axis."""
        area = np.abs(np.linalg.det(self.wall_from_ray)) / self.wall_from_ray[:, 2, 2] ** 3
        sizes: Floats = np.sqrt(area / [one.fx_px * one.fy_px for one in self.cameras or [self.camera]])
        return sizes

    def outlines_mm(self, inset: float = 0.0) -> Floats:
        """Of every frame, less a border of `inset` times its width and height."""
        places = inset + OUTLINE * (1 - 2 * inset)
        cameras = self.cameras or [self.camera]
        return self._on_wall(
            np.array([one.rays(places * (one.width_px - 1, one.height_px - 1)) for one in cameras])
        )

    def to_wall(self, frame: int, pixels: ArrayLike) -> Floats:
        return self._on_wall(self.camera_of(frame).rays(pixels), frame)

    def to_pixels(self, frame: int, points_mm: Floats) -> Floats:
        return self.camera_of(frame).project(self._rays(frame, points_mm))

    def look(self, frame: int, points_mm: Floats) -> tuple[Floats, Floats, Floats]:
        """For points on the wall: their pixels, a pixel's size there, and how far inside they lie."""
        rays = self._rays(frame, points_mm)
        pixels = self.camera_of(frame).project(rays)
        across = np.minimum(pixels, self.size_px(frame) - 1 - pixels)
        inside_px = np.minimum(across[..., 0], across[..., 1])
        size_mm = self.mm_per_px[frame] * (self.wall_from_ray[frame, 2, 2] * rays[..., 2]) ** 1.5
        steep = np.einsum("...i,...i", rays, rays) * MIN_GRAZING**2 < 1
        return pixels, size_mm, np.where(steep, inside_px, -np.inf)

    def _rays(self, frame: int, points_mm: Floats) -> Floats:
        """Scaled so that they end on the wall when the lens is at a distance of 1."""
        matrix = self.ray_from_wall[frame]
        rays: Floats = points_mm @ matrix[:, :2].T + matrix[:, 2]
        rays[..., 2] = np.maximum(rays[..., 2], 1e-3)
        return rays

    def _on_wall(self, rays: Floats, frame: int | slice = slice(None)) -> Floats:
        """Grazing rays stop short, so that a slanted frame's footprint stays finite."""
        matrix = self.wall_from_ray[frame]
        axis_mm = self.axes_mm[frame, None]
        moved = rays @ matrix.swapaxes(-1, -2)
        outward = moved[..., :2] - axis_mm * moved[..., 2:]
        points: Floats = axis_mm + outward / np.maximum(moved[..., 2:], MIN_GRAZING)
        return points
