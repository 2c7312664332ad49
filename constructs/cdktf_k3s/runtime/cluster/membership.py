"""Works out whose each etcd member is, and who has to leave."""

from __future__ import annotations

from dataclasses import dataclass

from cdktf_k3s.runtime.cluster.quorum import Quorum
from cdktf_k3s.runtime.cluster.situation import Cluster, Host, Member, Situation
from cdktf_k3s.runtime.cluster.steps import Remove


@dataclass(frozen=True)
class Membership:
    quorum: Quorum
    staying: list[Host]
    """Wanted, reachable and in the cluster."""
    joining: list[Host]
    leaving: list[Remove]
    """Includes what a joining machine's predecessor, or its own earlier life, left under its name."""


def _host_of(member: Member, servers: list[Host]) -> Host | None:
    if member.name:
        return next((host for host in servers if host.installed and host.member_name == member.name), None)
    return next((host for host in servers if host.address == member.address), None)


def _node_name(member: Member, host: Host | None) -> str:
    # k3s names a member after its node, with a random suffix.
    return host.name if host else member.name.rpartition("-")[0] or f"member-{member.id}"


def membership(situation: Situation, cluster: Cluster) -> Membership:
    members: dict[str, Member] = {}
    member_hosts: set[str] = set()
    quorum = Quorum(set(), set())
    for member in cluster.members:
        host = _host_of(member, situation.servers)
        name = _node_name(member, host)
        if name in members:
            name = f"member-{member.id}"
        members[name] = member
        (quorum.learners if member.learner else quorum.voters).add(name)
        if host and host.installed:
            member_hosts.add(host.id)
            if host.healthy and not member.learner:
                quorum.healthy.add(name)

    reachable = [host for host in situation.wanted if host.reachable]
    staying = [host for host in reachable if (host.id in member_hosts if host.role == "server" else host.installed)]
    kept = {host.name for host in staying} | {host.name for host in situation.wanted if not host.reachable}

    by_name: dict[str, list[Host]] = {}
    for host in situation.hosts:
        by_name.setdefault(host.name, []).append(host)
    names = {name for name, node in cluster.nodes.items() if node.managed}
    names |= {name for name, member in members.items() if name in by_name or not member.name}
    names |= {host.name for host in situation.hosts if host.installed}
    leaving = [_removal(name, by_name.get(name, []), members.get(name), cluster) for name in sorted(names - kept)]
    return Membership(quorum, staying, [host for host in reachable if host.name not in kept], leaving)


def _removal(name: str, hosts: list[Host], member: Member | None, cluster: Cluster) -> Remove:
    installed = [host for host in hosts if host.installed]
    holder = min(installed, key=lambda host: host.wanted, default=None)
    node = cluster.nodes.get(name)
    # A Node stays Ready for a while after its machine is wiped, so that counts only for a machine we cannot see.
    unseen = not hosts or any(not host.reachable for host in hosts)
    may_run_pods = node is not None and (holder is not None or (unseen and node.ready))
    return Remove(name, holder.id if holder else None, member.id if member else None, node is not None, may_run_pods)
