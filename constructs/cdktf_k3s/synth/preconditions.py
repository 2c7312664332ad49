"""Hands the rules on tokens to Terraform."""

from __future__ import annotations

from constructs import Construct

from cdktf_k3s.spec.errors import dotted
from cdktf_k3s.spec.model import Model, leaves
from cdktf_k3s.spec.rules import DeferredNumber, DeferredText
from cdktf_k3s.synth.blocks import Block, local
from cdktf_k3s.synth.expressions import Expr


def preconditions(scope: Construct, spec: Model) -> list[Block]:
    """What the construct's resources must depend on; nothing when no token has a rule."""
    deferred = [(path, value) for path, value in leaves(spec) if isinstance(value, DeferredText | DeferredNumber)]
    if not deferred:
        return []
    values = local(scope, "tokens", [value for _, value in deferred])
    checks = [
        {"condition": Expr(rule.condition(f"{values}[{index}]")), "error_message": f"{dotted(path)}: {rule.remedy}."}
        for index, (path, value) in enumerate(deferred)
        for rule in value.rules
    ]
    return [Block(scope, "checks", "terraform_data", {"lifecycle": {"precondition": checks}})]
