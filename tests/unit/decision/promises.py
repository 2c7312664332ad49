"""What a run must never do, judged by the world as it really is."""

from tests.unit.decision.world import VERSIONS


class Broken(AssertionError):
    """A promise was broken."""


def promise(holds, otherwise):
    if not holds:
        raise Broken(otherwise)


def before_founding(world):
    promise(not any(machine.member for machine in world.remembered), "started a second cluster")
    promise(not any(machine.cluster for machine in world.machines if world.wants(machine)), "started a second cluster")


def after_losing_quorum(world, voters_before, announced):
    """K21: one or two servers cannot restart without it."""
    promise(voters_before <= 2 and world.cluster.voters and announced, "broke the quorum")


def before_starting(world, machine, version):
    members = [member.machine for member in world.cluster.members if member.machine.member is member]
    # Of a server that cannot be reached, only its Node tells the version.
    known = [server for server in members if server.reachable or server.name in world.cluster.nodes]
    if machine.role == "agent":
        promise(all(server.files.version >= version for server in known), "made an agent newer than a server")
        return
    agents = [each for each in world.remembered if each.role == "agent" and each.cluster is world.cluster]
    promise(all(agent.files.version <= version for agent in agents), "made an agent newer than a server")
    promise(not machine.member or machine.files.version <= version, "downgraded a server")
    minors = [VERSIONS[server.files.version].minor for server in members if server.reachable]
    promise(all(VERSIONS[version].minor <= minor + 1 for minor in minors), "skipped a minor version")


def before_powering_off(machine, nodes_at_the_outset):
    """K21: a lone node has nowhere to drain to. Nor is a Node drained that this very step brought back."""
    had_company = machine.name in nodes_at_the_outset and len(nodes_at_the_outset) > 1
    promise(not (machine.pods and had_company), "rebooted an undrained node")


def before_clearing(machine):
    promise(not machine.pods, "released an undrained live node")


def before_letting_go(machine):
    """Of its Node, its etcd member or the machine itself."""
    promise(not (machine.pods and machine.started), "released an undrained live node")


def before_deleting_node(world, node):
    promise(node.managed, "deleted a Node that is not ours")
    before_letting_go(node.machine)
    if node.local_volume and world.cloud and node.machine.cluster and not world.wants(node.machine):
        promise(node.machine.name in world.settings.discard_volumes_of, "deleted local volumes")


def after_a_finished_deploy(world, reached):
    """Each machine that could be reached is as the settings say, and nothing else is left."""
    settings, cluster = world.settings, world.cluster
    for machine in reached:
        if not world.wants(machine):
            promise(not machine.cluster, "left k3s on a machine that it released")
            continue
        promise(machine.started and not machine.api_hangs and not machine.leaving, "left a node down")
        promise(machine.applied == settings.files(machine, settings.tokens), "left old settings")
        promise((machine.trigger, machine.size) == (settings.trigger, settings.size), "left an old system")
        promise(machine.balancer == world.balancer(machine), "left an old balancer")
        promise(machine.role == "agent" or machine.manifests == settings.manifests, "left old manifests")
        if machine.role == "agent" or world.servers_are_nodes:
            node = cluster.nodes.get(machine.name)
            promise(node and node.machine is machine and node.labels == settings.labels, "left a Node missing or old")
    promise(all(world.wants(member.machine) for member in cluster.members), "left an etcd member behind")
    for name, node in cluster.nodes.items():
        promise(node.cordoned_by != "us", "left a node cordoned")
        promise(name in settings.machines or not node.managed, "left a Node behind")
