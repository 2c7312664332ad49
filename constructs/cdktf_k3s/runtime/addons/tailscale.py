"""Waits for the Tailscale operator, and says what to fix when it does not come up."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from cdktf_k3s.runtime.addons.cluster import Cluster, Object, condition, dig, polling
from cdktf_k3s.runtime.addons.diagnostics import pods_and_events, section
from cdktf_k3s.runtime.addons.objects import await_established
from cdktf_k3s.runtime.addons.tailscale_log import Sign, sign_in
from cdktf_k3s.runtime.errors import DeployError
from cdktf_k3s.runtime.progress import report
from cdktf_k3s.spec.durations import duration_seconds
from cdktf_k3s.spec.tailscale import CLASSES_RELEASE, DEFAULT_CLASS, TailscaleSpec

_PROXY_CLASS = ("tailscale.com/v1alpha1", "ProxyClass")
_REVISION = "deployment.kubernetes.io/revision"
# On the pod, so that a later deploy need not ask a kubelet that may be down.
_CONFIRMED = "cdktf-k3s/ready-since"
_LOG_BYTES = 1_000_000
_LOG_LINES = 10


@dataclass(frozen=True)
class Observation:
    sign: Sign = Sign.NONE
    pod: Object | None = None
    log: str = ""


def await_crd(document: Mapping[str, Any]) -> None:
    await_established(Cluster(document["cluster"]), ["proxyclasses.tailscale.com"])


def finish(document: Mapping[str, Any]) -> None:
    cluster, spec = Cluster(document["cluster"]), TailscaleSpec.from_terraform(document["spec"])
    for item in cluster.find(*_PROXY_CLASS):
        release = dig(item, "metadata", "annotations", "meta.helm.sh/release-name")
        if release == CLASSES_RELEASE and item["metadata"]["name"] not in document["classes"]:
            cluster.delete(item)
    report("tailscale", f"the tailnet policy needs {tailnet_policy(spec)}")
    seen = _await_verdict(cluster, spec)
    if seen.sign is Sign.READY:
        away = condition(seen.pod, "Ready").get("status") == "False" and not seen.log
        report("tailscale", "the operator was ready until its node went away" if away else "the operator is ready")
        return
    log = section("The operator's log", seen.log.splitlines()[-_LOG_LINES:])
    message = f"{_advice(seen.sign, spec)}\n{log}\n{pods_and_events(cluster, spec.namespace)}"
    if spec.required:
        raise DeployError(message)
    report("warning", f"{message}\nGoing on without it, because `required` is off.")


def tailnet_policy(spec: TailscaleSpec) -> str:
    owners: dict[str, list[str]] = {tag: [] for tag in spec.operator_tags}
    return f'"tagOwners": {json.dumps(owners | dict.fromkeys(spec.proxy_tags, spec.operator_tags))}'


def _advice(sign: Sign, spec: TailscaleSpec) -> str:
    if sign is Sign.AWAITING_APPROVAL:
        return f"The Tailscale operator is not ready: approve the device {spec.hostname} in Tailscale's admin console."
    cause = "Tailscale rejected it" if sign is Sign.REJECTED else f"it did not say so within {spec.timeout}"
    client = "federated identity" if spec.workload_identity else "OAuth client"
    checks = [
        f"the {client} exists, and the credentials are its own",
        "it has write access to the scopes devices:core, auth_keys and services",
        f"it has the tags {', '.join(spec.operator_tags)}",
        f"the tailnet policy has {tailnet_policy(spec)}",
    ]
    return section(f"The Tailscale operator is not ready: {cause}. Check in Tailscale's admin console that", checks)


def _await_verdict(cluster: Cluster, spec: TailscaleSpec) -> Observation:
    verdict, retried = Observation(), False
    for _ in polling(duration_seconds(spec.timeout)):
        seen = _observe(cluster, spec.namespace)
        if seen.sign is Sign.READY or (seen.sign is Sign.REJECTED and retried):
            return seen
        if seen.log or not retried:
            verdict = seen
        if seen.sign is Sign.REJECTED and seen.pod:
            # The rejection may be older than a fix in the tailnet, and the kubelet backs off for minutes.
            cluster.delete(seen.pod)
            retried = True
    return verdict


def _observe(cluster: Cluster, namespace: str) -> Observation:
    pod = _current_pod(cluster, namespace)
    if not pod or not (containers := dig(pod, "status", "containerStatuses")):
        return Observation()
    started = next(dig(found, "state", "running", "startedAt") for found in containers if found["name"] == "operator")
    if started and dig(pod, "metadata", "annotations", _CONFIRMED) == started:
        return Observation(Sign.READY, pod)
    path = f"/api/v1/namespaces/{namespace}/pods/{pod['metadata']['name']}/log"
    try:
        raw = cluster.request("GET", path, retry=False, container="operator", timestamps=True, limitBytes=_LOG_BYTES)
    except DeployError as error:
        return Observation(log=str(error))
    log = raw.decode(errors="replace")
    sign = sign_in(log)
    if sign is Sign.READY and not started:
        sign = Sign.NONE
    elif sign is Sign.NONE and started and _was_rotated(log, started):
        ready = condition(cluster.get(*_PROXY_CLASS, DEFAULT_CLASS), "ProxyClassReady").get("status") == "True"
        sign = Sign.READY if ready else Sign.NONE
    if sign is Sign.READY:
        cluster.edit_metadata(pod, annotations={_CONFIRMED: started})
    return Observation(sign, pod, log)


def _was_rotated(log: str, started: str) -> bool:
    """True if the kubelet has dropped the start of the log."""
    try:
        return datetime.fromisoformat(log.partition(" ")[0]) - datetime.fromisoformat(started) > timedelta(minutes=10)
    except ValueError:
        return False


def _current_pod(cluster: Cluster, namespace: str) -> Object | None:
    """The pod of the Deployment as it is now: an older one says nothing about new credentials."""
    deployment = cluster.get("apps/v1", "Deployment", "operator", namespace)
    if not deployment or dig(deployment, "status", "observedGeneration") != deployment["metadata"]["generation"]:
        return None
    for replicas in cluster.find("apps/v1", "ReplicaSet", namespace, labels="app=operator"):
        wanted = replicas["spec"]["replicas"] > 0
        if wanted and dig(replicas, "metadata", "annotations", _REVISION) == deployment["metadata"]["annotations"].get(
            _REVISION
        ):
            labels = f"app=operator,pod-template-hash={replicas['metadata']['labels']['pod-template-hash']}"
            pods = cluster.find("v1", "Pod", namespace, labels=labels)
            return next(
                (
                    pod
                    for pod in pods
                    if "deletionTimestamp" not in pod["metadata"] and pod["status"]["phase"] != "Failed"
                ),
                None,
            )
    return None
