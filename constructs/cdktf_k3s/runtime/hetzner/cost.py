"""What a cluster costs, at Hetzner's prices of the day."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from cdktf_k3s.runtime.errors import Refusal
from cdktf_k3s.runtime.hetzner import checks
from cdktf_k3s.runtime.hetzner.api import Api, Json
from cdktf_k3s.runtime.hetzner.catalog import Catalog, monthly_price
from cdktf_k3s.runtime.hetzner.layout import Existing, Slot, balancer_location, lay_out
from cdktf_k3s.spec.hetzner.names import POOL_LABEL, ROLE_LABEL
from cdktf_k3s.spec.hetzner.order import Order


@dataclass(frozen=True)
class Line:
    name: str
    count: int
    product: str
    amount: Decimal | None
    """None if Hetzner no longer lists a price."""


@dataclass(frozen=True)
class Cost:
    """For a month, without VAT. Volumes, traffic and the load balancers of the user's own Services come on top."""

    currency: str
    pools: list[Line]
    """Each server is counted with its IPv4 address."""
    load_balancers: list[Line]

    @property
    def total(self) -> Decimal:
        return sum((line.amount for line in (*self.pools, *self.load_balancers) if line.amount), Decimal(0))

    def as_json(self) -> Json:
        def amounts(lines: list[Line]) -> Json:
            return {line.name: "unknown" if line.amount is None else f"{line.amount:.2f}" for line in lines}

        parts = {"pools": amounts(self.pools), "load_balancers": amounts(self.load_balancers)}
        return {"currency": self.currency, **parts, "total_without_vat": f"{self.total:.2f}"}


def monthly_cost(order: Order) -> Cost:
    """Of the cluster as configured, whether or not it exists. Needs the token, but no state."""
    api = Api(order.token)
    catalog = Catalog(api)
    existing = [
        Existing(f"{server['labels'].get(ROLE_LABEL)}-{server['labels'].get(POOL_LABEL)}-{id}", server)
        for id, server in api.of_cluster("server", order.name).items()
    ]
    slots = lay_out(order.pools, existing, catalog.server_types)
    if problems := list(checks.unknown_names(order, slots, catalog)):
        raise Refusal("\n".join(problems))
    return cost_of(order, slots, catalog)


def cost_of(order: Order, slots: Sequence[Slot], catalog: Catalog) -> Cost:
    ipv4 = next(entry for entry in catalog.pricing["primary_ips"] if entry["type"] == "ipv4")

    def price(slot: Slot) -> Decimal | None:
        # A retired type leaves the catalog, but a server of that type still describes it.
        listed = catalog.server_types.get(order.pools[slot.pool].server_type) or (slot.server or {}).get("server_type")
        rent = monthly_price(listed, slot.location) if listed else None
        return None if rent is None else rent + (monthly_price(ipv4, slot.location) or 0)

    pools = []
    for name, pool in order.pools.items():
        prices = [price(slot) for slot in slots if slot.pool == name]
        amount = None if None in prices else sum(filter(None, prices), Decimal(0))
        pools.append(Line(name, pool.count, pool.server_type, amount))

    billed = {"ingress": order.has_ingress_balancer and "load_balancer", "api": "api_load_balancer"}
    balancers = []
    for name, keyword in billed.items():
        if keyword and (balancer := order.load_balancers.get(keyword)):
            listed, location = catalog.balancer_types.get(balancer.type), balancer.location
            amount = monthly_price(listed, location or balancer_location(order.pools, slots)) if listed else None
            balancers.append(Line(name, 1, balancer.type, amount))
    return Cost(catalog.pricing["currency"], pools, balancers)
