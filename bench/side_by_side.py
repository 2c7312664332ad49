"""Install, no change and upgrade of 3 servers and 7 agents: ours, k3s-ansible's, and the floor."""

from collections.abc import Callable
from functools import partial
from itertools import product

from bench import floor, nodes, stopwatch
from bench.figures import Table
from bench.k3s_ansible import K3sAnsible
from bench.slow_link import delay_operator, round_trip_ms
from bench.stopwatch import Timing
from tests.lab.host import Host
from tests.lab.lab import Lab
from tests.lab.machines import OwnMachines, own_machines
from tests.lab.project import Project

SERVERS, AGENTS = 3, 7
OLD, NEW = "1.36.4+k3s1", "1.36.5+k3s1"
INSTALL, NO_CHANGE, UPGRADE = "Install", "No change", "Upgrade"
DELAYS_MS = (0, 50)


class Round:
    """Fresh hosts for one tool."""

    def __init__(self, lab: Lab, delay: int, table: Table, *, bare: bool = False) -> None:
        self.lab, self._delay, self._table = lab, delay, table
        if delay:
            delay_operator(lab, delay)
        self.machines: OwnMachines = own_machines(lab, SERVERS, AGENTS, bare)
        stopwatch.await_boots(lab)
        if abs((measured := round_trip_ms(lab, self.machines.servers[0])) - delay) > 10:
            raise RuntimeError(f"A round trip takes {measured:.0f} ms instead of {delay}")

    def time(self, work: str, tool: str, version: str, run: Callable[[], Timing]) -> None:
        before = stopwatch.commands_by_host(self.lab)
        timing = run()
        commands = max(count - before[name] for name, count in stopwatch.commands_by_host(self.lab).items())
        nodes.check(self.machines, version)
        samples = {"Seconds": timing.seconds, "CPU": timing.cpu_seconds, "Commands": commands}
        self._table.add(_row(work, self._delay, tool), samples | (timing.split if timing.spans else {}))


def _row(work: str, delay: int, tool: str) -> str:
    return f"{work}, {delay} ms: {tool}"


def _ours(delay: int, table: Table) -> None:
    with Lab() as lab:
        this = Round(lab, delay, table)
        project = Project(lab, {"name": "bench", "k3s": this.machines.k3s})
        files: dict[Host, bytes] = {}
        for work, version in ((INSTALL, OLD), (NO_CHANGE, OLD), (UPGRADE, NEW)):
            project.config["k3s"]["k3s_version"] = version
            this.time(work, "cdktf deploy", version, lambda: stopwatch.deploy(project))
            files = files or floor.written_files(lab)
        if not delay:
            table.add(_row(INSTALL, delay, "the floor"), {"Seconds": floor.start_by_hand(lab, this.machines, files)})


def _ours_with_packages(table: Table) -> None:
    """k3s-ansible puts no balancer in front of the API, so it has no such work."""
    with Lab() as lab:
        this = Round(lab, 0, table, bare=True)
        project = Project(lab, {"name": "bench", "k3s": this.machines.k3s | {"k3s_version": OLD}})
        this.time(
            INSTALL, "cdktf deploy, with HAProxy and Keepalived to install", OLD, lambda: stopwatch.deploy(project)
        )


def _theirs(ansible: K3sAnsible, delay: int, table: Table) -> None:
    with Lab() as lab:
        this = Round(lab, delay, table)
        ansible.serve_install_script(lab, this.machines)
        for work, playbook, version in ((INSTALL, "site", OLD), (NO_CHANGE, "site", OLD), (UPGRADE, "upgrade", NEW)):
            this.time(work, "k3s-ansible", version, partial(ansible.play, playbook, lab, this.machines, version))


def _ratios(table: Table) -> Table:
    ratios = Table("Times faster than k3s-ansible")
    for delay, work in product(DELAYS_MS, (INSTALL, NO_CHANGE, UPGRADE)):
        ours, theirs = (partial(table.median, _row(work, delay, tool)) for tool in ("cdktf deploy", "k3s-ansible"))
        compared = {
            "Whole deploy": theirs("Seconds") / ours("Seconds"),
            "Without the CLI and Terraform": theirs("Seconds") / ours("Ours"),
            "In CPU time": theirs("CPU") / ours("CPU"),
        }
        ratios.add(f"{work}, {delay} ms", compared)
    return ratios


def measure(rounds: int, ansible: K3sAnsible | None) -> list[Table]:
    table = Table("3 servers and 7 agents")
    # In turns, so that a busy moment costs both alike.
    for _, delay in product(range(rounds), DELAYS_MS):
        _ours(delay, table)
        if not delay:
            _ours_with_packages(table)
        if ansible:
            _theirs(ansible, delay, table)
    return [table, _ratios(table)] if ansible else [table]
