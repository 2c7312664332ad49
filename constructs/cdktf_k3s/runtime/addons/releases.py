"""Helm's own records of its releases, which it keeps in Secrets."""

from __future__ import annotations

import base64
import gzip
import json
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from cdktf_k3s.runtime.addons.cluster import Cluster, Object, polling
from cdktf_k3s.runtime.addons.diagnostics import pods_and_events
from cdktf_k3s.runtime.errors import DeployError
from cdktf_k3s.runtime.progress import notice, report

_STALE_SECONDS = 60
_START_SECONDS = 20
_FINISH_SECONDS = 300


def latest(cluster: Cluster, namespace: str, name: str) -> Object | None:
    records = cluster.find("v1", "Secret", namespace, labels=f"owner=helm,name={name}")
    return max(records, key=lambda record: int(record["metadata"]["labels"]["version"]), default=None)


def status(record: Object | None) -> str:
    return str(record["metadata"]["labels"]["status"]) if record else "missing"


def clear_if_abandoned(cluster: Cluster, namespace: str, name: str) -> None:
    """A killed Helm leaves a pending record that blocks every later run. Without it, the next run takes over."""
    for _ in polling(_STALE_SECONDS):
        record = latest(cluster, namespace, name)
        if not record or not status(record).startswith(("pending-", "uninstalling")):
            return
        created = datetime.fromisoformat(record["metadata"]["creationTimestamp"])
        if (datetime.now(UTC) - created).total_seconds() > _STALE_SECONDS:
            break
    assert record
    notice(f"The Helm release {name} was left {status(record)} by a run that did not finish. Taking it over.")
    cluster.delete(record)


def watch(document: Mapping[str, Any]) -> None:
    """Runs beside Helm, and adds pods and events to its failure."""
    cluster, namespace, name = Cluster(document["cluster"]), document["namespace"], document["release"]
    before = latest(cluster, namespace, name)
    for _ in polling(_START_SECONDS):
        record = latest(cluster, namespace, name)
        if record != before or status(record).startswith("pending-") or _describes(record, document["description"]):
            break
    for _ in polling(_FINISH_SECONDS):
        if not status(record := latest(cluster, namespace, name)).startswith("pending-"):
            break
    if record and status(record) == "failed" and record != before:
        raise DeployError(
            f"The Helm release {name} failed: {_description(record)}\n{pods_and_events(cluster, namespace)}"
        )
    if not _describes(record, document["description"]):
        report(name, f"Helm has not finished; the release is {status(record)}.\n{pods_and_events(cluster, namespace)}")


def _describes(record: Object | None, description: str) -> bool:
    return record is not None and _description(record) == description


def _description(record: Object) -> str:
    release = json.loads(gzip.decompress(base64.b64decode(base64.b64decode(record["data"]["release"]))))
    return str(release["info"].get("description", ""))
