"""The lab's web server, for what real machines fetch from the internet: releases, charts and manifests."""

import socket
import ssl
import threading
from collections.abc import Callable
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from tests.lab.namespace import Namespace

PORT = 8000


class FileServer:
    """Serves `root` on every address of its namespace. `on_request` hooks may make a file just in time."""

    def __init__(self, namespace: Namespace, address: str, root: Path) -> None:
        self.root = root
        self.url = self.url_at(address)
        self.requests: list[str] = []
        self.on_request: list[Callable[[str], None]] = [self.requests.append]
        root.mkdir()
        hooks = self.on_request

        class Handler(SimpleHTTPRequestHandler):
            def translate_path(self, path: str) -> str:
                for hook in hooks:
                    hook(unquote(path))
                return super().translate_path(path)

            def log_message(self, format: str, *args: Any) -> None:
                pass

        self._namespace = namespace
        self._handler = lambda *request: Handler(*request, directory=str(root))
        self._servers: list[ThreadingHTTPServer] = []
        self._listen(PORT)

    def serve_https(self, name: str, scratch: Path) -> Path:
        """Serve on 443 too, and return the self-signed certificate for this name."""
        key, certificate = scratch / f"{name}.key", scratch / f"{name}.crt"
        subject = ["-subj", f"/CN={name}", "-addext", f"subjectAltName=DNS:{name}"]
        self._namespace.run(["openssl", "req", "-x509", "-noenc", *subject, "-keyout", key, "-out", certificate])
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        self._listen(443, context)
        return certificate

    def _listen(self, port: int, tls: ssl.SSLContext | None = None) -> None:
        with self._namespace.entered():
            server = ThreadingHTTPServer(("", port), self._handler)
            # Many hosts download at once, and a dropped handshake costs a second.
            server.socket.listen(socket.SOMAXCONN)
            if tls:
                server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        self._servers.append(server)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()

    @staticmethod
    def url_at(address: str) -> str:
        return f"http://{address}:{PORT}"

    def close(self) -> None:
        for server in self._servers:
            server.shutdown()
            server.server_close()
