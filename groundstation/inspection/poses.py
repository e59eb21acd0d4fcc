"""`poses.csv`: written row by row, and read as metres, seconds and rotation matrices."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from crackfly.base.arrays import Floats
from crackfly.base.attitude import quaternion_from_angles, rotation_from_quaternion
from crackfly.base.errors import CrackflyError
from crackfly.base.lengths import METRES_PER_UNIT
from crackfly.base.transforms import rigid
from crackfly.groundstation.inspection.columns import ANGLES, PACKED, rotation_columns
from crackfly.groundstation.inspection.table import CsvRow, CsvTable, read_table
from crackfly.groundstation.inspection.trajectory import as_the_body, poses_at_frames

HEADER = "file,time,x,y,z,qx,qy,qz,qw,trusted,sortie\n"
# A vehicle that films a wall neither leans nor looks aside by more than this.
_LIKELY_ANGLE_RAD = math.radians(25)
_LARGEST_NUMBER = 1e19  # leaves room for nanoseconds since 1970, and none for an overflow
_SECONDS_PER_UNIT = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}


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


def read_poses(path: Path, facing_yaw_rad: float, frames: Sequence[str] = ()) -> Poses:
    """The heading that faces the wall tells degrees from radians, where the header does not. A log that
    names no files is matched to `frames`, the names within `frames/`."""
    table = read_table(path)
    rotation = rotation_columns(table.columns)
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
    if "file" not in table.columns:
        log = np.column_stack([position_m, quaternions, trusted, sortie])
        files, time, at_frames, missed = poses_at_frames(frames, time, log, path)
        position_m, quaternions, trusted, sortie = (
            at_frames[:, :3],
            at_frames[:, 3:7],
            *np.floor(at_frames[:, 7:]).T,
        )
        unreadable |= missed
    rotations = rotation_from_quaternion(quaternions)
    return Poses(
        files,
        (time - time.min()) * _seconds_per_tick(table, time),
        rigid(rotations if "file" in table.columns else as_the_body(rotations), position_m),
        trusted != 0,
        sortie,
        unreadable,
    )


def _seconds_per_tick(table: CsvTable, time: Floats) -> float:
    if "time" in table.columns and (unit := table.columns["time"].unit) in _SECONDS_PER_UNIT:
        return _SECONDS_PER_UNIT[unit]
    if time.min() > 1e11:  # since 1970, in thousandths of a second or less
        return float(1000.0 ** -round(math.log(time.min() / 1.7e9, 1000)))
    # The vehicle's clock counts whole milliseconds.
    counts = len(time) > 1 and (time % 1 == 0).all() and np.median(np.diff(time)) >= 10
    return 0.001 if counts and any(column.is_logged for column in table.columns.values()) else 1.0


def _readable_rows(
    table: CsvTable, rotation: tuple[str, ...]
) -> tuple[dict[str, list[float]], dict[str, str]]:
    by_file: dict[str, list[float]] = {}
    unreadable = {}
    for row in table.rows:
        file = row.cells.get("file", f"line {row.line}")
        if file.casefold().rstrip(":") in ("total", "totals", "sum", "mean", "average"):
            continue
        try:
            numbers = _row_numbers(row, rotation)
            if by_file.setdefault(file, numbers)[3:] != numbers[3:]:
                raise ValueError("it gives this frame a second, different pose")
        except ValueError as error:
            # What names no file, by a number or a suffix, is a remark or a total under the table.
            if re.search(r"[.\d]", row.cells.get("file") or row.cells["x"]):
                unreadable[file or f"line {row.line}"] = f"line {row.line} of the poses: {error}"
    return {file: numbers for file, numbers in by_file.items() if file not in unreadable}, unreadable


def _row_numbers(row: CsvRow, rotation: tuple[str, ...]) -> list[float]:
    if row.cells.get("file") == "":
        raise ValueError("it names no file")
    sortie = _number(row, "sortie") if row.cells.get("sortie") else 0.0
    time = _time(row) if "time" in row.cells else 0.0
    trusted = row.cells.get("trusted", "").lower() not in ("0", "0.0", "0,0", "false", "no")
    pose = [_number(row, name) for name in ("x", "y", "z", *rotation)]
    if rotation is PACKED:
        pose[3:] = _unpacked(int(pose[3]))
    if rotation is not ANGLES and abs(math.hypot(*pose[3:]) - 1) > 0.05:
        raise ValueError(
            f"qx, qy, qz, qw is no rotation, since its length is {math.hypot(*pose[3:]):.3g}, not 1"
        )
    return [sortie, time, trusted, *pose]


def _unpacked(bits: int) -> list[float]:
    """The vehicle's quaternion in 32 bits: which of x, y, z, w is largest, then ten bits for each other."""
    tens = (bits >> 20, bits >> 10, bits)
    parts = [(-1 if ten & 512 else 1) * (ten & 511) / 511 / math.sqrt(2) for ten in tens]
    parts.insert(bits >> 30 & 3, math.sqrt(max(1 - math.hypot(*parts) ** 2, 0)))
    return parts


def _time(row: CsvRow) -> float:
    """A number, or a date and time in ISO 8601."""
    if not re.match(r"\d{4}-\d\d-\d\d[T ]\d", text := row.cells["time"]):
        return _number(row, "time")
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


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
    if table.columns["pitch"].is_logged:
        angles, units = angles * (1, -1, 1), units or {"deg"}
    unlikely_radians = excess_rad(angles) > max(_LIKELY_ANGLE_RAD, excess_rad(np.radians(angles)))
    in_degrees = units == {"deg"} or (not units and (unlikely_radians or np.median(np.abs(angles[:, 2])) > 7))
    return np.radians(angles) if in_degrees else angles
