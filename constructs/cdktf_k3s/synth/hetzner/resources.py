"""The few resources of Hetzner's provider that we use, typed by hand because no binding is published."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar, Generic, Literal, NotRequired, TypedDict, TypeVar

from constructs import Construct

from cdktf_k3s.synth.blocks import Block, Dependency, ProviderBlock, address
from cdktf_k3s.synth.expressions import Expr

PROVIDER_SOURCE = "hetznercloud/hcloud"
PROVIDER_VERSION = "~> 1.68.0"

String = str | Expr
Number = int | Expr
Strings = Sequence[String] | Expr
Labels = Mapping[str, String] | Expr
_Arguments = TypeVar("_Arguments", bound=Mapping[str, object])


class HcloudResource(Block, Generic[_Arguments]):
    """Each is made before the one that it replaces goes, as the reconciler that depends on them is."""

    TYPE: ClassVar[str]

    def __init__(
        self,
        scope: Construct,
        id: str,
        provider: ProviderBlock,
        arguments: _Arguments,
        *,
        for_each: Expr | None = None,
        ignore_changes: Sequence[str] | None = None,
        depends_on: Iterable[Dependency] = (),
    ) -> None:
        lifecycle = {"create_before_destroy": True} | ({"ignore_changes": ignore_changes} if ignore_changes else {})
        meta = {"provider": provider.reference, "for_each": for_each, "lifecycle": lifecycle}
        super().__init__(scope, id, self.TYPE, {**arguments, **meta}, depends_on)

    @property
    def instances(self) -> Expr:
        """With `for_each`: a map of the instances."""
        return Expr(address(self))


class Named(TypedDict):
    name: String
    labels: Labels


class NetworkArguments(Named):
    ip_range: String


class Network(HcloudResource[NetworkArguments]):
    TYPE = "hcloud_network"


class SubnetArguments(TypedDict):
    network_id: Number
    type: String
    network_zone: String
    ip_range: String


class Subnet(HcloudResource[SubnetArguments]):
    TYPE = "hcloud_network_subnet"


class Rule(TypedDict):
    direction: String
    protocol: String
    port: NotRequired[String]
    source_ips: NotRequired[Strings]
    destination_ips: NotRequired[Strings]
    description: NotRequired[String]


class FirewallArguments(Named):
    rule: list[Rule]


class Firewall(HcloudResource[FirewallArguments]):
    TYPE = "hcloud_firewall"


class PlacementGroupArguments(Named):
    type: String


class PlacementGroup(HcloudResource[PlacementGroupArguments]):
    TYPE = "hcloud_placement_group"


class SshKeyArguments(Named):
    public_key: String


class SshKey(HcloudResource[SshKeyArguments]):
    TYPE = "hcloud_ssh_key"


class Attachment(TypedDict):
    subnet_id: String
    network_id: Number
    ip: String
    alias_ips: Strings


class Attachments(TypedDict):
    for_each: Expr
    content: Attachment


class ServerArguments(Named):
    server_type: String
    image: String
    location: String
    user_data: String
    ssh_keys: Strings
    firewall_ids: Expr
    placement_group_id: Number
    dynamic: dict[Literal["network"], Attachments]


class Server(HcloudResource[ServerArguments]):
    TYPE = "hcloud_server"


class Algorithm(TypedDict):
    type: String


class LoadBalancerArguments(Named):
    load_balancer_type: String
    location: String
    algorithm: list[Algorithm]


class LoadBalancer(HcloudResource[LoadBalancerArguments]):
    TYPE = "hcloud_load_balancer"


class LoadBalancerNetworkArguments(TypedDict):
    load_balancer_id: Number
    subnet_id: String
    enable_public_interface: bool


class LoadBalancerNetwork(HcloudResource[LoadBalancerNetworkArguments]):
    TYPE = "hcloud_load_balancer_network"


class LoadBalancerServiceArguments(TypedDict):
    load_balancer_id: String
    protocol: String
    listen_port: Number
    destination_port: Number


class LoadBalancerService(HcloudResource[LoadBalancerServiceArguments]):
    TYPE = "hcloud_load_balancer_service"


class LoadBalancerTargetArguments(TypedDict):
    load_balancer_id: Number
    type: String
    label_selector: String
    use_private_ip: bool


class LoadBalancerTarget(HcloudResource[LoadBalancerTargetArguments]):
    TYPE = "hcloud_load_balancer_target"
