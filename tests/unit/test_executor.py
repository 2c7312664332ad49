"""The real decision and executor, on machines whose steps end when the test says so."""

import asyncio
from dataclasses import replace

import pytest

from cdktf_k3s.runtime.cluster.executor import Executor
from cdktf_k3s.runtime.cluster.situation import Cluster, Host, Member, Node, Situation
from cdktf_k3s.runtime.cluster.steps import Join, Prepare, Remove, Restart, Snapshot
from cdktf_k3s.runtime.cluster.version import Version
from cdktf_k3s.runtime.errors import DeployError, Refusal

OLD, NEW = Version.parse("1.36.4+k3s1"), Version.parse("1.36.5+k3s1")
SERVERS, AGENTS = ["s1", "s2", "s3"], [f"a{number}" for number in range(1, 9)]
PLACES = 2  # a quarter of the agents


class Machines:
    """Stands in for a run. What a step changes is seen only once the executor has looked at that machine."""

    def __init__(self, version=NEW):
        self.hosts = {name: self._member(name, unprepared=version != OLD) for name in (*SERVERS, *AGENTS)}
        self.nodes = {name: Node() for name in self.hosts}
        self.version, self.snapshot_taken, self.lock = version, False, None
        self.held, self.failing = {}, set()
        self.active, self.done, self.overlaps = [], [], []

    @staticmethod
    def _member(name, **more):
        role = "server" if name in SERVERS else "agent"
        running = {"cluster": "c", "version": OLD, "active": True, "healthy": True, "serving": True}
        return Host(name, name, role, address=name, member_name=f"{name}-0", **running | more)

    def hold(self, kind, name):
        return self.held.setdefault((kind, name), asyncio.Event())

    def start(self):
        self.seen = dict(self.hosts)
        return asyncio.create_task(Executor(self, self.perform).finish())

    def situation(self):
        members = tuple(Member(name, f"{name}-0", name) for name in SERVERS if self.hosts[name].installed)
        cluster = Cluster(members, dict(self.nodes))
        return Situation(self.version, tuple(self.seen.values()), cluster, snapshot_taken=self.snapshot_taken)

    def change(self, name, **changes):
        self.hosts[name] = replace(self.hosts[name], **changes)

    async def look_again(self, names):
        await asyncio.sleep(0)
        self.seen |= {name: self.hosts[name] for name in (*SERVERS, *names) if name in self.hosts}

    async def perform(self, step):
        key = type(step), step.name
        self.active.append(key)
        self.overlaps.append([each for each in self.active if each[0] is not Prepare])
        try:
            if isinstance(step, Join):
                self.nodes[step.name] = Node()
            await (self.held[key].wait() if key in self.held else asyncio.sleep(0))
            if key in self.failing:
                raise DeployError(f"{step.name} failed")
            self._apply(step)
            self.done.append(key)
        finally:
            self.active.remove(key)

    def _apply(self, step):
        if isinstance(step, Snapshot):
            self.snapshot_taken = True
        elif isinstance(step, Remove):
            del self.nodes[step.name]
            self.hosts[step.name] = Host(step.name, step.name, "agent", wanted=False)
        elif isinstance(step, Prepare):
            self.change(step.name, unprepared=False)
        else:
            assert not self.hosts[step.name].unprepared
            self.hosts[step.name] = self._member(step.name, version=self.version)

    def finished(self, kind):
        return {name for each, name in self.done if each is kind}

    def add_blank_agents(self, *names):
        self.hosts |= {name: Host(name, name, "agent", unprepared=True) for name in names}


async def until_stuck():
    for _ in range(500):
        await asyncio.sleep(0)


def in_a_loop(test):
    def run():
        asyncio.run(asyncio.wait_for(test(), 10))

    return run


@pytest.mark.parametrize(("kind", "slow"), [(Prepare, "a1"), (Prepare, "a5"), (Restart, "a2"), (Restart, "a8")])
def test_an_upgrade_passes_a_slow_agent_and_never_has_more_nodes_down(kind, slow):
    async def upgrade():
        machines = Machines()
        release, run = machines.hold(kind, slow), machines.start()
        await until_stuck()
        assert machines.finished(Restart) == {*SERVERS, *AGENTS} - {slow}
        release.set()
        await run
        assert machines.finished(Restart) == {*SERVERS, *AGENTS}
        assert max(map(len, machines.overlaps)) == PLACES
        assert all(len(each) == 1 for each in machines.overlaps if {name for _, name in each} & {*SERVERS})

    in_a_loop(upgrade)()


