"""The simulator with real hosts behind it, and a small internet around them.

    operator (203.0.113.7) ─┐                       ┌─ server (198.51.100.x) ─┐
                            ├─ internet: firewalls ─┤                         ├─ one router per private network
    outsider (192.0.2.66) ──┘                       └─ server (198.51.100.y) ─┘

The hosts have no IPv6 route and no metadata service. They reach the lab's mirrors at the usual URLs.
"""

import socket
from ipaddress import IPv4Address
from typing import Self

from tests.lab.hetzner.lab_machines import LabMachines
from tests.lab.hetzner.simulator import Simulator
from tests.lab.host import Host
from tests.lab.lab import OPERATOR_ADDRESS, Lab
from tests.lab.namespace import Namespace
from tests.lab.network import Network


class HetznerLab(Simulator):
    """One to a lab. `endpoint` is on the operator's loopback; `client()` works from the test itself."""

    def __init__(self, lab: Lab, *, private_nic: str = "enp7s0", private_nic_delay: float = 0) -> None:
        self.machines = LabMachines(lab, private_nic, private_nic_delay)
        super().__init__(self.machines)
        self.lab = lab

        self.operator_address = "203.0.113.7"
        self._office = Network(self.machines.internet, "office", "203.0.113.0/24")
        self._office.connect(lab.operator, self.operator_address)
        self._route_operator()

        self.outsider_address = "192.0.2.66"
        self.outsider = lab.namespace("outsider")
        elsewhere = Network(self.machines.internet, "elsewhere", "192.0.2.0/24")
        elsewhere.connect(self.outsider, self.outsider_address)
        self.outsider.ip(f"route add default via {elsewhere.gateway}")

    def __enter__(self) -> Self:
        super().__enter__()
        with self.lab.operator.entered():
            self.endpoint = self._listen()
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            super().__exit__(*exception)
        finally:
            self.machines.close()

    @property
    def admin_cidrs(self) -> list[str]:
        return [f"{self.operator_address}/32"]

    def host(self, name: str) -> Host:
        return self.machines.hosts[self.servers()[name]]

    def move_operator(self, to: str | None = None) -> str:
        """Give the operator another public address, and return it."""
        old, self.operator_address = self.operator_address, to or str(IPv4Address(self.operator_address) + 1)
        self.lab.operator.ip(f"addr del {old}/24 dev office", f"addr add {self.operator_address}/24 dev office")
        self._route_operator()
        return self.operator_address

    def _route_operator(self) -> None:
        self.lab.operator.ip(f"route replace default via {self._office.gateway}")
        self.machines.internet.ip(f"route replace {OPERATOR_ADDRESS} via {self.operator_address}")


def connects(source: Namespace, address: str, port: int, timeout: float = 0.5) -> bool:
    """Whether a TCP connection from this namespace is accepted."""
    with source.entered(), socket.socket() as client:
        client.settimeout(timeout)
        return client.connect_ex((address, port)) == 0
