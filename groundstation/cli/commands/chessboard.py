from pathlib import Path
from typing import Annotated

import typer

from crackfly.groundstation.cli.terminal import length_option

commands = typer.Typer()


@commands.command(rich_help_panel="Prepare")
def chessboard(
    output: Annotated[Path, typer.Option("--output", "-o", help="The PDF to write.")] = Path(
        "chessboard.pdf"
    ),
    board: Annotated[str, typer.Option(metavar="COLUMNSxROWS", help="Inner corners.")] = "9x6",
    square: Annotated[float | None, length_option(help="The side of a square. Default: 24mm.")] = None,
    paper: Annotated[str, typer.Option(help="a4, letter, a3 or tabloid.")] = "a4",
) -> None:
    """Make a chessboard to print at true scale, for calibrating the camera."""
    from crackfly.calibration.board import Board
    from crackfly.calibration.printable import write_chessboard

    write_chessboard(output, Board.parse(board, square), paper)
    print(f"Wrote {output}. Print it at 100%, and check that both rulers measure 100 mm.")
