"""What Hetzner made although its creation failed, as when the request after it did.

Terraform makes the replacement before it deletes such a resource, and Hetzner refuses a second of the same name.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from cdktf_k3s.runtime.hetzner.api import Json
from cdktf_k3s.runtime.hetzner.recorded import Recorded

_UNIQUE_BY_NAME = ("network", "firewall", "placement_groups", "api")
# No new name helps: a range, a key, an attachment, a port or a selector cannot exist twice.
_UNIQUE_BY_CONTENT = ("subnet", "ssh_key", "api_network", "api_service", "api_target")
_SUFFIX = re.compile(r"\.[0-9]+$")  # no name of the user's has a dot


def name_suffixes(recorded: Recorded) -> dict[str, str]:
    """By part, followed by the instance's key if it has one. A replacement keeps its suffix."""
    suffixes = {}
    for part in _UNIQUE_BY_NAME:
        for instance in _current(recorded, part):
            key, attributes = part + instance.get("index_key", ""), instance["attributes"]
            if _is_tainted(instance):
                suffixes[key] = f".{attributes['id']}"
            elif kept := _SUFFIX.search(attributes["name"]):
                suffixes[key] = kept[0]
    return suffixes


def irreplaceable(recorded: Recorded) -> Iterator[str]:
    in_use = ("network",) if recorded.instances("servers") else ()
    for part in (*in_use, *_UNIQUE_BY_CONTENT):
        for instance in filter(_is_tainted, _current(recorded, part)):
            index = f"[{json.dumps(instance['index_key'])}]" if "index_key" in instance else ""
            yield (
                "Terraform wants to replace a resource that a failed deploy left tainted, but Hetzner allows no second "
                f"one. Run this and deploy again:\n  {recorded.command('untaint', recorded.addresses[part] + index)}"
            )


def _current(recorded: Recorded, part: str) -> list[Json]:
    return [instance for instance in recorded.instances(part) if "deposed" not in instance]


def _is_tainted(instance: Json) -> bool:
    return instance.get("status") == "tainted"
