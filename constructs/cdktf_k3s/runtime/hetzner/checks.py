"""Reasons why Hetzner could not deliver an order. Each names the setting to change."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from ipaddress import IPv4Network

from cdktf_k3s.runtime.hetzner.catalog import Catalog, why_not_on_sale
from cdktf_k3s.runtime.hetzner.layout import Slot
from cdktf_k3s.spec.hetzner.order import Order
from cdktf_k3s.spec.hetzner.pools import NETWORK_MEMBERS
from cdktf_k3s.spec.model import hint


def pool_path(order: Order, name: str) -> str:
    return f"{order.pools[name].role}_pools.{name}"


def to_buy(order: Order, slots: Sequence[Slot], name: str) -> list[Slot]:
    """The pool's servers that have to be made or resized."""
    wanted = order.pools[name].server_type
    return [s for s in slots if s.pool == name and not (s.server and s.server["server_type"]["name"] == wanted)]


def locations(order: Order) -> dict[str, list[str]]:
    """By the path of the setting that names them."""
    pools = {f"{pool_path(order, name)}.locations": pool.locations for name, pool in order.pools.items()}
    return pools | {f"{key}.location": [each.location] for key, each in order.load_balancers.items() if each.location}


def unknown_names(order: Order, slots: Sequence[Slot], catalog: Catalog) -> Iterator[str]:
    for path, places in locations(order).items():
        for place in sorted(set(places) - catalog.zones.keys()):
            yield f"{path}: Hetzner has no location {place}; it has {', '.join(catalog.zones)}."
    for name, pool in order.pools.items():
        if pool.server_type not in catalog.server_types and (to_buy(order, slots, name) or not pool.count):
            advice = hint(pool.server_type, sorted(catalog.server_types)).replace("the keys here are", "it has")
            yield f"{pool_path(order, name)}.server_type: Hetzner has no type {pool.server_type}; {advice}"
    for key, balancer in order.load_balancers.items():
        if balancer.type not in catalog.balancer_types:
            yield f"{key}.type: Hetzner has no type {balancer.type}; it has {', '.join(catalog.balancer_types)}."


def several_zones(order: Order, catalog: Catalog) -> Iterator[str]:
    places = {place for each in locations(order).values() for place in each if place in catalog.zones}
    if len({catalog.zones[place] for place in places}) > 1:
        listed = ", ".join(f"{place} is in {catalog.zones[place]}" for place in sorted(places))
        yield f"locations: a private network stays within one network zone, but {listed}. Keep to one zone."


def unavailable(order: Order, slots: Sequence[Slot], catalog: Catalog) -> Iterator[str]:
    """Servers that exist are never a reason: a type may retire or sell out under a running cluster."""
    for name, pool in order.pools.items():
        wanted, needed = catalog.server_types.get(pool.server_type), to_buy(order, slots, name)
        if wanted is None or (pool.count and not needed):
            continue
        for place in sorted(catalog.zones.keys() & set(pool.locations)):
            reason = why_not_on_sale(wanted, place)
            if reason == "not sold" or (reason and any(slot.location == place for slot in needed)):
                advice = catalog.alternatives(wanted, place)
                yield f"{pool_path(order, name)}: {pool.server_type} is {reason} in {place}. {advice}"


def unusable_image(order: Order, name: str, catalog: Catalog) -> Iterator[str]:
    pool = order.pools[name]
    if (server_type := catalog.server_types.get(pool.server_type)) is None:
        return
    path, architecture = f"{pool_path(order, name)}.image", server_type["architecture"]
    image = catalog.image(pool.image, architecture)
    if image is None or image["os_flavor"] not in ("ubuntu", "debian", "unknown"):
        known = sorted(each for each in catalog.images(architecture) if each.startswith(("ubuntu", "debian")))
        yield f"{path}: Hetzner has no Ubuntu or Debian {pool.image} for {architecture}; it has {', '.join(known)}."
    elif image["disk_size"] > server_type["disk"]:
        yield f"{path}: needs a disk of {image['disk_size']} GB, and {pool.server_type} has {server_type['disk']}."


def overcrowding(order: Order, slots: Sequence[Slot], present: int) -> Iterator[str]:
    new = sum(slot.server is None for slot in slots)
    balancers = order.has_ingress_balancer + ("api_load_balancer" in order.load_balancers)
    needed = present + new + balancers
    addresses = IPv4Network(order.subnet).num_addresses - 3
    if new and needed > min(NETWORK_MEMBERS, addresses):
        limit = f"network.subnet {order.subnet} has room for {max(addresses, 0)}"
        limit = limit if addresses < NETWORK_MEMBERS else f"a Hetzner network holds {NETWORK_MEMBERS}"
        advice = (
            " New servers join before old ones leave, so change fewer at a time." if present + new > len(slots) else ""
        )
        yield f"This needs {needed} servers and load balancers at once, but {limit}.{advice}"
