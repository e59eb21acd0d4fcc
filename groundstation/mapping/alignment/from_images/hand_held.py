"""The prior for photographs: known lengths, what is usual of lenses, and a hand that faces the wall."""

from collections.abc import Sequence

import numpy as np

from crackfly.base.arrays import Array, Floats
from crackfly.groundstation.mapping.alignment.from_images.pictures import LensGuess, WorkingPicture
from crackfly.groundstation.mapping.alignment.from_images.scales import Spans
from crackfly.groundstation.mapping.alignment.image_term import Equations, normal_equations
from crackfly.groundstation.mapping.alignment.lenses import LENS_NUMBERS, ZOOM
from crackfly.groundstation.mapping.alignment.unknowns import (
    SHARED_NUMBERS,
    Unknowns,
    angles_between,
    moved_poses,
)

TILT_SD = 0.35
LONE_TILT_SD = 0.08  # whoever measures in one photograph holds the camera square, within some degrees
_HELD = 1e-5
_ROUGH_SD = 0.02
_LENS_SD = np.array([0.0, 0.05, 0.02, 0.01, 0.01])  # the first is the guess's own
_UNNAMED_LENS_SD = np.array([0.0, 0.05, 0.02, 0.03, 0.03])  # a picture without EXIF data may be trimmed
_CROPPED_LENS_SD = np.array([0.0, 0.05, 0.02, 0.12, 0.12])
_CALIBRATED_LENS_SD = np.array([0.0, 0.003, 0.002, 0.002, 0.002])
# From one picture to the next, focusing changes the focal length and a stabiliser moves the centre.
_BREATHING_SD = np.array([0.003, _HELD, _HELD, 0.002, 0.002])
# Between the chosen frames of a video: of the distance as a share, and of the attitude.
_STEADY_SD = np.array([0.03, 0.02, 0.02, 0.02])

_Rows = tuple[Floats, Floats, Floats, Array]  # as `normal_equations` takes them


