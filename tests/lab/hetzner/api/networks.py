"""Private networks, their subnets and their routes."""

from ipaddress import IPv4Address, IPv4Network

from tests.lab.hetzner.api import attachments
from tests.lab.hetzner.api.common import Effect, action, basics, change_protection, collection, named
from tests.lab.hetzner.api.routing import Call, route
from tests.lab.hetzner.errors import ApiError, Json, invalid, not_found, over_limit
from tests.lab.hetzner.project import Project
from tests.lab.hetzner.resources import LoadBalancer, Network, Server

_PRIVATE_RANGES = [IPv4Network(each) for each in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")]
_SUBNETS_PER_NETWORK = 50
_ROUTES_PER_NETWORK = 100


def view(project: Project, network: Network) -> Json:
    members = [member for member, _ in project.members(network)]
    return basics(network) | {
        "ip_range": str(network.ip_range),
        "subnets": list(network.subnets.values()),
        "routes": network.routes,
        "servers": [member.id for member in members if isinstance(member, Server)],
        "load_balancers": [member.id for member in members if isinstance(member, LoadBalancer)],
        "protection": {"delete": network.protected},
        "expose_routes_to_vswitch": False,
    }


collection(Network, view)
action(Network, "change_protection")(change_protection)


def _range(text: str, longest_prefix: int) -> IPv4Network:
    try:
        parsed = IPv4Network(text)
    except ValueError as error:
        raise invalid("ip_range", str(error)) from error
    if parsed.prefixlen > longest_prefix:
        raise invalid("ip_range", f"must be /{longest_prefix} or larger")
    return parsed


def _new_subnet(project: Project, network: Network, wanted: Json) -> dict[IPv4Network, Json]:
    ip_range, zone = _range(wanted["ip_range"], 30), wanted["network_zone"]
    if not ip_range.subnet_of(network.ip_range):
        raise invalid("ip_range", "must lie within the network's range")
    if any(ip_range.overlaps(other) for other in network.subnets):
        raise invalid("ip_range", "overlaps another subnet")
    if all(zone != location["network_zone"] for location in project.catalog.locations):
        raise invalid("network_zone", "unknown network zone")
    if any(zone != other["network_zone"] for other in network.subnets.values()):
        raise invalid("network_zone", "all subnets of a network must be in one zone")
    if len(network.subnets) >= _SUBNETS_PER_NETWORK:
        raise over_limit("subnets")
    subnet = {"type": wanted["type"], "ip_range": str(ip_range), "network_zone": zone, "gateway": network.gateway}
    return {ip_range: subnet}


@route("POST", "/networks")
def create(call: Call) -> Json:
    network = Network(**named(call), ip_range=_range(call.body["ip_range"], 24), routes=call.body.get("routes", []))
    if not any(network.ip_range.subnet_of(private) for private in _PRIVATE_RANGES):
        raise invalid("ip_range", "must be a private range of RFC 1918")
    for subnet in call.body.get("subnets", []):
        network.subnets |= _new_subnet(call.project, network, subnet)
    return {"network": view(call.project, call.project.add(network))}


@route("DELETE", "/networks/{id}")
def delete(call: Call) -> None:
    network = call.project.get(Network, call.id)
    call.project.remove(network)
    for member, attachment in call.project.members(network):
        attachments.release(call.project, member, attachment)


@action(Network, "add_subnet")
def add_subnet(call: Call, network: Network) -> Effect:
    subnet = _new_subnet(call.project, network, call.body)
    return lambda: network.subnets.update(subnet)


@action(Network, "delete_subnet")
def delete_subnet(call: Call, network: Network) -> Effect:
    ip_range = _range(call.body["ip_range"], 30)
    if ip_range not in network.subnets:
        raise not_found("subnet")
    if any(IPv4Address(attachment.ip) in ip_range for _, attachment in call.project.members(network)):
        # The provider looks for these words, and then retries for about 45 minutes.
        raise ApiError(422, "service_error", "cannot remove subnet because network has attached resources")
    return lambda: network.subnets.pop(ip_range)


@action(Network, "add_route")
def add_route(call: Call, network: Network) -> Effect:
    if len(network.routes) >= _ROUTES_PER_NETWORK:
        raise over_limit("routes")
    return lambda: network.routes.append(call.body)


@action(Network, "delete_route")
def delete_route(call: Call, network: Network) -> Effect:
    if call.body not in network.routes:
        raise not_found("route")
    return lambda: network.routes.remove(call.body)
