"""The least that an install can take: k3s's own start-up, with its files in place and no tool involved."""

import time
from concurrent.futures import ThreadPoolExecutor

import yaml

from bench.nodes import await_ready
from bench.stopwatch import await_boots
from cdktf_k3s.runtime import layout
from cdktf_k3s.spec.handover import API_PORT_BEHIND_HAPROXY
from tests.lab.host import Host
from tests.lab.lab import Lab, in_parallel
from tests.lab.machines import OwnMachines
from tests.lab.process import to_bytes

_FILES = f"/etc/rancher/k3s /usr/local/bin/k3s {layout.RELEASES} {layout.UNITS}/k3s{{,-agent}}.service"


def written_files(lab: Lab) -> dict[Host, bytes]:
    """What a first deploy has put on the hosts."""
    return {host: to_bytes(host.run(f"tar -cP --ignore-failed-read {_FILES}").stdout) for host in lab.hosts.values()}


def start_by_hand(lab: Lab, machines: OwnMachines, files: dict[Host, bytes]) -> float:
    """Wipes the hosts. The servers start in turn, as etcd takes one newcomer at a time, and the agents beside them."""
    in_parallel(Host.wipe, files)
    await_boots(lab)
    for host, archive in files.items():
        host.run("tar -xP && systemctl daemon-reload", input=archive)
    first, *others = machines.servers
    for host in files:
        registration = yaml.safe_load(host.read(layout.REGISTRATION))
        del registration["server"]
        joining = {"server": f"https://{first.address}:{API_PORT_BEHIND_HAPROXY}"}
        host.write(
            layout.REGISTRATION, yaml.safe_dump(registration | ({"cluster-init": True} if host is first else joining))
        )
    began = time.perf_counter()
    first.run(["systemctl", "start", layout.K3S_UNIT["server"]])
    with ThreadPoolExecutor(len(machines.agents)) as pool:
        agents = pool.map(lambda host: host.run(["systemctl", "start", layout.K3S_UNIT["agent"]]), machines.agents)
        for host in others:
            host.run(["systemctl", "start", layout.K3S_UNIT["server"]])
        list(agents)
    await_ready(machines)
    return time.perf_counter() - began
