"""The terminal during a flight: the checks, the question, notices, and the keys."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from crackfly.base.errors import CrackflyError
from crackfly.base.progress import Progress
from crackfly.groundstation.cli.terminal import progress_bar, warn
from crackfly.groundstation.flight.watching import Check, Controls, Observer

KEYS = "Ctrl-C lands. Type p to pause, r to resume, or stop to CUT THE MOTORS, then Enter."


def check_lines(checks: list[Check]) -> str:
    marks = {"ok": "ok", "warning": "WARNING", "failed": "FAILED"}
    return "\n".join(f"{marks[check.verdict]:8}{check.name:17}{check.finding}" for check in checks)


class Cockpit(Observer):
    def __init__(self, controls: Controls, asks: bool) -> None:
        self._controls, self._asks = controls, asks
        self.is_cleared = False
        self._in_flight = ExitStack()

    def checked(self, checks: list[Check]) -> None:
        # A single failure is the one line that the command ends with.
        if [check.verdict for check in checks].count("failed") != 1:
            warn(check_lines(checks))

    def confirm(self, question: str) -> bool:
        if self._asks:
            print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
            if not (answer := sys.stdin.readline()):
                raise CrackflyError("Nobody answered. Add --yes to take off without being asked.")
            if answer.strip().lower() not in ("y", "yes"):
                return False
        self._take_keys()
        self.is_cleared = True
        return True

    def notice(self, message: str) -> None:
        with suppress(OSError):  # a closed terminal must not matter
            warn(message)

    @contextmanager
    def progress_bar(self) -> Iterator[Progress]:
        """Spans the flight. The bar waits until the question is answered, since it would draw over it."""
        bars: list[Progress] = []
        with self._in_flight as stack:

            def progress(stage: str, done: float) -> None:
                if self.is_cleared:
                    bars[:] = bars or [stack.enter_context(progress_bar())]
                    bars[0](stage, done)

            yield progress

    def _take_keys(self) -> None:
        """From here on, whatever would end or suspend the program lands the vehicle first."""
        for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGTSTP", "SIGBREAK"):
            if hasattr(signal, name):
                before = signal.signal(getattr(signal, name), lambda number, frame: self._controls.land())
                self._in_flight.callback(signal.signal, getattr(signal, name), before)
        if hasattr(signal, "SIGTTIN"):
            signal.signal(signal.SIGTTIN, signal.SIG_IGN)  # reading the keyboard from the background suspends
        threading.Thread(target=self._read_keys, name="keys", daemon=True).start()
        warn(KEYS)

    def _read_keys(self) -> None:
        controls = self._controls
        actions = {
            b"p": controls.pause,
            b"r": controls.resume,
            b"l": controls.land,
            b"stop": controls.emergency_stop,
        }
        # Not through sys.stdin, whose lock a waiting thread would hold at exit.
        with suppress(OSError):
            while typed := os.read(0, 1024):
                for word in typed.lower().split():
                    actions.get(word, lambda: None)()
