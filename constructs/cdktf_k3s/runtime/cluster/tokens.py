"""Which tokens the cluster has, and which it should have."""

from __future__ import annotations

import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from cdktf_k3s.runtime.cluster.facts import Facts
from cdktf_k3s.runtime.errors import Refusal
from cdktf_k3s.runtime.secret_values import read_text
from cdktf_k3s.spec.control_plane import ControlPlaneSpec


@dataclass(frozen=True, repr=False)
class Tokens:
    server: str
    agent: str

    @staticmethod
    def generate() -> Tokens:
        return Tokens(secrets.token_hex(32), secrets.token_hex(32))

    @staticmethod
    def on(server: Facts) -> Tokens:
        return Tokens(server["token"], server["agent_token"])


def password(token: str) -> str:
    """Without the CA digest that k3s puts in front, which a first server does not accept."""
    return re.sub(r"^K10[0-9a-f]{64}::(server|node):", "", token)


def configured_tokens(spec: ControlPlaneSpec) -> Tokens | None:
    if spec.tokens is None:
        return None
    tokens = Tokens(password(read_text(spec.tokens.server)), password(read_text(spec.tokens.agent)))
    if tokens.server == tokens.agent:
        raise Refusal("tokens.server and tokens.agent have the same value, so any agent could join as a server.")
    if not (tokens.server + tokens.agent).isprintable():
        raise Refusal("Each of `tokens` must be one line of text.")
    return tokens


def tokens_in_force(servers: Sequence[Facts], configured: Tokens | None) -> Tokens:
    """etcd decides, since a killed rotation leaves the files behind. The most trustworthy server comes first."""
    first = servers[0]
    candidates = [password(facts[name]) for facts in servers for name in ("token", "token_in_force")]
    # While etcd is down: no server has the new token until the rotation has happened.
    likely = configured.server if configured and configured.server in candidates else first["token"]
    candidates += [configured.server] if configured else []
    return Tokens(next(filter(first.datastore_opens_with, candidates), likely), first["agent_token"])
