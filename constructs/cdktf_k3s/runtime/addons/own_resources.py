"""The user's own resources of the Kubernetes provider, any one of which stops a plan while the API is away."""

from __future__ import annotations

import shlex
from pathlib import Path

from cdktf_k3s.runtime.addons.cluster import dig
from cdktf_k3s.runtime.state import resources, terraform_binary


def way_around(kubeconfig: str) -> str:
    """For a cluster that does not answer. Empty if nothing is in the way."""
    managed = [each for each in resources() if each["mode"] == "managed" and each["instances"]]
    theirs = [each for each in managed if '/hashicorp/kubernetes"]' in each["provider"]]
    # The cluster's last resource, which the providers wait for, holds the kubeconfig's path.
    gates = [
        f"terraform_data.{each['name']}"
        for each in managed
        if each["type"] == "terraform_data" and dig(each["instances"][0], "attributes", "input", "value") == kubeconfig
    ]
    if not (theirs and gates):
        return ""
    names = shlex.join(".".join(filter(None, [each.get("module"), each["type"], each["name"]])) for each in theirs)
    terraform = Path(terraform_binary()).name
    return (
        "The Kubernetes provider cannot plan your own resources while the API is unreachable. "
        f"In {Path.cwd()}, repair the cluster alone with `{terraform} apply -target={gates[0]}`, and deploy again. "
        f"To destroy it as it is, first run `{terraform} state rm {names}`."
    )
