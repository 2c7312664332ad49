"""The spec of a ProxyClass. Keys are those of Tailscale's CRD, so that its documentation applies as written."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Annotated

from pydantic import Field

from cdktf_k3s.spec import tailscale_pod as core
from cdktf_k3s.spec.addresses import Port
from cdktf_k3s.spec.errors import Problem
from cdktf_k3s.spec.model import Model, fields_of
from cdktf_k3s.spec.rules import Matches, OneOf
from cdktf_k3s.spec.scalars import Flag, Text
from cdktf_k3s.spec.tailscale_pod import Annotations, Items, Labels


class ServiceMonitor(Model):
    enable: Flag
    """Makes a Prometheus ServiceMonitor for each proxy."""
    labels: Labels | None = None
    """Labels of the ServiceMonitor."""


class Metrics(Model):
    enable: Flag
    """Serves each proxy's metrics inside the cluster."""
    serviceMonitor: ServiceMonitor | None = None
    """Needs `enable`."""

    def conflicts(self) -> Iterator[Problem]:
        if self.serviceMonitor and self.serviceMonitor.enable and not self.enable:
            yield Problem(("enable",), "must be true for the serviceMonitor to have metrics to collect")


class Debug(Model):
    enable: Flag | None = None
    """Serves the proxy's debug endpoints."""


class Variable(Model):
    name: Annotated[Text, Matches("[-._a-zA-Z][-._a-zA-Z0-9]*", "an environment variable's name")]
    value: Text | None = None


class Container(Model):
    """One container of a proxy. All but `debug` are as in a Kubernetes container."""

    debug: Debug | None = None
    env: Items[Variable] | None = None
    image: Text | None = None
    imagePullPolicy: Annotated[Text, OneOf(("Always", "Never", "IfNotPresent"))] | None = None
    resources: core.Resources | None = None
    securityContext: core.ContainerSecurityContext | None = None


class Pod(Model):
    """A proxy's pod. All but the two containers are as in a Kubernetes pod."""

    affinity: core.Affinity | None = None
    annotations: Annotations | None = None
    dnsConfig: core.DnsConfig | None = None
    dnsPolicy: Annotated[Text, OneOf(("ClusterFirstWithHostNet", "ClusterFirst", "Default", "None"))] | None = None
    imagePullSecrets: Items[core.Reference] | None = None
    labels: Labels | None = None
    nodeName: Text | None = None
    nodeSelector: Labels | None = None
    priorityClassName: Text | None = None
    securityContext: core.PodSecurityContext | None = None
    tailscaleContainer: Container | None = None
    tailscaleInitContainer: Container | None = None
    tolerations: Items[core.Toleration] | None = None
    topologySpreadConstraints: Items[core.TopologySpreadConstraint] | None = None


class StatefulSet(Model):
    annotations: Annotations | None = None
    """Annotations of each proxy's StatefulSet."""
    labels: Labels | None = None
    """Labels of each proxy's StatefulSet."""
    pod: Pod | None = None
    """Settings of its pods."""


class PortRange(Model):
    port: Port
    """The first port."""
    endPort: Port | None = None
    """The last port; without it the range is `port` alone."""


class NodePort(Model):
    ports: Annotated[Items[PortRange], Field(min_length=1)]
    """The node ports to choose from."""
    selector: Labels | None = None
    """Labels of the nodes whose external addresses are advertised."""


class StaticEndpoints(Model):
    nodePort: NodePort
    """Exposes each replica of a ProxyGroup on a node port."""


class TailscaleSettings(Model):
    acceptRoutes: Flag | None = None
    """Lets the proxies use routes that other devices advertise."""


class ProxyClass(Model):
    """Settings for the proxies that the operator makes. A null at any depth counts as left out."""

    metrics: Metrics | None = None
    """Prometheus metrics."""
    statefulSet: StatefulSet | None = None
    """Labels, scheduling, resources and security of the proxies."""
    staticEndpoints: StaticEndpoints | None = None
    """Fixed endpoints, for direct connections to a ProxyGroup."""
    tailscale: TailscaleSettings | None = None
    """Settings of the Tailscale client in each proxy."""
    useLetsEncryptStagingEnvironment: Flag | None = None
    """Takes certificates from Let's Encrypt's staging service, which browsers do not trust."""


def plain(value: object) -> object:
    """Models as Kubernetes reads them: without the fields that were left out."""
    if isinstance(value, Model):
        value = fields_of(value)
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list) else value
