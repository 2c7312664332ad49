"""All four constructs against the Hetzner simulator, whose actions take no time."""

from unittest.mock import patch

from bench import stopwatch
from bench.figures import Table
from bench.stopwatch import Timing
from tests.lab import addons
from tests.lab.hetzner.in_lab import HetznerLab
from tests.lab.hetzner.settings import hetzner_section
from tests.lab.lab import Lab
from tests.lab.machines import lab_access
from tests.lab.project import Project

SERVERS, AGENTS = 3, 2


def measure(rounds: int) -> list[Table]:
    table = Table(f"{SERVERS + AGENTS} Hetzner nodes, Tailscale and Flux")

    def add(row: str, timing: Timing, *, split: bool = False) -> None:
        table.add(row, {"Seconds": timing.seconds} | (timing.split if split else {}))

    with Lab() as lab, HetznerLab(lab) as cloud:
        config = {"name": "bench", **addons.publish(lab), "k3s": lab_access(lab)}
        config["hetzner"] = hetzner = hetzner_section(cloud, SERVERS, AGENTS)
        project = Project(lab, config, {**addons.ENV, **cloud.env})
        add("`cdktf deploy`, install (once)", stopwatch.deploy(project), split=True)
        admit = ("admit", "--address", cloud.outsider_address, "--", "true")
        for _ in range(rounds):
            add("`cdktf deploy`, no change", stopwatch.deploy(project), split=True)
            for command in (("plan",), ("status",), admit, ("cost",)):
                add(f"`cdktf-k3s {command[0]}`", stopwatch.command(project, *command))
            with patch.dict(hetzner["agent_pools"]["work"], count=100 - SERVERS):
                add("`cdktf-k3s cost`, 100 nodes", stopwatch.command(project, "cost"))
        agent = next(name for name in cloud.servers() if "work" in name)
        add("`cdktf-k3s replace`, an agent (once)", stopwatch.command(project, "replace", agent, "--auto-approve"))
        add("`cdktf destroy` (once)", stopwatch.deploy(project, "destroy"), split=True)
    return [table]
