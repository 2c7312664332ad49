"""Which servers stay and where new ones go, over seeded random sequences of edits."""

import random
from collections import Counter
from itertools import count

import pytest

from cdktf_k3s.runtime.hetzner.layout import Existing, balancer_location, lay_out
from cdktf_k3s.spec.hetzner.order import OrderedPool

LOCATIONS = ["fsn1", "nbg1", "hel1"]
TYPES = {
    name: {"name": name, "architecture": architecture, "disk": disk}
    for name, architecture, disk in [("cx23", "x86", 40), ("cx33", "x86", 80), ("cax11", "arm", 40)]
}
_ids = count(1)


def random_pool(rng, name):
    return OrderedPool(
        role="server" if name.startswith("control") else "agent",
        count=rng.choice([0, 1, 2, 3, 5, 9, 10, 11, 23]),
        server_type=rng.choice(list(TYPES)),
        locations=rng.sample(LOCATIONS, rng.randint(1, 3)),
    )


def built(pools, slots):
    """The servers after a deploy of this layout."""

    def server(slot):
        kind = TYPES[pools[slot.pool].server_type]
        new = {"id": next(_ids), "location": {"name": slot.location}, "primary_disk_size": kind["disk"]}
        return (slot.server or new) | {"server_type": kind, "status": "running"}

    return [Existing(slot.key, server(slot), slot.group) for slot in slots]


@pytest.mark.parametrize("seed", range(40))
def test_h1_an_edit_touches_only_what_it_must(seed):
    rng, pools, existing = random.Random(seed), {}, []
    for _ in range(15):
        # "a-1" and "a" would share keys if a key's pool were found by its prefix.
        edited = rng.choice(["control", "control-b", "a", "a-1", "b"])
        pools.pop(edited, None)
        if rng.random() < 0.8:
            pools[edited] = random_pool(rng, edited)
        slots = lay_out(pools, existing, TYPES)
        before, new = {each.key: each for each in existing}, [slot for slot in slots if not slot.server]

        assert len({slot.key for slot in slots}) == len(slots)
        assert Counter(slot.pool for slot in slots) == +Counter({name: pool.count for name, pool in pools.items()})
        assert all(slot.location in pools[slot.pool].locations for slot in slots)
        assert all(slot.pool == edited and slot.key not in before for slot in new)
        for slot in slots:
            if slot.server:
                old, kind = before[slot.key], TYPES[pools[slot.pool].server_type]
                assert (slot.server, slot.location, slot.group) == (old.server, old.location, old.group)
                assert kind["architecture"] == old.server["server_type"]["architecture"]
                assert kind["disk"] >= old.server["primary_disk_size"]
        # Old and new servers exist together for a while.
        assert max(Counter(each.group for each in (*existing, *new)).values(), default=0) <= 10

        shuffled = {n: p.model_copy(update={"locations": p.locations[::-1]}) for n, p in reversed(pools.items())}
        assert sorted(lay_out(shuffled, existing[::-1], TYPES), key=str) == sorted(slots, key=str)
        existing = built(pools, slots)
        assert all(slot.server for slot in lay_out(pools, existing, TYPES))


def control(count, locations=LOCATIONS):
    return {"control": OrderedPool(role="server", count=count, server_type="cx23", locations=locations)}


def test_growing_and_shrinking_again_spreads_a_pool_over_its_locations():
    existing = []
    for pools in (control(3, ["fsn1"]), control(5), control(3)):
        existing = built(pools, lay_out(pools, existing, TYPES))
    assert sorted(each.location for each in existing) == sorted(LOCATIONS)


def test_shrinking_gives_up_a_server_that_is_off_before_one_that_runs():
    existing = built(control(3), lay_out(control(3), [], TYPES))
    existing[0].server["status"] = "off"
    assert [slot.key for slot in lay_out(control(2), existing, TYPES)] == [each.key for each in existing[1:]]


def test_new_load_balancers_stay_in_one_location_while_it_has_a_server():
    pools = control(3)
    slots = lay_out(pools, [], TYPES)
    assert balancer_location(pools, slots) == "fsn1"
    assert balancer_location(pools, lay_out(pools, built(pools, slots[::-1]), TYPES)) == "fsn1"
    assert balancer_location(pools, slots, before="nbg1") == "nbg1"
    assert balancer_location(pools, slots[:2], before="nbg1") == "fsn1"
