"""HetznerCluster's keywords."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from cdktf_k3s.spec.containers import WithoutNulls, at_most
from cdktf_k3s.spec.errors import Problem
from cdktf_k3s.spec.hetzner import firewall
from cdktf_k3s.spec.hetzner.names import ClusterName, HetznerLabels, PoolName
from cdktf_k3s.spec.hetzner.network import FirewallRule, PrivateNetwork, Ranges
from cdktf_k3s.spec.hetzner.pools import NETWORK_MEMBERS, AgentPool, ServerPool
from cdktf_k3s.spec.hetzner.public_keys import PublicKey
from cdktf_k3s.spec.hetzner.services import ApiLoadBalancer, CloudControllerManager, CsiDriver, Ingress, LoadBalancer
from cdktf_k3s.spec.hetzner.user_data import MAX_BYTES, size_of_user_data
from cdktf_k3s.spec.machine import Role
from cdktf_k3s.spec.model import Model
from cdktf_k3s.spec.scalars import Flag
from cdktf_k3s.spec.secret import Secret
from cdktf_k3s.spec.tokens import is_token

DEFAULT_TOKEN = Secret.env("HCLOUD_TOKEN")


def _readable_outside_terraform(token: Secret) -> Secret:
    if token.source == "value":
        raise ValueError(
            "cannot be a Terraform token, which the preflight could only get by way of the state; "
            'use Secret.env("NAME"), such as the variable\'s own TF_VAR_ name, or Secret.file(path)'
        )
    return token


def _not_empty(remedy: str) -> BeforeValidator:
    def check(given: object) -> object:
        if given in ([], (), {}):
            raise ValueError(f"needs at least one {remedy}")
        return given

    return BeforeValidator(check)


_POOLS = at_most(49, "pools")  # each has a placement group, and a project may have 50


class HetznerSpec(Model):
    """Servers at Hetzner Cloud, with their private network and firewall."""

    name: ClusterName
    """Starts the name of everything at Hetzner, and labels it. Unique in the project."""
    admin_cidrs: Annotated[Ranges, _not_empty("range, such as your own address followed by /32")]
    """Who may reach SSH and the Kubernetes API. The servers are dialled by IPv4."""
    ssh_public_keys: Annotated[list[PublicKey], _not_empty("key, such as the line in ~/.ssh/id_ed25519.pub")]
    """Who may log in as root. This list is the whole of root's authorized_keys on every server."""
    server_pools: Annotated[dict[PoolName, ServerPool], WithoutNulls, _POOLS]
    """The control plane's pools, by name. Three servers in all outlive the loss of one."""
    agent_pools: Annotated[dict[PoolName, AgentPool], WithoutNulls, _POOLS] = {}
    """The agents' pools, by name."""
    workloads_on_servers: Flag | None = None
    """Lets ordinary pods run on the control plane. Default: only when there are no agents."""
    token: Annotated[Secret, AfterValidator(_readable_outside_terraform)] = DEFAULT_TOKEN
    """The project's API token, with permission to read and write. Default: the variable HCLOUD_TOKEN."""
    protect: Flag = True
    """Refuses `destroy`, and any edit that would remove the construct."""
    network: PrivateNetwork = Field(default_factory=PrivateNetwork)
    """The private network."""
    firewall_rules: list[FirewallRule] = []
    """More traffic to allow."""
    restrict_outbound: Flag = False
    """Allows only your own outbound rules. Otherwise DNS, NTP, HTTP and HTTPS are allowed beside them."""
    labels: HetznerLabels = {}
    """Labels for everything that is made at Hetzner."""
    ingress: Ingress | None = None
    """Installs Traefik; `{}` takes the defaults. Default: no ingress controller."""
    load_balancer: LoadBalancer = Field(default_factory=LoadBalancer)
    """The load balancers of the ingress and of other Services. A Service's annotations override this."""
    api_load_balancer: ApiLoadBalancer | None = None
    """Adds a load balancer for the Kubernetes API; `{}` takes the defaults. Default: none."""
    ccm: CloudControllerManager = Field(default_factory=CloudControllerManager)
    """Hetzner's cloud controller manager."""
    csi: CsiDriver = Field(default_factory=CsiDriver)
    """Hetzner's CSI driver."""

    def pools(self) -> Iterator[tuple[Role, str, ServerPool | AgentPool]]:
        """In an order that does not depend on how they were written."""
        yield from (("server", name, self.server_pools[name]) for name in sorted(self.server_pools))
        yield from (("agent", name, self.agent_pools[name]) for name in sorted(self.agent_pools))

    def conflicts(self) -> Iterator[Problem]:
        yield from self._about_pools()
        yield from self._about_firewall()
        if not self.ccm.enabled:
            if self.ingress and self.ingress.expose == "load_balancer":
                yield Problem(("ingress", "expose"), "a load balancer needs ccm; enable that, or expose `nodes`")
            if self.load_balancer != LoadBalancer():
                yield Problem(("load_balancer",), "has no effect without ccm; enable that, or leave this out")

    def _about_pools(self) -> Iterator[Problem]:
        if all(pool.count == 0 for pool in self.server_pools.values()):
            yield Problem(("server_pools",), "needs at least one server")
        for name in sorted(self.server_pools.keys() & self.agent_pools.keys()):
            yield Problem(("agent_pools", name), "a server pool has the same name; rename one")
        total = sum(pool.count for _, _, pool in self.pools() if not is_token(pool.count))
        if total > NETWORK_MEMBERS:
            yield Problem(("agent_pools",), f"makes {total} servers in all; a Hetzner network holds {NETWORK_MEMBERS}")
        if self.workloads_on_servers is False and all(pool.count == 0 for pool in self.agent_pools.values()):
            yield Problem(("workloads_on_servers",), "leaves pods nowhere to run; add an agent, or leave it out")
        for role, name, pool in self.pools():
            if self.ccm.enabled and pool.kubelet_arg.get("cloud-provider", "external") != "external":
                yield Problem((f"{role}_pools", name, "kubelet_arg", "cloud-provider"), "must be external for ccm")
            if (size := size_of_user_data(self.ssh_public_keys, pool.cloud_init)) > MAX_BYTES:
                path = (f"{role}_pools", name, "cloud_init") if pool.cloud_init else ("ssh_public_keys",)
                yield Problem(path, f"makes {size:,} bytes of user data; Hetzner's limit is {MAX_BYTES:,}")

    def _about_firewall(self) -> Iterator[Problem]:
        if self.restrict_outbound and all(rule.direction == "in" for rule in self.firewall_rules):
            yield Problem(("restrict_outbound",), "needs an outbound rule; without one, Hetzner allows everything")
        rules = firewall.firewall_rules(self)
        effective = sum(len(rule.cidrs) for rule in rules)
        if len(rules) > firewall.MAX_RULES or effective > firewall.MAX_EFFECTIVE_RULES:
            yield Problem(
                ("firewall_rules",),
                f"makes {len(rules)} rules with {effective} ranges, counting ours; "
                f"Hetzner's limits are {firewall.MAX_RULES} and {firewall.MAX_EFFECTIVE_RULES}",
            )
