"""Checks, without the tool under test, that a timed run did its job."""

from tests.lab.machines import OwnMachines
from tests.lab.wait import wait_until

_READY = '--output=jsonpath={.items[*].status.conditions[?(@.type=="Ready")].status}'


def await_ready(machines: OwnMachines) -> None:
    def all_ready() -> bool:
        statuses = machines.servers[0].run(["k3s", "kubectl", "get", "nodes", _READY], check=False).stdout.split()
        return statuses == ["True"] * (len(machines.servers) + len(machines.agents))

    wait_until(all_ready, "every Node to be Ready", timeout=120, interval=0.25)


def check(machines: OwnMachines, version: str) -> None:
    await_ready(machines)
    for host in (*machines.servers, *machines.agents):
        started = [line for line in host.journal("k3s", "k3s-agent", lines=100_000).splitlines() if "k3s v" in line]
        if version not in started[-1]:
            raise RuntimeError(f"{host.name} does not run k3s {version}: {started[-1]}")
