"""A tailnet for the real operator: a stand-in for Tailscale's API, in front of Tailscale's own test control server."""

import base64
import json
import socket
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

from tests.lab.k3s.relay import relay
from tests.lab.lab import OPERATOR_ADDRESS, Lab
from tests.lab.paths import LAB_BIN

_PORT = 8001
_CONTROL = ("127.0.0.1", 9911)
URL = f"http://{OPERATOR_ADDRESS}:{_PORT}"


@dataclass
class Tailnet:
    """What its admin console would set, and what it has been asked."""

    client_id: str
    secret: str
    audience: str = ""
    tags: set[str] = field(default_factory=set)
    has_scopes: bool = True
    keys: list[list[str]] = field(default_factory=list)
    """The tags of each auth key that it made."""

    def answer(self, path: str, authorization: str, body: str) -> tuple[HTTPStatus, object]:
        if path.startswith("/api/v2/oauth/"):
            if not self._knows(authorization, dict(parse_qsl(body))):
                return HTTPStatus.UNAUTHORIZED, {"message": "API token invalid"}
            return HTTPStatus.OK, {"access_token": "token", "token_type": "Bearer", "expires_in": 3600}
        if not path.endswith("/keys"):
            return HTTPStatus.NOT_FOUND, {"message": "not found"}
        if not self.has_scopes:
            return HTTPStatus.FORBIDDEN, {"message": "calling actor does not have enough permissions"}
        tags = json.loads(body)["capabilities"]["devices"]["create"]["tags"]
        if not self.tags.issuperset(tags):
            return HTTPStatus.BAD_REQUEST, {"message": f"requested tags {tags} are invalid or not permitted"}
        self.keys.append(tags)
        return HTTPStatus.OK, {"key": "tskey-auth-lab"}

    def _knows(self, authorization: str, form: dict[str, str]) -> bool:
        if "jwt" not in form:
            return authorization == f"Basic {base64.b64encode(f'{self.client_id}:{self.secret}'.encode()).decode()}"
        claims = json.loads(base64.urlsafe_b64decode(form["jwt"].split(".")[1] + "=="))
        return (form["client_id"], claims["aud"]) == (self.client_id, [self.audience])


@contextmanager
def serving(lab: Lab, tailnet: Tailnet) -> Iterator[None]:
    """At `URL`, since the operator has one address for both the API and the control server."""

    class Handler(BaseHTTPRequestHandler):
        def handle(self) -> None:
            if b" /api/" in self.request.recv(16, socket.MSG_PEEK):
                super().handle()
            else:
                with suppress(OSError), socket.create_connection(_CONTROL) as upstream:
                    relay(self.request, upstream)

        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            status, reply = tailnet.answer(self.path, self.headers.get("Authorization", ""), body)
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        do_GET = do_DELETE = do_POST

        def log_message(self, format: str, *args: object) -> None:
            pass

    with lab.operator.entered():
        server = ThreadingHTTPServer((OPERATOR_ADDRESS, _PORT), Handler)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    with server, lab.operator.popen([LAB_BIN / "testcontrol"], stderr=subprocess.DEVNULL) as control:
        try:
            yield
        finally:
            server.shutdown()
            control.kill()
