"""The report as an A4 PDF: its cover, its contents, and what stands on every page."""

import io
from functools import partial
from typing import Any

from reportlab import platypus
from reportlab.lib.pagesizes import A4
from reportlab.pdfgen.canvas import Canvas

from crackfly.base.charts import FAINT, PAPER, RULE, Chart, paint
from crackfly.base.fonts import roboto, width_of
from crackfly.groundstation.reports.content.blocks import Report, Section
from crackfly.groundstation.reports.elevation import WIDTH_PT
from crackfly.groundstation.reports.layout import pdf_text as text
from crackfly.groundstation.reports.layout.pdf_blocks import flowables, table
from crackfly.groundstation.reports.layout.pdf_text import paragraph

SIDE_PT, TOP_PT, BOTTOM_PT = (A4[0] - WIDTH_PT) / 2, 62, 54
HEIGHT_PT = A4[1] - TOP_PT - BOTTOM_PT
LOGO_PT = (170, 56)
_ALL = (0, 0), (-1, -1)


def pdf_report(report: Report) -> bytes:
    """Set twice: the first time tells the page numbers, which change no layout."""
    return _set(report, _set(report, {})[1])[0]


def _set(report: Report, known: dict[str, int]) -> tuple[bytes, dict[str, int]]:
    """Returns the file, and each section's first page by its anchor. The empty anchor has the last page."""
    output, pages, titles = io.BytesIO(), dict[str, int](), [""]

    def begin(section: Section, flowable: Any) -> None:
        page = flowable.canv
        pages[section.anchor], titles[0] = page.getPageNumber(), section.title
        page.bookmarkPage(section.anchor)
        page.addOutlineEntry(section.title, section.anchor)

    def finish(page: Any, document: Any) -> None:
        pages[""] = document.page
        _furniture(report, titles[0], document.page, known.get("", 0)).drawing.drawOn(page, 0, 0)

    story = [_whole_page(_cover(report)), platypus.PageBreak(), *_title("Contents"), _contents(report, known)]
    story += flowables(report.guide)
    for section in report.sections:
        parts = [*_title(section.title), *flowables(section.blocks)]
        story += [platypus.PageBreak(), platypus.flowables.CallerMacro(partial(begin, section))]
        story += [_whole_page(parts)] if section.is_one_page else parts
    frame = platypus.Frame(SIDE_PT, BOTTOM_PT, WIDTH_PT, HEIGHT_PT, 0, 0, 0, 0)
    platypus.BaseDocTemplate(
        output,
        pagesize=A4,
        pageTemplates=[platypus.PageTemplate(frames=[frame], onPageEnd=finish)],
        title=f"{report.title}: {report.subject}" + f" ({report.warning})" * bool(report.warning),
        author=report.inspector or report.company,
        subject=report.warning,
        creator="crackfly",
        lang="en",
        initialFontName=roboto(),
    ).build(story, canvasmaker=_printed_at_full_size)
    return output.getvalue(), pages


def _printed_at_full_size(*arguments: Any, **options: Any) -> Any:
    """So that the stated scales hold on paper."""
    page = Canvas(*arguments, **options)
    page.setViewerPreference("PrintScaling", "None")
    return page


def _whole_page(parts: list[Any]) -> Any:
    kept = [part for part in parts if not isinstance(part, platypus.CondPageBreak)]
    return platypus.KeepInFrame(WIDTH_PT, HEIGHT_PT - 1, kept, mode="shrink")


def _title(words: str) -> list[Any]:
    rule = platypus.HRFlowable("100%", 1.2, color=text.ACCENT, spaceBefore=3, spaceAfter=6, lineCap="butt")
    return [paragraph(words, text.TITLE), rule]


def _cover(report: Report) -> list[Any]:
    logo = platypus.Image(io.BytesIO(report.logo_png), *LOGO_PT, "bound") if report.logo_png else ""
    firm = paragraph(report.company, text.style(11, bold=True, alignment=text.RIGHT.alignment))
    bare = ("LEFTPADDING", *_ALL, 0), ("RIGHTPADDING", *_ALL, 0)
    rows = [
        [paragraph(name, text.style(9.5, textColor=paint(FAINT))), paragraph(value, text.style(10.5))]
        for name, value in report.job
    ]
    ruled = ("LINEBELOW", *_ALL, 0.4, paint(RULE)), ("TOPPADDING", *_ALL, 5), ("BOTTOMPADDING", *_ALL, 5)
    return [
        table([[logo, firm]], (1, 1), *bare, ("VALIGN", *_ALL, "MIDDLE"), minRowHeights=[LOGO_PT[1]]),
        paragraph(report.title.upper(), text.style(12, bold=True, textColor=text.ACCENT, spaceBefore=50)),
        paragraph(report.subject, text.style(28, bold=True, leading=34, spaceBefore=4)),
        paragraph(report.address, text.style(12.5, textColor=paint(FAINT), spaceBefore=6)),
        platypus.Spacer(0, 26),
        report.cover.drawing,
        table(rows, (1, 3), *bare, *ruled, ("VALIGN", *_ALL, "MIDDLE"), spaceBefore=26),
    ]


def _contents(report: Report, pages: dict[str, int]) -> Any:
    rows = [
        [paragraph(each.title, text.BODY, each.anchor), paragraph(str(pages.get(each.anchor, 0)), text.RIGHT)]
        for each in report.sections
    ]
    looks = ("LINEBELOW", *_ALL, 0.4, paint(RULE)), ("LEFTPADDING", *_ALL, 0)
    return table(rows, (9, 1), *looks, spaceAfter=10)


def _furniture(report: Report, section: str, page: int, pages: int) -> Chart:
    sheet, left, right = Chart(*A4), SIDE_PT, SIDE_PT + WIDTH_PT
    plot = sheet.plot((0, 0, *A4), (0, 0, *A4))
    if report.warning:
        plot.box((left, A4[1] - 32, right, A4[1] - 17), "#b83500")
        sheet.text((A4[0] / 2, A4[1] - 24.5), report.warning, 8.5, PAPER, 0.5, bold=True)
    if page > 1:
        sheet.text((left, A4[1] - 43), _cut(f"{report.title}: {report.subject}", 0.5), colour=FAINT)
        sheet.text((right, A4[1] - 43), _cut(section, 0.45), colour=FAINT, align=1)
        plot.line([(left, 42), (right, 42)], RULE, 0.5)
        sheet.text((left, 32), _cut(report.reference, 0.8), colour=FAINT)
        sheet.text((right, 32), f"Page {page} of {pages}", colour=FAINT, align=1)
    return sheet


def _cut(words: str, share: float) -> str:
    fitting = int(len(words) * share * WIDTH_PT / max(width_of(words, 7.5), 1))
    return words if fitting >= len(words) else f"{words[: fitting - 2]}…"
