"""The report as an A4 PDF: its cover, its contents, and what stands on every page."""

import io
from functools import partial
from typing import Any

from reportlab import platypus
from reportlab.lib.pagesizes import A4
from reportlab.pdfgen.canvas import Canvas

from crackfly.base.charts import FAINT, INK, PAPER, RULE, Chart, paint
from crackfly.base.fonts import roboto, width_of
from crackfly.groundstation.reports.content.blocks import Report, Section
from crackfly.groundstation.reports.elevation import WIDTH_PT
from crackfly.groundstation.reports.layout import pdf_text as text
from crackfly.groundstation.reports.layout.pdf_blocks import flowables, table
from crackfly.groundstation.reports.layout.pdf_text import paragraph

SIDE_PT, TOP_PT, BOTTOM_PT = (A4[0] - WIDTH_PT) / 2, 62, 54
HEIGHT_PT = A4[1] - TOP_PT - BOTTOM_PT
GUIDE_PT = 370  # it starts a page rather than leave a few lines for one
LOGO_PT, NUMBER_PT = (170, 56), (75, 12)
_ALL = (0, 0), (-1, -1)


def pdf_report(report: Report) -> bytes:
    output, starts, titles = io.BytesIO(), dict[str, int](), [""]

    def begin(section: Section, flowable: Any) -> None:
        page = flowable.canv
        starts[section.anchor], titles[0] = page.getPageNumber(), section.title
        page.bookmarkPage(section.anchor)
        page.addOutlineEntry(section.title, section.anchor)

    def finish(page: Any, document: Any) -> None:
        _furniture(report, titles[0], document.page).drawing.drawOn(page, 0, 0)
        if document.page > 1:
            _PageNumber(f"page-{document.page}").drawOn(page, SIDE_PT + WIDTH_PT - NUMBER_PT[0], 26)

    story = [_whole_page(_cover(report)), platypus.PageBreak(), *_title("Contents"), _contents(report)]
    story += [platypus.CondPageBreak(GUIDE_PT), *flowables(report.guide)]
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
    ).build(story, canvasmaker=partial(_NumberedCanvas, starts))
    return output.getvalue()


class _PageNumber(platypus.Flowable):  # type: ignore[misc]
    """It is not known until the end, so the page refers to a form that is drawn then."""

    def __init__(self, form: str) -> None:
        super().__init__()
        self._form, (self.width, self.height) = form, NUMBER_PT

    def draw(self) -> None:
        self.canv.doForm(self._form)


class _NumberedCanvas(Canvas):  # type: ignore[misc]
    def __init__(self, starts: dict[str, int], *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._starts = starts
        self.setViewerPreference("PrintScaling", "None")  # so that the stated scales hold on paper

    def save(self) -> None:
        last = self.getPageNumber() - 1
        numbers = {f"page-{page}": (f"Page {page} of {last}", 7.5, FAINT) for page in range(2, last + 1)}
        numbers |= {f"start-{anchor}": (str(page), 9.5, INK) for anchor, page in self._starts.items()}
        for form, (words, size_pt, colour) in numbers.items():
            chart = Chart(*NUMBER_PT)
            chart.text((NUMBER_PT[0], NUMBER_PT[1] / 2), words, size_pt, colour, align=1)
            self.beginForm(form)
            chart.drawing.drawOn(self, 0, 0)
            self.endForm()
        super().save()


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
        report.draw_cover().drawing,
        table(rows, (1, 3), *bare, *ruled, ("VALIGN", *_ALL, "MIDDLE"), spaceBefore=26),
    ]


def _contents(report: Report) -> Any:
    rows = [
        [paragraph(each.title, text.BODY, each.anchor), _PageNumber(f"start-{each.anchor}")]
        for each in report.sections
    ]
    looks = ("LINEBELOW", *_ALL, 0.4, paint(RULE)), ("LEFTPADDING", *_ALL, 0), ("ALIGN", *_ALL, "RIGHT")
    return table(rows, (5, 1), *looks, spaceAfter=10)


def _furniture(report: Report, section: str, page: int) -> Chart:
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
    return sheet


def _cut(words: str, share: float) -> str:
    fitting = int(len(words) * share * WIDTH_PT / max(width_of(words, 7.5), 1))
    return words if fitting >= len(words) else f"{words[: fitting - 2]}…"
