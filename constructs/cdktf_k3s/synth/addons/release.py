"""A Helm release that adopts, repairs and reinstalls itself."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from cdktf_cdktf_provider_helm.release import Release
from constructs import Construct

from cdktf_k3s.synth.addons.registry import AddonRegistry, Count
from cdktf_k3s.synth.blocks import Dependency, configure, local
from cdktf_k3s.synth.contracts import ClusterAccess
from cdktf_k3s.synth.expressions import Expr
from cdktf_k3s.synth.runtime_calls import name_of


def helm_release(
    scope: Construct,
    id: str,
    access: ClusterAccess,
    *,
    name: str,
    namespace: str,
    chart: str,
    version: str,
    repository: str | None = None,
    values: Iterable[Mapping[str, object]] = (),
    wait: bool = False,
    timeout: int = 300,
    description: Expr | None = None,
    count: Count | None = None,
    depends_on: Iterable[Dependency] = (),
) -> Release:
    """Later `values` win over earlier ones. They are stored in the state, so they hold no secret.

    One of their keys must start with `RELEASE_MARK`.
    """
    release = Release(
        scope,
        id,
        provider=access.helm_provider,
        name=name,
        namespace=namespace,
        chart=chart,
        upgrade_install=True,
        wait=wait,
        timeout=timeout,
        max_history=10,
    )
    registry = AddonRegistry.of(access)
    registry.add_release(name_of(scope, id), name, namespace=namespace, count=count)
    layers = local(scope, f"{id}_values", [layer for layer in values if layer])
    arguments = {
        "repository": repository,
        "version": version,
        "values": Expr(f"[for layer in {layers} : jsonencode(layer)]"),
        "description": description,
        "count": count,
    }
    configure(release, arguments, [registry.recorded, *depends_on])
    return release
