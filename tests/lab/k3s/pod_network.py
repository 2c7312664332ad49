"""Flannel's part: a bridge for this node's pods, and VXLAN on UDP 8472 to the others'."""

import ipaddress
from pathlib import Path

from .files import write_json
from .https import Json
from .lifecycle import tool
from .machine import Machine, flannel_interface
from .options import Options

LINK = "flannel.1"
PUBLIC_IP = "flannel.alpha.coreos.com/public-ip"
VXLAN_OVERHEAD = 50
MASQUERADE = """
table ip flannel {{ }}
flush table ip flannel
table ip flannel {{
  chain postrouting {{
    type nat hook postrouting priority srcnat
    ip saddr {pods} ip daddr != {pods} masquerade
  }}
}}
"""


class PodNetwork:
    def __init__(self, options: Options, machine: Machine, cluster_cidr: str) -> None:
        self._node = machine.name
        self._cluster_cidr = cluster_cidr
        self._cni_config = options.agent_dir / "etc/cni/net.d/10-flannel.conflist"
        self._interface = flannel_interface(options)
        self._subnet = ""
        self._routes: dict[str, str] = {}
        self.annotations = {PUBLIC_IP: self._interface.address, "flannel.alpha.coreos.com/backend-type": "vxlan"}

    def reconcile(self, nodes: dict[str, Json]) -> None:
        subnet = nodes.get(self._node, {}).get("spec", {}).get("podCIDR")
        if not subnet:
            return
        if subnet != self._subnet:
            self._set_up(subnet)
            self._subnet, self._routes = subnet, {}
        wanted = {
            node["spec"]["podCIDR"]: node["metadata"]["annotations"][PUBLIC_IP]
            for name, node in nodes.items()
            if name != self._node and "podCIDR" in node["spec"] and PUBLIC_IP in node["metadata"].get("annotations", {})
        }
        for peer_subnet, address in wanted.items() - self._routes.items():
            gateway, mac = _tunnel_end(peer_subnet)
            tool("bridge", "fdb", "replace", mac, "dev", LINK, "dst", address)
            _ip(
                f"neighbour replace {gateway} lladdr {mac} dev {LINK} nud permanent",
                f"route replace {peer_subnet} via {gateway} dev {LINK} onlink",
            )
        self._routes = wanted

    def _set_up(self, subnet: str) -> None:
        interface = self._interface
        mtu = interface.mtu - VXLAN_OVERHEAD
        gateway, mac = _tunnel_end(subnet)
        # An unchanged link is kept, so that pods stay connected while k3s restarts.
        description = f"{interface.name},{interface.address},{subnet}"
        alias = Path("/sys/class/net", LINK, "ifalias")
        if not alias.exists() or alias.read_text().strip() != description:
            _ip(
                *([f"link delete {LINK}"] if alias.exists() else []),
                f"link add {LINK} address {mac} mtu {mtu} type vxlan id 1 dstport 8472 nolearning "
                f"dev {interface.name} local {interface.address}",
                f"address add {gateway}/32 dev {LINK}",
                f"link set {LINK} alias {description} up",
            )
        # This setting belongs to the host's network namespace, not to the machine.
        Path("/proc/sys/net/ipv4/ip_forward").write_text("1")
        tool("nft", "-f", "-", stdin=MASQUERADE.format(pods=self._cluster_cidr).encode())
        bridge = {
            "type": "bridge",
            "bridge": "cni0",
            "forceAddress": True,
            "hairpinMode": True,
            "isDefaultGateway": True,
            "mtu": mtu,
            "ipam": {"type": "host-local", "subnet": subnet, "dataDir": "/run/k3s/cni"},
        }
        write_json(self._cni_config, {"name": "cbr0", "cniVersion": "1.0.0", "plugins": [bridge]})


def _tunnel_end(subnet: str) -> tuple[str, str]:
    address = ipaddress.ip_network(subnet).network_address
    return str(address), f"02:42:{address.packed.hex(':')}"


def _ip(*commands: str) -> None:
    tool("ip", "-batch", "-", stdin="\n".join([*commands, ""]).encode())
