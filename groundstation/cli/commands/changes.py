"""`crackfly compare`."""

from pathlib import Path
from typing import Annotated

import typer

from crackfly.groundstation.cli.terminal import JsonFlag, print_json, print_table, progress_bar, warn

commands = typer.Typer()


@commands.command(rich_help_panel="Results")
def compare(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="The earlier inspection.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The later inspection of the same wall.")],
    as_json: JsonFlag = False,
) -> None:
    """Say which cracks are new, grown or gone, and draw them in NEW/map/changes.png."""
    from crackfly.base.chart_files import png_of
    from crackfly.base.files import write_atomically
    from crackfly.groundstation.actions import compare_inspections
    from crackfly.groundstation.compare.comparison import (
        CHANGE_HEADINGS,
        NOT_ALIGNED,
        change_row,
        draw_changes,
    )

    with progress_bar() as progress:
        comparison = compare_inspections(old, new, progress)
    picture = comparison.new.folder / "changes.png"
    write_atomically(picture, png_of(draw_changes(comparison)))
    if not comparison.aligned:
        warn(NOT_ALIGNED)
    if as_json:
        print_json(comparison.values())
        return
    print_table(CHANGE_HEADINGS, map(change_row, comparison.changes))
    print(f"Picture: {picture}")
