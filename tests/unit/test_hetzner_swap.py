"""The swap script, with swapon and systemctl replaced: the real ones would change this machine's kernel."""

import shutil
import subprocess
from importlib.resources import files

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("mkswap", path="/usr/sbin:/sbin"), reason="needs Linux's mkswap")

SCRIPTS = files("cdktf_k3s.runtime") / "scripts"
STAND_INS = """
alone() { :; }
systemctl() { echo "systemctl $*"; }
swapon() { if [[ $1 == --show* ]]; then cat active; else echo "$1" >active; echo swapon; fi; }
swapoff() { : >active; echo swapoff; }
"""


def test_swap_is_made_kept_resized_and_removed(tmp_path):
    script = f"{(SCRIPTS / 'common.sh').read_text()}{STAND_INS}{(SCRIPTS / 'keep_swap.sh').read_text()}"
    swap, unit = tmp_path / "swap", tmp_path / "cdktf-k3s-swap.service"
    (tmp_path / "active").touch()

    def keep(mib):
        env = {"RECORDS": str(tmp_path), "UNITS": str(tmp_path), "DATA": str(tmp_path)}
        said = subprocess.check_output(["bash", "-c", script, "keep_swap", str(mib)], cwd=tmp_path, env=env, text=True)
        return [line for line in said.splitlines() if line.startswith("swap")]

    assert keep(0) == []
    assert keep(1) == ["swapon"]
    assert b"SWAPSPACE2" in swap.read_bytes()
    assert swap.stat().st_mode & 0o777 == 0o600
    assert f"ExecStart=swapon {swap}" in unit.read_text()
    assert keep(1) == []
    assert keep(2) == ["swapoff", "swapon"]
    assert swap.stat().st_size == 2 * 2**20
    assert keep(0) == ["swapoff"]
    assert not swap.exists() and not unit.exists()
