"""Runs in every plan, before any resource: recalls the state, looks for drift and writes the kubeconfig."""

from __future__ import annotations

import asyncio
import json
import os
import secrets
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from cdktf_k3s.runtime import state
from cdktf_k3s.runtime.ambient import refuse_overrides
from cdktf_k3s.runtime.cluster.drift import drift
from cdktf_k3s.runtime.cluster.endpoint import write_kubeconfig
from cdktf_k3s.runtime.cluster.fleet import Fleet, read_secrets
from cdktf_k3s.runtime.cluster.pins import with_trusted_keys
from cdktf_k3s.runtime.cluster.roster import Roster
from cdktf_k3s.runtime.cluster.view import View
from cdktf_k3s.runtime.errors import DeployError
from cdktf_k3s.runtime.secret_values import MissingSecret, digest, read_bytes
from cdktf_k3s.runtime.ssh import load_keys
from cdktf_k3s.spec.handover import RESTORE_VARIABLE
from cdktf_k3s.spec.secret import Secret


async def probe(document: Mapping[str, Any]) -> dict[str, str]:
    """Trouble with the machines is never an error here, or no edit could repair it and nothing could be destroyed."""
    refuse_overrides()
    memory, applied = state.recall(document["memory"]), state.recall(document["applied"])
    salt = memory.get("salt") or secrets.token_hex(16)
    digests, missing = _digests(salt, read_secrets(document["secrets"]), json.loads(memory.get("secrets", "{}")))
    # Today's keys, and the last deploy's that are tokens, since those have no value yet.
    async with Fleet.remembered({**memory, "keys": document["keys"]}) as fleet:
        if not memory:  # before anything is billed
            load_keys(fleet.keys)
            if missing:
                raise MissingSecret("\n".join(missing))
        await fleet.survey(fleet.roster.logins)
        view, _ = await asyncio.gather(_view_if_any(fleet), write_kubeconfig(document["kubeconfig"], fleet))
        findings = [f"{name}: {finding}" for name, finding in drift(fleet, view)]
    # Terraform repeats a warning once it has applied the plan.
    heading = ["Found while planning; applying the plan repairs it:"] if findings else []
    warnings = dict.fromkeys([*missing, *heading, *findings, *map(str, fleet.failures.values())])

    known, pending = _known_machines(fleet.roster, memory, applied)
    repair = findings or os.environ.get(RESTORE_VARIABLE)
    return {
        "salt": salt,
        "secrets": json.dumps(digests, sort_keys=True),
        "repair": secrets.token_hex(8) if repair else memory.get("repair", ""),
        "known": with_trusted_keys(known).dumps(),
        "pending": pending,
        "reachable": "true" if view else "false",
        "kubeconfig": document["kubeconfig"],
        "warning": "\n".join(warnings),
    }


async def _view_if_any(fleet: Fleet) -> View | None:
    with suppress(DeployError):
        return await fleet.view()
    return None


def _digests(salt: str, references: list[Secret], earlier: Mapping[str, str]) -> tuple[dict[str, str], list[str]]:
    """A secret that cannot be read counts as unchanged, so that a plan or a destroy works without it."""
    digests, missing = {}, []
    for secret in dict.fromkeys(references):
        name = f"{secret.source} {secret.reference}"
        try:
            digests[name] = digest(salt, [read_bytes(secret)])
        except MissingSecret as error:
            digests[name] = earlier.get(name, "")
            missing.append(str(error))
    return digests, missing


def _known_machines(attempted: Roster, memory: Mapping[str, Any], applied: Mapping[str, Any]) -> tuple[Roster, str]:
    """Every machine of the last finished run and of the failed ones since, and the note that keeps the latter."""
    finished, last_run = Roster.loads(applied.get("roster")), applied.get("run", "")
    pending = memory.get("pending", "")
    after, _, roster = pending.partition(" ")
    known = attempted.including(finished).including(Roster.loads(roster if after == last_run else None))
    # A note that no longer counts stays as it is, or the plan after a good run would not be empty.
    return known, pending if known.host_keys.keys() <= finished.host_keys.keys() else f"{last_run} {known.dumps()}"
