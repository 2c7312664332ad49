"""The reconciler's document as far as a plan knows it, with a placeholder for each value that it does not."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from cdktf_k3s.runtime.cluster.roster import Roster, machines_of
from cdktf_k3s.runtime.documents import expand
from cdktf_k3s.spec.control_plane import ControlPlaneSpec
from cdktf_k3s.spec.errors import ConfigError, Location, dotted
from cdktf_k3s.spec.hetzner.names import POOL_LABEL
from cdktf_k3s.spec.model import leaves
from cdktf_k3s.spec.own_machines import entries

SOME_ADDRESS = "192.0.2.255"
_NOWHERE = ".unknown.invalid"
_BY_KEY = {"virtual_ip": SOME_ADDRESS, "network_id": 0, "node_ip": None, "node_external_ip": None}


class Unforeseeable(Exception):
    """No placeholder can stand for the value, since the decision turns on it."""


class Forecast:
    def __init__(self, envelope: Mapping[str, Any], resource_changes: Sequence[Mapping[str, Any]]) -> None:
        """`envelope` is the planned change of an output."""
        self._unknown = [path for path, flag in leaves(envelope["after_unknown"]) if flag]
        filled: Any = envelope.get("after")
        if any(path in self._unknown for path in ((), ("document",), ("document", "machines"), ("document", "known"))):
            raise Unforeseeable("Which machines there will be is known only once the deploy has made other resources.")
        for number, path in enumerate(self._unknown):
            _at(filled, path[:-1])[path[-1]] = _BY_KEY.get(str(path[-1]), f"value-{number}{_NOWHERE}")
        self.document: dict[str, Any] = expand(filled["document"], filled["passed"])
        self._kept: list[str] = []

        self._members = Roster.loads(self.document["known"]).logins
        promised: set[str] = set()
        if "machines" in self.document:
            self._name_new_servers()
        else:
            self._keep_own_machines(doomed=_values(resource_changes, "delete", "before"))
            # An address may be known before its machine exists. Terraform then puts off the scan for host keys.
            if ("document", "roster") in self._unknown:
                promised = _values(resource_changes, "create", "after") - {each.address for each in self._members}
        spec = self._spec()
        machines = machines_of(spec, self.document.get("machines"))
        self.new_machines = [
            machine for machine in machines if _NOWHERE in machine.address or machine.address in promised
        ]
        new_ids = {machine.id for machine in self.new_machines}
        self.existing_machines = [machine for machine in machines if machine.id not in new_ids]

    def assumptions(self) -> Iterator[str]:
        if self.new_machines:
            names = ", ".join(machine.node_name for machine in self.new_machines)
            yield f"The deploy first makes the machines of {names}. The steps take them for blank."
        if self._kept:
            yield f"The addresses of {', '.join(self._kept)} are not known yet. The steps take them to stay the same."
        changing = dict.fromkeys(filter(None, map(_setting_at, self._unknown)))
        if changing and self.existing_machines:
            yield f"Not known yet, and taken to change: {', '.join(changing)}."

    def _spec(self) -> ControlPlaneSpec:
        try:
            return ControlPlaneSpec.from_terraform(self.document["spec"])
        except ConfigError as error:
            if decisive := [
                dotted(each.path) for each in error.problems if ("document", "spec", *each.path) in self._unknown
            ]:
                raise Unforeseeable(
                    f"The steps depend on {', '.join(decisive)}, which only the deploy will learn."
                ) from None
            raise

    def _name_new_servers(self) -> None:
        """A server at Hetzner gets the end of its name as it is made."""
        platform, machines = self.document["platform"], self.document["machines"]
        platform["pool_of"] = {machine["id"]: machine["node_label"][POOL_LABEL] for machine in machines}
        made: Counter[str] = Counter()
        for machine in machines:
            if _NOWHERE in machine["node_name"]:
                pool = platform["pool_of"][machine["id"]]
                made[pool] += 1
                machine["node_name"] = f"{platform['name']}-{pool}-(new {made[pool]})"

    def _keep_own_machines(self, doomed: set[str]) -> None:
        """A member whose address is unknown stays, unless a resource that has its present address is to be deleted."""
        members = {login.node_name: login for login in self._members}
        spec = self._spec()
        for entry in entries(spec.server_machines, spec.agent_machine_groups):
            member = members.get(entry.node_name or "")
            if member and _NOWHERE in entry.given.ssh.address and member.address not in doomed:
                _at(self.document["spec"], entry.path)["ssh"]["address"] = member.address
                self._kept.append(member.node_name)


def _values(resource_changes: Sequence[Mapping[str, Any]], action: str, side: str) -> set[str]:
    """All text in the resources that Terraform takes this action on, less the length of an address's prefix."""
    resources = (each["change"][side] for each in resource_changes if action in each["change"]["actions"])
    return {str(value).partition("/")[0] for resource in resources for _, value in leaves(resource)}


def _setting_at(path: Location) -> str | None:
    """Its name for the user; None for what only tells one machine from another."""
    match path:
        case (*_, "id" | "node_name" | "address" | "node_ip" | "node_external_ip"):
            return None
        case ("passed", _):
            return "a secret"
        case ("document", "spec", *rest) | ("document", "machines", _, *rest):
            return dotted(tuple(rest))
    return None


def _at(value: Any, path: Location) -> Any:
    for key in path:
        value = value[key]
    return value
