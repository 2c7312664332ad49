"""Machines, etcd and Nodes, behaving as they do under k3s; and the settings and state that a user has for them."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from cdktf_k3s.runtime.cluster.version import Version

VERSIONS = [Version.parse(f"1.{minor}.{patch}") for minor in range(30, 44) for patch in (1, 2)]
"""The model's versions are indexes into this: the next minor is two further on."""


class Tokens(NamedTuple):
    server: int | None
    agent: int


_FIRST_TOKENS = Tokens(0, 0)


class Files(NamedTuple):
    """What takes effect when k3s starts."""

    version: int
    settings: int
    tokens: Tokens


@dataclass(eq=False, slots=True)
class Machine:
    id: str
    name: str
    role: str
    size: int = 0
    powered: bool = True
    ssh: bool = True
    releases: frozenset[int] = frozenset()

    files: Files | None = None
    applied: Files | None = None
    manifests: int | None = None
    balancer: frozenset[str] | None = None
    trigger: int | None = None
    leaving: bool = False
    cluster: Cluster | None = None
    member: Member | None = None
    token_in_force: int | None = None

    running: bool = False
    started: bool = False
    """k3s has got through its start."""
    api_hangs: bool = False
    pods: bool = False

    @property
    def reachable(self):
        return self.powered and self.ssh

    def stop(self):
        """Containers outlive k3s."""
        self.running = self.started = self.api_hangs = False

    def power_off(self):
        self.stop()
        self.powered = self.pods = False

    def power_on(self):
        if not self.powered:
            self.powered, self.running = True, self.files is not None and not self.leaving

    def wipe(self):
        self.stop()
        self.files = self.applied = self.manifests = self.balancer = self.trigger = None
        self.cluster = self.member = self.token_in_force = None
        self.leaving = self.pods = False


@dataclass(eq=False, slots=True)
class Member:
    id: str
    machine: Machine
    name: str = ""
    learner: bool = True

    @property
    def up(self):
        return self.machine.running and self.machine.member is self


@dataclass(eq=False, slots=True)
class Node:
    machine: Machine
    """Whose password k3s remembers for this name."""
    version: int
    labels: int | None = None
    managed: bool = True
    cordoned_by: str | None = None
    looks_ready: bool = False
    """Kubernetes takes a while to notice a failure."""
    local_volume: bool = False


@dataclass(eq=False)
class Cluster:
    token: int
    members: list[Member] = field(default_factory=list)
    nodes: dict[str, Node] = field(default_factory=dict)

    @property
    def voters(self):
        return [member for member in self.members if not member.learner]

    @property
    def has_quorum(self):
        return sum([1 if member.up else -1 for member in self.members if not member.learner]) > 0


@dataclass
class Settings:
    machines: dict[str, Machine] = field(default_factory=dict)
    version: int = 4
    tokens: Tokens = _FIRST_TOKENS
    server: int = 0
    agent: int = 0
    manifests: int = 0
    labels: int = 0
    trigger: int = 0
    size: int = 0
    discard_volumes_of: frozenset[str] = frozenset()

    def of_role(self, role):
        return [machine for machine in self.machines.values() if machine.role == role]

    def files(self, machine, tokens):
        if machine.role == "server":
            return Files(self.version, self.server, tokens)
        return Files(self.version, self.agent, Tokens(None, tokens.agent))


