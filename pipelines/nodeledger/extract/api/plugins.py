"""Running the login commands (exec plugins) of kubeconfigs.

The kubernetes client would run one with no timeout and the user's terminal, and go on as anonymous if it failed.
"""

import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections import defaultdict
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import pairwise
from typing import IO

import msgspec
from kubernetes.config.exec_provider import ExecProvider

from nodeledger import times
from nodeledger.errors import UsageError
from nodeledger.extract.api.deadline import Deadline
from nodeledger.extract.api.failure import Failure, quote

AT_ONCE = 8
_FAILURE_STANDS_SECONDS = 30
_RENEWAL_MARGIN = timedelta(seconds=10)
_MAX_OUTPUT = 1 << 20
_SECRET_NAME = re.compile("secret|token|password|key|credential", re.IGNORECASE)
_OPAQUE = re.compile(r"(?=[\w+=-]*\d)[\w+=-]{32,}")
_WAY_OUT = 'Log in again, until "kubectl get nodes" works with no prompt.'


class Issued(msgspec.Struct, rename="camel", dict=True):
    token: str | None = None
    client_certificate_data: str | None = None
    client_key_data: str | None = None
    expiration_timestamp: str | None = None

    def __post_init__(self) -> None:
        self._renew_at = _renewal_time(self.expiration_timestamp or "")

    def is_expiring(self) -> bool:
        return self._renew_at is not None and times.now() >= self._renew_at

    def __repr__(self) -> str:
        return "<credential>"


class _Reply(msgspec.Struct, rename="camel"):
    api_version: str
    status: Issued


@dataclass
class _Shared:
    lock: threading.Lock = field(default_factory=threading.Lock)
    issued: Issued | None = None
    failure: str = ""
    failed_at: float = 0


