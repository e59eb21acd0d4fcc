"""What all commands share: lengths as arguments, progress bars, warnings and JSON."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from crackfly.base.errors import CrackflyError
from crackfly.base.lengths import parse_length_m
from crackfly.base.progress import Progress

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON alone.")]
ClassifierFile = Annotated[Path | None, typer.Option(metavar="ONNX", help="Your own classifier.")]
DetectorFile = Annotated[Path | None, typer.Option(metavar="ONNX", help="Your own detector.")]
SegmenterFile = Annotated[Path | None, typer.Option(metavar="ONNX", help="Your own segmenter.")]


def length_option(*names: str, help: str) -> Any:
    """An option that is typed with its unit and arrives in metres. Give its default as None."""
    return typer.Option(*names, parser=_length_m, metavar="LENGTH", help=help)


def _length_m(text: str) -> float:
    try:
        return parse_length_m(text)
    except CrackflyError as error:
        raise typer.BadParameter(str(error)) from error


def print_json(value: Any) -> None:
    print(json.dumps(value, allow_nan=False), flush=True)


def warn(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """One bar on standard error that follows the stages, and vanishes when the work ends."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    columns = progress.TextColumn("{task.description}", markup=False), progress.BarColumn()
    with progress.Progress(
        *columns,
        progress.TaskProgressColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task("", total=1.0)
        yield lambda stage, done: bar.update(task, description=stage, completed=done)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Plain columns that never wrap, so that the output can be piped."""
    table = [headings, *rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
