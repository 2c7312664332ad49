"""Creating, reading and deleting servers."""

import re
import secrets

from tests.lab.hetzner.api import firewalls, placement_groups
from tests.lab.hetzner.api.attachments import new_attachment
from tests.lab.hetzner.api.common import basics, collection, named
from tests.lab.hetzner.api.routing import Call, route
from tests.lab.hetzner.catalog import INCLUDED_TRAFFIC, pick
from tests.lab.hetzner.errors import ApiError, Json, invalid, over_limit
from tests.lab.hetzner.labels import HOSTNAME
from tests.lab.hetzner.project import Project
from tests.lab.hetzner.resources import Firewall, LoadBalancer, Server, SshKey, Volume, now

_USER_DATA_BYTES = 32 * 1024


def view(project: Project, server: Server) -> Json:
    ipv4 = {"id": 2 * server.id, "ip": server.public_ip, "blocked": False, "dns_ptr": f"{server.id}.example"}
    ipv6 = {"id": 2 * server.id + 1, "ip": f"{server.public_ipv6}/64", "blocked": False, "dns_ptr": []}
    return basics(server) | {
        "status": server.status,
        "public_net": {
            "ipv4": ipv4 if server.public_ip else None,
            "ipv6": ipv6 if server.public_ipv6 else None,
            "floating_ips": [],
            "firewalls": [{"id": firewall.id, "status": "applied"} for firewall in project.firewalls_of(server)],
        },
        "private_net": [
            {"network": each.network.id, "ip": each.ip, "alias_ips": each.alias_ips, "mac_address": each.mac_address}
            for each in server.attachments
        ],
        "server_type": project.catalog.server_type(server.server_type),
        "location": project.catalog.location(server.location),
        "image": server.image,
        "primary_disk_size": server.disk_size,
        "placement_group": server.placement_group and placement_groups.view(project, server.placement_group),
        "protection": {"delete": server.protected, "rebuild": server.protected},
        "locked": bool(project.actions.running_on(server)),
        "volumes": [volume.id for volume in project.all(Volume) if volume.server is server],
        "rescue_enabled": False,
        "included_traffic": INCLUDED_TRAFFIC,
        "backup_window": "22-02" if server.has_backups else None,
        **dict.fromkeys(("iso", "outgoing_traffic", "ingoing_traffic")),
    }


collection(Server, view)


def check_on_sale(server_type: Json, location: str) -> None:
    offer = pick(server_type["locations"], location, "location")
    if offer["deprecation"] and offer["deprecation"]["unavailable_after"] <= now():
        raise ApiError(422, "invalid_server_type", f"server type {server_type['name']} is deprecated in {location}")
    if not offer["available"]:
        raise ApiError(412, "resource_unavailable", f"server type {server_type['name']} is unavailable in {location}")


def power_on(project: Project, server: Server) -> None:
    if server.status != "running":
        project.machines.power_on(server)
        server.status = "running"


def _ordered(call: Call) -> Server:
    project, body = call.project, call.body
    if not re.fullmatch(HOSTNAME, body["name"]):
        raise invalid("name", "must be a valid hostname")
    if len(body.get("user_data", "").encode()) > _USER_DATA_BYTES:
        raise invalid("user_data", "is longer than 32 KiB")
    server_type = project.catalog.server_type(body["server_type"])
    location = project.catalog.location(body.get("location") or server_type["locations"][0]["name"])["name"]
    check_on_sale(server_type, location)
    public = body.get("public_net", {})
    if public.get("ipv4") or public.get("ipv6") or body.get("volumes"):
        raise NotImplementedError("primary IPs and volumes given at a server's creation are not simulated")
    ipv4, ipv6 = project.free_public_addresses()
    group = body.get("placement_group")
    server = Server(
        **named(call),
        location=location,
        server_type=server_type["name"],
        disk_size=server_type["disk"],
        image=project.catalog.image(body["image"], server_type["architecture"]),
        public_ip=ipv4 if public.get("enable_ipv4", True) else None,
        public_ipv6=ipv6 if public.get("enable_ipv6", True) else None,
        user_data=body.get("user_data", ""),
        authorized_keys=[project.get(SshKey, key).public_key for key in body.get("ssh_keys", [])],
        placement_group=placement_groups.with_room(project, group) if group else None,
    )
    for network in body.get("networks", []):
        server.attachments.append(new_attachment(project, server, {"network": network}))
    return server


@route("POST", "/servers")
def create(call: Call) -> Json:
    project = call.project
    server = _ordered(call)
    guards = [project.get(Firewall, each["firewall"]) for each in call.body.get("firewalls", [])]
    if len(guards) > firewalls.FIREWALLS_PER_SERVER:
        raise over_limit("firewalls_per_server")
    project.add(server)
    for firewall in guards:
        firewall.server_ids.append(server.id)
    project.enforce_firewalls()

    def build() -> None:
        project.machines.create(server)
        server.status = "off"
        for attachment in server.attachments:
            project.machines.attach(server, attachment)

    shown = view(project, server)
    action = project.actions.start("create_server", server, build, lambda: remove(project, server))
    next_actions = []
    if call.body.get("start_after_create", True) and action["status"] != "error":
        next_actions.append(project.actions.start("start_server", server, lambda: power_on(project, server)))
    root_password = None if server.authorized_keys else secrets.token_urlsafe()
    return {"server": shown, "action": action, "next_actions": next_actions, "root_password": root_password}


def remove(project: Project, server: Server) -> None:
    project.remove(server)
    if server.status != "initializing":
        project.machines.delete(server)
    for firewall in project.all(Firewall):
        firewalls.forget(firewall, server.id)
    for volume in project.all(Volume):
        if volume.server is server:
            volume.server = None
    for balancer in project.all(LoadBalancer):
        balancer.targets = [each for each in balancer.targets if each.get("server", {}).get("id") != server.id]
    project.enforce_firewalls()


@route("DELETE", "/servers/{id}")
def delete(call: Call) -> Json:
    server = call.project.get(Server, call.id)
    remove(call.project, server)
    return {"action": call.project.actions.start("delete_server", server)}
