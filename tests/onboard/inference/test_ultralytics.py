"""Stand-ins with the layouts of Ultralytics's exports. Each boxes the dark pixels of its own input."""

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper, save

from crackfly.base.errors import CrackflyError
from crackfly.onboard.inference.two_stage import Classifier, Detector

WIDTH, HEIGHT = 96, 64
# From x0, y0, x1, y1 and 1, to the numbers of one candidate of class 1, with a score of 0.8.
CENTRED = [[0.5, 0, 0.5, 0, 0], [0, 0.5, 0, 0.5, 0], [-1, 0, 1, 0, 0], [0, -1, 0, 1, 0]]


def constants(*values):
    return [[0, 0, 0, 0, value] for value in values]


LAYOUTS = {
    "YOLOv8": (CENTRED + constants(0.1, 0.8), True, {}),
    "YOLOv8-seg": (CENTRED + constants(0.1, 0.8, 5, 5, 5), True, {"task": "segment"}),
    "YOLOv5": (CENTRED + constants(0.9, 0.1, 0.8 / 0.9), False, {}),
    "end to end": (np.eye(4, 5).tolist() + constants(0.8, 1), False, {"end2end": "True"}),
    "with NMS": (np.eye(4, 5).tolist() + constants(0.8, 1), False, {"args": "{'nms': True}"}),
}


def export(path, rows, by_column, metadata):
    down, across = np.indices((HEIGHT, WIDTH))
    candidates = 1 if "args" in metadata or "end2end" in metadata else 9
    values = {
        "level": 0.2,
        "edges": np.array([[WIDTH - across, HEIGHT - down, across + 1, down + 1, 1 + 0 * down]]),
        "signs": np.diag([-1, -1, 1, 1, 1]) + np.outer([0, 0, 0, 0, 1], [WIDTH, HEIGHT, 0, 0, 0]),
        "rows": np.transpose(rows),
        "copies": np.ones((1, candidates, 1)),
        "shapes": np.zeros((1, 3, 2, 2)),
    }
    nodes = [
        helper.make_node("ReduceMax", ["images"], ["grey"], axes=[1]),
        helper.make_node("Less", ["grey", "level"], ["is_dark"]),
        helper.make_node("Cast", ["is_dark"], ["dark"], to=TensorProto.FLOAT),
        helper.make_node("Mul", ["dark", "edges"], ["reached"]),
        helper.make_node("ReduceMax", ["reached"], ["furthest"], axes=[2, 3], keepdims=0),
        helper.make_node("MatMul", ["furthest", "signs"], ["box"]),
        helper.make_node("MatMul", ["box", "rows"], ["one"]),
        helper.make_node("Mul", ["one", "copies"], ["all"]),
        helper.make_node("Transpose", ["all"], ["output0"], perm=[0, 2, 1] if by_column else [0, 1, 2]),
        helper.make_node("Identity", ["shapes"], ["output1"]),
    ]
    shapes = {"images": [1, 3, HEIGHT, WIDTH], "output0": None, "output1": [1, 3, 2, 2]}
    first, *outputs = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, shapes[name]) for name in shapes
    )
    weights = [numpy_helper.from_array(np.array(value, np.float32), name) for name, value in values.items()]
    model = helper.make_model(
        helper.make_graph(nodes, "yolo", [first], outputs, weights),
        opset_imports=[helper.make_opsetid("", 17)],
        ir_version=8,
    )
    helper.set_model_props(model, {"names": "{0: 'spall', 1: 'crack'}"} | metadata)
    save(model, path)
    return path


@pytest.mark.parametrize("shape", [(128, 384), (256, 128)], ids=["wide", "tall"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_box_comes_back_to_its_place_in_the_image(tmp_path, layout, shape):
    detector, grey = Detector(export(tmp_path / "best.onnx", *LAYOUTS[layout])), np.full(shape, 150, np.uint8)
    grey[40:100, 20:80] = 0
    assert detector.card.classes == ("spall", "crack")
    assert detector(grey).tolist() == [pytest.approx([20, 40, 80, 100, 0.8, 1], abs=1e-4)]
    assert not len(detector(np.full(shape, 150, np.uint8)))


def test_what_cannot_run_is_named(tmp_path):
    rows, path = LAYOUTS["YOLOv8"][0], tmp_path / "best.onnx"
    with pytest.raises(CrackflyError, match="only on the ground, as --detector"):
        Classifier(export(path, rows, True, {}))
    for metadata, cause in (
        ({"task": "obb"}, "task 'obb'"),
        ({"names": "{0: 'a'}"}, "fits no YOLO of 1"),
        ({"names": "{0:"}, "damaged"),
    ):
        with pytest.raises(CrackflyError, match=cause):
            Detector(export(path, rows, True, metadata))(np.zeros((9, 9), np.uint8))
