"""Flux's own manifests: where they come from, and how the settings change them."""

from __future__ import annotations

import copy
import re
from collections.abc import Iterator
from urllib.error import URLError
from urllib.request import urlopen

import jsonpatch
import yaml

from cdktf_k3s.runtime.addons.cluster import Object, dig
from cdktf_k3s.runtime.addons.objects import name_of
from cdktf_k3s.runtime.errors import DeployError, Refusal
from cdktf_k3s.runtime.secret_values import project_path
from cdktf_k3s.spec.flux import DEFAULT_VERSION, KUSTOMIZE, NAMESPACE, NOTIFICATION, FluxPatch, FluxSpec

COMPONENT = "app.kubernetes.io/component"
_MAX_BYTES = 20_000_000


def origin(spec: FluxSpec) -> str:
    version = (spec.version or DEFAULT_VERSION).removeprefix("v")
    return spec.manifests_file or f"{spec.release_url.rstrip('/')}/v{version}/install.yaml"


def load(spec: FluxSpec) -> list[Object]:
    source = origin(spec)
    try:
        with project_path(source).open("rb") if spec.manifests_file else urlopen(source, timeout=30) as stream:
            content = stream.read(_MAX_BYTES + 1)
    except OSError as error:
        reason = error if isinstance(error, URLError) else error.strerror or error
        raise DeployError(
            f"Cannot get Flux's manifests from {source}: {reason}. Check `version`, or save the output of "
            "`flux install --export` and name it in `manifests_file`."
        ) from None
    try:
        documents = yaml.load_all(content, yaml.CSafeLoader) if len(content) <= _MAX_BYTES else []
        items = [item for item in documents if item is not None]
    except yaml.YAMLError:
        items = []
    if not items or not all(
        isinstance(item, dict) and item.keys() >= {"apiVersion", "kind", "metadata"} for item in items
    ):
        raise Refusal(f"{source} is not a list of Kubernetes manifests of at most {_MAX_BYTES // 10**6} MB.")
    return items


def configure(items: list[Object], spec: FluxSpec) -> list[Object]:
    """The chosen components, from the chosen registry."""
    wanted = (None, *spec.components)
    items = copy.deepcopy([item for item in items if dig(item, "metadata", "labels", COMPONENT) in wanted])
    found = {name: item for name, item in deployments(items) if item["metadata"].get("namespace") == NAMESPACE}
    if missing := [component for component in spec.components if component not in found]:
        raise Refusal(
            f"{origin(spec)} has no {', '.join(missing)} in the namespace {NAMESPACE}. "
            "Export it with `flux install --export --components-extra=...`, or change `components`."
        )
    for deployment in found.values():
        container = pod_of(deployment)["containers"][0]
        if spec.registry:
            container["image"] = f"{spec.registry}/{container['image'].rpartition('/')[2]}"
        # Short names resolve whatever the cluster's domain is.
        container["args"] = [re.sub(r"\.svc\.cluster\.local\.?(?=/|$)", ".svc", flag) for flag in container["args"]]
        if NOTIFICATION not in spec.components:
            set_flags(container, {"events-addr": None})
        # From Flux 2.9 on this is the default. Without it, an unknown ${name} silently becomes empty.
        if re.search(rf"/{KUSTOMIZE}:v1\.[5-8]\.", container["image"]):
            container["args"].append("--feature-gates=StrictPostBuildSubstitutions=true")
    return items


def deployments(items: list[Object]) -> Iterator[tuple[str, Object]]:
    return ((item["metadata"]["name"], item) for item in items if item["kind"] == "Deployment")


def pod_of(workload: Object) -> Object:
    pod: Object = workload["spec"]["template"]["spec"]
    return pod


def set_flags(container: Object, flags: dict[str, str | None]) -> None:
    """None removes a flag."""
    kept = [flag for flag in container["args"] if flag.partition("=")[0].removeprefix("--") not in flags]
    container["args"] = kept + [f"--{name}={value}" for name, value in flags.items() if value is not None]


def patch(items: list[Object], patches: list[FluxPatch]) -> None:
    for index, change in enumerate(patches):
        targets = [
            item for item in items if item["kind"] == change.kind and change.name in (None, item["metadata"]["name"])
        ]
        if not targets:
            raise Refusal(f"patches[{index}]: Flux's manifests have no {change.kind} {change.name or 'at all'}.")
        for item in targets:
            try:
                jsonpatch.apply_patch(item, copy.deepcopy(change.operations), in_place=True)
            except (jsonpatch.JsonPatchException, jsonpatch.JsonPointerException, TypeError) as error:
                raise Refusal(f"patches[{index}] does not fit {name_of(item)}: {str(error)[:200]}") from None
