"""A reader that leaves early, as `head` does, must not change a command's work or its exit status."""

import io
import os
import sys
from typing import Any, TextIO

import click

_LISTINGS = {"sql", "report", "changes", "get", "node"}


class _Pipe(io.FileIO):
    """Once its reader has gone, it drops what is written. Only a listing ends there, since it has no more to do."""

    def write(self, content: Any) -> int:
        try:
            return super().write(content)
        except BrokenPipeError:
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self.fileno())
            if self.fileno() == sys.stdout.fileno() and _is_listing():
                raise click.exceptions.Exit(0) from None
            return super().write(content)


def _is_listing() -> bool:
    context = click.get_current_context(silent=True)
    return bool(context and context.command.name in _LISTINGS and not context.params.get("fail_if_rows"))


def outliving_its_reader(stream: TextIO) -> TextIO:
    """The stream to use in place of stdout or stderr."""
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    raw = getattr(stream.buffer, "raw", stream.buffer)
    if type(raw) is not io.FileIO or raw.isatty() or raw.seekable():
        return stream
    stream.flush()
    return io.TextIOWrapper(
        io.BufferedWriter(_Pipe(raw.fileno(), "w", closefd=False)),
        stream.encoding,
        stream.errors,
        line_buffering=stream.line_buffering or stream.write_through,
    )
