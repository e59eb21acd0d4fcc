"""The report as an A4 PDF."""

import io
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

from reportlab import platypus, rl_config
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.ttfonts import TTFont

from crackfly.base.fonts import font_file
from crackfly.groundstation.reports.content import Card, Content

MARGIN_PT = 42
PAGE_WIDTH_PT = A4[0] - 2 * MARGIN_PT - 12  # the frame pads each side by 6

# Roboto covers Latin, Greek and Cyrillic; PDF readers bring these two for East Asian text.
EAST_ASIAN_FONTS = {"STSong-Light": "[\u3000-\u9fff\uff00-\uffef]+", "HYSMyeongJo-Medium": "[\uac00-\ud7af]+"}
for _weight in ("Regular", "Bold"):
    pdfmetrics.registerFont(TTFont(_weight, font_file(_weight)))
for _name in EAST_ASIAN_FONTS:
    pdfmetrics.registerFont(UnicodeCIDFont(_name))
rl_config.useA85 = False  # which would make pictures a quarter larger, slowly

BODY = ParagraphStyle("body", fontName="Regular", fontSize=9.5, leading=13, spaceAfter=4)
CELL = ParagraphStyle("cell", BODY, fontSize=8, leading=10, spaceAfter=0)
FAINT = ParagraphStyle("faint", CELL, textColor="#57606a")
FIGURE = ParagraphStyle("figure", BODY, fontName="Bold", fontSize=13, leading=16)
HEADING = ParagraphStyle("heading", FIGURE, spaceBefore=14, keepWithNext=True)
TITLE = ParagraphStyle("title", FIGURE, fontSize=19, leading=24)


def pdf_report(content: Content) -> bytes:
    # reportlab holds every picture decoded unless it can read it from a file when its turn comes.
    with tempfile.TemporaryDirectory() as scratch:
        return _build(content, Path(scratch))


def _build(content: Content, scratch: Path) -> bytes:
    names, values = zip(*content.headline, strict=True)
    story = [
        _text(content.title, TITLE),
        _text(content.verdict),
        _table(
            [[_text(name, FAINT) for name in names], [_text(value, FIGURE) for value in values]],
            [1] * len(names),
        ),
        _picture(content.overview_jpeg, scratch / "wall.jpg", PAGE_WIDTH_PT),
    ]
    if content.cards:
        rows = [[_text(heading, FAINT) for heading in content.register_headings]]
        rows += [[_text(cell, CELL) for cell in row] for row in content.register_rows]
        story += [_text("Register", HEADING), _table(rows, (4, 7, 17, 7, 11, 10, 7, 9), ruled=True)]
    story += [part for card in content.cards for part in _card(card, scratch)]
    quality = [[_text(name, FAINT), _text(value, CELL)] for name, value in content.quality]
    story += [_text("Quality", HEADING), _table(quality, (1, 2))]
    for heading, lines in (content.lists | {"Method": list(content.method)}).items():
        story += [_text(heading, HEADING), *map(_text, lines)]

    output = io.BytesIO()
    margins = {f"{side}Margin": MARGIN_PT for side in ("left", "right", "top", "bottom")}
    document = platypus.SimpleDocTemplate(
        output, pagesize=A4, title=content.title, author="crackfly", **margins
    )
    document.build(story, onFirstPage=_number_page, onLaterPages=_number_page)
    return output.getvalue()


def _card(card: Card, scratch: Path) -> list[Any]:
    facts = [_text(f"{name}: {value}", CELL) for name, value in card.facts]
    picture = _picture(card.photograph_jpeg, scratch / f"{card.id}.jpg", PAGE_WIDTH_PT)
    parts = [_text(f"Crack {card.id}", HEADING), picture, *facts]
    return [*parts, _text(card.note)] if card.note else parts


def _text(text: str, style: ParagraphStyle = BODY) -> Any:
    markup = escape(text).replace("\n", "<br/>")
    for font, characters in EAST_ASIAN_FONTS.items():
        markup = re.sub(characters, rf'<font name="{font}">\g<0></font>', markup)
    return platypus.Paragraph(markup, style)


def _picture(encoded: bytes, file: Path, width_pt: float) -> Any:
    file.write_bytes(encoded)
    return platypus.Image(str(file), width_pt, 1.1 * width_pt, kind="bound", lazy=2)


def _table(rows: list[list[Any]], shares: Sequence[float], ruled: bool = False) -> Any:
    whole = (0, 0), (-1, -1)
    style: list[tuple[Any, ...]] = [("VALIGN", *whole, "TOP"), ("LEFTPADDING", *whole, 0)]
    if ruled:
        style.append(("LINEBELOW", *whole, 0.4, "#d8dee4"))
    widths = [PAGE_WIDTH_PT * share / sum(shares) for share in shares]
    return platypus.LongTable(rows, widths, style=style, repeatRows=int(ruled))


def _number_page(page: Any, document: Any) -> None:
    page.setFont("Regular", 8)
    page.drawCentredString(A4[0] / 2, MARGIN_PT / 2, str(document.page))
