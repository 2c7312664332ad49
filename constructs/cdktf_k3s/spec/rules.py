"""Rules on single values. Each is checked in Python, or by Terraform when the value is a token.

Attach them with `Annotated[Text, Matches(...)]`.
"""

from __future__ import annotations

import json
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import PydanticCustomError, core_schema

from cdktf_k3s.spec.tokens import is_token


class DeferredText(str):
    """A token, with the rules that Terraform has to check in our place."""

    rules: tuple[Rule, ...] = ()


class DeferredNumber(float):
    rules: tuple[Rule, ...] = ()


def hcl_string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("${", "$${").replace("%{", "%%{")


def bad_value(value: object, remedy: str) -> PydanticCustomError:
    """An error that shows the value, so never use it for a secret."""
    shown = repr(value) if isinstance(value, str | int | float) else f"a {type(value).__name__}"
    shown = shown if len(shown) <= 80 else f"{shown[:77]}..."
    return PydanticCustomError("rule", "{message}", {"message": f"{remedy}; got {shown}"})


class Rule(ABC):
    shows_value = True
    """False where a wrong value may hold a credential, as a URL may."""

    @property
    @abstractmethod
    def remedy(self) -> str:
        """What the value must be, as in "must be ..."."""

    @abstractmethod
    def holds(self, value: Any) -> bool: ...

    @abstractmethod
    def condition(self, value: str) -> str:
        """The same test in Terraform's language, on the expression `value`."""

    def check(self, value: Any) -> Any:
        if is_token(value):
            deferred = DeferredText(value) if isinstance(value, str) else DeferredNumber(value)
            deferred.rules = (*getattr(value, "rules", ()), self)
            return deferred
        if not self.holds(value):
            raise bad_value(value, self.remedy) if self.shows_value else ValueError(self.remedy)
        return value

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> core_schema.CoreSchema:
        return core_schema.no_info_after_validator_function(self.check, handler(source))


@dataclass(frozen=True)
class Matches(Rule):
    """The whole value matches. Keep to the syntax that Python and Go share: no lookaround, no \\d or \\w."""

    pattern: str
    description: str
    shows_value: bool = True

    @property
    def remedy(self) -> str:
        return f"must be {self.description}"

    def holds(self, value: str) -> bool:
        return re.fullmatch(self.pattern, value) is not None

    def condition(self, value: str) -> str:
        return f"can(regex({hcl_string(f'^(?:{self.pattern})$')}, {value}))"


@dataclass(frozen=True)
class Between(Rule):
    low: int
    high: int

    @property
    def remedy(self) -> str:
        return f"must be a whole number from {self.low} to {self.high}"

    def holds(self, value: int) -> bool:
        return self.low <= value <= self.high

    def condition(self, value: str) -> str:
        number = f"tonumber({value})"
        return f"try({number} >= {self.low} && {number} <= {self.high} && floor({number}) == {number}, false)"


@dataclass(frozen=True)
class OneOf(Rule):
    choices: tuple[str, ...]

    @property
    def remedy(self) -> str:
        return f"must be one of {', '.join(self.choices)}"

    def holds(self, value: str) -> bool:
        return value in self.choices

    def condition(self, value: str) -> str:
        return f"contains([{', '.join(map(hcl_string, self.choices))}], {value})"

    def __get_pydantic_json_schema__(self, schema: Any, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
        return {"enum": list(self.choices)}
