"""Keeps secrets out of the deploy's log: Flux quotes the manifests that it fails on."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Iterable

_BASE64 = re.compile("[-_+/A-Za-z0-9]+={0,2}")
# A shorter text would turn up by chance in what ordinary words decode to.
_DISTINCT_BYTES = 4


def mask(text: str, secrets: Iterable[str]) -> str:
    """Line by line, because YAML folds and indents a value; also as an error would quote it, and to or from base64."""
    values = {value.strip() for secret in secrets for value in (secret, _plain_text(secret))} - {""}
    lines = {line.strip() for value in values for line in value.splitlines()} - {""}
    wholes = {value.encode() for value in values}
    parts = {part for part in (*wholes, *map(str.encode, lines)) if len(part) >= _DISTINCT_BYTES}

    def hide_encoded(word: re.Match[str]) -> str:
        readings = [_decoded(word[0][start:]) for start in range(4)]
        found = readings[0].strip() in wholes or any(part in reading for part in parts for reading in readings)
        return "***" if found else word[0]

    forms = lines | {json.dumps(line, ensure_ascii=False)[1:-1] for line in lines}
    longest_first = "|".join(map(re.escape, sorted(forms, key=len, reverse=True)))
    return re.sub(longest_first, "***", _BASE64.sub(hide_encoded, text)) if forms else text


def _decoded(word: str) -> bytes:
    digits = word.rstrip("=")
    return base64.urlsafe_b64decode(f"{digits[:-1] if len(digits) % 4 == 1 else digits}==")


def _plain_text(secret: str) -> str:
    """A value for a Secret's `data` is given in base64, and Kubernetes may quote what that stands for."""
    try:
        text = base64.b64decode("".join(secret.split()), validate=True).decode()
    except ValueError:
        return ""
    return text if len(text) >= _DISTINCT_BYTES else ""
