"""Reads the document that Terraform sends with a command."""

from __future__ import annotations

import base64
import gzip
import json
import os
import sys
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from cdktf_k3s.runtime.errors import Refusal
from cdktf_k3s.spec.handover import BLOB, BLOB_FOLDER, INPUT_VARIABLE, PASSED


def receive() -> Any:
    """A step's document comes in the environment and a probe's on standard input."""
    # Taken out of the environment, so that no program that we start inherits a secret.
    packed = "".join(takewhile(bool, (os.environ.pop(f"{INPUT_VARIABLE}{index}", "") for index in count())))
    if not packed:
        return expand(json.loads(json.load(sys.stdin)["document"]), [])
    envelope = json.loads(gzip.decompress(base64.b64decode(packed)))
    return expand(envelope["document"], envelope["passed"])


def expand(value: Any, passed: list[Any]) -> Any:
    """Puts blobs and passed secrets in their places. A secret that was not passed reads as missing."""
    if isinstance(value, list):
        return [expand(item, passed) for item in value]
    if not isinstance(value, dict):
        return value
    if value.keys() == {PASSED}:
        return {"$value": str(passed[value[PASSED]] or "") if passed else ""}
    if value.keys() == {BLOB}:
        try:
            return Path(BLOB_FOLDER, value[BLOB]).read_bytes().decode()
        except FileNotFoundError:
            raise Refusal("A file that this plan needs is not in the stack's folder. Run `cdktf deploy`.") from None
    return {key: expand(item, passed) for key, item in value.items()}
