"""A small HTTP client. Whatever goes wrong is an OSError."""

import http.client
import json
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

Json = dict[str, Any]


class Refused(OSError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status} {http.client.responses[status]}: {message}")
        self.status = status
        self.message = message


def trusting(ca: str | None, certificate: Path | None = None) -> ssl.SSLContext:
    """Trusts the CA in this PEM text, or anyone if there is none."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if ca is None:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    else:
        context.load_verify_locations(cadata=ca)
    if certificate:
        context.load_cert_chain(certificate, certificate.with_suffix(".key"))
    return context


@dataclass(frozen=True)
class Client:
    url: str
    tls: ssl.SSLContext | None = None
    headers: dict[str, str] = field(default_factory=dict)

    @contextmanager
    def open(
        self, method: str, path: str, body: bytes | None, headers: dict[str, str], timeout: float
    ) -> Iterator[http.client.HTTPResponse]:
        address = urlsplit(self.url).netloc
        connection = (
            http.client.HTTPSConnection(address, timeout=timeout, context=self.tls)
            if self.tls
            else http.client.HTTPConnection(address, timeout=timeout)
        )
        try:
            with closing(connection):
                connection.request(method, path, body, self.headers | headers)
                response = connection.getresponse()
                if response.status >= 300:
                    raise Refused(response.status, " ".join(response.read().decode().split())[-400:])
                yield response
        except http.client.HTTPException as error:
            raise OSError(repr(error)) from error

    def read(self, path: str, timeout: float = 10) -> bytes:
        with self.open("GET", path, None, {}, timeout) as response:
            return response.read()

    def call(self, method: str, path: str, body: object = None, kind: str = "json", timeout: float = 10) -> Json:
        payload = None if body is None else json.dumps(body).encode()
        with self.open(method, path, payload, {"Content-Type": f"application/{kind}"}, timeout) as response:
            reply: Json = json.loads(response.read() or "{}")
            return reply

    def stream(self, method: str, path: str, timeout: float) -> Iterator[Json]:
        with self.open(method, path, None, {}, timeout) as response:
            for line in response:
                if line.endswith(b"\n"):
                    yield json.loads(line)
