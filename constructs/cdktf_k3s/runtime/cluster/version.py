"""k3s versions, and their order."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

_FORM = re.compile(r"(\d+)\.(\d+)\.(\d+)(?:-rc(\d+))?(?:\+k3s(\d+))?")


@dataclass(frozen=True, order=True)
class Version:
    major: int
    minor: int
    patch: int
    final: bool
    candidate: int
    build: int
    text: str = field(compare=False)

    @staticmethod
    def parse(text: str) -> Version:
        match = _FORM.fullmatch(text)
        assert match, text  # the spec has checked it
        major, minor, patch, candidate, build = (int(part or 0) for part in match.groups())
        return Version(major, minor, patch, not match[4], candidate, build or 1, text if match[5] else f"{text}+k3s1")

    def __str__(self) -> str:
        return self.text
