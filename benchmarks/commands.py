"""Time and peak memory of every command, on a usual input and on one ten times as large."""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

CRACKFLY = [sys.executable, "-m", "crackfly.groundstation.cli"]
SIM_SPEED = 4

# The command, and its usual input. `{n}` is 1 or 10, and a command without it runs once.
COMMANDS = [
    ("--help", ""),
    ("demo -o demo", "2.2 m² with close-ups"),
    ("chessboard", ""),
    ("calibrate views-{n} -o camera-{n}.yaml", "20 views"),
    ("plan --wall room-{n}.yaml -o plan-{n}.yaml", "4 m²"),
    ("trial --simulate 1mm -o trial", "5 distances"),
    ("doctor {sim}", f"simulator at {SIM_SPEED} times real time"),
    ("map wall-{n}", "3 m² from 30 cm"),
    ("export wall-{n}", "that map, in all formats"),
    ("compare wall-{n} wall-{n}", "that map, with itself"),
    ("detect frames-{n}", "100 frames"),
    ("detect photo-{n}.jpg --masks masks-{n}", "2 million pixels"),
    ("track frames-{n}", "100 frames"),
    ("evaluate labelled-{n} --part all", "40 images with masks"),
    ("train segmenter labelled-{n} --steps 20 -o model-{n}", "those images, 20 steps"),
    ("firmware export app", ""),
    ("firmware profile", ""),
    ("firmware verify", ""),
]


def measure(arguments: list[str], folder: Path) -> str:
    began_s = time.perf_counter()
    with tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(
            [*CRACKFLY, *arguments], cwd=folder, stdout=subprocess.DEVNULL, stderr=errors
        )
        _, status, usage = os.wait4(process.pid, 0)
        elapsed_s, process.returncode = time.perf_counter() - began_s, status
        if status:
            errors.seek(0)
            sys.exit(f"crackfly {' '.join(arguments)} failed: {errors.read().decode()}")
    return f"{elapsed_s:.2f} s, {usage.ru_maxrss / 1024:.0f} MB"


@contextmanager
def served_simulator() -> Iterator[str]:
    """Yields the options that reach it."""
    command = [*CRACKFLY, "sim", "--port", "0", "--deck-port", "0", "--speed", str(SIM_SPEED)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as simulator:
        assert simulator.stdout is not None
        try:
            yield simulator.stdout.readline().removeprefix("ready:")
        finally:
            simulator.send_signal(signal.SIGTERM)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-window", action="store_true", help="leave out the window's actions")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # In a process of its own, since a child's peak memory starts from its parent's.
        subprocess.run([sys.executable, "-m", "benchmarks.command_inputs", folder], check=True)
        print("| Command | Usual input | Usual | Ten times as large |\n|---|---|---|---|")
        for command, usual in COMMANDS:
            if "{sim}" in command:
                with served_simulator() as addresses:
                    figures = [measure(command.format(sim=addresses).split(), folder)]
            else:
                sizes = (1, 10) if "{n}" in command else (1,)
                figures = [measure(command.format(n=n).split(), folder) for n in sizes]
            words = command.split()
            shown = words[: 1 + (words[0] == "firmware")] + ["--masks"] * ("--masks" in words)
            print(f"| `{' '.join(shown)}` | {usual} | {figures[0]} | {''.join(figures[1:])} |", flush=True)
    if not arguments.no_window:
        print(flush=True)
        subprocess.run([sys.executable, "-m", "benchmarks.window"], check=True)


if __name__ == "__main__":
    main()
