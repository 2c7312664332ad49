"""Sets what was observed against what is wanted."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Iterator, Set
from dataclasses import dataclass
from functools import cached_property
from ipaddress import ip_address
from urllib.parse import urlsplit

from cdktf_k3s.runtime import layout
from cdktf_k3s.runtime.cluster import guards, node_objects
from cdktf_k3s.runtime.cluster.blueprint import Blueprint, Files, Placement, digests, node_ip_of
from cdktf_k3s.runtime.cluster.facts import NEVER_FINISHED, RESTORING, Facts
from cdktf_k3s.runtime.cluster.fleet import Fleet, Stranger
from cdktf_k3s.runtime.cluster.k3s_settings import fixed_flags, k3s_flags
from cdktf_k3s.runtime.cluster.order import Order
from cdktf_k3s.runtime.cluster.releases import ARCHITECTURES, Releases
from cdktf_k3s.runtime.cluster.situation import Cluster, Host, Member, Node, Situation
from cdktf_k3s.runtime.cluster.tokens import Tokens, configured_tokens, tokens_in_force
from cdktf_k3s.runtime.cluster.unit_files import host_port
from cdktf_k3s.runtime.cluster.version import Version
from cdktf_k3s.runtime.cluster.view import View
from cdktf_k3s.runtime.layout import Group
from cdktf_k3s.spec.control_plane import DEFAULT_K3S_VERSION
from cdktf_k3s.spec.machine import Login, Machine


def trigger_note(trigger: str) -> str:
    """Never empty, so that it tells a node that has seen an empty trigger from one that has seen none."""
    return json.dumps(trigger)


@dataclass(frozen=True)
class Origin:
    """What a backup that is being restored knows. It counts instead of what the servers have."""

    version: Version | None
    tokens: Tokens | None


class Assessment:
    """Holds for one look at the machines."""

    def __init__(
        self,
        order: Order,
        fleet: Fleet,
        view: View | None,
        blueprint: Blueprint,
        releases: Releases,
        origin: Origin | None,
    ) -> None:
        self._order, self._fleet, self._blueprint, self._releases = order, fleet, blueprint, releases
        self._facts = dict(fleet.facts)
        self._compared: dict[str, dict[Group, bool]] = {}
        self.view = view
        present = [machine for machine in order.machines.values() if machine.id in self._facts]
        self._boots = Counter(self._facts[machine.id]["boot_id"] for machine in present)
        servers = [login for login in order.roster.servers if self._is_installed(login)]
        self._servers = [] if origin else sorted(servers, key=lambda login: not self._facts[login.id].serving)
        running = [self._facts[login.id] for login in self._servers]

        versions = [origin.version] if origin else [facts.version for facts in running]
        default = max(filter(None, versions), default=Version.parse(DEFAULT_K3S_VERSION))
        self.version = Version.parse(order.spec.k3s_version) if order.spec.k3s_version else default
        configured = configured_tokens(order.spec)
        self.tokens = tokens_in_force(running, configured) if running else origin and origin.tokens
        """Those in force; None while there is no cluster."""
        self.wanted_tokens = configured or self.tokens or Tokens.generate()

    def situation(self, to_resize: Set[str], snapshot_taken: bool) -> Situation:
        order = self._order
        wanted = [self._wanted_host(machine, machine.id in to_resize) for machine in order.machines.values()]
        former = [self._host(login, wanted=False) for login in order.former if not self._has_moved_on(login)]
        on_servers = {Tokens.on(self._facts[host.id]) for host in wanted if host.role == "server" and host.installed}
        return Situation(
            version=self.version,
            hosts=(*wanted, *former),
            cluster=self._cluster(self.view) if self.view else None,
            servers_are_nodes=not order.spec.server_nodes_config.disable_agent,
            tokens_differ=not on_servers <= {self.wanted_tokens},
            snapshot_taken=snapshot_taken,
            may_start_over=os.environ.get(guards.START_OVER) == "1",
            may_discard_volumes_of=frozenset(os.environ.get(guards.DISCARD_VOLUMES_OF, "").split(",")),
        )

    def files(self, machine: Machine, *, founding: bool = False) -> dict[Group, Files]:
        placement = Placement(None if founding else self._join_url(machine), self._server_addresses)
        tokens = self.tokens or self.wanted_tokens
        return self._blueprint.files(machine, self._facts[machine.id], self.version, tokens, placement)

    def balancer_differs(self, machine: Machine) -> bool:
        if machine.role != "server" or not self._order.roster.virtual_ip:
            return False
        differs = self._differences(machine)
        is_up = all(map(self._facts[machine.id].unit_active, (layout.HAPROXY_UNIT, layout.KEEPALIVED_UNIT)))
        return differs[Group.HAPROXY] or differs[Group.KEEPALIVED] or not is_up

    def _differences(self, machine: Machine) -> dict[Group, bool]:
        if machine.id not in self._compared:
            facts = self._facts[machine.id]
            self._compared[machine.id] = {
                group: not digests(files) == facts.files(group) == facts.applied(group)
                for group, files in self.files(machine).items()
            }
        return self._compared[machine.id]

    def _is_installed(self, login: Login) -> bool:
        facts = self._facts.get(login.id)
        if facts is None or not facts.identity:
            return False
        return facts.installed_as("server" if facts.identity["role"] == "server" else "agent")

    def _has_moved_on(self, login: Login) -> bool:
        """True for a former address at which another cluster's machine answers, or one of the wanted ones."""
        if isinstance(self._fleet.failures.get(login.id), Stranger):
            return True
        return login.id in self._facts and self._facts[login.id]["boot_id"] in self._boots

    def _join_url(self, machine: Machine) -> str:
        """A live server for a newcomer. Later on, another server that is here to stay, or else the machine itself."""
        facts = self._facts[machine.id]
        others = [self._facts[server.id].identity["node_ip"] for server in self._servers if server.id != machine.id]
        lasting = [address for name, address in self._server_addresses.items() if name != machine.node_name]
        if self._is_installed(machine):
            if facts.join_url in [self._url_of(address) for address in lasting]:
                return str(facts.join_url)
            others = others if lasting else []
        return self._url_of(others[0] if others else node_ip_of(machine, facts))

    def _url_of(self, address: str) -> str:
        return f"https://{host_port(address, self._order.roster.api_port)}"

    @cached_property
    def _server_addresses(self) -> dict[str, str]:
        members = self._cluster(self.view).members if self.view else ()
        in_etcd = {member.name.rpartition("-")[0]: member.address for member in members}
        return {
            name: node_ip_of(machine, self._facts[machine.id])
            if machine.id in self._facts
            else in_etcd.get(name, (machine.node_ip or machine.address).partition(",")[0])
            for name, machine in self._order.machines.items()
            if machine.role == "server"
        }

    def _host(self, login: Login, **more: object) -> Host:
        facts = self._facts.get(login.id)
        seen: dict[str, object] = {"reachable": facts is not None}
        if facts:
            seen["had_cluster"] = bool(facts["last_good_config"]) or facts["stamp"] == RESTORING
        if facts and self._is_installed(login):
            seen |= {
                "address": facts.identity["node_ip"],
                "cluster": facts.cluster or "unknown",
                "ours": facts.identity["owner"] == self._order.owner or facts["stamp"] == NEVER_FINISHED,
                "version": facts.version,
                "active": facts.k3s_active(login.role),
                "member_name": facts["member_name"] or None,
                "datastore": facts.etcd_status.get("header", {}).get("cluster_id"),
                "healthy": facts.etcd_healthy,
                "serving": facts.serving,
            }
        return Host(login.id, login.node_name, login.role, **(seen | more))  # type: ignore[arg-type]

    def _wanted_host(self, machine: Machine, resize_due: bool) -> Host:
        facts = self._facts.get(machine.id)
        if facts is None:
            return self._host(machine)
        if problems := tuple(self._problems(machine, facts)):
            return self._host(machine, problems=problems)
        differs = self._differences(machine)
        reasons = {
            "its settings changed": differs[Group.K3S],
            "its certificates expire soon": facts.certificates_expiring,
        }
        trigger = self._order.spec.system_upgrade_trigger
        trigger_differs = facts["system_upgrade_trigger"] != trigger_note(trigger)
        upgrade_due = trigger_differs and bool(trigger and facts["system_upgrade_trigger"])
        return self._host(
            machine,
            address=node_ip_of(machine, facts),
            architecture=facts["architecture"],
            starts_cluster=machine.cluster_init,
            unprepared=not self._releases.is_prepared(machine, facts, self.version),
            restart_reasons=tuple(reason for reason, holds in reasons.items() if holds),
            files_differ=differs[Group.LIVE] or bool(facts["leaving"]) or (trigger_differs and not upgrade_due),
            balancer_differs=self.balancer_differs(machine),
            system_upgrade_due=upgrade_due,
            resize_due=resize_due,
        )

    def _problems(self, machine: Machine, facts: Facts) -> Iterator[str]:
        node_ip = node_ip_of(machine, facts)
        if facts.has_other_k3s:
            yield "it belongs to another cluster: it has a k3s that we did not install. Uninstall that, or use another."
        if facts["architecture"] not in ARCHITECTURES:
            yield f"its architecture is {facts['architecture']}; only amd64 and arm64 are supported."
        if self._boots[facts["boot_id"]] > 1:
            yield "it is listed twice, under different addresses."
        if not facts.interface_with(node_ip) or ip_address(node_ip).is_loopback:
            remedy = "Reboot it, and deploy again" if self._order.spec.on_cloud else "Check node_ip"
            yield f"it has no network interface with the address {node_ip} that other nodes can use. {remedy}."
        if machine.role == "server":
            yield from self._fixed_flag_changes(machine)
        if not self._is_installed(machine):
            return
        fixed = {"node_name": machine.node_name, "role": machine.role}
        fixed |= {"node_ip": node_ip} if machine.role == "server" else {}
        for name, value in fixed.items():
            if facts.identity[name] != value:
                yield (
                    f"it joined a cluster with the {name} {facts.identity[name]}, which cannot change to {value} in "
                    "place. Change it back; or take the machine out, deploy, and add it again."
                )

    def _fixed_flag_changes(self, machine: Machine) -> Iterator[str]:
        """Compared with any server's, since a newcomer has to match the cluster too."""
        running = next(filter(None, (self._facts[server.id].last_good_config for server in self._servers)), None)
        if running is None:
            return
        old, new = fixed_flags(running), fixed_flags(k3s_flags(self._order.spec, machine))
        for flag in old:
            if old[flag] != new[flag]:
                yield (
                    f"{flag} must match on all servers, so it cannot change from {old[flag]} to {new[flag]} in a "
                    "running cluster. Change it back, or make a new cluster."
                )

    def _cluster(self, view: View) -> Cluster:
        members = tuple(
            Member(
                each["ID"],
                each.get("name", ""),
                urlsplit(each["peerURLs"][0]).hostname or "",
                each.get("isLearner", False),
            )
            for each in view.members
        )
        volumes = node_objects.local_volumes(view.volumes) if self._order.platform.deletes_machines else {}
        nodes = {}
        for name, node in view.nodes.items():
            machine = self._order.machines.get(name)
            nodes[name] = Node(
                managed=node_objects.is_managed(node),
                version=node["status"].get("nodeInfo", {}).get("kubeletVersion", ""),
                ready=node_objects.is_ready(node),
                cordoned_by_us=node_objects.is_cordoned_by_us(node),
                labels_differ=bool(machine and node_objects.relabel(node, machine.node_label, machine.node_taint)),
                local_volumes=tuple(volumes.get(name, ())),
            )
        return Cluster(members, nodes)
