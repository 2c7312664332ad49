"""Helm's own records of its releases, which it keeps in Secrets."""

from __future__ import annotations

import base64
import gzip
import json
import time
from collections.abc import Mapping
from datetime import datetime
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
        if time.time() - _changed_at(record) > _STALE_SECONDS:
            break
    assert record
    notice(f"The Helm release {name} was left {status(record)} by a run that did not finish. Taking it over.")
    cluster.delete(record)


def watch(document: Mapping[str, Any]) -> None:
    """Runs beside Helm, and adds pods and events to its failure."""
    cluster, namespace, name = Cluster(document["cluster"]), document["namespace"], document["release"]
    planned_at = datetime.fromisoformat(document["planned_at"]).timestamp() + 1  # it is rounded down
    for _ in polling(_START_SECONDS):
        record = latest(cluster, namespace, name)
        if record and (_changed_at(record) > planned_at or _info(record).get("description") == document["description"]):
            break
    else:
        report(name, f"Helm has not started on this release.\n{pods_and_events(cluster, namespace)}")
        return
    for _ in polling(_FINISH_SECONDS):
        if not status(record := latest(cluster, namespace, name)).startswith("pending-"):
            break
    if record and status(record) == "failed":
        cause = _info(record).get("description")
        raise DeployError(f"The Helm release {name} failed: {cause}\n{pods_and_events(cluster, namespace)}")


def _changed_at(record: Object) -> float:
    """By the clock of the machine that ran Helm. The record's labels hold times too, but an upgrade copies old ones."""
    info = _info(record)
    return datetime.fromisoformat(info.get("deleted") or info["last_deployed"]).timestamp()


def _info(record: Object) -> Object:
    info: Object = json.loads(gzip.decompress(base64.b64decode(base64.b64decode(record["data"]["release"]))))["info"]
    return info
