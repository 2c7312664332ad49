"""The settings that decide what is ordered from Hetzner. The preflight reads them, so they must be known at plan."""

from __future__ import annotations

import hashlib
from ipaddress import IPv4Network

from cdktf_k3s.spec.hetzner.cluster import DEFAULT_TOKEN, HetznerSpec
from cdktf_k3s.spec.hetzner.names import ClusterName
from cdktf_k3s.spec.hetzner.network import DEFAULT_IP_RANGE, PrivateNetwork
from cdktf_k3s.spec.hetzner.pools import Hardware
from cdktf_k3s.spec.hetzner.public_keys import PublicKey
from cdktf_k3s.spec.hetzner.services import LoadBalancer
from cdktf_k3s.spec.machine import Role
from cdktf_k3s.spec.model import Model
from cdktf_k3s.spec.secret import Secret
from cdktf_k3s.spec.tokens import TEXT_TOKEN

_SOME_ID = "1"


class OrderedPool(Hardware):
    role: Role
    cloud_init_digest: str = ""


class Order(Model):
    name: ClusterName
    token: Secret = DEFAULT_TOKEN
    ssh_public_keys: list[PublicKey]
    pools: dict[str, OrderedPool]
    network: PrivateNetwork
    """An existing network's id may be unknown at plan, so here it only says that there is one."""
    load_balancers: dict[str, LoadBalancer] = {}
    """By their keyword."""
    has_ingress_balancer: bool = False
    reclaim_policy: str = ""
    """Empty without the CSI driver."""

    @classmethod
    def of(cls, spec: HetznerSpec) -> Order:
        pools = {
            name: OrderedPool.model_construct(
                role=role,
                cloud_init_digest=_digest(pool.cloud_init),
                **{field: getattr(pool, field) for field in Hardware.model_fields},
            )
            for role, name, pool in spec.pools()
        }
        balancers = {"load_balancer": spec.load_balancer} if spec.ccm.enabled else {}
        if api := spec.api_load_balancer:
            balancers["api_load_balancer"] = LoadBalancer.model_construct(type=api.type, location=api.location)
        return cls.model_construct(
            name=spec.name,
            token=spec.token,
            ssh_public_keys=spec.ssh_public_keys,
            pools=pools,
            network=spec.network.model_copy(update={"id": spec.network.id and _SOME_ID}),
            load_balancers=balancers,
            has_ingress_balancer=spec.ingress is not None and spec.ingress.expose == "load_balancer",
            reclaim_policy=spec.csi.reclaim_policy if spec.csi.enabled else "",
        )

    @property
    def has_ccm(self) -> bool:
        return "load_balancer" in self.load_balancers

    @property
    def ip_range(self) -> str:
        """Empty for an existing network."""
        return "" if self.network.id else self.network.ip_range or DEFAULT_IP_RANGE

    @property
    def subnet(self) -> str:
        return self.network.subnet or str(next(IPv4Network(self.ip_range).subnets(new_prefix=24)))


def _digest(cloud_init: str | None) -> str:
    return hashlib.sha256(TEXT_TOKEN.sub("", cloud_init).encode()).hexdigest()[:12] if cloud_init else ""
