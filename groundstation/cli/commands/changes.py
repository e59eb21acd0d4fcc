"""`crackfly compare` and `history`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from crackfly.groundstation.cli.terminal import JsonFlag, print_json, print_table, progress_bar, warn

commands = typer.Typer()


@commands.command(rich_help_panel="Results")
def compare(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="The earlier inspection.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The later inspection of the same wall.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A new .html, .png, .csv or .json file.")
    ] = None,
    carry: Annotated[
        bool, typer.Option("--carry", help="First give NEW the numbers, notes, kinds and rejections of OLD.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Measure how each crack moved and grew between two visits, and write NEW/map/changes.html."""
    from crackfly.groundstation import actions
    from crackfly.groundstation.compare import export, wording

    write = export.writer_of(output, export.CHANGE_WRITERS) if output else None
    with progress_bar() as progress:
        if carry:
            actions.carry_forward(old, new, progress)
        comparison = actions.compare_inspections(old, new, progress)
    for caution in wording.cautions(comparison):
        warn(caution)
    if as_json:
        print_json(comparison.values())
    else:
        if comparison.changes:
            print_table(wording.CHANGE_HEADINGS, map(wording.change_row, comparison.changes))
        print(wording.summary(comparison), flush=True)
    if write:
        write(comparison)
    with _unless_read_only():
        page = output or export.publish_changes(comparison)
        if not as_json:
            print(f"Written: {page}")


@commands.command(rich_help_panel="Results")
def history(
    folders: Annotated[
        list[Path],
        typer.Argument(metavar="DIR", help="Visits to one wall, or the folder that holds them."),
    ],
    cracks: Annotated[
        list[int] | None, typer.Option("--crack", metavar="N", help="Only this crack. May be repeated.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A new .csv, .png or .json file.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Follow each crack's width, opening and length over a wall's visits, as a chart and as CSV."""
    from crackfly.groundstation.compare import export, tables, wording
    from crackfly.groundstation.visit_actions import wall_history

    write = export.writer_of(output, export.HISTORY_WRITERS) if output else None
    with progress_bar() as progress:
        found = wall_history(folders, progress)
    found = found.only(cracks) if cracks else found
    if not all(found.dates):
        warn(
            "Not every visit has a date, so they are taken in the order given. Put one in each folder's name."
        )
    for caution in dict.fromkeys(each for one in found.comparisons for each in wording.cautions(one)):
        warn(caution)
    if as_json:
        print_json(tables.history_values(found))
    else:
        print_table(wording.HISTORY_HEADINGS, wording.history_lines(found))
    if write:
        write(found)
    with _unless_read_only():
        written = [output] if output else export.publish_history(found)
        if not as_json:
            print("Written:", ", ".join(map(str, written)))


@contextmanager
def _unless_read_only() -> Iterator[None]:
    """The result is printed by then, and an archived inspection is no reason to fail."""
    try:
        yield
    except OSError as error:
        warn(f"No picture was saved ({error.strerror}). Give --output to save one elsewhere.")
