"""Ctrl-C during a commit. By then the change cannot be called off, so the interrupt waits; a second one does not."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field


@dataclass
class Held:
    is_committed: bool = False
    is_interrupted: bool = False
    handlers: ExitStack = field(default_factory=ExitStack)


_of_command: ContextVar[Held | None] = ContextVar("held", default=None)


@contextmanager
def holding() -> Iterator[Held]:
    """Around a commit and what follows it. Ctrl-C is raised at the end, unless `whole_command` holds it for longer."""
    command = _of_command.get()
    held = command or Held()

    def hold(*_: object) -> None:
        if held.is_interrupted:
            raise KeyboardInterrupt
        held.is_interrupted = True

    is_main = threading.current_thread() is threading.main_thread()
    if is_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        held.handlers.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, hold))
    try:
        yield held
    finally:
        if not (command and held.is_committed):
            held.handlers.close()
            if held.is_interrupted:
                raise KeyboardInterrupt


@contextmanager
def whole_command() -> Iterator[Held]:
    """Around a command that ends with one commit, so that it goes on to report what it did."""
    held = Held()
    token = _of_command.set(held)
    try:
        with held.handlers:
            yield held
    finally:
        _of_command.reset(token)
