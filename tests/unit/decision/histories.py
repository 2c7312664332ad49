"""Seeded histories: a user edits, machines fail and runs are killed; then the faults stop.

To read one: python -m tests.unit.decision.histories SEED
"""

import sys
from collections import Counter
from random import Random

from cdktf_k3s.runtime.cluster.steps import Join, Revive
from cdktf_k3s.runtime.errors import Refusal
from tests.unit.decision.deploy import Deploy, Failed, Killed
from tests.unit.decision.promises import Broken, promise
from tests.unit.decision.world import Machine, Node, Tokens, World

_REFUSALS = (
    *("lose its quorum", "has no quorum", "last server", "finished joining", "has not joined", "would downgrade"),
    *("skips a minor", "left behind", "rotate the tokens", "local volumes", "may hold the cluster", "was a cluster"),
)


def _awkward_states(world):
    cluster, installed = world.cluster, [machine for machine in world.remembered if machine.cluster]
    servers = [machine for machine in installed if machine.role == "server"]
    states = {
        "no quorum": not cluster.has_quorum,
        "a learner": any(member.learner for member in cluster.members),
        "a member that never started": any(not member.name for member in cluster.members),
        "a removed server with its data": any(server.member not in cluster.members for server in servers),
        "half a removal": any(server.leaving for server in servers),
        "half an upgrade": len({server.files.version for server in servers}) > 1,
        "half a rotation": any(server.files.tokens.server != cluster.token for server in servers),
        "a cordon of ours": any(node.cordoned_by == "us" for node in cluster.nodes.values()),
        "two machines under one name": len({machine.name for machine in installed}) < len(installed),
    }
    return [state for state, holds in states.items() if holds]


class _TroubledDeploy(Deploy):
    def __init__(self, history, pieces):
        super().__init__(history.world)
        self._history, self._pieces = history, pieces

    def between_pieces(self, step):
        history = self._history
        self._pieces -= 1
        # A join is short, and leaves the most awkward states.
        in_a_join = isinstance(step, Join) and any(member.learner for member in self.world.cluster.members)
        if self._pieces == 0 or (in_a_join and history.chance(0.1)):
            machine = self.settings.machines.get(step.name)
            history.note(f"killed in {type(step).__name__}")
            if machine and history.chance(0.7 if in_a_join else 0.25):
                history.fail(machine)
            raise Killed

    def while_waiting(self):
        history = self._history
        if history.chance(0.04):
            self.surprised = True
            history.note("a server failed during a run")
            history.fail(history.random.choice([each for each in self.reached if each.role == "server"]))


