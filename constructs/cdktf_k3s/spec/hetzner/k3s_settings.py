"""What k3s has to be told when it runs on Hetzner."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from cdktf_k3s.spec.control_plane import ControlPlaneSpec
from cdktf_k3s.spec.errors import ConfigError, Problem
from cdktf_k3s.spec.hetzner.cluster import HetznerSpec
from cdktf_k3s.spec.hetzner.network import DEFAULT_IP_RANGE, overlapping
from cdktf_k3s.spec.hetzner.services import Ingress
from cdktf_k3s.spec.k3s_config import DEFAULT_CLUSTER_CIDR, DEFAULT_SERVICE_CIDR

TRAEFIK_MANIFEST = "hetzner-traefik.yaml"
_SERVERS = "server_nodes_config"
_CONFIGURES_TRAEFIK = re.compile(r"(?=.*\bHelmChartConfig\b).*\bname\"?: *[\"']?traefik(?![-\w])", re.DOTALL)
_ON_HOST_PORTS = {
    "deployment": {"kind": "DaemonSet"},
    "ports": {"web": {"hostPort": 80}, "websecure": {"hostPort": 443}},
    "service": {"enabled": False},
    "providers": {"kubernetesIngress": {"publishedService": {"enabled": False}}},
    # The old pod holds the ports, so it has to go first.
    "updateStrategy": {"rollingUpdate": {"maxUnavailable": 1, "maxSurge": 0}},
}


def cluster_ranges(k3s: ControlPlaneSpec) -> dict[str, str]:
    servers = k3s.server_nodes_config
    return {
        "cluster_cidr": servers.cluster_cidr or DEFAULT_CLUSTER_CIDR,
        "service_cidr": servers.service_cidr or DEFAULT_SERVICE_CIDR,
    }


def traefik_values(ingress: Ingress, server_tolerations: Sequence[Mapping[str, str]] = ()) -> dict[str, Any]:
    # The list replaces k3s's own, which has this one.
    tolerations = [{"key": "CriticalAddonsOnly", "operator": "Exists"}, *server_tolerations]
    return _merged({**_ON_HOST_PORTS, "tolerations": tolerations} if ingress.expose == "nodes" else {}, ingress.values)


def _merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    both = {key for key in base.keys() & over.keys() if isinstance(base[key], dict) and isinstance(over[key], dict)}
    return {**base, **over, **{key: _merged(base[key], over[key]) for key in both}}


def on_hetzner(k3s: ControlPlaneSpec, cloud: HetznerSpec) -> ControlPlaneSpec:
    """Turns off the parts of k3s that Hetzner's take the place of."""
    if problems := list(_contradictions(k3s, cloud)):
        raise ConfigError(problems)
    unwanted = {
        "servicelb": cloud.ccm.enabled,
        "local-storage": cloud.csi.enabled and cloud.csi.default_storage_class,
        "traefik": cloud.ingress is None,
        # Part of Traefik until k3s 1.37, whose chart would take over the CRDs of the user's own ingress.
        "gateway-api-crd": cloud.ingress is None,
    }
    disable = [*(k3s.server_nodes_config.disable or [])]
    changes: dict[str, object] = {"disable": disable + [n for n, off in unwanted.items() if off and n not in disable]}
    if cloud.ccm.enabled:
        changes["disable_cloud_controller"] = True
    return k3s.model_copy(update={_SERVERS: k3s.server_nodes_config.model_copy(update=changes)})


def _contradictions(k3s: ControlPlaneSpec, cloud: HetznerSpec) -> Iterator[Problem]:
    servers, network = k3s.server_nodes_config, cloud.network
    ours = network.subnet if network.id and network.subnet else network.ip_range or DEFAULT_IP_RANGE
    for name, cidrs in cluster_ranges(k3s).items():
        for cidr in overlapping(ours, [cidrs]):
            yield Problem((_SERVERS, name), f"{cidr} overlaps the Hetzner network's {ours}; move one of them")
    if servers.flannel_backend == "host-gw":
        message = "host-gw needs a shared link, and Hetzner's networks are routed; use vxlan or wireguard-native"
        yield Problem((_SERVERS, "flannel_backend"), message)
    if cloud.ccm.enabled:
        remedy = "leave it out, or turn off HetznerCluster's ccm"
        if servers.disable_cloud_controller is False:
            yield Problem((_SERVERS, "disable_cloud_controller"), f"Hetzner's controller replaces k3s's; {remedy}")
        if servers.kube_cloud_controller_manager_arg:
            yield Problem((_SERVERS, "kube_cloud_controller_manager_arg"), f"k3s's controller is off; {remedy}")
        for section, arguments in (("all_nodes_config", k3s.all_nodes_config), (_SERVERS, servers)):
            if arguments.kubelet_arg.get("cloud-provider", "external") != "external":
                yield Problem((section, "kubelet_arg", "cloud-provider"), f"must be external; {remedy}")
    if servers.default_local_storage_path and cloud.csi.enabled and cloud.csi.default_storage_class:
        message = "local-path is left out; set HetznerCluster's csi.default_storage_class to false to keep it"
        yield Problem((_SERVERS, "default_local_storage_path"), message)
    if cloud.ingress:
        yield from _about_traefik(k3s)


def _about_traefik(k3s: ControlPlaneSpec) -> Iterator[Problem]:
    remedy = "HetznerCluster's ingress needs it; leave out one of the two"
    if "traefik" in (k3s.server_nodes_config.disable or []):
        yield Problem((_SERVERS, "disable"), f"turns Traefik off, but {remedy}")
    if k3s.server_nodes_config.disable_helm_controller:
        yield Problem((_SERVERS, "disable_helm_controller"), f"that controller installs Traefik, and {remedy}")
    for name, text in k3s.manifests.items():
        same_name = name.partition(".")[0] == TRAEFIK_MANIFEST.partition(".")[0]
        if same_name or (isinstance(text, str) and _CONFIGURES_TRAEFIK.match(text)):
            message = "clashes with the HelmChartConfig of HetznerCluster's ingress; move its values to ingress.values"
            yield Problem(("manifests", name), message)
