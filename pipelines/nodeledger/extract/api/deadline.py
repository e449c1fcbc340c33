"""One cluster's time allowance. Socket timeouts are per read, so they cannot keep it."""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import TypeVar

from nodeledger.extract.api.failure import Failure

T = TypeVar("T")
_GLANCE = 0.1
_IDLE_SECONDS = 1
_idle: list[SimpleQueue[Callable[[], None]]] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


class Stopped(Exception):
    """The whole run is ending. This is no cluster's failure."""


class Deadline:
    def __init__(self, seconds: float, stop: threading.Event) -> None:
        self.seconds, self._stop = seconds, stop
        self._end = time.monotonic() + seconds

    def left(self) -> float:
        """The seconds that remain. Raises when there are none."""
        if self._stop.is_set():
            raise Stopped
        if (left := self._end - time.monotonic()) <= 0:
            raise self.timed_out()
        return left

    def timed_out(self) -> Failure:
        return Failure(
            "timeout",
            f"timed out after {self.seconds:g} s with no complete answer. Check the network, or raise --timeout.",
        )

    def within(self, seconds: float) -> "Deadline":
        return Deadline(min(seconds, self.left()), self._stop)

    def afresh(self, seconds: float) -> "Deadline":
        return Deadline(seconds, self._stop)

    def glance(self) -> float:
        """How long to block before looking at the deadline again."""
        return min(_GLANCE, self.left())

    def sleep(self, seconds: float) -> None:
        self._stop.wait(min(seconds, self.left()))
        self.left()

    def acquire(self, lock: "threading.Lock | threading.Semaphore") -> None:
        while not lock.acquire(timeout=self.glance()):
            pass

    def run(self, work: Callable[[], T]) -> T:
        """Wait for work that cannot be interrupted, such as a DNS lookup, and leave it behind if it is late."""
        outcome: Future[T] = Future()
        done: SimpleQueue[None] = SimpleQueue()

        def attempt() -> None:
            try:
                outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error)
            done.put(None)

        _start(attempt)
        while not outcome.done():
            with suppress(Empty):
                done.get(timeout=self.glance())
        return outcome.result()


def _start(work: Callable[[], None]) -> None:
    """Starting a thread costs a quarter of a small request. Those of a ThreadPoolExecutor would hold up the exit."""
    try:
        tasks = _idle.pop()
    except IndexError:
        tasks = SimpleQueue()
        threading.Thread(target=_serve, args=[tasks], daemon=True).start()
    tasks.put(work)


def _serve(tasks: SimpleQueue[Callable[[], None]]) -> None:
    while True:
        try:
            tasks.get(timeout=_IDLE_SECONDS)()
            _idle.append(tasks)
        except Empty:
            with suppress(ValueError):  # It was chosen just now.
                return _idle.remove(tasks)
