"""A stand-in for the server behind Terraform's `http` backend: one state, with its lock."""

from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

from tests.lab.namespace import Namespace


@contextmanager
def state_server(namespace: Namespace) -> Iterator[dict[str, dict[str, str]]]:
    """Yields the `backend` of a cluster.yaml."""
    stored: dict[str, bytes] = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self._answer(HTTPStatus.OK if stored.get("state") else HTTPStatus.NO_CONTENT, stored.get("state", b""))

        def do_POST(self) -> None:
            stored["state"] = self._body()
            self._answer(HTTPStatus.OK)

        def do_LOCK(self) -> None:
            mine = self._body()
            holder = stored.setdefault("lock", mine)
            self._answer(HTTPStatus.OK if holder is mine else HTTPStatus.LOCKED, holder)

        def do_UNLOCK(self) -> None:
            self._body()
            del stored["lock"]
            self._answer(HTTPStatus.OK)

        def _body(self) -> bytes:
            return self.rfile.read(int(self.headers["Content-Length"]))

        def _answer(self, status: HTTPStatus, body: bytes = b"") -> None:
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

    with namespace.entered():
        server = HTTPServer(("127.0.0.1", 0), Handler)
    with server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}/"
            yield {"http": dict.fromkeys(("address", "lock_address", "unlock_address"), url)}
        finally:
            server.shutdown()
