"""Lengths as people type them."""

import re

from crackfly.base.errors import CrackflyError

METRES_PER_UNIT = {"mm": 0.001, "cm": 0.01, "m": 1.0, "in": 0.0254, "ft": 0.3048}


def parse_length_m(text: str) -> float:
    """Metres from `13cm`, `8.2 mm`, `1,2m` or `5in`."""
    match = re.fullmatch(r"(\d+[.,]?\d*|\.\d+)\s*([a-z]+)", text.strip().lower())
    if not match or match[2] not in METRES_PER_UNIT:
        raise CrackflyError(f"'{text}' is not a length with its unit, such as 13cm, 8.2mm, 1.2m or 5in.")
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", match[1]):
        raise CrackflyError(f"The comma in '{text}' could mark decimals or thousands. Use a point, or none.")
    return float(match[1].replace(",", ".")) * METRES_PER_UNIT[match[2]]
