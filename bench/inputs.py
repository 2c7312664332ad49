"""Inputs of any size."""

from dataclasses import replace
from ipaddress import IPv4Address
from typing import Any

from cdktf_k3s.runtime.cluster.situation import Cluster, Host, Member, Node, Situation
from cdktf_k3s.runtime.cluster.version import Version

_PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl bench"
_ADD_ONS = {"tailscale": {}, "flux": {"url": "https://git.example.com/me/fleet"}}


def on_hetzner(nodes: int) -> dict[str, Any]:
    def pool(count: int) -> dict[str, Any]:
        return {"count": count, "server_type": "cx23", "locations": ["fsn1", "nbg1", "hel1"]}

    hetzner = {
        "admin_cidrs": ["203.0.113.7/32"],
        "ssh_public_keys": [_PUBLIC_KEY],
        "server_pools": {"control": pool(3)},
        "agent_pools": {"work": pool(nodes - 3)},
    }
    return {"name": "bench", "hetzner": hetzner, "k3s": {}, **_ADD_ONS}


def on_own_machines(nodes: int) -> dict[str, Any]:
    def machine(number: int, **config: object) -> dict[str, Any]:
        address = str(IPv4Address("10.0.1.0") + number)
        return {"name": f"m{number}", "ssh": {"address": address}, "config": {"node_label": {"rack": "a"}, **config}}

    k3s = {
        "api_server": {"virtual_ip": "10.0.0.100", "virtual_router_id": 51},
        "server_machines": {f"m{number}": machine(number, cluster_init=not number) for number in range(3)},
        "agent_machine_groups": {"work": {f"m{number}": machine(number) for number in range(3, nodes)}},
    }
    return {"name": "bench", "k3s": k3s, **_ADD_ONS}


def situations(nodes: int) -> dict[str, Situation]:
    """What the reconciler may find, with three servers."""
    old, new = Version.parse("1.36.4+k3s1"), Version.parse("1.36.5+k3s1")
    blank = tuple(Host(f"m{n}", f"m{n}", "server" if n < 3 else "agent", address=f"m{n}") for n in range(nodes))
    running = tuple(
        replace(host, cluster="c", version=old, active=True, healthy=True, serving=True, member_name=f"{host.name}-0")
        for host in blank
    )
    members = tuple(Member(host.id, f"{host.name}-0", host.address) for host in running[:3])
    cluster = Cluster(members, {host.name: Node() for host in running})
    return {
        "Install": Situation(old, blank, None),
        "No change": Situation(old, running, cluster),
        "Upgrade": Situation(new, running, cluster),
    }
