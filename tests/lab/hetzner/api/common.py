"""What all kinds of resource do alike: list, read, rename, label, protect and start actions."""

import math
from collections.abc import Callable
from typing import TypeVar

from tests.lab.hetzner import labels
from tests.lab.hetzner.api.routing import Call, route
from tests.lab.hetzner.errors import ApiError, Json, invalid
from tests.lab.hetzner.project import Project
from tests.lab.hetzner.resources import Resource, Server

R = TypeVar("R", bound=Resource)
Effect = Callable[[], object]
_FILTERS = ("name", "fingerprint", "architecture", "type", "status", "ip")


def page(call: Call, key: str, entries: list[Json]) -> Json:
    selector = labels.Selector(call.parameter("label_selector"))
    entries = [
        entry
        for entry in entries
        if selector.matches(entry.get("labels", {}))
        and all(entry.get(name) in call.query[name] for name in _FILTERS if name in call.query)
    ]
    for order in reversed(call.query.get("sort", [])):
        name, _, direction = order.partition(":")
        entries.sort(key=lambda entry: entry[name], reverse=direction == "desc")
    number = max(int(call.parameter("page", "1")), 1)
    size = min(int(call.parameter("per_page", "25")), 50)
    last = max(math.ceil(len(entries) / size), 1)
    pagination = {
        "page": number,
        "per_page": size,
        "previous_page": number - 1 or None,
        "next_page": number + 1 if number < last else None,
        "last_page": last,
        "total_entries": len(entries),
    }
    return {key: entries[(number - 1) * size : number * size], "meta": {"pagination": pagination}}


def named(call: Call) -> Json:
    """The name and labels of a new resource."""
    if not call.body["name"]:
        raise invalid("name", "must not be empty")
    return {"name": call.body["name"], "labels": labels.checked(call.body.get("labels"))}


def basics(resource: Resource) -> Json:
    return {"id": resource.id, "name": resource.name, "labels": resource.labels, "created": resource.created}


def collection(kind: type[R], view: Callable[[Project, R], Json]) -> None:
    plural = f"{kind.kind}s"

    @route("GET", f"/{plural}")
    def list_all(call: Call) -> Json:
        return page(call, plural, [view(call.project, each) for each in call.project.all(kind)])

    @route("GET", f"/{plural}/{{id}}")
    def read(call: Call) -> Json:
        return {kind.kind: view(call.project, call.project.get(kind, call.id))}

    @route("PUT", f"/{plural}/{{id}}")
    def update(call: Call) -> Json:
        resource = call.project.get(kind, call.id)
        name = call.body.get("name") or resource.name
        if name != resource.name:
            call.project.check_name_is_free(kind, name)
        resource.labels = labels.checked(call.body.get("labels", resource.labels))
        resource.name = name
        call.project.enforce_firewalls()  # They may select by label.
        return {kind.kind: view(call.project, resource)}


def idle(call: Call, kind: type[R]) -> R:
    """The resource that the path names, unless an action is running on it."""
    resource = call.project.get(kind, call.id)
    if call.project.actions.running_on(resource):
        if isinstance(resource, Server):
            raise ApiError(423, "locked", "server is locked: there is already an action running")
        raise ApiError(409, "conflict", f"{kind.kind} is being changed, please retry")
    return resource


def action(kind: type[R], name: str) -> Callable[[Callable[[Call, R], Effect]], None]:
    """Route an action. The function checks the request, and returns what happens once the action succeeds."""

    def register(prepare: Callable[[Call, R], Effect]) -> None:
        @route("POST", f"/{kind.kind}s/{{id}}/actions/{name}")
        def start(call: Call) -> Json:
            resource = idle(call, kind)
            return {"action": call.project.actions.start(name, resource, prepare(call, resource))}

    return register


def setting(target: object, name: str, value: object) -> Effect:
    return lambda: setattr(target, name, value)


def change_protection(call: Call, resource: Resource) -> Effect:
    return setting(resource, "protected", call.body.get("delete", resource.protected))
