"""Who is in the cluster and how to reach them. This is what the state remembers."""

from __future__ import annotations

import json
from typing import Self

from cdktf_k3s.spec.control_plane import ControlPlaneSpec
from cdktf_k3s.spec.handover import API_PORT, API_PORT_BEHIND_HAPROXY
from cdktf_k3s.spec.machine import Login, Machine
from cdktf_k3s.spec.model import Model


class Roster(Model):
    format: int = 1
    logins: list[Login] = []
    host_keys: dict[str, str] = {}
    """By the machine's id. A machine that has never answered has none."""
    virtual_ip: str | None = None
    api_hosts: list[str] = []

    @classmethod
    def loads(cls, text: str | None) -> Self:
        return cls.from_terraform(json.loads(text or "{}"))

    def dumps(self) -> str:
        return json.dumps(self.model_dump(), sort_keys=True)

    @property
    def api_port(self) -> int:
        return API_PORT_BEHIND_HAPROXY if self.virtual_ip else API_PORT

    @property
    def dialable_hosts(self) -> list[str]:
        """A wildcard is good for the certificate only."""
        return [host for host in self.api_hosts if "*" not in host]

    @property
    def servers(self) -> list[Login]:
        return [login for login in self.logins if login.role == "server"]

    def including(self, other: Roster) -> Roster:
        """This roster, plus the machines that only `other` has. One that never answered has nothing of ours."""
        more = other.host_keys.keys() - {login.id for login in self.logins}
        logins = [*self.logins, *(login for login in other.logins if login.id in more)]
        return self.model_copy(update={"logins": logins, "host_keys": other.host_keys | self.host_keys})


def machines_of(spec: ControlPlaneSpec, from_cloud: list[object] | None) -> list[Machine]:
    return spec.machines() if from_cloud is None else [Machine.from_terraform(machine) for machine in from_cloud]
