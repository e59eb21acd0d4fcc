"""A report's blocks as reportlab's flowables."""

import io
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from reportlab import platypus
from reportlab.lib.pagesizes import A4
from reportlab.pdfgen.canvas import Canvas

from crackfly.base.charts import INK, ORANGE, PAPER, RULE, paint
from crackfly.base.fonts import width_of
from crackfly.groundstation.reports.content import blocks
from crackfly.groundstation.reports.elevation import WIDTH_PT
from crackfly.groundstation.reports.layout import pdf_text as text
from crackfly.groundstation.reports.layout.pdf_text import paragraph

_ALL, _FIRST_ROW = ((0, 0), (-1, -1)), ((0, 0), (-1, 0))
_RULED = ("LINEBELOW", *_ALL, 0.4, paint(RULE))
_TONES = {"plain": text.BODY, "lead": text.LEAD, "faint": text.ASIDE}
LEAST_UNDER_HEADING_PT, MOST_UNDER_HEADING_PT = 60, 600


def flowables(parts: Sequence[blocks.Block]) -> list[Any]:
    """A heading stays with the start of what follows it."""
    result: list[Any] = []
    for block, following in zip(parts, [*parts[1:], None], strict=True):
        if isinstance(block, blocks.Heading):
            result.append(platypus.CondPageBreak(35 + min(_start_pt(following), MOST_UNDER_HEADING_PT)))
        result += _flowables(block)
    return result


def table(rows: Sequence[Sequence[Any]], shares: Sequence[float], *looks: Any, **options: Any) -> Any:
    usual = [("VALIGN", *_ALL, "TOP"), ("LEFTPADDING", *_ALL, 4), ("RIGHTPADDING", *_ALL, 2)]
    usual.append(("FONTNAME", *_ALL, text.CELL.fontName))  # or the file would name a font that it lacks
    widths = [WIDTH_PT * share / sum(shares) for share in shares]
    return platypus.LongTable(rows, widths, style=[*usual, *looks], hAlign="LEFT", **options)


def _start_pt(block: blocks.Block | None) -> float:
    """The room for as much of it as cannot be parted."""
    match block:
        case blocks.Listing():
            first_row = _listing(replace(block, rows=block.rows[:1], links=()))
            return max(LEAST_UNDER_HEADING_PT, _height_pt([first_row]))
        case blocks.Illustration():
            return _height_pt(_flowables(block))
        case blocks.Card():
            return _height_pt(_card(block)[0])
    return LEAST_UNDER_HEADING_PT


def _height_pt(parts: Sequence[Any]) -> float:
    page = Canvas(io.BytesIO())
    heights = (
        part.wrapOn(page, WIDTH_PT, A4[1])[1] + part.getSpaceBefore() + part.getSpaceAfter() for part in parts
    )
    return float(sum(heights))


