"""The step that Terraform runs, from the first look at the machines to the kubeconfig."""

from __future__ import annotations

import os
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cdktf_k3s.runtime import layout
from cdktf_k3s.runtime.cluster.actions import Actions
from cdktf_k3s.runtime.cluster.endpoint import write_kubeconfig
from cdktf_k3s.runtime.cluster.executor import Executor
from cdktf_k3s.runtime.cluster.facts import NEVER_FINISHED, UNFINISHED
from cdktf_k3s.runtime.cluster.order import Order
from cdktf_k3s.runtime.cluster.restore import restore
from cdktf_k3s.runtime.cluster.run import Run, start_run
from cdktf_k3s.runtime.cluster.unit_files import host_port
from cdktf_k3s.runtime.progress import report
from cdktf_k3s.runtime.waiting import together
from cdktf_k3s.spec.handover import API_PORT, RESTORE_VARIABLE


async def converge(document: Mapping[str, Any]) -> None:
    order = Order.read(document)
    async with start_run(order, lock=True) as run:
        actions = Actions(run)
        if backup := os.environ.get(RESTORE_VARIABLE):
            await restore(run, actions, Path(backup))
        plan = run.plan()
        present = [machine for machine in order.machines.values() if machine.id in run.fleet.sessions]
        await together(order.platform.prepare(machine, run.fleet.sessions[machine.id]) for machine in present)
        if plan.waves:
            await _stamp(run, [each.id for each in run.fleet.serving()], UNFINISHED, but_not_over=NEVER_FINISHED)
        await Executor(run, actions.perform).finish()

        await together(
            [
                actions.await_newcomers(),
                *(_tidy(run, machine.id) for machine in present),
                _await_virtual_ip(run),
            ]
        )
        # A machine that was skipped comes back with a stamp unlike the others', which the probe takes for drift.
        stamp = secrets.token_hex(8) if len(present) < len(order.machines) else ""
        await _stamp(run, [each.id for each in present], stamp)
        server = await write_kubeconfig(document["kubeconfig"], run.fleet)
        await order.platform.release(list(order.machines.values()), order.former)
        machines_run = "1 machine runs" if len(present) == 1 else f"{len(present)} machines run"
        report("cluster", f"{machines_run} k3s {run.seen.version}; the API is at {server}")
        report("cluster", f"export KUBECONFIG={Path(document['kubeconfig']).resolve()}")


async def _tidy(run: Run, machine_id: str) -> None:
    version = str(run.seen.version)
    kept = all(f"/{version}/" in path for path in run.fleet.facts[machine_id].release_files)
    if run.order.spec.cleanup and not kept:
        await run.fleet.sessions[machine_id].script("remove_old_releases", version)


async def _stamp(run: Run, machine_ids: list[str], stamp: str, but_not_over: str | None = None) -> None:
    outdated = [each for each in machine_ids if run.fleet.facts[each]["stamp"] not in (stamp, but_not_over)]
    sessions = [run.fleet.sessions[each] for each in outdated]
    await together(session.script("write_note", layout.STAMP, stdin=stamp.encode()) for session in sessions)


async def _await_virtual_ip(run: Run) -> None:
    if virtual_ip := run.order.roster.virtual_ip:
        await run.fleet.api().session.script("await_virtual_ip", host_port(virtual_ip, API_PORT))
