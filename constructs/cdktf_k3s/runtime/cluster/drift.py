"""How the machines have moved away from what the last deploy left. Needs neither the settings nor their secrets."""

from __future__ import annotations

from collections.abc import Iterator

from cdktf_k3s.runtime import layout
from cdktf_k3s.runtime.cluster import node_objects
from cdktf_k3s.runtime.cluster.facts import NEVER_FINISHED, RESTORING, UNFINISHED, Facts
from cdktf_k3s.runtime.cluster.fleet import Fleet
from cdktf_k3s.runtime.cluster.view import View
from cdktf_k3s.runtime.layout import Group
from cdktf_k3s.runtime.ssh import Unreachable
from cdktf_k3s.spec.machine import Login


def drift(fleet: Fleet, view: View | None) -> Iterator[tuple[str, str]]:
    """Node names, each with something that a deploy would repair. A machine that is down is not among them."""
    stamps = {facts["stamp"] for facts in fleet.facts.values()}
    for login in fleet.roster.logins:
        if facts := fleet.facts.get(login.id):
            yield from ((login.node_name, finding) for finding in _on_machine(login, facts, view))
        elif not isinstance(error := fleet.failures[login.id], Unreachable):
            yield login.node_name, str(error).removeprefix(f"{login.node_name}: ")
    if stamps & {UNFINISHED, NEVER_FINISHED, RESTORING}:
        yield "cluster", "the last run did not finish"
    elif len(stamps) > 1:
        yield "cluster", "a machine that missed a deploy is back"
    names = {login.node_name for login in fleet.roster.logins}
    for name, node in (view.nodes if view else {}).items():
        if node_objects.is_cordoned_by_us(node):
            yield name, "an interrupted run left it cordoned"
        if node_objects.is_managed(node) and name not in names:
            yield name, "it was removed, but its Node is back"
        elif name in names and node_objects.relabel(node, *node_objects.last_applied(node)):
            yield name, "its labels or taints were changed"


def _on_machine(login: Login, facts: Facts, view: View | None) -> Iterator[str]:
    if not (facts.identity and facts.installed_as(login.role)):
        yield "it is blank"
        return
    if not facts.k3s_active(login.role):
        yield "k3s is not running"
    elif login.role == "server" and not facts.serving:
        yield "its API server or etcd is not healthy"
    elif view and login.node_name not in view.nodes and not facts.last_good_config.get("disable-agent"):
        yield "its Node is missing"
    for group in Group:
        changed = {path for path, _ in facts.files(group).items() ^ facts.applied(group).items()}
        yield from (f"{path} was changed" for path in sorted(changed))
    if facts.applied(Group.HAPROXY):
        units = (layout.HAPROXY_UNIT, layout.KEEPALIVED_UNIT)
        yield from (f"{unit} is not running" for unit in units if not facts.unit_active(unit))
    if facts.certificates_expiring:
        yield "its certificates expire within 90 days"
    if facts["leaving"]:
        yield "an interrupted run began to remove it"
