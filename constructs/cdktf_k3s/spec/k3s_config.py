"""The k3s flags that have keywords of their own."""

from __future__ import annotations

from collections.abc import Iterator
from ipaddress import ip_network
from itertools import product
from typing import Annotated

from cdktf_k3s.spec.addresses import Cidrs
from cdktf_k3s.spec.errors import Problem
from cdktf_k3s.spec.model import Model
from cdktf_k3s.spec.nodes import DNS_NAME, Arguments
from cdktf_k3s.spec.rules import Matches, OneOf
from cdktf_k3s.spec.scalars import Flag, Text
from cdktf_k3s.spec.tokens import is_token

DEFAULT_CLUSTER_CIDR = "10.42.0.0/16"
DEFAULT_SERVICE_CIDR = "10.43.0.0/16"

_Component = Annotated[Text, Matches(DNS_NAME, "the name of one of k3s's components, such as traefik")]


class AllNodesConfig(Model):
    """k3s flags for servers and agents."""

    protect_kernel_defaults: Flag | None = None
    """The kubelet fails if the kernel's tunables differ from those it expects."""
    selinux: Flag | None = None
    """Turns SELinux on in containerd."""
    kubelet_arg: Arguments = {}
    """Arguments of the kubelet, such as `max-pods: 250`."""
    kube_proxy_arg: Arguments = {}
    """Arguments of kube-proxy."""


class ServerNodesConfig(Model):
    """k3s flags for servers. Those that k3s needs to match on all servers cannot change once the cluster exists."""

    secrets_encryption: Flag | None = None
    """Encrypts Kubernetes Secrets in etcd."""
    secrets_encryption_provider: Annotated[Text, OneOf(("aescbc", "secretbox"))] | None = None
    """The cipher for that. Default: aescbc."""
    cluster_cidr: Cidrs | None = None
    """The pods' range, or one of each family joined by a comma. Default: 10.42.0.0/16."""
    service_cidr: Cidrs | None = None
    """The Services' range, or one of each family joined by a comma. Default: 10.43.0.0/16."""
    flannel_backend: Annotated[Text, OneOf(("vxlan", "host-gw", "wireguard-native", "none"))] | None = None
    """How pods' traffic travels between nodes; `none` to bring your own pod network. Default: vxlan."""
    egress_selector_mode: Annotated[Text, OneOf(("agent", "cluster", "pod", "disabled"))] | None = None
    """How the API server reaches nodes and pods. Default: agent."""
    default_local_storage_path: Annotated[Text, Matches("/.*", "an absolute path")] | None = None
    """Where the local-path provisioner keeps volumes."""
    disable: list[_Component] | None = None
    """Components that k3s must not install: coredns, servicelb, traefik, local-storage, metrics-server, runtimes
    and, from 1.37, gateway-api-crd."""
    disable_scheduler: Flag | None = None
    """Runs no default scheduler."""
    disable_cloud_controller: Flag | None = None
    """Runs without k3s's own cloud controller manager."""
    disable_kube_proxy: Flag | None = None
    """Runs no kube-proxy, for a pod network that replaces it."""
    disable_network_policy: Flag | None = None
    """Runs without k3s's network policy controller. Default: true if `flannel_backend` is `none`."""
    disable_helm_controller: Flag | None = None
    """Runs without k3s's Helm controller."""
    etcd_arg: Arguments = {}
    """Arguments of etcd."""
    kube_apiserver_arg: Arguments = {}
    """Arguments of the API server."""
    kube_scheduler_arg: Arguments = {}
    """Arguments of the scheduler."""
    kube_controller_manager_arg: Arguments = {}
    """Arguments of the controller manager."""
    kube_cloud_controller_manager_arg: Arguments = {}
    """Arguments of k3s's cloud controller manager."""
    kubelet_arg: Arguments = {}
    """Arguments of the servers' kubelets."""
    kube_proxy_arg: Arguments = {}
    """Arguments of kube-proxy on the servers."""
    disable_agent: Flag | None = None
    """Runs no kubelet on the servers, so that they are not nodes."""

    def conflicts(self) -> Iterator[Problem]:
        pods, services = self.cluster_cidr or DEFAULT_CLUSTER_CIDR, self.service_cidr or DEFAULT_SERVICE_CIDR
        if is_token(pods) or is_token(services):
            return
        for pod_range, service_range in product(pods.split(","), services.split(",")):
            if ip_network(pod_range).overlaps(ip_network(service_range)):
                yield Problem(
                    ("cluster_cidr" if self.cluster_cidr else "service_cidr",),
                    f"the pods' range {pod_range} overlaps the Services' range {service_range}; "
                    "set cluster_cidr and service_cidr apart",
                )
