"""The administrator's certificate, read from a server when it is needed."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from cdktf_k3s.runtime import state
from cdktf_k3s.runtime.cluster.endpoint import choose_server, encoded, kubeconfig
from cdktf_k3s.runtime.cluster.facts import parse_fields
from cdktf_k3s.runtime.cluster.fleet import Fleet
from cdktf_k3s.runtime.cluster.unit_files import host_port
from cdktf_k3s.runtime.errors import DeployError
from cdktf_k3s.spec.handover import API_PORT
from cdktf_k3s.spec.machine import Login

_HEAD_START = 1  # seconds, before the next server is asked as well


async def admin_certificate(fleet: Fleet) -> tuple[str, str]:
    """The certificate and its key, from the first server that answers."""

    async def ask(position: int, server: Login) -> tuple[str, str]:
        await asyncio.sleep(position * _HEAD_START)
        session = fleet.sessions.get(server.id) or await fleet.connect(server)
        fields = parse_fields(await session.script("admin_certificate", timeout=30))
        return fields["certificate"] + "\n", fields["key"] + "\n"

    asking = [asyncio.create_task(ask(*item)) for item in enumerate(fleet.roster.servers)]
    failures = []
    try:
        for answer in asyncio.as_completed(asking):
            try:
                return await answer
            except DeployError as error:
                failures.append(str(error))
    finally:
        for task in asking:
            task.cancel()
    raise DeployError("\n".join(["No server gave us credentials for the cluster.", *failures]))


async def for_kubectl(access_file: str) -> dict[str, Any]:
    """The kubeconfig's `exec`."""
    async with Fleet.remembered(json.loads(Path(access_file).read_text())) as fleet:
        certificate, key = await admin_certificate(fleet)
    return {
        "apiVersion": "client.authentication.k8s.io/v1",
        "kind": "ExecCredential",
        "status": {"clientCertificateData": certificate, "clientKeyData": key},
    }


async def standalone(fleet: Fleet) -> dict[str, str]:
    """A kubeconfig that works without us, and its parts. Empty if no server is serving."""
    await fleet.survey(fleet.roster.servers)
    server, ca = await choose_server(fleet)
    if ca is None:
        return {}
    if hosts := fleet.roster.dialable_hosts:
        server = f"https://{host_port(hosts[0], API_PORT)}"
    certificate, key = await admin_certificate(fleet)
    user = {"client-certificate-data": encoded(certificate), "client-key-data": encoded(key)}
    return {
        "kubeconfig_yaml": yaml.safe_dump(kubeconfig("default", server, ca, user)),
        "server": server,
        "cluster_ca_certificate": ca,
        "client_certificate": certificate,
        "client_key": key,
    }


async def for_state(document: Mapping[str, Any]) -> dict[str, str]:
    """For `kubeconfig_block_type` data and resource. A cluster that is down must not stop a plan."""
    async with Fleet.remembered(document) as fleet:
        found = await standalone(fleet)
    mark = {"of": document["name"]}
    earlier = (each["result"] for each in state.instances("external") if mark.items() <= each["result"].items())
    return mark | (found or next(earlier, {}))
