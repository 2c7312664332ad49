"""Reads secrets at deploy time."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path

from cdktf_k3s.runtime.errors import Refusal
from cdktf_k3s.spec.handover import PROJECT_VARIABLE
from cdktf_k3s.spec.node_files import MAX_BYTES
from cdktf_k3s.spec.secret import Secret


class MissingSecret(Refusal):
    pass


def project_path(path: str) -> Path:
    return Path(os.environ.get(PROJECT_VARIABLE, "."), Path(path).expanduser())


def read_bytes(secret: Secret) -> bytes:
    """The secret exactly as it is, for use as a file."""
    if secret.source == "value":
        return secret.reference.encode()
    if secret.source == "env":
        # CI systems set a secret that does not exist to the empty string.
        if value := os.environb.get(secret.reference.encode()):
            return value
        raise MissingSecret(f"The environment variable {secret.reference} is not set. Export it and run again.")
    try:
        with project_path(secret.reference).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise MissingSecret(f"Cannot read the secret file {secret.reference}: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise MissingSecret(f"The secret file {secret.reference} is larger than the limit of {MAX_BYTES // 2**20} MiB.")
    return content


def read_text(secret: Secret) -> str:
    """The secret as a token or password: without the line break or byte order mark that editors add."""
    where = "given as a Terraform token" if secret.source == "value" else f"in {secret.reference}"
    try:
        text = read_bytes(secret).decode("utf-8-sig").strip()
    except UnicodeDecodeError:
        raise Refusal(f"The secret {where} is not UTF-8 text. Save it as UTF-8.") from None
    if not text:
        raise MissingSecret(f"The secret {where} is empty.")
    return text


def digest(salt: str, values: Iterable[bytes]) -> str:
    """Changes when a value does. Slow to compute, so that a weak password cannot be guessed from the state."""
    joined = json.dumps([hashlib.sha256(value).hexdigest() for value in values]).encode()
    return hashlib.scrypt(joined, salt=salt.encode(), n=2**13, r=8, p=1, dklen=16).hex()
