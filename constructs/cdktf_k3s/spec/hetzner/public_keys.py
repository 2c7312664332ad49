"""SSH public keys, as OpenSSH writes them."""

from __future__ import annotations

import base64
import binascii
import hashlib
from typing import Annotated

from pydantic import AfterValidator

from cdktf_k3s.spec.rules import Matches
from cdktf_k3s.spec.scalars import Text
from cdktf_k3s.spec.tokens import is_token

_TYPE = r"(?:ssh-(?:ed25519|rsa)|ecdsa-sha2-nistp(?:256|384|521)|sk-(?:ssh-ed25519|ecdsa-sha2-nistp256)@openssh\.com)"
# The value is not shown, in case it is the private key.
_ONE_LINE = Matches(
    f"[ \t\r\n]*{_TYPE} +[A-Za-z0-9+/]+=*(?:[ \t][^\r\n]*)?[ \t\r\n]*",
    "the text of one public key, such as 'ssh-ed25519 AAAA... me', and not a path or a private key",
    shows_value=False,
)


def _whole(key: str) -> str:
    """A key's data is a row of fields, each led by its length, and the first repeats the type."""
    if is_token(key):
        return key
    kind, encoded = key.split()[:2]
    try:
        data = base64.b64decode(encoded)
    except binascii.Error:
        data = b""
    fields, end = [], 0
    while end < len(data):
        start = end + 4
        end = start + int.from_bytes(data[end:start])
        fields.append(data[start:end])
    if end != len(data) or len(fields) < 2 or fields[0] != kind.encode():
        raise ValueError("is cut short or mistyped; copy the whole line of the .pub file")
    return key


PublicKey = Annotated[Text, _ONE_LINE, AfterValidator(_whole)]


def without_comment(key: str) -> str:
    return " ".join(key.split()[:2])


def fingerprint(key: str) -> str:
    """As Hetzner writes it."""
    return hashlib.md5(base64.b64decode(key.split()[1]), usedforsecurity=False).digest().hex(":")
