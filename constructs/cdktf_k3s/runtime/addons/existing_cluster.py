"""The probe of a cluster that was made elsewhere."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from kubernetes.config import ConfigException, list_kube_config_contexts

from cdktf_k3s.runtime.addons.cluster import Cluster, Unreachable, dig
from cdktf_k3s.runtime.ambient import refuse_overrides
from cdktf_k3s.runtime.errors import Refusal
from cdktf_k3s.runtime.secret_values import project_path
from cdktf_k3s.spec.addons import ExistingClusterSpec


def probe(document: Mapping[str, Any]) -> dict[str, str]:
    refuse_overrides()
    spec = ExistingClusterSpec.from_terraform(document["spec"])
    # The state keeps this path, so it must hold in a teammate's checkout too.
    path = spec.kubeconfig if spec.kubeconfig.startswith(("/", "~")) else os.path.relpath(project_path(spec.kubeconfig))
    if not Path(path).expanduser().is_file():
        raise Refusal(f"The kubeconfig {spec.kubeconfig} does not exist. It must be there before the plan.")
    connection = {"kubeconfig": path, "context": _context(path, spec)}
    cluster = Cluster(connection, patience=3)
    try:
        identity = dig(cluster.get("v1", "Namespace", "kube-system"), "metadata", "uid")
        nodes = cluster.find("v1", "Node")
    except Unreachable as error:
        raise Refusal(
            f"{error}\nNo add-on can be changed or removed until it answers. If the cluster is gone for good, take "
            "its add-ons out of the state with `terraform state rm`, and out of the stack."
        ) from None
    # Flux on the host's network follows the nodes that have a given label.
    layout = [[node["metadata"].get("labels"), dig(node, "status", "addresses")] for node in nodes]
    revision = hashlib.sha256(json.dumps([identity, layout], sort_keys=True).encode()).hexdigest()[:16]
    return {**connection, "reachable": "true", "identity": identity, "revision": revision}


def _context(path: str, spec: ExistingClusterSpec) -> str:
    try:
        contexts, _ = list_kube_config_contexts(path)  # type: ignore[no-untyped-call]
    except (ConfigException, yaml.YAMLError):
        # Their messages may quote the file, credentials included.
        raise Refusal(f"{spec.kubeconfig} is not a kubeconfig with a current context.") from None
    names: list[str] = [context["name"] for context in contexts]
    if spec.context in names or (not spec.context and len(names) == 1):
        return spec.context or names[0]
    raise Refusal(f"Set `context` to one of the contexts in {spec.kubeconfig}: {', '.join(names)}.")
