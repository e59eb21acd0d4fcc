"""`crackfly demo`."""

from pathlib import Path
from typing import Annotated

import typer

from crackfly.groundstation.cli.terminal import JsonFlag, length_option, print_table, progress_bar, warn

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
    firmware: Annotated[
        bool, typer.Option("--firmware", help="Run crackfly's own firmware on the deck.")
    ] = False,
    gui: Annotated[bool, typer.Option("--gui", help="Watch it in the ground station.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Plan, fly and map a simulated wall, and print its cracks. Needs no hardware."""
    from crackfly.groundstation.mapping.result.wording import verdict
    from crackfly.groundstation.rehearsal import demo as simulated
    from crackfly.groundstation.reports.phrases import REGISTER_HEADINGS, register_row

    prepared = simulated.prepare_demo(seed, photo, width, standoff, firmware)
    folder = output or simulated.unused_demo_folder()
    if gui:
        from crackfly.groundstation.ui.app import run

        raise typer.Exit(run(folder, prepared))
    with progress_bar() as progress:
        outcomes, saved = simulated.run_demo(prepared, folder, progress)
    register = saved.register
    if not outcomes[-1].complete:
        warn(outcomes[-1].message)
    if as_json:
        print(register.model_dump_json())
        return
    flown_s, frames = sum(outcome.flown_s for outcome in outcomes), len(register.frames.used)
    size = f"{prepared.plan.wall.width_m:.2f} × {prepared.plan.wall.height:.2f} m"
    print(f"Flew a simulated wall of {size} for {flown_s:.0f} s, and mapped {frames} frames.\n")
    if prepared.truth is not None:
        print_table(simulated.TRUTH_HEADINGS, simulated.rows_beside_truth(register.cracks, prepared.truth))
    elif register.cracks:
        print_table(REGISTER_HEADINGS, map(register_row, register.cracks))
    print(f"\n{verdict(register)}\nReport: {saved.folder / 'report.html'}")
