"""A deploy and the subcommands, on a small and a large cluster of own machines."""

from bench import nodes, stopwatch
from bench.figures import Table
from cdktf_k3s.spec.control_plane import DEFAULT_K3S_VERSION
from tests.lab.lab import Lab
from tests.lab.machines import own_machines
from tests.lab.project import Project

SERVERS, SIZES = 3, (3, 30)
_REPEATABLE = ("plan", "status", "kubeconfig", "ssh server-s1 true", "trust server-s1", "converge --auto-approve")


def _on_hosts(size: int, rounds: int, table: Table) -> None:
    def add(row: str, value: float) -> None:
        table.add(row, {f"{size} hosts": value})

    with Lab() as lab:
        machines = own_machines(lab, SERVERS, size - SERVERS)
        stopwatch.await_boots(lab)
        project = Project(lab, {"name": "bench", "k3s": machines.k3s})
        add("`cdktf deploy`, install (once)", stopwatch.deploy(project).seconds)
        nodes.check(machines, DEFAULT_K3S_VERSION)
        for number in range(rounds):
            unchanged = stopwatch.deploy(project)
            add("`cdktf deploy`, no change", unchanged.seconds)
            add("Our part of it", unchanged.split["Ours"])
            add("MB in its largest process of ours", max(span.peak_megabytes for span in unchanged.spans))
            for command in _REPEATABLE:
                add(f"`cdktf-k3s {command.split()[0]}`", stopwatch.command(project, *command.split()).seconds)
            add("`cdktf-k3s backup`", stopwatch.command(project, "backup", f"backup-{number}").seconds)
        restore = stopwatch.command(project, "restore", "backup-0", "--over-running", "--auto-approve")
        add("`cdktf-k3s restore` (once)", restore.seconds)
        nodes.check(machines, DEFAULT_K3S_VERSION)


def measure(rounds: int) -> list[Table]:
    table = Table("Seconds")
    for size in SIZES:
        _on_hosts(size, rounds, table)
    return [table]
