"""`crackfly sim`."""

import signal
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from crackfly.groundstation.cli.terminal import ClassifierFile, DetectorFile, length_option, warn

commands = typer.Typer()


@commands.command(rich_help_panel="Try it")
def sim(
    port: Annotated[int, typer.Option(min=0, max=65535, help="The vehicle's UDP port; 0 picks one.")] = 19850,
    deck_port: Annotated[
        int, typer.Option(min=0, max=65535, help="The deck's TCP port; 0 picks one.")
    ] = 5000,
    wall: Annotated[Path | None, typer.Option(help="wall.yaml. Default: 2 × 1.5 m, 2 m ahead.")] = None,
    camera: Annotated[Path | None, typer.Option(help="camera.yaml. Default: the AI deck's.")] = None,
    photo: Annotated[Path | None, typer.Option(help="Put this photograph on the wall.")] = None,
    width: Annotated[float | None, length_option(help="The photograph's width. Default: the wall's.")] = None,
    finish: Annotated[str, typer.Option(help="concrete, brick, block, render or boards.")] = "concrete",
    manner: Annotated[
        str | None, typer.Option(help="An awkward kind of crack, such as zigzag, straight, pale or gaping.")
    ] = None,
    chessboard: Annotated[
        bool,
        typer.Option("--chessboard", help="Wave a 9x6 chessboard at the camera, to try calibrate --deck."),
    ] = False,
    seed: Annotated[int, typer.Option(min=0, help="Fixes the wall, the draughts and the errors.")] = 0,
    fault: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME[@S][+S]", help="A fault, so many seconds after takeoff, for so long."),
    ] = None,
    list_faults: Annotated[bool, typer.Option("--list-faults", help="Name the faults, and stop.")] = False,
    protocol: Annotated[int, typer.Option(min=7, max=12, help="7 is firmware 2023.11; 12 is 2026.04.")] = 12,
    uptime: Annotated[
        float, typer.Option(min=0, max=1e6, help="Seconds since power-on; stamps wrap at 16777.")
    ] = 20,
    lighthouse_error: Annotated[
        float, typer.Option(min=0, max=5, help="1 is as recorded, and 0 is none.")
    ] = 1.0,
    radio_rate: Annotated[
        float, typer.Option(min=10, max=2000, help="Packets a second that the radio carries each way.")
    ] = 400,
    radio_loss: Annotated[
        float, typer.Option(min=0, max=0.95, help="The share of its attempts that fail and are repeated.")
    ] = 0,
    controller_app: Annotated[
        bool, typer.Option("--controller-app", help="Run crackfly's app on the flight controller.")
    ] = False,
    jpeg: Annotated[bool, typer.Option("--jpeg", help="Stream JPEG instead of raw frames.")] = False,
    firmware: Annotated[
        bool, typer.Option("--firmware", help="Run crackfly's own firmware on the deck.")
    ] = False,
    classifier: ClassifierFile = None,
    detector: DetectorFile = None,
    speed: Annotated[float, typer.Option(min=0.1, max=20, help="In multiples of real time.")] = 1.0,
) -> None:
    """Serve a virtual Crazyflie and AI deck on this computer, until Ctrl-C."""
    from crackfly.sim.faults import FAULTS, parse_fault

    if list_faults:
        print("\n".join(f"{name:18}{meaning}" for name, meaning in FAULTS.items()))
        return
    from crackfly.groundstation.rehearsal.serving import prepare_simulation

    simulation = prepare_simulation(
        wall,
        camera,
        photo,
        width,
        seed,
        own_firmware=firmware,
        classifier=classifier,
        detector=detector,
        chessboard=chessboard,
        finish=finish,
        manner=manner,
        faults=[parse_fault(text) for text in fault or ()],
        protocol=protocol,
        radio_packets_per_s=radio_rate,
        radio_loss=radio_loss,
        controller_app=controller_app,
        uptime_s=uptime,
        error_scale=lighthouse_error,
        jpeg_quality=80 if jpeg else None,
        ports=(port, deck_port),
        report=lambda time_s, event: print(f"{time_s:8.2f} s  {event}", flush=True),
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with simulation, suppress(KeyboardInterrupt):
        print(f"ready: --uri {simulation.uri} --deck {simulation.deck}", flush=True)
        simulation.run_in_real_time(speed)
    warn(simulation.truth.summary())
