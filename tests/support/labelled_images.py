"""Small pictures of walls with known cracks, and data sets made of them in each layout."""

import json

import cv2
import numpy as np

from crackfly.base.images import write_image
from crackfly.sim.walls.cracks import wandering_path
from crackfly.sim.walls.strokes import ink, segments_of


def wall(seed, shape=(244, 324), crack=None, width=2.5):
    """`crack` is x, y, heading and length. Gives the picture and the crack's mask."""
    rng = np.random.default_rng(seed)
    grain = cv2.GaussianBlur(rng.standard_normal(shape, np.float32), (0, 0), 1)
    covered = np.zeros(shape, np.float32)
    if crack:
        covered = ink(shape, segments_of([wandering_path(rng, crack[:2], *crack[2:], width)]))
    return ((140 + 12 * grain) * (1 - 0.8 * covered)).astype(np.uint8), covered > 0.15


def box_of(mask):
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return np.array([x, y, x + width, y + height], float)


def write_set(folder, layout, count=10, shape=(96, 128)):
    """Every other image is cracked. Gives each cracked image's box, by its stem."""
    boxes, size = {}, np.array(shape[::-1] * 2)
    coco = {"images": [], "annotations": [], "categories": [{"id": 7, "name": "Crack"}]}
    for number in range(count):
        stem, cracked = f"wall{number}", number % 2 == 0
        grey, mask = wall(number, shape, (15, 30 + number % 20, 0.3, 90) if cracked else None)
        home = ("Positive" if cracked else "Negative") if layout == "class folders" else "images"
        write_image(folder / home / f"{stem}.png", grey)
        coco["images"].append(
            {"id": number, "file_name": f"{stem}.png", "width": shape[1], "height": shape[0]}
        )
        if layout == "masks":
            write_image(folder / "masks" / f"{stem}.png", mask * np.uint8(255))
        if not cracked:
            continue
        box = boxes[stem] = box_of(mask)
        centred = np.array([*(box[:2] + box[2:]) / 2, *(box[2:] - box[:2])])
        coco["annotations"].append({"image_id": number, "category_id": 7, "bbox": [*box[:2], *centred[2:]]})
        if layout == "YOLO":
            write_text(folder / "labels" / f"{stem}.txt", "0 " + " ".join(map(str, centred / size)))
        if layout == "Pascal VOC":
            write_text(folder / "Annotations" / f"{stem}.xml", voc("crack", box, shape))
    if layout == "COCO":
        write_text(folder / "annotations.json", json.dumps(coco))
    return boxes


def voc(name, box, shape):
    sides = "".join(
        f"<{key}>{value}</{key}>" for key, value in zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True)
    )
    size = f"<size><width>{shape[1]}</width><height>{shape[0]}</height></size>"
    return f"<annotation>{size}<object><name>{name}</name><bndbox>{sides}</bndbox></object></annotation>"


def write_text(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
