"""K3sControlPlane: the construct that users write."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Never

from cdktf import Annotations, TerraformOutput
from constructs import Construct

from cdktf_k3s.spec.backups import Backups
from cdktf_k3s.spec.control_plane import ControlPlaneSpec, DrainOptions, SshPrivateKey, Tokens
from cdktf_k3s.spec.errors import ConfigError, Problem
from cdktf_k3s.spec.k3s_config import AllNodesConfig, ServerNodesConfig
from cdktf_k3s.spec.own_machines import AgentMachine, ApiServer, ServerMachine
from cdktf_k3s.spec.secret import Secret
from cdktf_k3s.synth.addons.registry import AddonRegistry
from cdktf_k3s.synth.contracts import Cloud
from cdktf_k3s.synth.reconciler import Reconciler

if TYPE_CHECKING:
    from cdktf_cdktf_provider_helm.provider import HelmProvider
    from cdktf_cdktf_provider_kubernetes.provider import KubernetesProvider

_Plain = Mapping[str, Any]
_ONLY_FOR_ANSIBLE = ("ansible_navigator_binary", "execution_environment_enabled", "execution_environment_image")


class K3sControlPlane(Construct):
    """A highly available k3s cluster, on a `cluster` such as HetznerCluster or on machines of your own.

    docs/reference.md describes each keyword. One that is left out, or None, has its default.
    """

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        cluster: Cloud | None = None,
        server_machines: Mapping[str, ServerMachine | _Plain] | None = None,
        agent_machine_groups: Mapping[str, Mapping[str, AgentMachine | _Plain]] | None = None,
        api_server: ApiServer | _Plain | None = None,
        ssh_private_keys: Sequence[SshPrivateKey | _Plain] | None = None,
        tokens: Tokens | _Plain | None = None,
        k3s_version: str | None = None,
        all_nodes_config: AllNodesConfig | _Plain | None = None,
        server_nodes_config: ServerNodesConfig | _Plain | None = None,
        extra_config: _Plain | None = None,
        manifests: Mapping[str, str | Secret] | None = None,
        files: Mapping[str, str | Secret] | None = None,
        kubelet_configs: Sequence[_Plain] | None = None,
        registries_config: _Plain | None = None,
        backups: Backups | _Plain | None = None,
        drain_options: DrainOptions | _Plain | None = None,
        system_upgrade_trigger: str | None = None,
        reset_on_destroy: bool | None = None,
        cleanup: bool | None = None,
        kubeconfig_block_type: Literal["ephemeral", "data", "resource"] | None = None,
        air_gap: bool | None = None,
        release_url: str | None = None,
        ssh_timeout: str | None = None,
        start_timeout: str | None = None,
        selinux_version: str | None = None,
        haproxy_container_image: str | None = None,
        haproxy_container_image_tag: str | None = None,
        ansible_navigator_binary: str | None = None,
        execution_environment_enabled: bool | None = None,
        execution_environment_image: str | None = None,
        **unknown: Never,
    ) -> None:
        if "on_cloud" in unknown:
            raise ConfigError([Problem(("on_cloud",), "unknown key; did you mean 'cluster'?")])
        given = {name: value for name, value in locals().items() if name in ControlPlaneSpec.model_fields}
        spec = ControlPlaneSpec.parse({**given, **unknown, "on_cloud": cluster is not None})
        self.spec = cluster.adopt(spec) if cluster else spec
        super().__init__(scope, id)

        if ignored := [name for name in _ONLY_FOR_ANSIBLE if given[name] is not None]:
            Annotations.of(self).add_info(f"No effect, since no Ansible runs: {', '.join(ignored)}.")
        self._reconciler = Reconciler(self, self.spec, cluster)
        self.access = self._reconciler.access
        """What add-ons use to reach the cluster."""
        TerraformOutput(
            self,
            "kubeconfig",
            value=self.kubeconfig_path,
            description="A kubeconfig in the stack's folder. It holds no credential.",
        ).override_logical_id(f"{self._reconciler.name}_kubeconfig")
        AddonRegistry.of(self.access)
        if cluster:
            cluster.install_addons(self.access, self.spec)

    @property
    def kubeconfig_path(self) -> str:
        """A token for the kubeconfig's path, from the stack's folder. What refers to it waits for the cluster."""
        return self.access.kubeconfig.template

    @property
    def helm_provider(self) -> HelmProvider:
        """For your own releases: `Release(..., provider=k3s.helm_provider)`."""
        return self.access.helm_provider

    @cached_property
    def kubernetes_provider(self) -> KubernetesProvider:
        """For your own Kubernetes resources. Made on first use, since its binding takes seconds to import."""
        from cdktf_cdktf_provider_kubernetes.provider import KubernetesProvider

        return KubernetesProvider(self, "kubernetes", alias=self._reconciler.name, config_path=self.kubeconfig_path)

    @property
    def kubeconfig_yaml(self) -> str:
        """A sensitive token for a kubeconfig with credentials. Needs `kubeconfig_block_type` data or resource."""
        return self.credential("kubeconfig_yaml")

    def credential(
        self, name: Literal["kubeconfig_yaml", "server", "cluster_ca_certificate", "client_certificate", "client_key"]
    ) -> str:
        """A sensitive token for that kubeconfig or one of its parts."""
        if self._reconciler.credentials is None:
            message = (
                "is ephemeral, so the state has no credentials. Use kubeconfig_path, or set it to data or resource"
            )
            raise ConfigError([Problem(("kubeconfig_block_type",), message)])
        return f'${{sensitive(try({self._reconciler.credentials}["{name}"], ""))}}'
