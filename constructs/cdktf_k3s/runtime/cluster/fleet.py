"""Sessions to many machines, and what was last seen on them."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from types import TracebackType
from typing import Any, Self

import asyncssh
from pydantic import TypeAdapter

from cdktf_k3s.runtime import ssh, state
from cdktf_k3s.runtime.cluster.facts import Facts, observe
from cdktf_k3s.runtime.cluster.pins import with_trusted_keys
from cdktf_k3s.runtime.cluster.roster import Roster
from cdktf_k3s.runtime.cluster.view import Api, View
from cdktf_k3s.runtime.errors import DeployError, Refusal
from cdktf_k3s.runtime.progress import busy
from cdktf_k3s.runtime.waiting import together
from cdktf_k3s.spec.machine import Login
from cdktf_k3s.spec.secret import FROM_TERRAFORM, Secret


def read_secrets(written: object) -> list[Secret]:
    return TypeAdapter(list[Secret]).validate_python(written, context=FROM_TERRAFORM)


class Stranger(Refusal):
    """The machine runs a k3s that this state did not install."""


class Fleet:
    """All mappings are by machine id. A machine is in `sessions` or in `failures`."""

    def __init__(self, roster: Roster, keys: Sequence[Secret], owner: str) -> None:
        self.owner = owner
        self.roster = roster
        self.keys = keys
        self.sessions: dict[str, ssh.Session] = {}
        self.failures: dict[str, DeployError] = {}
        self.facts: dict[str, Facts] = {}

    @classmethod
    def remembered(cls, document: Mapping[str, Any]) -> Self:
        """From a document with a `roster`, an `owner` and SSH `keys`, which may name a memory of `token_keys`."""
        kept = state.recall_hidden(document["token_keys"]) if "token_keys" in document else None
        keys = read_secrets([*document["keys"], *(kept or ())])
        return cls(with_trusted_keys(Roster.loads(document.get("roster"))), keys, document.get("owner", ""))

    @cached_property
    def _keys(self) -> list[asyncssh.SSHKey]:
        return ssh.load_keys(self.keys)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        for session in self.sessions.values():
            session.close()
        await asyncio.sleep(0)

    async def connect(self, login: Login) -> ssh.Session:
        host_key = self.roster.host_keys.get(login.id)
        if host_key is None:
            raise ssh.no_answer(login, "none within ssh_timeout")
        if old := self.sessions.pop(login.id, None):
            old.close()
        with busy(login.node_name, "log in"):
            self.sessions[login.id] = await ssh.connect(login, host_key, self._keys)
        self.failures.pop(login.id, None)
        return self.sessions[login.id]

    def drop(self, login: Login, error: DeployError) -> None:
        self.failures[login.id] = error
        self.facts.pop(login.id, None)
        if session := self.sessions.pop(login.id, None):
            session.close()

    async def observe(self, login: Login, *, patience: int = 0, node_ip: str = "") -> Facts:
        session = self.sessions[login.id]
        with busy(login.node_name, "look at the machine"):
            self.facts[login.id] = await observe(session, self.roster.api_port, patience=patience, node_ip=node_ip)
        return self.facts[login.id]

    def refuse_stranger(self, login: Login) -> None:
        facts = self.facts[login.id]
        if facts.has_other_k3s or facts.identity.get("owner", self.owner) != self.owner:
            raise Stranger(f"{login.node_name}: it belongs to another cluster, or to another Terraform state.")

    async def survey(self, logins: Iterable[Login]) -> None:
        """Looks at each machine once, and notes those that cannot be looked at."""

        async def look(login: Login) -> None:
            try:
                if login.id not in self.sessions:
                    await self.connect(login)
                await self.observe(login)
                self.refuse_stranger(login)
            except DeployError as error:
                self.drop(login, error)

        await together(look(login) for login in logins)

    def serving(self) -> list[Login]:
        """The servers that can speak for the cluster, in the roster's order."""
        return [login for login in self.roster.servers if login.id in self.facts and self.facts[login.id].serving]

    def api(self, avoiding: str = "") -> Api:
        """Through a serving server: if there is a choice, not the one of this name."""
        lead = min(self.serving(), key=lambda login: login.node_name == avoiding, default=None)
        if lead is None:
            causes = "".join(f"\n{error}" for error in self.failures.values())
            raise DeployError(f"No server is serving the Kubernetes API. `cdktf-k3s status` shows more.{causes}")
        return Api(self.sessions[lead.id], self.roster.api_port)

    async def view(self) -> View | None:
        return await self.api().view() if self.serving() else None
