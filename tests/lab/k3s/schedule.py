"""Cron schedules: five numeric fields, or `@every` with one unit."""

import re
import time
from collections.abc import Callable

from .log import Fatal

LIMITS = ((0, 59), (0, 23), (1, 31), (1, 12), (0, 6))
NAMED = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@weekly": "0 0 * * 0"}


def waiter(schedule: str) -> Callable[[], None]:
    """A function that returns at the schedule's next moment."""
    if every := re.fullmatch(r"@every (\d+)([smh])", schedule):
        seconds = int(every[1]) * 60 ** "smh".index(every[2])
        return lambda: time.sleep(seconds)
    try:
        fields = zip(NAMED.get(schedule, schedule).split(), LIMITS, strict=True)
        allowed = [_expand(field, *limits) for field, limits in fields]
    except ValueError as error:
        raise Fatal(f"the k3s stand-in cannot read the schedule {schedule!r}") from error

    def wait() -> None:
        while True:
            time.sleep(60.1 - time.time() % 60)
            now = map(int, time.strftime("%M %H %d %m %w").split())
            if all(value in values for value, values in zip(now, allowed, strict=True)):
                return

    return wait


def _expand(field: str, lowest: int, highest: int) -> set[int]:
    values: set[int] = set()
    for part in field.split(","):
        span, _, step = part.partition("/")
        first, _, last = span.replace("*", f"{lowest}-{highest}").partition("-")
        values.update(range(int(first), int(last or (highest if step else first)) + 1, int(step or 1)))
    return values
