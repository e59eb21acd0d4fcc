"""The apps for the deck and the flight controller. Checking and timing need the extra `firmware`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from crackfly.api.paths import File, listed_paths, optional_path
from crackfly.onboard.compiler.export import ExportedApp, choose_settings, export_app
from crackfly.onboard.controller import export as controller_export
from crackfly.onboard.emulation.verify import Verification
from crackfly.sim import deck_trials
from crackfly.sim.emulated_deck import EmulatedDeck


def export_firmware(
    folder: File,
    *,
    classifier: File | None = None,
    detector: File | None = None,
    access_point: str | None = None,
    join: str | None = None,
    password: str | None = None,
    vehicle_wifi: bool = False,
    results_only: bool = False,
) -> ExportedApp:
    """Writes the deck's app. Its `instructions()` say how to build and flash it."""
    settings = choose_settings(access_point, join, password, vehicle_wifi, results_only)
    return export_app(Path(folder), settings, optional_path(classifier), optional_path(detector))


def export_controller_app(folder: File) -> str:
    """Writes the flight controller's app, and returns how to build and flash it."""
    return controller_export.export_controller_app(Path(folder))


def verify_firmware(
    images: File | Iterable[File] = (),
    *,
    classifier: File | None = None,
    detector: File | None = None,
    emulate: int = 4,
    random_networks: int = 16,
) -> Verification:
    """On files or folders, or else on sample photographs. Raises if the app must not be flashed."""
    models = optional_path(classifier), optional_path(detector)
    result = deck_trials.verify_on(listed_paths(images), *models, emulate, random_networks)
    result.raise_if_failed()
    return result


def profile_firmware(*, classifier: File | None = None, detector: File | None = None) -> dict[str, Any]:
    """What `crackfly firmware profile --json` prints."""
    return deck_trials.profile_on_sample(optional_path(classifier), optional_path(detector)).summary()


def emulated_deck(*, classifier: File | None = None, detector: File | None = None) -> EmulatedDeck:
    """The deck's app, for `Simulation(..., firmware=...)`."""
    return EmulatedDeck(optional_path(classifier), optional_path(detector))
