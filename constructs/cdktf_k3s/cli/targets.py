"""Finds the deployed cluster that the user means."""

from __future__ import annotations

from cdktf_k3s.cli.project import Stack, enter_stack
from cdktf_k3s.runtime.cluster.deployed import Deployed
from cdktf_k3s.runtime.errors import Refusal


def deployed(choice: str | None, skip_synth: bool) -> Deployed:
    return deployed_in(enter_stack(choice, skip_synth=skip_synth))


def deployed_in(stack: Stack) -> Deployed:
    cluster = Deployed(stack.one_of(stack.synthesized.control_planes(), "K3sControlPlane"))
    stack.open_state()
    if not cluster.exists:
        raise Refusal(f"The state of {stack.name} has no {cluster.path}. Run `cdktf deploy`, or check the backend.")
    return cluster
