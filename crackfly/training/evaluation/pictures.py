"""Curves, and a sheet of the worst mistakes."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from crackfly.base.arrays import Array, Floats
from crackfly.base.files import write_atomically

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

SHEET_COLUMNS = 4
Curves = Mapping[str, tuple[Floats, Floats]]  # precision and recall, by the name of the line


def draw_history(checks: Sequence[tuple[int, float, float]], score_name: str, path: Path) -> None:
    """Each check is a step, the training loss and the validation score."""
    figure, panels = _figure(1, 2)
    steps, *series = zip(*checks, strict=True)
    for panel, values, name in zip(
        panels, series, ("Training loss", f"Validation {score_name}"), strict=True
    ):
        panel.plot(steps, values, marker="o")
        panel.set(xlabel="Step", title=name)
        panel.grid(alpha=0.3)
    _save(figure, path)


def draw_curves(charts: Mapping[str, Curves], path: Path) -> None:
    figure, panels = _figure(1, len(charts))
    for panel, (title, curves) in zip(panels, charts.items(), strict=True):
        lines = [panel.plot(recall, precision)[0] for precision, recall in curves.values()]
        panel.set(xlabel="Recall", ylabel="Precision", title=title, xlim=(0, 1.01), ylim=(0, 1.01))
        panel.grid(alpha=0.3)
        for text in panel.legend(lines, list(curves), loc="lower left").get_texts():
            text.set_parse_math(False)
    _save(figure, path)


def draw_sheet(pictures: Sequence[tuple[str, Array]], title: str, path: Path) -> None:
    """Each picture is a caption and an RGB image."""
    figure, panels = _figure(max(1, -(-len(pictures) // SHEET_COLUMNS)), SHEET_COLUMNS)
    figure.suptitle(title)
    for panel in panels:
        panel.set_axis_off()
    for panel, (caption, picture) in zip(panels, pictures, strict=False):
        panel.imshow(picture)
        panel.set_title(caption, fontsize=10, parse_math=False)
    _save(figure, path)


def _figure(rows: int, columns: int) -> tuple["Figure", list["Axes"]]:
    from matplotlib.figure import Figure  # an extra, which scoring without pictures does not need

    figure = Figure((4.2 * columns, 4 * rows), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False).ravel())


def _save(figure: "Figure", path: Path) -> None:
    content = io.BytesIO()
    figure.savefig(content, format="png")
    write_atomically(path, content.getvalue())
