"""Moves Flux onto the servers' own network, where it needs no CNI, Service or cluster DNS."""

from __future__ import annotations

from dataclasses import dataclass
from ipaddress import ip_address

from cdktf_k3s.runtime.addons.cluster import Cluster, Object, dig
from cdktf_k3s.runtime.addons.flux.manifests import deployments, pod_of, set_flags
from cdktf_k3s.runtime.addons.flux.proxy import LOOPBACK, Route, endpoint, proxy
from cdktf_k3s.runtime.addons.objects import PRIVILEGED
from cdktf_k3s.runtime.errors import Refusal
from cdktf_k3s.spec.flux import COMPONENTS, NOTIFICATION, SOURCE, HostNetwork

# Below the node ports and the ports that the kernel hands out. Each controller has ten from here on.
FIRST_PORT = 21000
_METRICS, _HEALTH, _SERVICE, _RECEIVER, _PROXY = range(5)
_NODE_ADDRESS = {"valueFrom": {"fieldRef": {"fieldPath": "status.hostIP"}}}


@dataclass(frozen=True)
class Layout:
    """The servers as Flux sees them."""

    addresses: list[str]
    """Where the controllers' unauthenticated ports listen: private addresses, or one server's loopback."""
    api_host: str | None
    """None is each node's own address."""
    api_port: int


def survey(cluster: Cluster, settings: HostNetwork, local_api_port: int | None) -> Layout:
    nodes = cluster.find("v1", "Node", labels=settings.node_label)
    if not nodes:
        raise Refusal(
            f"No node has the label {settings.node_label}, so Flux has nowhere to run. Set host_network.node_label."
        )
    addresses = sorted(map(_internal_address, nodes))
    if public := [address for address in addresses if ip_address(address).is_global]:
        if len(nodes) > 1:
            raise Refusal(
                f"On the host's network Flux serves your repository without authentication, and {public[0]} is a "
                "public address. Give the servers private node addresses (node_ip), or turn host_network off."
            )
        addresses = [LOOPBACK]
    # Only our own servers are known to have the loopback address in their certificates.
    host = settings.api_host or (LOOPBACK if local_api_port else None)
    return Layout(addresses, host, settings.api_port or local_api_port or _api_port(cluster))


def _internal_address(node: Object) -> str:
    for address in dig(node, "status", "addresses") or []:
        if address["type"] == "InternalIP":
            return str(address["address"])
    raise Refusal(f"The node {node['metadata']['name']} has no internal address yet. Deploy again once it has one.")


def _api_port(cluster: Cluster) -> int:
    return int(dig(cluster.get("v1", "Service", "kubernetes", "default"), "spec", "ports")[0]["targetPort"])


def _port(component: str, purpose: int) -> int:
    return FIRST_PORT + 10 * COMPONENTS.index(component) + purpose


def move(items: list[Object], settings: HostNetwork, layout: Layout) -> None:
    controllers = dict(deployments(items))
    for name, deployment in controllers.items():
        _place(name, deployment, settings, layout)
        _rewire(name, pod_of(deployment)["containers"][0], layout, events=NOTIFICATION in controllers)
    for item in items:
        if item["kind"] == "Namespace":
            item["metadata"]["labels"] |= {**PRIVILEGED, "pod-security.kubernetes.io/warn": "privileged"}
    routes = [
        Route(name, _port(name, _PROXY), [endpoint(address, _port(name, _SERVICE)) for address in layout.addresses])
        for name in (SOURCE, NOTIFICATION)
        if name in controllers
    ]
    items += proxy(routes, settings.proxy_image, _on_servers(settings))


def _on_servers(settings: HostNetwork) -> Object:
    term = {"matchExpressions": [{"key": settings.node_label, "operator": "Exists"}]}
    return {
        "hostNetwork": True,
        "dnsPolicy": "Default",
        "priorityClassName": "system-cluster-critical",
        # Until Flux has installed the CNI, a node carries taints of Kubernetes, the cloud, the CNI and the user.
        "tolerations": [{"operator": "Exists"}],
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}},
    }


def _place(name: str, deployment: Object, settings: HostNetwork, layout: Layout) -> None:
    # A second pod would not find its ports free, and Recreate would wait for ever for the pod on a dead server.
    strategy = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": "100%"}}
    deployment["spec"] |= {"replicas": len(layout.addresses), "strategy": strategy}
    deployment["spec"]["template"]["metadata"].pop("annotations", None)  # they advertise the metrics port
    pod = pod_of(deployment)
    pod |= _on_servers(settings)
    apart = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": name}}}
    pod["affinity"]["podAntiAffinity"] = {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}


def _rewire(name: str, container: Object, layout: Layout, *, events: bool) -> None:
    def local(component: str, purpose: int) -> str:
        return endpoint(LOOPBACK, _port(component, purpose))

    def shared(purpose: int) -> str:
        if layout.addresses == [LOOPBACK]:
            return local(name, purpose)
        return f"{'[$(NODE_IP)]' if ':' in layout.addresses[0] else '$(NODE_IP)'}:{_port(name, purpose)}"

    ports = {"http-prom": _METRICS, "healthz": _HEALTH}
    flags: dict[str, str | None] = {"metrics-addr": local(name, _METRICS), "health-addr": local(name, _HEALTH)}
    if name == NOTIFICATION:
        ports |= {"http": _SERVICE, "http-webhook": _RECEIVER}
        flags |= {"events-addr": shared(_SERVICE), "receiverAddr": shared(_RECEIVER)}
    elif events:
        flags["events-addr"] = f"http://{local(NOTIFICATION, _PROXY)}/"
    if name == SOURCE:
        ports["http"] = _SERVICE
        flags |= {"storage-addr": shared(_SERVICE), "storage-adv-addr": local(SOURCE, _PROXY)}
    set_flags(container, {**flags, "enable-leader-election": "true"})
    container["ports"] = [
        {"name": label, "containerPort": _port(name, purpose), "protocol": "TCP"} for label, purpose in ports.items()
    ]
    # The stock readiness probe asks for the storage port, which only the leader opens.
    for probe, path in (("livenessProbe", "/healthz"), ("readinessProbe", "/readyz")):
        container[probe] = {"httpGet": {"host": LOOPBACK, "port": "healthz", "path": path}}
    container["env"] += [
        {"name": "NODE_IP", **_NODE_ADDRESS},
        {"name": "KUBERNETES_SERVICE_HOST", **({"value": layout.api_host} if layout.api_host else _NODE_ADDRESS)},
        {"name": "KUBERNETES_SERVICE_PORT", "value": str(layout.api_port)},
    ]
