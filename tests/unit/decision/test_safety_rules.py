from dataclasses import replace

import pytest

from cdktf_k3s.runtime.cluster.decide import decide
from cdktf_k3s.runtime.cluster.steps import Found, Remove
from cdktf_k3s.runtime.errors import Refusal
from tests.unit.decision.deploy import Deploy
from tests.unit.decision.examples import EXAMPLES, expect_refusal, situation_of
from tests.unit.decision.world import Machine, World

# The health of a server that runs but cannot be reached is unknown.
either_way_down = pytest.mark.parametrize(
    "fail", [Machine.power_off, lambda machine: setattr(machine, "ssh", False)], ids=["dead", "unknown"]
)


def goes_ahead(members, down, fail, edit):
    world = World.running(members)
    for machine in world.machines[members - down :]:
        fail(machine)
    edit(world)
    deploy = Deploy(world)
    try:
        deploy.run()
    except Refusal as refusal:
        assert "quorum" in str(refusal) or "last server" in str(refusal)
        assert not deploy.waves
        return False
    assert deploy.waves
    return True


def limits(most_down):
    """From members to the most that may be down, where -1 is never: each limit, and one past it."""
    cases = [(members, most + beyond, not beyond) for members, most in most_down.items() for beyond in (0, 1)]
    return pytest.mark.parametrize(("members", "down", "allowed"), [case for case in cases if 0 <= case[1] < case[0]])


@either_way_down
@limits({1: 0, 2: 0, 3: 0, 5: 1, 7: 2})
def test_a_server_restarts_only_if_the_others_keep_the_quorum_or_are_too_few_to(members, down, allowed, fail):
    assert goes_ahead(members, down, fail, lambda world: setattr(world.settings, "server", 1)) == allowed


@either_way_down
@limits({1: 0, 2: 0, 3: 0, 5: 1, 7: 2})
def test_a_server_joins_only_if_the_quorum_would_outlive_its_failure_or_there_is_one(members, down, allowed, fail):
    assert goes_ahead(members, down, fail, lambda world: world.want("server")) == allowed


@either_way_down
@limits({1: -1, 2: 0, 3: 0, 5: 1, 7: 2})
def test_a_healthy_server_leaves_only_if_those_that_remain_have_a_quorum(members, down, allowed, fail):
    assert goes_ahead(members, down, fail, lambda world: world.want("server", "s1")) == allowed


@either_way_down
@pytest.mark.parametrize(("members", "down"), [(3, 1), (5, 1), (5, 2), (7, 1), (7, 3)])
def test_any_minority_of_dead_servers_can_be_replaced(members, down, fail):
    def replace_them(world):
        for machine in world.machines[members - down :]:
            world.want("server", machine.name)

    assert goes_ahead(members, down, fail, replace_them)


@pytest.mark.parametrize(("members", "blank"), [(3, 1), (5, 2), (7, 3)])
def test_k5_any_minority_of_blank_servers_rejoins_the_same_cluster(members, blank):
    world = World.running(members)
    cluster = world.cluster
    for machine in world.machines[:blank]:
        machine.wipe()
    Deploy(world).run()
    assert world.cluster is cluster
    assert len(world.serving()) == len(cluster.members) == members


@pytest.mark.parametrize("members", [1, 2, 3, 5, 7])
def test_no_cluster_is_started_while_any_server_is_unreachable(members):
    world = World.running(members)
    for machine in world.machines[1:]:
        machine.wipe()
    world["s1"].ssh = False
    with pytest.raises(Refusal, match="s1 cannot be reached, and may hold the cluster"):
        Deploy(world).run()


@pytest.mark.parametrize("example", EXAMPLES)
def test_refused_with_the_cause_named(example):
    expect_refusal(example)


def test_starting_over_clears_the_old_agents_first():
    world = World.running(1, 1)
    world["s1"].wipe()
    plan = decide(replace(situation_of(world), may_start_over=True))
    assert plan.waves[:2] == ((Remove("a1", world["a1"].id),), (Found("s1"),))


def test_a_new_state_takes_over_exactly_the_machines_of_a_cluster():
    world = World.running(3, 1)
    assert not decide(situation_of(world, **{name: {"ours": False} for name in world.settings.machines})).waves


def test_local_volumes_are_given_up_only_for_the_node_that_is_named():
    world = World.running(1, 2, cloud=True)
    for name in ("a1", "a2"):
        world.cluster.nodes[name].local_volume = True
        del world.settings.machines[name]
    world.settings.discard_volumes_of = frozenset(["a1"])
    with pytest.raises(Refusal, match=r"^a2 would be deleted[^\n]*$"):
        Deploy(world).run()
