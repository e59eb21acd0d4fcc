"""The commands that talk to a vehicle."""

import shlex
import sys
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from crackfly.groundstation.cli.terminal import (
    ClassifierFile,
    DetectorFile,
    JsonFlag,
    print_json,
    progress_bar,
    warn,
)

commands = typer.Typer()

Uri = Annotated[
    str, typer.Option(help="The vehicle, such as radio://0/80/2M/E7E7E7E7E7.", show_default=False)
]
DECK_HELP = "The AI deck's address, as HOST or HOST:PORT."


@commands.command(rich_help_panel="Fly")
def fly(
    plan: Annotated[Path, typer.Argument(help="From `crackfly plan`.")],
    uri: Uri,
    deck: Annotated[str, typer.Option(help=DECK_HELP, show_default=False)],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A new folder, or an unfinished one to resume.")
    ],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Take off without asking.")] = False,
    close_ups: Annotated[
        bool, typer.Option("--close-ups", help="Revisit suspect places from 20 cm.")
    ] = False,
    stations: Annotated[
        int | None,
        typer.Option(
            min=1, max=16, help="Base stations that must stay in sight. Default: those at takeoff, up to 2."
        ),
    ] = None,
    latency_ms: Annotated[
        int, typer.Option(min=0, max=2000, help="From a frame's exposure to its arrival.")
    ] = 120,
    waive: Annotated[
        list[str] | None, typer.Option(metavar="CHECK", help="Fly although this check fails.")
    ] = None,
    classifier: ClassifierFile = None,
    detector: DetectorFile = None,
    as_json: JsonFlag = False,
) -> None:
    """Fly a plan and record the inspection. After a battery change, run it again to fly what is missing."""
    from crackfly.base.errors import CrackflyError
    from crackfly.flight_plans.plan import read_plan
    from crackfly.groundstation.cli.cockpit import Cockpit
    from crackfly.groundstation.flight import fly
    from crackfly.groundstation.flight.watching import Controls

    controls = Controls()
    cockpit = Cockpit(controls, asks=not yes)
    options = fly.Options(
        close_ups, latency_ms / 1000, stations, waive or (), fly.own_models(classifier, detector)
    )
    with cockpit.progress_bar() as progress:
        outcome = fly.fly(
            read_plan(plan),
            uri,
            deck,
            output,
            options,
            observer=cockpit,
            controls=controls,
            progress=progress,
        )
    if as_json:
        print_json({"folder": str(output), **outcome.summary()})
    else:
        print(f"Saved {outcome.frames} frames to {output} in {outcome.flown_s:.0f} s of flight.")
    if not outcome.complete:
        raise CrackflyError(outcome.message)
    if not as_json:
        print(f"{outcome.message} Next: crackfly map {shlex.quote(str(output))}")


@commands.command(rich_help_panel="Fly")
def doctor(
    uri: Uri,
    deck: Annotated[str | None, typer.Option(help=DECK_HELP)] = None,
    camera: Annotated[
        Path | None, typer.Option(help="Check the frames' size against this camera.yaml.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Check the radio, firmware, decks, base stations, estimator, battery, stream and exposure."""
    from crackfly.base.errors import CrackflyError
    from crackfly.calibration.camera_file import read_camera
    from crackfly.groundstation.cli.cockpit import check_lines
    from crackfly.groundstation.flight.preflight import readiness

    with progress_bar() as progress:
        checks = readiness.doctor(uri, deck, read_camera(camera) if camera else None, progress=progress)
    failed = [check.name for check in checks if check.verdict == "failed"]
    if as_json:
        print_json({"ready": not failed, "checks": [asdict(check) for check in checks]})
    else:
        print(check_lines(checks))
    if failed:
        raise CrackflyError(f"Not ready to fly. Mend: {', '.join(failed)}.")


@commands.command(rich_help_panel="Prepare")
def wall(
    uri: Uri,
    output: Annotated[Path, typer.Option("--output", "-o", help="The wall.yaml to write.")] = Path(
        "wall.yaml"
    ),
) -> None:
    """Measure a wall by holding the vehicle at three of its corners. The motors stay off."""
    from crackfly.base.files import refuse_to_overwrite
    from crackfly.flight_plans.wall import write_wall
    from crackfly.groundstation.flight.preflight.wall_corners import measure_wall

    def ask(corner: str) -> None:
        warn(
            "\a"
            * sys.stderr.isatty()  # the user is at the wall, and cannot see the screen
            + f"Press Enter, then hold the vehicle still at the {corner} corner: level, facing the wall, "
            "with its front propellers pointing forward and touching it."
        )
        sys.stdin.readline()

    refuse_to_overwrite(output)
    measured = measure_wall(uri, ask)
    write_wall(output, measured)
    size = f"{measured.width_m:.2f} × {measured.height:.2f} m"
    print(f"The wall is {size}. Next: crackfly plan --wall {shlex.quote(str(output))} -o plan.yaml")


@commands.command(rich_help_panel="Prepare")
def lighthouse(
    file: Annotated[Path, typer.Argument(help="A system configuration saved by cfclient.")],
    uri: Uri,
    backup: Annotated[
        Path | None, typer.Option(help="Where to save the old data. Default: a dated file here.")
    ] = None,
) -> None:
    """Write base station geometry to the vehicle for good, and verify it."""
    from crackfly.flight_plans.base_stations import read_base_stations
    from crackfly.groundstation.flight.vehicle.lighthouse_setup import write_base_stations

    stations = read_base_stations(file)
    backup = backup or Path(f"lighthouse-before-{datetime.now():%Y%m%d-%H%M%S}.yaml")
    with progress_bar() as progress:
        write_base_stations(stations, uri, backup, progress=progress)
    channels = ", ".join(str(key + 1) for key in sorted(stations.geos))
    print(f"Wrote and verified channels {channels}. What the vehicle held before is in {backup}.")
