"""A log of poses that names no frames, such as a TUM trajectory, and the pose that it gives each frame."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from crackfly.base.arrays import Floats
from crackfly.base.errors import CrackflyError

LONGEST_GAP = 5  # between two poses that a frame is placed between, in the log's usual steps
SINCE_1970_S = 1e9  # a greater time counts from then
_BODY_AXES_IN_CAMERA = np.array([(0, -1, 0), (0, 0, -1), (1, 0, 0)])


def poses_at_frames(
    frames: Sequence[str], times: Floats, log: Floats, path: Path
) -> tuple[list[str], Floats, Floats, dict[str, str]]:
    """The frames that the log covers, their times and rows, and the reason for each other frame. A row of
    `log` starts with a position and a quaternion. Frames are named by their time on the log's clock."""
    order = np.argsort(times, kind="stable")
    times, log = times[order], log[order]
    stamps = np.array([_time_in(name) for name in frames])
    if times[0] > SINCE_1970_S and (dated := stamps[stamps > SINCE_1970_S]).size:
        # One may count seconds, and the other milliseconds or nanoseconds.
        stamps *= 1000.0 ** np.round(np.log10(np.median(times) / np.median(dated)) / 3)
    step = float(np.median(np.diff(times))) if len(times) > 1 else 0.0
    after = np.searchsorted(times, stamps).clip(0, len(times) - 1)
    before = (after - 1).clip(0)
    nearest = np.minimum(abs(stamps - times[before]), abs(stamps - times[after]))
    between = (
        (times[0] <= stamps) & (stamps <= times[-1]) & (times[after] - times[before] <= LONGEST_GAP * step)
    )
    covered = between | (nearest <= 0.01 * step)
    counted = len(frames) > 1 and np.isin(np.diff(stamps), (0, 1)).mean() > 0.9 and step != 1
    if counted or covered.sum() <= len(frames) / 2:
        if len(frames) == len(times):
            return list(frames), times, log, {}
        example = np.format_float_positional(times[0], trim="-")
        raise CrackflyError(
            f"{path} has no column file, and its {len(times)} poses cannot be matched to the {len(frames)} "
            f"frames. Add that column, or name each frame by its time, such as {example}.png."
        )
    # A quaternion and its negative are one rotation, and only the nearer of the two can be blended.
    flips = np.where((log[1:, 3:7] * log[:-1, 3:7]).sum(axis=1) < 0, -1, 1)
    log[1:, 3:7] *= np.cumprod(flips)[:, None]
    kept = np.flatnonzero(covered)[np.argsort(stamps[covered], kind="stable")]
    rows = np.column_stack([np.interp(stamps[kept], times, column) for column in log.T])
    missed = {frames[index]: "the poses do not cover its time" for index in np.flatnonzero(~covered).tolist()}
    return [frames[int(index)] for index in kept], stamps[kept], rows, missed


def as_the_body(rotations: Floats) -> Floats:
    """Trajectories often follow the camera, whose y points down. That of a flying body is level."""
    return rotations @ _BODY_AXES_IN_CAMERA if np.median(rotations[:, 2, 1]) < -0.8 else rotations


def _time_in(name: str) -> float:
    numbers = re.findall(r"\d{1,20}(?:\.\d+)?", PurePosixPath(name).stem)
    return float(max(numbers, key=len)) if numbers else np.nan
