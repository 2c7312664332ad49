"""Python values as Terraform JSON, in which text stays text and tokens stay live."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from cdktf_k3s.spec.tokens import TEXT_TOKEN, is_token

_TEMPLATE_SYNTAX = re.compile(r"[$%](?=\{)")
_SYNTAX_BESIDE_TOKENS = re.compile(rf"(?P<token>{TEXT_TOKEN.pattern})|[$%](?=[$%]*(?:\{{|{TEXT_TOKEN.pattern}))")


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
        return _escape_text(value)
    # CDKTF drops nulls and empty objects, so they travel as expressions.
    if value is None:
        return "${null}"
    if isinstance(value, Mapping):
        return {escape(key): escape(item) for key, item in value.items()} or "${{}}"
    if isinstance(value, list | tuple):
        return [escape(item) for item in value]
    return float(value) if isinstance(value, float) else value


def _escape_text(text: str) -> str:
    if not is_token(text):
        return _TEMPLATE_SYNTAX.sub(r"\g<0>\g<0>", text)
    # Doubling would not do: CDKTF takes a token after "$${" to be inside an expression, and strips its braces.
    return _SYNTAX_BESIDE_TOKENS.sub(_as_interpolation, text)


def _as_interpolation(match: re.Match[str]) -> str:
    if not match["token"]:
        return f'${{"{match[0]}"}}'
    # Empty strings set a number token apart from digits and dots next to it, where CDKTF would miss it.
    return match[0] if match[0].startswith("$") else f'${{""}}{match[0]}${{""}}'
