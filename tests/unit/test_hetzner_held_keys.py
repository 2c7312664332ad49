"""Which keys a deploy is taken to hold, and what it says when a server accepts none."""

import asyncio
import subprocess
from unittest.mock import AsyncMock, MagicMock

import pytest

from cdktf_k3s.runtime.cluster.run import Run
from cdktf_k3s.runtime.hetzner.held_keys import holds_none_of
from cdktf_k3s.runtime.hetzner.platform import HetznerPlatform
from cdktf_k3s.runtime.ssh import LoginDenied
from tests.lab.keys import make_key
from tests.lab.wait import wait_until


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    (tmp_path / ".ssh").mkdir()
    return tmp_path / ".ssh"


def test_given_keys_are_the_only_ones_that_count(folder, monkeypatch):
    usual, given = make_key(folder / "id_ed25519"), make_key(folder / "given")
    monkeypatch.setenv("KEY", (folder / "given").read_text())
    assert holds_none_of([usual], [{"env": "KEY"}])
    assert not holds_none_of([usual, given], [{"env": "KEY"}])
    assert not holds_none_of([usual], [{"file": str(folder / "not yet written")}])
    assert not holds_none_of([usual], [])


@pytest.mark.parametrize(
    ("config", "locked_out"),
    [
        ("", True),
        ("Host github.com\n  IdentityFile ~/.ssh/work", True),
        ("Host *\n  IdentityFile ~/.ssh/work", False),
        ("Host 203.0.*\n  IdentityFile ~/.ssh/work", False),
        ("Include more", False),
    ],
)
def test_the_ssh_config_counts_if_it_may_apply_to_a_new_server(folder, config, locked_out):
    (folder / "config").write_text(config)
    assert holds_none_of([make_key(folder / "work")], []) == locked_out


def test_a_key_in_ssh_agent_counts(folder, monkeypatch, tmp_path_factory):
    key, socket = make_key(folder / "work"), tmp_path_factory.mktemp("agent") / "s"
    monkeypatch.setenv("SSH_AUTH_SOCK", str(socket))
    with subprocess.Popen(["ssh-agent", "-D", "-a", socket], stdout=subprocess.DEVNULL) as agent:
        try:
            wait_until(socket.exists, "ssh-agent to listen")
            assert holds_none_of([key], [])
            subprocess.run(["ssh-add", "-q", folder / "work"], check=True)
            assert not holds_none_of([key], [])
        finally:
            agent.terminate()


def test_a_denied_login_says_how_to_get_rid_of_the_server():
    run = Run.__new__(Run)
    run.order = MagicMock(platform=HetznerPlatform)
    run.fleet = MagicMock(connect=AsyncMock(side_effect=LoginDenied("Denied.")))
    with pytest.raises(LoginDenied, match=r"Denied\. .*protection in Hetzner's console and delete it"):
        asyncio.run(run._reach(MagicMock()))
