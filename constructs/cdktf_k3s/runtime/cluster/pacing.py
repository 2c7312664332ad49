"""Which steps of a plan may start while others are under way. Pure.

A server's step overlaps only with agents that download or join. Among agents, a wave is a number of places: when one
agent is done, the next takes its place, so a slow one holds up nobody.
"""

from __future__ import annotations

from collections.abc import Collection
from itertools import chain, takewhile

from cdktf_k3s.runtime.cluster.situation import Situation
from cdktf_k3s.runtime.cluster.steps import Join, Plan, Prepare, Remove, Restart, Step


class Pacing:
    def __init__(self, situation: Situation, plan: Plan) -> None:
        self._plan = plan
        self._servers = {host.name for host in situation.servers}
        agents = [host for host in situation.wanted if host.role == "agent" and host.reachable]
        proven = {host.architecture for host in agents if not host.unprepared}
        # Everything waits for the first download of each kind, so that a bad release changes nothing; and for that of
        # an agent that is down, which has to be up before another is drained.
        self._awaited = self._servers | {
            host.name for host in agents if host.architecture not in proven or (host.installed and not host.active)
        }

    def to_start(self, running: Collection[Step]) -> list[Step]:
        places, line = self._line(running)
        busy = self._in_foreground(running)
        if busy and not (self._are_alike([*busy, *line]) or (self._are_alike(busy) and _are_joins([*busy, *line]))):
            return []
        # A join leaves the line when its Node appears, and the servers' share of the work is over by then.
        taken = [step for step in busy if not isinstance(step, Join) or step in line]
        return _idle(line, running)[: max(0, places - len(taken))]

    def to_await(self, running: Collection[Step]) -> list[Step]:
        """The steps that must all end before another look is of use. If there are none, any one may."""
        changes = [step for step in running if not is_download(step) or step.name in self._servers]
        if _are_joins(changes) and (servers := [step for step in changes if step.name in self._servers]):
            return servers
        someone_waits = len(changes) < len(running) or _idle(self._line(running)[1], running)
        return [] if someone_waits and self._are_alike(changes) else changes

    def _in_foreground(self, running: Collection[Step]) -> list[Step]:
        """All but the downloads that only their own agent has to wait for."""
        return [step for step in running if not is_download(step) or step.name in self._awaited]

    def _line(self, running: Collection[Step]) -> tuple[int, list[Step]]:
        """The size of the wave that is due, and its steps followed by those of the like waves behind it."""
        background = set(running) - set(self._in_foreground(running))
        waves = ([step for step in wave if step not in background] for wave in self._plan.waves)
        first, *rest = [wave for wave in waves if wave] or [[]]
        alike = takewhile(lambda wave: self._are_alike([*first, *wave]), rest)
        return len(first), list(chain(first, *alike))

    def _are_alike(self, steps: Collection[Step]) -> bool:
        kinds = set(map(self._kind, steps))
        return len(kinds) <= 1 and None not in kinds

    def _kind(self, step: Step) -> tuple[type[Step], bool] | None:
        """Steps of one kind may share places. None for a step that may not."""
        if step.name in self._servers:
            return None
        if isinstance(step, Remove):
            return None if step.member else (Remove, step.drain)
        return (type(step), False) if isinstance(step, Prepare | Join | Restart) else None


def is_download(step: Step) -> bool:
    return isinstance(step, Prepare)


def _are_joins(steps: list[Step]) -> bool:
    return all(isinstance(step, Join) for step in steps)


def _idle(steps: list[Step], running: Collection[Step]) -> list[Step]:
    at_work = {step.name for step in running}
    return [step for step in steps if step.name not in at_work]
