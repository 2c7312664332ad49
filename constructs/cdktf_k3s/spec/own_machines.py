"""Machines that the user brings, and the address that their API shares."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from ipaddress import IPv6Address
from typing import Annotated

from pydantic import Field

from cdktf_k3s.spec.addresses import CertificateHost, Host, IpAddress, IpAddresses, Port
from cdktf_k3s.spec.containers import Key, at_most
from cdktf_k3s.spec.errors import Location, Problem, dotted
from cdktf_k3s.spec.extra_config import AgentExtraConfig, ExtraConfig
from cdktf_k3s.spec.machine import Machine
from cdktf_k3s.spec.model import Model
from cdktf_k3s.spec.nodes import DNS_NAME, NodeLabels, NodeName, NodeTaints
from cdktf_k3s.spec.rules import Between, Matches
from cdktf_k3s.spec.scalars import Flag, Text, Whole
from cdktf_k3s.spec.tokens import is_token

MAX_SERVERS = 25
MAX_AGENTS = 5000
_LONGEST_NODE_NAME = 63  # it is also the value of the node's hostname label
_NODE_NAME = re.compile(DNS_NAME)

_User = Annotated[Text, Matches("[A-Za-z0-9_][-A-Za-z0-9_.@]{0,127}", "a user name")]


class ApiServer(Model):
    """The addresses under which the Kubernetes API is reached."""

    virtual_ip: IpAddress | None = None
    """A free address on the servers' network, which Keepalived keeps on a healthy server. Own machines need it."""
    virtual_router_id: Annotated[Whole, Between(1, 255)] | None = None
    """The VRRP id, from 1 to 255 and unique on that network. Own machines need it."""
    hosts: list[CertificateHost] = []
    """More names and addresses for the API's certificate."""


class Ssh(Model):
    """How to log in to a machine."""

    address: Host
    """A host name or IP address."""
    user: _User = "core"
    """Either root or a user who may use sudo without a password."""
    port: Port = 22
    """The SSH port."""


class _NodeConfig(Model):
    node_name: NodeName | None = None
    """The node's name in Kubernetes. Default: `server-<name>` or `agent-<group>-<name>`."""
    node_ip: IpAddresses | None = None
    """The address for traffic inside the cluster, or one of each family joined by a comma. Default: the SSH address."""
    node_external_ip: IpAddresses | None = None
    """The address that the node shows to the outside."""
    node_label: NodeLabels = {}
    """The node's labels. They change without a restart."""
    node_taint: NodeTaints = {}
    """The node's taints, as `key: "value:Effect"` or `key: ":Effect"`. They change without a restart."""


class ServerConfig(_NodeConfig):
    """The settings of one server."""

    cluster_init: Flag = False
    """This server starts the cluster when there is none. Exactly one server sets it."""
    extra_config: ExtraConfig = {}
    """More k3s flags for this server."""


class AgentConfig(_NodeConfig):
    """The settings of one agent."""

    extra_config: AgentExtraConfig = {}
    """More k3s flags for this agent."""


class _OwnMachine(Model):
    name: Text
    """The machine's name, from which the node's name is made."""
    ssh: Ssh
    """How to log in."""


class ServerMachine(_OwnMachine):
    """A machine that runs the Kubernetes API and etcd."""

    config: ServerConfig = Field(default_factory=ServerConfig)
    """This node's settings."""


class AgentMachine(_OwnMachine):
    """A machine that only runs workloads."""

    config: AgentConfig = Field(default_factory=AgentConfig)
    """This node's settings."""


ServerMachines = Annotated[dict[Key, ServerMachine], at_most(MAX_SERVERS, "servers")]
AgentGroup = Annotated[dict[Key, AgentMachine], at_most(MAX_AGENTS, "agents")]


@dataclass(frozen=True)
class Entry:
    """A machine with its place in the input."""

    path: Location
    prefix: str
    given: ServerMachine | AgentMachine

    @property
    def node_name(self) -> str | None:
        """None while it is a token."""
        name = self.given.config.node_name
        if is_token(name or self.given.name):
            return None
        return name or f"{self.prefix}-{self.given.name}".lower()  # as k3s would

    @property
    def node_ips(self) -> list[str]:
        return _addresses(self.given.config.node_ip)

    @property
    def addresses(self) -> list[str]:
        return _addresses(self.given.ssh.address) + self.node_ips + _addresses(self.given.config.node_external_ip)

    def machine(self) -> Machine:
        ssh = self.given.ssh
        role = "server" if isinstance(self.given, ServerMachine) else "agent"
        fields = vars(self.given.config) | vars(ssh) | {"node_name": self.node_name}
        return Machine.parse(fields | {"id": f"{ssh.address}:{ssh.port}", "role": role})


def entries(servers: Mapping[str, ServerMachine], groups: Mapping[str, Mapping[str, AgentMachine]]) -> list[Entry]:
    """Servers and then agents, by key, so that the order in which they were written does not matter."""
    return [Entry(("server_machines", key), "server", servers[key]) for key in sorted(servers)] + [
        Entry(("agent_machine_groups", group, key), f"agent-{group}", groups[group][key])
        for group in sorted(groups)
        for key in sorted(groups[group])
    ]


def _addresses(given: str | None) -> list[str]:
    """The known ones, each in its one spelling."""
    if given is None or is_token(given):
        return []
    return [str(IPv6Address(part)) if ":" in part else part.lower().rstrip(".") for part in given.split(",")]


def clashes(machines: list[Entry]) -> Iterator[Problem]:
    """Unusable names, and what two machines share but must not."""
    owners: dict[str, Entry] = {}
    for entry in machines:
        name, ssh = entry.node_name, entry.given.ssh
        claims: list[tuple[Location, str]] = [(("config", "node_ip"), f"the node_ip {ip}") for ip in entry.node_ips]
        if not is_token(ssh.port):
            claims += [(("ssh",), f"the address {host} with port {ssh.port}") for host in _addresses(ssh.address)]
        if name is not None:
            field = ("config", "node_name") if entry.given.config.node_name else ("name",)
            claims.append((field, f"the node name {name!r}"))
            if len(name) > _LONGEST_NODE_NAME or not _NODE_NAME.fullmatch(name):
                yield Problem(
                    (*entry.path, "name"),
                    f"gives the node name {name[:80]!r}, but that may only have {_LONGEST_NODE_NAME} of a-z, 0-9, "
                    "'-' and '.'; rename the machine or its group, or set config.node_name",
                )
        for place, claim in claims:
            if (owner := owners.setdefault(claim, entry)) is not entry:
                yield Problem((*entry.path, *place), f"{dotted(owner.path)} already has {claim}; each needs its own")


def holder_of(address: str | None, machines: list[Entry]) -> Entry | None:
    wanted = set(_addresses(address))
    return next((entry for entry in machines if not wanted.isdisjoint(entry.addresses)), None)
