"""Labels in JSON: COCO, LabelMe, Label Studio, and labelImg's Create ML."""

import base64
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from crackfly.base.errors import CrackflyError
from crackfly.base.files import read_bytes
from crackfly.training.data.labels import run_lengths
from crackfly.training.data.labels.marks import (
    MALFORMED,
    MAX_SET_BYTES,
    ImageMarks,
    box_corners,
    ellipse,
    in_pieces,
    painted,
    region,
    turned,
    unreadable,
)
from crackfly.training.data.records import Region

Entry = dict[str, Any]
_BOOKKEEPING = {"image", "id", "annotator", "created_at", "updated_at"}


def read_json(path: Path) -> tuple[str, list[ImageMarks]] | None:
    """The layout's name and each image's marks, or None if this is some other JSON."""
    try:
        content = json.loads(read_bytes(path, MAX_SET_BYTES))
    except (ValueError, RecursionError) as error:
        raise CrackflyError(f"{path} is not valid JSON: {error}.") from error
    if not (found := _layout_of(content)):
        return None
    layout, read = found
    try:
        return layout, list(read(content))
    except MALFORMED as error:
        raise unreadable(path, layout, error) from error


def _layout_of(content: Any) -> tuple[str, Callable[[Any], Iterator[ImageMarks]]] | None:
    match content:
        case {"images": _, "annotations": [{"caption": _}, *_]}:
            return None
        case {"images": _, "annotations": _}:
            return "COCO", _coco
        case {"shapes": list()}:
            return "LabelMe", _labelme
        case [{"data": dict(), "annotations": list()} | {"annotation_id": _}, *_]:
            return "Label Studio", _label_studio
        case [{"image": str(), "annotations": list()}, *_]:
            return "Create ML", _create_ml
    return None


def _coco(content: Entry) -> Iterator[ImageMarks]:
    names = {category["id"]: category["name"] for category in content["categories"]}
    images = {
        image["id"]: ImageMarks(str(image["file_name"]), [], _size(image, "width", "height"))
        for image in content["images"]
    }
    for annotation in content["annotations"]:
        images[annotation["image_id"]].regions.extend(
            _coco_regions(annotation, names[annotation["category_id"]])
        )
    yield from images.values()


def _coco_regions(annotation: Entry, name: object) -> list[Region]:
    outline = annotation.get("segmentation")
    if isinstance(outline, dict):
        return painted(name, run_lengths.from_coco(outline))
    if isinstance(outline, list) and outline and all(len(polygon) >= 6 for polygon in outline):
        return in_pieces(name, outline)
    x, y, width, height = map(float, annotation["bbox"])
    return [region(name, "box", [x, y, x + width, y + height])]


def _labelme(content: Entry) -> Iterator[ImageMarks]:
    regions, has_points = [], False
    for shape in content["shapes"]:
        name, points = shape["label"], np.array(shape["points"], float)
        if name in ("__ignore__", "_background_"):  # LabelMe's own names for what is no object
            continue
        match shape.get("shape_type") or "polygon":
            case "rectangle" | "rotation" | "oriented_rectangle":
                regions.append(region(name, "box", points))
            case "polygon":
                regions.append(region(name, "polygon", points))
            case "line" | "linestrip":
                regions.append(region(name, "line", points))
            case "circle":
                regions.append(
                    region(name, "polygon", ellipse(points[0], np.hypot(*(points[1] - points[0]))))
                )
            case "mask":
                mask = cv2.imdecode(
                    np.frombuffer(base64.b64decode(shape["mask"]) or b" ", np.uint8), cv2.IMREAD_GRAYSCALE
                )
                if mask is None:
                    raise ValueError("a mask is damaged")
                regions += painted(name, mask, *points.min(axis=0).astype(int))
            case "point" | "points":
                has_points = True
            case other:
                raise ValueError(f"it has a shape of the unknown type '{other}'")
    tags = tuple(flag for flag, is_set in (content.get("flags") or {}).items() if is_set)
    yield ImageMarks(None, regions, _size(content, "imageWidth", "imageHeight"), tags, has_points)


