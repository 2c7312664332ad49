"""The lab's web server, for what real machines fetch from the internet: releases, charts and manifests."""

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

        with namespace.entered():
            self._server = ThreadingHTTPServer(("", PORT), lambda *request: Handler(*request, directory=str(root)))
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    @staticmethod
    def url_at(address: str) -> str:
        return f"http://{address}:{PORT}"

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()
