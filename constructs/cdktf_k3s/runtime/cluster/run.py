"""One run's hold on the cluster: its connections, its lock and its latest look at the machines."""

from __future__ import annotations

import tempfile
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

from cdktf_k3s.runtime.cluster.assessment import Assessment, Origin
from cdktf_k3s.runtime.cluster.blueprint import Blueprint
from cdktf_k3s.runtime.cluster.decide import decide
from cdktf_k3s.runtime.cluster.fleet import Fleet
from cdktf_k3s.runtime.cluster.order import Order
from cdktf_k3s.runtime.cluster.releases import Releases
from cdktf_k3s.runtime.cluster.run_lock import RunLock
from cdktf_k3s.runtime.cluster.situation import Situation
from cdktf_k3s.runtime.cluster.steps import Plan
from cdktf_k3s.runtime.errors import DeployError
from cdktf_k3s.runtime.progress import notice
from cdktf_k3s.runtime.ssh import CommandFailed, LoginDenied, Unreachable
from cdktf_k3s.runtime.waiting import attempts, retry, together
from cdktf_k3s.spec.durations import duration_seconds
from cdktf_k3s.spec.machine import Login

# For an election or a restart to play out before a server is called unhealthy.
_SETTLING_SECONDS = 20
# A first boot may open SSH before it has installed our key.
_LOGIN_SECONDS = 60


class Run:
    def __init__(self, order: Order, fleet: Fleet, scratch: Path) -> None:
        self.order, self.fleet = order, fleet
        self.blueprint = Blueprint(order.spec, order.owner, order.roster.api_port)
        self.releases = Releases(order.spec, scratch)
        self.lock: RunLock | None = None
        self.to_resize: set[str] = set()
        self.snapshot_taken = False
        self.origin: Origin | None = None
        self.seen: Assessment
        self._unwell: set[str] = set()

    async def open(self, *, lock: bool) -> None:
        order = self.order
        machines = list(order.machines.values())
        if lock:
            await order.platform.wake(machines)
        self.to_resize = await order.platform.to_resize(machines)
        # Hetzner's firewall, for one, takes a moment to admit a new address.
        async for _ in attempts(min(30, self._ssh_timeout) if order.met_before else 0):
            await together(self._reach(login) for login in order.roster.logins)
            if self.fleet.sessions:
                break
        for login in order.roster.logins:
            if error := self.fleet.failures.get(login.id):
                notice(str(error))
        if lock:
            await self._take_locks()
        await together(self._first_look(login, patient=lock) for login in order.roster.logins)
        await self._assess()

    async def look_again(self, names: Iterable[str]) -> None:
        """At the servers, and at the machines of these names."""
        changed = set(names)
        logins = [login for login in self._reachable() if login.role == "server" or login.node_name in changed]
        await together(self.fleet.observe(login) for login in logins)
        await self._assess()

    def situation(self) -> Situation:
        return self.seen.situation(self.to_resize, self.snapshot_taken)

    def plan(self) -> Plan:
        return decide(self.situation())

    @property
    def _ssh_timeout(self) -> float:
        return duration_seconds(self.order.spec.ssh_timeout)

    def _reachable(self) -> list[Login]:
        return [login for login in self.order.roster.logins if login.id in self.fleet.sessions]

    async def _reach(self, login: Login) -> None:
        is_new = login.id in self.order.roster.host_keys and login.id not in self.order.met_before
        patience = self._ssh_timeout if is_new else 0

        async def connect() -> None:
            await retry(lambda: self.fleet.connect(login), Unreachable, patience)

        with self._tolerating(login):
            try:
                await retry(connect, LoginDenied, min(patience, _LOGIN_SECONDS))
            except LoginDenied as error:
                raise LoginDenied(f"{error} {self.order.platform.login_advice}".strip()) from None

    @contextmanager
    def _tolerating(self, login: Login) -> Iterator[None]:
        """Any machine may be down. One that is on its way out may also have changed hands."""
        try:
            yield
        except DeployError as error:
            if not isinstance(error, Unreachable) and self.order.wants(login):
                raise
            self.fleet.drop(login, error)
            if self.lock:
                self.lock.forget(login.id)

    async def _take_locks(self) -> None:
        lock = self.lock = RunLock()

        async def take(login: Login) -> None:
            await lock.take(self.fleet.sessions[login.id])

        # The first alone, so that of two runs that start together one wins.
        servers = sorted((login for login in self._reachable() if login.role == "server"), key=lambda each: each.id)
        await together(map(take, servers[:1]))
        await together(map(take, servers[1:]))

    async def _first_look(self, login: Login, patient: bool) -> None:
        if login.id not in self.fleet.sessions:
            return
        node_ip = self.order.wants(login) and self.order.machines[login.node_name].node_ip
        with self._tolerating(login):
            patience = max(1, int(self._ssh_timeout)) if patient else 0
            await self.fleet.observe(login, patience=patience, node_ip=(node_ip or "").partition(",")[0])
            # The guards judge a wanted machine, since a new state may take a cluster over.
            if not self.order.wants(login):
                self.fleet.refuse_stranger(login)

    async def _assess(self) -> None:
        fleet, view = self.fleet, None
        waiting: list[Login] = []
        async for _ in attempts(_SETTLING_SECONDS):
            await together(fleet.observe(login) for login in waiting)
            waiting = [login for login in self._reachable() if self._may_recover(login)]
            if not waiting:
                with suppress(CommandFailed):
                    view = await fleet.view()
                    break
                waiting = fleet.serving()
        else:
            self._unwell.update(login.id for login in waiting)
            view = await fleet.view()
        self._unwell -= {login.id for login in fleet.serving()}
        self.seen = Assessment(self.order, fleet, view, self.blueprint, self.releases, self.origin)

    def _may_recover(self, login: Login) -> bool:
        facts = self.fleet.facts[login.id]
        running = bool(facts["has_etcd_data"]) and facts.k3s_running
        return running and not facts.serving and login.id not in self._unwell


@asynccontextmanager
async def start_run(order: Order, *, lock: bool) -> AsyncIterator[Run]:
    """Without `lock`, the run may only look."""
    async with Fleet(order.roster, [key.data for key in order.spec.ssh_private_keys], order.owner) as fleet:
        with tempfile.TemporaryDirectory() as scratch:
            run = Run(order, fleet, Path(scratch))
            await run.open(lock=lock)
            yield run
