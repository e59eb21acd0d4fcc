"""The images' part in the bundle adjustment: a matched point should be one place on the wall."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from crackfly.base.arrays import Array, Floats
from crackfly.groundstation.mapping.alignment.lenses import ZOOM, corrected_rays, moves_of_rays
from crackfly.groundstation.mapping.alignment.matching import Match
from crackfly.groundstation.mapping.alignment.unknowns import SHUTTER, Unknowns

LEAST_MATCH_SD_PX = 0.15

Equations = tuple[sparse.sparray, Floats]  # the Hessian and the gradient


@dataclass(frozen=True)
class WeighedMatch(Match):
    """A point on a crack or an edge is sure across it, and unsure along it."""

    sureness: Floats  # points, 2, 2: scales an error in the first frame; the identity for a good point


class ImageTerm:
    """The second frame's point is carried over the wall into the first frame, and compared there.

    On the wall, errors would reward shrinking or foreshortening the whole map.
    """

    def __init__(
        self,
        matches: Sequence[Match],
        px_per_ray: ArrayLike,
        velocity_mm_s: Floats,
        lens_of_frame: Array | None = None,
    ) -> None:
        """`px_per_ray` is one number, or one for each frame. Without `lens_of_frame` the lenses are known."""
        self._frames = np.array([(match.first, match.second) for match in matches], int).reshape(-1, 2)
        self._lenses = None if lens_of_frame is None else lens_of_frame[self._frames]
        points = max((len(match.first_rays) for match in matches), default=1)
        self._rays = np.zeros((len(matches), 2, points, 2))
        self._present = np.zeros((len(matches), points), bool)
        self._sureness = np.tile(np.eye(2), (len(matches), points, 1, 1))
        for number, match in enumerate(matches):
            used = slice(len(match.first_rays))
            self._rays[number, :, used] = match.first_rays, match.second_rays
            self._present[number, used] = True
            if isinstance(match, WeighedMatch):
                self._sureness[number, used] = match.sureness
        self._px_per_ray = np.broadcast_to(px_per_ray, len(velocity_mm_s))[self._frames]
        sweeps = velocity_mm_s[self._frames][:, :, None] * (1, 1, 0) * self._rays[..., 1:]
        self._sweep = sweeps[:, 1] - sweeps[:, 0]

    def __len__(self) -> int:
        return len(self._frames)

    def median_errors_px(self, unknowns: Unknowns) -> Floats:
        return self._medians(np.linalg.norm(self._residuals(unknowns, derive=False)[0], axis=2))

    def linearise(self, unknowns: Unknowns, least_outlier_px: float, most_sd_px: float) -> Equations:
        residuals, jacobian = self._residuals(unknowns, derive=True)
        errors = np.linalg.norm(residuals, axis=2)
        medians = self._medians(errors)
        typical = max(LEAST_MATCH_SD_PX, min(float(np.median(medians)), most_sd_px))
        outlier = max(3 * typical, least_outlier_px)
        weights = (
            self._present / (1 + (errors / outlier) ** 2) / (1 + (medians[:, None] / (2 * outlier)) ** 2)
        )
        columns = [
            unknowns.pose_columns(self._frames).reshape(len(self), -1),
            np.full(len(self), unknowns.first_shared + SHUTTER),
        ]
        if self._lenses is not None:
            columns.append(unknowns.lens_columns(self._lenses).reshape(len(self), -1))
        return normal_equations(
            jacobian.reshape(len(self), -1, jacobian.shape[-1]),
            residuals.reshape(len(self), -1),
            np.repeat(weights / (1.2 * typical) ** 2, 2, axis=1),
            np.column_stack(columns),
            unknowns.count,
        )

    def _medians(self, errors: Floats) -> Floats:
        ordered = np.sort(np.where(self._present, errors, np.inf), axis=1)
        medians: Floats = ordered[np.arange(len(errors)), self._present.sum(axis=1) // 2]
        return medians

    def _residuals(self, unknowns: Unknowns, derive: bool) -> tuple[Floats, Floats]:
        poses, rays, zooms = unknowns.wall_from_camera_mm[self._frames], self._rays, np.ones((len(self), 2))
        if self._lenses is not None:
            rays = corrected_rays(rays, unknowns.lenses[self._lenses][:, :, None])
            zooms += unknowns.lenses[self._lenses, ZOOM]
        turns, places = poses[..., :3, :3], poses[:, :, None, :3, 3]
        outward = rays[:, 1] @ turns[:, 1, :, :2].swapaxes(1, 2) + turns[:, 1, None, :, 2]
        outward[..., 2] = np.minimum(outward[..., 2], -0.05)
        reach = -outward * places[:, 1, :, 2:] / outward[..., 2:]
        inward = places[:, 1] + reach + unknowns.shared[SHUTTER] * self._sweep - places[:, 0]
        seen = inward @ turns[:, 0]
        depth = np.maximum(seen[..., 2:], 0.05 * places[:, 0, :, 2:])
        landed = seen[..., :2] / depth
        # In pixels whose size lies between those of the two frames.
        sizes = places[:, :, 0, 2] * zooms / self._px_per_ray
        scaled = self._sureness * (places[:, 0, 0, 2] / sizes.mean(axis=1))[:, None, None, None]
        residuals = (scaled * (landed - rays[:, 0])[..., None, :]).sum(axis=-1)
        if not derive:
            return residuals, residuals

        axes = turns[:, 0, None].swapaxes(-1, -2)
        by_point = scaled @ ((axes[..., :2, :] - landed[..., None] * axes[..., 2:, :]) / depth[..., None])
        by_place = by_point.copy()
        by_place[..., 2] -= (by_point * (outward / outward[..., 2:])[..., None, :]).sum(axis=-1)
        parts = [
            -by_point,
            np.cross(by_point, inward[..., None, :]),
            by_place,
            np.cross(reach[..., None, :], by_place),
            (by_point * self._sweep[..., None, :]).sum(axis=-1, keepdims=True),
        ]
        if self._lenses is not None:
            moves = moves_of_rays(self._rays)
            by_first_lens = -scaled @ moves[:, 0]
            # Or else errors would reward a longer lens, whose rays lie closer together.
            by_first_lens[..., ZOOM] -= residuals / zooms[:, :1, None]
            by_ray = by_place @ turns[:, 1, None, :, :2] * (reach[..., 2] / outward[..., 2])[..., None, None]
            parts += [by_first_lens, by_ray @ moves[:, 1]]
        return residuals, np.concatenate(parts, axis=-1)


def normal_equations(
    jacobians: Floats, residuals: Floats, weights: Floats, columns: Array, unknowns: int
) -> Equations:
    """From blocks of rows (blocks, rows, width), each of which touches only its own `columns`."""
    weighted = (jacobians * weights[..., None]).transpose(0, 2, 1)
    width = columns.shape[1]
    places = (np.repeat(columns, width, axis=1).ravel(), np.tile(columns, width).ravel())
    hessian = sparse.csr_array(((weighted @ jacobians).ravel(), places), shape=(unknowns, unknowns))
    return hessian, np.bincount(columns.ravel(), (weighted @ residuals[..., None]).ravel(), unknowns)
