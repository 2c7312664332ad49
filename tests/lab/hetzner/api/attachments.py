"""Giving servers and load balancers an address in a network."""

from ipaddress import IPv4Address, IPv4Network

from tests.lab.hetzner.api.common import Effect, action, idle
from tests.lab.hetzner.api.routing import Call, route
from tests.lab.hetzner.errors import ApiError, Json, not_found, over_limit
from tests.lab.hetzner.project import Project
from tests.lab.hetzner.resources import Addressed, Attachment, LoadBalancer, Network, Server

_MEMBERS_PER_NETWORK = 100


def new_attachment(project: Project, member: Addressed, wanted: Json) -> Attachment:
    network = project.get(Network, wanted["network"])
    if any(each.network is network for each in member.attachments):
        raise ApiError(422, f"{member.kind}_already_attached", f"{member.kind} is already attached to the network")
    if any(each.network.ip_range.overlaps(network.ip_range) for each in member.attachments):
        raise ApiError(422, "networks_overlap", "the network overlaps one that is already attached")
    members = project.members(network)
    if len(members) >= _MEMBERS_PER_NETWORK:
        raise over_limit("network_members")

    zone = project.catalog.location(member.location)["network_zone"]
    within = IPv4Network(wanted.get("ip_range") or network.ip_range)
    subnets = [
        each for each, subnet in network.subnets.items() if subnet["network_zone"] == zone and each.subnet_of(within)
    ]
    taken = {network.gateway, *(ip for _, each in members for ip in (each.ip, *each.alias_ips))}
    if ip := wanted.get("ip"):
        if ip in taken or not any(subnet[0] < IPv4Address(ip) < subnet[-1] for subnet in subnets):
            raise ApiError(422, "ip_not_available", "the provided network IP is not available")
    else:
        ip = next((str(each) for subnet in subnets for each in subnet.hosts() if str(each) not in taken), None)
        if ip is None:
            raise ApiError(422, "no_subnet_available", f"no subnet or IP is available in {zone}")
    mac_address = "86:00:" + next(project.ids).to_bytes(4).hex(":")
    return Attachment(network=network, ip=ip, mac_address=mac_address, alias_ips=wanted.get("alias_ips") or [])


def attachment_to(member: Addressed, network_id: int) -> Attachment:
    for attachment in member.attachments:
        if attachment.network.id == network_id:
            return attachment
    raise not_found("network attachment")


def release(project: Project, member: Addressed, attachment: Attachment) -> None:
    member.attachments.remove(attachment)
    if isinstance(member, Server):
        project.machines.detach(member, attachment)


def _routes(kind: type[Addressed]) -> None:
    @route("POST", f"/{kind.kind}s/{{id}}/actions/attach_to_network")
    def attach(call: Call) -> Json:
        member = idle(call, kind)
        attachment = new_attachment(call.project, member, call.body)
        member.attachments.append(attachment)  # At once, or the next request would get the same address.

        def plug_in() -> None:
            if isinstance(member, Server):
                call.project.machines.attach(member, attachment)

        def give_up() -> None:
            member.attachments.remove(attachment)

        return {"action": call.project.actions.start("attach_to_network", member, plug_in, give_up)}

    @action(kind, "detach_from_network")
    def detach(call: Call, member: Addressed) -> Effect:
        attachment = attachment_to(member, call.body["network"])
        return lambda: release(call.project, member, attachment)


_routes(Server)
_routes(LoadBalancer)
