"""What several add-ons do with namespaces, CRDs and objects that Flux has taken over."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from cdktf_k3s.runtime.addons.cluster import Cluster, Object, condition, dig, manifest, polling
from cdktf_k3s.runtime.errors import DeployError
from cdktf_k3s.runtime.progress import notice

CRD = ("apiextensions.k8s.io/v1", "CustomResourceDefinition")
OURS = "cdktf-k3s/managed"
PRIVILEGED = {"pod-security.kubernetes.io/enforce": "privileged"}
# Kubernetes makes these by itself, or they only record what happened.
_DEBRIS_KINDS = {"Event", "Endpoints", "EndpointSlice", "Lease"}
_DEBRIS = {("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt")}


def name_of(item: Object) -> str:
    return f"{item['kind']}/{item['metadata']['name']}"


def has_label(item: Object | None, label: str) -> bool:
    return label in (dig(item, "metadata", "labels") or {})


def comes_from_git(item: Object | None) -> bool:
    return has_label(item, "kustomize.toolkit.fluxcd.io/name")


def apply_unless_in_git(cluster: Cluster, items: Iterable[Object]) -> list[Object]:
    """Returns the items that were left to Flux."""
    left = []
    for item in items:
        if comes_from_git(cluster.live(item)):
            left.append(item)
        else:
            cluster.apply(item)
    return left


def await_namespace_deletion(cluster: Cluster, name: str) -> Object | None:
    """The namespace, once a deletion that is under way has ended."""
    for _ in polling(120):
        if not dig(namespace := cluster.get("v1", "Namespace", name), "metadata", "deletionTimestamp"):
            return namespace
    raise DeployError(f"The namespace {name} is still being deleted. `kubectl describe namespace {name}` says why.")


def ensure_namespace(cluster: Cluster, name: str) -> None:
    """One that exists is left as it is. A new one admits privileged pods, which proxies and drivers are."""
    if not await_namespace_deletion(cluster, name):
        cluster.apply(manifest("v1", "Namespace", name, metadata={"labels": {OURS: "true", **PRIVILEGED}}))


def delete_namespace_if_empty(cluster: Cluster, name: str) -> None:
    namespace = cluster.get("v1", "Namespace", name)
    if not namespace or not has_label(namespace, OURS):
        return
    try:
        others = [name_of(item) for item in _contents(cluster, name)]
    except DeployError as error:
        notice(f"The namespace {name} stays, because it could not be searched. {error}")
        return
    if others:
        notice(f"The namespace {name} stays, because it still holds {', '.join(others[:5])}.")
    else:
        cluster.delete(namespace)


def _contents(cluster: Cluster, namespace: str) -> Iterator[Object]:
    for api_version in cluster.api_versions():
        # Read-only views of pods, from a server that is often down.
        for kind in [] if api_version.startswith("metrics.k8s.io/") else cluster.kinds(api_version):
            if kind["namespaced"] and {"list", "delete"} <= set(kind["verbs"]) and kind["kind"] not in _DEBRIS_KINDS:
                for item in cluster.find(api_version, kind["kind"], namespace):
                    leaving = item["metadata"].keys() & {"ownerReferences", "deletionTimestamp"}
                    if not leaving and (item["kind"], item["metadata"]["name"]) not in _DEBRIS:
                        yield item


def custom_objects(cluster: Cluster, crd: Object) -> list[Object]:
    version = next(version["name"] for version in crd["spec"]["versions"] if version["served"])
    return cluster.find(f"{crd['spec']['group']}/{version}", crd["spec"]["names"]["kind"])


def await_gone(cluster: Cluster, crds: list[Object]) -> None:
    """Or an add-on that is put back at once would adopt CRDs that are about to vanish."""
    for _ in polling(30):
        crds = [crd for crd in crds if dig(cluster.live(crd), "metadata", "deletionTimestamp")]
        if not crds:
            return
    notice(f"Still being deleted, held by someone else's finalizer: {', '.join(map(name_of, crds))}.")


def await_established(cluster: Cluster, names: Iterable[str]) -> None:
    for name in names:
        if not any(_is_established(cluster, name) for _ in polling(60)):
            raise DeployError(f"The CRD {name} is not established. `kubectl describe crd {name}` says why.")


def _is_established(cluster: Cluster, name: str) -> bool:
    crd = cluster.get(*CRD, name)
    if not crd or condition(crd, "Established").get("status") != "True":
        return False
    versions = [f"{crd['spec']['group']}/{version['name']}" for version in crd["spec"]["versions"] if version["served"]]
    return all(cluster.serves(version, crd["spec"]["names"]["kind"]) for version in versions)
