"""A lab leaves nothing behind, however its owner ends."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.lab.wait import wait_until
from tests.tools import REPOSITORY

OWNER = """
from tests.lab.lab import Lab
with Lab() as lab:
    lab.boot("one")
    lab.operator.popen(["sleep", "600"])
    print(lab.key, lab.cgroup.path, flush=True)
    input()
"""


def is_alive(pid):
    try:
        return bool(Path(f"/proc/{pid}/cmdline").read_bytes())
    except OSError:
        return False


def identity(path):
    """The next lab in the queue may make the same path at once."""
    try:
        return path.stat().st_ino, path.stat().st_mtime_ns
    except FileNotFoundError:
        return None


@pytest.mark.lab
@pytest.mark.parametrize("killed", [False, True])
def test_nothing_outlives_the_labs_owner(killed):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", OWNER], cwd=REPOSITORY, text=True, **pipes) as owner:
        key, cgroup = map(Path, owner.stdout.readline().split())
        made = {path: identity(path) for path in (key, cgroup)}
        pids = [pid for file in cgroup.rglob("cgroup.procs") for pid in file.read_text().split()]
        assert len(pids) > 3
        if killed:
            owner.kill()
        else:
            owner.communicate("\n")
    wait_until(lambda: all(identity(path) != was for path, was in made.items()), "the lab's files to go", timeout=30)
    assert not any(map(is_alive, pids))
    assert str(key.parent) not in Path("/proc/mounts").read_text()
