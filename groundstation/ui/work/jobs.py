"""Long work in a process of its own, and short work on a thread. Both answer on the window's thread."""

import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Signal

from crackfly.groundstation.ui.work.channel import CANCEL, sentence_for

Answer = TypeVar("Answer")

_SERVE = "from crackfly.groundstation.ui.work.channel import serve; serve()"


class Job(QObject):
    """Runs `task(channel, *arguments)`. `ended` follows `succeeded`, `failed`, or a cancellation."""

    progressed = Signal()
    reported = Signal(object)
    succeeded = Signal(object)
    failed = Signal(str)
    ended = Signal()
    _arrived = Signal(str, object)

    def __init__(self, title: str, task: Callable[..., object], *arguments: object) -> None:
        super().__init__()
        self.title, self.stage = title, ""
        self.done: float | None = None
        self.is_cancelled = False
        self.subject: object = None
        self.may_be_killed = False  # for work that reports no progress, and leaves nothing half done
        self.must_finish = False  # before the window closes
        self.is_listed = True  # with its progress and a Cancel button
        self.if_lost = f"{title} stopped unexpectedly. The computer may have run out of memory."
        self.process: subprocess.Popen[bytes] | None = None
        self._task = task, arguments
        self._writer = ThreadPoolExecutor(1, "orders")
        self._arrived.connect(self._deliver)

    def start(self) -> None:
        # In a session of its own, Ctrl-Z in the terminal cannot suspend a pilot.
        pipe, command = subprocess.PIPE, [sys.executable, "-P", "-c", _SERVE]
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True)
        self._writer.submit(self._write, self.process, pickle.dumps(self._task))
        threading.Thread(target=self._read, args=(self.process,), name=self.title, daemon=True).start()

    def order(self, order: object) -> None:
        if self.process:
            self._writer.submit(self._write, self.process, pickle.dumps(order))

    def cancel(self) -> None:
        self.is_cancelled = True
        self.progressed.emit()
        if self.process is None:
            self.ended.emit()
        elif self.may_be_killed:
            self.process.kill()
        else:
            self.order(CANCEL)

    @staticmethod
    def _write(process: subprocess.Popen[bytes], message: bytes) -> None:
        assert process.stdin
        with suppress(OSError, ValueError):  # it has just ended
            process.stdin.write(message)
            process.stdin.flush()

    def _read(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdout
        last: tuple[str, Any] = "lost", None
        with suppress(EOFError, OSError, pickle.UnpicklingError), process:
            while (message := pickle.load(process.stdout))[0] in ("news", "progress"):
                self._arrived.emit(*message)
            last = message
        self._arrived.emit(*last)

    def _deliver(self, kind: str, content: Any) -> None:
        if kind == "news":
            self.reported.emit(content)
        elif kind == "progress":
            self.stage, self.done = content
            self.progressed.emit()
        else:
            self._conclude(kind, content)

    def _conclude(self, kind: str, content: Any) -> None:
        self.process = None
        self._writer.shutdown(wait=False)
        if kind == "result":
            self.succeeded.emit(content)
        elif kind == "failure":
            self.failed.emit(content)
        elif kind == "lost" and not (self.is_cancelled and self.may_be_killed):
            self.failed.emit(self.if_lost)
        self.ended.emit()


class Jobs(QObject):
    """All that are running or waiting. Those of one lane take turns, since they share files or a radio."""

    changed = Signal()
    failed = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._lanes: dict[str, list[Job]] = {}

    @property
    def all(self) -> list[Job]:
        return [job for lane in self._lanes.values() for job in lane]

    def is_busy(self, lane: str) -> bool:
        return bool(self._lanes.get(lane))

    def add(self, job: Job, lane: str) -> Job:
        job.setParent(self)
        self._lanes.setdefault(lane, []).append(job)
        job.progressed.connect(self.changed)
        job.failed.connect(self.failed)
        job.ended.connect(lambda: self._remove(job, lane))
        self._start_next(lane)
        return job

    def _remove(self, job: Job, lane: str) -> None:
        self._lanes[lane].remove(job)
        job.deleteLater()
        self._start_next(lane)

    def _start_next(self, lane: str) -> None:
        for job in self._lanes[lane][:1]:
            if job.process is None:
                try:
                    job.start()
                except OSError as error:
                    job.failed.emit(sentence_for(error))
                    job.ended.emit()
        self.changed.emit()


class Background(QObject):
    """One thread that takes short tasks in order."""

    failed = Signal(str)
    rested = Signal()
    _finished = Signal(object, object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.backlog = self._asked = 0
        self._thread = ThreadPoolExecutor(1, "background")
        self._finished.connect(self._deliver)

    def run(self, task: Callable[[], Answer], then: Callable[[Answer], object]) -> None:
        self.backlog += 1
        self._thread.submit(self._work, task, then)

    def run_latest(self, task: Callable[[], Answer], then: Callable[[Answer], object]) -> None:
        """A task that a later one has overtaken is skipped, or its result dropped."""
        number = self._asked = self._asked + 1

        def deliver(results: list[Answer]) -> None:
            if number == self._asked:
                then(results[0])

        self.run(lambda: [task()] if number == self._asked else [], deliver)

    def _work(self, task: Callable[[], object], then: Callable[[Any], object]) -> None:
        try:
            result = task()
        except Exception as error:
            then, result = self.failed.emit, sentence_for(error)
        self._finished.emit(then, [result])

    def _deliver(self, then: Callable[[Any], object], results: list[object]) -> None:
        self.backlog -= 1
        then(results[0])
        if not self.backlog:
            self.rested.emit()
