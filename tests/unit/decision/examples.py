"""For each guard and quorum check, a situation that it alone refuses."""

from dataclasses import replace

import pytest

from cdktf_k3s.runtime.cluster.decide import decide
from cdktf_k3s.runtime.errors import Refusal
from tests.unit.decision.sight import Sight
from tests.unit.decision.world import Member, Tokens, World

EXAMPLES = {}


def situation_of(world, **changes_by_name):
    """As a new run finds it, with changes to hosts for what the model does not have."""
    world.open_run()
    world.settle()
    situation = Sight(world, [machine for machine in world.remembered if machine.reachable]).situation
    return replace(
        situation, hosts=tuple(replace(host, **changes_by_name.get(host.name, {})) for host in situation.hosts)
    )


def expect_refusal(name):
    arrange, words = EXAMPLES[name]
    world = World.running(3, 1, cloud=True)
    situation = arrange(world) or situation_of(world)
    with pytest.raises(Refusal, match=words):
        decide(situation)


def refused(words):
    """The function gets a cluster of s1, s2, s3 and a1."""
    return lambda arrange: EXAMPLES.setdefault(arrange.__name__, (arrange, words))


@refused("a1: it is listed twice")
def an_unusable_machine(world):
    return situation_of(world, a1={"problems": ("it is listed twice",)})


@refused("a2 cannot be reached, and has not joined")
def an_unreachable_newcomer(world):
    world.want("agent", "a2").power_off()


@refused("a1 cannot be reached, and has not joined")
def an_unreachable_replacement(world):
    world.want("agent", "a1").power_off()


@refused("different clusters: a1 / s1, s2, s3")
def a_machine_of_another_cluster(world):
    return situation_of(world, a1={"cluster": "another"})


@refused("different clusters: s1, s2 / s3")
def a_server_with_its_own_etcd(world):
    return situation_of(world, s3={"datastore": "another"})


@refused("another Terraform state")
def a_new_state_that_leaves_a_machine_out(world):
    world.remembered.remove(world.settings.machines.pop("a1"))
    return situation_of(world, **{name: {"ours": False} for name in world.settings.machines})


@refused("s2, s3 cannot be reached, and may hold the cluster")
def k5_a_blank_server_whose_peers_are_unreachable(world):
    world["s1"].wipe()
    world["s2"].ssh = world["s3"].ssh = False


@refused("there was a cluster: a1 belonged to it")
def blank_servers_beside_an_agent(world):
    for server in world.settings.of_role("server"):
        server.wipe()


@refused("there was a cluster: s1, s2, s3 belonged to it")
def new_servers_while_the_old_are_unreachable(world):
    world["a1"].wipe()
    for server in world.settings.of_role("server"):
        server.ssh = False
        world.want("server", server.name)


@refused("no quorum, and s2, s3 cannot be reached")
def most_servers_dead(world):
    world["s2"].power_off()
    world["s3"].power_off()


@refused(r"1.31.2\+k3s1 would downgrade")
def k4_a_downgrade(world):
    world.settings.version -= 1


@refused("skips a minor version.*1.33 first")
def k4_a_skipped_minor(world):
    world.settings.version += 4


@refused("s3 cannot be reached: it would be left behind")
def an_upgrade_while_a_server_is_down(world):
    world.settings.version += 1
    world["s3"].power_off()


@refused("s3 cannot be reached: it would be left behind")
def a_new_agent_while_the_last_old_server_is_down(world):
    world.settings.version += 1
    for machine in (world["s1"], world["s2"]):
        machine.files = machine.applied = world.settings.files(machine, world.settings.tokens)
        world.cluster.nodes[machine.name].version = world.settings.version
    world["s3"].power_off()
    world.want("agent", "a1")


@refused("Cannot rotate the tokens while s3")
def a_rotation_while_a_server_is_down(world):
    world.settings.tokens = Tokens(1, 1)
    world["s3"].power_off()


@refused("a1: a Node of that name exists and is not ours")
def a_name_that_a_stranger_has(world):
    world["a1"].wipe()
    world.cluster.nodes["a1"].managed = False


@refused("a1 would be deleted with the local volumes of default/data")
def removing_a_node_with_local_volumes(world):
    world.cluster.nodes["a1"].local_volume = True
    del world.settings.machines["a1"]


@refused("a1 would be deleted with the local volumes of default/data")
def replacing_a_node_with_local_volumes_while_it_is_down(world):
    world.cluster.nodes["a1"].local_volume = True
    world["a1"].power_off()
    world.want("agent", "a1")


@refused("Cannot add s4: etcd could lose its quorum. 2 of its 3 .* s3 is not")
def k7_adding_a_server_while_one_is_down(world):
    world["s3"].power_off()
    world.want("server", "s4")


@refused("Cannot remove s1: etcd could lose its quorum")
def k7_removing_a_server_while_another_is_down(world):
    world["s3"].power_off()
    del world.settings.machines["s1"]


@refused("Cannot restart s1: etcd could lose its quorum")
def k7_restarting_a_server_while_anothers_health_is_unknown(world):
    world["s3"].ssh = False
    world.settings.server += 1


@refused("Cannot add s5: s4 has not finished joining")
def adding_a_server_beside_a_learner(world):
    learner = world.want("server", "s4")
    learner.power_off()
    world.cluster.members.append(Member("learner", learner, "s4-0"))
    world.want("server", "s5")


@refused("Cannot restart s4: etcd could lose its quorum")
def resizing_a_learner_whose_vote_would_be_needed(world):
    learner = world.want("server", "s4")
    learner.files, learner.cluster, learner.size = world["s1"].files, world.cluster, 1
    learner.member = Member("learner", learner, "s4-0")
    world.cluster.members.append(learner.member)
    world["s3"].power_off()


@refused("Cannot remove s1: it is the last server")
def replacing_a_lone_server_under_its_own_name(_):
    world = World.running(1)
    world.want("server", "s1")
    return situation_of(world)
