"""Works out whose each etcd member is, and who has to leave."""

from __future__ import annotations

from dataclasses import dataclass

from cdktf_k3s.runtime.cluster.quorum import Quorum
from cdktf_k3s.runtime.cluster.situation import Cluster, Host, Member, Node, Situation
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
    servers = situation.servers
    members: dict[str, Member] = {}
    member_hosts: dict[str, Host] = {}
    quorum = Quorum(set(), set())
    for member in cluster.members:
        host = _host_of(member, servers)
        name = _node_name(member, host)
        if name in members:
            name = f"member-{member.id}"
        members[name] = member
        (quorum.learners if member.learner else quorum.voters).add(name)
        if host and host.installed:
            member_hosts[name] = host
            if host.healthy and not member.learner:
                quorum.healthy.add(name)

    by_name: dict[str, list[Host]] = {}
    for host in situation.hosts:
        by_name.setdefault(host.name, []).append(host)

    def holds_its_name(host: Host) -> bool:
        if host.role == "server":
            return member_hosts.get(host.name) is host
        # Nothing tells whose the Node is, if another machine of this name has joined too.
        namesakes = (each for each in by_name[host.name] if each is not host)
        return host.installed and not any(each.installed or not host.active for each in namesakes)

    reachable = [host for host in situation.wanted if host.reachable]
    staying = [host for host in reachable if holds_its_name(host)]
    kept = {host.name for host in staying} | {host.name for host in situation.wanted if not host.reachable}

    names = {name for name, node in cluster.nodes.items() if node.managed}
    names |= {name for name, member in members.items() if name in by_name or not member.name}
    names |= {host.name for host in situation.hosts if host.installed}
    leaving = [
        _removal(name, by_name.get(name, []), members.get(name), member_hosts.get(name), cluster.nodes.get(name))
        for name in sorted(names - kept)
    ]
    # Replaced while it was down, and now back: the member and the Node are its successor's.
    leaving += [
        Remove(host.name, host.id) for host in servers if host.installed and not host.wanted and host.name in kept
    ]
    return Membership(quorum, staying, [host for host in reachable if host.name not in kept], leaving)


def _removal(
    name: str, hosts: list[Host], member: Member | None, member_host: Host | None, node: Node | None
) -> Remove:
    installed = [host for host in hosts if host.installed]
    holder = member_host or min(installed, key=lambda host: host.wanted, default=None)
    # A Node stays Ready for a while after its machine is wiped, so that counts only for a machine we cannot see.
    unseen = not hosts or any(not host.reachable for host in hosts)
    may_run_pods = node is not None and (holder is not None or (unseen and node.ready))
    return Remove(name, holder.id if holder else None, member.id if member else None, node is not None, may_run_pods)
