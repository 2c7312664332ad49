"""From a situation to ordered steps, or to a refusal. Pure: it reads nothing and changes nothing."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import takewhile
from math import ceil

from cdktf_k3s.runtime.cluster import guards
from cdktf_k3s.runtime.cluster.membership import membership
from cdktf_k3s.runtime.cluster.situation import Cluster, Host, Situation
from cdktf_k3s.runtime.cluster.steps import (
    Found,
    Join,
    Label,
    Plan,
    Prepare,
    Remove,
    Restart,
    Revive,
    RotateTokens,
    Snapshot,
    Step,
    Sync,
    Uncordon,
)
from cdktf_k3s.runtime.errors import Refusal

_MOST_AT_ONCE = 50  # k3s's own advice for joins
_MOST_DRAINS_AT_ONCE = 8


def decide(situation: Situation) -> Plan:
    """The whole plan is checked before its first step, so a refusal comes with nothing changed."""
    if reasons := [reason for guard in guards.GUARDS for reason in guard(situation)]:
        raise Refusal("\n".join(reasons))
    prepare: list[Step] = [Prepare(host.name) for host in situation.wanted if host.unprepared]
    notices = [
        f"{host.name} cannot be reached. It is skipped, and catches up in the first deploy after it is back."
        for host in situation.wanted
        if not host.reachable
    ]
    if situation.cluster:
        planner = _Planner(situation, situation.cluster)
        waves, notices = planner.waves(), notices + planner.notices
    elif any(host.installed for host in situation.servers):
        waves = [_revive(situation)]
    else:
        waves = _found(situation)
    return Plan(tuple(tuple(wave) for wave in (prepare, *waves) if wave), tuple(dict.fromkeys(notices)))


def _found(situation: Situation) -> list[list[Step]]:
    first, *others = situation.founding_order
    waves: list[list[Step]] = [
        [Remove(host.name, host.id) for host in situation.hosts if host.installed],
        [Found(first.name)],
        *_batches([Join(host.name) for host in others], 1),
    ]
    _add_agents(waves, [host.name for host in situation.wanted if host.role == "agent"])
    return waves


def _add_agents(waves: list[list[Step]], names: list[str]) -> None:
    batches = _batches([Join(name) for name in names], _MOST_AT_ONCE)
    # Agents do not touch etcd, so the first batch need not wait for the servers that join just before.
    joins = list(takewhile(lambda wave: wave and isinstance(wave[0], Join), reversed(waves)))
    if batches and joins:
        joins[-1] += batches.pop(0)
    waves += batches


def _revive(situation: Situation) -> list[Step]:
    installed = [host for host in situation.servers if host.installed]
    missing = [host for host in situation.servers if host.wanted and not host.reachable]
    if len(missing) >= len(installed):
        raise Refusal(
            f"etcd has no quorum, and {guards.names(missing)} cannot be reached. Bring the servers back. "
            "If they are lost for good, replace them and run `cdktf-k3s restore BACKUP`."
        )
    # Those that are down may have left etcd, so one whose API alone has failed is tried too.
    down, up = [host for host in installed if not host.healthy], [host for host in installed if host.healthy]
    # No snapshot can be taken now, so no version changes.
    return [
        Revive(host.name, host.id, rewrite=host.wanted and host.ours and host.version in (None, situation.version))
        for host in (*down, *up[:1])
    ]


def _batches(steps: Sequence[Step], size: int) -> list[list[Step]]:
    return [list(steps[start : start + size]) for start in range(0, len(steps), size)]


class _Planner:
    """Plans for a cluster that is up, keeping track of the quorum as each step will leave it.

    Only the first wave is run before the next plan is made, so a plan must begin with what the last one had second.
    """

    def __init__(self, situation: Situation, cluster: Cluster) -> None:
        self._situation = situation
        self._nodes = cluster.nodes
        found = membership(situation, cluster)
        self._quorum = found.quorum
        self._staying = sorted(found.staying, key=lambda host: host.name)
        self._joining = {host.name: host for host in found.joining}
        self._leaving = {removal.name: removal for removal in found.leaving}
        self._restarts = {host.name: step for host in self._staying if (step := self._restart_for(host))}
        agents = sum(host.role == "agent" for host in situation.wanted)
        self._drains_at_once = min(ceil(agents / 4), _MOST_DRAINS_AT_ONCE) or 1
        self._waves: list[list[Step]] = []
        self._snapshot_taken = situation.snapshot_taken
        self.notices: list[str] = []

    def waves(self) -> list[list[Step]]:
        quorum = self._quorum
        servers = [host for host in self._staying if host.role == "server"]
        agents = [host for host in self._staying if host.role == "agent"]
        rotating = self._situation.tokens_differ
        outdated = {host.name for host in self._situation.servers if self._is_outdated(host)}

        self._waves.append(
            [
                Uncordon(name)
                for name, node in self._nodes.items()
                if node.cordoned_by_us and name not in self._restarts and name not in self._leaving
            ]
        )
        # Repairs come first, since each makes the later steps safer.
        self._remove_members(quorum.learners)
        self._restart_servers(host for host in servers if host.name not in quorum.healthy)
        self._remove_members(quorum.voters - quorum.healthy)
        self._remove_members(quorum.voters - {host.name for host in self._situation.servers if host.serving})
        # A second server that fails would take the first down with it, so new settings are tried on the first.
        if len(quorum.voters) == 1 and not rotating:
            self._restart_servers(servers)
        self._join_servers(name for name in self._joining if name not in quorum.voters)
        # An agent must not be newer than a server, nor bring a token that the servers have yet to learn.
        if servers and not (rotating or outdated or any(host.name in self._restarts for host in servers)):
            self._join_agents()
        self._restart_servers(host for host in servers if not host.serving)
        # Those that take over a member's name come last, since that member has to leave first.
        self._join_servers(self._joining)
        if rotating:
            self._snapshot()
            self._waves.append([RotateTokens()])
            for host in self._staying:
                self._restarts[host.name] = self._restart_for(host, "new tokens") or Restart(host.name, ())
        self._restart_servers(servers)
        self._sync()
        if outdated.isdisjoint(self._leaving):
            self._join_agents()
        self._remove_members(quorum.voters)
        self._join_agents()
        self._restart_agents(agents)
        self._remove_others()
        return self._waves

    def _is_outdated(self, host: Host) -> bool:
        return host.installed and host.version is not None and host.version < self._situation.version

    def _restart_for(self, host: Host, *more: str) -> Restart | None:
        outdated, node = self._is_outdated(host), self._nodes.get(host.name)
        reasons = [f"{host.version} to {self._situation.version}"] if outdated else list(host.restart_reasons)
        if not host.active:
            reasons.append("it is not running")
        elif host.role == "server" and not (host.serving and host.name in self._quorum.healthy):
            reasons.append("it is not healthy")
        elif node is None and (host.role == "agent" or self._situation.servers_are_nodes):
            reasons.append("its Node is missing")
        disruptive = outdated or host.system_upgrade_due or host.resize_due
        if not (reasons or more or disruptive):
            return None
        if host.files_differ and not (reasons or more):
            # Among them may be the mark of an interrupted removal, with which k3s would not start after the reboot.
            reasons.append("its files changed")
        drain = disruptive and node is not None and len(self._nodes) > 1
        return Restart(host.name, (*reasons, *more), drain, host.system_upgrade_due, host.resize_due)

    def _snapshot(self) -> None:
        if not self._snapshot_taken:
            self._snapshot_taken = True
            self._waves.append([Snapshot()])

    def _remove_members(self, names: set[str]) -> None:
        """Those of these that are leaving."""
        for name in sorted(self._leaving.keys() & names):
            removal = self._leaving.pop(name)
            if removal.member:
                self._quorum.remove(name)
                self._snapshot()
            self._waves.append([removal])

    def _remove_others(self) -> None:
        removals = self._leaving.values()
        self._waves += _batches([each for each in removals if not each.drain], _MOST_AT_ONCE)
        self._waves += _batches([each for each in removals if each.drain], self._drains_at_once)

    def _join_servers(self, names: Iterable[str]) -> None:
        for name in [name for name in names if self._joining[name].role == "server"]:
            del self._joining[name]
            self._remove_members({name})
            self._quorum.add(name)
            self._snapshot()
            self._waves.append([Join(name)])

    def _join_agents(self) -> None:
        names = [name for name, host in self._joining.items() if host.role == "agent"]
        for name in names:
            del self._joining[name]
        _add_agents(self._waves, [name for name in names if name not in self._leaving])
        predecessors = [self._leaving.pop(name) for name in names if name in self._leaving]
        for batch in _batches(predecessors, self._drains_at_once):
            self._waves += [batch, [Join(removal.name) for removal in batch]]

    def _restart_servers(self, servers: Iterable[Host]) -> None:
        quorum = self._quorum
        for host in sorted(servers, key=lambda host: (host.name not in quorum.learners, host.serving, host.name)):
            if step := self._restarts.pop(host.name, None):
                reboots, is_up = step.upgrade_system or step.resize, host.name in quorum.healthy
                if reboots and not is_up:
                    # Once started it votes, so its reboot is a step of its own, with its own check.
                    self._restarts[host.name] = replace(step, reasons=())
                    step = Restart(host.name, step.reasons, step.drain and self._is_outdated(host))
                quorum.restart(host.name)
                downtime = quorum.has_no_spare and is_up
                if downtime:
                    self.notices.append("With fewer than three servers, the API is down while a server restarts.")
                if downtime or reboots or self._is_outdated(host):
                    self._snapshot()
                self._waves.append([step])

    def _restart_agents(self, agents: list[Host]) -> None:
        # Those that are down come first, since the others' pods need somewhere to go.
        due = sorted((host for host in agents if host.name in self._restarts), key=lambda host: host.active)
        steps = [self._restarts[host.name] for host in due]
        # Until one runs as wanted, one goes alone, so that a bad setting costs one node.
        if steps and len(steps) == len(agents):
            self._waves.append([steps.pop(0)])
        reboots = any(step.upgrade_system or step.resize for step in steps)
        self._waves += _batches(steps, 1 if reboots else self._drains_at_once)

    def _sync(self) -> None:
        # One balancer at a time, so that the virtual IP always has somewhere to go.
        self._waves += [[Sync(host.name)] for host in self._staying if host.balancer_differs]
        # A restart brings a node's other files along.
        syncs: list[Step] = [
            Sync(host.name)
            for host in self._staying
            if host.files_differ and not host.balancer_differs and not self._restart_for(host)
        ]
        relabelled = [
            host for host in self._staying if host.name in self._nodes and self._nodes[host.name].labels_differ
        ]
        self._waves.append([*syncs, *(Label(host.name) for host in relabelled)])
