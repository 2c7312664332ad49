"""From the user's settings to k3s's flags."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from cdktf_k3s.runtime.layout import AGENT_TOKEN, FILES, TOKEN
from cdktf_k3s.runtime.secret_values import read_text
from cdktf_k3s.spec.backups import Backups
from cdktf_k3s.spec.control_plane import ControlPlaneSpec
from cdktf_k3s.spec.k3s_config import DEFAULT_CLUSTER_CIDR, DEFAULT_SERVICE_CIDR
from cdktf_k3s.spec.k3s_flags import AGENT_FLAGS, SAME_ON_ALL_SERVERS
from cdktf_k3s.spec.machine import Machine
from cdktf_k3s.spec.secret import Secret

_SERVER_DEFAULTS = {
    "agent-token-file": AGENT_TOKEN,
    "secrets-encryption": True,
}
# With k3s's own 5 s, losing etcd's leader stops the API for up to 10 s.
_QUICK_ELECTIONS = {"election-timeout": "1500", "heartbeat-interval": "150"}
# Writing one of these out changes nothing, so it must not count as a change.
_DEFAULTS = {
    "cluster-cidr": DEFAULT_CLUSTER_CIDR,
    "service-cidr": DEFAULT_SERVICE_CIDR,
    "cluster-domain": "cluster.local",
    "egress-selector-mode": "agent",
    "flannel-backend": "vxlan",
    "secrets-encryption-provider": "aescbc",
}
_FIXED = {
    *SAME_ON_ALL_SERVERS,
    *_DEFAULTS,
    *("disable-agent", "disable-cloud-controller", "disable-helm-controller", "disable-network-policy"),
    "secrets-encryption",
}


def resolve(value: Any) -> Any:
    """Reads the secrets in a setting, and fills in K3S_FILES_DIR."""
    if isinstance(value, Secret):
        return read_text(value)
    if isinstance(value, Mapping):
        return {key: resolve(item) for key, item in value.items()}
    if isinstance(value, list):
        return [resolve(item) for item in value]
    return value.replace("K3S_FILES_DIR", FILES) if isinstance(value, str) else value


def k3s_flags(spec: ControlPlaneSpec, machine: Machine) -> dict[str, Any]:
    """Later layers win, and argument maps are merged key by key."""
    own = {"kubelet_arg": machine.kubelet_arg, **machine.extra_config}
    layers: list[Mapping[str, Any]]
    if machine.role == "server":
        defaults = _SERVER_DEFAULTS | _backup_flags(spec.backups)
        # That controller stops k3s if its node is not Ready within 15 minutes, and none is until a CNI runs.
        if spec.server_nodes_config.flannel_backend == "none":
            defaults["disable-network-policy"] = True
        # etcd limits the one by the other, so a user who sets either gets neither of ours.
        if _QUICK_ELECTIONS.keys().isdisjoint(spec.server_nodes_config.etcd_arg):
            defaults["etcd-arg"] = _QUICK_ELECTIONS
        layers = [defaults, vars(spec.all_nodes_config), vars(spec.server_nodes_config), spec.extra_config, own]
    else:
        shared = {flag: value for flag, value in spec.extra_config.items() if flag in AGENT_FLAGS}
        layers = [vars(spec.all_nodes_config), shared, own]

    merged: dict[str, Any] = {"token-file": TOKEN}
    for layer in layers:
        for name, value in layer.items():
            flag = name.replace("_", "-")
            if isinstance(value, dict):
                merged[flag] = merged.get(flag, {}) | value
            elif value is not None:
                merged[flag] = value
    listed = {flag: pairs(value) if isinstance(value, dict) else value for flag, value in merged.items()}
    return {flag: resolve(value) for flag, value in listed.items() if value != []}


def pairs(mapping: Mapping[str, str]) -> list[str]:
    return [f"{key}={value}" for key, value in sorted(mapping.items())]


def fixed_flags(flags: Mapping[str, Any]) -> dict[str, str]:
    """The flags that cannot change in a running cluster, each in one spelling."""
    values = {flag: flags.get(flag, _DEFAULTS.get(flag, False)) for flag in _FIXED}
    values["disable: servicelb"] = "servicelb" in flags.get("disable", ())
    return {flag: str(value).lower() for flag, value in sorted(values.items())}


def _backup_flags(backups: Backups) -> dict[str, object]:
    flags: dict[str, object] = {
        "etcd-snapshot-schedule-cron": backups.schedule,
        "etcd-snapshot-retention": backups.retention,
    }
    if s3 := backups.s3:
        flags |= {"etcd-s3": True} | {f"etcd-s3-{name}": value for name, value in vars(s3).items()}
    return flags
