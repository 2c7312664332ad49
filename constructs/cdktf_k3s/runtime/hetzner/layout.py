"""Decides which servers stay and where new ones go. Pure, and blind to the order of pools and locations."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

from cdktf_k3s.runtime.hetzner.api import Json
from cdktf_k3s.spec.hetzner.order import OrderedPool

SERVERS_PER_GROUP = 10


@dataclass(frozen=True)
class Existing:
    """A server that is both at Hetzner and in the state."""

    key: str
    """Its instance key in Terraform: `<role>-<pool>-<number>`."""
    server: Json
    group: str | None = None
    doomed: bool = False
    """It goes even if it fits: it is tainted or deposed, or the user asked for a replacement."""

    @property
    def location(self) -> str:
        return str(self.server["location"]["name"])


@dataclass(frozen=True)
class Slot:
    """A server that the cluster is to have."""

    key: str
    pool: str
    location: str
    group: str | None
    server: Json | None = None
    """None until it exists."""


def lay_out(pools: Mapping[str, OrderedPool], existing: Sequence[Existing], types: Mapping[str, Json]) -> list[Slot]:
    """A new server is made before the one that it replaces goes, so it takes neither that one's key nor its place."""
    taken = {each.key for each in existing}
    members = Counter(each.group for each in existing)
    slots = []
    for name, pool in sorted(pools.items()):
        prefix = f"{pool.role}-{name}"
        own = [each for each in existing if each.key.rpartition("-")[0] == prefix and _fits(each, pool, types)]
        kept = _without_surplus(own, pool.count)
        slots += [Slot(each.key, name, each.location, each.group, each.server) for each in kept]

        spread = Counter(each.location for each in kept)
        keys = _numbered(prefix, skipping=taken)
        for _ in range(pool.count - len(kept)):
            location = min(pool.locations, key=lambda place: (spread[place], place))
            # The whole control plane shares groups, so that no two etcd members share a host.
            groups = _numbered("servers" if pool.role == "server" else f"agents-{name}")
            group = next(group for group in groups if members[group] < SERVERS_PER_GROUP)
            spread[location] += 1
            members[group] += 1
            slots.append(Slot(next(keys), name, location, group))
    return slots


def _numbered(prefix: str, skipping: Collection[str] = ()) -> Iterator[str]:
    return (name for number in count(1) if (name := f"{prefix}-{number}") not in skipping)


def _fits(each: Existing, pool: OrderedPool, types: Mapping[str, Json]) -> bool:
    """Whether the server is what the pool asks for, or can be resized to it."""
    if each.doomed or each.location not in pool.locations:
        return False
    current, wanted = each.server["server_type"], types.get(pool.server_type)
    if wanted is None or wanted["name"] == current["name"]:
        return True
    return bool(
        wanted["architecture"] == current["architecture"] and wanted["disk"] >= each.server["primary_disk_size"]
    )


def _without_surplus(servers: list[Existing], wanted: int) -> list[Existing]:
    """Drops first a server that is off, then the youngest in the fullest location."""
    kept = list(servers)
    while len(kept) > wanted:
        spread = Counter(each.location for each in kept)
        kept.remove(max(kept, key=lambda e: (e.server["status"] == "off", spread[e.location], e.server["id"])))
    return kept


def balancer_location(pools: Mapping[str, OrderedPool], slots: Sequence[Slot], before: str = "") -> str:
    """One of the control plane's locations, and the same one for as long as the cluster has a server there."""
    if any(slot.location == before for slot in slots):
        return before
    return min((slot.location for slot in slots if pools[slot.pool].role == "server"), default="")
