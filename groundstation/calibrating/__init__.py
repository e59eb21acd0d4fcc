"""Calibration from the deck's stream, and the distance trial."""