class World:
    def __init__(self, *, cloud=False, servers_are_nodes=True):
        self.cloud, self.servers_are_nodes = cloud, servers_are_nodes
        self.settings = Settings()
        self.machines: list[Machine] = []
        self.remembered: list[Machine] = []
        """By the state: the machines of the last deploy that finished, and of every attempt since."""
        self.cluster: Cluster | None = None
        self._numbers = count(1)

    @classmethod
    def running(cls, servers, agents=0, **options):
        """As a finished deploy leaves it, with the nodes s1, s2... and a1, a2..."""
        world = cls(**options)
        settings = world.settings
        world.want_many(servers, agents)
        world.remembered = list(world.machines)
        world.found(world.machines[0])
        for machine in world.machines:
            machine.files, machine.releases = settings.files(machine, settings.tokens), frozenset([settings.version])
            machine.manifests, machine.balancer, machine.trigger = 0, world.balancer(machine), 0
            machine.running = True
            while world.advance(machine):
                pass
        for node in world.cluster.nodes.values():
            node.labels = 0
        world.settle()
        return world

    def want(self, role, name=None):
        """A blank machine, in place of any that has this name in the settings."""
        number = next(self._numbers)
        machine = Machine(f"m{number}", name or f"{role[0]}x{number}", role, self.settings.size)
        self.machines.append(machine)
        self.settings.machines[machine.name] = machine
        return machine

    def want_many(self, servers, agents):
        for role, many in (("server", servers), ("agent", agents)):
            for number in range(1, many + 1):
                self.want(role, f"{role[0]}{number}")

    def __getitem__(self, name):
        return self.settings.machines[name]

    def wants(self, machine):
        return self.settings.machines.get(machine.name) is machine

    def open_run(self):
        former = [machine for machine in self.remembered if not self.wants(machine)]
        self.remembered = [*self.settings.machines.values(), *former]

    def balancer(self, machine):
        if machine.role == "server" and not self.cloud:
            return frozenset([each.id for each in self.settings.of_role("server")])
        return None

    def found(self, machine):
        machine.cluster = self.cluster = Cluster(self.settings.tokens.server)
        machine.member = Member(str(next(self._numbers)), machine, f"{machine.name}-0", learner=False)
        self.cluster.members.append(machine.member)

    def serving(self):
        if not (self.cluster and self.cluster.has_quorum):
            return []
        up = [member.machine for member in self.cluster.members if member.up]
        return [machine for machine in up if machine.started and not machine.api_hangs]

    def settle(self):
        """Lets every k3s get as far as it can, and the scheduler fill every Node that takes pods."""
        while any(self.advance(machine) for machine in self.machines if machine.running and not machine.started):
            pass
        for node in self.cluster.nodes.values() if self.cluster else ():
            if node.machine.started and not node.cordoned_by:
                node.machine.pods = True

    def advance(self, machine):
        """One stage of k3s's start. False if it can get no further."""
        if machine.started or not machine.running or not self.cluster:
            return False
        return self._advance_server(machine) if machine.role == "server" else self._advance_agent(machine)

    def _advance_server(self, machine):
        cluster, member = self.cluster, machine.member
        if machine.files.tokens.server != cluster.token or (member and member not in cluster.members):
            machine.stop()
            return False
        if not cluster.has_quorum:
            return False
        if member is None:
            return self._enter_etcd(machine)
        if member.learner:
            member.learner = False
            return True
        machine.started, machine.applied, machine.token_in_force = True, machine.files, cluster.token
        if self.servers_are_nodes:
            self._register(machine)
        return True

    def _enter_etcd(self, machine):
        members = self.cluster.members
        own = next((member for member in members if member.machine is machine and not member.name), None)
        if own:
            own.name, machine.member, machine.cluster = f"{machine.name}-{own.id}", own, self.cluster
        elif any(member.learner or member.machine.name == machine.name for member in members):
            return False
        else:
            members.append(Member(str(next(self._numbers)), machine))
        return True

    def _advance_agent(self, machine):
        if machine.files.tokens.agent not in [server.applied.tokens.agent for server in self.serving()]:
            return False
        machine.cluster = self.cluster
        if self._register(machine):
            machine.started, machine.applied = True, machine.files
        return machine.started

    def _register(self, machine):
        node = self.cluster.nodes.setdefault(machine.name, Node(machine, machine.files.version))
        if node.machine is machine:
            node.version = machine.files.version
        return node.machine is machine
