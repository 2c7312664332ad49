"""Takes the steps that are due, looks again, and decides again, until none is left."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable

from cdktf_k3s.runtime.cluster.decide import decide
from cdktf_k3s.runtime.cluster.pacing import Pacing, is_download
from cdktf_k3s.runtime.cluster.run import Run
from cdktf_k3s.runtime.cluster.steps import Plan, Step
from cdktf_k3s.runtime.errors import DeployError, Refusal
from cdktf_k3s.runtime.progress import doing, notice
from cdktf_k3s.runtime.waiting import together

# A step may be needed again once others have run. A third time means that it has no effect.
MOST_REPEATS = 2


class Executor:
    def __init__(self, run: Run, perform: Callable[[Step], Awaitable[None]]) -> None:
        self._run, self._perform = run, perform
        self._running: dict[Step, asyncio.Task[None]] = {}
        """A step that has failed stays here."""
        self._taken: Counter[Step] = Counter()
        self._told: set[str] = set()

    async def finish(self) -> None:
        """Lets each step that has begun end, but for downloads, and reports all that failed."""
        driver = asyncio.create_task(self._drive())
        try:
            await asyncio.wait([driver])
        except asyncio.CancelledError:
            for task in (driver, *self._running.values()):
                task.cancel()
            raise
        finally:
            abandoned = {task for step, task in self._running.items() if is_download(step) and task.cancel()}
            await asyncio.gather(*abandoned, return_exceptions=True)
            await together(task for task in (driver, *self._running.values()) if task not in abandoned)

    async def _drive(self) -> None:
        run, running = self._run, self._running
        while not self._must_stop():
            pacing = self._decide()
            for step in pacing.to_start(running):
                if run.lock:
                    run.lock.check()
                running[step] = asyncio.create_task(self._take(step))
            if not (alive := [step for step in running if not self._has_failed(step)]):
                return
            awaited = pacing.to_await(alive)
            until = asyncio.ALL_COMPLETED if awaited else asyncio.FIRST_COMPLETED
            await asyncio.wait([running[step] for step in awaited or alive], return_when=until)
            if self._must_stop():
                return
            done = [step for step, task in running.items() if task.done() and not self._has_failed(step)]
            for step in done:
                del running[step]
            await run.look_again(step.name for step in done)

    def _has_failed(self, step: Step) -> bool:
        task = self._running[step]
        return task.done() and task.exception() is not None

    def _must_stop(self) -> bool:
        """Once changes have begun, an agent whose download fails is left for later, like one that is down."""
        failed = list(filter(self._has_failed, self._running))
        return bool(failed) and (all(map(is_download, self._taken)) or not all(map(is_download, failed)))

    def _decide(self) -> Pacing:
        situation = self._run.situation()
        try:
            plan = decide(situation)
        except Refusal:
            if all(map(is_download, self._running)):
                raise
            # It may be about a step that is half done. If not, it comes again.
            plan = Plan(())
        for message in plan.notices:
            if message not in self._told:
                self._told.add(message)
                notice(message)
        return Pacing(situation, plan)

    async def _take(self, step: Step) -> None:
        self._taken[step] += 1
        if self._taken[step] > MOST_REPEATS:
            raise DeployError(f"{step.name}: this was done twice, and is still needed: {step}.")
        with doing(step.name, str(step)):
            await self._perform(step)
