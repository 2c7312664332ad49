"""What a run can see of the world. The counterpart of runtime/cluster/assessment.py."""

from cdktf_k3s.runtime.cluster.situation import Cluster, Host, Member, Node, Situation
from tests.unit.decision.world import VERSIONS, Tokens


class Sight:
    def __init__(self, world, reached, snapshot_taken=False):
        self._world, settings = world, world.settings
        serving, seen = world.serving(), set(reached)
        servers = [machine for machine in reached if machine.role == "server" and machine.cluster]
        self.serving = [machine for machine in servers if machine in serving]
        self._quorum = bool(world.cluster and world.cluster.has_quorum)
        self.tokens = self._tokens_in_force(servers) if servers else settings.tokens
        self.situation = Situation(
            version=VERSIONS[settings.version],
            hosts=tuple([self._host(machine, machine in seen) for machine in world.remembered]),
            cluster=self._cluster() if self.serving else None,
            servers_are_nodes=world.servers_are_nodes,
            tokens_differ=any(each.files.tokens != settings.tokens for each in servers if world.wants(each)),
            snapshot_taken=snapshot_taken,
            may_discard_volumes_of=settings.discard_volumes_of,
        )

    def _tokens_in_force(self, servers):
        first, configured = (self.serving or servers)[0], self._world.settings.tokens.server
        if first.running:
            return Tokens(first.cluster.token, first.files.tokens.agent)
        if any(configured in (server.files.tokens.server, server.token_in_force) for server in servers):
            return Tokens(configured, first.files.tokens.agent)
        return first.files.tokens

    def _host(self, machine, reached):
        world, settings, member = self._world, self._world.settings, machine.member
        wanted, seen = world.wants(machine), {}
        if reached and machine.cluster:
            healthy = bool(self._quorum and member and member.up and not member.learner)
            seen = {
                "address": machine.id,
                "cluster": "ours",
                "version": VERSIONS[machine.files.version],
                "active": machine.started,
                "member_name": member and member.name,
                "datastore": "ours" if healthy else None,
                "healthy": healthy,
                "serving": machine in self.serving,
            }
        if reached and wanted:
            as_wanted = settings.files(machine, self.tokens) == machine.files == machine.applied
            manifests = settings.manifests if machine.role == "server" else 0
            seen |= {
                "address": machine.id,
                "unprepared": settings.version not in machine.releases,
                "restart_reasons": () if as_wanted else ("its settings changed",),
                "files_differ": machine.manifests != manifests or machine.leaving,
                "balancer_differs": machine.balancer != world.balancer(machine),
                "system_upgrade_due": machine.trigger not in (None, settings.trigger),
                "resize_due": machine.size != settings.size,
            }
        return Host(machine.id, machine.name, machine.role, wanted, reached, **seen)

    def _cluster(self):
        world, settings = self._world, self._world.settings
        members = [Member(each.id, each.name, each.machine.id, each.learner) for each in world.cluster.members]
        nodes = {
            name: Node(
                managed=node.managed,
                ready=node.machine.started or node.looks_ready,
                version=VERSIONS[node.version].text,
                cordoned_by_us=node.cordoned_by == "us",
                labels_differ=name in settings.machines and node.labels != settings.labels,
                local_volumes=("default/data",) if node.local_volume and world.cloud else (),
            )
            for name, node in world.cluster.nodes.items()
        }
        return Cluster(tuple(members), nodes)
