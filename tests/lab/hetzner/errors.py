"""Refusals, with the status and code that Hetzner documents for them."""

from typing import Any

Json = dict[str, Any]


class ApiError(Exception):
    def __init__(self, status: int, code: str, message: str, details: Json | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.body: Json = {"error": {"code": code, "message": message, "details": details}}


def invalid(field: str, problem: str) -> ApiError:
    details = {"fields": [{"name": field, "messages": [problem]}]}
    return ApiError(422, "invalid_input", f"invalid input in field '{field}': {problem}", details)


def not_found(what: str) -> ApiError:
    return ApiError(404, "not_found", f"{what} not found")


def not_unique(field: str, message: str) -> ApiError:
    return ApiError(409, "uniqueness_error", message, {"fields": [{"name": field}]})


def over_limit(limit: str) -> ApiError:
    return ApiError(403, "resource_limit_exceeded", f"limit of {limit} exceeded", {"limits": [{"name": limit}]})
