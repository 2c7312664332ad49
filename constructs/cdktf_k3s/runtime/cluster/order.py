"""What a run is asked to bring about."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from cdktf_k3s.runtime.cluster.roster import Roster, machines_of
from cdktf_k3s.runtime.platform import Platform, open_platform
from cdktf_k3s.spec.control_plane import ControlPlaneSpec
from cdktf_k3s.spec.machine import Login, Machine


@dataclass(frozen=True)
class Order:
    spec: ControlPlaneSpec
    machines: dict[str, Machine]
    """By node name."""
    roster: Roster
    """Those machines, followed by the ones that an earlier deploy had."""
    met_before: frozenset[str]
    owner: str
    """Tells this state's machines from another's."""
    platform: Platform

    @staticmethod
    def read(document: Mapping[str, Any]) -> Order:
        spec = ControlPlaneSpec.from_terraform(document["spec"])
        known = Roster.loads(document["known"])
        return Order(
            spec=spec,
            machines={machine.node_name: machine for machine in machines_of(spec, document.get("machines"))},
            roster=Roster.loads(document["roster"]).including(known),
            met_before=frozenset(known.host_keys),
            owner=document["owner"],
            platform=open_platform(document.get("platform")),
        )

    def wants(self, login: Login) -> bool:
        machine = self.machines.get(login.node_name)
        return machine is not None and machine.id == login.id

    @property
    def former(self) -> list[Login]:
        return [login for login in self.roster.logins if not self.wants(login)]
