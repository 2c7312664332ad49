"""A cluster as the state remembers it."""

from __future__ import annotations

from dataclasses import dataclass

from cdktf_k3s.runtime import state
from cdktf_k3s.runtime.cluster.fleet import Fleet, read_secrets
from cdktf_k3s.runtime.cluster.pins import with_trusted_keys
from cdktf_k3s.runtime.cluster.roster import Roster
from cdktf_k3s.runtime.errors import Refusal
from cdktf_k3s.spec.machine import Login


@dataclass(frozen=True)
class Deployed:
    path: str
    """Of the K3sControlPlane, in its stack."""

    @staticmethod
    def paths() -> list[str]:
        found = state.memories().items()
        return [name.removesuffix("/memory") for name, memory in found if memory.keys() >= {"roster", "salt"}]

    @property
    def pinned(self) -> Roster:
        """With the machines that a failed run had yet to remove."""
        wanted, applied = (state.recall(f"{self.path}/{name}").get("roster") for name in ("memory", "applied"))
        return Roster.loads(wanted).including(Roster.loads(applied))

    def fleet(self) -> Fleet:
        keys = state.recall(f"{self.path}/memory")["keys"]
        return Fleet(with_trusted_keys(self.pinned), read_secrets(keys))

    def login(self, node_name: str) -> Login:
        logins = self.pinned.logins
        if login := next((each for each in logins if each.node_name == node_name), None):
            return login
        raise Refusal(f"There is no node {node_name}. The nodes are {', '.join(each.node_name for each in logins)}.")
