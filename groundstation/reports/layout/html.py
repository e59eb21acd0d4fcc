"""The report as one HTML file, with no script and nothing to fetch."""

import base64
import io
from collections.abc import Iterator
from importlib.resources import files

import jinja2

from crackfly.base.chart_files import jpeg_of, pixels_of
from crackfly.base.charts import Chart
from crackfly.groundstation.reports.content.blocks import Block, Card, Flicker, Illustration, Report

SCREEN_PX_PER_PT = 2.2
CHARTS_AT_ONCE = 50  # all of a large report would hold its pictures in memory three times over


def html_report(report: Report) -> bytes:
    blocks = (block for section in report.sections for block in section.blocks)
    charts = list(dict.fromkeys(chart for block in blocks for chart in _charts_in(block)))
    batches = (charts[first : first + CHARTS_AT_ONCE] for first in range(0, len(charts), CHARTS_AT_ONCE))
    pictures = (jpeg_of(pixels) for batch in batches for pixels in pixels_of(batch, SCREEN_PX_PER_PT))
    jpegs = dict(zip(charts, pictures, strict=True))
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["base64"] = lambda picture: base64.b64encode(picture).decode()
    environment.filters["kind"] = lambda block: type(block).__name__
    template = environment.from_string((files(__package__) / "report.html.j2").read_text("utf-8"))
    output = io.BytesIO()
    template.stream(vars(report), jpegs=jpegs).dump(output, "utf-8", errors="replace")
    return output.getvalue()


def _charts_in(block: Block) -> Iterator[Chart]:
    if isinstance(block, Illustration | Card):
        yield block.chart
    elif isinstance(block, Flicker):
        yield from block.charts.values()
