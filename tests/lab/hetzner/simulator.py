"""The simulator as a test sees it."""

import threading
from collections.abc import Mapping
from typing import Self

import hcloud

from tests.lab.hetzner.api import load_balancers, servers, volumes
from tests.lab.hetzner.api.routing import Call, Fields
from tests.lab.hetzner.catalog import RETIRED
from tests.lab.hetzner.errors import ApiError
from tests.lab.hetzner.gateway import FAULT_CODES, Fault, Gateway
from tests.lab.hetzner.http_server import HttpServer
from tests.lab.hetzner.machines import Machines
from tests.lab.hetzner.project import Project
from tests.lab.hetzner.resources import LoadBalancer, Network, Server, Volume


class Simulator:
    """An empty Hetzner project on loopback. Leaving it fails if `violations` holds anything."""

    def __init__(self, machines: Machines | None = None) -> None:
        self.project = Project(machines or Machines())
        self._gateway = Gateway(self.project)
        self.token = self._gateway.token
        self.read_only_token = self._gateway.read_only_token
        self.requests = self._gateway.requests
        self.violations = self._gateway.violations
        self._listeners: list[HttpServer] = []

    def __enter__(self) -> Self:
        self.endpoint = self._console_endpoint = self._listen()
        return self

    def __exit__(self, *exception: object) -> None:
        for listener in self._listeners:
            listener.shutdown()
            listener.server_close()
        if self.violations:
            raise AssertionError("\n".join(["The Hetzner simulator saw violations:", *dict.fromkeys(self.violations)]))

    def _listen(self) -> str:
        listener = HttpServer(self._gateway)
        threading.Thread(target=listener.serve_forever, args=(0.05,), daemon=True).start()
        self._listeners.append(listener)
        return f"http://127.0.0.1:{listener.server_port}/v1"

    @property
    def env(self) -> dict[str, str]:
        return {"HCLOUD_ENDPOINT": self.endpoint, "HCLOUD_TOKEN": self.token}

    def client(self) -> hcloud.Client:
        """The test's own client. Its requests are not logged, limited or failed."""
        return hcloud.Client(self._gateway.console_token, api_endpoint=self._console_endpoint, poll_interval=0.05)

    @property
    def action_seconds(self) -> float:
        return self.project.actions.seconds

    @action_seconds.setter
    def action_seconds(self, seconds: float) -> None:
        self.project.actions.seconds = seconds

    def sell_out(self, server_type: str, location: str | None = None) -> None:
        self.project.catalog.change_offer(server_type, location, available=False)

    def restock(self, server_type: str, location: str | None = None) -> None:
        self.project.catalog.change_offer(server_type, location, available=True, deprecation=None)

    def retire(self, server_type: str, location: str | None = None) -> None:
        self.project.catalog.change_offer(server_type, location, available=False, deprecation=RETIRED)

    def fail(self, method: str, path: str, *, status: int, times: int = 1, after: bool = False) -> Fault:
        """Fail requests whose path matches this pattern; with `after`, only once their work is done.

        Set the returned fault's `times` to 0 to end it early.
        """
        fault = Fault(method, path, ApiError(status, FAULT_CODES[status], "injected fault"), times, after)
        self._gateway.faults.append(fault)
        return fault

    def fail_action(self, command: str, *, times: int = 1) -> None:
        """End actions in an error. `command` is the last word of the action's path, or "create_server"."""
        self.project.actions.failures[command] += times

    def servers(self) -> dict[str, Server]:
        with self.project.lock:
            self.project.settle()
            return {server.name: server for server in self.project.all(Server)}

    def delete_in_console(self, name: str) -> None:
        """Lift the server's protection and delete it."""
        with self.project.lock:
            server = self.project.get(Server, name)
            server.protected = False
            servers.remove(self.project, server)

    def add_load_balancer(
        self, name: str, *, network: str | int, location: str = "fsn1", labels: Mapping[str, str] | None = None
    ) -> LoadBalancer:
        """Make one as the cloud controller manager would: in the network, aimed at its servers' private addresses."""
        with self.project.lock:
            found = self.project.get(Network, network)
            body = Fields(name=name, load_balancer_type="lb11", location=location, network=found.id)
            body["labels"] = {"hcloud-ccm/service-uid": name} if labels is None else labels
            body["targets"] = [
                {"type": "server", "server": {"id": member.id}, "use_private_ip": True}
                for member, _ in self.project.members(found)
                if isinstance(member, Server)
            ]
            load_balancers.create(Call(self.project, body))
            return self.project.get(LoadBalancer, name)

    def add_volume(self, name: str, *, server: str, size: int = 10, labels: Mapping[str, str] | None = None) -> Volume:
        """Make one as the CSI driver would, attached to the named server."""
        with self.project.lock:
            volumes.create(Call(self.project, Fields(name=name, server=server, size=size, labels=labels)))
            return self.project.get(Volume, name)

    def leftovers(self) -> list[str]:
        with self.project.lock:
            return sorted(f"{resource.kind} {resource.name}" for resource in self.project.resources.values())
