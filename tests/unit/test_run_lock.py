import shutil
import subprocess
from importlib.resources import files

import pytest

SCRIPT = files("cdktf_k3s.runtime") / "scripts" / "hold_lock.sh"


@pytest.mark.skipif(not shutil.which("flock"), reason="the nodes' flock is not on this machine")
def test_k11_the_lock_of_a_holder_that_falls_silent_expires(tmp_path):
    def ask(name):
        argv = ["bash", SCRIPT, tmp_path / "lock", name, "3"]
        process = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        return process, process.stdout.readline().strip()

    silent, holder = ask("first")
    assert holder == "first"
    assert ask("second")[1] == "first"
    silent.wait(timeout=10)  # its connection is still open
    third, holder = ask("third")
    third.stdin.close()
    assert holder == "third"
