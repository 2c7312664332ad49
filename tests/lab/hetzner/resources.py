"""The things that a project holds."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from ipaddress import IPv4Network
from typing import ClassVar

from tests.lab.hetzner.errors import Json


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


@dataclass(kw_only=True, eq=False)
class Resource:
    kind: ClassVar[str]
    id: int = 0  # Given when the resource joins the project.
    name: str
    labels: dict[str, str] = field(default_factory=dict)
    created: str = field(default_factory=now)
    protected: bool = False


@dataclass(kw_only=True, eq=False)
class SshKey(Resource):
    kind = "ssh_key"
    public_key: str
    fingerprint: str


@dataclass(kw_only=True, eq=False)
class PlacementGroup(Resource):
    kind = "placement_group"


@dataclass(kw_only=True, eq=False)
class Network(Resource):
    kind = "network"
    ip_range: IPv4Network
    subnets: dict[IPv4Network, Json] = field(default_factory=dict)
    routes: list[Json] = field(default_factory=list)

    @property
    def gateway(self) -> str:
        return str(self.ip_range[1])


@dataclass(kw_only=True, eq=False)
class Attachment:
    network: Network
    ip: str
    mac_address: str
    alias_ips: list[str]


@dataclass(kw_only=True, eq=False)
class Firewall(Resource):
    kind = "firewall"
    rules: list[Json]
    server_ids: list[int] = field(default_factory=list)
    selectors: list[str] = field(default_factory=list)


@dataclass(kw_only=True, eq=False)
class Addressed(Resource):
    """What servers and load balancers share: a location, public addresses and places in networks."""

    location: str
    public_ip: str | None
    public_ipv6: str | None
    attachments: list[Attachment] = field(default_factory=list)

    @property
    def private_ip(self) -> str | None:
        return self.attachments[0].ip if self.attachments else None


@dataclass(kw_only=True, eq=False)
class Server(Addressed):
    kind = "server"
    server_type: str
    image: Json
    disk_size: int
    user_data: str
    authorized_keys: list[str]
    placement_group: PlacementGroup | None
    status: str = "initializing"
    has_backups: bool = False


@dataclass(kw_only=True, eq=False)
class LoadBalancer(Addressed):
    kind = "load_balancer"
    load_balancer_type: str
    algorithm: str = "round_robin"
    public_interface: bool = True
    services: dict[int, Json] = field(default_factory=dict)
    targets: list[Json] = field(default_factory=list)


@dataclass(kw_only=True, eq=False)
class Volume(Resource):
    kind = "volume"
    size: int
    location: str
    server: Server | None = None
    format: str | None = None
