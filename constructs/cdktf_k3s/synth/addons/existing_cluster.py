"""Any Kubernetes cluster as a home for add-ons."""

from __future__ import annotations

from os import PathLike, fspath

from cdktf_cdktf_provider_helm.provider import HelmProvider
from constructs import Construct

from cdktf_k3s.spec.addons import ExistingClusterSpec
from cdktf_k3s.synth.addons.registry import AddonRegistry
from cdktf_k3s.synth.blocks import configure, identifier
from cdktf_k3s.synth.contracts import ClusterAccess
from cdktf_k3s.synth.runtime_calls import Probe, name_of


class ExistingCluster(Construct):
    """Give it to an add-on as `control_plane`. The cluster must be reachable whenever the stack is planned.

    To take it out of a stack, first deploy without its add-ons: it is what cleans up after them.
    """

    def __init__(
        self, scope: Construct, id: str, *, kubeconfig: str | PathLike[str], context: str | None = None
    ) -> None:
        path = fspath(kubeconfig) if isinstance(kubeconfig, PathLike) else kubeconfig
        self.spec = ExistingClusterSpec(kubeconfig=path, context=context)
        super().__init__(scope, id)
        probe = Probe(self, "probe", "addons.existing_cluster:probe", {"spec": self.spec})
        # With an alias, Terraform refuses to remove the releases once this block is gone, and guesses no cluster.
        provider = HelmProvider(self, "helm", alias=identifier(name_of(scope, id)))
        settings = {"config_path": probe.result("kubeconfig"), "config_context": probe.result("context")}
        configure(provider, {"kubernetes": settings})
        self.access = ClusterAccess(
            kubeconfig_at_plan=probe.result("kubeconfig"),
            reachable_at_plan=probe.result("reachable"),
            salt=probe.result("identity"),
            kubeconfig=probe.result("kubeconfig"),
            revision=probe.result("revision"),
            helm_provider=provider,
            prerequisites=[],
            context=self.spec.context,
        )
        AddonRegistry.of(self.access)
