"""`crackfly markers` and `crackfly import`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from crackfly.base.errors import CrackflyError
from crackfly.groundstation.cli.terminal import JsonFlag, length_option, print_json, progress_bar, warn

commands = typer.Typer()


@commands.command(rich_help_panel="Photograph")
def markers(
    output: Annotated[Path, typer.Option("--output", "-o", help="The PDF to write.")] = Path("markers.pdf"),
    size: Annotated[
        float | None, length_option("--size", "--marker", help="The side of the black square. Default: 50mm.")
    ] = None,
    count: Annotated[int, typer.Option(min=1, max=50, help="How many different markers.")] = 6,
    paper: Annotated[str, typer.Option(help="a4, letter, a3 or tabloid.")] = "a4",
) -> None:
    """Make markers to print at true size, which give photographs of a wall their scale."""
    from crackfly.groundstation.importing.marker_sheet import SIDE_MM, write_markers

    side_mm = SIDE_MM if size is None else 1000 * size
    write_markers(output, side_mm, count, paper)
    print(f"Wrote {output}. Print it at 100%, and check that a black square measures {side_mm:g} mm.")


@commands.command("import", rich_help_panel="Photograph")
def import_(
    sources: Annotated[
        list[Path], typer.Argument(metavar="PHOTOS_OR_VIDEO", help="Images, folders of them, or one video.")
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="A new folder.")
    ] = None,
    marker: Annotated[float | None, length_option(help="The side of the markers' black square.")] = None,
    ruler: Annotated[
        str | None,
        typer.Option(metavar="X0,Y0,X1,Y1,LENGTH", help="Two pixels of the first image, and their distance."),
    ] = None,
    onto: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Add them to this inspection, which gives the scale.")
    ] = None,
    camera: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A camera.yaml, if you have one.")
    ] = None,
    name: Annotated[str, typer.Option(help="The wall's name, for reports.")] = "",
    as_json: JsonFlag = False,
) -> None:
    """Make an inspection from photographs or a video, or add photographs to a flown one."""
    folder = output or onto
    if folder is None or (output and onto):
        raise typer.BadParameter(
            "Give either -o DIR for a new inspection, or --onto DIR for one that exists."
        )
    from crackfly.groundstation.importing.job import import_photographs
    from crackfly.groundstation.importing.scale_input import scale_from
    from crackfly.groundstation.importing.wording import summary, warnings

    scale = scale_from(marker, ruler)
    with progress_bar() as progress:
        if onto is None:
            record = import_photographs(sources, folder, scale, camera=camera, name=name, progress=progress)
        elif scale or name:
            raise CrackflyError(
                "Added photographs take their scale and name from the inspection. Give neither."
            )
        else:
            from crackfly.groundstation.actions import open_review
            from crackfly.groundstation.importing.adding import add_photographs

            record = add_photographs(
                sources, open_review(onto, progress).crack_map, camera=camera, progress=progress
            )
    for line in warnings(record):
        warn(line)
    if as_json:
        used = [photograph.file for photograph in record.photographs]
        print_json({"folder": str(folder), "used": used} | record.model_dump(exclude={"photographs"}))
    else:
        print(f"{summary(record)}\nNext: crackfly map {shlex.quote(str(folder))}")
