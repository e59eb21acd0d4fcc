"""The far end of a job: a process of its own, which reads orders and writes news as pickles.

Python runs one thread at a time, so a mapping on a thread would stall the window, and a busy window would
stall a pilot. A process also outlives a window that is killed, and can still land the vehicle.
"""

import os
import pickle
import queue
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, BinaryIO

from crackfly.base.errors import Cancelled, CrackflyError

CANCEL, YES = "cancel", "yes"
PROGRESS_EVERY_S = 0.05


@dataclass(frozen=True)
class Question:
    """News that waits for the order `YES`."""

    words: str


class Channel:
    def __init__(self, orders: BinaryIO, news: BinaryIO) -> None:
        self._orders, self._news = orders, news
        self._writing, self._hearing = threading.Lock(), threading.RLock()
        self._answers: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._listener: Callable[[Any], object] = lambda order: None
        self._told = "", 0.0
        self.heard: list[Any] = []
        threading.Thread(target=self._read, name="orders", daemon=True).start()

    def listen(self, listener: Callable[[Any], object]) -> None:
        """It also hears the orders that came before."""
        with self._hearing:
            self._listener = listener
            for order in self.heard:
                listener(order)

    def tell(self, news: Any, kind: str = "news") -> None:
        message = pickle.dumps((kind, news), pickle.HIGHEST_PROTOCOL)
        with self._writing, suppress(OSError):  # the work must end well even if the window has gone
            self._news.write(message)
            self._news.flush()

    def progress(self, stage: str, done: float) -> None:
        if CANCEL in self.heard:
            raise Cancelled
        if stage != self._told[0] or time.monotonic() - self._told[1] > PROGRESS_EVERY_S:
            self._told = stage, time.monotonic()
            self.tell((stage, float(done)), "progress")

    def ask(self, words: str) -> bool:
        """False if the job is cancelled instead. A yes from before the question does not count."""
        with self._hearing:
            self._answers = queue.SimpleQueue()
            if CANCEL in self.heard:
                return False
        self.tell(Question(words))
        return self._answers.get()

    def hear(self, order: Any) -> None:
        with self._hearing:
            self.heard.append(order)
            self._listener(order)
            if order in (YES, CANCEL):
                self._answers.put(order == YES)

    def _read(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                self.hear(pickle.load(self._orders))
        self.hear(CANCEL)


def sentence_for(error: BaseException) -> str:
    if isinstance(error, CrackflyError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}." if error.filename else f"{error.strerror}."
    with suppress(OSError):
        traceback.print_exception(error)
    return f"crackfly met an error of its own ({type(error).__name__}: {error}). Please report it."


def serve() -> None:
    """The first pickle is a function and its arguments. It is called with the channel before them."""
    orders, news = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must stay out of the news
    task, arguments = pickle.load(orders)
    channel = Channel(orders, news)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, frame: channel.hear(CANCEL))
    try:
        channel.tell(task(channel, *arguments), "result")
    except Cancelled:
        channel.tell(None, "cancelled")
    except Exception as error:
        channel.tell(sentence_for(error), "failure")
    sys.stderr.flush()
    os._exit(0)  # the thread that reads orders would hold up an ordinary exit
