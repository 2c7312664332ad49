"""Hetzner's API, with bounded waits and errors that say what to do."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Mapping
from typing import Any

import hcloud

from cdktf_k3s.runtime.errors import DeployError, Refusal
from cdktf_k3s.runtime.secret_values import read_text
from cdktf_k3s.spec.hetzner.names import CLUSTER_LABEL
from cdktf_k3s.spec.secret import Secret

Json = dict[str, Any]

_TOKEN_LENGTH = 64
_NEW_TOKEN = "Make one with read and write permission in Hetzner's console, under the project's Security, API tokens."
# The client itself retries 429, 502, 504 and conflicts, five times. These are the other faults that pass.
_BUSY = {"locked", "resource_in_use"}
_PASSING = {"server_error", "unavailable", 500, 503, *_BUSY}
_PAUSES = (1, 2, 4, 8)
# A firewall stays in use for a while after it has left its servers. Hetzner's provider waits for minutes too.
_PAUSES_WHILE_BUSY = (*_PAUSES, 15, 30, 60, 60)
_ACTION_SECONDS = 1800
_IDS_PER_REQUEST = 25


class ApiError(DeployError):
    def __init__(self, message: str, code: object = None) -> None:
        super().__init__(message)
        self.code = code


def secret_in(document: Mapping[str, Any]) -> Secret:
    """Where a document says the API token is."""
    ((source, reference),) = document["token"].items()
    return Secret(source, reference)


def read_token(secret: Secret) -> str:
    token = read_text(secret)
    if len(token) != _TOKEN_LENGTH or not (token.isascii() and token.isalnum()):
        raise Refusal(
            f"The Hetzner token in {secret.reference} is not {_TOKEN_LENGTH} letters and digits. {_NEW_TOKEN}"
        )
    return token


class Api:
    """Works with plain JSON, because the client's own objects send requests when an attribute is read."""

    def __init__(self, token: Secret) -> None:
        self._source = token.reference
        self._endpoint = os.environ.get("HCLOUD_ENDPOINT") or "https://api.hetzner.cloud/v1"
        self._client = hcloud.Client(read_token(token), self._endpoint, application_name="cdktf-k3s", timeout=20)

    def request(self, method: str, path: str, body: Json | None = None, /, **query: object) -> Json:
        failures = 0
        while True:
            try:
                return self._client.request(method, path, params=query, json=body)
            except hcloud.APIException as error:
                pauses = _PAUSES_WHILE_BUSY if error.code in _BUSY else _PAUSES
                if error.code not in _PASSING or failures >= len(pauses):
                    raise self._explained(error, f"{method} {path}") from None
            except OSError as error:
                raise ApiError(f"Cannot reach Hetzner's API at {self._endpoint}: {error}") from None
            time.sleep(pauses[failures])
            failures += 1

    def find(self, kind: str, id: int | str) -> Json | None:
        try:
            found: Json = self.request("GET", f"/{kind}s/{id}")[kind]
        except ApiError as error:
            if error.code != "not_found":
                raise
            return None
        return found

    def all(self, kind: str, **query: object) -> list[Json]:
        entries, page = [], 1
        while page:
            reply = self.request("GET", f"/{kind}s", page=page, per_page=50, **query)
            entries += reply[f"{kind}s"]
            page = reply["meta"]["pagination"]["next_page"]
        return entries

    def of_cluster(self, kind: str, cluster: str, ids: Iterable[int | str] = ()) -> dict[int, Json]:
        """What has the cluster's label, and what has one of these ids even if it lost the label."""
        found = {entry["id"]: entry for entry in self.all(kind, label_selector=f"{CLUSTER_LABEL}={cluster}")}
        unlabelled = (self.find(kind, id) for id in sorted({int(id) for id in ids} - found.keys()))
        return found | {entry["id"]: entry for entry in unlabelled if entry}

    def start(self, kind: str, id: int | str, action: str, **body: object) -> list[Json]:
        return actions_in(self.request("POST", f"/{kind}s/{id}/actions/{action}", body or None))

    def act(self, kind: str, id: int | str, action: str, **body: object) -> None:
        self.wait(self.start(kind, id, action, **body))

    def wait(self, actions: list[Json]) -> None:
        """Asks about many actions at once and ever more rarely: the whole project has 3,600 requests an hour."""
        deadline, pause = time.monotonic() + _ACTION_SECONDS, 0.25
        failed = [action for action in actions if action["status"] == "error"]
        while running := [action["id"] for action in actions if action["status"] == "running"]:
            if time.monotonic() > deadline:
                raise ApiError(f"Hetzner has not finished the actions {running} in {_ACTION_SECONDS // 60} minutes.")
            time.sleep(pause)
            pause = min(pause * 2, 5)
            batches = (running[at : at + _IDS_PER_REQUEST] for at in range(0, len(running), _IDS_PER_REQUEST))
            actions = [action for ids in batches for action in self.request("GET", "/actions", id=ids)["actions"]]
            failed += [action for action in actions if action["status"] == "error"]
        if failed:
            command, error = failed[0]["command"], failed[0]["error"]
            raise ApiError(f"Hetzner could not {command.replace('_', ' ')}: {error['message']}.", error["code"])

    def _explained(self, error: hcloud.APIException, request: str) -> ApiError:
        if error.code in ("unauthorized", "token_readonly"):
            message = f"Hetzner refuses the token in {self._source}: {error.message}. {_NEW_TOKEN}"
        elif error.code == "rate_limit_exceeded":
            message = "The Hetzner project has used up its 3,600 requests an hour. Wait a few minutes and run again."
        else:
            later = " Run again later; see https://status.hetzner.com." if error.code in _PASSING else ""
            message = f"Hetzner's API answered {request} with: {error.message} ({error.code}).{later}"
        return ApiError(message, error.code)


def actions_in(reply: Json) -> list[Json]:
    return [reply["action"]] if reply.get("action") else reply.get("actions", [])
