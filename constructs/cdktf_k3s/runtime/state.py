"""Reads what earlier deploys left in the Terraform state."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from functools import cache
from typing import Any

from cdktf_k3s.runtime.errors import DeployError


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


def attributes(resource_type: str, name: str) -> dict[str, Any]:
    """The attributes of a resource or data source with one instance; empty if the state has none."""
    for resource in resources():
        if (resource["type"], resource["name"]) == (resource_type, name):
            for instance in resource["instances"]:
                if "deposed" not in instance:
                    return dict(instance["attributes"])
    return {}


def recall(name: str) -> dict[str, Any]:
    """The document of the memory with this Terraform name; empty before its first apply."""
    return dict((attributes("terraform_data", name).get("input") or {}).get("value") or {})
