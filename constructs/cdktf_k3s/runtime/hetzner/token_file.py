"""Gets the API token to Hetzner's provider.

Terraform cannot read an environment variable, and it stores whatever a probe returns. So a probe returns the path of
a file, and the provider's settings, which are never stored, read that.
"""

from __future__ import annotations

import hashlib
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cdktf_k3s.runtime.errors import Refusal
from cdktf_k3s.runtime.hetzner.api import read_token, secret_in
from cdktf_k3s.runtime.secret_values import project_path


def probe(document: Mapping[str, Any]) -> dict[str, str]:
    secret = secret_in(document)
    token = read_token(secret)
    if secret.source == "file":
        return {"path": str(project_path(secret.reference).absolute())}
    path = _private_folder() / hashlib.sha256(f"{Path.cwd()}\0{secret.reference}".encode()).hexdigest()[:16]
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:
        draft.write(token)
    Path(draft.name).replace(path)
    return {"path": str(path)}


def _private_folder() -> Path:
    """Outside the project, and in memory where the system offers that."""
    folder = Path(os.environ.get("XDG_RUNTIME_DIR") or tempfile.gettempdir(), f"cdktf-k3s-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise Refusal(f"{folder} is open to other users, so the Hetzner token cannot go there. Remove that folder.")
    return folder
