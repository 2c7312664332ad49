"""The cluster as a whole, seen and changed through one of its servers."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from cdktf_k3s.runtime.cluster.facts import parse_fields
from cdktf_k3s.runtime.ssh import CommandFailed, Session
from cdktf_k3s.runtime.waiting import retry

Object = dict[str, Any]
# Long enough for etcd to elect a leader, and to accept a membership change after the last one.
_PATIENCE = 60


@dataclass(frozen=True)
class View:
    members: list[Object]
    nodes: dict[str, Object]
    volumes: list[Object]


@dataclass(frozen=True)
class Api:
    session: Session
    port: int

    async def view(self) -> View:
        fields = parse_fields(await self.session.script("view", str(self.port), timeout=150))
        return View(
            members=json.loads(fields["members"])["members"],
            nodes={node["metadata"]["name"]: node for node in json.loads(fields["nodes"])["items"]},
            volumes=json.loads(fields["volumes"])["items"],
        )

    async def get(self, path: str) -> Object | None:
        return await retry(lambda: self._call("GET", path), CommandFailed, _PATIENCE)

    async def delete(self, path: str) -> None:
        await retry(lambda: self._call("DELETE", path), CommandFailed, _PATIENCE)

    async def node(self, name: str) -> Object | None:
        return await self.get(f"/api/v1/nodes/{name}")

    async def edit_node(
        self, name: str, patch_for: Callable[[Object], Object | None], last_seen: Object | None = None
    ) -> None:
        """Applies a patch made from the Node as it is now, and tries again if someone else got in between.

        `last_seen` saves a request if the Node has not changed since.
        """
        path = f"/api/v1/nodes/{name}"
        guesses = [last_seen] if last_seen and patch_for(last_seen) else []

        async def attempt() -> None:
            node = guesses.pop() if guesses else await self._call("GET", path)
            if node and (patch := patch_for(node)):
                patch.setdefault("metadata", {})["resourceVersion"] = node["metadata"]["resourceVersion"]
                await self._call("PATCH", path, patch)

        await retry(attempt, CommandFailed, _PATIENCE)

    async def kubectl(self, *arguments: str, timeout: float) -> str:
        return await self.session.run("/usr/local/bin/k3s", "kubectl", *arguments, timeout=timeout)

    async def remove_member(self, member_id: str) -> None:
        async def attempt() -> None:
            if member_id in {member["ID"] for member in await self.members()}:
                await self.etcd("cluster/member/remove", {"ID": member_id})

        await retry(attempt, CommandFailed, _PATIENCE)

    async def members(self) -> list[Object]:
        members: list[Object] = (await self.etcd("cluster/member/list", {"linearizable": True}))["members"]
        return members

    async def etcd(self, method: str, request: Object) -> Object:
        answer = await self.session.script("call_etcd", f"/v3/{method}", stdin=json.dumps(request).encode())
        if not answer.startswith("{") or "code" in json.loads(answer):
            raise CommandFailed(f"{self.session.login.node_name}: etcd refused {method}: {answer}")
        return dict(json.loads(answer))

    async def _call(self, method: str, path: str, body: Object | None = None) -> Object | None:
        """None if there is no such object."""
        options, stdin = (("--data-binary", "@-"), json.dumps(body).encode()) if body else ((), b"")
        output = await self.session.script("call_api", str(self.port), method, path, *options, stdin=stdin)
        answer, _, status = output.rpartition("\n")
        if status == "404":
            return None
        if not status.startswith("2"):
            raise CommandFailed(f"{self.session.login.node_name}: {method} {path} gave {status}: {answer[:500]}")
        return dict(json.loads(answer))
