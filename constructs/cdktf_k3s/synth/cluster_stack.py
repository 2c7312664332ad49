"""The stack that a cluster file describes."""

from __future__ import annotations

import os
import sys
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any, Self

from cdktf import TerraformBackend, TerraformRemoteState, TerraformStack
from constructs import Construct

import cdktf_k3s
from cdktf_k3s.spec.cluster_file import DEFAULT_FILE, FILE_VARIABLE, ClusterFile
from cdktf_k3s.spec.errors import ConfigError
from cdktf_k3s.spec.yaml_document import MAX_BYTES
from cdktf_k3s.synth.blocks import configure

if TYPE_CHECKING:
    from cdktf_k3s import FluxBootstrap, HetznerCluster, K3sControlPlane, TailscaleOperator

_PROJECT = PurePosixPath("../../..")  # from cdktf.out/stacks/<name>, where Terraform runs


class _Backend(TerraformBackend):
    """Of any kind, and with any setting that the user's Terraform knows."""

    def __init__(self, stack: TerraformStack, kind: str, settings: dict[str, Any]) -> None:
        super().__init__(stack, "backend", kind)
        if kind == "local":
            # Outside cdktf.out, which is disposable, and relative, so that every checkout gives the same JSON.
            settings = settings | {"path": str(_PROJECT / settings.get("path", f"{stack.node.id}.tfstate"))}
        for name, value in settings.items():
            self.add_override(name, value)
        self._kind, self._settings = kind, settings

    def get_remote_state_data_source(self, scope: Construct, name: str, from_stack: str) -> TerraformRemoteState:
        """How another stack of the app reads this one's outputs."""
        state = TerraformRemoteState(scope, name, self._kind)
        configure(state, {"config": self._settings})
        return state


class ClusterFileStack(TerraformStack):
    """Builds one construct for each section of the file. Each is an attribute, or None if it was left out."""

    cloud: HetznerCluster | None = None
    k3s: K3sControlPlane | None = None
    tailscale: TailscaleOperator | None = None
    flux: FluxBootstrap | None = None

    def __init__(self, scope: Construct, file: ClusterFile) -> None:
        super().__init__(scope, file.name)
        self.add_override("terraform.required_version", ">= 1.11")
        ((kind, settings),) = file.backend.items()
        _Backend(self, kind, settings)
        given = file.keywords
        if "hetzner" in given:
            with file.locating("hetzner"):
                self.cloud = cdktf_k3s.HetznerCluster(self, "cloud", name=file.name, **given["hetzner"])
        if "k3s" in given:
            with file.locating("k3s"):
                self.k3s = cdktf_k3s.K3sControlPlane(self, "k3s", cluster=self.cloud, **given["k3s"])
        if self.k3s and "tailscale" in given:
            with file.locating("tailscale"):
                self.tailscale = cdktf_k3s.TailscaleOperator(
                    self, "tailscale", control_plane=self.k3s, **given["tailscale"]
                )
        if self.k3s and "flux" in given:
            with file.locating("flux"):
                self.flux = cdktf_k3s.FluxBootstrap(self, "flux", control_plane=self.k3s, **given["flux"])

    @classmethod
    def load(cls, scope: Construct) -> Self:
        """Builds cluster.yaml, or the file that CLUSTER_FILE names. A mistake in it ends the program with a message."""
        path = os.environ.get(FILE_VARIABLE) or DEFAULT_FILE
        try:
            with Path(path).open("rb") as stream:
                source = stream.read(MAX_BYTES + 1)
        except OSError as error:
            sys.exit(
                f"{path}: {error.strerror}. Write the cluster's settings there, or name a file in {FILE_VARIABLE}."
            )
        try:
            return cls(scope, ClusterFile.parse(source, path))
        except ConfigError as error:
            sys.exit(str(error))
