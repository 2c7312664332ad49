"""Reports, as tables for people and as JSON for programs."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Table

if TYPE_CHECKING:
    from cdktf_k3s.runtime.cluster.status import NodeStatus, Status

_console = Console(markup=False, highlight=False, emoji=False)
if not _console.is_terminal:
    _console.width = 1000  # one row to a line, for logs and grep


def say(text: str = "", style: str | None = None) -> None:
    _console.print(text, style=style, soft_wrap=True)


def as_json(report: object) -> None:
    print(json.dumps(report, indent=2, default=asdict))


def table(headings: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    grid = Table(box=None, pad_edge=False)
    for heading in headings:
        grid.add_column(heading, overflow="fold")
    for row in rows:
        grid.add_row(*("-" if cell is None else str(cell) for cell in row))
    _console.print(grid)
    say()


def show_status(status: Status) -> None:
    table(
        ("NODE", "ROLE", "ADDRESS", "STATE", "ETCD", "K3S", "CERTS UNTIL"),
        ((n.name, n.role, n.address, _state(n), n.etcd, n.version, n.certificates_expire) for n in status.nodes),
    )
    if status.addons:
        table(
            ("ADD-ON", "NAMESPACE", "PODS", "STATE"),
            (
                (a.name, a.namespace, f"{a.pods_ready}/{a.pods_wanted}", "unhealthy" if a.problems else "healthy")
                for a in status.addons
            ),
        )
    if etcd := status.etcd:
        say(f"etcd: {etcd.healthy} of {etcd.voters} members are healthy; it can lose {etcd.can_lose}.")
    for problem in status.problems:
        say(problem, "red")
    for finding in status.drift:
        say(finding, "yellow")
    if status.drift:
        say("`cdktf-k3s converge` repairs drift.")
    say("The cluster is healthy." if status.healthy else "The cluster is not healthy.", "bold")


def _state(node: NodeStatus) -> str:
    readiness = {True: ["Ready"], False: ["NotReady"], None: []}[node.ready]
    return ", ".join(readiness + ["cordoned"] * bool(node.cordoned) + ["no SSH"] * (not node.reachable)) or "-"
