"""Hetzner's asynchronous actions. They finish in the order they fall due, whenever `settle` is called."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from tests.lab.hetzner.errors import Json
from tests.lab.hetzner.resources import Resource, now


def _nothing() -> None:
    pass


@dataclass
class Action:
    id: int
    command: str
    resource: Resource
    due: float
    on_success: Callable[[], object]
    on_error: Callable[[], object]
    status: str = "running"
    started: str = field(default_factory=now)
    finished: str | None = None

    def view(self) -> Json:
        return {
            "id": self.id,
            "command": self.command,
            "status": self.status,
            "progress": 0 if self.status == "running" else 100,
            "started": self.started,
            "finished": self.finished,
            "resources": [{"id": self.resource.id, "type": self.resource.kind}],
            "error": {"code": "action_failed", "message": "Action failed"} if self.status == "error" else None,
        }


class Actions:
    def __init__(self) -> None:
        self.seconds = 0.0
        self.failures: Counter[str] = Counter()
        self.by_id: dict[int, Action] = {}
        self._running: list[Action] = []

    def start(
        self,
        command: str,
        resource: Resource,
        on_success: Callable[[], object] = _nothing,
        on_error: Callable[[], object] = _nothing,
    ) -> Json:
        action = Action(len(self.by_id) + 1, command, resource, time.monotonic() + self.seconds, on_success, on_error)
        self.by_id[action.id] = action
        self._running.append(action)
        self.settle()
        return action.view()

    def settle(self) -> None:
        for action in [each for each in self._running if each.due <= time.monotonic()]:
            if action.status != "running":
                continue
            fails = self.failures[action.command] > 0
            self.failures -= Counter([action.command])
            self._end(action, "error")  # And so it stays if its effect raises.
            if fails:
                action.on_error()
            else:
                action.on_success()
                action.status = "success"

    def running_on(self, resource: Resource) -> list[Action]:
        return [action for action in self._running if action.resource is resource]

    def abort(self, resource: Resource) -> None:
        for action in self.running_on(resource):
            self._end(action, "error")

    def _end(self, action: Action, status: str) -> None:
        self._running.remove(action)
        action.status, action.finished = status, now()
