"""Keeps root's SSH keys current on a server."""

from __future__ import annotations

from collections.abc import Sequence

from cdktf_k3s.runtime.errors import Refusal
from cdktf_k3s.runtime.ssh import LoginDenied, Session


async def install_keys(session: Session, keys: Sequence[str]) -> None:
    """Puts the old keys back if the new ones would lock out the machine that is deploying."""
    wanted = "".join(f"{key.strip()}\n" for key in keys)
    before = await session.script("swap_root_keys", stdin=wanted.encode())
    if set(before.splitlines()) <= set(wanted.splitlines()):
        return
    try:
        (await session.reopen()).close()
    except LoginDenied:
        await session.script("swap_root_keys", stdin=before.encode())
        raise Refusal(
            f"{session.login.node_name}: this deploy holds the private key of none of the new ssh_public_keys, so it "
            "would lock itself out. Keep your own key in the list, or deploy with one of the new ones as well."
        ) from None
