"""A command of the product running on the operator's machine, which a test can watch, interrupt or kill."""

import os
import signal
import subprocess
import time
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from tests.lab.lab import Lab
from tests.lab.process import Argv
from tests.lab.wait import wait_until

TIMEOUT = 900
_serials = count(1)


class ProductFailed(AssertionError):
    pass


@dataclass(frozen=True)
class Result:
    returncode: int
    output: str

    def says(self, text: str) -> bool:
        """Whether `text` is in the output, however Terraform wrapped its lines."""
        return " ".join(text.split()) in " ".join(self.output.replace("│", " ").split())


class Job:
    """Its output, stdout and stderr as one, is all of `log`, which earlier steps may have begun."""

    def __init__(self, lab: Lab, argv: Argv, env: Mapping[str, str], cwd: Path, log: Path, echo: bool = False) -> None:
        self._lab = lab
        self._log = log
        self._cgroup = lab.cgroup.child(f"job-{next(_serials)}")
        with log.open("a") as file:
            self._echoed = len(self.output) if echo else None
            self._process = lab.operator.popen(
                argv, env, cwd, cgroup=self._cgroup, stdout=file, stderr=subprocess.STDOUT, start_new_session=True
            )

    @property
    def output(self) -> str:
        return self._log.read_text(errors="replace")

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def wait_for(self, text: str, timeout: float = TIMEOUT) -> None:
        wait_until(lambda: text in self.output or not self.running, repr(text), timeout, interval=0.02)
        if text not in self.output:
            raise self._failure(f"ended without saying {text!r}")

    def wait(self, check: bool = True, timeout: float = TIMEOUT) -> Result:
        deadline = time.monotonic() + timeout
        while self.running:
            self._echo()
            if time.monotonic() > deadline:
                self.kill()
                raise self._failure(f"did not end in {timeout:g} s")
            time.sleep(0.05)
        self._echo()
        if check and self._process.returncode:
            raise self._failure(f"exited with {self._process.returncode}")
        return Result(self._process.returncode, self.output)

    def interrupt(self) -> None:
        """Press Ctrl-C."""
        os.killpg(self._process.pid, signal.SIGINT)

    def kill(self) -> None:
        """End the command and all that it started, at once, as if the operator's machine lost power."""
        self._cgroup.remove()
        self._process.wait()

    def _echo(self) -> None:
        if self._echoed is not None:
            lines = self.output[self._echoed :]
            lines = lines[: lines.rfind("\n") + 1] if self.running else lines
            self._echoed += len(lines)
            print(lines, end="", flush=True)

    def _failure(self, how: str) -> ProductFailed:
        return ProductFailed(f"The command {how}:\n{self.output}{self._lab.journals()}")
