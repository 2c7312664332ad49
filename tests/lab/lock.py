"""One lab to a machine, first come first served."""

import fcntl
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

QUEUE = Path("/run/lock/cdktf-k3s-lab")


@contextmanager
def machine_lock() -> Iterator[int]:
    """Yield the locked descriptor. flock wakes waiters in any order, so each first waits for earlier tickets."""
    QUEUE.mkdir(parents=True, exist_ok=True)
    if any(QUEUE.glob(f"ticket-*-{os.getpid()}")):
        raise RuntimeError("This process already has a lab, and a second would wait for it forever")
    mine = QUEUE / f"ticket-{time.monotonic_ns():020}-{os.getpid()}"
    with mine.open("w") as ticket, (QUEUE / "lock").open("w") as lock:
        try:
            fcntl.flock(ticket, fcntl.LOCK_EX)
            for earlier in sorted(path for path in QUEUE.glob("ticket-*") if path < mine):
                _wait_for(earlier)
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield lock.fileno()
        finally:
            mine.unlink(missing_ok=True)


def _wait_for(ticket: Path) -> None:
    with suppress(FileNotFoundError), ticket.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            print(f"Waiting for the lab of process {ticket.name.rpartition('-')[2]}", file=sys.stderr)
            fcntl.flock(file, fcntl.LOCK_SH)
        ticket.unlink()
