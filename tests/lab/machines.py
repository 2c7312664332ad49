"""Lab hosts as a user's own machines."""

from dataclasses import dataclass
from typing import Any

from tests.lab.host import Host
from tests.lab.lab import VIRTUAL_IP, Lab


@dataclass
class OwnMachines:
    servers: list[Host]
    agents: list[Host]
    k3s: dict[str, Any]


def lab_access(lab: Lab) -> dict[str, Any]:
    """What every `k3s` section needs in the lab: its SSH key and its release mirror."""
    return {"ssh_private_keys": [{"name": "lab", "data": {"file": str(lab.key)}}], "release_url": lab.releases.url}


def machine(host: Host, **config: Any) -> dict[str, Any]:
    """An entry of `server_machines`, or of a group in `agent_machine_groups`."""
    return {"name": host.name, "ssh": {"address": host.address}, "config": config}


def own_machines(lab: Lab, servers: int = 3, agents: int = 0, bare: bool = False) -> OwnMachines:
    """Boot hosts s1, s2, ... and a1, a2, ..., and describe them in cluster.yaml's `k3s` section."""
    server_hosts = [lab.host(f"s{number}", bare=bare) for number in range(1, servers + 1)]
    agent_hosts = [lab.host(f"a{number}", bare=bare) for number in range(1, agents + 1)]
    lab.boot(*server_hosts, *agent_hosts)
    k3s = {
        "api_server": {"virtual_ip": VIRTUAL_IP, "virtual_router_id": 51},
        **lab_access(lab),
        "server_machines": {host.name: machine(host, cluster_init=host is server_hosts[0]) for host in server_hosts},
        "agent_machine_groups": {"work": {host.name: machine(host) for host in agent_hosts}} if agents else {},
    }
    return OwnMachines(server_hosts, agent_hosts, k3s)
