"""The crack map as a CAD drawing in millimetres: x is u, y is v, and each width class has a layer."""

import io
import re

import cv2
import numpy as np
from ezdxf import filemanagement, units, zoom
from ezdxf.colors import RGB
from ezdxf.layouts.layout import Modelspace

from crackfly.groundstation.mapping.result.crack_map import CrackMap
from crackfly.groundstation.mapping.result.severity import find_scheme
from crackfly.groundstation.mapping.result.wording import mean_width, verdict
from crackfly.groundstation.reports.palette import DEFECT, NOT_SEEN, NOT_WALL, width_colour
from crackfly.groundstation.reports.phrases import review_state


def dxf_drawing(saved: CrackMap) -> bytes:
    register, scheme = saved.register, find_scheme(saved.register.severity_scheme)
    drawing = filemanagement.new("R2010", units=units.MM)
    for name, width_mm in zip(scheme.classes, (*scheme.limits_mm, 50), strict=True):
        drawing.layers.add(_class_layer(name)).rgb = RGB(*width_colour(width_mm))
    drawing.layers.add("NOT_SEEN").rgb = RGB(*NOT_SEEN)
    drawing.layers.add("NOT_WALL").rgb = RGB(*NOT_WALL)
    drawing.layers.add("DEFECTS").rgb = RGB(*DEFECT)
    for name in ("WALL", "LABELS"):
        drawing.layers.add(name)

    space, (width, height) = drawing.modelspace(), register.wall_size_mm
    text_mm = max(width, height) / 120
    space.add_lwpolyline(
        [(0, 0), (width, 0), (width, height), (0, height)], close=True, dxfattribs={"layer": "WALL"}
    )
    captions = (
        f"{register.wall_name} {register.notice}",
        f"Millimetres; x is {register.axes}.",
        verdict(register),
    )
    for line, caption in enumerate(captions, start=1):
        _label(space, caption, (0, -2 * line * text_mm), text_mm)
    for crack in register.cracks:
        # A crack between two classes goes on the layer of its likeliest width.
        layer = _class_layer(
            crack.severity if crack.severity in scheme.classes else scheme.classify(crack.width_max_mm)
        )
        for path in crack.paths:
            ends = zip(path, [*path[1:], path[-1]], strict=True)
            points = [(u, v, width_mm, following[2]) for (u, v, width_mm), following in ends]
            space.add_lwpolyline(points, format="xyse", dxfattribs={"layer": layer})
        label = f"{crack.id}: {crack.kind}, {mean_width(crack)}, {review_state(crack)}. {crack.note}"
        _label(space, label, crack.widest_at_mm, text_mm)
    for layer, areas in (("NOT_WALL", register.not_wall), ("DEFECTS", register.defects)):
        for area in areas:
            space.add_lwpolyline(area.outline_mm, close=True, dxfattribs={"layer": layer})
            _label(space, area.name, area.outline_mm[0], text_mm)
    _outline_unseen(space, saved)
    zoom.window(space, (0, -8 * text_mm), (width, height))

    output = io.StringIO()
    drawing.write(output)
    return drawing.encode(output.getvalue())


def _class_layer(severity: str) -> str:
    return "CRACKS_" + re.sub(r"\W+", "_", severity).upper()


def _label(space: Modelspace, text: str, place_mm: tuple[float, float], height_mm: float) -> None:
    """CAD programs read %%, %<, ^ and \\U+ as codes, and a line break as the end of the value."""
    inert = re.sub(r"(%(?=[%<])|\\(?=[UuMm]\+))", r"\1 ", " ".join(text.split())).replace("^", "^ ")
    space.add_text(inert, height=height_mm, dxfattribs={"layer": "LABELS", "insert": place_mm})


def _outline_unseen(space: Modelspace, saved: CrackMap) -> None:
    unseen = (saved.coverage[::-1] < 255).astype(np.uint8)
    for contour in cv2.findContours(unseen, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        corners = (cv2.approxPolyDP(contour, 1.0, True).reshape(-1, 2) + 0.5) * saved.register.mm_per_px
        if len(corners) > 1:
            space.add_lwpolyline(corners.tolist(), close=True, dxfattribs={"layer": "NOT_SEEN"})
