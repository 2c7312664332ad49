"""The base of every model: Terraform's way with nulls, and errors that say what to do."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError

from cdktf_k3s.spec.errors import ConfigError, Location, Problem
from cdktf_k3s.spec.secret import FROM_TERRAFORM
from cdktf_k3s.spec.tokens import WHOLE_COLLECTION, is_collection_token, is_terraform_object, is_token

_SHAPES = {"model_type": "a mapping", "dict_type": "a mapping", "list_type": "a list", "tuple_type": "a list"}


@dataclass(frozen=True)
class _UnknownKey:
    """Takes the place of an unknown key's value, which may be a secret."""

    hint: str


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    def __init__(self, /, **fields: Any) -> None:
        with _as_config_error():
            super().__init__(**fields)

    # Otherwise pydantic calls __init__ for nested models too, and their problems lose their paths.
    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    @classmethod
    def parse(cls, given: object) -> Self:
        """Checks a user's input."""
        with _as_config_error():
            return cls.model_validate(given)

    @classmethod
    def from_terraform(cls, given: object) -> Self:
        """Checks the same input again at deploy time, now that its tokens have values."""
        with _as_config_error():
            return cls.model_validate(given, context=FROM_TERRAFORM)

    def conflicts(self) -> Iterator[Problem]:
        """Problems between fields that are each valid, with paths that start at this model."""
        return iter(())

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls_and_mark_unknown_keys(cls, given: object) -> object:
        if not isinstance(given, Mapping):
            return given
        known = _keys(cls)
        return {
            key: value if key in known else _UnknownKey(hint(str(key), [name for name in known if known[name]]))
            for key, value in given.items()
            if value is not None or key not in known
        }

    @model_validator(mode="after")
    def _refuse_conflicts(self) -> Self:
        refuse(self.conflicts())
        return self


@cache
def _keys(model: type[Model]) -> dict[str, bool]:
    """Each key, and whether it is one for users. Mark the others with `Field(exclude=True)`."""
    return {field.alias or name: not field.exclude for name, field in model.model_fields.items()}


def refuse(problems: Iterable[Problem]) -> None:
    """Fails a validator with all of the problems, if there are any. Their paths start at the validated value."""
    details = [
        InitErrorDetails(
            type=PydanticCustomError("rule", "{message}", {"message": problem.message}), loc=problem.path, input=None
        )
        for problem in problems
    ]
    if details:
        raise ValidationError.from_exception_data("input", details)


def leaves(value: object, path: Location = ()) -> Iterator[tuple[Location, object]]:
    """Every scalar and secret in a model, mapping or list, with its path."""
    if isinstance(value, Model):
        value = vars(value)
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from leaves(item, (*path, key))
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            yield from leaves(item, (*path, index))
    else:
        yield path, value


def fields_of(model: Model) -> dict[str, object]:
    """The fields that differ from their defaults, under the keys that `parse` reads."""
    return {
        field.alias or name: value
        for name, field in type(model).model_fields.items()
        if (value := getattr(model, name)) != field.get_default(call_default_factory=True)
    }


def hint(key: str, known: Iterable[str]) -> str:
    """What to say about a key that is not among the known ones."""
    known = sorted(known)
    close = get_close_matches(key, known, n=1)
    return f"did you mean {close[0]!r}?" if close else f"the keys here are {', '.join(known)}"


@contextmanager
def _as_config_error() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        # `from None`: pydantic's own message shows the input, secrets included.
        raise ConfigError(_problem(details) for details in error.errors()) from None


def _problem(details: ErrorDetails) -> Problem:
    path = tuple(part for part in details["loc"] if part != "[key]")
    given = details["input"]
    if any(map(is_collection_token, path[-1:])):
        return Problem(path[:-1], WHOLE_COLLECTION)
    if isinstance(given, _UnknownKey):
        return Problem(path, f"unknown key; {given.hint}")
    if details["type"] == "missing":
        return Problem(path, "is required")
    if details["type"] in _SHAPES:
        if is_token(given) or is_collection_token(given) or is_terraform_object(given):
            return Problem(path, WHOLE_COLLECTION)
        return Problem(path, f"must be {_SHAPES[details['type']]}; got a value of type {type(given).__name__}")
    return Problem(path, details["msg"].removeprefix("Value error, "))
