"""Compares the add-ons in the stack with those on record, and cleans up after the ones that left."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from cdktf_k3s.runtime.addons import own_resources, releases, tailscale_removal
from cdktf_k3s.runtime.addons.cluster import Cluster, Unreachable
from cdktf_k3s.runtime.addons.drift import Drift
from cdktf_k3s.runtime.addons.flux import removal as flux_removal
from cdktf_k3s.runtime.addons.tracking import track
from cdktf_k3s.runtime.errors import Refusal
from cdktf_k3s.runtime.progress import notice
from cdktf_k3s.runtime.state import instances, recall

Entries = Mapping[str, Mapping[str, Any]]
_CLEAN_UP = {"tailscale": tailscale_removal.remove, "flux": flux_removal.remove}


def probe(document: Mapping[str, Any]) -> dict[str, str]:
    remembered, reachable = recall(document["memory"]), document["reachable"] == "true"
    drift = Drift(Cluster(document["cluster"], patience=5) if reachable else None)
    tracked = [track(tracker, document["salt"], drift) for tracker in document["declared"]["trackers"]]
    declared: Entries = document["declared"]["entries"]
    wanted = {
        key: {name: value for name, value in entry.items() if name != "tracker"}
        for key, entry in declared.items()
        if "tracker" not in entry or tracked[entry["tracker"]]["skipped"] != "true"
    }
    recorded: Entries = remembered.get("entries", {})
    removed = {key: entry for key, entry in recorded.items() if key not in declared}
    if removed and not reachable:
        raise Refusal(
            f"Cannot remove {', '.join(removed)} while the Kubernetes API is unreachable: it would keep running with "
            "nothing to manage it. Put it back, deploy until the cluster answers, and then remove it."
        )
    for key, entry in recorded.items():
        if "release" in entry and key in declared:
            _refuse_move(entry, declared[key])
    if skipped := [key for key in recorded if key in declared and key not in wanted]:
        raise Refusal(
            f"Skipping {', '.join(skipped)} for lack of credentials would uninstall what an earlier deploy began. "
            "Give the credentials, or take the add-on out of the stack to remove it."
        )

    def intact(cluster: Cluster) -> bool:
        return all(releases.status(releases.latest(cluster, *release)) == "deployed" for release in _releases(wanted))

    warning = _unplanned(removed) if reachable else own_resources.way_around(document["cluster"]["kubeconfig"])
    return {
        "entries": json.dumps(wanted),
        "removed": json.dumps(removed),
        "repair": drift.repair_token(remembered, intact),
        "notice": "\n".join(filter(None, [*(each.pop("notice") for each in tracked), warning])),
        **{f"{key}_{number}": value for number, each in enumerate(tracked) for key, value in each.items()},
    }


def _unplanned(removed: Entries) -> str:
    """What `sweep` may uninstall although Terraform's plan does not list it."""
    known = {(release["namespace"], release["name"]) for release in instances("helm_release")}
    return "\n".join(
        f"The Helm release {name} is not in the state. If a deploy installed it, it is uninstalled all the same."
        for namespace, name in _releases(removed)
        if (namespace, name) not in known
    )


def _refuse_move(old: Mapping[str, Any], new: Mapping[str, Any]) -> None:
    for key, what in (("namespace", "namespace"), ("path", "construct")):
        if old[key] != new[key]:
            raise Refusal(
                f"The {what} of the Helm release {old['release']} would change from {old[key]} to {new[key]}. That "
                "uninstalls it, with its CRDs and their objects. Change it back, or deploy once without the add-on."
            )


def _releases(entries: Entries) -> list[tuple[str, str]]:
    return [(entry["namespace"], entry["release"]) for entry in entries.values() if "release" in entry]


def sweep(document: Mapping[str, Any]) -> None:
    cluster = Cluster(document["cluster"])
    _clean_up(cluster, json.loads(document["removed"]))
    for namespace, name in _releases(document["entries"]):
        releases.clear_if_abandoned(cluster, namespace, name)


def remove_all(document: Mapping[str, Any]) -> None:
    """On destroy, which must also work when every server is down."""
    try:
        _clean_up(Cluster(document["cluster"], patience=3), document["entries"])
    except Unreachable as error:
        notice(f"The add-ons are left in the cluster. {error}")


def _clean_up(cluster: Cluster, entries: Entries) -> None:
    for namespace, name in _releases(entries):
        releases.uninstall_leftover(cluster, namespace, name)
    for name, remove in _CLEAN_UP.items():
        if name in entries:
            remove(cluster, entries[name]["namespace"])
