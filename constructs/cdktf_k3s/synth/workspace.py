"""What a stack needs beside cdk.tf.json: a launcher for the runtime, and text too large or odd for Terraform."""

from __future__ import annotations

import hashlib
import shlex
import sys
from pathlib import Path

import jsii
from cdktf import App, Aspects, IAspect, TerraformStack
from cdktf_cdktf_provider_null.provider import NullProvider
from constructs import Construct, IConstruct

from cdktf_k3s.spec.handover import BLOB_FOLDER, LAUNCHER, PROJECT_VARIABLE
from cdktf_k3s.synth.blocks import ProviderBlock

_ID = "cdktf_k3s"


@jsii.implements(IAspect)
class Workspace(Construct):
    """One for each stack. The launcher holds all that is particular to this machine, so cdk.tf.json holds none."""

    def __init__(self, stack: TerraformStack) -> None:
        super().__init__(stack, _ID)
        self._folder = Path(App.of(stack).outdir, "stacks", stack.node.id)
        self._blobs: dict[str, bytes] = {}
        # These only pin versions. Our resources use the default configurations, which outlive a removed construct.
        NullProvider(self, "null", alias=_ID)
        ProviderBlock(self, "external", source="hashicorp/external", version="~> 2.3", alias=_ID, arguments={})
        Aspects.of(self.node.children[0]).add(self)

    @staticmethod
    def of(scope: Construct) -> Workspace:
        stack = TerraformStack.of(scope)
        existing = stack.node.try_find_child(_ID)
        return existing if isinstance(existing, Workspace) else Workspace(stack)

    def store(self, text: str) -> str:
        content = text.encode()
        digest = hashlib.sha256(content).hexdigest()
        self._blobs[digest] = content
        return digest

    def visit(self, node: IConstruct) -> None:
        (self._folder / BLOB_FOLDER).mkdir(parents=True, exist_ok=True)
        for digest, content in self._blobs.items():
            (self._folder / BLOB_FOLDER / digest).write_bytes(content)
        # Renamed into place: kubectl may be running the old one.
        draft = self._folder / f"{LAUNCHER}.new"
        draft.write_text(
            "#!/bin/sh\n"
            f"export {PROJECT_VARIABLE}={shlex.quote(str(Path.cwd()))}\n"
            f'cd "$(dirname "$0")" && exec {shlex.quote(sys.executable)} -P -m cdktf_k3s.runtime "$@"\n'
        )
        draft.chmod(0o755)
        draft.replace(self._folder / LAUNCHER)
