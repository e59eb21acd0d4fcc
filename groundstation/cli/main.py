"""Gathers the commands, and turns every expected failure into one line and exit 1."""

import os
import sys
from typing import Annotated

import typer

from crackfly.base.errors import CrackflyError
from crackfly.groundstation.cli.commands import (
    calibrate,
    changes,
    chessboard,
    demo,
    firmware,
    fly,
    gui,
    models,
    naming,
    photographs,
    plan,
    results,
    sim,
    track,
    trial,
)

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
# In the order of the job, which `--help` follows.
for module in (
    demo,
    gui,
    sim,
    chessboard,
    calibrate,
    plan,
    trial,
    fly,
    photographs,
    results,
    changes,
    models,
    track,
    naming,
    firmware,
):
    app.add_typer(module.commands)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"crackfly {version('crackfly')}")
        raise typer.Exit


@app.callback()
def _crackfly(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Inspect walls with a Crazyflie and get a measured crack map. Start with: crackfly demo"""


def main() -> None:
    # Our matrices are small, and OpenBLAS's idle threads spin on the cores that our own threads need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app(prog_name="crackfly")
    except CrackflyError as error:
        sys.exit(f"crackfly: {error}")
    except OSError as error:
        sys.exit(f"crackfly: {error.strerror or error}" + (f": {error.filename}" if error.filename else ""))
    except ImportError as error:
        advice = _installation_advice(error)
        if advice is None:
            raise
        sys.exit(f"crackfly: {advice}")


def _installation_advice(error: ImportError) -> str | None:
    if ".so" in str(error) and "cannot open shared object" in str(error):
        library = str(error).split(":")[0]
        return f"{library} is missing. On Debian or Ubuntu: sudo apt install libgl1 libglib2.0-0 libegl1"
    if error.name in ("torch", "safetensors", "onnx", "ziglang"):
        for_the_deck = error.name == "onnx" and {"firmware", "--firmware"} & set(sys.argv)
        extra = "firmware" if for_the_deck or error.name == "ziglang" else "train"
        return f"This needs {error.name}. In crackfly's folder, run: pip install '.[{extra}]'"
    return None