class Plugins:
    """Contexts with the very same command share one run of it, and each program runs a few at a time."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._shared: defaultdict[object, _Shared] = defaultdict(_Shared)
        self._slots: defaultdict[str, threading.Semaphore] = defaultdict(lambda: threading.Semaphore(AT_ONCE))

    def credential(self, plugin: ExecProvider, deadline: Deadline, rejected: Issued | None, hint: str) -> Issued:
        """`rejected` is a credential that the server has refused, and `hint` says how to install the command."""
        plugin.env["KUBERNETES_EXEC_INFO"] = _request(plugin)
        with self._lock:
            shared = self._shared[tuple(plugin.args), hash(frozenset(plugin.env.items()))]
            slots = self._slots[plugin.args[0]]
        try:
            deadline.acquire(shared.lock)
        except Failure:
            raise _hung(plugin, deadline) from None
        try:
            if shared.failure and time.monotonic() < shared.failed_at + _FAILURE_STANDS_SECONDS:
                raise Failure("login", shared.failure)
            if shared.issued is None or shared.issued is rejected or shared.issued.is_expiring():
                try:
                    shared.issued = _run(plugin, slots, deadline, hint)
                except Failure as failure:
                    if failure.error_class == "timeout":
                        raise _hung(plugin, deadline) from None
                    shared.failure, shared.failed_at = str(failure), time.monotonic()
                    raise
            return shared.issued
        finally:
            shared.lock.release()

    def wait(self) -> None:
        """Once the run is stopped, return when every command has been ended."""
        with self._lock:
            commands = list(self._shared.values())
        for shared in commands:
            with shared.lock:
                pass


def _renewal_time(expiry: str) -> datetime | None:
    """Just before a credential expires. With no expiry that can be read, it is used until the server refuses it."""
    now = times.now()
    try:
        left = times.parse_time(expiry) - now
    except UsageError:
        return None
    if left <= timedelta():  # A clock is off, and to run the command for every request would not mend it.
        return now + _RENEWAL_MARGIN
    return now + left - min(_RENEWAL_MARGIN, left / 2)


def _request(plugin: ExecProvider) -> str:
    spec: dict[str, object] = {"interactive": False}
    if plugin.cluster:
        cluster = spec["cluster"] = dict(plugin.cluster.value)
        for extension in cluster.pop("extensions", ()):
            if extension["name"] == "client.authentication.k8s.io/exec":
                cluster["config"] = extension["extension"]
    return json.dumps({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec})


def _title(plugin: ExecProvider) -> str:
    """The arguments are left out: they may hold a secret."""
    return f'the login command "{os.path.basename(plugin.args[0])}"'


def _hung(plugin: ExecProvider, deadline: Deadline) -> Failure:
    return Failure("login", f"{_title(plugin)} timed out after {deadline.seconds:g} s. {_WAY_OUT}")


def _run(plugin: ExecProvider, slots: threading.Semaphore, deadline: Deadline, hint: str) -> Issued:
    try:
        status, stdout, stderr = _execute(plugin, slots, deadline)
    except OSError as error:
        cause = "was not found" if isinstance(error, FileNotFoundError) else f"cannot be run: {error.strerror}"
        raise Failure("login", f"{_title(plugin)} {cause}. {quote(hint) or 'Install it, or fix PATH'}.") from None
    if status != 0:
        said = "\n".join(stderr.decode(errors="replace").strip().splitlines()[-5:])
        said = quote(said, [*_secrets(plugin), *_OPAQUE.findall(said)]) or f"exit status {status}"
        raise Failure("login", f"{_title(plugin)} failed: {said}. {_WAY_OUT}")
    try:
        reply = msgspec.json.decode(stdout, type=_Reply)
    except (ValueError, RecursionError):
        raise Failure("login", f"{_title(plugin)} did not print an ExecCredential. {_WAY_OUT}") from None
    if reply.api_version != plugin.api_version:
        raise Failure(
            "login",
            f"{_title(plugin)} speaks {quote(reply.api_version)}, and the kubeconfig asks for {plugin.api_version}. "
            "Upgrade the older of the two.",
        )
    if not (reply.status.token or (reply.status.client_certificate_data and reply.status.client_key_data)):
        raise Failure("login", f"{_title(plugin)} gave neither a token nor a certificate with its key. {_WAY_OUT}")
    return reply.status


def _execute(plugin: ExecProvider, slots: threading.Semaphore, deadline: Deadline) -> tuple[int, bytes, bytes]:
    deadline.acquire(slots)
    # One that hangs gives its slot up early, so that those behind it still have time.
    lease: float | None = time.monotonic() + deadline.seconds / 4
    try:
        # In a session of its own it has no terminal to prompt on, and its children can be ended with it.
        process = subprocess.Popen(
            plugin.args,
            env=plugin.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            shell=plugin.shell,
            start_new_session=True,
        )
        stdout, stderr = _drain(process.stdout), _drain(process.stderr)
        try:
            while process.poll() is None or not (stdout.done() and stderr.done()):
                deadline.sleep(0.01)
                if lease and time.monotonic() > lease:
                    lease = None
                    slots.release()
        except BaseException:
            _end(process)
            raise
        return process.returncode, stdout.result(), stderr.result()
    finally:
        if lease:
            slots.release()


def _drain(pipe: IO[bytes] | None) -> Future[bytes]:
    """Read a pipe up to a limit, then close it, which ends a command that prints for ever."""
    content: Future[bytes] = Future()

    def read() -> None:
        assert pipe
        with pipe:
            content.set_result(pipe.read(_MAX_OUTPUT))

    threading.Thread(target=read, daemon=True).start()
    return content


def _end(process: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        process.kill()
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    with suppress(subprocess.TimeoutExpired):  # One that runs as another user may be beyond ending.
        process.wait(1)


def _secrets(plugin: ExecProvider) -> list[str]:
    """The values of the variables and flags that are named like secrets."""
    words = [part for argument in plugin.args[1:] for part in argument.split("=", 1)]
    flags = [(flag, value) for flag, value in pairwise(words) if flag.startswith("-")]
    return [value for name, value in [*plugin.env.items(), *flags] if _SECRET_NAME.search(name) and len(value) > 3]