class HandHeld:
    """Lenses are numbered as the pictures, and then follows one for each camera, which they stay near."""

    def __init__(
        self, pictures: Sequence[WorkingPicture], tracked: Array, spans: Spans, first_is_fixed: bool
    ) -> None:
        """`tracked` holds the pictures that follow on from the one before, in a video."""
        guesses = list(dict.fromkeys(picture.lens for picture in pictures))
        self.spans, self._tracked, self._first_is_fixed = spans, tracked, first_is_fixed
        self._camera_of = len(pictures) + np.array([guesses.index(picture.lens) for picture in pictures])
        self._lens_sd = np.array([_lens_sd(guess) for guess in guesses])
        if first_is_fixed:
            self._lens_sd[0] = _HELD
        self.is_rough = True  # until the pictures fit each other, the lengths give no more than the size

    def start(self, poses: Floats, zooms: Floats) -> Unknowns:
        lenses = np.zeros((len(poses) + len(self._lens_sd), LENS_NUMBERS))
        lenses[: len(poses), ZOOM] = lenses[self._camera_of, ZOOM] = zooms - 1
        frames = self.spans.frames
        poses[:, :3, 3] /= np.exp(np.median(self.spans.excess(poses[frames], lenses[frames])))
        return Unknowns(poses, lenses=lenses)

    def linearise(self, unknowns: Unknowns, settled: bool) -> Equations:
        parts = [
            normal_equations(*rows, unknowns.count)
            for rows in (
                self._anchor(unknowns),
                self._facing(unknowns),
                self._cameras(unknowns),
                self._lenses(unknowns),
                self._steadiness(unknowns),
                self._lengths(unknowns),
            )
            if len(rows[0])
        ]
        hessians, gradients = zip(*parts, strict=True)
        return sum(hessians[1:], hessians[0]), np.sum(gradients, axis=0)

    def _anchor(self, unknowns: Unknowns) -> _Rows:
        """Nothing else says where on the wall the map lies, and the numbers of a flight have no use here."""
        columns = np.append(
            np.arange(6) if self._first_is_fixed else [0, 1, 5],
            unknowns.first_shared + np.arange(SHARED_NUMBERS),
        )
        return _each_near_zero(np.zeros(len(columns)), np.full(len(columns), _HELD), columns)

    def _facing(self, unknowns: Unknowns) -> _Rows:
        axes = unknowns.wall_from_camera_mm[:, :3, 2]
        # Frames of a video share one tilt, so they are not so many witnesses.
        sd = LONE_TILT_SD if len(axes) == 1 else TILT_SD * np.sqrt(1 + len(self._tracked) / 4)
        by_turn = np.cross(axes[:, None], np.eye(3)[:2])
        columns = unknowns.pose_columns(np.arange(len(axes)))[:, 3:]
        return by_turn, axes[:, :2], np.full((len(axes), 2), sd**-2), columns

    def _cameras(self, unknowns: Unknowns) -> _Rows:
        cameras = np.unique(self._camera_of)
        values, sds = unknowns.lenses[cameras], self._lens_sd.copy()
        # The focal length is as likely to be half the guess as twice it.
        gains = 1 + values[:, ZOOM]
        values[:, ZOOM], sds = gains * np.log(gains), sds * gains[:, None]
        return _each_near_zero(values.ravel(), sds.ravel(), unknowns.lens_columns(cameras).ravel())

    def _lenses(self, unknowns: Unknowns) -> _Rows:
        both = np.column_stack([np.arange(len(self._camera_of)), self._camera_of])
        sds = np.tile(np.full(LENS_NUMBERS, _HELD) if self.is_rough else _BREATHING_SD, (len(both), 1))
        if self._first_is_fixed:
            sds[0] = _HELD
        differences = unknowns.lenses[both[:, 0]] - unknowns.lenses[both[:, 1]]
        jacobian = np.tile(np.kron([1, -1], np.eye(LENS_NUMBERS)), (len(both), 1, 1))
        return jacobian, differences, sds**-2, unknowns.lens_columns(both).reshape(len(both), -1)

    def _steadiness(self, unknowns: Unknowns) -> _Rows:
        both = np.column_stack([self._tracked, self._tracked - 1])
        later, earlier = unknowns.wall_from_camera_mm[both.T]
        changes = np.column_stack([np.log(later[:, 2, 3] / earlier[:, 2, 3]), angles_between(later, earlier)])
        jacobian = np.tile(np.kron([1.0, -1.0], np.eye(4)), (len(both), 1, 1))
        jacobian[:, 0, 0], jacobian[:, 0, 4] = 1 / later[:, 2, 3], -1 / earlier[:, 2, 3]
        weights = 1 / (_STEADY_SD**2 + changes**2 / 4)
        return jacobian, changes, weights, unknowns.pose_columns(both)[..., 2:].reshape(len(both), 8)

    def _lengths(self, unknowns: Unknowns) -> _Rows:
        spans = self.spans
        poses, lenses = unknowns.wall_from_camera_mm[spans.frames], unknowns.lenses[spans.frames]
        excess = spans.excess(poses, lenses)
        nudges = np.repeat(1e-6 * np.eye(6 + LENS_NUMBERS)[:, None], len(excess), axis=1)
        nudged = [spans.excess(moved_poses(poses, one[:, :6]), lenses + one[:, 6:]) for one in nudges]
        # A marker of another size, or one that stands off the wall, should not bend the map.
        sd = np.maximum(spans.sd, _ROUGH_SD if self.is_rough else 0.0)
        weights = sd**-2 / (1 + (excess / (3 * sd + 2 * np.median(np.abs(excess)))) ** 2) ** 2
        columns = np.column_stack([unknowns.pose_columns(spans.frames), unknowns.lens_columns(spans.frames)])
        return ((nudged - excess).T / 1e-6)[:, None], excess[:, None], weights[:, None], columns


def _lens_sd(guess: LensGuess) -> Floats:
    sds = _CALIBRATED_LENS_SD if guess.calibrated else _LENS_SD if guess.name else _UNNAMED_LENS_SD
    sds = _CROPPED_LENS_SD if guess.is_cropped else sds
    return np.append(guess.focal_sd, sds[1:])


def _each_near_zero(values: Floats, sds: Floats, columns: Array) -> _Rows:
    return np.ones((len(values), 1, 1)), values[:, None], sds[:, None] ** -2, columns[:, None]
