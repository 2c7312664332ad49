"""Live progress: on a terminal, rows for what is under way stay below all that is printed."""

from __future__ import annotations

import os
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import IO

from rich.console import Console
from rich.live import Live
from rich.text import Text

from cdktf_k3s.cli.board import Board
from cdktf_k3s.cli.journal import Journal
from cdktf_k3s.runtime.progress import JOURNAL_VARIABLE, busy

_FRAME_SECONDS = 0.1
_MARGIN = 6  # for the echo of Ctrl-C, which would otherwise wrap and leave a row behind


@contextmanager
def following() -> Iterator[IO[bytes] | None]:
    """Shows the runtime's progress, here and in child processes. Yields the file for their output; None in a log."""
    if not sys.stderr.isatty() or os.environ.get("CI") or os.environ.get("TERM", "dumb") == "dumb":
        yield None
        return
    with ExitStack() as cleanup:
        path = Path(cleanup.enter_context(tempfile.TemporaryDirectory()), "journal")
        journal = cleanup.enter_context(closing(Journal(path)))
        os.environ[JOURNAL_VARIABLE] = str(path)
        cleanup.callback(os.environ.pop, JOURNAL_VARIABLE)
        ended = threading.Event()
        painter = threading.Thread(target=_Screen(journal).paint_until, args=(ended,))
        cleanup.callback(painter.join)
        cleanup.callback(ended.set)
        painter.start()
        yield journal.writer


@contextmanager
def working(subject: str, what: str, *, logged: bool = False) -> Iterator[IO[bytes] | None]:
    """A row while the command waits. If `logged`, a log gets a line in its place."""
    with following() as output, busy(subject, what):
        if logged and not output:
            print(f"[{subject}] {what}", file=sys.stderr, flush=True)
        yield output


class _Screen:
    def __init__(self, journal: Journal) -> None:
        self._journal, self._board = journal, Board()
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        self._rows: Live | None = None
        self._unended = ""
        self._is_prompting = False

    def paint_until(self, ended: threading.Event) -> None:
        try:
            while not ended.wait(_FRAME_SECONDS):
                self._paint()
            self._paint()
            self._hide_rows()
            if self._unended or self._is_prompting:
                self._keep([Text.from_ansi(self._unended)])
            self._keep(list(self._board.unfinished()))
        finally:
            self._hide_rows()

    def _paint(self) -> None:
        news = list(self._journal.news())
        self._keep([line for each in news for line in self._lines_of(each)])
        # A line that stays unended is a question. The rows make way until there is an answer.
        if not news and Text.from_ansi(self._unended).plain.strip():
            self._hide_rows()
            self._console.print(Text.from_ansi(self._unended), end="", soft_wrap=True)
            self._unended, self._is_prompting = "", True
        if not self._is_prompting:
            self._show_rows()

    def _lines_of(self, news: str | dict[str, str]) -> Iterator[Text]:
        if isinstance(news, dict):
            yield from self._board.event(news)
            return
        *lines, self._unended = (self._unended + news).split("\n")
        for line in lines:
            yield from self._board.line(line)

    def _keep(self, lines: list[Text]) -> None:
        if lines:
            self._is_prompting = False
            self._console.print(Text("\n").join(lines), soft_wrap=True)

    def _show_rows(self) -> None:
        rows = self._board.rows(most=max(1, self._console.height - 4))
        if not rows.row_count:
            self._hide_rows()
            return
        rows.width = self._console.width - _MARGIN
        if self._rows is None:
            # A new one each time: one that is started again would erase as many lines as it last had.
            self._rows = Live(
                console=self._console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False
            )
            self._rows.start()
            self._console.show_cursor()  # so that not even Ctrl-Z or a kill leaves it hidden
        self._rows.update(rows, refresh=True)

    def _hide_rows(self) -> None:
        if self._rows:
            self._rows.stop()
            self._rows = None
