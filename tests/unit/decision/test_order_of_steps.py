"""The waves that a deploy really takes, though it plans again after each."""

import pytest

from cdktf_k3s.runtime.cluster.steps import Label, Prepare
from tests.unit.decision.deploy import Deploy
from tests.unit.decision.world import Machine, Node, Tokens, World

DOWNTIME = "With fewer than three servers, the API is down while a server restarts."


def outline(waves):
    return [
        " ".join([type(wave[0]).__name__, *(step.name + "*" * getattr(step, "drain", False) for step in wave)])
        for wave in waves
        if not isinstance(wave[0], Prepare | Label)
    ]


def deployed(world):
    """A line for each wave, with a star on each node that is drained. The plan must have foretold it."""
    deploy = Deploy(world)
    foretold = outline(deploy.plan().waves)
    assert outline(deploy.run().waves) == foretold
    return foretold


def keep(world, *names):
    world.settings.machines = {name: world[name] for name in names}


def test_a_first_deploy_joins_servers_one_by_one_and_agents_together():
    world = World()
    world.want_many(3, 2)
    assert deployed(world) == ["Found s1", "Join s2 a1 a2", "Join s3"]


def test_k1_nothing_changed_means_nothing_to_do():
    assert not Deploy(World.running(3, 2)).run().waves


def test_k2_a_setting_restarts_only_the_nodes_that_it_touches():
    world = World.running(3, 2)
    world.settings.agent += 1
    assert deployed(world) == ["Restart a1", "Restart a2"]
    world.settings.manifests += 1
    world.settings.labels += 1
    assert deployed(world) == ["Sync s1 s2 s3 a1 a2 s1 s2 s3"]


def test_k3_an_upgrade_takes_a_snapshot_then_servers_one_by_one_then_agents_in_batches():
    world = World.running(3, 9)
    world.settings.version += 2
    assert deployed(world) == [
        *("Snapshot cluster", "Restart s1*", "Restart s2*", "Restart s3*"),
        *("Restart a1*", "Restart a2* a3* a4*", "Restart a5* a6* a7*", "Restart a8* a9*"),
    ]


def test_k3_a_new_agent_waits_for_the_last_old_server():
    world = World.running(3)
    world.settings.version += 2
    world.want("agent", "a1")
    del world.settings.machines["s3"]
    assert [line for line in deployed(world) if not line.startswith("Sync")][-2:] == ["Remove s3*", "Join a1"]


def test_k6_servers_go_from_one_to_five_and_back_one_change_at_a_time():
    world = World.running(1, cloud=True)
    for names in (["s2", "s3"], ["s4", "s5"]):
        for name in names:
            world.want("server", name)
        assert deployed(world) == ["Snapshot cluster", *(f"Join {name}" for name in names)]
    keep(world, "s1", "s2", "s3")
    assert deployed(world) == ["Snapshot cluster", "Remove s4*", "Remove s5*"]
    keep(world, "s3")
    assert deployed(world) == ["Snapshot cluster", "Remove s1*", "Remove s2*"]


def test_k6_new_servers_join_before_the_old_leave():
    world = World.running(3, cloud=True)
    keep(world, *(world.want("server", name).name for name in ("t1", "t2", "t3")))
    assert deployed(world)[1:] == ["Join t1", "Join t2", "Join t3", "Remove s1*", "Remove s2*", "Remove s3*"]


def test_k6_servers_that_keep_their_names_are_swapped_one_at_a_time():
    world = World.running(3, cloud=True)
    world.want_many(3, 0)
    assert deployed(world)[1:] == ["Remove s1*", "Join s1", "Remove s2*", "Join s2", "Remove s3*", "Join s3"]


def test_k6_a_lone_server_can_pass_its_name_on_once_others_have_joined():
    world = World.running(1, cloud=True)
    world.want_many(3, 0)
    assert deployed(world)[1:] == ["Join s2", "Join s3", "Remove s1*", "Join s1"]


def test_k7_a_dead_server_leaves_before_its_replacement_joins():
    world = World.running(3, cloud=True)
    world.settings.machines.pop("s2").power_off()
    world.want("server", "s4")
    assert deployed(world) == ["Snapshot cluster", "Remove s2", "Join s4"]


def test_k7_a_blank_server_is_replaced_before_one_whose_api_hangs_restarts():
    world = World.running(3, cloud=True)
    world["s1"].wipe()
    world["s3"].api_hangs = True
    assert deployed(world) == ["Snapshot cluster", "Remove s1", "Join s1", "Restart s3"]


def test_a_server_that_is_down_is_started_first_and_rebooted_later():
    world = World.running(3)
    world["s1"].stop()
    world.settings.trigger += 1
    assert deployed(world)[1:] == ["Restart s1", "Restart s1*", "Restart s2*", "Restart s3*"]


def test_a_hung_server_is_revived_though_one_that_has_left_etcd_cannot_be():
    world = World.running(2, cloud=True)
    world.cluster.members.remove(world.settings.machines.pop("s2").member)
    world.machines[1].stop()
    world["s1"].api_hangs = True
    assert outline(Deploy(world).run().waves) == ["Revive s2 s1", "Remove s2*"]


def test_k8_a_live_agent_is_drained_a_dead_one_is_not_and_a_stranger_is_left_alone():
    world = World.running(1, 3)
    world.cluster.nodes["stranger"] = Node(Machine("", "stranger", "agent"), 0, managed=False)
    world["a2"].power_off()
    world["a3"].ssh = False
    keep(world, "s1")
    assert deployed(world) == ["Remove a2", "Remove a1*", "Remove a3*"]
    assert list(world.cluster.nodes) == ["s1", "stranger"]


def test_k8_new_agents_join_before_the_old_are_drained():
    world = World.running(1, 1)
    keep(world, "s1", world.want("agent", "b1").name)
    assert deployed(world) == ["Join b1", "Remove a1*"]


def test_k10_our_cordon_is_lifted_and_the_users_stays():
    world = World.running(1, 2)
    world.cluster.nodes["a1"].cordoned_by = "us"
    world.cluster.nodes["a2"].cordoned_by = "the user"
    assert deployed(world) == ["Uncordon a1"]


def test_k16_tokens_reach_the_servers_before_the_agents():
    world = World.running(3, 1)
    world.settings.tokens = Tokens(1, 1)
    assert deployed(world)[1:] == ["RotateTokens cluster", "Restart s1", "Restart s2", "Restart s3", "Restart a1"]


def test_k17_nodes_reboot_one_at_a_time():
    world = World.running(3, 9)
    world.settings.trigger += 1
    assert deployed(world)[1:] == [f"Restart {name}*" for name in world.settings.machines]


@pytest.mark.parametrize("change", ["version", "trigger", "size"])
@pytest.mark.parametrize(
    ("servers", "agents", "restarts"),
    [(1, 0, ["s1"]), (1, 1, ["s1*", "a1*"]), (2, 0, ["s1*", "s2*"]), (3, 0, ["s1*", "s2*", "s3*"])],
)
def test_k21_few_servers_go_ahead_after_a_snapshot_and_a_notice(change, servers, agents, restarts):
    world = World.running(servers, agents)
    setattr(world.settings, change, getattr(world.settings, change) + 1)
    assert Deploy(world).plan().notices == ((DOWNTIME,) if servers < 3 else ())
    assert deployed(world) == ["Snapshot cluster", *(f"Restart {name}" for name in restarts)]
