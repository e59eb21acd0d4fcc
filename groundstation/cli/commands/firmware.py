from pathlib import Path
from typing import Annotated

import typer

from crackfly.groundstation.cli.terminal import (
    ClassifierFile,
    DetectorFile,
    JsonFlag,
    print_json,
    progress_bar,
)

commands = typer.Typer()
firmware = typer.Typer(
    no_args_is_help=True, help="Build, check and time the apps for the deck and the flight controller."
)
commands.add_typer(firmware, name="firmware", rich_help_panel="Deck")


@firmware.command()
def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    classifier: ClassifierFile = None,
    detector: DetectorFile = None,
    access_point: Annotated[
        str | None, typer.Option(metavar="NAME", help="Open this Wi-Fi network. Default: crackfly.")
    ] = None,
    join: Annotated[
        str | None, typer.Option(metavar="NAME", help="Join this 2.4 GHz network instead.")
    ] = None,
    password: Annotated[
        str | None,
        typer.Option(
            envvar="CRACKFLY_WIFI_PASSWORD", help="The network's. An access point gets a random one."
        ),
    ] = None,
    vehicle_wifi: Annotated[
        bool, typer.Option("--vehicle-wifi", help="The vehicle's own firmware sets Wi-Fi up.")
    ] = False,
    results_only: Annotated[
        bool, typer.Option("--results-only", help="Send no images unless the client asks for them.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Write the deck's app with its Makefile, and say how to build and flash it."""
    from crackfly.onboard.compiler.export import choose_settings, export_app

    settings = choose_settings(access_point, join, password, vehicle_wifi, results_only)
    app = export_app(folder, settings, classifier, detector)
    if as_json:
        print_json(app.summary())
    else:
        print(f"Wrote {folder}. {app.instructions()}")


@firmware.command()
def export_controller(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    as_json: JsonFlag = False,
) -> None:
    """Write the flight controller's app, which lands the vehicle when the link or the pilot is lost."""
    from crackfly.onboard.controller.export import export_controller_app

    instructions = export_controller_app(folder)
    if as_json:
        print_json({"folder": str(folder), "next": instructions})
    else:
        print(f"Wrote {folder}. {instructions}")


@firmware.command()
def verify(
    images: Annotated[
        list[Path] | None, typer.Argument(help="Files or folders. Default: sample photographs.")
    ] = None,
    classifier: ClassifierFile = None,
    detector: DetectorFile = None,
    emulate: Annotated[int, typer.Option(min=1, help="How many frames the slow GAP8 emulator takes.")] = 4,
    random_networks: Annotated[
        int, typer.Option(min=0, help="How many networks of random shape to try.")
    ] = 16,
    as_json: JsonFlag = False,
) -> None:
    """Check both builds against an integer reference, layer by layer, and verdicts against onnxruntime."""
    from dataclasses import asdict

    from crackfly.sim.deck_trials import verify_on

    with progress_bar() as progress:
        result = verify_on(images or [], classifier, detector, emulate, random_networks, progress)
    if as_json:
        print_json(asdict(result))
    else:
        print(*(f"{name:<17}{fact}" for name, fact in result.facts().items()), sep="\n")
    result.raise_if_failed()


@firmware.command()
def profile(
    classifier: ClassifierFile = None, detector: DetectorFile = None, as_json: JsonFlag = False
) -> None:
    """Print cycles and memory by layer, from an instruction-level emulator of the GAP8's cluster."""
    from crackfly.sim.deck_trials import profile_on_sample

    with progress_bar() as progress:
        result = profile_on_sample(classifier, detector, progress)
    if as_json:
        print_json(result.summary())
    else:
        print(*result.lines(), sep="\n")
