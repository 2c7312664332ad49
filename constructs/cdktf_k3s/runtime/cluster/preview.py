"""What a deploy would do. Terraform's plan says what the reconciler would be given; the reconciler says the rest."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from cdktf_k3s.runtime import terraform
from cdktf_k3s.runtime.cluster.facts import Facts
from cdktf_k3s.runtime.cluster.forecast import SOME_ADDRESS, Forecast, Unforeseeable
from cdktf_k3s.runtime.cluster.order import Order
from cdktf_k3s.runtime.cluster.run import start_run
from cdktf_k3s.runtime.cluster.scan import scan
from cdktf_k3s.runtime.cluster.steps import Plan
from cdktf_k3s.runtime.errors import Refusal
from cdktf_k3s.runtime.synthesized import Synthesized
from cdktf_k3s.spec.handover import MEMORY_NAME
from cdktf_k3s.spec.machine import Login, Machine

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
    """False if the steps depend on a value that only the deploy will learn. A notice names it."""
    steps: list[NodeStep] = field(default_factory=list)
    new_nodes: list[str] = field(default_factory=list)
    """Those whose machines the deploy has yet to make."""
    notices: list[str] = field(default_factory=list)
    refusal: str | None = None


@dataclass(frozen=True)
class Preview:
    changes: list[Change]
    """Terraform's own, without the control plane's bookkeeping."""
    warnings: list[str]
    clusters: list[ClusterPreview]


def plan_with_orders(stack: Synthesized, control_planes: list[str]) -> dict[str, Any]:
    """Terraform's plan, with what each reconciler would be given."""
    return terraform.plan(
        {_output_for(stack, path): stack.envelope_of(stack.blocks[f"{path}/converge"]) for path in control_planes}
    )


def _output_for(stack: Synthesized, path: str) -> str:
    return f"cdktf_k3s_order_{stack.control_planes().index(path)}"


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
    address = stack.blocks[f"{path}/converge"].address
    change = next(each for each in plan["resource_changes"] if each["address"] == address and "deposed" not in each)
    if change["change"]["actions"] == ["no-op"]:
        return ClusterPreview(path)
    try:
        forecast = Forecast(plan["output_changes"][_output_for(stack, path)], plan["resource_changes"])
        planned = await _decide(forecast)
    except Unforeseeable as reason:
        return ClusterPreview(path, known=False, notices=[str(reason)])
    except Refusal as refusal:
        return ClusterPreview(path, refusal=str(refusal))
    steps = [
        NodeStep(number, each.name, type(each).__name__, getattr(each, "drain", False), str(each))
        for number, wave in enumerate(planned.waves, 1)
        for each in wave
    ]
    new_nodes = [machine.node_name for machine in forecast.new_machines]
    return ClusterPreview(path, steps=steps, new_nodes=new_nodes, notices=[*forecast.assumptions(), *planned.notices])


async def _decide(forecast: Forecast) -> Plan:
    """The machines that exist are looked at. The others are taken for blank, and never dialled."""
    existing = forecast.existing_machines
    logins = [machine.model_dump(include=set(Login.model_fields)) for machine in existing]
    order = Order.read(forecast.document | await scan(forecast.document | {"machines": logins}))
    async with start_run(replace(order, machines={each.node_name: each for each in existing}), lock=False) as run:
        if forecast.new_machines:
            run.order = order
            run.fleet.facts |= {machine.id: _blank(machine) for machine in forecast.new_machines}
            await run.look_again([])
        return run.plan()


def _blank(machine: Machine) -> Facts:
    """What a machine says about itself after its first boot."""
    node_ip = (machine.node_ip or SOME_ADDRESS).partition(",")[0]
    return Facts(
        {"architecture": "x86_64", "boot_id": machine.id, "dialled": node_ip, "interfaces": f"2: eth0 inet {node_ip}"}
    )
