"""Refusing frames that contradict their poses as a whole, and could give a plausible wrong map."""

import numpy as np

from crackfly.base.arrays import Floats
from crackfly.base.errors import CrackflyError
from crackfly.calibration.camera import Camera
from crackfly.groundstation.inspection.folder import Inspection
from crackfly.groundstation.mapping.alignment.match_graph import MatchGraph, Pair
from crackfly.groundstation.mapping.alignment.match_images import WORKING_SIDE_PX
from crackfly.groundstation.mapping.geometry.views import Views

UNFITTED_PX, USUAL_MISFIT_PX = 7.5, 2.0
MISMATCH = (
    "The frames do not fit together as their poses say. Check that each row of poses.csv names the right "
    "file, and that the frames are neither mirrored nor turned. Netting or glass before the wall "
    "can also do this."
)


def refuse_unmatched(graph: MatchGraph, views: Views, surprises: list[Pair]) -> None:
    if len(surprises) > 6 + 0.6 * len(graph.matches) and not graph.repeats(views, surprises):
        raise CrackflyError(MISMATCH)


def refuse_wrong_layout(
    inspection: Inspection, refined_mm: Floats, graph: MatchGraph, errors_px: Floats
) -> None:
    """Mirrored frames match each other well, but on the wrong side."""
    pairs = np.array(list(graph.matches), int).reshape(-1, 2)
    pairs = pairs[inspection.trusted[pairs].all(axis=1)]
    lenses = [poses[pairs, :2, 3] for poses in (inspection.wall_from_camera_mm, refined_mm)]
    measured, refined = (both[:, 1] - both[:, 0] for both in lenses)
    far_apart = np.hypot(*measured.T) > 0.3 * refined_mm[pairs[:, 0], 2, 3]
    backward = (measured * refined).sum(axis=1) < 0.2 * (measured**2).sum(axis=1)
    unfitted = np.count_nonzero(errors_px > UNFITTED_PX)
    if backward[far_apart].sum() > 3 + 0.25 * far_apart.sum() or unfitted > min(
        3 + len(pairs) / 2, 0.5 + 0.7 * len(errors_px)
    ):
        raise CrackflyError(MISMATCH)


def refuse_poor_fit(error_px: float, matched: int, camera: Camera) -> None:
    """When the distortion has had its chance to explain it."""
    if matched >= 8 and error_px > USUAL_MISFIT_PX * max(1, camera.width_px / WORKING_SIDE_PX):
        raise CrackflyError(MISMATCH)


def refuse_wrong_distance(measured_mm: Floats, refined_mm: Floats) -> None:
    ratio = float(np.median(refined_mm[:, 2, 3] / measured_mm[:, 2, 3]))
    if not 0.5 < ratio < 2:
        raise CrackflyError(
            f"By the frames, the wall is {ratio:.2g} times as far away as the poses and wall.yaml say. "
            "Check the wall's corners, the units of the poses, and the focal length in camera.yaml."
        )
