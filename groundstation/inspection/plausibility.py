"""Whether poses and wall can belong together, and if not, the likeliest slip."""

from collections import Counter

import numpy as np

from crackfly.base.arrays import Floats
from crackfly.base.errors import CrackflyError
from crackfly.base.transforms import rigid
from crackfly.calibration.camera import Camera
from crackfly.flight_plans.wall import Wall

MIN_STANDOFF_M = 0.03
MAX_STANDOFF_M = 15.0
MAX_SLANT_DEG = 50.0
MAX_MOUNT_M = 1.0


def pose_faults(world_from_body: Floats, camera: Camera, wall: Wall) -> list[str]:
    """For each pose, why it shows nothing of the wall, or an empty string."""
    wall_from_camera = wall.wall_from_camera(world_from_body, camera)
    lens_m, axis = wall_from_camera[:, :3, 3], wall_from_camera[:, :3, 2]
    corners = camera.rays([(x, y) for x in (0, camera.width_px - 1) for y in (0, camera.height_px - 1)])
    rays = corners @ wall_from_camera[:, :3, :3].transpose(0, 2, 1)
    seen_m = lens_m[:, None, :2] + lens_m[:, None, 2:] * rays[..., :2] / np.maximum(-rays[..., 2:], 0.2)
    beside = ((seen_m.max(axis=1) < 0) | (seen_m.min(axis=1) > (wall.width_m, wall.height))).any(axis=1)
    faults = {
        "its pose puts the camera inside or behind the wall": lens_m[:, 2] < MIN_STANDOFF_M,
        f"its pose puts the camera over {MAX_STANDOFF_M:g} m from the wall": lens_m[:, 2] > MAX_STANDOFF_M,
        "its pose looks away from the wall": -axis[:, 2] < np.cos(np.radians(MAX_SLANT_DEG)),
        "its pose holds the camera upside down": wall_from_camera[:, 1, 1] > 0.5,
        "its pose looks past the wall": beside,
    }
    return [str(fault) for fault in np.select(list(faults.values()), list(faults), "")]


def refuse_implausible(world_from_body: Floats, camera: Camera, wall: Wall) -> None:
    """Raises where another reading of the files explains them far better, or no pose shows the wall."""

    def share_on_wall(poses: Floats, wall: Wall) -> float:
        return pose_faults(poses, camera, wall).count("") / len(poses)

    if np.linalg.norm(camera.mount_position_m) > MAX_MOUNT_M:
        raise CrackflyError("mount_position in camera.yaml is over 1 m from the vehicle. Give it in metres.")
    as_given = share_on_wall(world_from_body, wall)
    if as_given > 0.5:
        return
    enough = max(0.3, 3 * as_given)
    swapped = wall.model_copy(update={"lower_left": wall.lower_right, "lower_right": wall.lower_left})
    if share_on_wall(world_from_body, swapped) > enough:
        raise CrackflyError(
            "The poses lie behind the wall: lower_left and lower_right in wall.yaml seem to be swapped. "
            "Give them as the drone sees them."
        )
    by_unit = {
        unit: share_on_wall(rigid(world_from_body[:, :3, :3], metres * world_from_body[:, :3, 3]), wall)
        for unit, metres in (("centimetres", 0.01), ("millimetres", 0.001))
    }
    unit = max(by_unit, key=lambda unit: by_unit[unit])
    if by_unit[unit] > enough:
        raise CrackflyError(f"The positions in poses.csv seem to be in {unit}. Give x, y and z in metres.")
    if as_given < 0.05:
        faults = pose_faults(world_from_body, camera, wall)
        raise CrackflyError(
            f"Hardly a frame shows the wall: typically {commonest(faults)}. Check that poses.csv and "
            "wall.yaml are in metres in one world frame, and that the body's x axis faces the wall."
        )


def commonest(faults: list[str]) -> str:
    return Counter(fault for fault in faults if fault).most_common(1)[0][0]
