"""Kubernetes Secrets, written from sources that are read here and nowhere else."""

from __future__ import annotations

import base64
from collections.abc import Mapping
from typing import Any

from cdktf_k3s.runtime.addons.cluster import Cluster, Object, dig, manifest
from cdktf_k3s.runtime.addons.objects import OURS, apply_unless_in_git, comes_from_git, ensure_namespace, has_label
from cdktf_k3s.runtime.errors import Refusal
from cdktf_k3s.runtime.progress import notice
from cdktf_k3s.runtime.secret_values import MissingSecret, read_text
from cdktf_k3s.spec.addons import SecretContents
from cdktf_k3s.spec.secret import Secret


def read_all(data: Mapping[str, str | Secret]) -> dict[str, str]:
    return {key: read_text(value) if isinstance(value, Secret) else value for key, value in data.items()}


def contents_of(secret: Object | None) -> dict[str, str]:
    return {key: base64.b64decode(value).decode(errors="replace") for key, value in (dig(secret, "data") or {}).items()}


def store(cluster: Cluster, namespace: str, name: str, values: Mapping[str, str]) -> None:
    """With no values, deletes the Secret if it is ours."""
    data = {key: base64.b64encode(value.encode()).decode() for key, value in values.items()}
    # An adopted release may have made this Secret, and Helm deletes what a chart no longer renders.
    metadata = {"labels": {OURS: "true"}, "annotations": {"helm.sh/resource-policy": "keep"}}
    secret = manifest("v1", "Secret", name, namespace, metadata=metadata, data=data)
    if not values:
        if has_label(live := cluster.live(secret), OURS) and not comes_from_git(live):
            cluster.delete(secret)
    elif apply_unless_in_git(cluster, [secret]):
        notice(f"Flux manages the Secret {namespace}/{name} from Git, so it is left alone.")


def read_or_keep(
    cluster: Cluster, namespace: str, name: str, data: Mapping[str, str | Secret], document: Mapping[str, Any]
) -> dict[str, str] | None:
    """The values, or None where the plan already said that they are missing and the Secret has every key."""
    try:
        return read_all(data)
    except MissingSecret as error:
        if document["secrets_missing"] != "true":
            raise
        if lacking := sorted(data.keys() - contents_of(cluster.get("v1", "Secret", name, namespace)).keys()):
            raise Refusal(
                f"The cluster has no {', '.join(lacking)} in the Secret {namespace}/{name}. {error}"
            ) from None
        return None


def write(document: Mapping[str, Any]) -> None:
    cluster, namespace, name = Cluster(document["cluster"]), document["namespace"], document["name"]
    values = read_or_keep(cluster, namespace, name, SecretContents.from_terraform(document["contents"]).data, document)
    ensure_namespace(cluster, namespace)
    if values is not None:
        store(cluster, namespace, name, values)
