"""Runtime commands that talk to a cluster's API. Each finds its way in under the document's key "cluster"."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Protocol

from cdktf_cdktf_provider_null.resource import Resource as NullResource
from constructs import Construct

from cdktf_k3s.synth.blocks import Dependency
from cdktf_k3s.synth.contracts import ClusterAccess
from cdktf_k3s.synth.expressions import Expr
from cdktf_k3s.synth.runtime_calls import step


class Cluster(Protocol):
    """A K3sControlPlane or an ExistingCluster."""

    @property
    def access(self) -> ClusterAccess: ...


def connection(access: ClusterAccess, kubeconfig: Expr) -> dict[str, object]:
    return {"kubeconfig": kubeconfig, **({"context": access.context} if access.context else {})}


def cluster_step(
    scope: Construct,
    id: str,
    access: ClusterAccess,
    command: str,
    document: Mapping[str, object],
    *,
    context: Mapping[str, object] | None = None,
    count: Expr | None = None,
    depends_on: Iterable[Dependency] = (),
) -> NullResource:
    """A step that also runs when the cluster was rebuilt or its servers changed, and may depend on a Helm release."""
    resource = step(
        scope,
        id,
        command,
        {**document, "revision": access.revision},
        salt=access.salt,
        context={**(context or {}), "cluster": connection(access, access.kubeconfig)},
        count=count,
        depends_on=depends_on,
    )
    # The flag would spread to the releases below, and replacing one would then end by uninstalling it.
    resource.add_override("lifecycle.create_before_destroy", False)
    return resource
