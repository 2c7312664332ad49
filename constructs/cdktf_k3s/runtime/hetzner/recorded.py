"""What the Terraform state holds of a HetznerCluster."""

from __future__ import annotations

import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from cdktf_k3s.runtime import state
from cdktf_k3s.runtime.hetzner.api import Json
from cdktf_k3s.runtime.hetzner.layout import Existing
from cdktf_k3s.spec.handover import REPLACE_VARIABLE


@dataclass(frozen=True)
class Recorded:
    addresses: Mapping[str, str]
    """The Terraform address of each of the construct's resources, by its id in the construct, and the memory's name."""

    def instances(self, part: str) -> list[Json]:
        address = self.addresses.get(part)
        found = (each for each in state.resources() if each["mode"] == "managed" and "module" not in each)
        return next((each["instances"] for each in found if f"{each['type']}.{each['name']}" == address), [])

    def ids(self, part: str) -> set[int]:
        return {int(instance["attributes"]["id"]) for instance in self.instances(part)}

    def attributes(self, part: str) -> Json:
        return next((each["attributes"] for each in self.instances(part) if "deposed" not in each), {})

    def private_ip(self, id: int) -> str | None:
        servers = (each["attributes"] for each in self.instances("servers") if int(each["attributes"]["id"]) == id)
        return next((each["ip"] for server in servers for each in server["network"] if each["subnet_id"]), None)

    @staticmethod
    def command(verb: str, *addresses: str) -> str:
        """A Terraform command on this state, for the user to run from any folder."""
        return shlex.join([state.terraform_binary(), f"-chdir={Path.cwd()}", *verb.split(), *addresses])

    def memory(self) -> Json:
        return state.recall(self.addresses["memory"])

    def existing(self, servers: Mapping[int, Json]) -> list[Existing]:
        groups = {int(each["attributes"]["id"]): each["index_key"] for each in self.instances("placement_groups")}
        return [
            Existing(
                instance["index_key"],
                server,
                groups.get((server["placement_group"] or {}).get("id", 0)),
                doomed=_is_doomed(instance),
            )
            for instance in self.instances("servers")
            if (server := servers.get(int(instance["attributes"]["id"])))
        ]


def _is_doomed(server: Json) -> bool:
    is_to_be_replaced = server["attributes"]["id"] == os.environ.get(REPLACE_VARIABLE)
    return is_to_be_replaced or "deposed" in server or server.get("status") == "tainted"
