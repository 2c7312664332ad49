"""Volumes. They exist in the API only: no disk appears in a host."""

from tests.lab.hetzner.api.common import Effect, action, basics, change_protection, collection, named, setting
from tests.lab.hetzner.api.routing import Call, route
from tests.lab.hetzner.errors import ApiError, Json, invalid, over_limit
from tests.lab.hetzner.project import Project
from tests.lab.hetzner.resources import Server, Volume

_VOLUMES_PER_SERVER = 16
_SMALLEST_GB = 10


def view(project: Project, volume: Volume) -> Json:
    return basics(volume) | {
        "server": volume.server and volume.server.id,
        "location": project.catalog.location(volume.location),
        "size": volume.size,
        "linux_device": f"/dev/disk/by-id/scsi-0HC_Volume_{volume.id}",
        "protection": {"delete": volume.protected},
        "status": "available",
        "format": volume.format,
    }


collection(Volume, view)
action(Volume, "change_protection")(change_protection)


def _with_room(call: Call) -> Server:
    server = call.project.get(Server, call.body["server"])
    if sum(volume.server is server for volume in call.project.all(Volume)) >= _VOLUMES_PER_SERVER:
        raise over_limit("volumes_per_server")
    return server


@route("POST", "/volumes")
def create(call: Call) -> Json:
    if call.body["size"] < _SMALLEST_GB:
        raise invalid("size", f"must be at least {_SMALLEST_GB}")
    server = _with_room(call) if call.body.get("server") else None
    location = server.location if server else call.project.catalog.location(call.body["location"])["name"]
    volume = Volume(**named(call), size=call.body["size"], location=location, server=server)
    volume.format = call.body.get("format")
    call.project.add(volume)
    started = call.project.actions.start("create_volume", volume)
    return {"volume": view(call.project, volume), "action": started, "next_actions": []}


@route("DELETE", "/volumes/{id}")
def delete(call: Call) -> None:
    volume = call.project.get(Volume, call.id)
    if volume.server:
        raise ApiError(422, "service_error", "volume is still attached to a server")
    call.project.remove(volume)


@action(Volume, "attach")
def attach(call: Call, volume: Volume) -> Effect:
    server = _with_room(call)
    if volume.server or server.location != volume.location:
        raise invalid("server", "the volume must be detached, and in the server's location")
    return setting(volume, "server", server)


@action(Volume, "detach")
def detach(call: Call, volume: Volume) -> Effect:
    return setting(volume, "server", None)
