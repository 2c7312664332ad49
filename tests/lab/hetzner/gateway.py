"""What a request passes on its way to an endpoint: the token check, the rate limit, injected faults and the log."""

import json
import re
import secrets
import time
import traceback
from dataclasses import dataclass
from urllib.parse import parse_qs, urlsplit

from tests.lab.hetzner.api.routing import ROUTES, Call, Fields, split
from tests.lab.hetzner.contract import load_contract
from tests.lab.hetzner.errors import ApiError, Json, not_found
from tests.lab.hetzner.project import Project

_HOURLY_LIMIT = 3600
FAULT_CODES = {
    409: "conflict",
    422: "resource_in_use",
    429: "rate_limit_exceeded",
    500: "server_error",
    502: "bad_gateway",
    503: "unavailable",
    504: "timeout",
}


@dataclass
class Request:
    method: str
    path: str
    query: dict[str, list[str]]
    body: Json
    status: int = 0


@dataclass
class Fault:
    method: str
    path: str
    error: ApiError
    times: int
    after: bool


class Gateway:
    def __init__(self, project: Project) -> None:
        self.token = secrets.token_hex(32)
        self.read_only_token = secrets.token_hex(32)
        self.console_token = secrets.token_hex(32)  # The test's own: not logged, limited or failed.
        self.requests: list[Request] = []
        self.faults: list[Fault] = []
        self.violations: list[str] = []
        self._project = project
        self._contract = load_contract()
        self._refilled_at = 0.0

    def handle(self, method: str, url: str, authorization: str, content: bytes) -> tuple[int, dict[str, str], bytes]:
        parts = urlsplit(url)
        request = Request(method, parts.path.removeprefix("/v1"), parse_qs(parts.query), Fields())
        with self._project.lock:
            try:
                request.body = _parse(content)
                reply = self._admit(request, authorization.removeprefix("Bearer "))
                request.status = 204 if reply is None else 201 if method == "POST" else 200
            except ApiError as error:
                request.status, reply = error.status, error.body
            except Exception:
                self.violations.append(f"{method} {url}: the simulator failed\n{traceback.format_exc()}")
                request.status, reply = 500, ApiError(500, "server_error", "the simulator failed").body
            self._check(request, reply)
            return request.status, self._rate_limit_headers(), b"" if reply is None else json.dumps(reply).encode()

    def _admit(self, request: Request, token: str) -> Json | None:
        if token == self.console_token:
            return self._dispatch(request)
        self.requests.append(request)
        if self._remaining() < 1:
            raise ApiError(429, "rate_limit_exceeded", f"limit of {_HOURLY_LIMIT} requests per hour reached")
        self._refilled_at = max(self._refilled_at, time.time()) + 1
        if token not in (self.token, self.read_only_token):
            raise ApiError(401, "unauthorized", "unable to authenticate")
        if token == self.read_only_token and request.method != "GET":
            raise ApiError(401, "token_readonly", "the token is only allowed to perform GET requests")
        for fault in self.faults:
            if fault.times and fault.method == request.method and re.fullmatch(fault.path, request.path):
                fault.times -= 1
                if fault.after:
                    self._dispatch(request)
                raise fault.error
        return self._dispatch(request)

    def _dispatch(self, request: Request) -> Json | None:
        template, number = split(request.path)
        if (request.method, template) not in ROUTES:
            self.violations.append(f"{request.method} {request.path}: is not simulated")
            raise not_found("endpoint")
        self._project.settle()
        return ROUTES[request.method, template](Call(self._project, request.body, number, request.query))

    def _check(self, request: Request, reply: Json | None) -> None:
        if self._contract:
            template, _ = split(request.path)
            problems = self._contract.request_problems(request.method, template, request.query, request.body)
            problems += self._contract.reply_problems(request.method, template, request.status, reply)
            self.violations += [f"{request.method} {request.path}: {problem}" for problem in problems]

    def _remaining(self) -> int:
        """Each request puts off the moment when the allowance is full again by one second."""
        return int(_HOURLY_LIMIT - max(self._refilled_at - time.time(), 0))

    def _rate_limit_headers(self) -> dict[str, str]:
        return {
            "RateLimit-Limit": str(_HOURLY_LIMIT),
            "RateLimit-Remaining": str(self._remaining()),
            "RateLimit-Reset": str(int(max(self._refilled_at, time.time()))),
        }


def _parse(content: bytes) -> Json:
    try:
        return json.loads(content or b"{}", object_hook=Fields) or Fields()
    except ValueError as error:
        raise ApiError(400, "json_error", "invalid JSON") from error
