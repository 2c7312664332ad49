"""The servers' places in private networks, and reasons why ours cannot be what was asked for."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from ipaddress import IPv4Network
from typing import Any

from cdktf_k3s.runtime.hetzner.api import Api, Json
from cdktf_k3s.runtime.hetzner.recorded import Recorded
from cdktf_k3s.spec.hetzner.network import overlapping
from cdktf_k3s.spec.hetzner.order import Order

_FIXED = "That would readdress every server and break etcd. Change it back, or restore a backup into a new cluster."


def attachments(server: Json | None, recorded: Recorded) -> list[Json]:
    """Those that a server has, and always one to our subnet, which has no `network_id`."""
    network_id = int(recorded.attributes("subnet").get("network_id", 0))
    found = {
        each["network"]: {"network_id": each["network"], "ip": each["ip"], "alias_ips": each["alias_ips"]}
        for each in (server["private_net"] if server else ())
    }
    if ours := found.pop(network_id, None):
        ours["ip"] = None  # or Terraform's -replace would ask for it again while this server holds it
    else:
        # etcd knows a member by its address, so one that was unplugged gets the same one back.
        ours = {"ip": server and recorded.private_ip(server["id"]), "alias_ips": []}
    return [ours | {"network_id": None}, *found.values()]


def range_clashes(ours: str, cluster_ranges: Mapping[str, str]) -> Iterator[str]:
    for name, cidrs in cluster_ranges.items():
        for cidr in overlapping(ours, [cidrs]):
            yield f"network: {ours} overlaps k3s's {name}, {cidr}. Move one of them."


def changed_network(order: Order, zone: str, recorded: Recorded) -> Iterator[str]:
    subnet = recorded.attributes("subnet")
    if not subnet:
        return
    settings = {
        "network.ip_range": (recorded.attributes("network").get("ip_range", ""), order.ip_range),
        "network.subnet": (subnet["ip_range"], order.subnet),
        "The locations' network zone": (subnet["network_zone"], zone or subnet["network_zone"]),
    }
    for name, (before, now) in settings.items():
        if before != now:
            yield f"{name} cannot change from {before or 'an existing network'} to {now or 'an existing one'}. {_FIXED}"
            return


def probe_existing(document: Mapping[str, Any]) -> dict[str, str]:
    """Apart from the preflight, because the id may be that of a network that the same deploy makes."""
    return {"refusal": "\n".join(_about_existing(document))}


def _about_existing(document: Mapping[str, Any]) -> Iterator[str]:
    order, recorded, id = Order.from_terraform(document["order"]), Recorded(document["addresses"]), str(document["id"])
    ours = recorded.attributes("subnet")
    if ours and str(ours["network_id"]) != id and recorded.instances("servers"):
        yield f"network.id cannot change from {ours['network_id']} to {id}. {_FIXED}"
        return
    network = Api(order.token).find("network", id)
    if network is None:
        yield f"network.id: the Hetzner project has no network {id}."
        return
    whole = network["ip_range"]
    yield from range_clashes(whole, document["cluster_ranges"])
    if not IPv4Network(order.subnet).subnet_of(IPv4Network(whole)):
        yield f"network.subnet: {order.subnet} must lie within the network's range, {whole}."
    others = [subnet for subnet in network["subnets"] if subnet["ip_range"] != ours.get("ip_range")]
    for taken in overlapping(order.subnet, (subnet["ip_range"] for subnet in others)):
        yield f"network.subnet: {order.subnet} overlaps the network's subnet {taken}. Choose a free range."
    if zones := {subnet["network_zone"] for subnet in others} - {document["zone"]}:
        yield f"network.id: that network is in {min(zones)}, but the locations are in {document['zone']}."
