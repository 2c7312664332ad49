"""Network namespaces. They have no name and hang on a descriptor, so they end with the process that made them."""

import ctypes
import os
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tests.lab import process
from tests.lab.cgroup import Cgroup
from tests.lab.process import Argv, Completed

CLONE_NEWNET = 0x40000000
THIS_THREAD = "/proc/thread-self/ns/net"


class Namespace:
    """Commands get `env` and what the caller adds: nothing of the user's environment."""

    def __init__(self, name: str, cgroup: Cgroup, env: Mapping[str, str]) -> None:
        self.name = name
        self.cgroup = cgroup
        self.env = dict(env)
        with _returning():
            _libc("unshare", CLONE_NEWNET)
            self._file = Path(THIS_THREAD).open("rb")  # noqa: SIM115
        self.path = f"/proc/{os.getpid()}/fd/{self._file.fileno()}"
        # A new namespace inherits this from the machine.
        self.sysctl("ipv4/ip_forward", "0")
        self.ip("link set lo up")

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Sockets and threads that this thread makes meanwhile belong to the namespace for good."""
        with _returning():
            _libc("setns", self._file.fileno(), CLONE_NEWNET)
            yield

    def run(
        self,
        argv: Argv,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        *,
        input: str | bytes | None = None,
        check: bool = True,
        timeout: float = 120,
    ) -> Completed:
        env = {**self.env, **(env or {})}
        with self.entered():
            return process.run(self.cgroup.prefix, argv, env=env, cwd=cwd, input=input, check=check, timeout=timeout)

    def popen(
        self,
        argv: Argv,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        *,
        cgroup: Cgroup | None = None,
        **options: Any,
    ) -> "subprocess.Popen[Any]":
        command = [*(cgroup or self.cgroup).prefix, *argv]
        options.setdefault("stdin", subprocess.DEVNULL)
        with self.entered():
            return subprocess.Popen(command, env={**self.env, **(env or {})}, cwd=cwd, **options)

    def ip(self, *commands: str, check: bool = True) -> None:
        """Run `ip` commands; without `check`, go on past those that fail."""
        self.run(["ip", *([] if check else ["-force"]), "-batch", "-"], input="\n".join(commands) + "\n", check=check)

    def sysctl(self, key: str, value: str) -> None:
        """Set a key below /proc/sys/net, which belongs to the namespace."""
        with self.entered():
            Path("/proc/sys/net", key).write_text(value)

    def close(self) -> None:
        self._file.close()


@contextmanager
def _returning() -> Iterator[None]:
    with Path(THIS_THREAD).open("rb") as origin:
        try:
            yield
        finally:
            _libc("setns", origin.fileno(), CLONE_NEWNET)


def _libc(function: str, *arguments: int) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments):
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
