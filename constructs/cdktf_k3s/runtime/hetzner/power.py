"""Protecting, stopping and resizing servers."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable

from cdktf_k3s.runtime.errors import DeployError
from cdktf_k3s.runtime.hetzner.api import Api, ApiError, Json
from cdktf_k3s.runtime.progress import report

_SHUTDOWN_SECONDS = 180
_SETTLE_SECONDS = 1800


def protect(api: Api, servers: Iterable[Json], on: bool) -> None:
    pending = (server["id"] for server in servers if server["protection"]["delete"] != on)
    api.wait(
        [action for id in pending for action in api.start("server", id, "change_protection", delete=on, rebuild=on)]
    )


def settled(api: Api, server: Json) -> Json:
    """The server once Hetzner has finished with it. A run that was killed may have left a resize under way."""
    if server["locked"]:
        report(server["name"], "locked by Hetzner; waiting")
    return _await(api, server, lambda now: not now["locked"] and now["status"] != "stopping", _SETTLE_SECONDS)


def resize(api: Api, id: int, server_type: str) -> None:
    """Keeps the disk at its size, so that the server can go back to a smaller type."""
    server = _read(api, id)
    name, old_type = server["name"], server["server_type"]["name"]
    if old_type == server_type:
        return
    report(name, f"resizing from {old_type} to {server_type}")
    try:
        _stop(api, server)
        api.act("server", id, "change_type", server_type=server_type, upgrade_disk=False)
    except ApiError as error:
        # The reply may have been lost, and not the request.
        if _start(api, id)["server_type"]["name"] != server_type:
            raise DeployError(f"{name}: {error} It is running as {old_type}. Deploy again to retry.") from None
    else:
        _start(api, id)


def _stop(api: Api, server: Json) -> None:
    if server["status"] != "off":
        api.act("server", server["id"], "shutdown")
    if _await(api, server, lambda now: now["status"] == "off", _SHUTDOWN_SECONDS)["status"] != "off":
        report(server["name"], f"has not shut down in {_SHUTDOWN_SECONDS} s; cutting the power")
        api.act("server", server["id"], "poweroff")


def _start(api: Api, id: int) -> Json:
    server = settled(api, _read(api, id))
    if server["status"] == "off":
        api.act("server", id, "poweron")
    return server


def _read(api: Api, id: int) -> Json:
    server: Json = api.request("GET", f"/servers/{id}")["server"]
    return server


def _await(api: Api, server: Json, is_done: Callable[[Json], bool], seconds: float) -> Json:
    deadline, pause = time.monotonic() + seconds, 0.25
    while not is_done(server) and time.monotonic() < deadline:
        time.sleep(pause)
        pause = min(pause * 1.5, 5)
        server = _read(api, server["id"])
    return server
