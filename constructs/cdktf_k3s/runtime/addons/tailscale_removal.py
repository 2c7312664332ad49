"""Cleans up what Helm leaves of the Tailscale operator."""

from __future__ import annotations

from cdktf_k3s.runtime.addons import releases
from cdktf_k3s.runtime.addons.cluster import Cluster, manifest
from cdktf_k3s.runtime.addons.objects import CRD, await_gone, custom_objects, delete_namespace_if_empty
from cdktf_k3s.runtime.addons.secrets import store
from cdktf_k3s.runtime.progress import report
from cdktf_k3s.spec.tailscale import OAUTH_SECRET, OPERATOR_RELEASE

_GROUP = "tailscale.com"
_EXPOSED = (("v1", "Service"), ("networking.k8s.io/v1", "Ingress"))
_PROXY_PARTS = (
    ("apps/v1", "StatefulSet"),
    ("apps/v1", "Deployment"),
    ("v1", "Service"),
    ("v1", "Secret"),
    ("v1", "ConfigMap"),
)


def remove(cluster: Cluster, namespace: str) -> None:
    if releases.latest(cluster, namespace, OPERATOR_RELEASE):
        return  # someone else's operator, which still needs all of this
    # The operator has lost its permissions by now, so nobody else would ever take these finalizers off.
    items = [item for kind in _EXPOSED for item in cluster.find(*kind)]
    crds = [crd for crd in cluster.find(*CRD) if crd["spec"]["group"] == _GROUP]
    items += [item for crd in crds for item in custom_objects(cluster, crd)]
    for item in items:
        cluster.drop_finalizers(item, containing=f"{_GROUP}/")
    for kind in _PROXY_PARTS:
        for item in cluster.find(*kind, namespace, labels=f"{_GROUP}/managed=true"):
            cluster.delete(item)
    cluster.delete(manifest("v1", "Secret", "operator", namespace))
    store(cluster, namespace, OAUTH_SECRET, {})
    await_gone(cluster, crds)
    delete_namespace_if_empty(cluster, namespace)
    report("tailscale", "removed; its devices stay in the tailnet until you delete them in the admin console")
