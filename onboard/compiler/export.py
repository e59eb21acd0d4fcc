"""Writing the app that Bitcraze's Docker image builds."""

import secrets
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from crackfly.base.errors import CrackflyError
from crackfly.base.files import refuse_to_overwrite, write_atomically
from crackfly.onboard import firmware
from crackfly.onboard.compiler import chip
from crackfly.onboard.compiler.c_source import DeckSettings, model_source, settings_source
from crackfly.onboard.compiler.program import Program, compile_models

DEFAULT_NETWORK = "crackfly"
EXAMPLES = "https://github.com/bitcraze/aideck-gap8-examples"
FLASH_IMAGE = "BUILD/GAP8_V2/GCC_RISCV_FREERTOS/target.board.devices.flash.img"
# The SDK's image tool needs this NumPy, which the Docker image lacks.
BUILD = "pip3 install numpy==1.22.3 && source /gap_sdk/configs/ai_deck.sh && make clean build image"


@dataclass(frozen=True)
class ExportedApp:
    folder: Path
    program: Program
    settings: DeckSettings

    def summary(self) -> dict[str, str | int]:
        return {
            "folder": str(self.folder),
            "image_bytes": self.program.image_bytes,
            "next": self.instructions(),
        }

    def instructions(self) -> str:
        return "\n".join(
            [
                f"The image takes at most {self.program.image_bytes:,} of {chip.IMAGE_LIMIT_BYTES:,} bytes.",
                "Build it, and flash it by radio with your own vehicle's address:",
                "",
                f"  cd {shlex.quote(str(self.folder))}",
                f"  git clone --depth 1 {EXAMPLES}",
                f'  docker run --rm -v "$PWD":/module bitcraze/aideck bash -c {shlex.quote(BUILD)}',
                f"  cfloader flash {FLASH_IMAGE} deck-bcAI:gap8-fw -w radio://0/80/2M/E7E7E7E7E7",
                "",
                self._wifi(),
            ]
        )

    def _wifi(self) -> str:
        network, password = self.settings.network, self.settings.password
        if not network:
            return "Wi-Fi is left to the vehicle's firmware."
        if self.settings.access_point:
            return f"Then join the network {network} with the password {password}, and use --deck 192.168.4.1"
        return f"The deck will join {network}, and print its address on the vehicle's console."


def choose_settings(
    access_point: str | None = None,
    join: str | None = None,
    password: str | None = None,
    vehicle_wifi: bool = False,
    results_only: bool = False,
) -> DeckSettings:
    """By default the deck opens a network with a new password, since whoever joins can steer the vehicle."""
    if (access_point is not None) + (join is not None) + vehicle_wifi > 1:
        raise CrackflyError("Choose one of --access-point, --join and --vehicle-wifi.")
    if vehicle_wifi:
        return DeckSettings(images=not results_only)
    network = next((name for name in (join, access_point) if name is not None), DEFAULT_NETWORK)
    if join is not None and password is None:
        raise CrackflyError(f"Give the password of {join} with --password, or --password '' if it has none.")
    password = secrets.token_hex(6) if password is None else password
    # The ESP32 keeps each in a buffer of 50 bytes, and Wi-Fi allows 32 for a name.
    if not (network.isprintable() and 1 <= len(network.encode()) <= 32):
        raise CrackflyError("A network's name has 1 to 32 bytes of text.")
    if not (password.isprintable() and (8 <= len(password.encode()) <= 48 or (join and not password))):
        raise CrackflyError("The deck takes a password of 8 to 48 bytes of text.")
    return DeckSettings(network, password, access_point=join is None, images=not results_only)


def export_app(
    folder: Path, settings: DeckSettings, classifier: Path | None = None, detector: Path | None = None
) -> ExportedApp:
    refuse_to_overwrite(folder)
    app = ExportedApp(folder, compile_models(classifier, detector), settings)
    shutil.copytree(firmware.SOURCES, folder / "src", copy_function=shutil.copyfile)
    shutil.copyfile(firmware.APP / "Makefile", folder / "Makefile")
    write_atomically(folder / "src" / "model.c", model_source(app.program))
    write_atomically(folder / "src" / "settings.c", settings_source(settings))
    write_atomically(folder / "README.txt", app.instructions() + "\n")
    return app
