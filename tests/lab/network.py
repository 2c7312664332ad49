"""Networks are bridges in the switch's namespace. The switch routes nothing, and has no link to the machine."""

import ipaddress
import itertools
from dataclasses import dataclass

from tests.lab.namespace import Namespace

FIRST_HOST = 11
_serials = itertools.count(1)


class Network:
    def __init__(self, switch: Namespace, name: str, cidr: str, mtu: int = 1500) -> None:
        self.switch = switch
        self.name = name
        self.cidr = ipaddress.IPv4Network(cidr)
        self.mtu = mtu
        self.gateway = str(self.cidr[1])
        self._free = itertools.count(FIRST_HOST)
        switch.ip(
            f"link add name {name} address {_mac(next(_serials))} mtu {mtu} type bridge",
            f"addr add {self.gateway}/{self.cidr.prefixlen} dev {name}",
            f"link set dev {name} up",
        )

    def allocate(self) -> str:
        return str(self.cidr[next(self._free)])

    def nic(self, address: str | None, name: str, mtu: int | None = None, mac: str | None = None) -> "Nic":
        serial = next(_serials)
        return Nic(self, name, address or self.allocate(), mac or _mac(serial), mtu or self.mtu, f"port{serial}")

    def connect(self, namespace: Namespace, address: str | None = None, name: str | None = None) -> "Nic":
        nic = self.nic(address, name or self.name)
        nic.plug(namespace)
        return nic


@dataclass
class Nic:
    """Keeps its MAC address and its `port` in the switch over power cycles."""

    network: Network
    name: str
    address: str
    mac: str
    mtu: int
    port: str
    default_route: bool = False
    is_cut: bool = False
    is_plugged: bool = False

    def plug(self, namespace: Namespace) -> None:
        self.network.switch.ip(
            f"link add {self.port} mtu {self.mtu} type veth "
            f"peer name {self.name} address {self.mac} mtu {self.mtu} netns {namespace.path}",
            f"link set {self.port} up",
        )
        self.is_plugged = True
        self._patch()
        namespace.ip(
            f"addr add {self.address}/{self.network.cidr.prefixlen} dev {self.name}",
            f"link set dev {self.name} up",
            *([f"route add default via {self.network.gateway}"] if self.default_route else []),
        )

    def unplug(self) -> None:
        if self.is_plugged:
            self.is_plugged = False
            self.network.switch.ip(f"link del {self.port}", check=False)

    def cut(self) -> None:
        """Drop all traffic. The host still sees a carrier, as in a partition."""
        self.is_cut = True
        self._patch()

    def restore(self) -> None:
        self.is_cut = False
        self._patch()

    def _patch(self) -> None:
        if self.is_plugged:
            bridge = "nomaster" if self.is_cut else f"master {self.network.name}"
            self.network.switch.ip(f"link set {self.port} {bridge}")


def _mac(serial: int) -> str:
    return "02:77:" + serial.to_bytes(4).hex(":")
