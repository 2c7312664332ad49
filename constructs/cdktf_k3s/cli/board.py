"""What is under way, as rows to redraw, and what has happened, as lines to keep."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from rich.ansi import AnsiDecoder
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from cdktf_k3s.cli.journal import Event

_RESOURCE = r"(?P<address>[\w-]+\.\S.*?)(?: \(deposed object \w+\))?"
_BEGUN = re.compile(rf"{_RESOURCE}: (?P<verb>Creating|Modifying|Destroying|Reading)\.\.\.")
_ENDED = re.compile(rf"{_RESOURCE}: (Creation|Modifications|Destruction|Read) complete after ")
_FILLER = re.compile(
    rf"{_RESOURCE}(: Still \w+\.\.\. |: Provisioning with 'local-exec'| \(local-exec\): local-exec: Executing: Suppr)"
)
_STYLES = {"notice": "yellow", "warning": "yellow"}
_MARKS = {"done": ("✓", "green"), "failed": ("✗", "red")}
_BLINK_SECONDS = 0.3


@dataclass(frozen=True)
class _Task:
    kind: str
    subject: str
    message: str
    since: float = field(default_factory=time.monotonic)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.since

    @property
    def clock(self) -> str:
        return "{}:{:02}".format(*divmod(int(self.seconds), 60))


class Board:
    def __init__(self) -> None:
        self._tasks: dict[str, _Task] = {}
        self._colours = AnsiDecoder()
        self._spinner = Spinner("dots", style="cyan")

    def line(self, raw: str) -> Iterator[Text]:
        """Takes a program's line. Terraform's "Creating..." becomes a row, until the line that ends it."""
        text = self._colours.decode_line(raw)
        if begun := _BEGUN.match(text.plain):
            self._tasks[begun["address"]] = _Task("resource", begun["address"], begun["verb"].lower())
        elif not _FILLER.match(text.plain):
            if ended := _ENDED.match(text.plain):
                self._tasks.pop(ended["address"], None)
            yield text

    def event(self, event: Event) -> Iterator[Text]:
        kind = event["kind"]
        if kind == "line":
            yield Text(f"[{event['subject']}] {event['message']}", _STYLES.get(event["subject"], ""))
        elif kind not in _MARKS:
            self._tasks[event["key"]] = _Task(kind, event["subject"], event["message"])
        elif (task := self._tasks.pop(event["key"], None)) and task.kind == "step":
            yield _outcome(task, kind)

    def unfinished(self) -> Iterator[Text]:
        """The steps whose end never came, since their process was killed."""
        return (_outcome(task, "failed") for task in self._tasks.values() if task.kind == "step")

    def rows(self, most: int) -> Table:
        """One for each subject: its oldest task, and the latest part of that. Steps first, if not all fit."""
        by_subject: dict[str, list[_Task]] = {}
        for task in self._tasks.values():
            if task.kind == "step" or task.seconds > _BLINK_SECONDS:
                by_subject.setdefault(task.subject, []).append(task)
        shown = sorted(by_subject.values(), key=lambda tasks: tasks[0].kind != "step")
        grid = Table.grid(padding=(0, 1), expand=True)
        grid.add_column(no_wrap=True)
        grid.add_column(no_wrap=True, style="cyan")
        grid.add_column(no_wrap=True, ratio=1)
        for first, *parts in shown[:most]:
            now = f"{parts[-1].message} · " if parts else ""
            what = Text.assemble((first.subject, "bold"), " ", now, (first.message, "dim" if parts else ""))
            grid.add_row(self._spinner, first.clock, what)
        if len(shown) > most:
            grid.add_row("", "", f"and {len(shown) - most} more")
        return grid


def _outcome(task: _Task, kind: str) -> Text:
    return Text.assemble(_MARKS[kind], " ", (task.clock, "dim"), " ", (task.subject, "bold"), " ", task.message)
