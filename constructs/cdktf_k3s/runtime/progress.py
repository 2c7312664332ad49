"""Progress lines. They go to standard error, because a probe's standard output is its result."""

import sys


def report(subject: str, message: str) -> None:
    print(f"[{subject}] {message}", file=sys.stderr, flush=True)


def notice(message: str) -> None:
    report("notice", message)
