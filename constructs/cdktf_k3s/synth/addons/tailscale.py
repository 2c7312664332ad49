"""The Tailscale Kubernetes operator."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cdktf import AssetType, TerraformAsset
from constructs import Construct

from cdktf_k3s.spec.handover import RELEASE_MARK
from cdktf_k3s.spec.model import fields_of
from cdktf_k3s.spec.secret import Secret
from cdktf_k3s.spec.tailscale import (
    CLASSES_RELEASE,
    DEFAULT_VERSION,
    OAUTH_SECRET,
    OPERATOR_RELEASE,
    REPOSITORIES,
    TailscaleSpec,
    WorkloadIdentity,
)
from cdktf_k3s.spec.tailscale_proxy_class import ProxyClass, plain
from cdktf_k3s.synth.addons.registry import AddonRegistry
from cdktf_k3s.synth.addons.release import helm_release
from cdktf_k3s.synth.addons.secret import ClusterSecret
from cdktf_k3s.synth.addons.steps import Cluster, cluster_step
from cdktf_k3s.synth.blocks import Dependency, local
from cdktf_k3s.synth.contracts import ClusterAccess
from cdktf_k3s.synth.expressions import Expr
from cdktf_k3s.synth.preconditions import preconditions

CLASSES_CHART = Path(__file__).resolve().parent / "charts" / "proxy-classes"


class TailscaleOperator(Construct):
    """Installs the operator and its ProxyClasses. `TailscaleSpec` describes the keywords."""

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        control_plane: Cluster,
        oauth_client_id: Secret | str | None = None,
        oauth_client_secret: Secret | str | None = None,
        workload_identity: WorkloadIdentity | Mapping[str, Any] | None = None,
        required: bool | None = None,
        timeout: str | None = None,
        namespace: str | None = None,
        version: str | None = None,
        repository: str | None = None,
        operator_tags: Sequence[str] | None = None,
        proxy_tags: Sequence[str] | None = None,
        hostname: str | None = None,
        api_server_proxy: str | None = None,
        proxy_class: ProxyClass | Mapping[str, Any] | None = None,
        proxy_classes: Mapping[str, ProxyClass | Mapping[str, Any]] | None = None,
        values: Mapping[str, Any] | None = None,
    ) -> None:
        given = locals()
        self.spec = spec = TailscaleSpec.parse({name: given[name] for name in TailscaleSpec.model_fields})
        super().__init__(scope, id)
        access = control_plane.access
        secret = ClusterSecret(
            self,
            "oauth",
            access,
            namespace=spec.namespace,
            name=OAUTH_SECRET,
            data=spec.credentials,
            skippable=None if spec.required else "The Tailscale operator",
            depends_on=preconditions(self, spec),
        )
        AddonRegistry.of(access).add_addon("tailscale", namespace=spec.namespace, count=secret.count)
        self._access, self._count = access, secret.count

        operator = self._operator(access, secret)
        crd = self._step("crd", "await_crd", {"operator": operator}, self.release)
        classes = {"classes": plain(spec.classes), f"{RELEASE_MARK}repair": AddonRegistry.of(access).repair}
        self.proxy_class_release = helm_release(
            self,
            "proxy_classes",
            access,
            name=CLASSES_RELEASE,
            namespace=spec.namespace,
            chart=TerraformAsset(self, "chart", path=str(CLASSES_CHART), type=AssetType.DIRECTORY).path,
            version="1.0.0",
            values=[classes],
            count=secret.count,
            depends_on=[crd],
        )
        keys = ("namespace", "required", "timeout", "operator_tags", "proxy_tags", "workload_identity")
        settings = {key: value for key, value in fields_of(spec).items() if key in keys}
        document = {"operator": operator, "spec": settings, "classes": list(spec.classes)}
        self.ready = self._step("ready", "finish", document, self.proxy_class_release)
        """Depend on this to use the operator's CRDs and classes."""

    def _operator(self, access: ClusterAccess, secret: ClusterSecret) -> Expr:
        """Adds the operator's release, and returns a text that changes whenever Helm has work to do."""
        spec = self.spec
        repository = REPOSITORIES.get(spec.repository, spec.repository)
        version = spec.version or DEFAULT_VERSION
        values = [spec.chart_values(secret.digest), spec.values]
        inputs = local(self, "operator_inputs", [repository, version, values, AddonRegistry.of(access).repair])
        description = Expr(f'"cdktf-k3s ${{nonsensitive(sensitive(substr(sha256(jsonencode({inputs})), 0, 12)))}}"')
        after = [secret.applied, *access.prerequisites]
        self.release = helm_release(
            self,
            "operator",
            access,
            name=OPERATOR_RELEASE,
            namespace=spec.namespace,
            repository=repository,
            chart="tailscale-operator",
            version=version,
            values=values,
            description=description,
            count=secret.count,
            depends_on=after,
        )
        # Runs beside the release: Terraform runs nothing after one that failed.
        document = {"namespace": spec.namespace, "release": OPERATOR_RELEASE, "description": description}
        context = {"planned_at": Expr("plantimestamp()")}
        command = "addons.releases:watch"
        cluster_step(self, "watch", access, command, document, context=context, count=secret.count, depends_on=after)
        return description

    def _step(self, id: str, command: str, document: Mapping[str, object], after: Dependency) -> Dependency:
        return cluster_step(
            self, id, self._access, f"addons.tailscale:{command}", document, count=self._count, depends_on=[after]
        )
