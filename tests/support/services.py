"""PostgreSQL and Redis on loopback, and processes that end with all their children."""

import os
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.support.apiserver import eventually


def require(*programs):
    if missing := [program for program in programs if not shutil.which(program)]:
        pytest.skip(f"{', '.join(missing)} not on PATH: install conda-forge's postgresql and redis-server")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as held:
        return held.getsockname()[1]


def kill(process):
    """As if its machine had lost power."""
    if process.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def running(*command, **options):
    process = subprocess.Popen(command, start_new_session=True, **options)
    try:
        yield process
    finally:
        kill(process)


@contextmanager
def redis_server():
    """Yields its URL."""
    require("redis-server")
    port = free_port()
    with running("redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "", "--loglevel", "warning"):
        eventually(lambda: is_open(port))
        yield f"redis://127.0.0.1:{port}/0"


@contextmanager
def postgres_server():
    """Yields its URL. It refuses to run as root, and no other user may enter pytest's folders."""
    require("initdb", "postgres", "pg_isready")
    port, user = free_port(), "nobody" if os.geteuid() == 0 else None
    with TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        options = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL}
        data = f"-D{Path(folder, 'data')}"
        subprocess.run(["initdb", data, "-Udagster", "-Atrust", "-EUTF8", "--no-sync"], check=True, **options)
        address = ["-h", "127.0.0.1", "-p", str(port)]
        with running("postgres", data, *address, "-F", "-k", "", **options) as server:
            eventually(
                lambda: subprocess.run(["pg_isready", "-q", *address, "-Udagster", "-dpostgres"]).returncode == 0
            )
            try:
                yield f"postgresql://dagster@127.0.0.1:{port}/postgres"
            finally:
                server.send_signal(signal.SIGQUIT)  # Its children have sessions of their own, and it frees its memory.
                server.wait()


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
