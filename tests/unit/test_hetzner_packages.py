"""Dropping packages, with the real dpkg in a folder of its own and apt-mark replaced."""

import shutil
import subprocess
from importlib.resources import files

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("dpkg"), reason="needs dpkg")

SCRIPTS = files("cdktf_k3s.runtime") / "scripts"
STAND_INS = """
alone() { :; }
dpkg() { command dpkg --root="$PWD" --admindir="$PWD/dpkg" --log=log --force-not-root "$@"; }
dpkg-query() { command dpkg-query --admindir="$PWD/dpkg" "$@"; }
apt-mark() { echo "$*" >>marked; }
"""


def drop(folder, installed, ours):
    for name in ("dpkg/info", "dpkg/updates", "packages"):
        (folder / name).mkdir(parents=True)
    common = "Status: install ok installed\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: none\n"
    (folder / "dpkg/status").write_text("".join(f"Package: {n}\n{common}{more}\n" for n, more in installed.items()))
    for name in ours:
        (folder / "packages" / name).touch()
    script = f"{(SCRIPTS / 'common.sh').read_text()}{STAND_INS}{(SCRIPTS / 'keep_packages.sh').read_text()}"
    env = {"RECORDS": str(folder), "DATA": str(folder)}
    command = ["bash", "-c", f"{script}\ndpkg --get-selections"]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)


def test_a_dropped_package_that_another_needs_stays_as_an_automatic_one(tmp_path):
    done = drop(tmp_path, {"app": "Depends: needed\n", "needed": "", "spare": ""}, ["needed", "spare"])
    assert done.stdout.split() == ["app", "install", "needed", "install"], done.stderr
    assert (tmp_path / "marked").read_text() == "auto needed\n"
    assert list((tmp_path / "packages").iterdir()) == []


def test_any_other_failure_to_remove_one_is_reported(tmp_path):
    done = drop(tmp_path, {"vital": "Essential: yes\n"}, ["vital"])
    assert done.returncode and "essential" in done.stderr
    assert (tmp_path / "packages/vital").exists()
