"""Runs a command on a pseudo-terminal, and shows what a person would see there."""

import fcntl
import os
import select
import signal
import subprocess
import termios
import time

import pyte


class Terminal:
    def __init__(self, argv, env, folder, *, rows=24, columns=100, ci="", start=subprocess.Popen, **streams):
        self._screen = pyte.HistoryScreen(columns, rows, history=10_000)
        self._stream = pyte.ByteStream(self._screen)
        self._ours, self._theirs = os.openpty()
        termios.tcsetwinsize(self._theirs, (rows, columns))
        self._modes = termios.tcgetattr(self._theirs)
        self.process = start(
            argv,
            env=env | {"TERM": "xterm", "CI": ci, "COLUMNS": "", "LINES": ""},
            cwd=folder,
            **dict.fromkeys(("stdin", "stdout", "stderr"), self._theirs) | streams,
            start_new_session=True,
            preexec_fn=_take_the_terminal,
        )

    @property
    def lines(self):
        """With those that have scrolled away."""
        above = ("".join(row[x].data for x in range(self._screen.columns)) for row in self._screen.history.top)
        return [line.rstrip() for line in (*above, *self._screen.display) if line.strip()]

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def is_sane(self):
        return not self._screen.cursor.hidden and termios.tcgetattr(self._theirs) == self._modes

    def type(self, keys):
        os.write(self._ours, keys.encode())

    def until(self, condition, timeout=120):
        deadline = time.monotonic() + timeout
        while True:
            ended = self.process.poll() is not None
            while select.select([self._ours], [], [], 0.02)[0]:
                self._stream.feed(os.read(self._ours, 65536))
            if condition():
                return
            assert not ended and time.monotonic() < deadline, self.text

    def wait(self):
        self.until(lambda: self.process.poll() is not None)
        self.until(lambda: True)
        return self.process.returncode

    def __enter__(self):
        return self

    def __exit__(self, *_):
        # Hangs up on whatever still runs.
        os.close(self._ours)
        os.close(self._theirs)
        self.process.communicate()


def _take_the_terminal():
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    for number in (signal.SIGINT, signal.SIGHUP):  # ignored if pytest was started in the background
        signal.signal(number, signal.SIG_DFL)
