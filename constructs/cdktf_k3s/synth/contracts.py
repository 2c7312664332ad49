"""What the control plane offers to add-ons, and what it needs from a cloud."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from cdktf_cdktf_provider_helm.provider import HelmProvider

from cdktf_k3s.spec.control_plane import ControlPlaneSpec
from cdktf_k3s.synth.blocks import Dependency
from cdktf_k3s.synth.expressions import Expr


@dataclass(frozen=True)
class ClusterAccess:
    """A way into a running cluster, for resources in the same stack."""

    kubeconfig_at_plan: Expr
    """The kubeconfig's path, for probes: it is written by then, and this refers to no resource."""
    reachable_at_plan: Expr
    """The string "true" if the API answered during the plan, else "false". Refers to no resource."""
    salt: Expr
    """Random for each cluster and stable, for digests of secrets. Refers to no resource."""
    kubeconfig: Expr
    """The same path, for steps and providers: it waits until the cluster is up."""
    revision: Expr
    """Changes whenever the machines were converged, so also when the cluster was rebuilt or its servers changed."""
    helm_provider: HelmProvider
    prerequisites: list[Dependency]
    """What must be in place before ordinary pods can run. A cloud appends its controller manager."""
    has_pod_network: bool = True
    has_kube_proxy: bool = True
    local_api_port: int | None = None
    """Where each server's API listens on its own loopback and node addresses."""
    context: str | None = None
    """The kubeconfig's context, if it has more than one."""


class Cloud(Protocol):
    """Makes the machines of a control plane."""

    @property
    def machines(self) -> Expr:
        """A list of `spec.machine.Machine` documents, in a stable order."""

    @property
    def platform(self) -> Mapping[str, object]:
        """The document for `runtime.platform.open_platform`. A change to it converges the machines."""

    @property
    def prerequisites(self) -> Sequence[Dependency]:
        """What must be applied before the machines can be reached, such as the firewall."""

    def adopt(self, spec: ControlPlaneSpec) -> ControlPlaneSpec:
        """The user's settings plus those that this cloud needs. Raises ConfigError where they contradict."""

    def install_addons(self, access: ClusterAccess, spec: ControlPlaneSpec) -> None: ...
