"""`poses.csv`: written row by row, and read as metres, seconds and rotation matrices."""

import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from crackfly.base.arrays import Floats
from crackfly.base.attitude import quaternion_from_angles, rotation_from_quaternion
from crackfly.base.errors import CrackflyError
from crackfly.base.lengths import METRES_PER_UNIT
from crackfly.base.transforms import rigid
from crackfly.groundstation.inspection.table import ANGLES, QUATERNION, CsvRow, CsvTable, read_table

HEADER = "file,time,x,y,z,qx,qy,qz,qw,trusted,sortie\n"
# A vehicle that films a wall neither leans nor looks aside by more than this.
_LIKELY_ANGLE_RAD = math.radians(25)
_LARGEST_NUMBER = 1e19  # leaves room for nanoseconds since 1970, and none for an overflow


@dataclass(frozen=True)
class Poses:
    """One entry for each readable row, in the order flown."""

    files: list[str]
    time_s: Floats
    world_from_body: Floats
    trusted: Floats
    sortie: Floats
    unreadable: dict[str, str]  # the reason, by file


def pose_row(
    file: str,
    time_s: float,
    position_m: Iterable[float],
    quaternion: Iterable[float],
    trusted: bool = True,
    sortie: int = 1,
) -> str:
    """One line under `HEADER`, without its line break."""
    numbers = (f"{number:.5f}" for number in (time_s, *position_m, *quaternion))
    return ",".join([file, *numbers, str(int(trusted)), str(sortie)])


def read_poses(path: Path, facing_yaw_rad: float) -> Poses:
    """The heading that faces the wall tells degrees from radians, where the header does not."""
    table = read_table(path)
    rotation = QUATERNION if "qw" in table.columns else ANGLES
    by_file, unreadable = _readable_rows(table, rotation)
    if not by_file or len(unreadable) > max(len(by_file), 1):
        reason = next(iter(unreadable.values()), "it lists no frames")
        raise CrackflyError(f"Cannot use {path}: {reason}.")
    files = sorted(by_file, key=lambda file: (by_file[file][:2], len(file), file))
    numbers = np.array([by_file[file] for file in files])
    sortie, time, trusted = numbers[:, :3].T
    position_m = numbers[:, 3:6] * [METRES_PER_UNIT.get(table.columns[axis].unit, 1.0) for axis in "xyz"]
    if rotation is ANGLES:
        quaternions = quaternion_from_angles(_radians(numbers[:, 6:], table, facing_yaw_rad))
    else:
        quaternions = numbers[:, 6:]
    in_milliseconds = "time" in table.columns and table.columns["time"].unit == "ms"
    time_s = (time - time.min()) / (1000 if in_milliseconds else 1)
    return Poses(
        files,
        time_s,
        rigid(rotation_from_quaternion(quaternions), position_m),
        trusted != 0,
        sortie,
        unreadable,
    )


def _readable_rows(
    table: CsvTable, rotation: tuple[str, ...]
) -> tuple[dict[str, list[float]], dict[str, str]]:
    by_file: dict[str, list[float]] = {}
    unreadable = {}
    for row in table.rows:
        file = row.cells["file"]
        try:
            numbers = _row_numbers(row, rotation)
            if by_file.setdefault(file, numbers)[3:] != numbers[3:]:
                raise ValueError("it gives this frame a second, different pose")
        except ValueError as error:
            # What names no file, by a number or a suffix, is a remark or a total under the table.
            if re.search(r"[.\d]", file or row.cells["x"]):
                unreadable[file or f"line {row.line}"] = f"line {row.line} of the poses: {error}"
    return {file: numbers for file, numbers in by_file.items() if file not in unreadable}, unreadable


def _row_numbers(row: CsvRow, rotation: tuple[str, ...]) -> list[float]:
    if not row.cells["file"]:
        raise ValueError("it names no file")
    sortie = _number(row, "sortie") if row.cells.get("sortie") else 0.0
    time = _number(row, "time") if "time" in row.cells else 0.0
    trusted = row.cells.get("trusted", "").lower() not in ("0", "0.0", "0,0", "false", "no")
    pose = [_number(row, name) for name in ("x", "y", "z", *rotation)]
    if rotation is QUATERNION and abs(math.hypot(*pose[3:]) - 1) > 0.05:
        raise ValueError(
            f"qx, qy, qz, qw is no rotation, since its length is {math.hypot(*pose[3:]):.3g}, not 1"
        )
    return [sortie, time, trusted, *pose]


def _number(row: CsvRow, name: str) -> float:
    text = row.cells[name]
    try:
        value = float(unicodedata.normalize("NFKC", text).replace(",", ".").replace("−", "-").lstrip("'"))
    except ValueError:
        value = math.nan
    if not abs(value) < _LARGEST_NUMBER:
        raise ValueError(f"{name} should be a plain number, but is {text[:30]!r}")
    return value


def _radians(angles: Floats, table: CsvTable, facing_yaw_rad: float) -> Floats:
    def excess_rad(radians: Floats) -> float:
        aside = np.angle(np.exp(1j * (radians[:, 2] - facing_yaw_rad)))
        return float(np.percentile(np.maximum(np.abs(radians[:, :2]).max(axis=1), np.abs(aside)), 75))

    units = {table.columns[name].unit for name in ANGLES} & {"deg", "rad"}
    if len(units) > 1:
        raise CrackflyError(f"{table.path} mixes degrees and radians. Give roll, pitch and yaw in one unit.")
    # The vehicle's own log is in degrees, and counts pitch nose up, against the right-hand rule.
    if "stateestimate" in table.columns["pitch"].title.lower():
        angles, units = angles * (1, -1, 1), units or {"deg"}
    unlikely_radians = excess_rad(angles) > max(_LIKELY_ANGLE_RAD, excess_rad(np.radians(angles)))
    in_degrees = units == {"deg"} or (not units and (unlikely_radians or np.median(np.abs(angles[:, 2])) > 7))
    return np.radians(angles) if in_degrees else angles
