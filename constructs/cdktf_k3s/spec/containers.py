"""Maps, lists and free-form data: their keys, nulls and limits."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sized
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ValidationInfo

from cdktf_k3s.spec.errors import Location, Problem
from cdktf_k3s.spec.handover import BLOB, PASSED
from cdktf_k3s.spec.model import refuse
from cdktf_k3s.spec.scalars import Text, to_text
from cdktf_k3s.spec.secret import Secret
from cdktf_k3s.spec.tokens import is_token

MAX_DEPTH = 32
MAX_VALUES = 100_000


def _to_key(key: object) -> str:
    text = to_text(key)
    if not isinstance(text, str) or is_token(text):
        raise ValueError("a key must be known at synth, so it cannot be a Terraform token; only values can")
    return text


def _without_nulls(given: object) -> object:
    return {key: value for key, value in given.items() if value is not None} if isinstance(given, Mapping) else given


def at_most(limit: int, what: str) -> BeforeValidator:
    """Refuses a longer map or list before any of its items is looked at."""

    def check(given: object) -> object:
        if isinstance(given, Sized) and not isinstance(given, str) and len(given) > limit:
            raise ValueError(f"has {len(given):,} {what}; the limit is {limit:,}")
        return given

    return BeforeValidator(check)


class _Walk:
    """Copies free-form data, and notes what JSON or YAML could not hold."""

    def __init__(self, secrets: ValidationInfo | None) -> None:
        self._secrets = secrets
        self._seen = 0
        self.problems: list[Problem] = []

    def copy(self, value: object, path: Location) -> Any:
        self._seen += 1
        if len(path) > MAX_DEPTH or self._seen > MAX_VALUES:
            raise OverflowError
        try:
            if self._secrets and path and (Secret.is_written_in(value) or (isinstance(value, str) and is_token(value))):
                return Secret.validate(value, self._secrets)
            if isinstance(value, Mapping):
                if value.keys() & {BLOB, PASSED}:
                    raise ValueError(f"the keys {BLOB} and {PASSED} are reserved")
                return {(name := _to_key(key)): self.copy(item, (*path, name)) for key, item in value.items()}
            if isinstance(value, list | tuple):
                return [self.copy(item, (*path, index)) for index, item in enumerate(value)]
            if isinstance(value, Secret):
                raise ValueError("cannot be a secret here")
            if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
                return value
            return to_text(value)
        except ValueError as error:
            self.problems.append(Problem(path, str(error)))
            return None


def _copy(given: dict[Any, Any], secrets: ValidationInfo | None) -> Any:
    walk = _Walk(secrets)
    try:
        copied = walk.copy(given, ())
    except OverflowError:
        raise ValueError(f"is too large; the limits are {MAX_DEPTH} levels and {MAX_VALUES:,} values") from None
    refuse(walk.problems)
    return copied


def _plain(given: dict[Any, Any]) -> Any:
    return _copy(given, None)


def _with_secrets(given: dict[Any, Any], info: ValidationInfo) -> Any:
    return _copy(given, info)


Key = Annotated[Text, AfterValidator(_to_key)]
WithoutNulls = BeforeValidator(_without_nulls)
Data = Annotated[dict[Any, Any], AfterValidator(_plain)]
"""A mapping of anything that JSON holds. Nulls and tokens stay as they are."""
DataWithSecrets = Annotated[dict[Any, Any], AfterValidator(_with_secrets)]
"""The same, but a secret or a string token at any depth becomes a `Secret`."""
