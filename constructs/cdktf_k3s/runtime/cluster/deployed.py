"""A cluster as the state remembers it."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from cdktf_k3s.runtime import state
from cdktf_k3s.runtime.cluster.credentials import standalone
from cdktf_k3s.runtime.cluster.endpoint import write_kubeconfig
from cdktf_k3s.runtime.cluster.fleet import Fleet
from cdktf_k3s.runtime.cluster.roster import Roster
from cdktf_k3s.runtime.errors import Refusal
from cdktf_k3s.runtime.synthesized import Synthesized
from cdktf_k3s.spec.machine import Login


@dataclass(frozen=True)
class Deployed:
    path: str
    """Of the K3sControlPlane, in its stack."""

    @property
    def exists(self) -> bool:
        return bool(state.recall(f"{self.path}/memory"))

    @property
    def pinned(self) -> Roster:
        """With the machines that a failed run had yet to remove."""
        wanted, applied = (state.recall(f"{self.path}/{name}").get("roster") for name in ("memory", "applied"))
        return Roster.loads(wanted).including(Roster.loads(applied))

    def fleet(self) -> Fleet:
        return Fleet.remembered({**state.recall(f"{self.path}/memory"), "roster": self.pinned.dumps()})

    def login(self, node_name: str) -> Login:
        logins = self.pinned.logins
        if login := next((each for each in logins if each.node_name == node_name), None):
            return login
        raise Refusal(f"There is no node {node_name}. The nodes are {', '.join(each.node_name for each in logins)}.")

    def replaceable(self, node_name: str) -> str:
        """The id of the node's machine, if a deploy can make another."""
        login = self.login(node_name)
        if login.id not in {server["id"] for server in state.instances("hcloud_server")}:
            raise Refusal(
                f"{node_name} is a machine of your own, so a deploy cannot make another. Put the new machine in the "
                f"configuration in its place, under a new name, and deploy: it joins before {node_name} is drained "
                f"and leaves. Or reinstall {node_name}, run `cdktf-k3s trust {node_name}` and deploy."
            )
        return login.id

    async def kubeconfig(self) -> Path:
        """Brings the stack's own kubeconfig up to date."""
        stack = Synthesized()
        name = stack.document_of(stack.blocks[f"{self.path}/probe"])["kubeconfig"]
        async with self.fleet() as fleet:
            await fleet.survey(fleet.roster.servers)
            fleet.api()  # raises, with the causes, if no server is serving
            await write_kubeconfig(name, fleet)
        return Path(name).absolute()

    async def save_standalone_kubeconfig(self, destination: Path) -> Path:
        if destination.exists():
            raise Refusal(f"{destination} exists already. Choose another name.")
        async with self.fleet() as fleet:
            found = await standalone(fleet)
            fleet.api()
        with open(destination, "x", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(found["kubeconfig_yaml"])
        return destination
