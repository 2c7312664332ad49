"""Runs in every plan, before anything is billed: lays the servers out, and looks for reasons to stop.

A reason is returned, not raised. A precondition then fails the plan, and Terraform ignores that on destroy.
"""

from __future__ import annotations

import json
import secrets
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from cdktf_k3s.runtime.errors import Refusal
from cdktf_k3s.runtime.hetzner import checks, tainted
from cdktf_k3s.runtime.hetzner.api import Api, Json
from cdktf_k3s.runtime.hetzner.catalog import Catalog
from cdktf_k3s.runtime.hetzner.cost import cost_of
from cdktf_k3s.runtime.hetzner.layout import balancer_location, lay_out
from cdktf_k3s.runtime.hetzner.network import attachments, changed_network, range_clashes
from cdktf_k3s.runtime.hetzner.recorded import Recorded
from cdktf_k3s.spec.hetzner.order import Order
from cdktf_k3s.spec.hetzner.public_keys import fingerprint, without_comment

_EXAMPLE_KEY = "EXAMPLE/ONLY"  # in the cluster.yaml that we ship


def probe(document: Mapping[str, Any]) -> dict[str, str]:
    preflight = _Preflight(Order.from_terraform(document["order"]), Recorded(document["addresses"]))
    return {
        "refusal": "\n".join(preflight.refusals(document["cluster_ranges"], document["login"])),
        "notice": "\n".join(preflight.notices()),
        "layout": json.dumps(preflight.layout(), sort_keys=True),
    }


class _Preflight:
    def __init__(self, order: Order, recorded: Recorded) -> None:
        self._order, self._recorded, self._memory = order, recorded, recorded.memory()
        self._api = Api(order.token)
        self._catalog = Catalog(self._api)
        known = recorded.ids("servers")
        servers = self._api.of_cluster("server", order.name, known)
        if not servers.keys() & known:
            _refuse_another_project(self._api, order, recorded)
        self._strays = [server for id, server in servers.items() if id not in known]
        self._existing = recorded.existing(servers)
        self._slots = lay_out(order.pools, self._existing, self._catalog.server_types)

    def refusals(self, cluster_ranges: Mapping[str, str], login: Json) -> Iterator[str]:
        order, slots, catalog = self._order, self._slots, self._catalog
        if self._state_is_lost():
            yield (
                f"Hetzner has servers of a cluster called {order.name} that this Terraform state does not know: "
                f"{_names(self._strays)}. Point `backend` at the state that made them, or restore that state. "
                "If you renamed the construct, give it back its id. For a second cluster, choose another name."
            )
            return
        if not any(pool.count for pool in order.pools.values() if pool.role == "server"):
            yield "server_pools: needs at least one server."
        if any(_EXAMPLE_KEY in key for key in order.ssh_public_keys):
            yield "ssh_public_keys: still holds the example, with which nobody can log in. Put your own key there."
        elif "keys" in login and not all(slot.server for slot in slots):
            yield from _locked_out(order, login["keys"])
        if self._existing:
            yield from changed_network(order, self._zone(), self._recorded)
        yield from tainted.irreplaceable(self._recorded)
        yield from self._fixed_settings()
        yield from range_clashes(order.ip_range or order.subnet, cluster_ranges)
        yield from checks.unknown_names(order, slots, catalog)
        yield from checks.several_zones(order, catalog)
        yield from checks.unavailable(order, slots, catalog)
        for name in order.pools:
            if self._first_boot_changed(name) or any(slot.pool == name and not slot.server for slot in slots):
                yield from checks.unusable_image(order, name, catalog)
        yield from checks.overcrowding(order, slots, len(self._existing))

    def notices(self) -> Iterator[str]:
        if self._strays and not self._state_is_lost():
            yield (
                f"Hetzner made servers whose creation was never recorded: {_names(self._strays)}. "
                "They are not part of the cluster, but they are billed. Delete them in Hetzner's console."
            )
        for name, pool in self._order.pools.items():
            path, own = checks.pool_path(self._order, name), [slot for slot in self._slots if slot.pool == name]
            if self._first_boot_changed(name) and (staying := [slot.key for slot in own if slot.server]):
                yield (
                    f"{path}: the new image or cloud_init applies to new servers only, and not to "
                    f"{', '.join(staying)}. To replace those, rename the pool."
                )
            spread = Counter(slot.location for slot in own)
            before = self._memory.get("pools", {}).get(name, {}).get("locations", pool.locations)
            unused = sorted(set(pool.locations) - set(before) - set(spread))
            if unused and max(spread.values(), default=0) > 1:
                yield (
                    f"{path}: servers stay where they are, so {', '.join(unused)} will get only new ones. "
                    "To spread them now, raise count for one deploy and then lower it."
                )

    def layout(self) -> Json:
        order, slots = self._order, self._slots
        ours = self._recorded.ids("firewall")
        location = balancer_location(order.pools, slots, self._memory.get("balancer_location", ""))
        return {
            "servers": {
                slot.key: {
                    "pool": slot.pool,
                    "location": slot.location,
                    "group": slot.group or "",
                    # Such as the one that admits a CI runner. Terraform would detach them.
                    "other_firewalls": sorted(_firewalls(slot.server) - ours),
                    "attachments": attachments(slot.server, self._recorded),
                }
                for slot in slots
            },
            "groups": sorted({slot.group for slot in slots if slot.group}),
            "suffixes": tainted.name_suffixes(self._recorded),
            "ip_range": order.ip_range,
            "subnet": order.subnet,
            "zone": self._zone(),
            "balancer_location": location,
            "cost": cost_of(order, slots, self._catalog).as_json(),
            "has_ccm": order.has_ccm,
            "reclaim_policy": order.reclaim_policy,
            "resize": self._resize_token(),
            "pools": {name: self._settings(name) for name in order.pools},
            **self._ssh_key(),
        }

    def _fixed_settings(self) -> Iterator[str]:
        # The reconciler would refuse this too, but by then Terraform has uninstalled the controller.
        has_members = any(each.server["protection"]["delete"] for each in self._existing)
        if has_members and self._memory.get("has_ccm", self._order.has_ccm) != self._order.has_ccm:
            yield "ccm.enabled cannot change in a running cluster, since k3s fixes it at the start. Change it back."
        policy = self._memory.get("reclaim_policy")
        if has_members and policy and self._order.reclaim_policy not in ("", policy):
            yield (
                f"csi.reclaim_policy cannot change from {policy}, since Kubernetes fixes it in the storage class. "
                "Change it back. For new volumes, add a StorageClass of your own with the provisioner "
                "csi.hetzner.cloud. For one that exists, edit its PersistentVolume's persistentVolumeReclaimPolicy."
            )
        api, before = self._order.load_balancers.get("api_load_balancer"), self._recorded.attributes("api")
        if api and api.location and before and api.location != before["location"]:
            yield (
                f"api_load_balancer.location: it is in {before['location']}, and cannot move. For a new one, with a "
                "new address, deploy once without api_load_balancer."
            )

    def _state_is_lost(self) -> bool:
        """The reconciler protects each member from deletion, so a protected stray was once recorded somewhere."""
        is_empty = not self._recorded.instances("firewall")
        return any(is_empty or server["protection"]["delete"] for server in self._strays)

    def _zone(self) -> str:
        places = (place for pool in self._order.pools.values() for place in pool.locations)
        return min((self._catalog.zones[place] for place in places if place in self._catalog.zones), default="")

    def _settings(self, name: str) -> Json:
        pool = self._order.pools[name]
        return {"first_boot": f"{pool.image} {pool.cloud_init_digest}", "locations": sorted(pool.locations)}

    def _first_boot_changed(self, name: str) -> bool:
        before = self._memory.get("pools", {}).get(name, {})
        return bool(before.get("first_boot") != self._settings(name)["first_boot"])

    def _resize_token(self) -> str:
        """Changes while a server has the wrong type, so also after a resize in Hetzner's console."""
        wrong = any(slot.server for name in self._order.pools for slot in checks.to_buy(self._order, self._slots, name))
        return secrets.token_hex(4) if wrong else str(self._memory.get("resize", ""))

    def _ssh_key(self) -> Json:
        """One key is enough to stop Hetzner from setting a root password; cloud-init installs them all.

        Hetzner holds a key only once, so one that is not ours is used as it is, and stays out of the state.
        """
        wanted = {fingerprint(key): without_comment(key) for key in self._order.ssh_public_keys}
        ours = self._recorded.ids("ssh_key")
        present = [key for key in self._api.all("ssh_key") if key["fingerprint"] in wanted]
        if present and not any(key["id"] in ours for key in present):
            return {"borrowed_keys": [str(min(key["id"] for key in present))], "own_keys": {}}
        chosen = next((key["fingerprint"] for key in present if key["id"] in ours), min(wanted))
        return {"borrowed_keys": [], "own_keys": {chosen.replace(":", "")[:8]: wanted[chosen]}}


