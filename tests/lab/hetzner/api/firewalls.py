"""Firewalls: their rules, and the servers they apply to."""

import re
from ipaddress import ip_network

from tests.lab.hetzner.api.common import Effect, basics, collection, named, setting
from tests.lab.hetzner.api.routing import Call, route
from tests.lab.hetzner.errors import ApiError, Json, invalid, over_limit
from tests.lab.hetzner.labels import Selector
from tests.lab.hetzner.project import Project
from tests.lab.hetzner.resources import Firewall, Server

FIREWALLS_PER_SERVER = 5
_RULES = 50
_EFFECTIVE_RULES = 500
_RANGES_PER_RULE = 100


def view(project: Project, firewall: Firewall) -> Json:
    def server(number: int) -> Json:
        return {"type": "server", "server": {"id": number}}

    by_label = [
        {
            "type": "label_selector",
            "label_selector": {"selector": selector},
            "applied_to_resources": [server(each.id) for each in project.selected(selector)],
        }
        for selector in firewall.selectors
    ]
    return basics(firewall) | {"rules": firewall.rules, "applied_to": [*map(server, firewall.server_ids), *by_label]}


collection(Firewall, view)


def _rule(wanted: Json) -> Json:
    direction, protocol, port = wanted["direction"], wanted["protocol"], wanted.get("port")
    if direction not in ("in", "out") or protocol not in ("tcp", "udp", "icmp", "esp", "gre"):
        raise invalid("rules", "unknown direction or protocol")
    if protocol in ("tcp", "udp"):
        _check_port(port or "")
    elif port:
        raise invalid("rules", "only tcp and udp rules have a port")
    if len(wanted.get("description") or "") > 255:
        raise invalid("rules", "description is too long")
    used, unused = ("source_ips", "destination_ips") if direction == "in" else ("destination_ips", "source_ips")
    if wanted.get(unused) or not 0 < len(wanted.get(used) or []) <= _RANGES_PER_RULE:
        raise invalid("rules", f"direction {direction} takes 1 to {_RANGES_PER_RULE} {used} and no {unused}")
    if not all("/" in each for each in wanted[used]):
        raise invalid("rules", f"{used} must be in CIDR notation")
    try:
        ranges = [str(ip_network(each)) for each in wanted[used]]
    except ValueError as error:
        raise invalid("rules", str(error)) from error
    rule = {"direction": direction, "protocol": protocol, "port": port, "description": wanted.get("description")}
    return rule | {used: ranges, unused: []}


def _check_port(port: str) -> None:
    found = re.fullmatch(r"(\d+)(?:-(\d+))?", port)
    if port != "any" and not (found and 1 <= int(found[1]) <= int(found[2] or found[1]) <= 65535):
        raise invalid("rules", f"'{port}' is not a port or a range of ports")


def _rules(wanted: list[Json] | None) -> list[Json]:
    rules = [_rule(each) for each in wanted or []]
    if len(rules) > _RULES or sum(len(r["source_ips"] + r["destination_ips"]) for r in rules) > _EFFECTIVE_RULES:
        raise over_limit("firewall_rules")
    return rules


def _start(project: Project, command: str, firewall: Firewall, change: Effect) -> Json:
    def enforce() -> None:
        change()
        project.enforce_firewalls()

    return project.actions.start(command, firewall, enforce)


def _applying(project: Project, firewall: Firewall, target: Json) -> Effect:
    already = ApiError(422, "firewall_already_applied", "firewall is already applied to the resource")
    if target["type"] == "label_selector":
        selector = target["label_selector"]["selector"]
        Selector(selector)
        if selector in firewall.selectors:
            raise already
        return lambda: firewall.selectors.append(selector)
    server = project.get(Server, target["server"]["id"])
    if server.id in firewall.server_ids:
        raise already
    if not (server.public_ip or server.public_ipv6):
        raise ApiError(422, "private_net_only_server", "the server has no public interface")
    if len(project.firewalls_of(server)) >= FIREWALLS_PER_SERVER:
        raise over_limit("firewalls_per_server")
    return lambda: firewall.server_ids.append(server.id)


def _removing(firewall: Firewall, target: Json) -> Effect:
    if target["type"] == "server" and target["server"]["id"] in firewall.server_ids:
        return lambda: forget(firewall, target["server"]["id"])
    if target["type"] == "label_selector" and target["label_selector"]["selector"] in firewall.selectors:
        return lambda: firewall.selectors.remove(target["label_selector"]["selector"])
    raise ApiError(404, "firewall_resource_not_found", "firewall is not applied to the resource")


def forget(firewall: Firewall, server_id: int) -> None:
    firewall.server_ids = [each for each in firewall.server_ids if each != server_id]


@route("POST", "/firewalls")
def create(call: Call) -> Json:
    firewall = Firewall(**named(call), rules=_rules(call.body.get("rules")))
    changes = [_applying(call.project, firewall, target) for target in call.body.get("apply_to", [])]
    call.project.add(firewall)
    actions = [call.project.actions.start("set_rules", firewall)]
    actions += [_start(call.project, "apply_to_resources", firewall, change) for change in changes]
    return {"firewall": view(call.project, firewall), "actions": actions}


@route("DELETE", "/firewalls/{id}")
def delete(call: Call) -> None:
    firewall = call.project.get(Firewall, call.id)
    if firewall.server_ids or firewall.selectors:
        raise ApiError(422, "resource_in_use", "firewall is still applied to a resource")
    call.project.remove(firewall)


@route("POST", "/firewalls/{id}/actions/set_rules")
def set_rules(call: Call) -> Json:
    firewall = call.project.get(Firewall, call.id)
    change = setting(firewall, "rules", _rules(call.body["rules"]))
    return {"actions": [_start(call.project, "set_rules", firewall, change)]}


@route("POST", "/firewalls/{id}/actions/apply_to_resources")
def apply_to_resources(call: Call) -> Json:
    firewall = call.project.get(Firewall, call.id)
    changes = [_applying(call.project, firewall, target) for target in call.body["apply_to"]]
    return {"actions": [_start(call.project, "apply_to_resources", firewall, change) for change in changes]}


@route("POST", "/firewalls/{id}/actions/remove_from_resources")
def remove_from_resources(call: Call) -> Json:
    firewall = call.project.get(Firewall, call.id)
    changes = [_removing(firewall, target) for target in call.body["remove_from"]]
    return {"actions": [_start(call.project, "remove_from_resources", firewall, change) for change in changes]}
