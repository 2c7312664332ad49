"""Durations as Go writes them, and cron schedules."""

from __future__ import annotations

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated

from cdktf_k3s.spec.rules import Matches, Rule
from cdktf_k3s.spec.scalars import Text

_NANOSECONDS = {"ns": 1, "us": 10**3, "\u00b5s": 10**3, "\u03bcs": 10**3, "ms": 10**6, "s": 10**9}
_NANOSECONDS |= {"m": 60 * 10**9, "h": 3600 * 10**9}
_PART = re.compile(rf"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_NANOSECONDS)})")
_DURATION = re.compile(rf"\+?(?:0|(?:{_PART.pattern})+)")


def _nanoseconds(text: str) -> int:
    return sum(int(Decimal(amount) * _NANOSECONDS[unit]) for amount, unit in _PART.findall(text))


def duration_seconds(text: str) -> float:
    """The length of a valid `Duration`."""
    return _nanoseconds(text) / 10**9


@dataclass(frozen=True)
class IsDuration(Rule):
    @property
    def remedy(self) -> str:
        return "must be a duration in h, m, s or ms that is not negative, such as 30s, 10m or 1h30m"

    def holds(self, value: str) -> bool:
        return _DURATION.fullmatch(value) is not None and _nanoseconds(value) < 2**63

    def condition(self, value: str) -> str:
        return f'try(timeadd("2000-01-01T00:00:00Z", {value}) != "" && !startswith({value}, "-"), false)'


def _cron_field(value: str) -> str:
    item = rf"(?:[*?]|(?:{value})(?:-(?:{value}))?)(?:/[1-9][0-9]?)?"
    return f"{item}(?:,{item})*"


def _any_case(words: str) -> str:
    return "|".join("".join(f"[{letter}{letter.upper()}]" for letter in word) for word in words.split())


_CRON_VALUES = (
    "[0-5]?[0-9]",
    "[01]?[0-9]|2[0-3]",
    "0?[1-9]|[12][0-9]|3[01]",
    f"0?[1-9]|1[0-2]|{_any_case('jan feb mar apr may jun jul aug sep oct nov dec')}",
    f"[0-6]|{_any_case('sun mon tue wed thu fri sat')}",
)
_CRON_WORDS = "@(?:yearly|annually|monthly|weekly|daily|midnight|hourly|every (?:[1-9][0-9]{0,3}[hms]){1,3})"

Duration = Annotated[Text, IsDuration()]
Timeout = Annotated[Duration, Matches(".*[1-9].*", "longer than zero")]
Schedule = Annotated[
    Text,
    Matches(
        f"{' +'.join(map(_cron_field, _CRON_VALUES))}|{_CRON_WORDS}",
        "a cron schedule of minute, hour, day, month and weekday (0 to 6), such as '0 */12 * * *', or '@daily'",
    ),
]