def _refuse_another_project(api: Api, order: Order, recorded: Recorded) -> None:
    """Raised, to stop a destroy too: the provider would take everything for deleted, and drop it from the state."""
    kinds = [kind for kind in ("firewall", "network") if recorded.ids(kind)]
    if kinds and not any(api.find(kind, id) for kind in kinds for id in recorded.ids(kind)):
        forget = recorded.command("state rm", *(recorded.addresses[kind] for kind in kinds))
        raise Refusal(
            f"The Hetzner project of the token in {order.token.reference} has neither the {' nor the '.join(kinds)} "
            "nor any server that the state records, so the token is probably another project's. Use the right one. "
            f"If you did delete them all by hand, run this and try again:\n  {forget}"
        )


def _locked_out(order: Order, private_keys: list[Json]) -> Iterator[str]:
    # Imported here, so that a plan that makes no server loads no SSH library.
    from cdktf_k3s.runtime.hetzner.held_keys import holds_none_of

    if holds_none_of(order.ssh_public_keys, private_keys):
        where = "ssh_private_keys" if private_keys else "ssh-agent or, without a passphrase, in ~/.ssh"
        yield (
            f"ssh_public_keys: none has its private key in {where}, so this deploy could not log in to the servers "
            "that it makes. List your own public key, or give the deploy the private key of one that is listed."
        )


def _names(servers: list[Json]) -> str:
    return ", ".join(sorted(server["name"] for server in servers))


def _firewalls(server: Json | None) -> set[int]:
    return {firewall["id"] for firewall in server["public_net"]["firewalls"]} if server else set()
