"""Detectors that Ultralytics exported to ONNX: their metadata, input and output. They run on the ground."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
import onnxruntime

from crackfly.base.arrays import Floats, Grey
from crackfly.base.errors import CrackflyError
from crackfly.onboard.inference.boxes import suppress
from crackfly.onboard.inference.card import ModelCard
from crackfly.onboard.inference.levels import fit

# As Ultralytics predicts by default.
THRESHOLD, MAX_OVERLAP, MAX_BOXES, PADDING_LEVEL = 0.25, 0.7, 300, 114
MAX_CANDIDATES = 2000
_MAX_SIDE_PX = 4096


@dataclass(frozen=True)
class UltralyticsDetector:
    session: onnxruntime.InferenceSession
    card: ModelCard
    path: Path
    extra_rows: int  # after the classes: a segmenting model's mask weights
    suppresses: bool  # it gives finished boxes, as YOLO26 and exports with nms=True do

    @classmethod
    def opened(cls, session: onnxruntime.InferenceSession, path: Path) -> Self:
        metadata = session.get_modelmeta().custom_metadata_map
        if (task := metadata.get("task", "detect")) not in ("detect", "segment"):
            raise CrackflyError(
                f"{path} was exported for the task '{task}'. Export a detect or segment model."
            )
        try:
            names, sides = _literal(metadata, "names"), session.get_inputs()[0].shape[2:]
            classes = tuple(str(names[number]) for number in range(len(names)))
            height, width = (
                sides
                if all(isinstance(side, int) for side in sides)
                else _literal(metadata, "imgsz", "640, 640")
            )
            if not (classes and 0 < min(width, height) <= max(width, height) <= _MAX_SIDE_PX):
                raise ValueError(metadata)
            suppresses = _literal(metadata, "end2end", "False") or _literal(metadata, "args", "{}").get("nms")
            extra_rows = int(session.get_outputs()[1].shape[1]) if task == "segment" else 0
        except (ValueError, SyntaxError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise CrackflyError(f"{path} has damaged metadata. Export it again with Ultralytics.") from error
        card = ModelCard(
            "detector",
            "ultralytics",
            ("crack",) if [name.lower() for name in classes] in (["crack"], ["cracks"]) else classes,
            (width, height),
            THRESHOLD,
            max_overlap=MAX_OVERLAP,
            max_contained=1.0,
            max_boxes=MAX_BOXES,
        )
        return cls(session, card, path, extra_rows, bool(suppresses))

    def __call__(self, grey: Grey, threshold: float) -> Floats:
        """Rows of x0, y0, x1, y1, score and class, best first, in the image's pixels."""
        sides, room = np.array(grey.shape[::-1]), np.array(self.card.input_size)
        fitted = np.maximum(np.rint(sides * (room / sides).min()), 1).astype(int)
        (left, top), (right, bottom) = (room - fitted) // 2, (room - fitted + 1) // 2
        padded = cv2.copyMakeBorder(
            fit(grey, (fitted[0], fitted[1])),
            top,
            bottom,
            left,
            right,
            cv2.BORDER_CONSTANT,
            value=PADDING_LEVEL,
        )
        rows = self._rows(self._run(padded))
        rows = rows[rows[:, 4] >= threshold]
        rows[:, :4] = ((rows[:, :4] - (left, top) * 2) * np.tile(sides / fitted, 2)).clip(
            0, np.tile(sides, 2)
        )
        return suppress(rows, self.card, MAX_CANDIDATES)

    def _run(self, padded: Grey) -> Floats:
        wanted = self.session.get_inputs()[0]
        batch, channels = (
            side if isinstance(side, int) else usual
            for side, usual in zip(wanted.shape, (1, 3), strict=False)
        )
        levels = (padded / np.float32(255)).astype(np.float16 if "float16" in wanted.type else np.float32)
        try:
            outputs = self.session.run(None, {wanted.name: np.tile(levels, (batch, channels, 1, 1))})
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise CrackflyError(f"{self.path} does not take an image as Ultralytics's exports do.") from error
        return np.asarray(outputs[0][0], float)

    def _rows(self, output: Floats) -> Floats:
        classes = len(self.card.classes)
        table = output[..., : output.shape[-1] - self.extra_rows]
        if output.ndim == 2 and self.suppresses and table.shape[1] == 6:
            return np.array(table[(table[:, 5] >= 0) & (table[:, 5] < classes)])
        if output.ndim == 2 and len(output) == 4 + classes + self.extra_rows:
            shapes, scores = output[:4].T, output[4 : 4 + classes].T
        elif output.ndim == 2 and table.shape[1] == 5 + classes:  # YOLOv5 scores being an object apart
            shapes, scores = table[:, :4], table[:, 4:5] * table[:, 5:]
        else:
            raise CrackflyError(
                f"{self.path} gives an output of {output.shape}, which fits no YOLO of {classes} classes."
            )
        centres, halves = shapes[:, :2], shapes[:, 2:] / 2
        return np.column_stack(
            [centres - halves, centres + halves, scores.max(axis=1), scores.argmax(axis=1)]
        )


def _literal(metadata: Mapping[str, str], key: str, default: str = "") -> Any:
    return ast.literal_eval(metadata.get(key, default))
