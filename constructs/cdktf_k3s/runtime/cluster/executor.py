"""Takes the steps that are due, looks again, and decides again, until none is left."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable

from cdktf_k3s.runtime.cluster.pacing import Pacing
from cdktf_k3s.runtime.cluster.run import Run
from cdktf_k3s.runtime.cluster.steps import Plan, Prepare, Step
from cdktf_k3s.runtime.errors import DeployError, Refusal
from cdktf_k3s.runtime.progress import doing, notice
from cdktf_k3s.runtime.waiting import together

# A step may be needed again once others have run. A third time means that it has no effect.
MOST_REPEATS = 2


class Executor:
    def __init__(self, run: Run, perform: Callable[[Step], Awaitable[None]]) -> None:
        self._run, self._perform = run, perform
        self._running: dict[Step, asyncio.Task[None]] = {}
        self._taken: Counter[Step] = Counter()
        self._told: set[str] = set()

    async def follow(self, plan: Plan) -> None:
        try:
            while await self._advance(plan):
                plan = self._next_plan()
        except asyncio.CancelledError:
            for task in self._running.values():
                task.cancel()
            raise
        finally:
            await self._wind_down()

    async def _advance(self, plan: Plan) -> bool:
        """False once there is nothing to do, or a step has failed."""
        run, running = self._run, self._running
        for message in plan.notices:
            if message not in self._told:
                self._told.add(message)
                notice(message)
        pacing = self._pacing(plan)
        for step in [] if self._has_failed() else pacing.to_start(running):
            if run.lock:
                run.lock.check()
            running[step] = asyncio.create_task(self._take(step))
        if not running:
            return False
        if awaited := pacing.to_await(running):
            await asyncio.wait([running[step] for step in awaited])
        else:
            await asyncio.wait(running.values(), return_when=asyncio.FIRST_COMPLETED)
        if self._has_failed():
            return False
        done = [step for step, task in running.items() if task.done()]
        for step in done:
            del running[step]
        await run.look_again(step.name for step in done)
        return True

    def _has_failed(self) -> bool:
        return any(task.done() and task.exception() for task in self._running.values())

    def _next_plan(self) -> Plan:
        try:
            return self._run.plan()
        except Refusal:
            if all(isinstance(step, Prepare) for step in self._running):
                raise
            # It may be about a step that is half done. If not, it comes again.
            return Plan(())

    def _pacing(self, plan: Plan) -> Pacing:
        order, facts = self._run.order, self._run.fleet.facts
        architectures = {
            name: facts[each.id]["architecture"] for name, each in order.machines.items() if each.id in facts
        }
        unprepared = {step.name for wave in plan.waves[:1] for step in wave if isinstance(step, Prepare)}
        proven = {architecture for name, architecture in architectures.items() if name not in unprepared}
        unproven = {name for name in unprepared if architectures[name] not in proven}
        return Pacing(plan, {login.node_name for login in order.roster.servers}, unproven)

    async def _take(self, step: Step) -> None:
        self._taken[step] += 1
        if self._taken[step] > MOST_REPEATS:
            raise DeployError(f"{step.name}: this was done twice, and is still needed: {step}.")
        with doing(step.name, str(step)):
            await self._perform(step)

    async def _wind_down(self) -> None:
        """Lets each step end, and reports those that failed. A download needs no end."""
        abandoned = {task for step, task in self._running.items() if isinstance(step, Prepare) and task.cancel()}
        await asyncio.gather(*abandoned, return_exceptions=True)
        await together(task for task in self._running.values() if task not in abandoned)
