"""The command behind `cdktf-k3s ssh`, with the real OpenSSH."""

import subprocess

import asyncssh

from cdktf_k3s import Secret
from cdktf_k3s.runtime.cluster.fleet import Fleet
from cdktf_k3s.runtime.cluster.roster import Roster
from cdktf_k3s.runtime.cluster.shell import ssh_command
from cdktf_k3s.spec.machine import Login
from tests.integration.ssh_server import ssh_server


def run(argv, port):
    # OpenSSH takes the first port that it is given.
    command = [argv[0], "-F", "none", "-p", str(port), *argv[1:], "true"]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False, timeout=30)


def test_openssh_refuses_a_host_key_that_changed_after_our_own_check(monkeypatch):
    pinned, other, client = (asyncssh.generate_private_key("ssh-ed25519") for _ in range(3))
    monkeypatch.setenv("KEY", client.export_private_key().decode())
    with ssh_server([pinned]) as port, ssh_server([other]) as other_port:
        login = Login(id="s1", node_name="s1", role="server", address="127.0.0.1", port=port, user="core")
        roster = Roster(logins=[login], host_keys={"s1": pinned.export_public_key().decode().strip()})
        with ssh_command(Fleet(roster, [Secret.env("KEY")], owner=""), login) as argv:
            same, changed = run(argv, port), run(argv, other_port)

    assert (same.returncode, same.stdout) == (0, "ran")
    assert (changed.returncode, changed.stdout) == (255, "")
    assert "Host key verification failed" in changed.stderr
