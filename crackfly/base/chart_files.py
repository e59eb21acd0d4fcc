"""Charts as pictures. They are drawn as PDF pages first, so a picture shows just what a report prints."""

import io
import threading
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

import pypdfium2
from PIL import Image, PngImagePlugin
from reportlab.pdfgen.canvas import Canvas

from crackfly.base.arrays import Array
from crackfly.base.charts import Chart
from crackfly.base.files import write_atomically
from crackfly.base.fonts import roboto

MAKER = "crackfly"
_PDFIUM = threading.Lock()  # it may be called by one thread at a time


def pixels_of(charts: Sequence[Chart], px_per_pt: float) -> Iterator[Array]:
    """Blue, green and red. Many charts at once cost less than each alone."""
    output = io.BytesIO()
    pages = Canvas(output, pageCompression=0, initialFontName=roboto())
    for chart in charts:
        pages.setPageSize((chart.width_pt, chart.height_pt))
        chart.drawing.drawOn(pages, 0, 0)
        pages.showPage()
    pages.save()
    with _PDFIUM, pypdfium2.PdfDocument(output.getvalue()) as document:
        for number in range(len(charts)):
            page = document[number]
            yield page.render(px_per_pt).to_numpy().copy()
            page.close()


def jpeg_of(pixels: Array) -> bytes:
    """With its colour at full resolution, which thin lines need."""
    output = io.BytesIO()
    Image.frombytes("RGB", pixels.shape[1::-1], pixels.tobytes(), "raw", "BGR").save(
        output, "JPEG", quality=82, subsampling=0
    )
    return output.getvalue()


def png_of(chart: Chart, px_per_pt: float = 2.5) -> bytes:
    output, notes = io.BytesIO(), PngImagePlugin.PngInfo()
    notes.add_text("Software", MAKER)
    (pixels,) = pixels_of([chart], px_per_pt)
    Image.fromarray(pixels[..., ::-1]).save(output, "PNG", pnginfo=notes, compress_level=3)
    return output.getvalue()


def write_picture_beside(path: Path, png: bytes) -> Path:
    """As STEM.png. An earlier picture of ours is replaced; any other file is left, and a number added."""
    names = (f"{path.stem}{'' if number == 1 else f'-{number}'}.png" for number in count(1))
    target = next(file for file in map(path.with_name, names) if not file.exists() or _is_ours(file))
    write_atomically(target, png)
    return target


def _is_ours(path: Path) -> bool:
    try:
        with Image.open(path) as image:
            return image.info.get("Software") == MAKER
    except (OSError, Image.DecompressionBombError):
        return False
