"""Helm's own records of its releases, which it keeps in Secrets."""

from __future__ import annotations

import base64
import gzip
import json
import time
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import yaml

from cdktf_k3s.runtime.addons.cluster import Cluster, Object, dig, polling
from cdktf_k3s.runtime.addons.diagnostics import pods_and_events
from cdktf_k3s.runtime.errors import DeployError
from cdktf_k3s.runtime.progress import notice, report
from cdktf_k3s.spec.handover import RELEASE_MARK
from cdktf_k3s.spec.model import leaves

_STALE_SECONDS = 60
_START_SECONDS = 20
_FINISH_SECONDS = 300


def _history(cluster: Cluster, namespace: str, name: str) -> list[Object]:
    records = cluster.find("v1", "Secret", namespace, labels=f"owner=helm,name={name}")
    return sorted(records, key=lambda record: int(record["metadata"]["labels"]["version"]))


def latest(cluster: Cluster, namespace: str, name: str) -> Object | None:
    return next(reversed(_history(cluster, namespace, name)), None)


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


def uninstall_leftover(cluster: Cluster, namespace: str, name: str) -> None:
    """The Helm provider takes an API that does not answer for a release that is gone, and so forgets the release."""
    if not (records := _history(cluster, namespace, name)):
        return
    releases = [_release(record) for record in records]
    if not any(str(key).startswith(RELEASE_MARK) for path, _ in leaves(releases[-1].get("config")) for key in path):
        notice(
            f"The Helm release {name} stays, because someone else installed or last upgraded it. "
            f"`helm uninstall --namespace {namespace} {name}` removes it."
        )
        return
    # A failed upgrade leaves objects of earlier revisions too.
    for text in dict.fromkeys(release.get("manifest", "") for release in reversed(releases)):
        for item in reversed([item for item in yaml.load_all(text, yaml.CSafeLoader) if item]):
            item["metadata"]["namespace"] = item["metadata"].get("namespace") or namespace
            marks = dig(cluster.live(item), "metadata", "annotations") or {}
            owner = marks.get("meta.helm.sh/release-namespace"), marks.get("meta.helm.sh/release-name")
            if owner == (namespace, name) and marks.get("helm.sh/resource-policy") != "keep":
                cluster.delete(item)
    for record in records:  # last, so that the next deploy can finish the job
        cluster.delete(record)
    report(name, "uninstalled, though the state had lost it")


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
    info: Object = _release(record)["info"]
    return info


def _release(record: Object) -> Object:
    release: Object = json.loads(gzip.decompress(base64.b64decode(base64.b64decode(record["data"]["release"]))))
    return release
