"""Reads what earlier deploys left in the Terraform state."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from functools import cache
from typing import Any

from cdktf_k3s.runtime.errors import DeployError
from cdktf_k3s.spec.handover import MEMORY_NAME


def terraform_binary() -> str:
    return os.environ.get("TERRAFORM_BINARY_NAME") or ("terraform" if shutil.which("terraform") else "tofu")


@cache
def resources() -> list[dict[str, Any]]:
    """The state's resources, for the stack whose folder is the current one."""
    pulled = subprocess.run([terraform_binary(), "state", "pull"], capture_output=True, text=True, check=False)
    if pulled.returncode and "No state file" not in pulled.stderr:
        raise DeployError(f"Cannot read the Terraform state:\n{pulled.stderr}")
    found: list[dict[str, Any]] = json.loads(pulled.stdout.strip() or "{}").get("resources", [])
    return found


def instances(resource_type: str) -> Iterator[dict[str, Any]]:
    """The attributes of each resource and data source of this type."""
    for resource in resources():
        if resource["type"] == resource_type:
            yield from (instance["attributes"] for instance in resource["instances"] if "deposed" not in instance)


def memories() -> dict[str, dict[str, Any]]:
    documents = ((attributes.get("input") or {}).get("value") for attributes in instances("terraform_data"))
    return {each[MEMORY_NAME]: each for each in documents if isinstance(each, dict) and MEMORY_NAME in each}


def recall(name: str) -> dict[str, Any]:
    """The document of the memory with this name; empty before its first apply."""
    return memories().get(name, {})


def recall_hidden(name: str) -> Any:
    """The value of the hidden memory with this name; None if there is none."""
    for attributes in instances("terraform_data"):
        if (attributes.get("input") or {}).get("value") == {MEMORY_NAME: name}:
            return attributes["triggers_replace"]["value"]
    return None
