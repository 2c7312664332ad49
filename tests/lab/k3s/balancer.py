"""An agent's own way to the servers: a TCP proxy on loopback that stays with one server until it fails."""

import json
import socket
import time
from contextlib import suppress
from functools import partial
from urllib.parse import urlsplit

from . import lifecycle, log
from .files import write_json
from .https import Client, Json, Refused, trusting
from .options import Options
from .relay import relay

CHECK_SECONDS = 2


class Balancer:
    def __init__(self, options: Options) -> None:
        self._first_contact = options.text("server")
        self._memory = options.agent_dir / "etc/k3s-agent-load-balancer.json"
        remembered = json.loads(self._memory.read_text()) if self._memory.exists() else {}
        self._known: list[str] = (
            remembered["ServerAddresses"] if remembered.get("ServerURL") == self._first_contact else []
        )
        self._current = self._candidates()[0]
        port = int(options.text("lb-server-port"))
        self.url = f"https://127.0.0.1:{port}"
        lifecycle.background(partial(self._accept, socket.create_server(("127.0.0.1", port))))
        lifecycle.background(self._check)

    def learn(self, slices: dict[str, Json]) -> None:
        for each in slices.values():
            if known := [f"{end['addresses'][0]}:{each['ports'][0]['port']}" for end in each["endpoints"] or ()]:
                self._known = known
                write_json(self._memory, {"ServerURL": self._first_contact, "ServerAddresses": known})

    def _candidates(self) -> list[str]:
        return list(dict.fromkeys([*self._known, urlsplit(self._first_contact).netloc]))

    def _fail_over(self, failed: str) -> None:
        candidates = self._candidates()
        if failed == self._current and candidates != [failed]:
            position = candidates.index(failed) if failed in candidates else -1
            self._current = candidates[(position + 1) % len(candidates)]
            log.info(f"Load balancer leaves {failed} for {self._current}")

    def _check(self) -> None:
        while True:
            server = self._current
            try:
                Client(f"https://{server}", trusting(None)).read("/v1-k3s/readyz", timeout=CHECK_SECONDS * 2)
            except OSError as error:
                # A ready server asks for a password.
                if not (isinstance(error, Refused) and error.status == 401):
                    self._fail_over(server)
            time.sleep(CHECK_SECONDS if server == self._current else 0.2)

    def _accept(self, listener: socket.socket) -> None:
        while True:
            lifecycle.background(partial(self._forward, listener.accept()[0]))

    def _forward(self, client: socket.socket) -> None:
        with client:
            for _ in self._candidates():
                server = self._current
                address = urlsplit(f"//{server}")
                try:
                    upstream = socket.create_connection((address.hostname, address.port or 443), CHECK_SECONDS)
                except OSError:
                    self._fail_over(server)
                    continue
                with upstream, suppress(OSError):
                    relay(client, upstream, partial(self._is_current, server))
                return

    def _is_current(self, server: str) -> bool:
        return server == self._current
