"""Host keys: pinned at first contact, and changed only when the user says so."""

from __future__ import annotations

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import asyncssh

from cdktf_k3s.runtime.cluster.roster import Roster
from cdktf_k3s.runtime.progress import busy
from cdktf_k3s.runtime.ssh import Unreachable, fetch_host_key
from cdktf_k3s.runtime.waiting import retry, together
from cdktf_k3s.spec.machine import Login

_TRUSTED = Path("cdktf-k3s-trusted.json")


async def first_contact(logins: Iterable[Login], seconds: float) -> dict[str, str]:
    """By machine id. One that never answers is for the reconciler to refuse: destroy must still work."""
    host_keys = {}

    async def pin(login: Login) -> None:
        with suppress(Unreachable), busy(login.node_name, "wait for SSH"):
            host_keys[login.id] = await retry(lambda: fetch_host_key(login), Unreachable, seconds)

    await together(map(pin, logins))
    return host_keys


def _trusted() -> dict[str, list[str]]:
    """By machine id, the key that was pinned and the one that replaces it."""
    return dict(json.loads(_TRUSTED.read_text())) if _TRUSTED.exists() else {}


def fingerprint(host_key: str) -> str:
    """As `ssh-keygen -l` shows it."""
    return asyncssh.import_public_key(host_key).get_fingerprint()


async def trust(pinned: Roster, login: Login) -> str:
    """Accepts the key that the machine shows now, and returns it. The next deploy moves it into the state."""
    host_key = await fetch_host_key(login)
    _TRUSTED.write_text(json.dumps(_trusted() | {login.id: [pinned.host_keys.get(login.id, ""), host_key]}))
    return host_key


def with_trusted_keys(roster: Roster) -> Roster:
    # Only in place of the key that the user saw replaced, so that an old note cannot undo a teammate's newer pin.
    trusted = {machine: new for machine, (old, new) in _trusted().items() if roster.host_keys.get(machine) == old}
    return roster.model_copy(update={"host_keys": roster.host_keys | trusted})
