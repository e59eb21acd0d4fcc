"""Writing the app that Bitcraze's out-of-tree build compiles into the vehicle's firmware."""

import shlex
import shutil
from pathlib import Path

from crackfly.base.files import refuse_to_overwrite, write_atomically
from crackfly.onboard import controller

FIRMWARE = "https://github.com/bitcraze/crazyflie-firmware"


def export_controller_app(folder: Path) -> str:
    """Returns how to build and flash it."""
    refuse_to_overwrite(folder)
    shutil.copytree(controller.SOURCES, folder / "src", copy_function=shutil.copyfile)
    for name in ("Makefile", "Kbuild", "app-config"):
        shutil.copyfile(controller.APP / name, folder / name)
    instructions = "\n".join(
        [
            "Build it with gcc-arm-none-eabi, and flash it by radio with your own vehicle's address:",
            "",
            f"  cd {shlex.quote(str(folder))}",
            f"  git clone --recursive --branch 2026.08 {FIRMWARE} ../crazyflie-firmware",
            "  make",
            "  cfloader flash build/cf2.bin stm32-fw -w radio://0/80/2M/E7E7E7E7E7",
            "",
            "`crackfly doctor` then reports the app, and `crackfly fly` sets it up for each flight.",
        ]
    )
    write_atomically(folder / "README.txt", instructions + "\n")
    return instructions
