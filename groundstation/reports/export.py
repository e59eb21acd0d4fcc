"""Writes a map in any format. The libraries of the rarer formats load only when they are wanted."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from crackfly.base.chart_files import png_of
from crackfly.base.errors import CrackflyError
from crackfly.base.files import write_atomically
from crackfly.groundstation.mapping.result.crack_map import CrackMap
from crackfly.groundstation.reports.backdrop import Backdrop
from crackfly.groundstation.reports.content.blocks import Report
from crackfly.groundstation.reports.content.whole import compose_alone
from crackfly.groundstation.reports.elevation import elevation
from crackfly.groundstation.reports.layout.html import html_report
from crackfly.groundstation.reports.spreadsheet import csv_register
from crackfly.groundstation.reports.standing import STANDING_NAME, standing_of

QUICK_CARDS = 24  # in the report that every map and every review rewrites


def pdf_of(report: Report) -> bytes:
    from crackfly.groundstation.reports.layout.pdf import pdf_report

    return pdf_report(report)


REPORT_LAYOUTS = {".pdf": pdf_of, ".html": html_report, ".htm": html_report}


def _dxf(saved: CrackMap) -> bytes:
    from crackfly.groundstation.reports.dxf import dxf_drawing

    return dxf_drawing(saved)


def _tiff(saved: CrackMap) -> bytes:
    from crackfly.groundstation.reports.tiff import tiff_layers

    return tiff_layers(saved)


# All but the reports, by the name that each has in `map/`.
WRITERS: dict[str, Callable[[CrackMap], bytes]] = {
    "cracks.csv": lambda saved: csv_register(saved.register),
    "cracks.json": lambda saved: saved.register.model_dump_json().encode(),
    "cracks.dxf": _dxf,
    "mosaic.tiff": _tiff,
    "overview.png": lambda saved: png_of(elevation(Backdrop(saved), alone=True), 4),
}
FORMATS = {name.rpartition(".")[2]: name for name in ("report.html", "report.pdf", *WRITERS)}
ALWAYS_WRITTEN = ("cracks.json", "cracks.csv")


def name_of_format(format_or_suffix: str) -> str:
    kind = format_or_suffix.lower().lstrip(".")
    name = FORMATS.get({"tif": "tiff", "htm": "html"}.get(kind, kind))
    if name is None:
        raise CrackflyError(f"Cannot export as '{format_or_suffix}'. The formats are {', '.join(FORMATS)}.")
    return name


def export_writer(saved: CrackMap) -> Callable[[Path], None]:
    """A file's suffix chooses its format. The PDF and the HTML of one writer share their drawings."""
    report = cache(partial(compose_alone, saved))

    def write(path: Path) -> None:
        layout = REPORT_LAYOUTS.get(path.suffix.lower())
        write_atomically(path, layout(report()) if layout else WRITERS[name_of_format(path.suffix)](saved))

    return write


def publish(saved: CrackMap) -> None:
    """Bring `map/` up to date: the usual files, and any other export that is there and would go stale."""
    write = export_writer(saved)
    for name in FORMATS.values():
        if name == "report.html":
            write_atomically(saved.folder / name, html_report(compose_alone(saved, QUICK_CARDS)))
        elif name in ALWAYS_WRITTEN or (saved.folder / name).exists():
            write(saved.folder / name)
    write_atomically(saved.folder / STANDING_NAME, standing_of(saved.register).model_dump_json())
