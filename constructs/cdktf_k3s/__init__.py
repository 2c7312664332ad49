"""CDK for Terraform constructs for a highly available k3s cluster."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cdktf_k3s.spec.errors import ConfigError as ConfigError
    from cdktf_k3s.spec.secret import Secret as Secret
    from cdktf_k3s.synth.control_plane import K3sControlPlane as K3sControlPlane

# Imported on first use: the constructs start Node, which the runtime and the command must not.
_HOMES = {
    "ConfigError": "spec.errors",
    "Secret": "spec.secret",
    "K3sControlPlane": "synth.control_plane",
}
__all__ = sorted(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
