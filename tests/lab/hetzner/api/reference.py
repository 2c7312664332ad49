"""What can only be read: the catalog, prices and actions."""

from tests.lab.hetzner.api.common import page
from tests.lab.hetzner.api.routing import Call, route
from tests.lab.hetzner.errors import ApiError, Json, invalid, not_found


def _listing(kind: str) -> None:
    @route("GET", f"/{kind}s")
    def list_all(call: Call) -> Json:
        return page(call, f"{kind}s", getattr(call.project.catalog, f"{kind}s"))

    @route("GET", f"/{kind}s/{{id}}")
    def read(call: Call) -> Json:
        for entry in getattr(call.project.catalog, f"{kind}s"):
            if entry["id"] == call.id:
                return {kind: entry}
        raise not_found(kind)


for _kind in ("location", "server_type", "load_balancer_type", "image"):
    _listing(_kind)


@route("GET", "/pricing")
def pricing(call: Call) -> Json:
    return {"pricing": call.project.catalog.pricing()}


@route("GET", "/datacenters")
def datacenters(call: Call) -> Json:
    raise ApiError(410, "deprecated_api_endpoint", "API functionality was removed")


@route("GET", "/actions")
def list_actions(call: Call) -> Json:
    if "id" not in call.query:
        raise invalid("id", "is required")
    known = call.project.actions.by_id
    return {"actions": [known[number].view() for number in map(int, call.query["id"]) if number in known]}


@route("GET", "/actions/{id}")
@route("GET", "/servers/actions/{id}")
def read_action(call: Call) -> Json:
    if call.id not in call.project.actions.by_id:
        raise not_found("action")
    return {"action": call.project.actions.by_id[call.id].view()}
