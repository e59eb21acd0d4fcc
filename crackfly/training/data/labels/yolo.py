"""YOLO's text files."""

import re
from collections.abc import Sequence
from pathlib import Path

from crackfly.base.errors import CrackflyError
from crackfly.training.data.labels.lists import read_lines
from crackfly.training.data.labels.marks import MAX_CLASSES, ImageMarks, region
from crackfly.training.data.labels.placing import SLACK


def read_yolo(path: Path, names: Sequence[str] | None) -> ImageMarks:
    """Without names, a class is called by its number."""
    regions = []
    for number, line in read_lines(path):
        where = f"{path}, line {number}"
        # A comma is a decimal mark where spaces alone part the numbers, and a separator otherwise.
        decimal_commas = re.fullmatch(r"\d+([\s;]+\d+(,\d+)?)+", line)
        words = re.split(r"[\s,;]+", (line.replace(",", ".") if decimal_commas else line).rstrip(",;"))
        try:
            label, *values = (float(word) for word in words)
        except ValueError:
            raise CrackflyError(f"{where} should hold only numbers: class x y width height.") from None
        if not label.is_integer() or not 0 <= label < (len(names) if names else MAX_CLASSES):
            known = f"the names list {len(names)} classes" if names else f"the limit is {MAX_CLASSES} classes"
            raise CrackflyError(f"{where} has class {label:g}, but {known}, counted from 0.")
        if len(values) == 4:
            x, y, width, height = values
            values = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
        elif len(values) < 6 or len(values) % 2:
            raise CrackflyError(f"{where} should hold a class, then a box's 4 numbers or a polygon's pairs.")
        if not all(-SLACK < value < 1 + SLACK for value in values):
            raise CrackflyError(
                f"{where}: an object lies outside the image, or lacks a number. "
                "YOLO's numbers are shares of the image, from 0 to 1."
            )
        name = (names[int(label)].strip() if names else "") or f"{label:.0f}"
        regions.append(region(name, "box" if len(values) == 4 else "polygon", values))
    return ImageMarks(None, regions, (1, 1))
