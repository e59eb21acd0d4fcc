"""The two int8 networks that ship for the deck."""

from pathlib import Path

from crackfly.onboard.inference.card import ModelCard

CLASSIFIER = Path(__file__).with_name("classifier.onnx")
DETECTOR = Path(__file__).with_name("detector.onnx")
BUILT_LINE_CLASS = "built line"  # the shipped segmenter's second class: joints, cables and drawn lines


def float_twin(path: Path) -> Path:
    """Where training leaves the float network that an int8 one was made from."""
    return path.with_suffix(".float.onnx")


def is_gated(own_classifier: Path | None, classifier: ModelCard, detector: ModelCard) -> bool:
    """The shipped gate knows cracks alone, so it must not hide a detector's other classes."""
    return own_classifier is not None or detector.classes == classifier.classes