def _flowables(block: blocks.Block) -> list[Any]:
    match block:
        case blocks.Heading():
            return [paragraph(block.text, text.HEADING)]
        case blocks.Words():
            return [paragraph(block.text, _TONES[block.tone]) if block.tone in _TONES else _set_off(block)]
        case blocks.Bullets():
            return [paragraph(line, text.BULLET, bullet="•") for line in block.lines]
        case blocks.KeyFigures():
            gaps = ("BACKGROUND", *_ALL, text.TINT), ("LINEAFTER", (0, 0), (-2, -1), 5, paint(PAPER))
            padding = (
                (f"{side}PADDING", *_ALL, 7 + 4 * (side == "LEFT")) for side in ("LEFT", "TOP", "BOTTOM")
            )
            return [_side_by_side(block.facts, text.FIGURE, *gaps, *padding)]
        case blocks.FactTable():
            rows = [
                [
                    paragraph(name, text.style(8.2, textColor=text.LABEL.textColor)),
                    paragraph(value, text.CELL),
                ]
                for name, value in block.facts
            ]
            return [table(rows, (3, 7), _RULED)]
        case blocks.Listing():
            return [_listing(block)]
        case blocks.Illustration():
            cell = [block.chart.drawing, paragraph(block.caption, text.ASIDE)]
            return [table([[cell]], [1], ("LEFTPADDING", *_ALL, 0), ("RIGHTPADDING", *_ALL, 0))]
        case blocks.Flicker():
            return []
        case blocks.Card():
            together, rest = _card(block)
            return [platypus.KeepTogether(together), *rest, platypus.Spacer(0, 12)]
        case blocks.SignOff():
            labels = [paragraph(name, text.LABEL) for name in ("Inspector", "Signature", "Date")]
            rows = [[paragraph(block.inspector), "", "", "", ""], [labels[0], "", labels[1], "", labels[2]]]
            lines = (("LINEBELOW", (column, 0), (column, 0), 0.6, paint(INK)) for column in (0, 2, 4))
            return [
                table(rows, (38, 3, 38, 3, 18), *lines, ("VALIGN", *_FIRST_ROW, "BOTTOM"), spaceBefore=28)
            ]


def _set_off(words: blocks.Words) -> Any:
    is_caution = words.tone == "caution"
    looks = [
        ("LINEBEFORE", *_ALL, 2, paint(ORANGE) if is_caution else text.ACCENT),
        ("LEFTPADDING", *_ALL, 9),
    ]
    tint = [("BACKGROUND", *_ALL, paint("#fdf6e3"))] if is_caution else []
    return table([[paragraph(words.text)]], [1], *looks, *tint, splitInRow=1, spaceBefore=4, spaceAfter=2)


def _side_by_side(facts: blocks.Facts, look: Any, *looks: Any) -> Any:
    cells = [[paragraph(name, text.LABEL), paragraph(value, look)] for name, value in facts]
    needs = [max(width_of(name, 7.5), width_of(value, look.fontSize, bold=True)) for name, value in facts]
    spare_pt = max(WIDTH_PT - sum(needs), 0) / len(needs)
    return table([cells], [need + spare_pt for need in needs], *looks, spaceBefore=3, spaceAfter=2)


def _listing(listing: blocks.Listing) -> Any:
    links = listing.links or [None] * len(listing.rows)
    rows = [[paragraph(heading, text.LABEL) for heading in listing.shares]]
    for (first, *others), link in zip(listing.rows, links, strict=True):
        rows.append([paragraph(first, text.CELL, link), *(paragraph(cell, text.CELL) for cell in others)])
    is_tall = any(len(cell) > 400 or cell.count("\n") > 20 for row in listing.rows for cell in row)
    looks = _RULED, ("BACKGROUND", *_FIRST_ROW, text.TINT)
    return table(
        rows,
        list(listing.shares.values()),
        *looks,
        repeatRows=1,
        splitInRow=is_tall,
        spaceBefore=2,
        spaceAfter=4,
    )


def _card(card: blocks.Card) -> tuple[list[Any], list[Any]]:
    """What stays on one page, and what may run on."""
    looks = (
        ("BACKGROUND", *_ALL, text.TINT),
        ("LINEABOVE", *_ALL, 0.8, paint(INK)),
        ("VALIGN", *_ALL, "MIDDLE"),
    )
    cells = [paragraph(card.title, text.STRONG), paragraph(card.tag, text.RIGHT)]
    head = table([cells], (4, 6), *looks, ("RIGHTPADDING", *_ALL, 5), spaceAfter=5)
    facts = _side_by_side(card.facts, text.style(8.8), ("LEFTPADDING", *_ALL, 0))
    parts = [platypus.flowables.AnchorFlowable(card.anchor), head, card.chart.drawing, facts]
    is_short = sum(len(getattr(extra, "text", "")) for extra in card.extras) < 1500
    extras = flowables(card.extras) if card.extras else []
    return (parts + extras, []) if is_short else (parts, extras)
