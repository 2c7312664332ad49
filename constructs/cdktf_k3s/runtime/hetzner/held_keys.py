"""Whether this deploy could log in to a server that it makes."""

from __future__ import annotations

import asyncio
import base64
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import asyncssh

from cdktf_k3s.runtime.errors import Refusal
from cdktf_k3s.runtime.hetzner.api import secret_in
from cdktf_k3s.runtime.ssh import load_keys

# With these, the keys depend on the address that the server will get, or come from elsewhere.
_UNFORESEEABLE = re.compile(
    r"^\s*(?:(?:Match|Include|PKCS11Provider)\b|Host\b.*[0-9.][*?]|Identity.*%[hnC])", re.IGNORECASE | re.MULTILINE
)
_AGENT_SECONDS = 5


def holds_none_of(public_keys: Sequence[str], private_keys: Sequence[Mapping[str, str]]) -> bool:
    """False if that cannot be known. Without `private_keys`, it looks where `ssh.connect` does."""
    try:
        if private_keys:
            held = {key.public_data for key in load_keys(secret_in({"token": each}) for each in private_keys)}
        else:
            config = Path("~/.ssh/config").expanduser()
            if config.exists() and _UNFORESEEABLE.search(config.read_text(errors="replace")):
                return False
            held = asyncio.run(_usual_keys())
    except (Refusal, OSError, ValueError, asyncssh.Error):
        return False
    return held.isdisjoint(base64.b64decode(key.split()[1]) for key in public_keys)


async def _usual_keys() -> set[bytes]:
    # The address is only matched against the config, and never dialled.
    options = asyncssh.SSHClientConnectionOptions(config=(), host="0.0.0.0", username="root")
    keys = list(options.client_keys or ())
    if options.agent_path and Path(options.agent_path).exists():
        async with asyncio.timeout(_AGENT_SECONDS), asyncssh.connect_agent(options.agent_path) as agent:
            keys += await agent.get_keys(options.agent_identities)
    return {key.key_public_data for key in keys}
