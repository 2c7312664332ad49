"""One run against the model. The counterpart of runtime/cluster/executor.py and actions.py.

A step is a generator, which yields wherever the real one can be cut short.
"""

from collections import Counter
from contextlib import suppress

from cdktf_k3s.runtime.cluster import steps
from cdktf_k3s.runtime.cluster.decide import decide
from cdktf_k3s.runtime.cluster.executor import MOST_REPEATS
from cdktf_k3s.runtime.errors import Refusal
from tests.unit.decision import promises
from tests.unit.decision.promises import promise
from tests.unit.decision.sight import Sight


class Failed(Exception):
    """A step did not work, as when k3s does not come up."""


class Killed(Exception):
    pass


class Deploy:
    def __init__(self, world):
        self.world, self.settings = world, world.settings
        self.waves, self.notices = [], set()
        self.surprised = False
        """Something has happened, or come to light, that the first plan could not know."""
        self._snapshot_taken = False
        world.open_run()
        self.reached = [machine for machine in world.remembered if machine.reachable]

    def between_pieces(self, step):
        """Where a history kills the run."""

    def while_waiting(self):
        """Where a history fails a server: during a drain, and before a look."""

    def run(self):
        taken = Counter()
        try:
            while (plan := self.plan()).waves:
                self.waves.append(wave := plan.waves[0])
                taken.update(wave)
                if any(taken[step] > MOST_REPEATS for step in wave):
                    promise(self.surprised, "repeated a step that has no effect")
                    raise Failed("this was done twice")
                self._take(wave)
                self.while_waiting()
        except Refusal:
            promise(self.surprised or not self.waves, "changed something before a refusal")
            raise
        finally:
            self.world.settle()
        self._release()
        return self

    def plan(self):
        if not all(machine.reachable for machine in self.reached if machine.role == "server"):
            raise Failed("a server went away")
        self.world.settle()
        self._sight = Sight(self.world, self.reached, self._snapshot_taken)
        plan = decide(self._sight.situation)
        self.notices.update(plan.notices)
        return plan

    def _take(self, wave):
        """The steps take turns, and each runs to its end though another has failed."""
        running, failure = [(step, _PIECES[type(step)](self, step)) for step in wave], None
        while running:
            step, pieces = running.pop(0)
            try:
                next(pieces)
                running.append((step, pieces))
            except StopIteration:
                pass
            except Failed as error:
                failure = error
            self.between_pieces(step)
        if failure:
            raise failure

    def _release(self):
        world = self.world
        promises.after_a_finished_deploy(world, self.reached)
        for machine in world.remembered:
            if not world.wants(machine):
                promises.before_letting_go(machine)
                if world.cloud:
                    machine.power_off()
                    world.machines.remove(machine)
        world.remembered = list(self.settings.machines.values())

    def _api(self):
        if not any(machine.reachable for machine in self.world.serving()):
            raise Failed("no server serves the API")
        return self.world.cluster

    def _disrupt(self, change, *, for_good=False):
        cluster = self.world.cluster
        had_quorum, voters = cluster.has_quorum, len(cluster.voters)
        change()
        if had_quorum and not cluster.has_quorum:
            announced = self._snapshot_taken and any("API is down" in notice for notice in self.notices)
            promises.after_losing_quorum(self.world, voters, announced and not for_good)

    def _write_live_files(self, machine):
        machine.manifests, machine.leaving = self.settings.manifests if machine.role == "server" else 0, False
        if machine.trigger is None:
            machine.trigger = self.settings.trigger

    def _start(self, machine, files=None):
        files = files or self.settings.files(machine, self._sight.tokens)
        promise(files.version in machine.releases, "started a release that is not there")
        promises.before_starting(self.world, machine, files.version)
        if machine.member and files.version != machine.files.version:
            promise(self._snapshot_taken, "upgraded a server without a snapshot")
        self._disrupt(machine.stop)
        machine.files, machine.running = files, True
        self._write_live_files(machine)
        yield from self._await_k3s(machine)

    def _await_k3s(self, machine):
        yield
        while self.world.advance(machine):
            yield
        self.world.settle()
        if not machine.started:
            raise Failed(f"k3s did not come up on {machine.name}")

    def _clear(self, machine):
        promises.before_clearing(machine)
        if machine.member:
            self._disrupt(machine.wipe, for_good=True)
        machine.wipe()

    def _drain(self, step, *, is_server):
        """False if the step has to wait, since a server has failed meanwhile."""
        node = self._api().nodes[step.name]
        node.cordoned_by = node.cordoned_by or "us"
        yield
        for machine in self.world.machines:
            machine.pods &= machine.name != step.name
        yield
        if not is_server:
            return True
        self.while_waiting()
        return self.is_still_next(step)

    def is_still_next(self, step):
        return step in next(iter(self.plan().waves), ())

    def prepare(self, step):
        self.world[step.name].releases |= {self.settings.version}
        yield

    def found(self, step):
        machine = self.world[step.name]
        promises.before_founding(self.world)
        self._clear(machine)
        yield
        machine.files = self.settings.files(machine, self._sight.tokens)
        self.world.found(machine)
        yield from self._start(machine)
        self._snapshot_taken = True
        machine.balancer = self.world.balancer(machine)

    def revive(self, step):
        self.surprised = True
        machine = next(machine for machine in self.reached if machine.id == step.host)
        promise(not step.rewrite or machine.files.version == self.settings.version, "upgraded without a snapshot")
        # No server serves the API, so there is nothing left to disrupt.
        machine.stop()
        kept = machine.files._replace(tokens=self._sight.tokens)
        machine.files = self.settings.files(machine, self._sight.tokens) if step.rewrite else kept
        machine.running, machine.leaving = True, False
        if step.rewrite:
            self._write_live_files(machine)
        with suppress(*([] if self.world.wants(machine) else [Failed])):
            yield from self._await_k3s(machine)

    def snapshot(self, step):
        self._api()
        self._snapshot_taken = True
        yield

    def join(self, step):
        cluster, machine = self._api(), self.world[step.name]
        promise(machine.role == "agent" or self._snapshot_taken, "changed the members without a snapshot")
        promise(step.name not in cluster.nodes or cluster.nodes[step.name].machine is machine, "took over a Node")
        if machine.role == "server" and len(cluster.voters) > 1:
            up = sum(member.up for member in cluster.voters)
            promise(2 * up > len(cluster.voters) + 1, "made the quorum depend on a newcomer")
        self._clear(machine)
        yield
        try:
            yield from self._start(machine)
        except Failed:
            cluster.members = [each for each in self._api().members if each.name and each is not machine.member]
            machine.wipe()
            raise
        machine.balancer = self.world.balancer(machine)

    def rotate_tokens(self, step):
        cluster, tokens = self._api(), self.settings.tokens
        cluster.token = self._sight.serving[0].token_in_force = tokens.server
        for machine in self.reached:
            if machine.role == "server" and machine.files:
                yield
                machine.files = machine.files._replace(tokens=tokens)

    def restart(self, step):
        machine, nodes = self.world[step.name], set(self.world.cluster.nodes)
        if step.drain and not (yield from self._drain(step, is_server=machine.role == "server")):
            return
        try:
            if step.reasons:
                yield from self._start(machine)
            if step.upgrade_system or step.resize:
                promises.before_powering_off(machine, nodes)
                self._disrupt(machine.power_off)
                if step.resize:
                    machine.size = self.settings.size
                machine.power_on()
                yield from self._await_k3s(machine)
            if step.upgrade_system:
                machine.trigger = self.settings.trigger
            yield
        except Failed:
            with suppress(Failed):
                yield from self.uncordon(step)
            raise
        yield from self.uncordon(step)

    def sync(self, step):
        machine = self.world[step.name]
        self._write_live_files(machine)
        yield
        machine.balancer = self.world.balancer(machine)

    def label(self, step):
        self._api().nodes[step.name].labels = self.settings.labels
        yield

    def uncordon(self, step):
        node = self._api().nodes.get(step.name)
        if node and node.cordoned_by == "us":
            node.cordoned_by = None
        yield

    def remove(self, step):
        machine = next((machine for machine in self.reached if machine.id == step.host), None)
        if step.drain and not (yield from self._drain(step, is_server=bool(step.member))):
            return
        if step.member:
            if machine:
                machine.leaving = True
                yield
            self._remove_member(next(member for member in self._api().members if member.id == step.member))
            yield
        if step.node:
            promises.before_deleting_node(self.world, self._api().nodes[step.name])
        if machine:
            self._clear(machine)
            yield
        if step.node:
            self._api().nodes.pop(step.name).machine.pods = False

    def _remove_member(self, member):
        promise(self._snapshot_taken, "changed the members without a snapshot")
        promises.before_letting_go(member.machine)
        self._disrupt(lambda: self.world.cluster.members.remove(member), for_good=True)
        if member.machine.member is member:
            member.machine.stop()


_PIECES = {
    steps.Prepare: Deploy.prepare,
    steps.Found: Deploy.found,
    steps.Revive: Deploy.revive,
    steps.Snapshot: Deploy.snapshot,
    steps.Join: Deploy.join,
    steps.RotateTokens: Deploy.rotate_tokens,
    steps.Restart: Deploy.restart,
    steps.Sync: Deploy.sync,
    steps.Label: Deploy.label,
    steps.Uncordon: Deploy.uncordon,
    steps.Remove: Deploy.remove,
}
