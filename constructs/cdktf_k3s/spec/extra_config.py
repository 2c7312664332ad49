"""Any other k3s flag. k3s skips a flag that it does not know, so a misspelt one has to be caught here."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Annotated, Any

from pydantic import AfterValidator, ValidationInfo

from cdktf_k3s.spec.containers import DataWithSecrets
from cdktf_k3s.spec.errors import Problem
from cdktf_k3s.spec.k3s_flags import AGENT_FLAGS, RESERVED_FLAGS, SAME_ON_ALL_SERVERS, SECRET_FLAGS, SERVER_FLAGS
from cdktf_k3s.spec.model import refuse
from cdktf_k3s.spec.secret import FROM_TERRAFORM, LITERAL_SECRET, Secret

_KNOWN = SERVER_FLAGS | AGENT_FLAGS
_NAME = re.compile("[a-z][a-z0-9-]*")


class _Unlisted(str):
    """The name of a flag that the user wrote with its dashes, to say that it is newer than our list."""


def _flag(key: str) -> str:
    name = key.removeprefix("--").replace("_", "-")
    return _Unlisted(name) if key.startswith("--") or isinstance(key, _Unlisted) else name


@dataclass(frozen=True)
class _Scope:
    misplaced: frozenset[str] = frozenset()
    remedy: str = ""

    def check(self, given: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        refuse(self._problems(given, checked_before=info.context == FROM_TERRAFORM))
        return {_flag(key): value for key, value in given.items()}

    def _problems(self, given: dict[str, Any], checked_before: bool) -> Iterator[Problem]:
        keys: dict[str, str] = {}
        for key, value in given.items():
            flag = _flag(key)
            if keys.setdefault(flag, key) != key:
                yield Problem((key,), f"is the same flag as {keys[flag]!r}; keep one")
            elif message := self._about_name(flag, checked_before) or _about_value(flag, value):
                yield Problem((key,), message)

    def _about_name(self, flag: str, checked_before: bool) -> str | None:
        if flag in RESERVED_FLAGS:
            return f"cannot be set here: {RESERVED_FLAGS[flag]}"
        if flag in self.misplaced:
            return self.remedy
        if not _NAME.fullmatch(flag):
            return "must be a flag's name alone, such as cluster-domain"
        if flag in _KNOWN or isinstance(flag, _Unlisted) or checked_before:
            return None
        guess = "".join(f"did you mean {close!r}? " for close in get_close_matches(flag, sorted(_KNOWN), n=1))
        return f"unknown k3s flag; {guess}(If it is new in your k3s, write it as '--{flag}'.)"


def _about_value(flag: str, value: object) -> str | None:
    items = value if isinstance(value, list) else [value]
    if flag in SECRET_FLAGS and not isinstance(value, Secret | None):
        return LITERAL_SECRET
    if value is not None and any(isinstance(item, dict | list | None) for item in items):
        return "must be a string, a number, true or false, a secret, or a list of those"
    return None


_SERVER = _Scope(SAME_ON_ALL_SERVERS, "must be the same on all servers; set it in the control plane's own extra_config")
_AGENT = _Scope(SERVER_FLAGS - AGENT_FLAGS, "is a flag of servers, which an agent would ignore")

ClusterExtraConfig = Annotated[DataWithSecrets, AfterValidator(_Scope().check)]
ExtraConfig = Annotated[DataWithSecrets, AfterValidator(_SERVER.check)]
"""For one server, or a pool of servers."""
AgentExtraConfig = Annotated[DataWithSecrets, AfterValidator(_AGENT.check)]
