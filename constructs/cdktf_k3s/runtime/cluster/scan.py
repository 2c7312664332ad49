"""Pins the host keys of new machines, once they exist."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from cdktf_k3s.runtime.cluster.roster import Roster, machines_of
from cdktf_k3s.spec.control_plane import ControlPlaneSpec
from cdktf_k3s.spec.durations import duration_seconds
from cdktf_k3s.spec.machine import Login


async def scan(document: Mapping[str, Any]) -> dict[str, str]:
    spec = ControlPlaneSpec.from_terraform(document["spec"])
    machines = machines_of(spec, document.get("machines"))
    logins = [Login.model_construct(**{name: getattr(each, name) for name in Login.model_fields}) for each in machines]
    known = Roster.loads(document["known"]).host_keys
    host_keys = {login.id: known[login.id] for login in logins if login.id in known}
    if new := [login for login in logins if login.id not in host_keys]:
        # Most plans have none, and loading SSH would be half of their time here.
        from cdktf_k3s.runtime.cluster.pins import first_contact

        host_keys |= await first_contact(new, duration_seconds(spec.ssh_timeout))
    api = spec.api_server
    roster = Roster(
        logins=logins, host_keys=host_keys, virtual_ip=api and api.virtual_ip, api_hosts=api.hosts if api else []
    )
    return {"roster": roster.dumps()}
