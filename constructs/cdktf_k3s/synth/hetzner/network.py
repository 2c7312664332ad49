"""The private network, the firewall, and the API's load balancer."""

from __future__ import annotations

from cdktf_k3s.spec.hetzner.firewall import firewall_rules
from cdktf_k3s.spec.hetzner.names import CLUSTER_LABEL, ROLE_LABEL
from cdktf_k3s.spec.hetzner.network import FirewallRule
from cdktf_k3s.spec.hetzner.services import ApiLoadBalancer
from cdktf_k3s.synth.blocks import attribute, local
from cdktf_k3s.synth.expressions import Expr
from cdktf_k3s.synth.hetzner import resources
from cdktf_k3s.synth.hetzner.project import Project

API_PORT = 6443


def private_network(project: Project) -> tuple[resources.Network | None, resources.Subnet]:
    """No network is made when the user brings one."""
    scope, spec, zone = project.scope, project.spec, project.planned("zone")
    if spec.network.id:
        network, network_id = None, local(scope, "network_id", spec.network.id)
        probe = project.probe("existing_network", "hetzner.network:probe_existing", id=network_id, zone=zone)
        depends_on = [*project.accepted, project.gate("network_accepted", probe)]
    else:
        network = resources.Network(
            scope,
            "network",
            project.provider,
            {"name": project.name_for("network"), "labels": project.labels, "ip_range": project.planned("ip_range")},
            depends_on=project.accepted,
        )
        network_id, depends_on = attribute(network, "id"), []
    subnet = resources.Subnet(
        scope,
        "subnet",
        project.provider,
        {"network_id": network_id, "type": "cloud", "network_zone": zone, "ip_range": project.planned("subnet")},
        depends_on=depends_on,
    )
    return network, subnet


def firewall(project: Project) -> resources.Firewall:
    rules = [_rule(rule) for rule in firewall_rules(project.spec)]
    return resources.Firewall(
        project.scope,
        "firewall",
        project.provider,
        {"name": project.name_for("firewall"), "labels": project.labels, "rule": rules},
        depends_on=project.accepted,
    )


def _rule(rule: FirewallRule) -> resources.Rule:
    block: resources.Rule = {"direction": rule.direction, "protocol": rule.protocol}
    block["source_ips" if rule.direction == "in" else "destination_ips"] = rule.cidrs
    if rule.port:
        block["port"] = rule.port
    if rule.description:
        block["description"] = rule.description
    return block


def api_load_balancer(project: Project, wanted: ApiLoadBalancer, subnet: resources.Subnet) -> list[Expr]:
    """Returns its addresses, the one for clients first."""
    scope, provider, name = project.scope, project.provider, project.spec.name
    balancer = resources.LoadBalancer(
        scope,
        "api",
        provider,
        {
            "name": project.name_for("api", '"-api"'),
            "labels": project.labels,
            "load_balancer_type": wanted.type,
            "location": wanted.location or project.planned("balancer_location"),
            "algorithm": [{"type": wanted.algorithm}],
        },
        ignore_changes=["location"],  # a new one would have another address
        depends_on=project.accepted,
    )
    id = attribute(balancer, "id")
    attachment = resources.LoadBalancerNetwork(
        scope,
        "api_network",
        provider,
        {"load_balancer_id": id, "subnet_id": attribute(subnet, "id"), "enable_public_interface": wanted.public},
    )
    # After the attachment, which is what closes the public side.
    service = resources.LoadBalancerService(
        scope,
        "api_service",
        provider,
        {"load_balancer_id": id, "protocol": "tcp", "listen_port": API_PORT, "destination_port": API_PORT},
        depends_on=[attachment],
    )
    selector = f"{CLUSTER_LABEL}={name},{ROLE_LABEL}=server"
    resources.LoadBalancerTarget(
        scope,
        "api_target",
        provider,
        {"load_balancer_id": id, "type": "label_selector", "label_selector": selector, "use_private_ip": True},
        depends_on=[service],
    )
    return [*([attribute(balancer, "ipv4")] if wanted.public else []), attribute(attachment, "ip")]
