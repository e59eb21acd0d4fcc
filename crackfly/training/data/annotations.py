"""YOLO text, Pascal VOC and COCO files, as regions."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import ArrayLike

from crackfly.base.errors import CrackflyError
from crackfly.base.files import read_bytes
from crackfly.training.data.records import Region

MAX_LABEL_BYTES = 5_000_000
MAX_COCO_BYTES = 500_000_000
MAX_CLASSES = 200
MAX_REGIONS = 1000  # in one image
_SLACK = 0.1  # labelling tools let shapes hang a little over the image's edge


def read_lines(path: Path) -> list[tuple[int, str]]:
    """Numbered lines, without empty ones and comments."""
    try:
        text = read_bytes(path, MAX_LABEL_BYTES).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise CrackflyError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    lines = enumerate((line.strip() for line in text.splitlines()), 1)
    return [(number, line) for number, line in lines if line and not line.startswith("#")]


def read_yolo(path: Path, names: Sequence[str] | None) -> tuple[Region, ...]:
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
        advice = " YOLO's numbers are shares of the image, from 0 to 1."
        regions.append(_region(names[int(label)] if names else f"{label:.0f}", values, (1, 1), where, advice))
    return limited(regions, path)


def read_voc(path: Path) -> tuple[Region, ...]:
    try:
        root = ElementTree.fromstring(read_bytes(path, MAX_LABEL_BYTES).strip())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise CrackflyError(f"{path} is not valid XML: {error}.") from error

    def number(parent: ElementTree.Element, name: str) -> float:
        try:
            return float(parent.findtext(name, "").replace(",", "."))
        except ValueError:
            raise CrackflyError(f"{path} lacks a number at {name}, which Pascal VOC requires.") from None

    size = number(root, "size/width"), number(root, "size/height")
    regions = []
    for thing in root.findall("object"):
        corners = [number(thing, f"bndbox/{name}") for name in ("xmin", "ymin", "xmax", "ymax")]
        regions.append(_region(thing.findtext("name", ""), corners, size, str(path)))
    return limited(regions, path)


def read_coco(path: Path) -> dict[str, tuple[Region, ...]] | None:
    """Regions by each image's file name, or None if this is some other JSON."""
    try:
        content = json.loads(read_bytes(path, MAX_COCO_BYTES))
    except (ValueError, RecursionError) as error:
        raise CrackflyError(f"{path} is not valid JSON: {error}.") from error
    if not isinstance(content, dict) or not {"images", "annotations"} <= content.keys():
        return None
    try:
        names = {category["id"]: category["name"] for category in content["categories"]}
        images = {image["id"]: image for image in content["images"]}
        regions: dict[Any, list[Region]] = {key: [] for key in images}
        for annotation in content["annotations"]:
            image = images[annotation["image_id"]]
            size, where = (image["width"], image["height"]), f"{path}, image {image['file_name']}"
            name = "" if (given := names[annotation["category_id"]]) is None else str(given)
            regions[image["id"]] += (_region(name, values, size, where) for values in _outlines(annotation))
        return {str(images[key]["file_name"]): limited(found, path) for key, found in regions.items()}
    except KeyError as error:
        raise CrackflyError(
            f"{path} is not complete COCO: it refers to {error}, which is missing."
        ) from error
    except (TypeError, ValueError, AttributeError, OverflowError) as error:
        raise CrackflyError(f"{path} is not in COCO's layout: {error}.") from error


def limited(regions: list[Region], path: Path) -> tuple[Region, ...]:
    if len(regions) > MAX_REGIONS:
        raise CrackflyError(f"{path} gives one image more than the limit of {MAX_REGIONS} objects.")
    return tuple(regions)


def _outlines(annotation: dict[str, Any]) -> Iterator[ArrayLike]:
    """Its polygons if it has any, and else its box. Run-length masks count as their boxes."""
    polygons = annotation.get("segmentation")
    if isinstance(polygons, list) and polygons and all(len(polygon) >= 6 for polygon in polygons):
        yield from polygons
    else:
        x, y, width, height = (float(value) for value in annotation["bbox"])
        yield [x, y, x + width, y + height]


def _region(name: str, values: ArrayLike, size: tuple[float, float], where: str, advice: str = "") -> Region:
    if not name.strip():
        raise CrackflyError(f"{where}: an object has no class name.")
    with np.errstate(all="ignore"):
        corners = np.array(values, float).reshape(-1, 2) / np.array(size, float)
    if not ((corners > -_SLACK) & (corners < 1 + _SLACK)).all():
        raise CrackflyError(f"{where}: an object lies outside the image, or lacks a number.{advice}")
    return Region(" ".join(name.split()), np.sort(corners, axis=0) if len(corners) == 2 else corners)
