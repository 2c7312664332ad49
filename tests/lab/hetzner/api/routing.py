"""Routes, under the path templates of Hetzner's OpenAPI description."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from tests.lab.hetzner.errors import Json, invalid
from tests.lab.hetzner.project import Project


class Fields(dict[str, Any]):
    """An object in a request. Reading a field that it lacks refuses the request."""

    def __missing__(self, key: str) -> Any:
        raise invalid(key, "is required")


@dataclass
class Call:
    project: Project
    body: Json
    id: int = 0
    query: dict[str, list[str]] = field(default_factory=dict)

    def parameter(self, name: str, default: str = "") -> str:
        return self.query.get(name, [default])[-1]


Handler = Callable[[Call], Json | None]
ROUTES: dict[tuple[str, str], Handler] = {}


def route(method: str, template: str) -> Callable[[Handler], Handler]:
    return lambda handler: ROUTES.setdefault((method, template), handler)


def split(path: str) -> tuple[str, int]:
    """A path's template, and the id in it."""
    found = re.search(r"(?<=/)\d+(?=/|$)", path)
    return (path.replace(found[0], "{id}", 1), int(found[0])) if found else (path, 0)
