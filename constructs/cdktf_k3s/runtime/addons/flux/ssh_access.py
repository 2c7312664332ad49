"""The deploy key and the host keys for a Git repository behind SSH."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from urllib.parse import urlsplit

import asyncssh

from cdktf_k3s.runtime.errors import DeployError, Refusal
from cdktf_k3s.runtime.progress import report

# Flux accepts only the key type that it negotiates, so all of the server's are pinned.
_ALGORITHMS = (
    ["ssh-ed25519"],
    ["ecdsa-sha2-nistp256"],
    ["ecdsa-sha2-nistp384"],
    ["ecdsa-sha2-nistp521"],
    ["rsa-sha2-512", "rsa-sha2-256", "ssh-rsa"],
)


def complete(url: str, identity: str | None, known_hosts: str | None, stored: Mapping[str, str]) -> dict[str, str]:
    """The contents of Flux's Secret. What the user did not give is kept from `stored`, or else made."""
    address = urlsplit(url)
    host, port = str(address.hostname), address.port or 22
    if known_hosts and not _lists(known_hosts, host, port):
        raise Refusal(f"known_hosts has no key for {_pattern(host, port)}. `ssh-keyscan -p {port} {host}` prints them.")
    known_hosts = known_hosts or stored.get("known_hosts", "")
    if not _lists(known_hosts, host, port):
        known_hosts = "\n".join([*known_hosts.splitlines(), *asyncio.run(_scan(host, port))])
    identity = identity or stored.get("identity") or _new_key()
    try:
        public = asyncssh.import_private_key(identity).export_public_key().decode().strip()
    except (asyncssh.KeyImportError, asyncssh.KeyEncryptionError):
        raise Refusal("ssh_private_key must be a private SSH key with no passphrase.") from None
    return {"identity": identity, "identity.pub": public, "known_hosts": known_hosts}


def _new_key() -> str:
    return asyncssh.generate_private_key("ssh-ed25519", comment="flux").export_private_key().decode()


def _pattern(host: str, port: int) -> str:
    return host if port == 22 else f"[{host}]:{port}"


def _lists(known_hosts: str, host: str, port: int) -> bool:
    try:
        keys, authorities, *_ = asyncssh.import_known_hosts(known_hosts).match(_pattern(host, port), "", None)
    except ValueError as error:
        raise Refusal(f"known_hosts is not in the format that ssh-keyscan prints: {error}") from None
    return bool(keys or authorities)


async def _scan(host: str, port: int) -> list[str]:
    lines = []
    for algorithms in _ALGORITHMS:
        try:
            asking = asyncssh.get_server_host_key(host, port, server_host_key_algs=algorithms, config=None)
            key = await asyncio.wait_for(asking, 15)
        except asyncssh.KeyExchangeFailed:
            continue
        except (OSError, asyncssh.Error) as error:
            # Some servers just hang up when they have no key of the type that was asked for.
            if not isinstance(error, asyncssh.ConnectionLost | ConnectionResetError):
                raise _unscannable(host, port, str(error) or "no answer") from None
            continue
        if key:
            report("flux", f"pinned the host key of {host}: {key.get_algorithm()} {key.get_fingerprint()}")
            lines.append(f"{_pattern(host, port)} {key.export_public_key().decode().strip()}")
    if not lines:
        raise _unscannable(host, port, "it offered none")
    return lines


def _unscannable(host: str, port: int, cause: str) -> DeployError:
    return DeployError(f"Cannot get the SSH host keys of {_pattern(host, port)}: {cause}. Give them in `known_hosts`.")
