"""Bootstrap data: the files that all servers share, kept in etcd under the server token."""

import base64
import hashlib
import json
import os

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from .credentials import Credentials
from .files import write
from .https import Client, Json
from .log import Fatal

CLOCK_SKEW_SECONDS = 3
ALL_KEYS = {"key": base64.b64encode(b"/bootstrap/").decode(), "range_end": base64.b64encode(b"/bootstrap0").decode()}


def from_disk(credentials: Credentials) -> Json:
    return {
        str(path.relative_to(credentials.folder)): {"content": path.read_text(), "time": path.stat().st_mtime}
        for path in credentials.shared_files()
    }


def to_disk(credentials: Credentials, data: Json, overwrite_newer: bool = False) -> None:
    stale = {
        path: file
        for name, file in data.items()
        if not (path := credentials.folder / name).exists() or path.read_text() != file["content"]
    }
    newer = [
        str(path)
        for path, file in stale.items()
        if path.exists() and path.stat().st_mtime >= file["time"] + CLOCK_SKEW_SECONDS
    ]
    if newer and not overwrite_newer:
        raise Fatal(
            f"{', '.join(newer)} newer than datastore and could cause a cluster outage. "
            "Remove the file(s) from disk and restart to be recreated from datastore."
        )
    for path, file in stale.items():
        os.utime(write(path, file["content"]), (file["time"], file["time"]))


def load(etcd: Client, password: str) -> Json | None:
    stored = _read(etcd)
    if not stored:
        return None
    if _key(password) not in stored:
        raise Fatal("bootstrap data already found and encrypted with different token")
    sealed = base64.b64decode(stored[_key(password)])
    data: Json = json.loads(_cipher(password).decrypt(sealed[:12], sealed[12:], None))
    return data


def store(etcd: Client, password: str, data: Json) -> None:
    nonce = os.urandom(12)
    sealed = nonce + _cipher(password).encrypt(nonce, json.dumps(data).encode(), None)
    steps = [{"request_delete_range": {"key": key}} for key in _read(etcd) if key != _key(password)]
    steps.append({"request_put": {"key": _key(password), "value": base64.b64encode(sealed).decode()}})
    etcd.call("POST", "/v3/kv/txn", {"success": steps})


def _read(etcd: Client) -> dict[str, str]:
    return {
        pair["key"]: pair["value"] for pair in etcd.call("POST", "/v3/kv/range", ALL_KEYS, timeout=2).get("kvs", [])
    }


def _key(password: str) -> str:
    return base64.b64encode(f"/bootstrap/{hashlib.sha256(password.encode()).hexdigest()[:12]}".encode()).decode()


def _cipher(password: str) -> AESGCM:
    return AESGCM(hashlib.pbkdf2_hmac("sha256", password.encode(), b"bootstrap", 4096))
