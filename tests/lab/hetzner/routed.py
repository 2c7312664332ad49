"""Hetzner's kind of network: each server has a /32 address, and all its traffic goes through the gateway."""

from dataclasses import dataclass

from tests.lab.namespace import Namespace
from tests.lab.network import Network, Nic


def make_router(namespace: Namespace) -> Namespace:
    namespace.sysctl("ipv4/ip_forward", "1")
    # A redirect would let two servers talk past the firewall.
    for interfaces in ("all", "default"):
        namespace.sysctl(f"ipv4/conf/{interfaces}/send_redirects", "0")
    return namespace


@dataclass
class RoutedNic(Nic):
    def plug(self, namespace: Namespace) -> None:
        super().plug(namespace)
        gateway = self.network.gateway
        namespace.ip(
            f"addr del {self.address}/{self.network.cidr.prefixlen} dev {self.name}",
            f"addr add {self.address}/32 dev {self.name}",
            f"route replace {gateway} dev {self.name}",
            f"route replace {'default' if self.default_route else self.network.cidr} via {gateway}",
        )
        # The address may have been another machine's a moment ago.
        self.network.switch.ip(f"neigh flush to {self.address}")


class RoutedNetwork(Network):
    def nic(self, address: str | None, name: str, mtu: int | None = None, mac: str | None = None) -> Nic:
        return RoutedNic(**vars(super().nic(address, name, mtu, mac)))
