"""The C sources of the deck's app. The compiler adds model.c and settings.c to them."""

from pathlib import Path

APP = Path(__file__).parent
SOURCES = APP / "src"
