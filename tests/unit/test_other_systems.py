"""Node scripts on systems that the lab cannot boot, with stand-ins for the programs that differ there."""

import subprocess
from importlib.resources import files

import pytest

SCRIPTS = files("cdktf_k3s.runtime") / "scripts"
COREOS = """
alone() { :; }
rpm() { [[ $INSTALLED ]]; }
rpm-ostree() { echo rpm-ostree; }
selinuxenabled() { [[ $SELINUX ]]; }
load_policy() { echo load_policy; }
systemctl() { if [[ $1 == show ]]; then echo "$ZINCATI"; else echo "$@"; fi; }
"""


def run(text, *arguments, **env):
    script = (SCRIPTS / "common.sh").read_text() + text
    return subprocess.check_output(["bash", "-c", script, "-", *arguments], env={"DATA": "", **env}, text=True).split()


@pytest.mark.parametrize(
    ("installed", "selinux", "calls"),
    [("", "on", ["rpm-ostree", "load_policy"]), ("yes", "on", ["load_policy"]), ("", "", ["rpm-ostree"])],
)
def test_coreos_loads_the_selinux_policy_without_a_reboot(installed, selinux, calls):
    script = COREOS + (SCRIPTS / "install_selinux_policy.sh").read_text()
    assert run(script, "k3s.rpm", INSTALLED=installed, SELINUX=selinux) == calls


@pytest.mark.parametrize(("state", "calls"), [("loaded", ["stop", "zincati.service"]), ("not-found", [])])
def test_zincati_is_stopped_where_there_is_one(state, calls):
    assert run(COREOS + (SCRIPTS / "stop_zincati.sh").read_text(), ZINCATI=state) == calls


def test_a_file_goes_through_a_link_into_folders_that_all_can_read(tmp_path):
    (tmp_path / "disk").mkdir()
    (tmp_path / "link").symlink_to("disk")
    (tmp_path / "source").write_text("text")
    run('put "$@" 600', tmp_path / "source", tmp_path / "link/new/file")
    assert (tmp_path / "disk/new/file").read_text() == "text"
    assert [(tmp_path / path).stat().st_mode & 0o777 for path in ("disk/new", "disk/new/file")] == [0o755, 0o600]


def test_no_script_uses_install_in_the_ways_that_are_broken_on_ubuntu_26_04():
    """Its coreutils are uutils: see their issues 11469 and 12407."""
    lines = [line.partition("#")[0] for script in SCRIPTS.iterdir() for line in script.read_text().splitlines()]
    assert [line for line in lines if "install " in line and (" -D " in line or "/dev/stdin" in line)] == []
