"""One Hetzner project: its resources and how they relate."""

import threading
from itertools import count
from typing import TypeVar

from tests.lab.hetzner.actions import Actions
from tests.lab.hetzner.catalog import Catalog
from tests.lab.hetzner.errors import ApiError, Json, not_found, not_unique, over_limit
from tests.lab.hetzner.labels import Selector
from tests.lab.hetzner.machines import Machines
from tests.lab.hetzner.resources import Addressed, Attachment, Firewall, Network, PlacementGroup, Resource, Server

R = TypeVar("R", bound=Resource)


class Project:
    def __init__(self, machines: Machines) -> None:
        self.lock = threading.RLock()
        self.machines = machines
        self.catalog = Catalog()
        self.actions = Actions()
        self.resources: dict[int, Resource] = {}
        self.ids = count(100_000_001)

    def all(self, kind: type[R]) -> list[R]:
        return [resource for resource in self.resources.values() if isinstance(resource, kind)]

    def get(self, kind: type[R], name_or_id: str | int) -> R:
        for resource in self.all(kind):
            if str(name_or_id) in (str(resource.id), resource.name):
                return resource
        raise not_found(f"{kind.kind} '{name_or_id}'")

    def check_name_is_free(self, kind: type[Resource], name: str) -> None:
        if any(resource.name == name for resource in self.all(kind)):
            raise not_unique("name", f"{kind.kind} name is already used")

    def add(self, resource: R) -> R:
        self.check_name_is_free(type(resource), resource.name)
        resource.id = next(self.ids)
        self.resources[resource.id] = resource
        return resource

    def remove(self, resource: Resource) -> None:
        if resource.protected:
            raise ApiError(423, "protected", f"{resource.kind} deletion is protected")
        self.actions.abort(resource)
        del self.resources[resource.id]

    def settle(self) -> None:
        """Catch up with what time has done."""
        self.actions.settle()
        for server in self.all(Server):
            if server.status != "initializing":
                server.status = "running" if self.machines.is_running(server) else "off"

    def free_public_addresses(self) -> tuple[str, str]:
        """The lowest free pair, so that a deleted server's address goes to the next one."""
        taken = {ip for each in self.all(Addressed) for ip in (each.public_ip, each.public_ipv6)}
        for number, address in enumerate(list(self.machines.public_range.hosts())[9:], 10):
            pair = str(address), f"2001:db8:{number}::"
            if taken.isdisjoint(pair):
                return pair
        raise over_limit("primary_ips")

    def members(self, network: Network) -> list[tuple[Addressed, Attachment]]:
        return [
            (member, each) for member in self.all(Addressed) for each in member.attachments if each.network is network
        ]

    def placed_in(self, group: PlacementGroup) -> list[Server]:
        return [server for server in self.all(Server) if server.placement_group is group]

    def selected(self, selector: str) -> list[Server]:
        parsed = Selector(selector)
        return [server for server in self.all(Server) if parsed.matches(server.labels)]

    def firewalls_of(self, server: Server) -> list[Firewall]:
        return [
            firewall
            for firewall in self.all(Firewall)
            if server.id in firewall.server_ids or any(Selector(s).matches(server.labels) for s in firewall.selectors)
        ]

    def enforce_firewalls(self) -> None:
        rules: dict[str, list[Json]] = {}
        for server in self.all(Server):
            if server.public_ip and (firewalls := self.firewalls_of(server)):
                rules[server.public_ip] = [rule for firewall in firewalls for rule in firewall.rules]
        self.machines.filter(rules)
