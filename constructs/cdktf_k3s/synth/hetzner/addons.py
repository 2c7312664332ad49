"""Hetzner's cloud controller manager and CSI driver, and the settings of k3s's Traefik."""

from __future__ import annotations

from cdktf import TerraformLocal

from cdktf_k3s.spec.control_plane import ControlPlaneSpec
from cdktf_k3s.spec.handover import RELEASE_MARK
from cdktf_k3s.spec.hetzner.k3s_settings import cluster_ranges, traefik_values
from cdktf_k3s.spec.hetzner.services import Ingress
from cdktf_k3s.synth.addons.release import helm_release
from cdktf_k3s.synth.addons.secret import ClusterSecret
from cdktf_k3s.synth.blocks import local
from cdktf_k3s.synth.contracts import ClusterAccess
from cdktf_k3s.synth.expressions import Expr, escape
from cdktf_k3s.synth.hetzner.project import Project
from cdktf_k3s.synth.hetzner.servers import CONTROL_PLANE

_NAMESPACE = "kube-system"
_TOKEN_DIGEST = f"{RELEASE_MARK}token-digest"


def traefik_manifest(project: Project, ingress: Ingress) -> str:
    """Written even without values, since k3s keeps the objects of a manifest that goes."""
    values = local(project.scope, "traefik_values", traefik_values(ingress, _server_tolerations(project)))
    config = {
        "apiVersion": "helm.cattle.io/v1",
        "kind": "HelmChartConfig",
        "metadata": {"name": "traefik", "namespace": _NAMESPACE},
        "spec": {"valuesContent": Expr(f"jsonencode({values})")},
    }
    text = Expr(f"yamlencode({local(project.scope, 'traefik_config', config)})")
    return TerraformLocal(project.scope, "traefik_manifest", escape(text)).as_string


def install(project: Project, network_id: Expr, access: ClusterAccess, k3s: ControlPlaneSpec) -> None:
    scope, ccm, csi = project.scope, project.spec.ccm, project.spec.csi
    if not (ccm.enabled or csi.enabled):
        return
    secret = ClusterSecret(
        scope, "token", access, namespace=_NAMESPACE, name="hcloud", data={"token": project.spec.token}
    )
    restart_on_rotation = {"podAnnotations": {_TOKEN_DIGEST: secret.digest}}
    if ccm.enabled:
        release = helm_release(
            scope,
            "ccm",
            access,
            name="hcloud-cloud-controller-manager",
            namespace=_NAMESPACE,
            repository=ccm.repository,
            chart="hcloud-cloud-controller-manager",
            version=ccm.version,
            values=[_ccm_values(project, network_id, access, k3s) | restart_on_rotation, ccm.values],
            wait=True,
            depends_on=[secret.applied],
        )
        access.prerequisites.append(release)
    if csi.enabled:
        storage_class = {
            "name": "hcloud-volumes",
            "defaultStorageClass": csi.default_storage_class,
            "reclaimPolicy": csi.reclaim_policy,
        }
        controller = {
            "volumeExtraLabels": project.volume_labels(network_id),
            "tolerations": _server_tolerations(project),
            **restart_on_rotation,
        }
        helm_release(
            scope,
            "csi",
            access,
            name="hcloud-csi",
            namespace=_NAMESPACE,
            repository=csi.repository,
            chart="hcloud-csi",
            version=csi.version,
            values=[{"controller": controller, "storageClasses": [storage_class]}, csi.values],
            # Nothing else needs it, and waiting for its DaemonSet would fail a deploy while any node is down.
            wait=False,
            depends_on=[secret.applied, *access.prerequisites],
        )


def _ccm_values(project: Project, network_id: Expr, access: ClusterAccess, k3s: ControlPlaneSpec) -> dict[str, object]:
    balancer = project.spec.load_balancer
    env: dict[str, object] = {
        "HCLOUD_NETWORK_ROUTES_ENABLED": "false",  # pods travel in a tunnel
        "HCLOUD_INSTANCES_ZONE_LABEL_ENABLED": "false",
        "HCLOUD_LOAD_BALANCERS_LOCATION": balancer.location or project.planned("balancer_location"),
        "HCLOUD_LOAD_BALANCERS_TYPE": balancer.type,
        "HCLOUD_LOAD_BALANCERS_ALGORITHM_TYPE": balancer.algorithm,
        "HCLOUD_LOAD_BALANCERS_USE_PRIVATE_IP": "true",  # the firewall closes the public ones
        "HCLOUD_LOAD_BALANCERS_DISABLE_PRIVATE_INGRESS": "true",
        "HCLOUD_LOAD_BALANCERS_PRIVATE_SUBNET_IP_RANGE": project.planned("subnet"),
    }
    if not access.has_kube_proxy:
        env |= {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(access.local_api_port)}
    not_ready = {"key": "node.kubernetes.io/not-ready", "operator": "Exists", "effect": "NoSchedule"}
    return {
        "env": {name: {"value": value} for name, value in env.items()},
        "networking": {
            "enabled": True,
            "clusterCIDR": cluster_ranges(k3s)["cluster_cidr"],
            "network": {"value": Expr(f"tostring({network_id})"), "valueFrom": None},
        },
        # With one, a server's replacement would stay uninitialised until Kubernetes gave up on the lost pod.
        "replicaCount": Expr(f"min(2, {project.count(project.spec.server_pools)})"),
        # It holds a port of its host, which a second pod on a lone server could not take.
        "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}},
        "nodeSelector": {} if k3s.server_nodes_config.disable_agent else {CONTROL_PLANE: "true"},
        "additionalTolerations": [not_ready, *_server_tolerations(project)],
    }


def _server_tolerations(project: Project) -> list[dict[str, str]]:
    keys = {CONTROL_PLANE, *(key for pool in project.spec.server_pools.values() for key in pool.node_taint)}
    return [{"key": key, "operator": "Exists"} for key in sorted(keys)]
