"""A login with the user's own OpenSSH, held to the pinned host key."""

from __future__ import annotations

import asyncio
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import asyncssh

from cdktf_k3s.runtime.cluster.fleet import Fleet
from cdktf_k3s.runtime.ssh import load_keys
from cdktf_k3s.spec.machine import Login

# Long enough to log in, and it bounds what an agent holds if we are killed before we can end it.
_KEY_SECONDS = 60
_ALIAS = "cdktf-k3s-node"


@contextmanager
def ssh_command(fleet: Fleet, login: Login) -> Iterator[list[str]]:
    """The command works inside the `with`. Private keys are in the memory of an agent of ours, and never in a file."""
    asyncio.run(_try_login(fleet, login))
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        (folder / "known_hosts").write_text(f"{_ALIAS} {fleet.roster.host_keys[login.id]}\n")
        options = {
            "HostKeyAlias": _ALIAS,
            "UserKnownHostsFile": f'"{folder}/known_hosts"',
            "GlobalKnownHostsFile": "none",
            "StrictHostKeyChecking": "yes",
            "CheckHostIP": "no",
            "UpdateHostKeys": "no",
            "VerifyHostKeyDNS": "no",
            "ControlPath": "none",
            "ForwardAgent": "no",
        }
        if keys := load_keys(fleet.keys):
            socket = str(folder / "agent")
            agent = subprocess.Popen(["ssh-agent", "-D", "-a", socket], stdout=subprocess.PIPE)
            cleanup.enter_context(agent)
            cleanup.callback(agent.terminate)
            assert agent.stdout
            agent.stdout.readline()  # it listens by then
            asyncio.run(_hand_keys(socket, keys))
            options |= {"IdentityAgent": f'"{socket}"', "IdentitiesOnly": "no"}
        settings = [f"-o{name}={value}" for name, value in options.items()]
        yield ["ssh", *settings, "-p", str(login.port), "-l", login.user, "--", login.address]


async def _try_login(fleet: Fleet, login: Login) -> None:
    """For our own errors, which name the way forward."""
    async with fleet:
        await fleet.connect(login)


async def _hand_keys(socket: str, keys: list[asyncssh.SSHKey]) -> None:
    async with asyncssh.connect_agent(socket) as agent:
        await agent.add_keys(keys, lifetime=_KEY_SECONDS)
