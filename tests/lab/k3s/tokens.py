"""Tokens, short (`password`) or full (`K10<CA hash>::user:password`), and joining with one."""

import base64
import hashlib
from pathlib import Path
from typing import NamedTuple

from .files import write
from .https import Client, trusting
from .log import Fatal


class Token(NamedTuple):
    ca_hash: str
    user: str
    password: str

    @classmethod
    def parse(cls, text: str) -> "Token":
        if not text.startswith("K10"):
            return cls("", "", text)
        ca_hash, _, credentials = text.removeprefix("K10").rpartition("::")
        user, _, password = credentials.partition(":")
        if not password:
            raise Fatal("invalid token format")
        return cls(ca_hash, user, password)


def write_token(path: Path, ca: Path, user: str, password: str) -> None:
    write(path, f"K10{hashlib.sha256(ca.read_bytes()).hexdigest()}::{user}:{password}\n")


def authorization(user: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def sign_in(url: str, text: str, user: str) -> Client:
    """A client of a server's supervisor, once its CA matches the token and its certificate names the URL's host."""
    token = Token.parse(text)
    try:
        ca = Client(url, trusting(None)).read("/cacerts")
    except OSError as error:
        raise OSError(f"failed to get CA certs: {url}: {error}") from error
    if token.ca_hash not in ("", hashlib.sha256(ca).hexdigest()):
        raise OSError("token CA hash does not match the Cluster CA certificate hash")
    return Client(url, trusting(ca.decode()), {"Authorization": authorization(token.user or user, token.password)})
