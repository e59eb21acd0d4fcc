"""The inspection folder, written as the flight goes, and taken up again where a flight left off."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel

from crackfly.base.arrays import Floats
from crackfly.base.errors import CrackflyError
from crackfly.base.files import read_bytes, refuse_to_overwrite, write_atomically
from crackfly.base.images import encode_image
from crackfly.calibration.camera_file import write_camera
from crackfly.flight_plans.plan import Plan, read_job, write_plan
from crackfly.flight_plans.wall import write_wall
from crackfly.groundstation.flight.vehicle.deck import Picture
from crackfly.groundstation.inspection.poses import HEADER, Poses, pose_row, read_poses

LOG_NAME, LOCK_NAME = "flight.json", ".flying.lock"
BETWEEN_SORTIES_S = 60.0  # on the folder's time axis, so that no two sorties look like one flight


class FlightLog(BaseModel):
    format: Literal[1] = 1
    complete: bool = False
    close_ups: bool = False  # whether those are complete too
    started: str | None = None  # the first sortie, in local time
    simulated: bool | None = None  # None in a folder from before this was recorded
    sorties: list[dict[str, Any]] = []


@dataclass(frozen=True)
class FlightRecord:
    file: str
    picture: Picture
    time_s: float  # since takeoff
    position_m: tuple[float, ...]
    quaternion: Floats
    trusted: bool  # so far


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Keeps other flights out of the folder. If nothing is recorded, nothing is left behind."""
    made = [path for path in (folder, *folder.absolute().parents) if not path.exists()]
    lock = FileLock(folder / LOCK_NAME, blocking=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise CrackflyError(
            f"Another flight is recording into {folder}. Wait, or choose another name."
        ) from None
    except OSError as error:
        raise CrackflyError(f"Cannot write to {folder}: {error.strerror}. Choose another folder.") from error
    try:
        yield
    finally:
        # Deleted while it is held, so that no other flight can have it. Windows deletes it on release.
        with suppress(OSError):
            (folder / LOCK_NAME).unlink()
        lock.release()
        with suppress(OSError):
            for path in made:
                path.rmdir()


class Recorder:
    """Of a `claimed` folder. An unfinished inspection of the same plan is resumed; others are refused."""

    def __init__(self, folder: Path, plan: Plan, close_ups: bool) -> None:
        self.folder, self._plan = folder, plan
        self.log, self.earlier = FlightLog(), None
        self.saved = self._next_number = 0
        self._first_time_s = 0.0
        self._row_offsets: dict[str, int] = {}
        if (folder / LOG_NAME).is_file():
            self.log, self.earlier = self._resume(close_ups)
        elif any(path.name != LOCK_NAME for path in folder.iterdir()):
            refuse_to_overwrite(folder)
        self._sortie = len(self.log.sorties) + 1

    def admit(self, simulated: bool) -> None:
        """Frames of a simulated wall must never join those of a real one."""
        if self.log.simulated not in (None, simulated):
            held, vehicle = ("real", "the simulator") if simulated else ("simulated", "real")
            raise CrackflyError(
                f"{self.folder} holds a {held} flight, and this vehicle is {vehicle}. Choose another name."
            )
        self.log.simulated = simulated

    def begin(self) -> None:
        if not self.log.sorties:
            self.log.started = datetime.now().astimezone().isoformat(timespec="seconds")
            write_plan(self.folder / "plan.yaml", self._plan)
        self.log.sorties.append({"outcome": "unknown"})
        self.log.complete = False
        self.save_log()
        (self.folder / "frames").mkdir(exist_ok=True)
        if not (self.folder / "camera.yaml").exists():
            write_camera(self.folder / "camera.yaml", self._plan.camera)
        if not (self.folder / "wall.yaml").exists():
            write_wall(self.folder / "wall.yaml", self._plan.wall)
        if not (self.folder / "poses.csv").exists():
            write_atomically(self.folder / "poses.csv", HEADER)

    def save_log(self) -> None:
        write_atomically(self.folder / LOG_NAME, self.log.model_dump_json(indent=1) + "\n")

    def name_for(self, picture: Picture) -> str:
        self._next_number += 1
        return f"{self._next_number - 1:06d}.{'jpg' if picture.jpeg else 'png'}"

    def save_frame(self, record: FlightRecord) -> None:
        """The image goes first, so that every row of poses.csv has a whole one."""
        path = self.folder / "frames" / record.file
        try:
            path.write_bytes(record.picture.jpeg or encode_image(record.picture.grey))
            self._row_offsets[record.file] = self._append("poses.csv", self._row(record, trusted=False))
        except OSError:
            with suppress(OSError):
                path.unlink()
            raise
        self.saved += 1

    def trust_frame(self, record: FlightRecord) -> None:
        """Changes one digit of its row, in place."""
        if (offset := self._row_offsets.pop(record.file, None)) is not None:
            with (self.folder / "poses.csv").open("r+b", buffering=0) as file:
                file.seek(offset)
                file.write(self._row(record, trusted=True).encode())

    def save_detection(self, values: dict[str, Any]) -> None:
        self._append("detections.jsonl", json.dumps(values))

    def _row(self, record: FlightRecord, trusted: bool) -> str:
        time_s = self._first_time_s + record.time_s
        return pose_row(record.file, time_s, record.position_m, record.quaternion, trusted, self._sortie)

    def _append(self, name: str, line: str) -> int:
        """Returns where the line begins.

        A line that a full disk cuts short is taken back. One that a killed flight left is stepped past.
        """
        with (self.folder / name).open("a+b", buffering=0) as file:
            if size := file.seek(0, os.SEEK_END):
                file.seek(size - 1)
            data = (b"" if file.read(1) in (b"", b"\n") else b"\n") + line.encode() + b"\n"
            if (written := file.write(data)) < len(data):
                try:
                    file.write(data[written:])  # to raise the reason
                except OSError:
                    file.truncate(size)
                    raise
        return size + data.startswith(b"\n")

    def _resume(self, close_ups: bool) -> tuple[FlightLog, Poses | None]:
        try:
            log = FlightLog.model_validate_json(read_bytes(self.folder / LOG_NAME, 10_000_000))
        except ValueError:
            raise CrackflyError(f"{self.folder / LOG_NAME} is damaged. Fly into another folder.") from None
        if log.complete and (log.close_ups or not close_ups):
            raise CrackflyError(f"{self.folder} already holds a finished inspection. Choose another name.")
        if not self._plan.has_choices_of(read_job(self.folder / "plan.yaml")):
            raise CrackflyError(
                f"{self.folder} already holds an inspection of another plan. Choose another name, "
                f"or resume it with {self.folder / 'plan.yaml'}."
            )
        files = {path.name: path.stem for path in self.folder.glob("frames/*")}
        self._next_number = max((int(stem) + 1 for stem in files.values() if stem.isdecimal()), default=0)
        if len(files) < 3:
            return log, None
        poses = read_poses(self.folder / "poses.csv", self._plan.wall.facing_yaw_rad)
        poses.trusted[[file not in files for file in poses.files]] = False
        self._first_time_s = float(poses.time_s.max()) + BETWEEN_SORTIES_S
        return log, poses
