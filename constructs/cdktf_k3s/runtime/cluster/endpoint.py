"""The kubeconfig that providers and people use. It holds no credential: it calls us, and we ask a server."""

from __future__ import annotations

import asyncio
import base64
import json
import os
import ssl
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cdktf_k3s.runtime.cluster.fleet import Fleet, Stranger
from cdktf_k3s.runtime.cluster.unit_files import host_port
from cdktf_k3s.spec.handover import API_PORT, LAUNCHER

# Nothing listens here. Without any address, a provider would fall back to localhost:80 or the user's own cluster.
NOWHERE = "https://127.0.0.1:1"
_HANDSHAKE_SECONDS = 3


def write_private(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    draft.touch(0o600)
    draft.write_text(text)
    draft.replace(path)


def encoded(pem: str) -> str:
    return base64.b64encode(pem.encode()).decode()


def kubeconfig(name: str, server: str, ca: str | None, user: Mapping[str, Any]) -> dict[str, Any]:
    cluster = {"server": server} | ({"certificate-authority-data": encoded(ca)} if ca else {})
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": dict(user)}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
    }


async def _answers(host: str, port: int, context: ssl.SSLContext) -> bool:
    try:
        async with asyncio.timeout(_HANDSHAKE_SECONDS):
            _, writer = await asyncio.open_connection(host, port, ssl=context)
    except OSError:
        return False
    writer.transport.abort()
    return True


async def choose_server(fleet: Fleet) -> tuple[str, str | None]:
    """The URL and CA of the best address that answers from here, or of the best one if none does."""
    roster, serving = fleet.roster, fleet.serving()
    if not serving:
        return NOWHERE, None
    ca = fleet.facts[serving[0].id]["ca"] + "\n"
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(cadata=ca)
    candidates = [
        *([(roster.virtual_ip, API_PORT)] if roster.virtual_ip else []),
        *((login.address, roster.api_port) for login in serving),
        *((host, API_PORT) for host in roster.dialable_hosts),
    ]
    for candidate in candidates:
        if await _answers(*candidate, context):
            return f"https://{host_port(*candidate)}", ca
    return f"https://{host_port(*candidates[0])}", ca


async def write_kubeconfig(name: str, fleet: Fleet) -> str:
    """Returns the server's URL. Beside the kubeconfig goes what `credentials:for_kubectl` needs to reach a server."""
    server, ca = await choose_server(fleet)
    serving = fleet.serving()
    ours = (login for login in fleet.roster.servers if not isinstance(fleet.failures.get(login.id), Stranger))
    servers = sorted(ours, key=lambda login: login not in serving)
    access = Path(f"{name}.access.json")
    roster = fleet.roster.model_copy(update={"logins": servers})
    write_private(access, json.dumps({"roster": roster.dumps(), "keys": [key.written() for key in fleet.keys]}))
    plugin = {
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": str(Path(LAUNCHER).resolve()),
        "args": ["cluster.credentials:for_kubectl", access.name],
        "interactiveMode": "Never",
    }
    user = {"exec": plugin} if ca else {}
    write_private(Path(name), json.dumps(kubeconfig(Path.cwd().name, server, ca, user), indent=2))
    return server