class History:
    def __init__(self, seed, reached):
        self.random, self._seed, self._reached, self.story = Random(seed), seed, reached, []
        choose = self.random.choice
        options = {"cloud": self.chance(0.5), "servers_are_nodes": self.chance(0.9)}
        servers, agents = choose((1, 1, 2, 3, 3, 3, 3, 3, 3, 4, 5, 5, 7)), choose((0, 1, 1, 2, 3))
        if self.chance(0.06):
            self.world = World(**options)
            self.world.want_many(servers, agents)
        else:
            self.world = World.running(servers, agents, **options)
            self._furnish(self.world.cluster.nodes)
        self.settings = self.world.settings
        self.story.append((servers, "servers,", agents, "agents,", options, self.world.cluster and "running"))

    def _furnish(self, nodes):
        for node in nodes.values():
            node.local_volume = self.chance(0.04)
            node.cordoned_by = "the user" if self.chance(0.04) else None
        if self.chance(0.1):
            nodes["stranger"] = Node(Machine("", "stranger", "agent"), 0, managed=False)

    def chance(self, probability):
        return self.random.random() < probability

    def note(self, event, *details):
        self._reached[event] += 1
        self.story.append((event, *details))

    def play(self):
        choose = self.random.choice
        try:
            for _ in range(choose((1, 2, 2, 3))):
                for _ in range(choose((0, 1, 1, 1, 2))):
                    self._edit()
                for _ in range(choose((0, 0, 1, 1, 2))):
                    self._fault()
                self.world.settle()
                self._deploy(_TroubledDeploy(self, self.random.randint(1, choose((10, 25, 60, 200)))))
            self._stop_the_faults()
            self._converge()
        except Broken as error:
            error.add_note(f"Seed {self._seed}:\n{self}")
            raise

    def __str__(self):
        return "\n".join(" ".join(map(str, line)) for line in self.story)

    def _deploy(self, deploy):
        """Returns what stopped it."""
        cluster = self.world.cluster
        for state in _awkward_states(self.world) if cluster else ():
            self.note(f"met {state}")
        try:
            deploy.run()
        except Refusal as refusal:
            outcome = f"refused: {next(cause for cause in _REFUSALS if cause in str(refusal))}"
        except (Failed, Killed) as error:
            outcome = type(error).__name__.lower()
        else:
            outcome = "finished"
        finally:
            self.story += [("   ", wave) for wave in deploy.waves]
        self._reached.update({type(step).__name__ for wave in deploy.waves for step in wave})
        if any("API is down" in notice for notice in deploy.notices):
            self.note("announced downtime")
        self.note(outcome)
        for node in cluster.nodes.values() if cluster else ():
            node.looks_ready = False
        return outcome

    def _edit(self):
        settings, choose = self.settings, self.random.choice
        role = choose(("server", "server", "agent"))
        machines = settings.of_role(role)
        some = self.random.sample(machines, min(len(machines), choose((1, 1, 1, 2, 7))))
        edit = choose(_EDITS)
        self.note(edit, role, [machine.name for machine in some])
        match edit:
            case "scale up":
                for _ in range(min(choose((1, 2)), 7 - len(machines))):
                    self.world.want(role)
            case "scale down":
                for machine in some[: len(machines) - (role == "server")]:
                    del settings.machines[machine.name]
            case "swap under new names" | "swap under the same names":
                for machine in some:
                    self._replace(machine, same_name="same" in edit)
            case "take machines back":
                for machine in self.world.remembered:
                    if not self.world.wants(machine) and self.chance(0.7):
                        settings.machines[machine.name] = machine
            case "version":
                settings.version = max(0, settings.version + choose((1, 1, 2, 2, 2, 4, -1)))
            case "tokens":
                server, agent = choose(((1, 1), (1, 0), (0, 1)))
                settings.tokens = Tokens(settings.tokens.server + server, settings.tokens.agent + agent)
            case "settings":
                name = choose(("server", "agent", "manifests", "labels"))
                setattr(settings, name, getattr(settings, name) + 1)
            case "reboot" if self.world.cloud and self.chance(0.5):
                self.note("resize")
                settings.size += 1
            case "reboot":
                self.note("system upgrade")
                settings.trigger += 1

    def _replace(self, machine, *, same_name):
        del self.settings.machines[machine.name]
        self.world.want(machine.role, machine.name if same_name else None)

    def _fault(self):
        down = [machine for machine in self.world.machines if not machine.reachable]
        if down and self.chance(0.5):
            self._bring_back(self.random.choice(down))
        else:
            self.fail(self.random.choice(self.world.machines))

    def _bring_back(self, machine):
        self.note("back", machine.name, machine.id)
        machine.ssh = True
        machine.power_on()

    def fail(self, machine):
        fault = self.random.choice(("dead", "dead", "unreachable", "stopped", "stopped", "blank", "hung", "rebooted"))
        self.note(fault, machine.name, machine.id)
        node = self.world.cluster and self.world.cluster.nodes.get(machine.name)
        if node and machine.started and self.chance(0.3):
            node.looks_ready = True
        match fault:
            case "dead":
                machine.power_off()
            case "unreachable":
                machine.ssh = False
            case "stopped":
                machine.stop()
            case "blank":
                machine.wipe()
            case "hung":
                machine.api_hangs = machine.role == "server" and machine.started
            case "rebooted":
                machine.power_off()
                machine.power_on()

    def _stop_the_faults(self):
        """Each machine that is down comes back, or is lost for good and replaced."""
        for machine in [machine for machine in self.world.machines if not machine.reachable]:
            if self.chance(0.7):
                self._bring_back(machine)
                continue
            self.note("lost for good", machine.name, machine.id)
            machine.power_off()
            if self.world.wants(machine):
                self._replace(machine, same_name=self.chance(0.5))
        self.world.settle()

    def _needs_a_restore(self):
        cluster = self.world.cluster
        if cluster is None:
            # Nothing tells a server that never had data from one that took it along.
            return any(not machine.powered for machine in self.world.remembered if machine.role == "server")
        intact = [each for each in cluster.voters if each.machine.powered and each.machine.member is each]
        return 2 * len(intact) <= len(cluster.voters)

    def _converge(self):
        if self._needs_a_restore():
            self.note("lost most servers")
            self._deploy(Deploy(self.world))
            return
        for _ in range(6):
            deploy = Deploy(self.world)
            outcome = self._deploy(deploy)
            if outcome == "finished":
                promise(not Deploy(self.world).run().waves, "had more to do after it had finished")
                self.note("converged")
                return
            promise(self._follow_the_advice(outcome, deploy), "did not converge")
        raise Broken("did not converge")

    def _follow_the_advice(self, outcome, deploy):
        """Only for a refusal that the settings themselves deserve, and for what cannot be seen while etcd is down."""
        settings, installed = self.settings, [machine for machine in deploy.reached if machine.cluster]
        versions = [machine.files.version for machine in installed]
        oldest_token = min([each.files.tokens.server for each in installed if each.role == "server"], default=0)
        reviving = deploy.waves and isinstance(deploy.waves[-1][0], Revive)
        match outcome:
            case "refused: would downgrade" if settings.version < max(versions):
                settings.version = max(versions)
            case "refused: skips a minor" if settings.version // 2 > min(versions) // 2 + 1:
                settings.version = max(versions)
            case "refused: local volumes" if not settings.discard_volumes_of:
                settings.discard_volumes_of = frozenset(self.world.cluster.nodes)
            case "refused: last server" if len(servers := settings.of_role("server")) == 1:
                self._replace(servers[0], same_name=False)
            case "failed" if reviving and settings.tokens.server > self.world.cluster.token > oldest_token:
                # The tokens were edited again after half a rotation, and etcd cannot say which it wants.
                settings.tokens = settings.tokens._replace(server=self.world.cluster.token)
            case "failed" if reviving:
                # While etcd is down, nothing shows that a server has left it. It fails to start; the others do.
                return any(each.member and each.member not in self.world.cluster.members for each in installed)
            case _:
                return False
        return True


_EDITS = (
    *("scale up", "scale down", "swap under new names", "swap under the same names", "take machines back"),
    *("version", "version", "tokens", "settings", "reboot"),
)


def play(seeds):
    """Returns how often each kind of event came about."""
    reached = Counter()
    for seed in seeds:
        History(seed, reached).play()
    return reached


if __name__ == "__main__":
    history = History(int(sys.argv[1]), Counter())
    history.play()
    print(history)
