"""One call of a tool, in a process of its own. So it sees the newest commit, and can be ended at any point."""

import json
import os
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import anyio
import psutil
from anyio.abc import ByteReceiveStream, Process
from anyio.streams.buffered import BufferedByteReceiveStream

from nodeledger.cli.mcp.worker import OUT_OF_MEMORY
from nodeledger.errors import NodeledgerError

_BYTES_PER_ROW = 500
_LEAST_BYTES = 100_000
_MOST_MESSAGE_CHARACTERS = 4000
_LONGEST_LINE = 10_000_000
_POLL_SECONDS = 0.02


class Limits(NamedTuple):
    rows: int
    seconds: float
    memory_bytes: int

    @property
    def answer_bytes(self) -> int:
        return max(self.rows * _BYTES_PER_ROW, _LEAST_BYTES)


@dataclass
class Answer:
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    truncated: bool = False
    columns: list[str] = field(default_factory=list)
    rows: list[list[Any]] = field(default_factory=list)


async def call(words: list[str], limits: Limits) -> Answer:
    """Raises if there is no whole answer."""
    answer, errors = Answer(), list[str]()
    # -P keeps the working directory, which may hold anything, off the module path.
    command = [sys.executable, "-P", "-m", "nodeledger.cli.mcp.worker"]
    async with await anyio.open_process(command, env=os.environ | {"PYTHONIOENCODING": "utf-8"}) as process:
        assert process.stdin and process.stdout and process.stderr
        is_too_large = anyio.Event()
        with anyio.move_on_after(limits.seconds) as deadline:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(_watch_memory, process, limits.memory_bytes, is_too_large)
                tasks.start_soon(_read_rows, process.stdout, limits, answer)
                tasks.start_soon(_read_messages, process.stderr, answer, errors)
                with suppress(anyio.BrokenResourceError):
                    await process.stdin.send(json.dumps({"words": words, **limits._asdict()}).encode())
                    await process.stdin.aclose()
        if deadline.cancelled_caught:
            with suppress(ProcessLookupError):
                process.kill()
            raise NodeledgerError(f"It was stopped at the time limit of {limits.seconds:g} s. Ask about less.")
    if is_too_large.is_set() or process.returncode == OUT_OF_MEMORY:
        raise NodeledgerError(
            f"It needs more than the memory limit of {limits.memory_bytes // 10**6:,} MB. Ask about less."
        )
    # `status` fails when it has found that loads do, which is an answer.
    is_finding = bool(errors) and all(error.startswith("loads fail") for error in errors)
    if process.returncode and not is_finding:
        raise NodeledgerError(" ".join(errors) or f"Its process ended with status {process.returncode}.")
    answer.warnings += errors
    if answer.truncated:
        limit = f"{limits.rows:,} rows and {limits.answer_bytes:,} bytes"
        cut = f"The rows were cut after the first {len(answer.rows):,}, since an answer has at most {limit}."
        answer.warnings.insert(0, f"{cut} Filter, count or choose fewer columns.")
    return answer


async def _watch_memory(process: Process, most_bytes: int, is_too_large: anyio.Event) -> None:
    """DuckDB's own limit leaves out single large values, and all that Python holds."""
    with suppress(psutil.NoSuchProcess, ProcessLookupError):
        watched = psutil.Process(process.pid)
        while process.returncode is None:
            if watched.memory_info().rss > most_bytes:
                is_too_large.set()
                process.kill()
            await anyio.sleep(_POLL_SECONDS)


async def _read_rows(stream: ByteReceiveStream, limits: Limits, answer: Answer) -> None:
    """The rows that do not fit are read too, because the warnings follow them."""
    kept = bytearray()
    async for chunk in stream:
        kept += chunk[: limits.answer_bytes + 1 - len(kept)]
    *lines, rest = kept.split(b"\n")
    records = [json.loads(line) for line in lines[: limits.rows]]
    answer.columns, answer.rows = [*(records[0] if records else ())], [[*record.values()] for record in records]
    answer.truncated = len(lines) > limits.rows or bool(rest) or len(kept) > limits.answer_bytes


async def _read_messages(stream: ByteReceiveStream, answer: Answer, errors: list[str]) -> None:
    """Whatever else is on stderr, such as a traceback, goes to the server's own."""
    levels = {"info": answer.notes, "warning": answer.warnings, "error": errors}
    lines = BufferedByteReceiveStream(stream)
    while True:
        try:
            line = await lines.receive_until(b"\n", _LONGEST_LINE)
        except anyio.IncompleteRead:
            return
        except anyio.DelimiterNotFound:  # A query can have an error quote any amount of text.
            errors.append("It gave a message that is too long to show.")
            async for _ in stream:
                pass
            return
        try:
            logged = json.loads(line)
            text = logged["message"]
            levels[logged["level"]].append(
                text[:_MOST_MESSAGE_CHARACTERS] + " ..." * (len(text) > _MOST_MESSAGE_CHARACTERS)
            )
        except (ValueError, KeyError, TypeError):
            print(line.decode(errors="replace"), file=sys.stderr)
