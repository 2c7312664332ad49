"""HetznerCluster."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Never

from cdktf import TerraformLocal, TerraformOutput
from constructs import Construct

from cdktf_k3s.spec.control_plane import ControlPlaneSpec
from cdktf_k3s.spec.errors import ConfigError, Problem
from cdktf_k3s.spec.hetzner import HetznerSpec
from cdktf_k3s.spec.hetzner.k3s_settings import TRAEFIK_MANIFEST, cluster_ranges, on_hetzner
from cdktf_k3s.spec.hetzner.network import FirewallRule, PrivateNetwork
from cdktf_k3s.spec.hetzner.pools import AgentPool, ServerPool
from cdktf_k3s.spec.hetzner.services import ApiLoadBalancer, CloudControllerManager, CsiDriver, Ingress, LoadBalancer
from cdktf_k3s.spec.secret import Secret
from cdktf_k3s.synth.blocks import Dependency, attribute
from cdktf_k3s.synth.contracts import ClusterAccess
from cdktf_k3s.synth.expressions import Expr, escape
from cdktf_k3s.synth.hetzner import addons, servers
from cdktf_k3s.synth.hetzner import network as networking
from cdktf_k3s.synth.hetzner.project import Project
from cdktf_k3s.synth.runtime_calls import memory

_Plain = Mapping[str, Any]


class HetznerCluster(Construct):
    """Servers at Hetzner Cloud for a K3sControlPlane, on a private network and behind a firewall.

    The keywords are described at `HetznerSpec`. For other resources, it has these attributes:

    - `network_id`, `subnet_id`, `firewall_id`, `server_ids` and `public_addresses`, which are tokens;
    - `servers`, `network`, `subnet` and `firewall`, the resources themselves. `servers` has `for_each`, and `network`
      is None when an existing one is used;
    - `provider`, Hetzner's provider with this cluster's token.
    """

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        name: str,
        admin_cidrs: Sequence[str],
        ssh_public_keys: Sequence[str],
        server_pools: Mapping[str, ServerPool | _Plain],
        agent_pools: Mapping[str, AgentPool | _Plain] | None = None,
        workloads_on_servers: bool | None = None,
        token: Secret | Mapping[str, str] | None = None,
        protect: bool | None = None,
        network: PrivateNetwork | _Plain | None = None,
        firewall_rules: Sequence[FirewallRule | _Plain] | None = None,
        restrict_outbound: bool | None = None,
        labels: Mapping[str, str] | None = None,
        ingress: Ingress | _Plain | None = None,
        load_balancer: LoadBalancer | _Plain | None = None,
        api_load_balancer: ApiLoadBalancer | _Plain | None = None,
        ccm: CloudControllerManager | _Plain | None = None,
        csi: CsiDriver | _Plain | None = None,
        **unknown: Never,
    ) -> None:
        keywords = {key: value for key, value in locals().items() if key in HetznerSpec.model_fields}
        self.spec = spec = HetznerSpec.parse({**keywords, **unknown})
        super().__init__(scope, id)
        self._project = project = Project(self, spec)
        self._is_adopted = False
        self.provider = project.provider
        self.network, self.subnet = networking.private_network(project)
        self.firewall = networking.firewall(project)
        self.servers = servers.servers(project, self.subnet, self.firewall)
        self._members = servers.members(project, self.servers, self.subnet)
        api_addresses: list[Expr] = []
        if spec.api_load_balancer:
            api_addresses = networking.api_load_balancer(project, spec.api_load_balancer, self.subnet)
            self._output("api_address", api_addresses[0], "The address of the Kubernetes API's load balancer")
        self._machines = servers.machines(project, self._members, api_addresses)
        # The reconciler protects its members. This exists before it runs, so even a failed first deploy can be undone.
        self._unprotect = memory(
            self,
            "unprotect",
            {"name": spec.name, "token": spec.token, "ids": Expr(f"{self._members}[*].id")},
            on_destroy="hetzner.teardown:unprotect",
        )
        project.publish_addresses()

        self.network_id = self.subnet.get_string_attribute("network_id")
        self.subnet_id = self.subnet.get_string_attribute("id")
        self.firewall_id = self.firewall.get_string_attribute("id")
        self.server_ids = self._of_all_servers("id")
        self.public_addresses = self._of_all_servers("ipv4")
        self._output("monthly_cost", project.planned("cost"), "At Hetzner's current prices, less volumes and traffic")
        self._output("nodes", Expr(f"{{for m in {self._members} : m.name => m.ipv4}}"), "Each server's public address")

    @property
    def machines(self) -> Expr:
        return self._machines

    @property
    def platform(self) -> Mapping[str, object]:
        spec = self.spec
        return {
            "kind": "hetzner",
            "name": spec.name,
            "token": spec.token,
            "network_id": attribute(self.subnet, "network_id"),
            "subnet": self._project.planned("subnet"),
            "ssh_public_keys": spec.ssh_public_keys,
            "pools": {
                name: {"server_type": pool.server_type, "packages": pool.packages, "swap_mib": pool.swap_mib}
                for _, name, pool in spec.pools()
            },
            "pool_of": Expr(f"{{for m in {self._members} : m.id => m.pool}}"),
            # Only so that a change runs the reconciler: to look for a server that answers, and to resize.
            "admin_cidrs": spec.admin_cidrs,
            "resize": self._project.planned("resize"),
        }

    @property
    def prerequisites(self) -> Sequence[Dependency]:
        return [self.firewall, self._unprotect]

    def adopt(self, spec: ControlPlaneSpec) -> ControlPlaneSpec:
        if self._is_adopted:
            raise ConfigError([Problem(("cluster",), "already has a control plane; make another HetznerCluster")])
        adopted = on_hetzner(spec, self.spec)
        self._is_adopted = True
        self._project.cluster_ranges.set(cluster_ranges(spec))
        keys = [key.data for key in spec.ssh_private_keys]
        if all(key.source != "value" for key in keys):
            self._project.login.set({"keys": [key.written() for key in keys]})
        if not self.spec.ingress:
            return adopted
        manifest = addons.traefik_manifest(self._project, self.spec.ingress)
        return adopted.model_copy(update={"manifests": {**spec.manifests, TRAEFIK_MANIFEST: manifest}})

    def install_addons(self, access: ClusterAccess, spec: ControlPlaneSpec) -> None:
        addons.install(self._project, attribute(self.subnet, "network_id"), access, spec)

    def _of_all_servers(self, field: str) -> list[str]:
        return TerraformLocal(self, f"each_{field}", escape(Expr(f"{self._members}[*].{field}"))).as_list

    def _output(self, id: str, value: Expr, description: str) -> None:
        output = TerraformOutput(self, id, value=value.template, description=description)
        output.override_logical_id(f"{self._project.prefix}_{id}")
