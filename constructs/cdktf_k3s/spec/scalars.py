"""Strings, numbers and booleans that convert into each other as they do in Terraform."""

from __future__ import annotations

import math
import re
from decimal import Decimal
from typing import Annotated

from pydantic import AfterValidator, PlainValidator

from cdktf_k3s.spec.rules import bad_value
from cdktf_k3s.spec.tokens import WHOLE_COLLECTION, is_collection_token, is_terraform_object, is_token

_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,3})?")
_SURROGATE = re.compile("[\ud800-\udfff]")
_FLAGS = {"true": True, "1": True, "false": False, "0": False}


def to_text(value: object) -> str | float:
    if is_collection_token(value):
        raise ValueError(WHOLE_COLLECTION)
    if isinstance(value, str):
        if not value.isascii() and _SURROGATE.search(value):
            raise ValueError("must be text that UTF-8 can hold; give binary data as a secret file")
        return value
    if isinstance(value, int | float) and is_token(value):
        return value
    if is_terraform_object(value):
        raise ValueError("must be a string or number token, such as a variable's string_value or Token.as_string(...)")
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return str(value)
    if isinstance(value, float) and math.isfinite(value):
        return format(Decimal(repr(value)).normalize(), "f")
    raise bad_value(value, "must be a string")


def _to_whole(value: object) -> object:
    if is_token(value):
        return value
    if isinstance(value, str | int | float) and _NUMBER.fullmatch(str(value)):
        number = Decimal(str(value))
        if number == number.to_integral_value():
            return int(number)
    raise bad_value(value, "must be a whole number")


def _to_flag(value: object) -> bool:
    if isinstance(value, bool):
        return value
    if isinstance(value, str) and value in _FLAGS:
        return _FLAGS[value]
    if is_token(value) or is_terraform_object(value):
        raise ValueError("must be true or false, and cannot be a Terraform token")
    raise bad_value(value, "must be true or false")


def _known(value: object) -> object:
    if is_token(value):
        raise ValueError("decides which resources exist, so it cannot be a Terraform token")
    return value


# A Text or Whole may hold a token of either kind: ask `is_token` before computing with one.
Text = Annotated[str, PlainValidator(to_text, json_schema_input_type=str | float | bool)]
Whole = Annotated[int, PlainValidator(_to_whole, json_schema_input_type=int | str)]
Flag = Annotated[bool, PlainValidator(_to_flag, json_schema_input_type=bool | str)]
KnownAtSynth = AfterValidator(_known)
