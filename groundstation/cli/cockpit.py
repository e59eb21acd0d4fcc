"""The terminal during a flight: the checks, the question, notices, and the keys."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from crackfly.base.errors import CrackflyError
from crackfly.base.progress import Progress
from crackfly.groundstation.cli.terminal import progress_bar, warn
from crackfly.groundstation.flight.watching import Check, Controls, Observer

KEYS = "Ctrl-C lands. Or type land, pause or resume, or stop to CUT THE MOTORS, then Enter."
WORDS: dict[str, Callable[[Controls], None]] = {
    **dict.fromkeys(("land", "l", "q", "quit", "exit", "abort"), Controls.land),
    **dict.fromkeys(("pause", "p", "hold"), Controls.pause),
    **dict.fromkeys(("resume", "r", "continue"), Controls.resume),
    "stop": Controls.emergency_stop,
}


def check_lines(checks: list[Check]) -> str:
    marks = {"ok": "ok", "warning": "WARNING", "failed": "FAILED"}
    return "\n".join(f"{marks[check.verdict]:8}{check.name:17}{check.finding}" for check in checks)


class Cockpit(Observer):
    def __init__(self, controls: Controls, asks: bool) -> None:
        self._controls, self._asks = controls, asks
        self.is_cleared = False
        self._last_line = ""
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

    def obey(self, line: str) -> None:
        """Only a line of one word counts, so that "don't stop" cuts no motors."""
        word, is_repeated, self._last_line = line.strip().lower(), line == self._last_line, line
        if word in WORDS:
            WORDS[word](self._controls)
        if self._controls.landing and WORDS.get(word) in (Controls.pause, Controls.resume):
            self.notice("It is landing, which cannot be paused or taken back.")
        elif word in ("resume", "r", "continue") and not is_repeated:
            self.notice("Not paused now. It goes on once all is well.")
        elif word and word not in WORDS and not is_repeated:  # `yes |` would otherwise flood the terminal
            self.notice(f"{word[:20]!r} does nothing. {KEYS}")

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
        # Not through sys.stdin, whose lock a waiting thread would hold at exit.
        with suppress(OSError), open(0, "rb", buffering=0, closefd=False) as keyboard:
            for line in keyboard:
                self.obey(line.decode(errors="replace"))