@in_a_loop
async def test_the_first_agent_goes_alone_though_a_download_ends_meanwhile():
    machines = Machines()
    machines.hold(Restart, "a1")
    download, run = machines.hold(Prepare, "a2"), machines.start()
    await until_stuck()
    download.set()
    await until_stuck()
    assert machines.active == [(Restart, "a1")]
    assert machines.finished(Restart) == {*SERVERS}
    run.cancel()
    await asyncio.wait([run])
    assert not machines.active


@pytest.mark.parametrize(
    ("slow", "changes"),
    [(["s3"], {}), (AGENTS, {}), (["a4"], {"architecture": "aarch64"}), (["a4"], {"active": False})],
    ids=["a server", "every agent", "the only one of its architecture", "an agent that is down"],
)
def test_nothing_changes_until_these_have_the_release(slow, changes):
    async def upgrade():
        machines = Machines()
        machines.change(slow[0], **changes)
        machines.failing = {(Prepare, name) for name in slow}
        releases, run = [machines.hold(Prepare, name) for name in slow], machines.start()
        await until_stuck()
        releases[0].set()
        with pytest.raises(DeployError, match=f"{slow[0]} failed"):
            await run
        assert {kind for kind, _ in machines.done} == {Prepare}

    in_a_loop(upgrade)()


@in_a_loop
async def test_new_agents_join_past_a_slow_one_and_the_old_leave_only_after_it():
    machines = Machines(OLD)
    machines.add_blank_agents("b1", "b2", "b3")
    machines.hosts |= {name: replace(machines.hosts[name], wanted=False) for name in AGENTS}
    download, join, drain = machines.hold(Prepare, "b1"), machines.hold(Join, "b2"), machines.hold(Remove, "a1")
    run = machines.start()
    await until_stuck()
    assert machines.finished(Join) == {"b3"}
    download.set()
    await until_stuck()
    assert (machines.finished(Join), machines.finished(Remove)) == ({"b1", "b3"}, set())
    join.set()
    await until_stuck()
    assert machines.active == [(Remove, "a1")]
    drain.set()
    await run
    assert machines.finished(Remove) == {*AGENTS}


@in_a_loop
async def test_after_a_failure_nothing_starts_and_a_step_under_way_may_end_but_no_download_is_awaited():
    machines = Machines()
    machines.failing = {(Restart, "a3")}
    machines.hold(Prepare, "a8")
    release, run = machines.hold(Restart, "a2"), machines.start()
    await until_stuck()
    assert not run.done()
    release.set()
    with pytest.raises(DeployError, match="a3 failed"):
        await run
    assert machines.finished(Restart) == {*SERVERS, "a1", "a2"}


@in_a_loop
async def test_a_refusal_stops_the_agents_once_those_under_way_have_ended():
    machines = Machines()
    first, second = machines.hold(Restart, "a2"), machines.hold(Restart, "a3")
    run = machines.start()
    await until_stuck()
    machines.change("s2", problems=("it is broken",))
    first.set()
    await until_stuck()
    assert machines.active == [(Restart, "a3")]
    second.set()
    with pytest.raises(Refusal, match="s2: it is broken"):
        await run
    assert machines.finished(Restart) == {*SERVERS, "a1", "a2", "a3"}


@in_a_loop
async def test_a_download_that_fails_late_leaves_only_its_agent_behind():
    machines = Machines()
    machines.failing = {(Prepare, "a3")}
    download, server = machines.hold(Prepare, "a3"), machines.hold(Restart, "s1")
    run = machines.start()
    for held in (download, server):
        await until_stuck()
        held.set()
    with pytest.raises(DeployError, match="a3 failed"):
        await run
    assert machines.finished(Restart) == {*SERVERS, *AGENTS} - {"a3"}


@in_a_loop
async def test_what_stopped_the_run_is_reported_beside_a_step_that_fails_afterwards():
    async def lose_the_server(_):
        raise DeployError("s1 is gone")

    machines = Machines()
    machines.failing = {(Restart, "a3")}
    releases, run = [machines.hold(Restart, name) for name in ("a2", "a3")], machines.start()
    await until_stuck()
    machines.look_again = lose_the_server
    for release in releases:
        release.set()
        await until_stuck()
    with pytest.raises(DeployError, match="s1 is gone\na3 failed"):
        await run


@in_a_loop
async def test_servers_join_one_by_one_past_a_slow_agent():
    machines = Machines(OLD)
    machines.add_blank_agents("b1")
    for name in SERVERS[1:]:
        machines.hosts[name] = Host(name, name, "server", address=name)
        del machines.nodes[name]
    server, agent, run = machines.hold(Join, "s2"), machines.hold(Join, "b1"), machines.start()
    await until_stuck()
    assert machines.active == [(Join, "s2"), (Join, "b1")]
    server.set()
    await until_stuck()
    assert machines.finished(Join) == {"s2", "s3"}
    agent.set()
    await run
    assert machines.finished(Join) == {"s2", "s3", "b1"}
