from pathlib import Path
from typing import Annotated

import typer

from crackfly.groundstation.cli.terminal import JsonFlag, length_option, print_json, progress_bar, warn

commands = typer.Typer()


@commands.command(rich_help_panel="Prepare")
def calibrate(
    images: Annotated[list[Path] | None, typer.Argument(help="Images of the board, or folders.")] = None,
    deck: Annotated[
        str | None, typer.Option(metavar="HOST[:PORT]", help="Use the deck's live stream.")
    ] = None,
    simulate: Annotated[bool, typer.Option("--simulate", help="Use a simulated deck's stream.")] = False,
    board: Annotated[str, typer.Option(metavar="COLUMNSxROWS", help="A chessboard's inner corners.")] = "9x6",
    square: Annotated[float | None, length_option(help="The side of a square. Default: 24mm.")] = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write.")] = Path("camera.yaml"),
    distance: Annotated[
        list[float] | None, length_option(help="Give the field of view here. Repeatable.")
    ] = None,
    save_views: Annotated[Path | None, typer.Option(help="Keep the stream's views in this folder.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Calibrate the camera from views of a chessboard, an ArUco grid or a ChArUco board.

    A board of markers needs no --board or --square. On a stream, Ctrl-C solves with the views so far.
    """
    if bool(images) + bool(deck) + simulate != 1 or (images and save_views):
        raise typer.BadParameter("Give one of IMAGES, --deck and --simulate. --save-views is for a stream.")
    from crackfly.base.files import refuse_to_overwrite
    from crackfly.calibration.account import check_request, describe, save_calibration
    from crackfly.calibration.board import Board
    from crackfly.calibration.from_images import calibrate_images
    from crackfly.calibration.result import DISTANCES_M
    from crackfly.calibration.session import Session, SessionStatus

    chessboard, distances_m = Board.parse(board, square), distance or DISTANCES_M
    check_request(output, distances_m)
    if save_views:
        refuse_to_overwrite(save_views)
    with progress_bar() as progress:
        if images:
            calibration = calibrate_images(images, chessboard, progress)
        else:
            from crackfly.groundstation.camera_setup.live_calibration import collect_views

            def watch(status: SessionStatus) -> None:
                progress(status.hint, status.progress)
                if status.kept:
                    warn(f"View {status.views}. {status.hint}")

            session = Session(chessboard, save_views)
            if deck:
                collect_views(session, deck, watch)
            else:
                from crackfly.groundstation.rehearsal.camera_setup import collect_simulated_views

                collect_simulated_views(session, watch)
            calibration = session.finish()
    picture = save_calibration(calibration, output, distances_m)
    for name, reason in calibration.skipped.items():
        warn(f"Skipped {name}: {reason}.")
    if as_json:
        print_json(calibration.summary(distances_m))
    else:
        print(describe(calibration, distances_m), f"Wrote {output} and {picture}.", sep="\n")
