"""From measured poses to refined ones: choose key frames, match and adjust, until nothing more joins."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from crackfly.base.arrays import Array, Floats
from crackfly.base.progress import Progress
from crackfly.calibration.camera import Camera
from crackfly.groundstation.inspection.folder import Inspection
from crackfly.groundstation.inspection.frames import FrameStore
from crackfly.groundstation.mapping.alignment.bundle_adjustment import (
    DELAY,
    SHUTTER,
    Measured,
    Solution,
    adjust,
)
from crackfly.groundstation.mapping.alignment.following import Followers, follow_key_frames, spikes
from crackfly.groundstation.mapping.alignment.key_frames import choose_key_frames, fill_gaps
from crackfly.groundstation.mapping.alignment.lenses import BARREL, corrected_camera
from crackfly.groundstation.mapping.alignment.match_graph import MatchGraph
from crackfly.groundstation.mapping.alignment.match_images import MatchImages
from crackfly.groundstation.mapping.alignment.matching import Match
from crackfly.groundstation.mapping.alignment.mismatch import (
    refuse_unmatched,
    refuse_wrong_distance,
    refuse_wrong_layout,
)
from crackfly.groundstation.mapping.alignment.quality import quality_of, scale_sds
from crackfly.groundstation.mapping.alignment.relief import suspected_relief, without
from crackfly.groundstation.mapping.geometry.views import Views, homographies
from crackfly.groundstation.mapping.result.register import BoxMm, Quality

MAX_ROUNDS = 6
MAX_MATCH_ERROR_PX = 2.5
CONTRADICTED = "it does not show what other frames show where its pose puts it"
ROLLED = "its picture lies far from where its pose and the frames around it say, as a rolled frame's does"
LEAST_WRONG_K1 = 0.025
DISTRUSTED = "its position is distrusted, and it matches no other frame"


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
    leaders: Array  # the key frame by which a frame between key frames was placed, or -1
    error_px: float  # by which matched points usually disagree, in a frame's own pixels
    off_plane: list[BoxMm]  # parts that stand out of the wall or lie behind it


def place_frames(
    inspection: Inspection, store: FrameStore, sharpness: Floats, progress: Progress
) -> Placement:
    """The views' camera is a corrected one, if the frames contradict the given distortion."""
    placer = _Placer(inspection, store, sharpness, progress)
    if off_plane := placer.off_plane():
        placer = _Placer(inspection, store, sharpness, progress, off_plane)
    for _ in range(2):
        if not (camera := placer.better_camera()):
            break
        placer = _Placer(replace(inspection, camera=camera), store, sharpness, progress, off_plane)
    return placer.result()


