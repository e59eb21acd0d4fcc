"""The optional app for the flight controller, which lands the vehicle when the ground cannot."""

from pathlib import Path

APP = Path(__file__).parent
SOURCES = APP / "src"
