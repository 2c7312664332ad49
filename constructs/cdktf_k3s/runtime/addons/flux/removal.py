"""Removes Flux, and nothing that it installed."""

from __future__ import annotations

from cdktf_k3s.runtime.addons.cluster import Cluster
from cdktf_k3s.runtime.addons.flux.controllers import PART_OF_FLUX, RECORD, REMOVABLE, UNFINISHED
from cdktf_k3s.runtime.addons.flux.sync import FINALIZER
from cdktf_k3s.runtime.addons.objects import CRD, await_gone, custom_objects, delete_namespace_if_empty
from cdktf_k3s.runtime.addons.secrets import store
from cdktf_k3s.runtime.progress import report
from cdktf_k3s.spec.flux import GIT_SECRET, SOPS_SECRET, VARIABLES_SECRET


def remove(cluster: Cluster, namespace: str) -> None:
    if cluster.live(RECORD):
        cluster.apply(UNFINISHED)
        for kind in REMOVABLE:
            for item in cluster.find(*kind, namespace, labels=PART_OF_FLUX):
                cluster.delete(item)
        # Only now: a controller that sees its Kustomization or HelmRelease go would delete what that installed.
        crds = cluster.find(*CRD, labels=PART_OF_FLUX)
        for crd in crds:
            for item in custom_objects(cluster, crd):
                cluster.drop_finalizers(item, containing=FINALIZER)
                cluster.delete(item)
            cluster.delete(crd)
        for name in (GIT_SECRET, SOPS_SECRET, VARIABLES_SECRET):
            store(cluster, namespace, name, {})
        await_gone(cluster, crds)
        cluster.delete(RECORD)
        report("flux", "removed; what it installed keeps running")
    delete_namespace_if_empty(cluster, namespace)
