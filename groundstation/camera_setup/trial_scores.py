"""What a flown distance trial shows: detection and field of view at each distance, and the one to use."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from crackfly.base.arrays import Array
from crackfly.base.errors import CrackflyError
from crackfly.base.progress import Progress, no_progress
from crackfly.flight_plans.trial import TrialStation
from crackfly.groundstation.inspection.folder import Inspection, read_inspection
from crackfly.groundstation.inspection.frames import FrameStore
from crackfly.groundstation.mapping.alignment.placement import Placement, place_frames
from crackfly.groundstation.mapping.alignment.screening import screen_frames
from crackfly.onboard.inference.two_stage import TwoStage

NEAR_SPOT_MM = 50.0  # a box counts if it comes this near; the user measured the spot with a tape
AT_STATION_MM = 50.0
HOVERING_MM_S = 80.0
FEWEST_FRAMES = 10
KEPT_ACCURACY = 0.05  # below the best distance's
LEAST_ACCURACY = 0.8


@dataclass(frozen=True)
class DistanceScore:
    standoff_m: float
    frames: int
    found: float  # the share of frames of the crack in which it was boxed
    false_alarms: float | None  # the same for the sound spot
    accuracy: float
    fov_mm: tuple[float, float] | None  # measured; None where the images could not be matched
    predicted_fov_mm: tuple[float, float]


@dataclass(frozen=True)
class TrialResult:
    scores: tuple[DistanceScore, ...]  # nearest first
    unscored_m: tuple[float, ...] = ()  # distances at which the vehicle hovered too briefly

    @property
    def recommended_m(self) -> float | None:
        """The furthest distance up to which accuracy is kept, counting outward from the best one."""
        accuracies = [score.accuracy for score in self.scores]
        least = max(max(accuracies) - KEPT_ACCURACY, LEAST_ACCURACY)
        recommended_m = None
        for score in self.scores[int(np.argmax(accuracies)) :]:
            if score.accuracy < least:
                break
            recommended_m = score.standoff_m
        return recommended_m

    def table(self) -> str:
        lines = ["Distance  Frames  Found  False alarms  Accuracy  Field of view, mm (predicted)"]
        for score in self.scores:
            alarms = "-" if score.false_alarms is None else f"{score.false_alarms:.0%}"
            measured = "{:.0f} x {:.0f}".format(*score.fov_mm) if score.fov_mm else "not measured"
            lines.append(
                f"{100 * score.standoff_m:>5g} cm  {score.frames:>6}  {score.found:>5.0%}  {alarms:>12}  "
                f"{score.accuracy:>8.0%}  {measured} " + "({:.0f} x {:.0f})".format(*score.predicted_fov_mm)
            )
        lines += [f"{100 * far:>5g} cm  too few steady frames to score" for far in self.unscored_m]
        return "\n".join(lines)

    @property
    def advice(self) -> str:
        if self.recommended_m is None:
            return (
                f"No distance reached an accuracy of {LEAST_ACCURACY:.0%}. Check that the crack passes "
                "through the spot that you gave, add light, or try nearer."
            )
        return f"The furthest that keeps accuracy: crackfly plan --standoff {100 * self.recommended_m:g}cm"

    def summary(self) -> dict[str, Any]:
        return {
            "format": 1,
            "distances": [asdict(score) for score in self.scores],
            "unscored_m": self.unscored_m,
            "recommended_m": self.recommended_m,
        }


def score_trial(
    folder: Path, stations: Sequence[TrialStation], two_stage: TwoStage, progress: Progress = no_progress
) -> TrialResult:
    """The frames are placed as for a map, which measures how far the wall truly was."""
    inspection = read_inspection(folder)
    store = FrameStore(inspection.frames_folder, inspection.camera)
    inspection, sharpness = screen_frames(inspection, store, progress)
    placement = place_frames(inspection, store, sharpness, progress)

    visited = _stations_visited(inspection, stations)
    boxed = np.zeros(len(visited), bool)
    for frame in np.flatnonzero(visited >= 0).tolist():
        progress("Detecting", frame / len(visited))
        spot_mm = np.multiply(stations[visited[frame]].spot, 1000)
        for x0, y0, x1, y1, _ in two_stage(store.read(inspection.files[frame])).boxes:
            corners = placement.views.to_wall(frame, [(x0, y0), (x1, y0), (x0, y1), (x1, y1)])
            nearest = np.clip(spot_mm, corners.min(axis=0), corners.max(axis=0))
            boxed[frame] |= np.linalg.norm(nearest - spot_mm) <= NEAR_SPOT_MM

    standoffs_m = np.where(visited >= 0, np.array([station.standoff_m for station in stations])[visited], 0)
    cracked = np.array([station.cracked for station in stations])[visited]
    scores = [
        _score(standoff_m, np.flatnonzero(standoffs_m == standoff_m), cracked, boxed, placement)
        for standoff_m in sorted({station.standoff_m for station in stations})
        if ((standoffs_m == standoff_m) & cracked).sum() >= FEWEST_FRAMES
    ]
    if not scores:
        raise CrackflyError(
            f"The vehicle did not hover long enough at any distance. Its frames are in {folder}."
        )
    unscored_m = {station.standoff_m for station in stations} - {score.standoff_m for score in scores}
    return TrialResult(tuple(scores), tuple(sorted(unscored_m)))


def _stations_visited(inspection: Inspection, stations: Sequence[TrialStation]) -> Array:
    """For each frame, the station that the vehicle hovered at, or -1."""
    lens_from_centre_m = np.array(inspection.camera.mount_position_m)[[1, 2, 0]] * (-1, 1, -1)
    planned_mm = 1000 * (np.array([station.leg.start for station in stations]) + lens_from_centre_m)
    lenses_mm, times_s = inspection.wall_from_camera_mm[:, :3, 3], inspection.time_s
    gaps_mm = np.linalg.norm(lenses_mm[:, None] - planned_mm, axis=2)
    earlier = np.maximum(np.arange(len(times_s)) - 3, 0)
    hovering = np.linalg.norm(lenses_mm - lenses_mm[earlier], axis=1) < HOVERING_MM_S * (
        times_s - times_s[earlier]
    )
    usable = hovering & inspection.trusted & (gaps_mm.min(axis=1) < AT_STATION_MM)
    return np.where(usable, gaps_mm.argmin(axis=1), -1)


def _score(
    standoff_m: float, frames: Array, cracked: Array, boxed: Array, placement: Placement
) -> DistanceScore:
    camera, of_crack, of_sound = placement.views.camera, frames[cracked[frames]], frames[~cracked[frames]]
    distance_m = float(np.median(placement.wall_from_camera_mm[frames, 2, 3])) / 1000
    return DistanceScore(
        standoff_m,
        frames=len(frames),
        found=float(boxed[of_crack].mean()),
        false_alarms=float(boxed[of_sound].mean()) if len(of_sound) else None,
        accuracy=float((boxed[frames] == cracked[frames]).mean()),
        fov_mm=camera.field_of_view_mm(distance_m) if placement.matched.any() else None,
        predicted_fov_mm=camera.field_of_view_mm(standoff_m),
    )
