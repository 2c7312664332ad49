"""Python values as Terraform JSON, in which text stays text and tokens stay live."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from cdktf_k3s.spec.tokens import TEXT_TOKEN

_TEMPLATE_SYNTAX = re.compile(rf"(?P<token>{TEXT_TOKEN.pattern})|(?P<dollars>\$+)(?={TEXT_TOKEN.pattern})|[$%]\{{")


@dataclass(frozen=True)
class Expr:
    """An expression in Terraform's language. Never put a user's text in one; put it in a `local` and refer to that."""

    code: str

    def __str__(self) -> str:
        return self.code

    @property
    def template(self) -> str:
        return f"${{{self.code}}}"


def escape(value: object) -> object:
    """A value for a place where Terraform evaluates expressions."""
    if isinstance(value, Expr):
        return value.template
    if isinstance(value, str):
        return _TEMPLATE_SYNTAX.sub(_escape_match, value)
    # CDKTF drops nulls and empty objects, so they travel as expressions.
    if value is None:
        return "${null}"
    if isinstance(value, Mapping):
        return {escape(key): escape(item) for key, item in value.items()} or "${{}}"
    if isinstance(value, list | tuple):
        return [escape(item) for item in value]
    return float(value) if isinstance(value, float) else value


def _escape_match(match: re.Match[str]) -> str:
    if match["token"]:
        return match["token"]
    if match["dollars"]:
        return f'${{"{match["dollars"]}"}}'  # next to the token's own "${", a dollar would escape it
    return match[0][0] + match[0]
