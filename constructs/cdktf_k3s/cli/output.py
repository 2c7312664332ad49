"""Reports, as tables for people and as JSON for programs."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Table

if TYPE_CHECKING:
    from cdktf_k3s.runtime.cluster.preview import ClusterPreview, Preview
    from cdktf_k3s.runtime.cluster.status import NodeStatus, Status
    from cdktf_k3s.runtime.hetzner.cost import Cost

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


def show_preview(preview: Preview) -> None:
    if preview.changes:
        table(("TERRAFORM WOULD", "RESOURCE", "NAME"), ((c.action, c.address, c.name) for c in preview.changes))
    for warning in preview.warnings:
        say(warning, "yellow")
    for cluster in preview.clusters:
        _show_steps(cluster)
    if not (preview.changes or preview.clusters):
        say("Nothing would change.", "bold")


def _show_steps(cluster: ClusterPreview) -> None:
    if cluster.steps:
        table(("STEP", "NODE", "WHAT AND WHY"), ((s.wave, s.node, s.description) for s in cluster.steps))
    for notice in cluster.notices:
        say(notice, "yellow")
    if cluster.refusal:
        say(f"{cluster.construct}: a deploy would be refused.\n{cluster.refusal}", "red")
    elif not cluster.known:
        say(f"{cluster.construct}: the steps on the nodes cannot be shown yet.", "bold")
    elif not cluster.steps:
        say(f"{cluster.construct}: no node would restart, drain or leave.", "bold")


def show_cost(cost: Cost) -> None:
    table(
        ("PART", "COUNT", "TYPE", f"{cost.currency} A MONTH"),
        (
            (line.name, line.count, line.product, "unknown" if line.amount is None else f"{line.amount:.2f}")
            for line in (*cost.pools, *cost.load_balancers)
        ),
    )
    say(f"{cost.total:.2f} {cost.currency} a month, without VAT.", "bold")
    say("Volumes, extra traffic and the load balancers of your own Services come on top.")
