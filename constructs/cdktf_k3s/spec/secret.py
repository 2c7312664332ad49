"""A reference to a secret, which is read at deploy time and never at synth."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike, fspath
from typing import Annotated, Any, Literal

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler, PlainValidator, ValidationInfo
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import core_schema

from cdktf_k3s.spec.scalars import to_text
from cdktf_k3s.spec.tokens import is_token

# The validation context of input that came back from Terraform, where a secret may carry its value.
FROM_TERRAFORM = {"from_terraform": True}
_FORMS = 'Secret.env("NAME") or Secret.file(path), in YAML {env: NAME} or {file: path}'
LITERAL_SECRET = f"a literal secret would be written to cdk.tf.json; use {_FORMS}"
PASSWORD_IN_URL = re.compile(r"://[^/@:\s]*:[^/@\s]+@")


@dataclass(frozen=True)
class Secret:
    """Where a secret comes from. Make one with `Secret.env` or `Secret.file`."""

    source: Literal["env", "file", "value"]
    reference: str = field(repr=False)

    @staticmethod
    def env(name: str) -> Secret:
        """The value of an environment variable of the deploy."""
        return Secret("env", name)

    @staticmethod
    def file(path: str | PathLike[str]) -> Secret:
        """The contents of a file. `~` is expanded, and a relative path starts at the project's folder."""
        return Secret("file", fspath(path))

    @staticmethod
    def is_written_in(value: object) -> bool:
        """True if a value that may also be ordinary data is meant as a secret."""
        if isinstance(value, Mapping):
            return len(value) == 1 and next(iter(value)) in ("env", "file", "$value")
        return isinstance(value, Secret)

    @staticmethod
    def validate(value: object, info: ValidationInfo) -> Secret:
        if isinstance(value, str) and is_token(value):
            return Secret("value", value)
        if isinstance(value, Mapping) and Secret.is_written_in(value):
            ((source, reference),) = value.items()
            value = Secret(source.removeprefix("$"), reference)
        if not isinstance(value, Secret):
            raise ValueError(LITERAL_SECRET)
        if value.source == "value":
            if info.context != FROM_TERRAFORM and not is_token(value.reference):
                raise ValueError(f"must be {_FORMS}")
        elif not isinstance(value.reference, str) or not value.reference or is_token(value.reference):
            raise ValueError(f"needs a name or path that is known at synth: {_FORMS}")
        elif value.source == "env" and not (value.reference.isascii() and value.reference.isidentifier()):
            raise ValueError("env takes the name of an environment variable, without $, and not its value")
        return value

    def written(self) -> dict[str, str]:
        """The form that `validate` reads."""
        return {"$value" if self.source == "value" else self.source: self.reference}

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> core_schema.CoreSchema:
        return core_schema.with_info_plain_validator_function(cls.validate)

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
        return {
            "type": "object",
            "properties": {"env": {"type": "string"}, "file": {"type": "string"}},
            "additionalProperties": False,
            "minProperties": 1,
            "maxProperties": 1,
        }


def _text_or_secret(value: object, info: ValidationInfo) -> object:
    # A token may stand for a sensitive variable, so it is kept out of the state like any secret.
    if Secret.is_written_in(value) or (isinstance(value, str) and is_token(value)):
        return Secret.validate(value, info)
    return to_text(value)


TextOrSecret = Annotated[str | Secret, PlainValidator(_text_or_secret, json_schema_input_type=str | Secret)]
