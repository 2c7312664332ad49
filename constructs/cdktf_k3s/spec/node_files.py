"""What is copied to the machines: files, manifests, kubelet drop-ins and registries.yaml."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AfterValidator

from cdktf_k3s.spec.containers import Data, DataWithSecrets, Key, WithoutNulls, at_most
from cdktf_k3s.spec.errors import Problem
from cdktf_k3s.spec.model import leaves, refuse
from cdktf_k3s.spec.nodes import DNS_LABEL
from cdktf_k3s.spec.rules import Matches, OneOf
from cdktf_k3s.spec.secret import LITERAL_SECRET, PASSWORD_IN_URL, Secret, TextOrSecret

MAX_FILES = 1000
MAX_BYTES = 64 * 2**20
MAX_KUBELET_CONFIGS = 99  # their files are numbered with two digits
_LONGEST_NAME = 200

# k3s names a manifest's AddOn after the file, up to its first dot, whichever folder it is in.
_PACKAGED = {
    *("ccm", "coredns", "gateway-api-crd", "local-storage", "rolebindings", "runtimes", "traefik"),
    *("aggregated-metrics-reader", "auth-delegator", "auth-reader", "metrics-apiservice"),
    *("metrics-server-deployment", "metrics-server-service", "resource-reader"),
}
_CREDENTIALS = {"password", "token", "auth", "identity_token", "identitytoken"}
_KUBELET_KIND = OneOf(("KubeletConfiguration",))
# The kubelet does not start if one of these is in quotes.
_KUBELET_NUMBERS = {
    *("port", "readOnlyPort", "healthzPort", "oomScoreAdj", "nodeLeaseDurationSeconds", "nodeStatusMaxImages"),
    *("registryPullQPS", "registryBurst", "eventRecordQPS", "eventBurst", "kubeAPIQPS", "kubeAPIBurst"),
    *("imageGCHighThresholdPercent", "imageGCLowThresholdPercent", "maxParallelImagePulls", "maxOpenFiles"),
    *("maxPods", "podsPerCore", "podPidsLimit", "evictionMaxPodGracePeriod", "memoryThrottlingFactor"),
    *("iptablesMasqueradeBit", "iptablesDropBit", "containerLogMaxFiles", "containerLogMaxWorkers"),
}
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?")


def _file_name(name: str) -> str:
    if name in ("", ".", "..") or "/" in name or not name.isprintable() or len(name.encode()) > _LONGEST_NAME:
        raise ValueError(f"must be a file's name of up to {_LONGEST_NAME} bytes, without a folder")
    return name


def _small_enough(files: dict[str, str | Secret]) -> dict[str, str | Secret]:
    size = sum(len(content.encode()) for content in files.values() if isinstance(content, str))
    if size > MAX_BYTES:
        raise ValueError(f"holds {size:,} bytes; the limit is {MAX_BYTES // 2**20} MiB")
    return files


def _addon_clashes(names: list[str]) -> Iterator[Problem]:
    owners: dict[str, str] = {}
    for name in names:
        stem = name.partition(".")[0]
        if stem in _PACKAGED:
            yield Problem((name,), f"k3s has a manifest of its own called {stem}; rename it, say to my-{name}")
        elif owners.setdefault(stem, name) != name:
            yield Problem((name,), f"k3s takes it for {owners[stem]}, since it reads up to the first dot; rename one")


def _distinct_addons(manifests: dict[str, str | Secret]) -> dict[str, str | Secret]:
    refuse(_addon_clashes(list(manifests)))
    return manifests


def _kubelet_config(config: dict[str, Any]) -> dict[str, Any]:
    problems = []
    if config.get("apiVersion") is None:
        problems.append(Problem(("apiVersion",), "is required, such as kubelet.config.k8s.io/v1beta1"))
    try:
        config["kind"] = _KUBELET_KIND.check(config.get("kind") or "")
    except ValueError as error:
        problems.append(Problem(("kind",), str(error)))
    refuse(problems)
    return {key: json.loads(value) if _is_quoted(key, value) else value for key, value in config.items()}


def _is_quoted(key: str, value: object) -> bool:
    """True for a number or boolean of the kubelet's that was written as text."""
    return isinstance(value, str) and (
        value in ("true", "false") or (key in _KUBELET_NUMBERS and bool(_NUMBER.fullmatch(value)))
    )


def _no_literal_credentials(registries: dict[str, Any]) -> dict[str, Any]:
    refuse(
        Problem(path, LITERAL_SECRET)
        for path, value in leaves(registries)
        if not isinstance(value, Secret | None)
        and (PASSWORD_IN_URL.search(str(value)) or (path[0] != "mirrors" and str(path[-1]).lower() in _CREDENTIALS))
    )
    return registries


_FileName = Annotated[Key, AfterValidator(_file_name)]
_ManifestName = Annotated[
    _FileName,
    Matches(
        rf"{DNS_LABEL}(?:\.[^/]*)?\.(?:yaml|yml|json)",
        "a name of a-z, 0-9 and '-' that ends in .yaml, .yml or .json, or k3s would skip the file",
    ),
]
_COUNT, _SIZE = at_most(MAX_FILES, "files"), AfterValidator(_small_enough)

Files = Annotated[dict[_FileName, TextOrSecret], WithoutNulls, _COUNT, _SIZE]
Manifests = Annotated[dict[_ManifestName, TextOrSecret], WithoutNulls, _COUNT, _SIZE, AfterValidator(_distinct_addons)]
KubeletConfigs = Annotated[
    list[Annotated[Data, AfterValidator(_kubelet_config)]], at_most(MAX_KUBELET_CONFIGS, "configurations")
]
RegistriesConfig = Annotated[DataWithSecrets, AfterValidator(_no_literal_credentials)]
