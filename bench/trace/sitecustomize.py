"""On PYTHONPATH, makes each Python process note when it ran and its peak memory."""

import atexit
import os
import resource
import sys
import time


def note() -> None:
    with open("/proc/self/stat") as status:  # noqa: PTH123 (pathlib would be imported on the clock)
        began = int(status.read().rpartition(")")[2].split()[19]) / os.sysconf("SC_CLK_TCK")
    ended, peak = time.clock_gettime(time.CLOCK_BOOTTIME), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    with open(os.environ["BENCH_TRACE"], "a") as trace:  # noqa: PTH123
        print(began, ended, peak, "python", *sys.argv[:2], file=trace)


atexit.register(note)
