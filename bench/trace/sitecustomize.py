"""On PYTHONPATH, makes each Python process note when it ran and its peak memory."""

import atexit
import os
import sys
import time


def note() -> None:
    with open("/proc/self/stat") as status:  # noqa: PTH123 (pathlib would be imported on the clock)
        began = int(status.read().rpartition(")")[2].split()[19]) / os.sysconf("SC_CLK_TCK")
    # Not getrusage, whose peak is inherited from the parent.
    with open("/proc/self/status") as status:  # noqa: PTH123
        peak = int(status.read().partition("VmHWM:")[2].split()[0]) * 1024
    ended = time.clock_gettime(time.CLOCK_BOOTTIME)
    with open(os.environ["BENCH_TRACE"], "a") as trace:  # noqa: PTH123
        print(began, ended, peak, "python", *sys.argv[:2], file=trace)


atexit.register(note)
