"""What Hetzner sells, where, and at what price."""

from __future__ import annotations

from datetime import UTC, datetime
from decimal import Decimal
from functools import cached_property

from cdktf_k3s.runtime.hetzner.api import Api, Json


def is_retired(product: Json) -> bool:
    ending = product.get("deprecation")
    return ending is not None and datetime.fromisoformat(ending["unavailable_after"]) <= datetime.now(UTC)


def monthly_price(product: Json, location: str) -> Decimal | None:
    """Without VAT."""
    prices = (Decimal(price["price_monthly"]["net"]) for price in product["prices"] if price["location"] == location)
    return next(prices, None)


def why_not_on_sale(server_type: Json, location: str) -> str | None:
    offer = next((offer for offer in server_type["locations"] if offer["name"] == location), None)
    if offer is None:
        return "not sold"
    if is_retired(offer):
        return "retired"
    return None if offer["available"] else "sold out"


class Catalog:
    """Each part is fetched once, when it is first needed."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._images: dict[str, list[Json]] = {}

    @cached_property
    def server_types(self) -> dict[str, Json]:
        return {entry["name"]: entry for entry in self._api.all("server_type")}

    @cached_property
    def zones(self) -> dict[str, str]:
        """The network zone of each location."""
        return {entry["name"]: entry["network_zone"] for entry in self._api.all("location")}

    @cached_property
    def pricing(self) -> Json:
        pricing: Json = self._api.request("GET", "/pricing")["pricing"]
        return pricing

    @property
    def balancer_types(self) -> dict[str, Json]:
        return {entry["name"]: entry for entry in self.pricing["load_balancer_types"]}

    def images(self, architecture: str) -> dict[str, Json]:
        """Those that have a name and can be ordered. A snapshot has only an id."""
        if architecture not in self._images:
            found = self._api.all("image", architecture=architecture, type=["system", "app"], include_deprecated="true")
            self._images[architecture] = found
        return {image["name"]: image for image in self._images[architecture] if not is_retired(image)}

    def image(self, name_or_id: str, architecture: str) -> Json | None:
        image = (
            self._api.find("image", name_or_id) if name_or_id.isdigit() else self.images(architecture).get(name_or_id)
        )
        return image if image and image["architecture"] == architecture else None

    def alternatives(self, wanted: Json, location: str) -> str:
        """The cheapest types in stock there that are no smaller, and where else in the zone this one is."""
        prices = {
            name: price
            for name, other in self.server_types.items()
            if other["cores"] >= wanted["cores"]
            and other["memory"] >= wanted["memory"]
            and not why_not_on_sale(other, location)
            and (price := monthly_price(other, location)) is not None
        }
        types = [
            f"{name} ({self.server_types[name]['architecture']}, {prices[name]:.2f} {self.pricing['currency']} a month)"
            for name in sorted(prices, key=prices.__getitem__)[:3]
        ]
        near = [name for name, zone in self.zones.items() if zone == self.zones[location]]
        elsewhere = [name for name in near if not why_not_on_sale(wanted, name)]
        advice = [f"In stock there: {', '.join(types)}."] if types else []
        advice += [f"{wanted['name']} is in stock in {', '.join(elsewhere)}."] if elsewhere else []
        return " ".join(advice) or "Nothing as large is in stock there."
