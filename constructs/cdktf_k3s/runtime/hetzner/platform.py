"""What the reconciler has done at Hetzner."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from cdktf_k3s.runtime.errors import Refusal
from cdktf_k3s.runtime.hetzner import admission, power, teardown
from cdktf_k3s.runtime.hetzner.api import Api, Json
from cdktf_k3s.runtime.hetzner.catalog import Catalog, why_not_on_sale
from cdktf_k3s.runtime.hetzner.host import install_keys
from cdktf_k3s.runtime.platform import Platform
from cdktf_k3s.runtime.progress import report
from cdktf_k3s.spec.machine import Login, Machine
from cdktf_k3s.spec.model import Model
from cdktf_k3s.spec.scalars import Text, Whole
from cdktf_k3s.spec.secret import Secret

if TYPE_CHECKING:
    from cdktf_k3s.runtime.ssh import Session


class _Pool(Model):
    server_type: Text
    packages: list[Text]
    swap_mib: Whole


class _Settings(Model):
    name: Text
    token: Secret
    network_id: Whole
    subnet: Text
    ssh_public_keys: list[Text]
    pools: dict[str, _Pool]
    pool_of: dict[str, str]


class HetznerPlatform(Platform):
    """Members are protected from deletion, so that Terraform can delete only a server that has left the cluster."""

    deletes_machines = True
    login_advice = (
        "A server starts with the ssh_public_keys that it was made with. If nobody holds one of those, correct the "
        "list, turn off the server's protection in Hetzner's console and delete it there, with all that is on its "
        "disk. The next deploy makes a new one."
    )

    def __init__(self, document: Mapping[str, Any]) -> None:
        self._settings = _Settings.from_terraform({key: document[key] for key in _Settings.model_fields})

    @cached_property
    def _api(self) -> Api:
        return Api(self._settings.token)

    async def wake(self, machines: Sequence[Machine]) -> None:
        await asyncio.to_thread(self._wake, machines)

    async def to_resize(self, machines: Sequence[Machine]) -> set[str]:
        return await asyncio.to_thread(self._to_resize, machines)

    async def prepare(self, machine: Machine, session: Session) -> None:
        pool = self._pool(machine)
        await install_keys(session, self._settings.ssh_public_keys)
        await session.script("keep_packages", *pool.packages)
        await session.script("keep_swap", str(pool.swap_mib))

    async def resize(self, machine: Machine) -> None:
        await asyncio.to_thread(power.resize, self._api, int(machine.id), self._pool(machine).server_type)

    async def release(self, machines: Sequence[Machine], former: Sequence[Login]) -> None:
        await asyncio.to_thread(self._release, machines, former)

    async def tear_down(self) -> None:
        await asyncio.to_thread(self._tear_down)

    def _pool(self, machine: Machine) -> _Pool:
        return self._settings.pools[self._settings.pool_of[machine.id]]

    def _servers(self, ids: Iterable[str]) -> dict[int, Json]:
        return self._api.of_cluster("server", self._settings.name, ids)

    def _servers_of(self, machines: Sequence[Machine]) -> list[tuple[Machine, Json]]:
        servers = self._servers(machine.id for machine in machines)
        return [(machine, servers[int(machine.id)]) for machine in machines if int(machine.id) in servers]

    def _wake(self, machines: Sequence[Machine]) -> None:
        servers = [power.settled(self._api, server) for _, server in self._servers_of(machines)]
        power.protect(self._api, servers, True)
        for server in servers:
            if server["status"] == "off":
                report(server["name"], "powering on")
                self._api.act("server", server["id"], "poweron")
        admission.sweep(self._api, self._settings.name)

    def _to_resize(self, machines: Sequence[Machine]) -> set[str]:
        catalog, ids = Catalog(self._api), set()
        for machine, server in self._servers_of(machines):
            wanted, location = self._pool(machine).server_type, server["location"]["name"]
            if server["server_type"]["name"] != wanted:
                # The plan checked this too, but it may be old, and a drain would be for nothing.
                if reason := why_not_on_sale(catalog.server_types[wanted], location):
                    advice = catalog.alternatives(catalog.server_types[wanted], location)
                    raise Refusal(f"{machine.node_name}: {wanted} is {reason} in {location}. {advice}")
                ids.add(machine.id)
        return ids

    def _release(self, machines: Sequence[Machine], former: Sequence[Login]) -> None:
        staying = {int(machine.id) for machine in machines}
        servers = self._servers(login.id for login in former)
        power.protect(self._api, [server for id, server in servers.items() if id not in staying], False)

    def _tear_down(self) -> None:
        settings = self._settings
        teardown.remove_load_balancers(self._api, settings.network_id, settings.subnet)
        servers = self._servers(settings.pool_of)
        teardown.list_volumes(self._api, settings.name, settings.network_id, settings.subnet, servers)
        admission.sweep(self._api, settings.name)
