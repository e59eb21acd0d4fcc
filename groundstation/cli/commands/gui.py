"""`crackfly gui`."""

from pathlib import Path
from typing import Annotated

import typer

commands = typer.Typer()


@commands.command(rich_help_panel="Try it")
def gui(
    inspection: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="A project or an inspection to open.")
    ] = None,
) -> None:
    """Open the ground station: calibrate, plan, fly, map, review, compare and export in one window."""
    from crackfly.base.errors import CrackflyError

    if inspection and not inspection.is_dir():
        raise CrackflyError(f"{inspection} is not a folder. Give a project, an inspection, or nothing.")
    from crackfly.groundstation.ui.app import run

    raise typer.Exit(run(inspection))
