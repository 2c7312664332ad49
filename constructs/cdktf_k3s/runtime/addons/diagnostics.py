"""What someone would look at first when a namespace's pods do not come up."""

from __future__ import annotations

from cdktf_k3s.runtime.addons.cluster import Cluster, Object, dig

_EVENTS = 15


def pods_and_events(cluster: Cluster, namespace: str) -> str:
    pods = [_describe(pod) for pod in cluster.find("v1", "Pod", namespace)]
    events = sorted(cluster.find("v1", "Event", namespace), key=_last_seen)[-_EVENTS:]
    lines = [
        f"{event.get('reason')} {dig(event, 'involvedObject', 'name')}: {event.get('message')}" for event in events
    ]
    return f"{section(f'Pods in {namespace}', pods)}\n{section('Events', lines)}"


def section(title: str, lines: list[str]) -> str:
    return "\n  ".join([f"{title}:", *(lines or ["none"])])


def _last_seen(event: Object) -> str:
    return str(event.get("lastTimestamp") or event["metadata"]["creationTimestamp"])


def _describe(pod: Object) -> str:
    containers = dig(pod, "status", "containerStatuses") or []
    reasons = [
        state["reason"] for container in containers for state in container["state"].values() if "reason" in state
    ]
    restarts = sum(container["restartCount"] for container in containers)
    status = ", ".join(reasons) or dig(pod, "status", "phase")
    return f"{pod['metadata']['name']}: {status}, {restarts} restarts, on {pod['spec'].get('nodeName', 'no node')}"
