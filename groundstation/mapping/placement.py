"""From measured poses to refined ones: choose key frames, match them, and adjust, until nothing more joins."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from crackfly_base.arrays import Array, Floats
from crackfly_base.errors import CrackflyError
from crackfly_base.progress import Progress
from groundstation.inspection.folder import Inspection
from groundstation.inspection.frames import FrameStore
from groundstation.mapping.adjustment import DELAY, OFFSET, SHUTTER, Measured, Solution, adjust
from groundstation.mapping.groups import connected_groups
from groundstation.mapping.key_frames import choose_key_frames, choose_pairs, fill_gaps, overlap
from groundstation.mapping.matching import FramePair, Match
from groundstation.mapping.detail import Details
from groundstation.mapping.parallel import in_parallel
from groundstation.mapping.register import Quality
from groundstation.mapping.views import Views, homographies

STAGE = "Placing frames"
MAX_ROUNDS = 4
MAX_MATCH_ERROR_PX = 2.5
MATCHABLE_TEXTURE = 1.0  # see `Detail.texture`
CALIBRATION_SCALE_SD = 0.004
LEAST_POSITION_SD_MM = 6.0  # an error that the whole flight shares leaves no trace in the images
WALL_DISTANCE_SD_MM = 15.0

Pair = tuple[int, int]


@dataclass(frozen=True)
class Placement:
    """The arrays have one entry for each frame of the inspection."""

    wall_from_camera_mm: Floats
    views: Views
    velocity_mm_s: Floats
    keys: Array  # the numbers of the key frames
    matched: Array  # whether the images placed the frame, and not its pose alone
    scale_sd: Floats  # as a share of any length seen in the frame
    faults: list[str]  # why a frame turned out to be of no use, or an empty string
    quality: Quality


def place_frames(
    inspection: Inspection, store: FrameStore, sharpness: Floats, progress: Progress
) -> Placement:
    placer = _Placer(inspection, store, progress)
    keys = choose_key_frames(placer.views, sharpness, inspection.trusted)
    for round_number in range(MAX_ROUNDS):
        if round_number < 2:
            keys = fill_gaps(placer.views, keys, sharpness, inspection.trusted)
        if not placer.improve(keys, first_round=round_number == 0):
            break
    return placer.result()


class _Placer:
    def __init__(self, inspection: Inspection, store: FrameStore, progress: Progress) -> None:
        self._inspection, self._progress = inspection, progress
        self._details = Details(inspection.camera, lambda frame: store.read(inspection.files[frame]))
        self._velocity_mm_s = _velocities_mm_s(inspection)
        self._poses = inspection.wall_from_camera_mm
        self._solution = Solution(self._poses[:0])
        self._keys: Array = np.zeros(0, int)
        self._matches: dict[Pair, Match] = {}
        self._failed: dict[Pair, tuple[Floats, bool]] = {}  # how the frames lay, and how hard was looked
        self.views = Views(inspection.camera, homographies(self._poses), inspection.wall.size_mm)

    def improve(self, keys: Array, first_round: bool) -> bool:
        """One round of matching and adjusting. Returns whether it changed anything."""
        jobs = self._jobs(keys, first_round)
        found = in_parallel(
            lambda job: FramePair(self._details, self.views, *job[:2]).match(*job[2:]),
            jobs,
            STAGE,
            self._progress,
        )
        for (first, second, thorough, _), match in zip(jobs, found, strict=True):
            if match:
                self._matches[first, second] = match
            else:
                self._failed[first, second] = (self._relation(first, second), thorough)
        if not any(found) and len(keys) == len(self._keys):
            return False
        self._keys = keys
        self._adjust()
        return True

    def result(self) -> Placement:
        keys, matched = self._keys, np.zeros(len(self._poses), bool)
        matched[list({frame for pair in self._matches for frame in pair})] = True
        self._refuse_contradiction(matched)
        faults = self._faults(matched)
        # A frame that no image ties to the rest is as far from the wall as its pose says, give or take.
        distance_mm = self._poses[:, 2, 3]
        groups = connected_groups(len(matched), list(self._matches))
        alone_sd = WALL_DISTANCE_SD_MM / distance_mm / np.bincount(groups)[groups] ** 1.5
        scale_sd = np.sqrt(self._solution.scale_sd**2 + CALIBRATION_SCALE_SD**2 + alone_sd**2)
        keys = keys[[not faults[key] for key in keys]]
        return Placement(
            self._poses,
            self.views,
            self._velocity_mm_s,
            keys,
            matched,
            scale_sd,
            faults,
            self._quality(scale_sd),
        )

    def _jobs(self, keys: Array, first_round: bool) -> list[tuple[int, int, bool, bool]]:
        """Pairs of key frames, each with whether to try other distances, and whether it is successive."""
        groups = connected_groups(len(self._poses), list(self._matches))
        successive = set(zip(keys[:-1].tolist(), keys[1:].tolist(), strict=True))
        pairs = {(int(keys[a]), int(keys[b])) for a, b in choose_pairs(self.views.subset(keys))}
        matches_of = np.bincount(np.array(list(self._matches), int).ravel(), minlength=len(groups))
        jobs = []
        for pair in sorted((pairs if first_round else pairs | successive) - self._matches.keys()):
            apart = groups[pair[0]] != groups[pair[1]]
            if not apart and matches_of[list(pair)].min() >= 4:
                continue
            thorough = not first_round and apart and self._matchable(pair, 0.7)
            relation, was_thorough = self._failed.get(pair, (np.full(3, np.inf), False))
            if np.abs(self._relation(*pair) - relation).max() > 0.03 or thorough > was_thorough:
                jobs.append((*pair, bool(thorough), pair in successive))
        return jobs

    def _matchable(self, frames: tuple[int, ...], leniency: float = 1.0) -> bool:
        return all(self._details(frame).texture > leniency * MATCHABLE_TEXTURE for frame in frames)

    def _relation(self, first: int, second: int) -> Floats:
        lenses = self._poses[[first, second], :3, 3]
        relation: Floats = (lenses[1] - lenses[0]) / lenses[:, 2].max()
        return relation

    def _adjust(self) -> None:
        keys, inspection = self._keys, self._inspection
        measured = Measured(
            inspection.wall_from_camera_mm[keys],
            self._velocity_mm_s[keys],
            inspection.time_s[keys],
            inspection.trusted[keys],
        )
        number = {key: place for place, key in enumerate(keys.tolist())}
        solution = Solution(self._poses[keys], self._solution.shared)
        for _ in range(2):
            matches = [
                replace(match, first=number[a], second=number[b]) for (a, b), match in self._matches.items()
            ]
            solution = adjust(measured, matches, self._details.px_per_ray, solution)
            errors = solution.match_errors_px
            wrong = errors > max(MAX_MATCH_ERROR_PX, 5 * float(np.median(errors))) if matches else errors > 0
            for pair in [pair for pair, is_wrong in zip(self._matches, wrong, strict=True) if is_wrong]:
                del self._matches[pair]
            if not wrong.any():
                break
        self._solution = solution
        self._poses = self._spread_corrections()
        sweep_mm = solution.shared[SHUTTER] * self._velocity_mm_s[:, :2]
        self.views = replace(self.views, wall_from_ray=homographies(self._poses, sweep_mm))

    def _spread_corrections(self) -> Floats:
        """Between key frames, a pose gets the corrections of the key frames before and after."""
        keys, refined = self._keys, self._solution.wall_from_camera_mm
        poses = self._inspection.wall_from_camera_mm.copy()
        poses[:, :3, 3] -= self._solution.shared[DELAY] * self._velocity_mm_s
        frames = np.arange(len(poses))
        for axis in range(3):
            poses[:, axis, 3] += np.interp(frames, keys, refined[:, axis, 3] - poses[keys, axis, 3])
        poses[:, 2, 3] = np.maximum(poses[:, 2, 3], 10.0)
        nearest = np.rint(np.interp(frames, keys, np.arange(len(keys)))).astype(int)
        turns = refined[:, :3, :3] @ poses[keys, :3, :3].transpose(0, 2, 1)
        poses[:, :3, :3] = turns[nearest] @ poses[:, :3, :3]
        return poses

    def _faults(self, matched: Array) -> list[str]:
        faults = [""] * len(matched)
        trusted, boxes = self._inspection.trusted, self.views.footprints_mm
        groups = connected_groups(len(matched), list(self._matches))
        anchored = np.bincount(groups, trusted) > 0
        for key in self._keys.tolist():
            near = self.views.index.meeting(self.views.boxes_mm[key])
            alike = np.abs(np.log(self.views.mm_per_px[near] / self.views.mm_per_px[key])) < 0.3
            witnesses = near[matched[near] & alike & (overlap(boxes[near], boxes[key]) > 0.4)]
            if not anchored[groups[key]] and trusted.any():
                faults[key] = "its position is distrusted, and it matches no other frame"
            elif not matched[key] and len(witnesses) >= 2 and self._matchable((key,)):
                faults[key] = "it does not show what other frames show where its pose puts it"
        return faults

    def _refuse_contradiction(self, matched: Array) -> None:
        boxes = self.views.footprints_mm
        surprises = [
            pair
            for pair in self._failed
            if not matched[list(pair)].any() and overlap(*boxes[list(pair)]) > 0.4
        ]
        if (
            len(surprises) > 8 + 4 * len(self._matches)
            and np.mean([self._matchable(pair, 1.05) for pair in surprises]) > 0.8
        ):
            raise CrackflyError(
                "Frames that overlap by their poses show different things. Check that each row of poses.csv "
                "names the right file, and that the frames are neither mirrored nor turned."
            )
        measured = self._inspection.wall_from_camera_mm[self._keys, 2, 3]
        ratio = float(np.median(self._poses[self._keys, 2, 3] / measured))
        if not 0.5 < ratio < 2:
            raise CrackflyError(
                f"By the frames, the wall is {ratio:.2g} times as far away as the poses and wall.yaml say. "
                "Check the wall's corners, the units of the poses, and the focal length in camera.yaml."
            )

    def _quality(self, scale_sd: Floats) -> Quality:
        solution, keys = self._solution, self._keys
        errors_px = solution.match_errors_px
        standoff_mm = float(np.median(self._poses[keys, 2, 3]))
        scale_sd_all = float(np.median(scale_sd[keys]))
        # The drift is only partly averaged out, and a wrong scale moves the wall's ends.
        drift_mm = 1.48 * float(np.median(np.abs(solution.pose_errors_mm[:, :2])))
        reach_mm = float(np.hypot(*self._poses[keys, :2, 3].std(axis=0)))
        position_sd_mm = np.linalg.norm([LEAST_POSITION_SD_MM, drift_mm / 2, solution.scale_sd * reach_mm])
        by_pose = len(errors_px) < len(keys) / 2
        mm_per_px = standoff_mm / self._details.px_per_ray
        return Quality(
            standoff_mm=round(standoff_mm, 1),
            neighbour_error_mm=round(float(np.median(errors_px)) * mm_per_px, 3) if len(errors_px) else None,
            position_uncertainty_mm=round(2.45 * float(position_sd_mm) * (2 if by_pose else 1), 1),
            scale_uncertainty=round(1.96 * scale_sd_all, 4),
            wall_offset_mm=round(float(solution.shared[OFFSET]), 1),
            frame_delay_s=round(float(solution.shared[DELAY]), 3),
        )


def _velocities_mm_s(inspection: Inspection) -> Floats:
    """The median of the nearest steps, so that a jump of the estimate is not taken for speed."""
    positions, gaps_s = inspection.wall_from_camera_mm[:, :3, 3], np.diff(inspection.time_s)
    if len(positions) < 3:
        return np.zeros_like(positions)
    steps = np.diff(positions, axis=0) / np.where(gaps_s > 1e-3, gaps_s, np.inf)[:, None]
    windows = sliding_window_view(np.pad(steps, ((2, 1), (0, 0)), mode="reflect"), 3, axis=0)
    velocities: Floats = np.median(windows, axis=2).clip(-3000, 3000)
    return velocities
