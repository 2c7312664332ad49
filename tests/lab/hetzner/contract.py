"""Holds requests and replies against Hetzner's OpenAPI description."""

import json
from functools import cache

from jsonschema import Draft202012Validator

from tests.lab.hetzner.errors import Json
from tests.tools import REFERENCE

# The description types these as strings and explains them as "ID or name". Hetzner's own clients send ids as numbers.
_ID_OR_NAME = ("image", "server_type", "load_balancer_type", "location", "ssh_keys")
# Not in the description, but sent by hcloud-go whenever it waits for actions.
_UNDESCRIBED_PARAMETERS = {"/actions": {"sort", "page", "per_page"}}
# Required by the description, but left out by Hetzner's provider when they are not set.
_IMPLIED_FIELDS: dict[str, Json] = {
    "/load_balancers/{id}/actions/add_service": {
        "proxyprotocol": False,
        "health_check": {"protocol": "tcp", "port": 1, "interval": 15, "timeout": 10, "retries": 3},
    }
}


@cache
def load_contract() -> "Contract | None":
    path = REFERENCE / "data" / "hcloud-openapi.json"
    return Contract(json.loads(path.read_bytes())) if path.exists() else None


class Contract:
    def __init__(self, description: Json) -> None:
        self._description = description
        self._passed: set[int] = set()

    def request_problems(self, method: str, template: str, query: dict[str, list[str]], body: Json) -> list[str]:
        operation = self._operation(method, template)
        if not operation:
            return ["is not in the description"]
        known = {each["name"] for each in operation.get("parameters", [])} | _UNDESCRIBED_PARAMETERS.get(
            template, set()
        )
        problems = [f"unknown parameter {name}" for name in query if name not in known]
        if "requestBody" in operation:
            body = {key: _as_text(value) if key in _ID_OR_NAME else value for key, value in body.items()}
            problems += self._problems("request", operation["requestBody"], _IMPLIED_FIELDS.get(template, {}) | body)
        return problems

    def reply_problems(self, method: str, template: str, status: int, body: Json | None) -> list[str]:
        replies = self._operation(method, template).get("responses", {})
        reply = replies.get(str(status)) or replies.get(f"{status // 100}xx")
        if reply is None:
            return [f"status {status} is not in the description"]
        return self._problems("reply", reply, body) if "content" in reply else []

    def _operation(self, method: str, template: str) -> Json:
        operation: Json = self._description["paths"].get(template, {}).get(method.lower(), {})
        return operation

    def _problems(self, what: str, message: Json, body: Json | None) -> list[str]:
        seen = hash((id(message), json.dumps(body)))  # Most traffic repeats itself, and validation is slow.
        if seen in self._passed:
            return []
        schema = message["content"]["application/json"]["schema"] | {"components": self._description["components"]}
        problems = [f"{what} {e.json_path}: {e.message}" for e in Draft202012Validator(schema).iter_errors(body)]
        if not problems:
            self._passed.add(seen)
        return problems


def _as_text(value: object) -> object:
    if isinstance(value, list):
        return [_as_text(each) for each in value]
    return str(value) if type(value) is int else value
