"""Brings a backup up on one server. The usual steps then join the other machines to it."""

from __future__ import annotations

import mmap
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from cdktf_k3s.runtime import layout
from cdktf_k3s.runtime.cluster import guards, node_objects
from cdktf_k3s.runtime.cluster.actions import Actions, delete_node, forget_node_password
from cdktf_k3s.runtime.cluster.assessment import Origin
from cdktf_k3s.runtime.cluster.backup import Backup, open_backup
from cdktf_k3s.runtime.cluster.facts import RESTORING, bootstrap_key
from cdktf_k3s.runtime.cluster.k3s_settings import fixed_flags, k3s_flags
from cdktf_k3s.runtime.cluster.releases import binary_of
from cdktf_k3s.runtime.cluster.run import Run
from cdktf_k3s.runtime.cluster.situation import Situation
from cdktf_k3s.runtime.cluster.steps import Prepare
from cdktf_k3s.runtime.cluster.tokens import Tokens, configured_tokens
from cdktf_k3s.runtime.errors import Refusal
from cdktf_k3s.runtime.layout import Group
from cdktf_k3s.runtime.progress import busy, doing, report
from cdktf_k3s.runtime.ssh import CommandFailed
from cdktf_k3s.runtime.waiting import together
from cdktf_k3s.spec.handover import RESTORE_OVER_RUNNING_VARIABLE
from cdktf_k3s.spec.machine import Machine


async def restore(run: Run, actions: Actions, path: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        backup = open_backup(path, Path(scratch))
        run.origin = _origin(run, backup)
        await run.look_again([])
        situation = run.seen.situation(set(), snapshot_taken=True)
        first = run.order.machines[situation.founding_order[0].name]
        if reasons := list(_objections(run, situation, backup, first)):
            raise Refusal("\n".join(reasons))

        with busy("cluster", str(Prepare(""))):
            await together(actions.perform(Prepare(host.name)) for host in situation.wanted if host.unprepared)
        # Sent first: it takes long, and may fail.
        session = run.fleet.sessions[first.id]
        snapshot = f"{layout.RECORDS}/restoring"
        with busy(first.node_name, f"receive {path.name}"):
            await session.script("write_note", snapshot, stdin=backup.snapshot, timeout=3600)

    # All get the stamp, so that a restore that fails is not followed by a new, empty cluster.
    marked = [host for host in situation.hosts if host.installed or host.wanted]
    for host in marked:
        if host.installed:
            report(host.name, "stop k3s, and set its data aside")
    await together(actions.clear(run.fleet.sessions[host.id].login, "keep-datastore", RESTORING) for host in marked)
    await run.look_again(host.name for host in marked)

    with doing(first.node_name, f"restore {path.name}"):
        await actions.send(first, "write_files", groups=(Group.K3S, Group.LIVE), founding=True)
        try:
            await session.script("restore", binary_of(run.seen.version), snapshot, timeout=3600)
        except CommandFailed as error:
            await actions.clear(first, "keep-datastore", RESTORING)
            raise CommandFailed(f"{error}\nWhat the servers had is kept in {layout.RECORDS}/set-aside.") from None
        await actions.start(first, founding=True)
    await run.fleet.observe(first)

    # The snapshot's Nodes describe machines that are gone, however Ready they look.
    api = run.fleet.api()
    await forget_node_password(api, first.node_name)
    stale = [name for name, node in (await api.view()).nodes.items() if node_objects.is_managed(node)]
    await together(delete_node(api, name) for name in stale if name != first.node_name)
    await actions.await_node(first, ready=False)
    run.origin, run.snapshot_taken = None, True
    await run.look_again([])


def _origin(run: Run, backup: Backup) -> Origin:
    """For a bare snapshot, what it does not say comes from the settings or from a server that is left."""
    left = [facts for login in run.fleet.roster.servers if (facts := run.fleet.facts.get(login.id)) and facts["token"]]
    candidates = [backup.tokens, configured_tokens(run.order.spec), *map(Tokens.on, left)]
    with backup.snapshot.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        tokens = next((each for each in candidates if each and content.find(bootstrap_key(each.server)) >= 0), None)
    return Origin(backup.version or max(filter(None, (facts.version for facts in left)), default=None), tokens)


def _objections(run: Run, situation: Situation, backup: Backup, first: Machine) -> Iterator[str]:
    spec = run.order.spec
    yield from guards.unusable_machines(situation)
    yield from guards.mixed_clusters(situation)
    if missing := [host for host in situation.wanted if not host.reachable]:
        yield f"{guards.names(missing)} cannot be reached. Replace it, or take it out of the configuration."
    if situation.cluster and os.environ.get(RESTORE_OVER_RUNNING_VARIABLE) != "1":
        yield "The cluster is running; a restore would undo all changes since the backup. Add --over-running for that."
    strangers = [
        host for host in situation.hosts if host.installed and not host.ours and host.cluster != backup.cluster
    ]
    if strangers:
        yield f"{guards.names(strangers)} belongs to another cluster. Reinstall its system, or use other machines."
    if run.origin and run.origin.tokens is None:
        yield (
            "No token that we have opens this snapshot. Set `tokens` as they were when it was taken. A server keeps "
            f"its own in {layout.TOKEN}, and earlier ones in {layout.RECORDS}/retired-tokens and set-aside."
        )
    if run.origin and run.origin.version is None and spec.k3s_version is None:
        yield "Set k3s_version as it was when this snapshot was taken."
    if run.order.platform.deletes_machines:
        given_up = situation.may_discard_volumes_of
        doomed = [host for host in situation.hosts if not host.wanted and host.installed and host.name not in given_up]
        if doomed:
            yield (
                f"{guards.names(doomed)} would be deleted with any local volumes, undrained. Restore first and make "
                f"that edit afterwards, or name them in {guards.DISCARD_VOLUMES_OF}."
            )
    wanted = situation.version
    if backup.version and (wanted.major, wanted.minor) != (backup.version.major, backup.version.minor):
        yield f"The backup is from k3s {backup.version}. Set k3s_version to that, restore, and upgrade afterwards."
    now = fixed_flags(k3s_flags(spec, first))
    for flag, value in (backup.fixed_flags or {}).items():
        if now.get(flag, value) != value:
            yield f"The backup's cluster has {flag} set to {value}, not {now[flag]}. Set it as it was."
