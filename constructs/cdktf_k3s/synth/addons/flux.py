"""Flux, and its sync from Git."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from os import PathLike, fspath
from typing import Any

from cdktf import TerraformOutput
from constructs import Construct

from cdktf_k3s.spec.flux import KUSTOMIZATION, NAMESPACE, REPOSITORY, SYNC_NAME, FluxPatch, FluxSpec, HostNetwork
from cdktf_k3s.spec.model import fields_of
from cdktf_k3s.spec.secret import Secret
from cdktf_k3s.spec.tokens import is_token
from cdktf_k3s.synth.addons.registry import AddonRegistry
from cdktf_k3s.synth.addons.steps import Cluster, cluster_step, connection
from cdktf_k3s.synth.addons.tracker import Tracker
from cdktf_k3s.synth.blocks import identifier
from cdktf_k3s.synth.contracts import ClusterAccess
from cdktf_k3s.synth.preconditions import preconditions
from cdktf_k3s.synth.runtime_calls import Probe, name_of


class FluxBootstrap(Construct):
    """Installs Flux and points it at a Git repository, which it only reads. `FluxSpec` describes the keywords."""

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        control_plane: Cluster,
        url: str | None = None,
        branch: str | None = None,
        tag: str | None = None,
        path: str | None = None,
        interval: str | None = None,
        prune: bool | None = None,
        ssh_private_key: Secret | str | None = None,
        known_hosts: str | None = None,
        username: Secret | str | None = None,
        password: Secret | str | None = None,
        sops_age_key: Secret | str | None = None,
        substitute: Mapping[str, Secret | str] | None = None,
        required: bool | None = None,
        timeout: str | None = None,
        version: str | None = None,
        release_url: str | None = None,
        manifests_file: str | PathLike[str] | None = None,
        components: Sequence[str] | None = None,
        registry: str | None = None,
        patches: Sequence[FluxPatch | Mapping[str, Any]] | None = None,
        host_network: HostNetwork | Mapping[str, Any] | None = None,
    ) -> None:
        manifests_file = fspath(manifests_file) if isinstance(manifests_file, PathLike) else manifests_file
        given = locals()
        self.spec = spec = FluxSpec.parse({name: given[name] for name in FluxSpec.model_fields})
        super().__init__(scope, id)
        access = control_plane.access
        addons = AddonRegistry.of(access)
        addons.add_addon("flux", namespace=NAMESPACE)

        objects = [("apps/v1", "Deployment", component) for component in spec.components]
        if spec.url:
            objects += [(*REPOSITORY, SYNC_NAME), (*KUSTOMIZATION, SYNC_NAME)]
        files = [spec.manifests_file] if spec.manifests_file else []
        tracker = Tracker(self, access, namespace=NAMESPACE, secrets=spec.secrets, objects=objects, files=files)
        install = cluster_step(
            self,
            "install",
            access,
            "addons.flux.install:install",
            {"spec": {**fields_of(spec), "host_network": _host_network(spec.host_network, access)}, **tracker.triggers},
            context={**tracker.context, "local_api_port": access.local_api_port},
            depends_on=[addons.recorded, *access.prerequisites, *preconditions(self, spec)],
        )
        self.ready = tracker.remember(install)
        """Depend on this to use Flux's CRDs."""
        if spec.url and (spec.over_ssh or is_token(spec.url)) and not (spec.ssh_private_key or spec.password):
            document = {"cluster": connection(access, access.kubeconfig)}
            key = Probe(self, "key", "addons.flux.install:deploy_key", document, depends_on=[install]).result("public")
            output = TerraformOutput(self, "deploy_key", value=key.template, description="Give it read access to Git.")
            output.override_logical_id(identifier(name_of(self, "deploy_key")))


def _host_network(given: HostNetwork, access: ClusterAccess) -> dict[str, object]:
    settings = fields_of(given)
    needed = not (access.has_pod_network and access.has_kube_proxy)
    return {"enabled": needed or bool(settings), **settings}
