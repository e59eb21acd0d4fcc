"""The two int8 networks that ship for the deck."""

from pathlib import Path

CLASSIFIER = Path(__file__).with_name("classifier.onnx")
DETECTOR = Path(__file__).with_name("detector.onnx")
