"""Threads and child processes that live and die with k3s."""

import os
import signal
import socket
import subprocess
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import NoReturn, TypeVar

from . import log

T = TypeVar("T")

# Memory is plentiful in the lab and CPU is not, so Go collects garbage less often.
CHILD_ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin", "GOGC": "400"}

stopping = threading.Event()
_farewells: list[Callable[[], object]] = []


def run(start: Callable[[], object]) -> NoReturn:
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    background(start)
    # In turns: a signal that another thread receives does not wake this one.
    while not stopping.wait(0.5):
        pass
    for farewell in reversed(_farewells):
        with suppress(OSError, subprocess.TimeoutExpired):
            farewell()
    os._exit(0)


def on_stop(farewell: Callable[[], object]) -> None:
    """Runs at an orderly stop, latest first."""
    _farewells.append(farewell)


def background(work: Callable[[], T]) -> Future[T]:
    """Runs `work` in a thread. If it fails, k3s ends."""
    result: Future[T] = Future()

    def guarded() -> None:
        try:
            result.set_result(work())
        except Exception as error:
            if not stopping.is_set():
                log.fatal(str(error) if isinstance(error, log.Fatal | OSError) else traceback.format_exc())

    threading.Thread(target=guarded, daemon=True).start()
    return result


def spawn(command: Sequence[object], output: int | None = None) -> subprocess.Popen[bytes]:
    """Starts a child that the kernel kills when the calling *thread* ends, however it ends."""
    tied = ["setpriv", "--pdeathsig", "KILL", *map(str, command)]
    return subprocess.Popen(tied, env=CHILD_ENVIRONMENT, stdin=subprocess.DEVNULL, stdout=output, stderr=output)


def component(name: str, command: Sequence[object], output: int | None = None, elected: bool = False) -> None:
    """Runs a part of k3s, whose end is the end of k3s.

    An `elected` one exits when it loses its lease, which is short here and easily lost on a busy machine. It is
    started again, unless it failed at once.
    """

    def supervise() -> None:
        while not stopping.is_set():
            started = time.monotonic()
            child = spawn(command, output)
            on_stop(child.kill)
            status = child.wait()
            if not elected or time.monotonic() - started < 5:
                raise log.Fatal(f"{name} exited: exit status {status}")

    background(supervise)


def retry(attempt: Callable[[], T], waiting_for: str, interval: float = 0.1) -> T:
    """Repeats `attempt` while it raises OSError, and says so every five seconds."""
    next_report = None
    while True:
        try:
            return attempt()
        except OSError as error:
            next_report = next_report or time.monotonic() + 0.4
            if time.monotonic() >= next_report:
                log.info(f"Waiting {waiting_for}: {error}")
                next_report = time.monotonic() + 5
        time.sleep(interval)


def tool(*command: object, stdin: bytes = b"") -> bytes:
    done = subprocess.run(list(map(str, command)), input=stdin, capture_output=True)
    if done.returncode:
        raise OSError(f"{command[0]}: {done.stderr.decode().strip()}")
    return done.stdout


def notify_ready(message: str) -> None:
    log.info(message)
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
            systemd.sendto(b"READY=1\n", address)
