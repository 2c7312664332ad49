"""What a deploy would do. Terraform's plan says what the reconciler would be given; the reconciler says the rest."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from cdktf_k3s.runtime.cluster.order import Order
from cdktf_k3s.runtime.cluster.pins import scan
from cdktf_k3s.runtime.cluster.run import start_run
from cdktf_k3s.runtime.documents import expand
from cdktf_k3s.runtime.errors import Refusal
from cdktf_k3s.runtime.synthesized import Synthesized
from cdktf_k3s.spec.handover import MEMORY_NAME

_VERBS = {("create", "delete"): "replace", ("delete", "create"): "replace"}


@dataclass(frozen=True)
class Change:
    action: str
    address: str
    name: str | None


@dataclass(frozen=True)
class NodeStep:
    wave: int
    """Steps with the same number run at the same time."""
    node: str
    kind: str
    drains: bool
    description: str


@dataclass
class ClusterPreview:
    construct: str
    known: bool = True
    """False if the steps depend on machines or values that the deploy has yet to make."""
    steps: list[NodeStep] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    refusal: str | None = None


@dataclass(frozen=True)
class Preview:
    changes: list[Change]
    """Terraform's own, without the control plane's bookkeeping."""
    warnings: list[str]
    clusters: list[ClusterPreview]


async def preview(stack: Synthesized, plan: Mapping[str, Any], control_planes: list[str]) -> Preview:
    checked = (instance for check in plan.get("checks", []) for instance in check.get("instances", []))
    messages = (problem["message"] for instance in checked for problem in instance.get("problems", []))
    warnings = [line for message in messages for line in message.splitlines()]
    return Preview(
        list(_changes(stack, plan)), warnings, [await _cluster(stack, plan, path) for path in control_planes]
    )


def _changes(stack: Synthesized, plan: Mapping[str, Any]) -> Iterator[Change]:
    control_planes = stack.control_planes()
    bookkeeping = {
        block.address
        for block in stack.blocks.values()
        if block.parent in control_planes
        or block.parent.removesuffix("/addons") in control_planes
        or (isinstance(document := block.arguments.get("input"), dict) and MEMORY_NAME in document)
        or (block.address.startswith("terraform_data.") and block.arguments.keys() <= {"//", "lifecycle"})
    }
    for resource in plan.get("resource_changes", []):
        change, address = resource["change"], resource["address"]
        actions = tuple(change["actions"])
        if address.partition("[")[0] not in bookkeeping and actions not in (("no-op",), ("read",)):
            side = "before" if change["before"] else "after"
            name = None if change[f"{side}_sensitive"].get("name") else change[side].get("name")
            yield Change(_VERBS.get(actions, actions[0]), address, name if isinstance(name, str) else None)


async def _cluster(stack: Synthesized, plan: Mapping[str, Any], path: str) -> ClusterPreview:
    step = stack.blocks[f"{path}/converge"]
    changes = {each["address"]: each["change"] for each in plan["resource_changes"] if "deposed" not in each}
    change, applied = changes[step.address], changes[stack.blocks[f"{path}/applied"].address]
    if change["actions"] == ["no-op"]:
        return ClusterPreview(path)
    triggers = change["after"].get("triggers", {})
    if "input" not in triggers or change["after_unknown"]["triggers"].get("secrets"):
        return ClusterPreview(path, known=False)

    # What Terraform has read is in the plan's copy of the state, unless it was put off until the apply.
    read = {each["address"]: each["values"] for each in plan["prior_state"]["values"]["root_module"]["resources"]}
    probed, scanner = read[stack.blocks[f"{path}/probe"].address]["result"], stack.blocks[f"{path}/scan"].address
    document = expand(json.loads(triggers["input"]), stack.passed_to(step))
    document |= {"known": probed["known"], "owner": applied["after"]["input"]["owner"]}
    document |= await scan(document) if scanner in changes else read[scanner]["result"]
    try:
        async with start_run(Order.read(document), lock=False) as run:
            planned = run.plan()
    except Refusal as refusal:
        return ClusterPreview(path, refusal=str(refusal))
    steps = [
        NodeStep(number, each.name, type(each).__name__, getattr(each, "drain", False), str(each))
        for number, wave in enumerate(planned.waves, 1)
        for each in wave
    ]
    return ClusterPreview(path, steps=steps, notices=list(planned.notices))
