"""A mirror of k3s's releases, laid out as on GitHub."""

import hashlib
import os
import re
import threading
from pathlib import Path

from tests.lab.files import FileServer
from tests.lab.k3s.pack import executable

FOLDER = "k3s"


class ReleaseMirror:
    """Serves the stand-in under any version asked for, or the real binary that LAB_K3S_BINARY names."""

    def __init__(self, files: FileServer) -> None:
        self._files = files
        self._publishing = threading.Lock()
        self.url = f"{files.url}/{FOLDER}"
        files.on_request.append(self._publish_requested)

    def publish(self, version: str) -> Path:
        """Return the release's folder. A test may spoil or empty it: it is written only once."""
        folder = self._files.root / FOLDER / f"v{version}"
        with self._publishing:
            if not folder.exists():
                binary = _binary(version)
                folder.mkdir(parents=True)
                (folder / "k3s").write_bytes(binary)
                (folder / "sha256sum-amd64.txt").write_text(f"{hashlib.sha256(binary).hexdigest()}  k3s\n")
        return folder

    def _publish_requested(self, path: str) -> None:
        if asked := re.match(rf"/{FOLDER}/v(\d+\.\d+\.\d+[^/]*)/", path):
            self.publish(asked[1])


def _binary(version: str) -> bytes:
    if real := os.environ.get("LAB_K3S_BINARY"):
        return Path(real).read_bytes()
    return executable(version)
