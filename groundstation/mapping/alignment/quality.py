"""How far the placed frames can be believed."""

import math

import numpy as np

from crackfly.base.arrays import Array, Floats
from crackfly.calibration.camera import Camera
from crackfly.groundstation.mapping.alignment.bundle_adjustment import OFFSET, Solution
from crackfly.groundstation.mapping.result.register import Quality

UNSTATED_CALIBRATION_SD, LEAST_CALIBRATION_SD = 0.01, 0.002  # of the focal length
LEAST_POSITION_SD_MM = 6.0  # an error that the whole flight shares leaves no trace in the images
WALL_DISTANCE_SD_MM = 15.0


def calibration_sd(camera: Camera) -> float:
    if camera.focal_sd_px is None:
        return UNSTATED_CALIBRATION_SD
    return math.hypot(camera.focal_sd_px / camera.fx_px, LEAST_CALIBRATION_SD)


def scale_sds(solution: Solution, distances_mm: Floats, groups: Array, camera: Camera) -> Floats:
    """For each frame. One that no image ties to the rest has only its pose to tell its distance."""
    alone = WALL_DISTANCE_SD_MM / distances_mm / np.bincount(groups)[groups] ** 1.5
    sds: Floats = np.sqrt(solution.scale_sd**2 + calibration_sd(camera) ** 2 + alone**2)
    return sds


def quality_of(solution: Solution, scale_sd: Floats, px_per_ray: float) -> Quality:
    """From the key frames."""
    lenses_mm, errors_px = solution.wall_from_camera_mm[:, :3, 3], solution.match_errors_px
    # By area, or a few close-ups with their many small frames would outvote the survey.
    areas = np.minimum(lenses_mm[:, 2], np.percentile(lenses_mm[:, 2], 80)) ** 2
    standoff_mm = float(np.percentile(lenses_mm[:, 2], 50, weights=areas, method="inverted_cdf"))
    # The drift is only partly averaged out, and a wrong scale moves the wall's ends.
    drift_sd_mm = float(np.percentile(np.hypot(*solution.pose_errors_mm[:, :2].T), 80)) / 1.8
    reach_mm = math.hypot(*lenses_mm[:, :2].std(axis=0))
    position_sd_mm = math.hypot(LEAST_POSITION_SD_MM, drift_sd_mm / 2, solution.scale_sd * reach_mm)
    mostly_by_pose = len(errors_px) < len(lenses_mm) / 2
    errors_mm = errors_px * standoff_mm / px_per_ray
    return Quality(
        standoff_mm=round(standoff_mm, 1),
        neighbour_error_mm=round(float(np.median(errors_mm)), 3) if len(errors_mm) else None,
        position_uncertainty_mm=round(2.45 * position_sd_mm * (2 if mostly_by_pose else 1), 1),
        scale_uncertainty=round(1.96 * float(np.median(scale_sd)), 4),
        wall_offset_mm=round(float(solution.shared[OFFSET]), 1),
    )
