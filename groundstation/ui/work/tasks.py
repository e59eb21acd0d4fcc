"""The actions as jobs, but for flights. Each imports what it needs, so that the window need not."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crackfly.base.errors import Cancelled
from crackfly.groundstation.ui.work.channel import CANCEL, Channel

if TYPE_CHECKING:
    from crackfly.calibration.board import Board
    from crackfly.calibration.camera import Camera
    from crackfly.calibration.result import Calibration
    from crackfly.flight_plans.wall import Wall
    from crackfly.groundstation.compare.comparison import Comparison
    from crackfly.groundstation.flight.watching import Check

FINISH = "finish"
LABELS = "labels"
SIMULATED_BOARD_SPEED = 3.0


def map_folder(channel: Channel, inspection: Path, choices: dict[str, Any]) -> None:
    """The choices are keywords of `map_inspection`. Without any, it is mapped as it was before."""
    _give_way()
    from crackfly.groundstation.actions import map_as_before, map_inspection

    if choices:
        map_inspection(inspection, progress=channel.progress, **choices)
    else:
        map_as_before(inspection, channel.progress)


def report(channel: Channel, folders: list[Path], file: Path) -> None:
    _give_way()
    from crackfly.groundstation.actions import write_report

    write_report(folders, file, channel.progress)


def publish(channel: Channel, inspection: Path) -> None:
    _give_way()
    from crackfly.groundstation.review.session import Review

    Review(inspection).publish()


def export(channel: Channel, inspection: Path, targets: dict[str, Path]) -> None:
    """By format, or `LABELS`. Each is told with its path as soon as it is written."""
    _give_way()
    from crackfly.base.files import refuse_to_overwrite
    from crackfly.groundstation.actions import open_review
    from crackfly.groundstation.reports.export import export_writer
    from crackfly.groundstation.review.labels import export_labels

    saved = open_review(inspection, channel.progress).crack_map
    write = export_writer(saved)
    for number, (kind, target) in enumerate(targets.items()):
        channel.progress(kind.upper() if kind != LABELS else "Training labels", number / len(targets))
        refuse_to_overwrite(target)
        if kind == LABELS:
            export_labels(saved, target)
        else:
            write(target)
        channel.tell((kind, target))


def compare(channel: Channel, old: Path, new: Path) -> "Comparison":
    _give_way()
    from crackfly.groundstation.actions import compare_inspections

    return compare_inspections(old, new, channel.progress)


def calibrate_from_images(channel: Channel, paths: list[Path], board: "Board") -> "Calibration":
    from crackfly.calibration.from_images import calibrate_images

    return calibrate_images(paths, board, channel.progress)


def calibrate_live(channel: Channel, deck: str | None, board: "Board") -> "Calibration":
    """From the simulator if there is no deck. `FINISH` makes do with the views in hand."""
    from crackfly.calibration.session import Session

    def should_stop() -> bool:
        return FINISH in channel.heard or CANCEL in channel.heard

    session = Session(board)
    if deck is None:
        from crackfly.groundstation.rehearsal.camera_setup import collect_simulated_views

        collect_simulated_views(session, channel.tell, should_stop=should_stop, speed=SIMULATED_BOARD_SPEED)
    else:
        from crackfly.groundstation.camera_setup.live_calibration import collect_views

        collect_views(session, deck, channel.tell, should_stop=should_stop)
    channel.progress("Solving", 0.0)
    return session.finish()


def check_vehicle(channel: Channel, uri: str, deck: str | None, camera: "Camera | None") -> "list[Check]":
    from crackfly.groundstation.flight.preflight.readiness import doctor

    return doctor(uri, deck, camera, progress=channel.progress)


def measure_wall(channel: Channel, uri: str) -> "Wall":
    from crackfly.groundstation.flight.preflight import wall_corners

    def ask(corner: str) -> None:
        if not channel.ask(corner):
            raise Cancelled

    return wall_corners.measure_wall(uri, ask, progress=channel.progress)


def _give_way() -> None:
    """To the window, and to any flight."""
    if hasattr(os, "nice"):
        os.nice(5)
