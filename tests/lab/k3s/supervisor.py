"""What a server offers beside the Kubernetes API: joins, node certificates, snapshots and token rotation."""

import json
import secrets
import socketserver
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler

from . import bootstrap, lifecycle, node_passwords
from .credentials import Credentials
from .https import Client, Json, Refused
from .joining import critical_settings
from .listener import SUPERVISOR_SOCKET
from .machine import Machine
from .membership import Membership
from .options import Options
from .snapshots import Snapshots
from .tokens import authorization


@dataclass
class Supervisor:
    options: Options
    credentials: Credentials
    passwords: dict[str, str]
    api: Client
    membership: Membership
    snapshots: Snapshots
    ready: threading.Event = field(default_factory=threading.Event)

    def serve(self) -> None:
        supervisor = self

        class Handler(BaseHTTPRequestHandler):
            def answer(self) -> None:
                body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
                local = self.headers["X-Client"] == "127.0.0.1"
                try:
                    reply = supervisor.route(f"{self.command} {self.path}", self.headers["Authorization"], local)(body)
                    status, text = 200, json.dumps(reply) if reply else ""
                except Refused as refusal:
                    status, text = refusal.status, refusal.message
                except OSError as error:
                    status, text = 503, str(error)
                self.send_response_only(status)
                self.end_headers()
                self.wfile.write(text.encode())

            do_GET = do_POST = do_PUT = answer

        SUPERVISOR_SOCKET.parent.mkdir(exist_ok=True)
        SUPERVISOR_SOCKET.unlink(missing_ok=True)
        lifecycle.background(socketserver.ThreadingUnixStreamServer(str(SUPERVISOR_SOCKET), Handler).serve_forever)

    def route(self, request: str, offered: str, local: bool) -> Callable[[Json], Json | None]:
        for_nodes: dict[str, Callable[[Json], Json | None]] = {
            "GET /v1-k3s/readyz": lambda _: None,
            "GET /v1-k3s/config": lambda _: self.cluster_settings(),
            "POST /v1-k3s/node": self._register_node,
        }
        for_servers: dict[str, Callable[[Json], Json | None]] = {
            "GET /v1-k3s/server-bootstrap": lambda _: bootstrap.load(self.membership.etcd, self._current_password()),
            "PUT /v1-k3s/token": self._rotate_token,
            "GET /db/info": lambda _: {
                "members": [each | {"ID": int(each["ID"])} for each in self.membership.members()]
            },
            "POST /db/join": lambda body: {"peers": self.membership.admit(body["name"], body["url"])},
            "POST /db/snapshot": self.snapshots.handle,
        }
        if request in for_nodes and not self.ready.is_set():
            raise Refused(503, "runtime core not ready")
        if not (action := (for_nodes | for_servers).get(request)):
            raise Refused(404, "page not found")
        if local and request == "GET /db/info":
            return action
        users = [user for user, password in self.passwords.items() if authorization(user, password) == offered]
        if not users:
            raise Refused(401, "not authorized")
        if request in for_servers and users != ["server"]:
            raise Refused(403, "forbidden")
        return action

    def cluster_settings(self) -> Json:
        return critical_settings(self.options) | {"disable-kube-proxy": self.options.enabled("disable-kube-proxy")}

    def node_certificates(self, machine: Machine) -> Json:
        server_ca, client_ca = self.credentials.authority("server-ca"), self.credentials.authority("client-ca")
        return {
            "authorities": {ca.path.name: ca.path.read_text() for ca in (server_ca, client_ca)},
            "leaves": {
                "serving-kubelet.crt": server_ca.issue(machine.name, hosts=machine.hosts),
                "client-kubelet.crt": client_ca.issue(f"system:node:{machine.name}", "system:nodes"),
                "client-kube-proxy.crt": client_ca.issue("system:kube-proxy"),
                "client-k3s-controller.crt": client_ca.issue("system:k3s-controller"),
            },
        }

    def _register_node(self, body: Json) -> Json:
        machine = Machine(**body["machine"])
        if not node_passwords.verify(self.api, machine.name, body["password"]):
            raise Refused(403, node_passwords.REJECTED)
        return self.node_certificates(machine)

    def _current_password(self) -> str:
        return self.credentials.passwords()["server"]

    def _rotate_token(self, body: Json) -> None:
        """Like k3s, this server goes on accepting the old password until it restarts."""
        bootstrap.load(self.membership.etcd, self._current_password())
        password = body["newToken"] or secrets.token_hex(16)
        on_disk = self.credentials.passwords()
        self.credentials.set_passwords(password, "" if on_disk["node"] == on_disk["server"] else on_disk["node"])
        bootstrap.store(self.membership.etcd, password, bootstrap.from_disk(self.credentials))
