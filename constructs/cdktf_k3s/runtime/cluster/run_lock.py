"""Keeps two runs apart. The lock is held on every server for as long as our connection to it lives."""

from __future__ import annotations

import asyncio
import getpass
import os
import socket
from datetime import UTC, datetime

import asyncssh

from cdktf_k3s.runtime.errors import Refusal
from cdktf_k3s.runtime.ssh import Session, Unreachable

_FILE = "/run/cdktf-k3s.lock"
_HEARTBEAT, _EXPIRY = 10, 60


class RunLock:
    def __init__(self) -> None:
        now = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC"
        self._holder = f"{getpass.getuser()}@{socket.gethostname()} (process {os.getpid()}, since {now})"
        self._held: dict[str, tuple[Session, asyncssh.SSHClientProcess[str], asyncio.Task[None]]] = {}

    async def take(self, session: Session) -> None:
        process = await session.start_script("hold_lock", _FILE, self._holder, str(_EXPIRY))
        holder = (await process.stdout.readline()).strip()
        if not holder:
            raise session.failure("taking the lock", await process.stderr.read())
        if holder != self._holder:
            raise Refusal(
                f"Another run is changing this cluster: {holder} holds the lock on {session.login.node_name}. "
                "Wait for it. If it has died, the lock goes within a minute."
            )
        self.forget(session.login.id)
        self._held[session.login.id] = (session, process, asyncio.create_task(self._beat(process)))

    def forget(self, machine_id: str) -> None:
        if held := self._held.pop(machine_id, None):
            held[2].cancel()

    def check(self) -> None:
        for session, process, _ in self._held.values():
            if process.is_closing():
                raise Unreachable(f"{session.login.node_name}: the run's lock was lost. Deploy again to finish.")

    @staticmethod
    async def _beat(process: asyncssh.SSHClientProcess[str]) -> None:
        while not process.is_closing():
            process.stdin.write("\n")
            await asyncio.sleep(_HEARTBEAT)
