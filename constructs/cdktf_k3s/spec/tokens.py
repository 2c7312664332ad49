"""Recognises CDKTF tokens: values that only Terraform will know."""

from __future__ import annotations

import re
import struct

WHOLE_COLLECTION = "a list or map cannot be a Terraform token as a whole; give one token for each item"

# The second form is a number token that was formatted into a string, which CDKTF resolves there too.
TEXT_TOKEN = re.compile(r"(?:\$\{TfToken\[[\w:.-]+\]\}|-8\.1095[0-9]{1,12}e\+298)")
_COLLECTION_TOKEN = re.compile(r"[#&]\{TfToken\[[\w:.-]+\]\}")
# CDKTF hides a number token in a double whose top bits are fdff.
_FIRST_NUMBER_TOKEN: float = struct.unpack(">d", bytes.fromhex("fdff000000000000"))[0]
_PAST_NUMBER_TOKENS: float = struct.unpack(">d", bytes.fromhex("fe00000000000000"))[0]


def is_token(value: object) -> bool:
    if isinstance(value, str):
        return ("${TfToken[" in value or "e+298" in value) and TEXT_TOKEN.search(value) is not None
    return isinstance(value, int | float) and _FIRST_NUMBER_TOKEN >= value > _PAST_NUMBER_TOKENS


def is_collection_token(value: object) -> bool:
    """True for the placeholder that stands inside a list or map token."""
    return isinstance(value, str) and _COLLECTION_TOKEN.search(value) is not None


def is_terraform_object(value: object) -> bool:
    """True for what CDKTF hands out in place of a string or number, such as a variable or its `value`."""
    return hasattr(value, "__jsii_ref__")
