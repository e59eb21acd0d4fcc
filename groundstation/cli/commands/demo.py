"""`crackfly demo`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from crackfly.groundstation.cli.terminal import (
    ClassifierFile,
    DetectorFile,
    JsonFlag,
    length_option,
    print_table,
    progress_bar,
    warn,
)

if TYPE_CHECKING:
    from crackfly.groundstation.mapping.result.crack_map import CrackMap
    from crackfly.groundstation.rehearsal.demo import Demo
    from crackfly.sim.walls.cracks import TrueCrack

commands = typer.Typer()


@commands.command(rich_help_panel="Try it")
def demo(
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="A new folder. Default: crackfly-demo."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Another number gives another wall.")] = 0,
    photo: Annotated[Path | None, typer.Option(metavar="FILE", help="Fly this photograph of a wall.")] = None,
    width: Annotated[float | None, length_option(help="The wall's width; a photograph needs it.")] = None,
    standoff: Annotated[
        float | None, length_option(help="Lens to wall. Default: 30cm with close-ups; 15cm for a photograph.")
    ] = None,
    finish: Annotated[str, typer.Option(help="concrete, brick, block, render or boards.")] = "concrete",
    manner: Annotated[
        str | None, typer.Option(help="An awkward kind of crack, such as straight, pale or crazing.")
    ] = None,
    photographs: Annotated[
        bool, typer.Option("--photographs", help="Photograph the wall with a phone, and fly nothing.")
    ] = False,
    firmware: Annotated[
        bool, typer.Option("--firmware", help="Run crackfly's own firmware on the deck.")
    ] = False,
    classifier: ClassifierFile = None,
    detector: DetectorFile = None,
    gui: Annotated[bool, typer.Option("--gui", help="Watch it in the ground station.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Plan, fly and map a simulated wall, and print its cracks. Needs no hardware."""
    from crackfly.groundstation.rehearsal import demo as simulated

    folder = output or simulated.unused_demo_folder()
    if photographs:
        if standoff is not None or firmware or classifier or detector:
            raise typer.BadParameter("--standoff, --firmware and the deck's models are for a flight.")
        from crackfly.groundstation.rehearsal.photographs import photograph_and_map

        wall = simulated.demo_wall(seed, photo, width, finish, manner, for_a_phone=True)
        with progress_bar() as progress:
            done = photograph_and_map(wall, folder, seed, progress)
        size, count = "{:.2f} × {:.2f} m".format(*wall.size_m), len(done.saved.register.frames.used)
        story = f"Took {count} photographs of a simulated wall of {size} with three markers, and mapped them."
        _print_result(story, done.saved, done.truth, as_json)
        if gui:
            _open_window(folder, None)
        return
    prepared = simulated.prepare_demo(
        seed,
        photo,
        width,
        standoff,
        firmware,
        finish=finish,
        manner=manner,
        classifier=classifier,
        detector=detector,
    )
    if gui:
        _open_window(folder, prepared)
    with progress_bar() as progress:
        outcomes, saved = simulated.run_demo(prepared, folder, progress)
    if not outcomes[-1].complete:
        warn(outcomes[-1].message)
    flown_s, frames = sum(outcome.flown_s for outcome in outcomes), len(saved.register.frames.used)
    size = f"{prepared.plan.wall.width_m:.2f} × {prepared.plan.wall.height:.2f} m"
    story = f"Flew a simulated wall of {size} for {flown_s:.0f} s, and mapped {frames} frames."
    _print_result(story, saved, prepared.truth, as_json)


def _open_window(folder: Path, flown: "Demo | None") -> NoReturn:
    from crackfly.groundstation.ui.app import run

    raise typer.Exit(run(folder, flown))


def _print_result(story: str, saved: "CrackMap", truth: "list[TrueCrack] | None", as_json: bool) -> None:
    from crackfly.groundstation.mapping.result.wording import verdict
    from crackfly.groundstation.rehearsal.demo import TRUTH_HEADINGS, rows_beside_truth
    from crackfly.groundstation.reports.phrases import REGISTER_HEADINGS, register_row

    register = saved.register
    if as_json:
        print(register.model_dump_json())
        return
    print(f"{story}\n")
    if truth is not None:
        print_table(TRUTH_HEADINGS, rows_beside_truth(register.cracks, truth))
    elif register.cracks:
        print_table(REGISTER_HEADINGS, map(register_row, register.cracks))
    print(f"\n{verdict(register)}\nReport: {saved.folder / 'report.html'}")
