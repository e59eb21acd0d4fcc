"""Writes a map in any format. The libraries of the rarer formats load only when they are wanted."""

from collections.abc import Callable
from pathlib import Path

from crackfly.base.chart_files import png_of
from crackfly.base.errors import CrackflyError
from crackfly.base.files import write_atomically
from crackfly.groundstation.mapping.result.crack_map import CrackMap
from crackfly.groundstation.reports.backdrop import Backdrop
from crackfly.groundstation.reports.content import compose
from crackfly.groundstation.reports.elevation import elevation
from crackfly.groundstation.reports.html import html_report
from crackfly.groundstation.reports.spreadsheet import csv_register


def _pdf(saved: CrackMap) -> bytes:
    from crackfly.groundstation.reports.pdf import pdf_report

    return pdf_report(compose(saved))


def _dxf(saved: CrackMap) -> bytes:
    from crackfly.groundstation.reports.dxf import dxf_drawing

    return dxf_drawing(saved)


def _tiff(saved: CrackMap) -> bytes:
    from crackfly.groundstation.reports.tiff import tiff_layers

    return tiff_layers(saved)


# By the name that each has in `map/`.
WRITERS: dict[str, Callable[[CrackMap], bytes]] = {
    "report.html": lambda saved: html_report(compose(saved)),
    "report.pdf": _pdf,
    "cracks.csv": lambda saved: csv_register(saved.register),
    "cracks.json": lambda saved: saved.register.model_dump_json().encode(),
    "cracks.dxf": _dxf,
    "mosaic.tiff": _tiff,
    "overview.png": lambda saved: png_of(elevation(Backdrop(saved)), 3),
}
FORMATS = {name.rpartition(".")[2]: name for name in WRITERS}
ALWAYS_WRITTEN = ("cracks.json", "cracks.csv", "report.html")


def name_of_format(format_or_suffix: str) -> str:
    kind = format_or_suffix.lower().lstrip(".")
    name = FORMATS.get({"tif": "tiff", "htm": "html"}.get(kind, kind))
    if name is None:
        raise CrackflyError(f"Cannot export as '{format_or_suffix}'. The formats are {', '.join(FORMATS)}.")
    return name


def write_export(saved: CrackMap, path: Path) -> None:
    """The file's suffix chooses the format."""
    write_atomically(path, WRITERS[name_of_format(path.suffix)](saved))


def publish(saved: CrackMap) -> None:
    """Bring `map/` up to date: the usual files, and any other export that is there and would go stale."""
    for name in WRITERS:
        if name in ALWAYS_WRITTEN or (saved.folder / name).exists():
            write_export(saved, saved.folder / name)
