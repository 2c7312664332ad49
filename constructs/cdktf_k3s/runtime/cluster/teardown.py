"""What happens on destroy, and on nothing else."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from cdktf_k3s.runtime.cluster.fleet import Fleet
from cdktf_k3s.runtime.platform import open_platform
from cdktf_k3s.runtime.progress import notice, report
from cdktf_k3s.runtime.waiting import together
from cdktf_k3s.spec.machine import Login


async def tear_down(document: Mapping[str, Any]) -> None:
    if document["reset"]:
        async with Fleet.remembered(document) as fleet:
            await fleet.survey(fleet.roster.logins)
            for role in ("agent", "server"):
                logins = [login for login in fleet.roster.logins if login.role == role]
                await together(_stop(fleet, login) for login in logins)
    await open_platform(document.get("platform")).tear_down()


async def _stop(fleet: Fleet, login: Login) -> None:
    if login.id in fleet.failures:
        notice(f"{fleet.failures[login.id]} It is left as it is.")
    elif fleet.facts[login.id].identity:
        report(login.node_name, "stop k3s and its containers")
        await fleet.sessions[login.id].script("stop")
