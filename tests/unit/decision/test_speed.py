import time

import pytest

from cdktf_k3s.runtime.cluster.decide import decide
from tests.unit.decision.examples import situation_of
from tests.unit.decision.world import Tokens, World


def setting(name, value):
    return lambda world: setattr(world.settings, name, value)


def to_every(role, change):
    return lambda world: [change(world, machine) for machine in world.machines[:] if role in (None, machine.role)]


CHANGES = {
    "nothing": lambda world: None,
    "first deploy": to_every(None, lambda _, machine: machine.wipe()),
    "upgrade": setting("version", 6),
    "settings": setting("agent", 1),
    "labels": setting("labels", 1),
    "tokens": setting("tokens", Tokens(1, 1)),
    "reboot": setting("trigger", 1),
    "scale up": to_every("agent", lambda world, _: world.want("agent")),
    "scale down": to_every("agent", lambda world, machine: world.settings.machines.pop(machine.name)),
    "same names": to_every(None, lambda world, machine: world.want(machine.role, machine.name)),
    "blank agents": to_every("agent", lambda _, machine: machine.wipe()),
    "dead agents": to_every("agent", lambda _, machine: machine.power_off()),
    "stopped servers": to_every("server", lambda _, machine: machine.stop()),
}


def seconds_to_decide(change, nodes):
    world = World.running(7, nodes - 7, cloud=True)
    CHANGES[change](world)
    situation = situation_of(world)
    start = time.process_time()
    decide(situation)
    return time.process_time() - start


@pytest.mark.parametrize("change", CHANGES)
def test_deciding_for_five_times_a_thousand_nodes_is_quick(change):
    """At a thousand, quadratic code would still pass."""
    assert seconds_to_decide(change, 5000) < 0.5
