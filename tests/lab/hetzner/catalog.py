"""What is on sale. Prices and sizes are plausible, not Hetzner's current ones."""

from decimal import Decimal
from itertools import product

from tests.lab.hetzner.errors import Json, invalid

LONG_AGO = "2024-01-01T00:00:00Z"
RETIRED = {"announced": "2025-10-16T00:00:00Z", "unavailable_after": "2026-01-01T00:00:00Z"}
INCLUDED_TRAFFIC = 20 * 2**40
_VAT_PERCENT = Decimal(19)

_LOCATIONS = {
    "fsn1": ("eu-central", "DE", "Falkenstein"),
    "nbg1": ("eu-central", "DE", "Nuremberg"),
    "hel1": ("eu-central", "FI", "Helsinki"),
    "ash": ("us-east", "US", "Ashburn, VA"),
    "hil": ("us-west", "US", "Hillsboro, OR"),
    "sin": ("ap-southeast", "SG", "Singapore"),
}
_EU = ("fsn1", "nbg1", "hel1")
_EVERYWHERE = tuple(_LOCATIONS)

# Cores, memory, disk, net euros a month, locations.
_SERVER_TYPES = {
    "cx23": (2, 4, 40, "5.49", _EU),
    "cx33": (4, 8, 80, "8.49", _EU),
    "cx43": (8, 16, 160, "15.99", _EU),
    "cx53": (16, 32, 320, "29.49", _EU),
    "cax11": (2, 4, 40, "5.99", _EU),
    "cax21": (4, 8, 80, "10.49", _EU),
    "cax31": (8, 16, 160, "20.99", _EU),
    "cax41": (16, 32, 320, "40.99", _EU),
    "cpx21": (3, 4, 80, "31.99", (*_EU, "ash", "hil")),
    "cpx22": (2, 4, 80, "19.49", (*_EU, "sin")),
    "cpx32": (4, 8, 160, "35.49", (*_EU, "sin")),
    "cpx42": (8, 16, 320, "69.49", (*_EU, "sin")),
    "ccx13": (2, 8, 80, "42.99", _EVERYWHERE),
    "ccx23": (4, 16, 160, "85.99", _EVERYWHERE),
    "ccx33": (8, 32, 240, "138.49", _EVERYWHERE),
}
# Services, targets, net euros a month.
_LOAD_BALANCER_TYPES = {"lb11": (5, 25, "7.49"), "lb21": (15, 75, "21.49"), "lb31": (30, 150, "42.99")}
_IMAGES = ("ubuntu-22.04", "ubuntu-24.04", "ubuntu-26.04", "debian-12", "debian-13")


class Catalog:
    def __init__(self) -> None:
        self.locations = [_location(number, name) for number, name in enumerate(_LOCATIONS, 1)]
        self.server_types = [_server_type(number, name) for number, name in enumerate(_SERVER_TYPES, 101)]
        self.load_balancer_types = [_balancer_type(number, name) for number, name in enumerate(_LOAD_BALANCER_TYPES, 1)]
        self.images = [_image(number, *each) for number, each in enumerate(product(_IMAGES, ("x86", "arm")), 201)]
        for location in _EU:
            self.change_offer("cpx21", location, available=False, deprecation=RETIRED)

    def location(self, name_or_id: str | int) -> Json:
        return pick(self.locations, name_or_id, "location")

    def server_type(self, name_or_id: str | int) -> Json:
        return pick(self.server_types, name_or_id, "server_type")

    def load_balancer_type(self, name_or_id: str | int) -> Json:
        return pick(self.load_balancer_types, name_or_id, "load_balancer_type")

    def image(self, name_or_id: str | int, architecture: str) -> Json:
        return pick([image for image in self.images if image["architecture"] == architecture], name_or_id, "image")

    def change_offer(self, server_type: str, location: str | None, **changes: object) -> None:
        offers = self.server_type(server_type)["locations"]
        for offer in [pick(offers, location, "location")] if location else offers:
            offer.update(changes)

    def pricing(self) -> Json:
        def listed(types: list[Json]) -> list[Json]:
            return [{key: each[key] for key in ("id", "name", "prices")} for each in types]

        return {
            "currency": "EUR",
            "vat_rate": f"{_VAT_PERCENT:.2f}",
            "primary_ips": [{"type": "ipv4", "prices": [_rent(place, "0.50") for place in _EVERYWHERE]}],
            "floating_ips": [],
            "floating_ip": {"price_monthly": _price(Decimal(3))},
            "image": {"price_per_gb_month": _price(Decimal("0.0143"))},
            "volume": {"price_per_gb_month": _price(Decimal("0.0572"))},
            "server_backup": {"percentage": "20.00"},
            "server_types": listed(self.server_types),
            "load_balancer_types": listed(self.load_balancer_types),
        }


def pick(entries: list[Json], name_or_id: str | int, field: str) -> Json:
    for entry in entries:
        if str(name_or_id) in (entry["name"], str(entry["id"])):
            return entry
    raise invalid(field, f"unknown or unsupported {field} '{name_or_id}'")


def _price(net: Decimal) -> Json:
    return {"net": f"{net:.10f}", "gross": f"{net * (1 + _VAT_PERCENT / 100):.16f}"}


def _rent(location: str, monthly: str) -> Json:
    net = Decimal(monthly)
    return {"location": location, "price_monthly": _price(net), "price_hourly": _price(round(net / 624, 4))}


def _prices(monthly: str, locations: tuple[str, ...]) -> list[Json]:
    traffic = {"included_traffic": INCLUDED_TRAFFIC, "price_per_tb_traffic": _price(Decimal(1))}
    return [_rent(location, monthly) | traffic for location in locations]


def _location(number: int, name: str) -> Json:
    zone, country, city = _LOCATIONS[name]
    place = {"country": country, "city": city, "latitude": 0.0, "longitude": 0.0}
    return {"id": number, "name": name, "description": city, "network_zone": zone, **place}


def _server_type(number: int, name: str) -> Json:
    cores, memory, disk, monthly, locations = _SERVER_TYPES[name]
    offer = {"deprecation": None, "recommended": False, "available": True}
    return {
        "id": number,
        "name": name,
        "description": name.upper(),
        "cores": cores,
        "memory": memory,
        "disk": disk,
        "deprecated": False,
        "deprecation": None,
        "storage_type": "local",
        "cpu_type": "dedicated" if name.startswith("ccx") else "shared",
        "architecture": "arm" if name.startswith("cax") else "x86",
        "prices": _prices(monthly, locations),
        "locations": [{"id": _EVERYWHERE.index(place) + 1, "name": place, **offer} for place in locations],
    }


def _balancer_type(number: int, name: str) -> Json:
    services, targets, monthly = _LOAD_BALANCER_TYPES[name]
    return {
        "id": number,
        "name": name,
        "description": name.upper(),
        "max_connections": 10_000,
        "max_services": services,
        "max_targets": targets,
        "max_assigned_certificates": 10,
        "deprecated": None,
        "deprecation": None,
        "prices": _prices(monthly, _EVERYWHERE),
    }


def _image(number: int, name: str, architecture: str) -> Json:
    flavor, version = name.split("-")
    return {
        "id": number,
        "name": name,
        "description": f"{flavor.title()} {version}",
        "type": "system",
        "status": "available",
        "architecture": architecture,
        "os_flavor": flavor,
        "os_version": version,
        "disk_size": 5,
        "created": LONG_AGO,
        "rapid_deploy": True,
        "protection": {"delete": False},
        "labels": {},
        **dict.fromkeys(("image_size", "created_from", "bound_to", "deprecated", "deprecation", "deleted")),
    }
