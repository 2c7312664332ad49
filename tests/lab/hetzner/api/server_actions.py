"""What can be done to a server that exists."""

from tests.lab.hetzner.api import placement_groups
from tests.lab.hetzner.api.attachments import attachment_to
from tests.lab.hetzner.api.common import Effect, action, change_protection, setting
from tests.lab.hetzner.api.routing import Call
from tests.lab.hetzner.api.servers import check_on_sale, power_on
from tests.lab.hetzner.errors import ApiError, invalid
from tests.lab.hetzner.project import Project
from tests.lab.hetzner.resources import Server


def _check_stopped(server: Server) -> None:
    if server.status != "off":
        raise ApiError(422, "server_not_stopped", "the action requires a stopped server")


def _power_off(project: Project, server: Server) -> None:
    project.machines.power_off(server)
    server.status = "off"


@action(Server, "poweron")
def poweron(call: Call, server: Server) -> Effect:
    return lambda: power_on(call.project, server)


@action(Server, "poweroff")
def poweroff(call: Call, server: Server) -> Effect:
    return lambda: _power_off(call.project, server)


@action(Server, "shutdown")
def shutdown(call: Call, server: Server) -> Effect:
    return lambda: call.project.machines.shut_down(server)


@action(Server, "reset")
def reset(call: Call, server: Server) -> Effect:
    def cycle() -> None:
        _power_off(call.project, server)
        power_on(call.project, server)

    return cycle


@action(Server, "change_type")
def change_type(call: Call, server: Server) -> Effect:
    _check_stopped(server)
    wanted, upgrade_disk = call.project.catalog.server_type(call.body["server_type"]), call.body["upgrade_disk"]
    if wanted["architecture"] != server.image["architecture"] or wanted["disk"] < server.disk_size:
        raise ApiError(422, "invalid_server_type", "the server type does not fit the server")
    check_on_sale(wanted, server.location)

    def resize() -> None:
        server.server_type = wanted["name"]
        if upgrade_disk:
            server.disk_size = wanted["disk"]
        power_on(call.project, server)  # Hetzner starts it again, but not after a failure.

    return resize


@action(Server, "change_protection")
def protect(call: Call, server: Server) -> Effect:
    if call.body.get("delete") != call.body.get("rebuild"):
        raise invalid("rebuild", "delete and rebuild protection must have the same value")
    return change_protection(call, server)


@action(Server, "disable_backup")
def disable_backup(call: Call, server: Server) -> Effect:
    return setting(server, "has_backups", False)


@action(Server, "change_alias_ips")
def change_alias_ips(call: Call, server: Server) -> Effect:
    return setting(attachment_to(server, call.body["network"]), "alias_ips", call.body["alias_ips"])


@action(Server, "add_to_placement_group")
def add_to_placement_group(call: Call, server: Server) -> Effect:
    _check_stopped(server)
    if server.placement_group:
        raise ApiError(422, "already_in_placement_group", "the server is already part of a placement group")
    return setting(server, "placement_group", placement_groups.with_room(call.project, call.body["placement_group"]))


@action(Server, "remove_from_placement_group")
def remove_from_placement_group(call: Call, server: Server) -> Effect:
    return setting(server, "placement_group", None)