class _Placer:
    def __init__(
        self,
        inspection: Inspection,
        store: FrameStore,
        sharpness: Floats,
        progress: Progress,
        avoided: Sequence[BoxMm] = (),
    ) -> None:
        """Places the key frames."""
        self._inspection, count = inspection, len(inspection.files)
        self._sharpness, self._progress, self._avoided = sharpness, progress, list(avoided)
        self._graph = MatchGraph(
            MatchImages(
                inspection.camera,
                lambda frame: store.read(inspection.files[frame]),
                [*avoided, *map(tuple, inspection.solids_mm[:, [0, 1, 3, 4]].tolist())],
            ),
            count,
        )
        self._delay_s, self._velocity_mm_s = 0.0, _velocities_mm_s(inspection)
        self._poses = inspection.wall_from_camera_mm
        self._solution = Solution(self._poses[:0])
        self.keys: Array = np.zeros(0, int)
        self.faults = [""] * count
        self.views = Views(inspection.camera, homographies(self._poses), inspection.wall.size_mm)
        self._settle(choose_key_frames(self.views, sharpness, inspection.trusted))

    def _settle(self, keys: Array) -> None:
        for round_number in range(MAX_ROUNDS):
            # Refined poses and discarded frames can open gaps. The last rounds only settle what there is.
            if round_number < MAX_ROUNDS - 2:
                usable = np.flatnonzero([not fault for fault in self.faults])
                chosen, trusted = np.flatnonzero(np.isin(usable, keys)), self._inspection.trusted[usable]
                keys = usable[fill_gaps(self.views.subset(usable), chosen, self._sharpness[usable], trusted)]
            improved = self._improve(keys)
            discarded = (not improved or round_number >= 3) and self._discard_misfits()
            keys = self.keys
            if not improved and not discarded:
                break

    def _improve(self, keys: Array) -> bool:
        """One round of matching and adjusting. Returns whether it changed anything."""
        if not self._graph.extend(self.views, keys, self._progress) and len(keys) == len(self.keys):
            return False
        self.keys = keys
        self._adjust()
        return True

    def _discard_misfits(self) -> bool:
        """Key frames that their neighbours contradict, and distrusted ones that nothing ties down."""
        counts, groups, trusted = self._graph.counts, self._graph.groups, self._inspection.trusted
        surprises = self._graph.surprises(self.views)
        refuse_unmatched(self._graph, self.views, surprises)
        accused = [
            frame for pair in surprises for frame, witness in (pair, pair[::-1]) if counts[witness] >= 2
        ]
        contradicted = (counts < 2) & (np.bincount(accused, minlength=len(counts)) >= 2 + counts)
        contradicted |= self._graph.blanks(self.views, self.keys)
        adrift = (np.bincount(groups, trusted)[groups] == 0) & trusted[self.keys].any()
        misfits = {key for key in self.keys.tolist() if contradicted[key] or adrift[key]}
        if not 0 < len(misfits) < len(self.keys):
            return False
        for key in misfits:
            self.faults[key] = CONTRADICTED if contradicted[key] else DISTRUSTED
        self._forget(misfits)
        return True

    def _forget(self, keys: set[int]) -> None:
        self._graph.forget(keys)
        self.keys = np.setdiff1d(self.keys, list(keys))
        self._adjust()

    def _follow(self) -> Followers:
        """Places the other frames, and notes those that prove to be spoilt."""
        graph, usable = self._graph, np.flatnonzero([not fault for fault in self.faults])
        between = np.setdiff1d(usable, self.keys)
        followers = follow_key_frames(
            graph.images, self.views, list(graph.matches.values()), between, self._progress
        )
        for frame in np.flatnonzero(followers.strangers):
            self.faults[frame] = CONTRADICTED
        measured = replace(self.views, wall_from_ray=homographies(self._undelayed_poses()))
        for frame in spikes(
            measured, followers.views, np.flatnonzero((graph.counts > 0) | (followers.leaders >= 0))
        ):
            self.faults[frame] = ROLLED
        return followers

    def result(self) -> Placement:
        refuse_wrong_distance(self._inspection.wall_from_camera_mm[self.keys], self._poses[self.keys])
        refuse_wrong_layout(self._inspection, self._poses, self._graph, self._solution.match_errors_px)
        followers = self._follow()
        # A spoilt key frame has pulled at its neighbours.
        if spoilt := {key for key in self.keys.tolist() if self.faults[key]}:
            self._forget(spoilt)
            self._settle(self.keys)
            followers = self._follow()
        keys, poses, solution, graph = self.keys, self._poses, self._solution, self._graph
        scale_sd = scale_sds(solution, poses[:, 2, 3], graph.groups, self._inspection.camera)
        quality, matched = quality_of(solution, scale_sd[keys], graph.images.px_per_ray), graph.counts > 0
        quality.frame_delay_s = round(self._delay_s, 3)
        matched |= followers.leaders >= 0
        poses[:, :2, 3] += followers.views.axes_mm - self.views.axes_mm
        errors_px = solution.match_errors_px * graph.images.source_px
        return Placement(
            poses,
            followers.views,
            self._velocity_mm_s,
            keys,
            matched,
            np.where(followers.leaders >= 0, scale_sd[followers.leaders], scale_sd),
            self.faults,
            quality,
            followers.leaders,
            float(np.median(errors_px)) if len(errors_px) else np.inf,
            self._avoided,
        )

    def off_plane(self) -> list[BoxMm]:
        measured, trusted = self._undelayed_poses(), self._inspection.trusted
        poses, matches = measured.copy(), list(self._graph.matches.values())
        poses[:, :3, :3] = self._poses[:, :3, :3]  # the images tell these, whichever plane they show
        suspects = suspected_relief(poses, [one for one in matches if trusted[[one.first, one.second]].all()])
        if suspects:
            rest = without(suspects, poses, matches)
            poses[self.keys] = self._solve(rest, start=Solution(measured[self.keys])).wall_from_camera_mm
        return [suspect.box_mm for suspect in suspects if suspect.stands_out(poses)]

    def better_camera(self) -> Camera | None:
        if len(self._graph.matches) < 4:
            return None
        freed = self._solve(self._graph.matches.values(), solve_k1=True)
        is_wrong = abs(freed.lenses[0][BARREL]) > max(LEAST_WRONG_K1, 5 * freed.k1_sd)
        return corrected_camera(self._inspection.camera, freed.lenses[0]) if is_wrong else None

    def _solve(
        self, matches: Iterable[Match], solve_k1: bool = False, start: Solution | None = None
    ) -> Solution:
        keys, inspection = self.keys, self._inspection
        measured = Measured(
            self._undelayed_poses()[keys],
            self._velocity_mm_s[keys],
            inspection.time_s[keys],
            inspection.trusted[keys],
        )
        number = {key: place for place, key in enumerate(keys.tolist())}
        numbered = [
            replace(match, first=number[match.first], second=number[match.second]) for match in matches
        ]
        start = start or Solution(self._poses[keys], self._solution.shared)
        return adjust(measured, numbered, self._graph.images.px_per_ray, start, solve_k1=solve_k1)

    def _adjust(self) -> None:
        # A delay is linear in the velocity only between turns, so it is taken out and solved for again.
        for _ in range(4):
            solution = self._solve(self._graph.matches.values())
            further_s, solution.shared[DELAY] = solution.shared[DELAY], 0
            self._delay_s = float(np.clip(self._delay_s + further_s, -0.5, 1.0))
            self._velocity_mm_s = self._undelayed(_velocities_mm_s(self._inspection))
            self._solution = solution
            if abs(further_s) < 0.01:
                break
        if self._graph.matches:
            errors_px = solution.match_errors_px
            right = errors_px <= max(MAX_MATCH_ERROR_PX, 5 * float(np.median(errors_px)))
            self._graph.matches = dict(itertools.compress(self._graph.matches.items(), right))
        self._poses = self._spread_corrections()
        sweep_mm = solution.shared[SHUTTER] * self._velocity_mm_s[:, :2]
        self.views = replace(self.views, wall_from_ray=homographies(self._poses, sweep_mm))

    def _undelayed_poses(self) -> Floats:
        poses = self._inspection.wall_from_camera_mm.copy()
        poses[:, :3, 3] = self._undelayed(poses[:, :3, 3])
        return poses

    def _undelayed(self, values: Floats) -> Floats:
        """As they were when each frame was really taken. Before the first frame, the trend goes on."""
        if len(values) < 2:
            return values
        # Sorties may each start their own clock, and a hand-made file may have none.
        gaps_s = np.diff(self._inspection.time_s)
        time_s = np.concatenate([[0], np.cumsum(np.where(gaps_s > 1e-3, gaps_s, 60))])
        before = np.searchsorted(time_s, time_s - self._delay_s).clip(1, len(time_s) - 1) - 1
        shares = (time_s - self._delay_s - time_s[before]) / np.diff(time_s)[before]
        earlier: Floats = values[before] + shares[:, None].clip(-1.5, 2.5) * np.diff(values, axis=0)[before]
        return earlier

    def _spread_corrections(self) -> Floats:
        """Between key frames, a pose gets the corrections of the key frames before and after."""
        keys, refined = self.keys, self._solution.wall_from_camera_mm
        poses = self._undelayed_poses()
        frames = np.arange(len(poses))
        for axis in range(3):
            poses[:, axis, 3] += np.interp(frames, keys, refined[:, axis, 3] - poses[keys, axis, 3])
        poses[:, 2, 3] = np.maximum(poses[:, 2, 3], 10.0)
        nearest = np.rint(np.interp(frames, keys, np.arange(len(keys)))).astype(int)
        turns = refined[:, :3, :3] @ poses[keys, :3, :3].transpose(0, 2, 1)
        poses[:, :3, :3] = turns[nearest] @ poses[:, :3, :3]
        return poses


def _velocities_mm_s(inspection: Inspection) -> Floats:
    """The median of the nearest steps, so that a jump of the estimate is not taken for speed."""
    positions, gaps_s = inspection.wall_from_camera_mm[:, :3, 3], np.diff(inspection.time_s)
    if len(positions) < 3:
        return np.zeros_like(positions)
    steps = np.diff(positions, axis=0) / np.where(gaps_s > 1e-3, gaps_s, np.inf)[:, None]
    windows = sliding_window_view(np.pad(steps, ((2, 1), (0, 0)), mode="reflect"), 3, axis=0)
    velocities: Floats = np.median(windows, axis=2).clip(-3000, 3000)
    return velocities
