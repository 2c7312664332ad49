"""Progress lines. They go to standard error, because a probe's standard output is its result.

While the command shows live progress, they go to its journal instead, along with each step's end.
"""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

JOURNAL_VARIABLE = "CDKTF_K3S_JOURNAL"
EVENT_MARK = "\x1e"
"""Sets an event apart from what Terraform writes to the same file."""

_serials = count()


def report(subject: str, message: str) -> None:
    if not _record(kind="line", subject=subject, message=message):
        print(f"[{subject}] {message}", file=sys.stderr, flush=True)


def notice(message: str) -> None:
    report("notice", message)


@contextmanager
def doing(subject: str, message: str) -> Iterator[None]:
    """A step. A log gets a line as it begins; a terminal shows it while it lasts, and keeps its outcome."""
    with _span("step", subject, message) as shown:
        if not shown:
            report(subject, message)
        yield


@contextmanager
def busy(subject: str, message: str) -> Iterator[None]:
    """A wait or a part of a step. A terminal shows it while it lasts, and a log not at all."""
    with _span("busy", subject, message):
        yield


@contextmanager
def _span(kind: str, subject: str, message: str) -> Iterator[bool]:
    key, outcome = f"{os.getpid()}.{next(_serials)}", "failed"
    try:
        yield _record(kind=kind, key=key, subject=subject, message=message)
        outcome = "done"
    finally:
        _record(kind=outcome, key=key)


def _record(**event: str) -> bool:
    if journal := os.environ.get(JOURNAL_VARIABLE):
        # A full disk must not stop a deploy halfway.
        with suppress(OSError), Path(journal).open("ab", buffering=0) as file:
            file.write(f"{EVENT_MARK}{json.dumps(event)}\n".encode())
            return True
    return False
