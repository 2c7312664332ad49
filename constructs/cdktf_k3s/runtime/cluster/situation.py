"""What is wanted set against what is there: all that the decision needs, as plain data."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from cdktf_k3s.runtime.cluster.version import Version
from cdktf_k3s.spec.machine import Role


@dataclass(frozen=True)
class Host:
    """A machine that is wanted now, or that an earlier deploy wanted. Nothing is known of one that is not reachable."""

    id: str
    name: str
    role: Role
    wanted: bool = True
    reachable: bool = True
    address: str = ""
    architecture: str = ""
    starts_cluster: bool = False
    problems: tuple[str, ...] = ()
    """Reasons why this machine cannot be used as it is."""

    cluster: str | None = None
    """None while it is blank."""
    had_cluster: bool = False
    """It has lost its data, or a restore has set that aside, but it was not reinstalled."""
    ours: bool = True
    """False if another state installed it."""
    version: Version | None = None
    active: bool = False
    member_name: str | None = None
    datastore: str | None = None
    """etcd's cluster id."""
    healthy: bool = False
    """Its etcd member answers reads through the quorum."""
    serving: bool = False
    """Its API server is ready too."""

    unprepared: bool = False
    restart_reasons: tuple[str, ...] = ()
    files_differ: bool = False
    balancer_differs: bool = False
    system_upgrade_due: bool = False
    resize_due: bool = False

    @property
    def installed(self) -> bool:
        return self.cluster is not None


@dataclass(frozen=True)
class Member:
    id: str
    name: str
    """Empty until the member has started."""
    address: str
    learner: bool = False


@dataclass(frozen=True)
class Node:
    managed: bool = True
    ready: bool = True
    version: str = ""
    """As its kubelet last reported it."""
    cordoned_by_us: bool = False
    labels_differ: bool = False
    local_volumes: tuple[str, ...] = ()
    """Claims whose data would be deleted with the machine."""


@dataclass(frozen=True)
class Cluster:
    members: tuple[Member, ...]
    nodes: Mapping[str, Node]


@dataclass(frozen=True)
class Situation:
    version: Version
    hosts: tuple[Host, ...]
    cluster: Cluster | None
    """None if no server can serve the API."""
    servers_are_nodes: bool = True
    tokens_differ: bool = False
    snapshot_taken: bool = False
    may_start_over: bool = False
    """The user has said that the old cluster is gone for good."""
    may_discard_volumes_of: frozenset[str] = field(default_factory=frozenset)

    @property
    def wanted(self) -> list[Host]:
        return [host for host in self.hosts if host.wanted]

    @property
    def servers(self) -> list[Host]:
        return [host for host in self.hosts if host.role == "server"]

    @property
    def founding_order(self) -> list[Host]:
        """The wanted servers. The first starts a cluster, or restores one."""
        servers = (host for host in self.servers if host.wanted)
        return sorted(servers, key=lambda host: (not host.starts_cluster, host.name))
