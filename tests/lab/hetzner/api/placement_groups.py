"""Spread placement groups."""

from tests.lab.hetzner.api.common import basics, collection, named
from tests.lab.hetzner.api.routing import Call, route
from tests.lab.hetzner.errors import ApiError, Json, invalid, over_limit
from tests.lab.hetzner.project import Project
from tests.lab.hetzner.resources import PlacementGroup

_SERVERS_PER_GROUP = 10
_GROUPS_PER_PROJECT = 50


def view(project: Project, group: PlacementGroup) -> Json:
    return basics(group) | {"type": "spread", "servers": [server.id for server in project.placed_in(group)]}


collection(PlacementGroup, view)


def with_room(project: Project, group_id: int) -> PlacementGroup:
    group = project.get(PlacementGroup, group_id)
    if len(project.placed_in(group)) >= _SERVERS_PER_GROUP:
        raise ApiError(422, "placement_error", f"a spread placement group holds {_SERVERS_PER_GROUP} servers at most")
    return group


@route("POST", "/placement_groups")
def create(call: Call) -> Json:
    if call.body["type"] != "spread":
        raise invalid("type", "must be spread")
    if len(call.project.all(PlacementGroup)) >= _GROUPS_PER_PROJECT:
        raise over_limit("placement_groups")
    return {"placement_group": view(call.project, call.project.add(PlacementGroup(**named(call)))), "action": None}


@route("DELETE", "/placement_groups/{id}")
def delete(call: Call) -> None:
    group = call.project.get(PlacementGroup, call.id)
    if call.project.placed_in(group):
        raise ApiError(422, "resource_in_use", "placement group still holds servers")
    call.project.remove(group)
