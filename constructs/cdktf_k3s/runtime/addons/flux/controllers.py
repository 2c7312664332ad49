"""Installs Flux's controllers."""

from __future__ import annotations

import hashlib
import json
from importlib.metadata import version

from cdktf_k3s.runtime.addons.cluster import Cluster, Object, dig, manifest
from cdktf_k3s.runtime.addons.flux import host_network, manifests
from cdktf_k3s.runtime.addons.objects import (
    CRD,
    OURS,
    apply_unless_in_git,
    await_established,
    await_namespace_deletion,
    comes_from_git,
    has_label,
    name_of,
)
from cdktf_k3s.runtime.progress import notice, report
from cdktf_k3s.spec.flux import NAMESPACE, FluxSpec

RECORD = manifest("v1", "ConfigMap", "cdktf-k3s", NAMESPACE)
"""Says that this Flux is ours to remove, and from which settings it was made."""
UNFINISHED = {**RECORD, "data": {"fingerprint": "unfinished"}}
"""Matches no settings, so the next deploy applies everything."""
PART_OF_FLUX = f"app.kubernetes.io/part-of=flux,app.kubernetes.io/instance={NAMESPACE}"
# Permissions first: without them, a controller that outlives its Deployment can prune nothing. CRDs hold users' data.
REMOVABLE = (
    ("rbac.authorization.k8s.io/v1", "ClusterRoleBinding"),
    ("v1", "ServiceAccount"),
    ("apps/v1", "Deployment"),
    ("apps/v1", "DaemonSet"),
    ("v1", "Service"),
    ("v1", "ConfigMap"),
    ("v1", "ResourceQuota"),
    ("networking.k8s.io/v1", "NetworkPolicy"),
    ("rbac.authorization.k8s.io/v1", "ClusterRole"),
)
_FIRST = ("Namespace", CRD[1], "ServiceAccount")


def converge(cluster: Cluster, spec: FluxSpec, local_api_port: int | None, repair: str) -> None:
    settings = spec.host_network
    layout = host_network.survey(cluster, settings, local_api_port) if settings.enabled else None
    items = manifests.load(spec) if spec.manifests_file else None
    inputs = [version("cdktf-k3s"), repair, items or manifests.origin(spec), spec.components, spec.registry]
    described = json.dumps([*inputs, spec.patches, settings, layout], default=repr)
    fingerprint = hashlib.sha256(described.encode()).hexdigest()
    # This runs after every change to the machines, which should not hang on a download.
    if dig(cluster.live(RECORD), "data", "fingerprint") == fingerprint:
        return
    items = manifests.configure(items or manifests.load(spec), spec)
    if layout:
        host_network.move(items, settings, layout)
    manifests.patch(items, spec.patches)
    _apply(cluster, items)
    _prune(cluster, items)
    cluster.apply({**RECORD, "data": {"fingerprint": fingerprint}})
    where = f" on the network of {len(layout.addresses)} servers" if layout else ""
    report("flux", f"applied {', '.join(spec.components)}{where}")


def _apply(cluster: Cluster, items: list[Object]) -> None:
    namespace = await_namespace_deletion(cluster, NAMESPACE)
    for item in items:
        if item["kind"] != "Namespace" or not namespace or has_label(namespace, OURS):
            item["metadata"].setdefault("labels", {})[OURS] = "true"
    first = sorted((item for item in items if item["kind"] in _FIRST), key=lambda item: _FIRST.index(item["kind"]))
    left = apply_unless_in_git(cluster, first)
    cluster.apply(UNFINISHED)
    await_established(cluster, [item["metadata"]["name"] for item in first if item["kind"] == CRD[1]])
    left += apply_unless_in_git(cluster, (item for item in items if item["kind"] not in _FIRST))
    if left:
        notice(
            f"Flux manages {len(left)} of its own objects from Git, such as {name_of(left[-1])}. Change those there."
        )


def _prune(cluster: Cluster, items: list[Object]) -> None:
    wanted = set(map(name_of, items))
    for kind in REMOVABLE:
        for item in cluster.find(*kind, NAMESPACE, labels=f"{PART_OF_FLUX},{OURS}"):
            if name_of(item) not in wanted and not comes_from_git(item):
                cluster.delete(item)