def _label_studio(tasks: list[Entry]) -> Iterator[ImageMarks]:
    """Its full export and its short one. Places are percentages. A task that nobody finished is left out."""
    choice_key = _choice_key(tasks)
    for task in tasks:
        data = task.get("data", task)
        if "annotations" in task:
            finished = [each["result"] for each in task["annotations"] if not each.get("was_cancelled")]
            if not finished:
                continue
            values = [result | result["value"] for result in finished[-1] if "value" in result]
            tags = [choice for value in values for choice in value.get("choices", ())]
        else:
            lists = (entry for entry in task.values() if isinstance(entry, list))
            values = [each for entry in lists for each in entry if isinstance(each, dict)]
            chosen = task.get(choice_key, [])
            tags = [chosen] if isinstance(chosen, str) else chosen["choices"] if chosen else []
        image = data.get("image") or next(text for text in [*data.values(), ""] if isinstance(text, str))
        regions = [each for value in _one_for_each_place(values) for each in _label_studio_regions(value)]
        has_points = any("x" in value for value in values) and not regions
        yield ImageMarks(str(image), regions, (100, 100), tuple(map(str, tags)), has_points)


def _choice_key(tasks: list[Entry]) -> str:
    """The short export puts a picture's class under whatever name the project gave to the question."""
    entries = [(key, value) for task in tasks if "annotations" not in task for key, value in task.items()]
    keys = {key for key, value in entries if isinstance(value, str | dict) and "/" not in value}
    keys -= _BOOKKEEPING
    if "choice" in keys or not keys or any(isinstance(value, list) and value for _, value in entries):
        return "choice"
    if len(keys) > 1:
        raise ValueError(f"any of {', '.join(sorted(keys))} may hold the class; export it as full JSON")
    return keys.pop()


def _one_for_each_place(values: list[Entry]) -> list[Entry]:
    """A shape, its class and remarks on it may be separate results that repeat its place."""
    shapes: dict[str, Entry] = {}
    for value in values:
        place = str([value.get(key) for key in ("x", "y", "width", "height", "radiusX", "points", "rle")])
        shapes[place] = shapes.get(place, {}) | value
    return list(shapes.values())


def _label_studio_regions(value: Entry) -> list[Region]:
    if not value.keys() & {"points", "rle", "radiusX", "height"}:
        return []
    # A project for one kind of thing needs no class names.
    names = next((value[key] for key in value if key.endswith("labels") and value[key]), ["0"])
    if "points" in value:
        return [region(names[0], "polygon", value["points"])]
    size = np.array([value["original_width"], value["original_height"]])
    if "rle" in value:
        found = painted(names[0], run_lengths.from_brush(value["rle"], *size[::-1].tolist()))
    else:
        origin, is_box = size * (value["x"], value["y"]) / 100, "height" in value
        reach = (
            size * [value[key] for key in (("width", "height") if is_box else ("radiusX", "radiusY"))] / 100
        )
        points = box_corners(*origin, *(origin + reach)) if is_box else ellipse(origin, reach)
        found = [
            region(names[0], "box" if is_box else "polygon", turned(points, value.get("rotation", 0), origin))
        ]
    return [each.scaled(100 / size) for each in found]


def _create_ml(entries: list[Entry]) -> Iterator[ImageMarks]:
    for entry in entries:
        regions = []
        for thing in entry["annotations"]:
            x, y, width, height = (float(thing["coordinates"][key]) for key in ("x", "y", "width", "height"))
            regions.append(
                region(thing["label"], "box", [x - width / 2, y - height / 2, x + width / 2, y + height / 2])
            )
        yield ImageMarks(entry["image"], regions)


def _size(entry: Entry, width: str, height: str) -> tuple[float, float] | None:
    return (float(entry[width]), float(entry[height])) if entry.get(width) and entry.get(height) else None
