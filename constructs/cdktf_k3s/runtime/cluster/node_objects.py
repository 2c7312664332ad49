"""Reads and patches Kubernetes Nodes. What we set is noted on the Node, so that what others set is left alone."""

from __future__ import annotations

import json
from collections.abc import Mapping

from cdktf_k3s.runtime.cluster.view import Object

MANAGED = "cdktf-k3s/managed"
_CORDONED = "cdktf-k3s/cordoned"
_APPLIED = "cdktf-k3s/applied"


def _annotations(node: Object) -> dict[str, str]:
    return dict(node["metadata"].get("annotations", {}))


def is_managed(node: Object) -> bool:
    return MANAGED in node["metadata"].get("labels", {})


def is_ready(node: Object) -> bool:
    return any((each["type"], each["status"]) == ("Ready", "True") for each in node["status"].get("conditions", []))


def is_cordoned_by_us(node: Object) -> bool:
    return _CORDONED in _annotations(node)


def cordon(node: Object) -> Object | None:
    if node["spec"].get("unschedulable"):
        return None
    return {"metadata": {"annotations": {_CORDONED: "true"}}, "spec": {"unschedulable": True}}


def uncordon(node: Object) -> Object | None:
    if not is_cordoned_by_us(node):
        return None
    return {"metadata": {"annotations": {_CORDONED: None}}, "spec": {"unschedulable": None}}


def last_applied(node: Object) -> tuple[dict[str, str], dict[str, str]]:
    """The labels and the taints that we set."""
    applied = json.loads(_annotations(node).get(_APPLIED, "{}"))
    return applied.get("labels", {}), applied.get("taints", {})


def relabel(node: Object, labels: Mapping[str, str], taints: Mapping[str, str]) -> Object | None:
    old_labels, old_taints = last_applied(node)
    has_labels, has_taints = node["metadata"].get("labels", {}), node["spec"].get("taints", [])
    wanted = dict.fromkeys(old_labels) | dict(labels) | {MANAGED: "true"}
    label_changes = {key: value for key, value in wanted.items() if has_labels.get(key) != value}

    ours = [_taint(key, setting) for key, setting in sorted(taints.items())]
    replaced = {_identity(taint) for taint in (*ours, *(_taint(*item) for item in old_taints.items()))}
    new_taints = [taint for taint in has_taints if _identity(taint) not in replaced] + ours

    if (
        not label_changes
        and _essence(new_taints) == _essence(has_taints)
        and (old_labels, old_taints) == (labels, taints)
    ):
        return None
    note = json.dumps({"labels": labels, "taints": taints}, sort_keys=True)
    return {"metadata": {"labels": label_changes, "annotations": {_APPLIED: note}}, "spec": {"taints": new_taints}}


def local_volumes(volumes: list[Object]) -> dict[str, list[str]]:
    """For each node, the claims whose data is on that node's own disk."""
    claims: dict[str, list[str]] = {}
    for spec in (volume["spec"] for volume in volumes):
        if "claimRef" not in spec or not ("local" in spec or "hostPath" in spec):
            continue
        for term in spec.get("nodeAffinity", {}).get("required", {}).get("nodeSelectorTerms", []):
            for match in (*term.get("matchExpressions", []), *term.get("matchFields", [])):
                for name in match.get("values", []):
                    claims.setdefault(name, []).append(f"{spec['claimRef']['namespace']}/{spec['claimRef']['name']}")
    return claims


def _taint(key: str, setting: str) -> Object:
    value, _, effect = setting.rpartition(":")
    return {"key": key, "value": value, "effect": effect}


def _identity(taint: Object) -> tuple[str, str]:
    return taint["key"], taint["effect"]


def _essence(taints: list[Object]) -> set[tuple[str, ...]]:
    return {(*_identity(taint), taint.get("value", "")) for taint in taints}
