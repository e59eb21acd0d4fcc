from pathlib import Path
from typing import Annotated

import typer

from crackfly.groundstation.cli.terminal import (
    ClassifierFile,
    DetectorFile,
    JsonFlag,
    length_option,
    print_json,
    progress_bar,
    warn,
)

commands = typer.Typer()


@commands.command(rich_help_panel="Prepare")
def trial(
    output: Annotated[Path, typer.Option("--output", "-o", help="A new folder, or an unfinished trial.")],
    wall: Annotated[Path | None, typer.Option(help="The wall or board that has the crack.")] = None,
    uri: Annotated[str | None, typer.Option(help="The vehicle.")] = None,
    deck: Annotated[str | None, typer.Option(metavar="HOST[:PORT]", help="The AI deck.")] = None,
    camera: Annotated[
        Path | None, typer.Option(help="The camera's file. Default: a typical AI deck.")
    ] = None,
    crack: Annotated[
        str | None, typer.Option(metavar="U,V", help="A spot on it. Default: the middle.")
    ] = None,
    sound: Annotated[
        str | None, typer.Option(metavar="U,V", help="A spot with no crack within 20 cm.")
    ] = None,
    distance: Annotated[
        list[float] | None, length_option(help="Repeatable. Default: 15, 20, 25, 30 and 40 cm.")
    ] = None,
    simulate: Annotated[float | None, length_option(help="Fly at a simulated crack of this width.")] = None,
    classifier: ClassifierFile = None,
    detector: DetectorFile = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Take off without asking.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Hover at several distances from a known crack, and recommend the furthest that keeps accuracy."""
    if simulate is not None and (wall or uri or deck or crack or sound):
        raise typer.BadParameter("--simulate brings its own wall, crack, vehicle and deck.")
    from crackfly.calibration.camera import AI_DECK_CAMERA
    from crackfly.calibration.camera_file import read_camera
    from crackfly.flight_plans.trial import DISTANCES_M, plan_trial
    from crackfly.onboard.inference.two_stage import TwoStage

    two_stage = TwoStage(classifier, detector)
    lens, distances_m = read_camera(camera) if camera else AI_DECK_CAMERA, distance or DISTANCES_M
    if simulate is not None:
        from crackfly.base.files import refuse_to_overwrite
        from crackfly.groundstation.rehearsal.camera_setup import simulate_trial

        refuse_to_overwrite(output)
        with progress_bar() as progress:
            result = simulate_trial(output, two_stage, lens, distances_m, simulate, progress=progress)
    elif wall and uri and deck:
        from crackfly.flight_plans.settings import parse_spot_m
        from crackfly.flight_plans.wall import read_wall
        from crackfly.groundstation.camera_setup.distance_trial import run_trial
        from crackfly.groundstation.cli.cockpit import Cockpit
        from crackfly.groundstation.flight.watching import Controls

        spots = [parse_spot_m(text) if text else None for text in (crack, sound)]
        planned, controls = plan_trial(read_wall(wall), lens, distances_m, *spots), Controls()
        warn("\n".join(planned.risks))
        cockpit = Cockpit(controls, asks=not yes)
        with cockpit.progress_bar() as progress:
            result = run_trial(
                planned, uri, deck, output, two_stage, observer=cockpit, controls=controls, progress=progress
            )
    else:
        raise typer.BadParameter("Give --wall, --uri and --deck, or --simulate with a crack's width.")
    if as_json:
        print_json(result.summary())
    else:
        print(result.table(), result.advice, sep="\n")
