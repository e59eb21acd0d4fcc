"""The two int8 networks that ship for the deck."""

from pathlib import Path

CLASSIFIER = Path(__file__).with_name("classifier.onnx")
DETECTOR = Path(__file__).with_name("detector.onnx")


def float_twin(path: Path) -> Path:
    """Where training leaves the float network that an int8 one was made from."""
    return path.with_suffix(".float.onnx")
