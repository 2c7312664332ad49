"""Reads the Tailscale operator's log. The operator has no readiness probe, so its log is the only witness."""

from __future__ import annotations

import re
from enum import Enum, auto


class Sign(Enum):
    READY = auto()
    REJECTED = auto()
    AWAITING_APPROVAL = auto()
    NONE = auto()


# Up to 1.96 an error reads `Status: 403, Message: "..."`, and from 1.98 `... (403)`.
# Before that, an OAuth client may fail to fetch its token, or a federated identity to exchange its own.
_REJECTED = re.compile(
    r"creating operator authkey: .*(?:Status: |\(|cannot fetch token: |token exchange failed with status )40[013]\b"
)


def sign_in(log: str) -> Sign:
    if "Startup complete, operator running" in log:
        return Sign.READY
    if _REJECTED.search(log):
        return Sign.REJECTED
    return Sign.AWAITING_APPROVAL if "Machine approval required" in log else Sign.NONE
