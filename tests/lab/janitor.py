"""A process that outlives the lab's owner, however that ends, and removes what the lab made."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tests.lab.cgroup import Cgroup
from tests.lab.paths import SCRATCH
from tests.tools import REPOSITORY


def sweep() -> None:
    """Only for the holder of the machine's lock. Namespaces, links and mounts go with their last process."""
    Cgroup.of_lab().remove()
    if SCRATCH.exists():
        shutil.rmtree(SCRATCH)


@contextmanager
def janitor(lock: int) -> Iterator[None]:
    """The janitor shares `lock`, so the next lab starts only after the sweep."""
    sweep()
    command = [sys.executable, "-m", "tests.lab.janitor"]
    with subprocess.Popen(command, cwd=REPOSITORY, stdin=subprocess.PIPE, pass_fds=[lock], start_new_session=True):
        yield


if __name__ == "__main__":
    sys.stdin.read()
    sweep()
