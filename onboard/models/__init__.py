"""The two int8 networks that ship for the deck."""

from pathlib import Path

CLASSIFIER = Path(__file__).with_name("classifier.onnx")
DETECTOR = Path(__file__).with_name("detector.onnx")
BUILT_LINE_CLASS = "built line"  # the shipped segmenter's second class: joints, cables and drawn lines


def float_twin(path: Path) -> Path:
    """Where training leaves the float network that an int8 one was made from."""
    return path.with_suffix(".float.onnx")
