"""Notices during the plan what Terraform cannot see: rotated secrets, and drift in the cluster."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial

from constructs import Construct

from cdktf_k3s.spec.model import leaves
from cdktf_k3s.spec.secret import Secret
from cdktf_k3s.synth.addons.registry import AddonRegistry, Count
from cdktf_k3s.synth.blocks import Dependency, local
from cdktf_k3s.synth.contracts import ClusterAccess
from cdktf_k3s.synth.expressions import Expr
from cdktf_k3s.synth.runtime_calls import memory, name_of


class Tracker:
    """Watches Secrets by name, other `objects` as (apiVersion, kind, name), and `files` that a step reads.

    With `skippable`, the add-on's name, missing secrets make `count` 0 until it has been installed once.
    """

    def __init__(
        self,
        scope: Construct,
        access: ClusterAccess,
        *,
        namespace: str,
        secrets: Mapping[str, Mapping[str, object]],
        objects: Iterable[tuple[str, str, str]] = (),
        files: Iterable[str] = (),
        skippable: str | None = None,
    ) -> None:
        self._scope = scope
        # Anything else may refer to a resource, which would put the probe off until the apply.
        readable = {
            name: {"data": {key: value for key, value in data.items() if _is_secret(value, "env", "file")}}
            for name, data in secrets.items()
            if data
        }
        document = {"namespace": namespace, "secrets": readable, "objects": list(objects), "files": list(files)}
        registry = AddonRegistry.of(access)
        number = registry.add_tracker({**document, "memory": name_of(scope, "memory"), "skippable": skippable or ""})
        found = partial(registry.tracked, number)
        self.count = Count(f'{found("skipped")} == "true" ? 0 : 1', number) if skippable else None
        self.triggers = {"digest": found("digest"), "repair": found("repair")}
        self.context = {"secrets_missing": found("missing")}
        self.digest = found("digest")
        others = [
            value.reference if isinstance(value, Secret) else value
            for _, value in leaves(secrets)
            if not _is_secret(value, "env", "file")
        ]
        if others:
            hashed = f"[{access.salt}, {self.digest}, {local(scope, 'other_values', others)}]"
            self.digest = Expr(f"nonsensitive(sensitive(sha256(jsonencode({hashed}))))")

    def remember(self, applied: Dependency) -> Dependency:
        return memory(self._scope, "memory", self.triggers, count=self.count, depends_on=[applied])


def _is_secret(value: object, *sources: str) -> bool:
    return isinstance(value, Secret) and value.source in sources
