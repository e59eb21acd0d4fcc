"""Labels in XML: Pascal VOC, as labelImg saves it, and CVAT's own."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, fromstring

from crackfly.base.errors import CrackflyError
from crackfly.base.files import read_bytes
from crackfly.training.data.labels.marks import (
    MALFORMED,
    MAX_SET_BYTES,
    ImageMarks,
    box_corners,
    ellipse,
    painted,
    region,
    turned,
    unreadable,
)
from crackfly.training.data.labels.run_lengths import from_runs
from crackfly.training.data.records import Region


def read_xml(path: Path) -> tuple[str, list[ImageMarks]] | None:
    """The layout's name and each image's marks, or None if this is some other XML."""
    try:
        root = fromstring(read_bytes(path, MAX_SET_BYTES // 5).strip())
    except (ParseError, LookupError, ValueError) as error:
        raise CrackflyError(f"{path} is not valid XML: {error}.") from error
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    if root.tag not in ("annotation", "annotations"):
        return None
    is_cvat = root.find("image") is not None or root.find("track") is not None
    layout, read = ("CVAT", _cvat) if is_cvat else ("Pascal VOC", _voc)
    try:
        return layout, list(read(root))
    except MALFORMED as error:
        raise unreadable(path, layout, error) from error


def _voc(root: Element) -> Iterator[ImageMarks]:
    def number(parent: Element, name: str) -> float:
        if not (text := parent.findtext(name, "").strip()):
            raise KeyError(name)
        return float(text.replace(",", "."))

    def marked(thing: Element) -> Region:
        name = thing.findtext("name")
        if points := thing.findall("polygon/pt"):  # CVAT's export as LabelMe
            corners = [number(point, axis) for point in points for axis in "xy"]
            return region(name, "box" if thing.findtext("type") == "bounding_box" else "polygon", corners)
        sides = ("xmin", "ymin", "xmax", "ymax")
        return region(name, "box", [number(thing, f"bndbox/{side}") for side in sides])

    regions = [marked(thing) for thing in root.findall("object") if thing.findtext("deleted") != "1"]
    size = (
        (number(root, "size/width"), number(root, "size/height")) if root.find("size") is not None else (0, 0)
    )
    yield ImageMarks(None, regions, size if all(size) else None)  # labelImg sometimes saves a size of 0


def _cvat(root: Element) -> Iterator[ImageMarks]:
    if root.find("track") is not None:
        raise ValueError("it holds the tracks of a video; export it as 'CVAT for images'")
    for image in root.findall("image"):
        regions = [each for shape in image for each in _cvat_regions(shape)]
        tags = tuple(tag.attrib["label"] for tag in image.findall("tag"))
        size = float(image.attrib["width"]), float(image.attrib["height"])
        has_points = any(shape.tag in ("points", "skeleton", "cuboid") for shape in image)
        yield ImageMarks(image.attrib["name"], regions, size, tags, has_points)


def _cvat_regions(shape: Element) -> list[Region]:
    def numbers(*keys: str) -> list[float]:
        return [float(word) for key in keys for word in re.split("[,;]", shape.attrib[key])]

    name, rotation_deg = shape.get("label"), float(shape.get("rotation", 0))
    match shape.tag:
        case "box":
            corners = box_corners(*numbers("xtl", "ytl", "xbr", "ybr"))
            return [region(name, "box", turned(corners, rotation_deg, corners.mean(axis=0)))]
        case "ellipse":
            centre = numbers("cx", "cy")
            return [
                region(name, "polygon", turned(ellipse(centre, numbers("rx", "ry")), rotation_deg, centre))
            ]
        case "polygon" | "polyline":
            return [region(name, "polygon" if shape.tag == "polygon" else "line", numbers("points"))]
        case "mask":
            rows, columns, *runs = map(int, numbers("height", "width", "rle"))
            return painted(name, from_runs(runs, rows, columns), *numbers("left", "top"))
    return []
