"""The ways in which Terraform calls the runtime.

A command is `module:function` below `cdktf_k3s.runtime`. The function receives the document, with its tokens resolved.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Mapping

from cdktf_cdktf_provider_null.resource import Resource as NullResource
from constructs import Construct

from cdktf_k3s.spec.handover import BLOB, INPUT_VARIABLE, LAUNCHER, MEMORY_NAME, PASSED
from cdktf_k3s.spec.model import Model, fields_of
from cdktf_k3s.spec.secret import Secret
from cdktf_k3s.spec.tokens import is_token
from cdktf_k3s.synth.blocks import Block, DataBlock, Dependency, attribute, configure, local, path_in_stack
from cdktf_k3s.synth.expressions import Expr
from cdktf_k3s.synth.workspace import Workspace

_LONGEST_INLINE_TEXT = 4096
_VARIABLE_SIZE = 100_000  # Linux allows 128 KiB in one environment variable


class _Encoder:
    """Turns models, secrets and text into data that is safe in the state."""

    def __init__(self, scope: Construct) -> None:
        self._workspace = Workspace.of(scope)
        self.passed: list[str] = []

    def encode(self, value: object) -> object:
        if isinstance(value, Secret):
            if value.source != "value":
                return value.written()
            self.passed.append(value.reference)
            return {PASSED: len(self.passed) - 1}
        if isinstance(value, Model):
            value = fields_of(value)
        if isinstance(value, Mapping):
            return {key: self.encode(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.encode(item) for item in value]
        # Terraform normalises Unicode, which would change the bytes.
        if isinstance(value, str) and (
            len(value) > _LONGEST_INLINE_TEXT or not unicodedata.is_normalized("NFC", value)
        ):
            return value if is_token(value) else {BLOB: self._workspace.store(value)}
        return value


def storable(scope: Construct, document: object) -> object:
    """A document as plain data, without the values of secrets. Reading a token's value from it fails."""
    return _Encoder(scope).encode(document)


def _local_exec(command: str, envelope: str) -> dict[str, object]:
    # Marked as not sensitive, or Terraform would hide the progress. It prints no environment, and stores none.
    packed = f"nonsensitive(sensitive(base64gzip(jsonencode({envelope}))))"
    pieces = (
        f"{{for i in range(ceil(length(packed) / {_VARIABLE_SIZE})) : "
        f'"{INPUT_VARIABLE}${{i}}" => substr(packed, i * {_VARIABLE_SIZE}, {_VARIABLE_SIZE})}}'
    )
    environment = Expr(f"[for packed in [{packed}] : {pieces}][0]")
    return {"interpreter": [f"./{LAUNCHER}"], "command": command, "environment": environment, "quiet": True}


def step(
    scope: Construct,
    id: str,
    command: str,
    document: Mapping[str, object],
    *,
    salt: Expr,
    context: Mapping[str, object] | None = None,
    count: Expr | None = None,
    depends_on: Iterable[Dependency] = (),
) -> NullResource:
    """Runs during apply, and again whenever `document` changes or the last run failed.

    The command also receives the keys of `context`, which are neither stored nor a reason to run.
    """
    encoder = _Encoder(scope)
    stored = local(scope, f"{id}_input", encoder.encode(document))
    triggers = {"input": Expr(f"jsonencode({stored})")}
    given = f"merge({stored}, {local(scope, f'{id}_context', encoder.encode(context))})" if context else stored
    passed = local(scope, f"{id}_secrets", encoder.passed) if encoder.passed else "[]"
    if encoder.passed:
        triggers["secrets"] = Expr(f"nonsensitive(sensitive(sha256(jsonencode([{salt}, {passed}]))))")
    resource = NullResource(scope, id)
    arguments = {
        "count": count,
        "triggers": triggers,
        "lifecycle": {"create_before_destroy": True},
        "provisioner": [{"local-exec": _local_exec(command, f"{{document = {given}, passed = {passed}}}")}],
    }
    configure(resource, arguments, depends_on)
    return resource


def name_of(scope: Construct, id: str) -> str:
    """The name by which `runtime.state.recall` finds the memory with this id, before or after it is made."""
    return f"{path_in_stack(scope)}/{id}"


def memory(
    scope: Construct,
    id: str,
    document: Mapping[str, object],
    *,
    on_destroy: str | None = None,
    count: Expr | None = None,
    depends_on: Iterable[Dependency] = (),
) -> Block:
    """Keeps a document in the state, for a later probe to recall. It is updated in place, never replaced.

    The command `on_destroy` receives it on destroy, or when `count` drops; not when the block leaves the stack.
    """
    arguments = {"count": count, "input": storable(scope, {**document, MEMORY_NAME: name_of(scope, id)})}
    if on_destroy:
        run = _local_exec(on_destroy, "{document = self.input, passed = []}")
        arguments["provisioner"] = [{"local-exec": {"when": "destroy", **run}}]
    return Block(scope, id, "terraform_data", arguments, depends_on)


def hidden_memory(scope: Construct, id: str, value: Expr, lifecycle: Mapping[str, object] | None = None) -> Block:
    """Keeps a secret in the state and out of plans, which would show the unmarked copy of an `input`."""
    arguments = {
        "input": {MEMORY_NAME: name_of(scope, id)},
        "triggers_replace": Expr(f"sensitive({value})"),
        "lifecycle": lifecycle,
    }
    return Block(scope, id, "terraform_data", arguments)


class Probe(DataBlock):
    """Runs in every plan, or during apply if it refers to something that is about to change.

    The command returns a flat mapping of strings. Both that and the document are stored in the state.
    """

    def __init__(
        self,
        scope: Construct,
        id: str,
        command: str,
        document: Mapping[str, object],
        *,
        depends_on: Iterable[Dependency] = (),
    ) -> None:
        query = local(scope, f"{id}_input", storable(scope, document))
        arguments = {"program": [f"./{LAUNCHER}", command], "query": {"document": Expr(f"jsonencode({query})")}}
        super().__init__(scope, id, "external", arguments, depends_on)

    def result(self, key: str) -> Expr:
        return attribute(self, f"result.{key}")

    def warn_with(self, key: str) -> None:
        """Shows the result `key` as a Terraform warning, unless it is empty."""
        configure(self.cdktf_stack, {f"check.{self.friendly_unique_id}_{key}": {"assert": self.empty(key)}})

    def empty(self, key: str) -> dict[str, Expr]:
        """A condition that fails with the result `key` as its message, unless that is empty."""
        # Through a local, or Terraform would print the text twice.
        holds = local(self, f"no_{key}", Expr(f'{self.result(key)} == ""'))
        return {"condition": holds, "error_message": Expr(f"nonsensitive(sensitive({self.result(key)}))")}
