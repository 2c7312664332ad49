"""Keeps secret variables out of the deploy's log: Flux quotes the manifests that it fails on."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable


def mask(text: str, secrets: Iterable[str]) -> str:
    """Line by line, because YAML folds and indents a value, and also as an error message would quote it."""
    lines = {line.strip() for secret in secrets for line in secret.splitlines()} - {""}
    forms = lines | {json.dumps(line, ensure_ascii=False)[1:-1] for line in lines}
    longest_first = sorted(forms, key=len, reverse=True)
    return re.sub("|".join(map(re.escape, longest_first)), "***", text) if forms else text
