"""Carries out steps."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import assert_never

from cdktf_k3s.runtime import layout
from cdktf_k3s.runtime.cluster import node_objects, steps
from cdktf_k3s.runtime.cluster.assessment import trigger_note
from cdktf_k3s.runtime.cluster.blueprint import File, Files, bundle, token_files
from cdktf_k3s.runtime.cluster.draining import drain
from cdktf_k3s.runtime.cluster.facts import NEVER_FINISHED, parse_fields
from cdktf_k3s.runtime.cluster.pacing import is_download
from cdktf_k3s.runtime.cluster.run import Run
from cdktf_k3s.runtime.cluster.tokens import password
from cdktf_k3s.runtime.cluster.view import Api, Object
from cdktf_k3s.runtime.errors import DeployError
from cdktf_k3s.runtime.layout import Group
from cdktf_k3s.runtime.progress import busy, notice
from cdktf_k3s.runtime.ssh import CommandFailed, Session, Unreachable
from cdktf_k3s.runtime.waiting import attempts, together
from cdktf_k3s.spec.durations import duration_seconds
from cdktf_k3s.spec.machine import Login, Machine

SNAPSHOTS_BEFORE_CHANGES = "before-change"
_SNAPSHOTS_KEPT = 10
_REBOOT_SECONDS = 1800


class Actions:
    def __init__(self, run: Run) -> None:
        self._run, self._fleet, self._spec = run, run.fleet, run.order.spec
        self._port = str(run.order.roster.api_port)
        self._start_seconds = max(1, int(duration_seconds(self._spec.start_timeout)))
        # A start, a second one on the last good files, and the wait for an earlier run.
        self._script_timeout = 2 * self._start_seconds + 1000
        self._newcomers: list[Machine] = []

    async def perform(self, step: steps.Step) -> None:
        run, machines = self._run, self._run.order.machines
        match step:
            case steps.Prepare(name):
                machine = machines[name]
                facts = self._fleet.facts[machine.id]
                await run.releases.prepare(self._session(machine), machine, facts, run.seen.version)
            case steps.Found(name):
                await self._found(machines[name])
            case steps.Revive():
                await self._revive(step)
            case steps.Snapshot():
                await take_snapshot(self._fleet.api(), SNAPSHOTS_BEFORE_CHANGES)
                run.snapshot_taken = True
            case steps.Join(name):
                await self._join(machines[name])
            case steps.RotateTokens():
                await self._rotate_tokens()
            case steps.Restart(name):
                await self._restart(machines[name], step)
            case steps.Sync(name):
                await self._sync(machines[name], balancer=run.seen.balancer_differs(machines[name]))
            case steps.Label(name):
                wanted = machines[name]
                await self._fleet.api().edit_node(
                    name, lambda node: node_objects.relabel(node, wanted.node_label, wanted.node_taint)
                )
            case steps.Uncordon(name):
                await self._fleet.api().edit_node(name, node_objects.uncordon)
            case steps.Remove():
                await self._remove(step)
            case _:
                assert_never(step)

    async def await_newcomers(self) -> None:
        late = [machine for machine in self._newcomers if not self._is_in_service(self._last_seen(machine.node_name))]
        await together(self.await_node(machine, ready=True) for machine in late)

    async def await_node(self, machine: Machine, *, ready: bool) -> Object | None:
        if machine.role == "server" and self._spec.server_nodes_config.disable_agent:
            return None
        api = self._api_near(machine)
        with busy(machine.node_name, "wait for its Node"):
            async for _ in attempts(self._start_seconds):
                node = await api.node(machine.node_name)
                if self._is_in_service(node) if ready else node:
                    return node
        raise DeployError(
            f"{machine.node_name}: its Node did not {'become Ready' if node else 'appear'} within start_timeout. "
            f"See `journalctl -u {layout.K3S_UNIT[machine.role]}` on it."
        )

    def _is_in_service(self, node: Object | None) -> bool:
        # Until the user's own pod network runs, no Node is Ready.
        own_network = self._spec.server_nodes_config.flannel_backend == "none"
        return node is not None and (own_network or node_objects.is_ready(node))

    def _last_seen(self, name: str) -> Object | None:
        view = self._run.seen.view
        return view.nodes.get(name) if view else None

    def _session(self, login: Login) -> Session:
        return self._fleet.sessions[login.id]

    def _api_near(self, machine: Machine) -> Api:
        """For a machine that has just started k3s."""
        return Api(self._session(machine), int(self._port)) if machine.role == "server" else self._fleet.api()

    async def send(
        self, machine: Machine, script: str, *arguments: str, groups: Iterable[Group], founding: bool = False
    ) -> None:
        """Runs a script on the files of these groups that differ, and on the paths of those that must go."""
        facts, wanted = self._fleet.facts[machine.id], self._run.seen.files(machine, founding=founding)
        changed: Files = {}
        stale: list[str] = []
        for group in groups:
            present = facts.files(group)
            changed |= {path: file for path, file in wanted[group].items() if present.get(path) != file.digest}
            stale += present.keys() - wanted[group].keys()
        if not (facts["system_upgrade_trigger"] and self._spec.system_upgrade_trigger):
            changed[layout.SYSTEM_UPGRADE_TRIGGER] = File(trigger_note(self._spec.system_upgrade_trigger).encode())
        session = self._session(machine)
        await session.script(script, *arguments, *stale, stdin=bundle(changed), timeout=self._script_timeout)

    def _start_arguments(self, login: Login) -> tuple[str, str, str]:
        return layout.K3S_UNIT[login.role], self._port, str(self._start_seconds)

    async def start(self, machine: Machine, *, founding: bool = False) -> None:
        arguments = self._start_arguments(machine)
        await self.send(machine, "start_k3s", *arguments, groups=(Group.K3S, Group.LIVE), founding=founding)

    async def clear(self, login: Login, *options: str) -> None:
        await self._session(login).script("forget_cluster", *options)
        await self._fleet.observe(login)

    async def _clear_leftovers(self, machine: Machine) -> None:
        if self._fleet.facts[machine.id].identity:
            await self.clear(machine, "keep-datastore")

    async def _found(self, machine: Machine) -> None:
        await self._clear_leftovers(machine)
        await self._session(machine).script("write_note", layout.STAMP, stdin=NEVER_FINISHED.encode())
        try:
            await self.start(machine, founding=True)
        except CommandFailed:
            await self.clear(machine)  # it never served, so nothing is lost, and the next try starts clean
            raise
        self._run.snapshot_taken = True  # an empty cluster has nothing to save
        await self._fleet.observe(machine)
        await together([self._sync(machine, balancer=True), self.await_node(machine, ready=False)])
        self._newcomers.append(machine)

    async def _join(self, machine: Machine) -> None:
        api = self._fleet.api()
        await self._clear_leftovers(machine)
        await forget_node_password(api, machine.node_name)
        try:
            await self.start(machine)
        except CommandFailed:
            with suppress(DeployError):
                await self._undo_join(machine, api)
            raise
        await together([self._balance(machine), self.await_node(machine, ready=False)])
        self._newcomers.append(machine)

    async def _undo_join(self, machine: Machine, api: Api) -> None:
        """A half-joined server may count towards the quorum, so it is stopped only once it has left etcd."""
        facts = await self._fleet.observe(machine)
        if machine.role == "server":
            for member in await api.members():
                if member.get("name", "") in ("", facts["member_name"]):
                    await api.remove_member(member["ID"])
        await self.clear(machine)

    async def _revive(self, step: steps.Revive) -> None:
        session = self._fleet.sessions[step.host]
        try:
            if step.rewrite:
                await self.start(self._run.order.machines[step.name])
            else:
                arguments = self._start_arguments(session.login)
                tokens = bundle(token_files(self._run.seen.tokens or self._run.seen.wanted_tokens, "server"))
                await session.script("start_k3s", *arguments, stdin=tokens, timeout=self._script_timeout)
        except CommandFailed as error:
            if not self._run.order.wants(session.login):
                return  # it may have left etcd already
            hint = "If most of the servers have lost their data, run `cdktf-k3s restore BACKUP`."
            raise DeployError(f"{error}\n{hint}") from None

    async def _sync(self, machine: Machine, *, balancer: bool) -> None:
        await self.send(machine, "write_files", groups=[Group.LIVE])
        if balancer:
            await self._balance(machine)

    async def _balance(self, machine: Machine) -> None:
        if machine.role != "server" or not self._run.order.roster.virtual_ip:
            return
        if self._fleet.facts[machine.id].has("podman"):
            # Before the old container stops: the image may not exist.
            await self._session(machine).script("pull_image", self._run.blueprint.haproxy_image)
        await self.send(machine, "start_balancer", groups=(Group.HAPROXY, Group.KEEPALIVED))

    async def _rotate_tokens(self) -> None:
        fleet, old, new = self._fleet, self._run.seen.tokens, self._run.seen.wanted_tokens
        if old and old.server != new.server:
            serving = fleet.serving()
            lead = min(serving, key=lambda login: password(fleet.facts[login.id]["token_in_force"]) != old.server)
            await self._session(lead).script("rotate_tokens", self._port, stdin=f"{new.server}\n".encode())
        # At once and everywhere: from now on, a server that restarts with the old token does not come back.
        servers = [each for each in fleet.roster.servers if each.id in fleet.facts and fleet.facts[each.id]["token"]]
        files = bundle(token_files(new, "server"))
        await together(self._session(server).script("write_files", stdin=files) for server in servers)

    async def _restart(self, machine: Machine, step: steps.Restart) -> None:
        name, node = machine.node_name, None
        if step.drain:
            await self._drain(name, machine.id)
        try:
            if step.drain and machine.role == "server" and not await self._is_still_next(step):
                return
            await self._hand_over_leadership(machine.id)
            if step.reasons:
                await self.start(machine)
            if step.upgrade_system:
                await self._session(machine).script("upgrade_system", timeout=3600)
            if step.upgrade_system or step.resize:
                with busy(name, "wait for it to boot"):
                    await self._power_cycle(machine, resize=step.resize)
            if step.upgrade_system:
                note = trigger_note(self._spec.system_upgrade_trigger).encode()
                await self._session(machine).script("write_note", layout.SYSTEM_UPGRADE_TRIGGER, stdin=note)
            node = await self.await_node(machine, ready=True)
        finally:
            with suppress(DeployError):  # the next run would find the cordon, and the first error says more
                await self._fleet.api(avoiding=name).edit_node(name, node_objects.uncordon, last_seen=node)

    async def _is_still_next(self, step: steps.Step) -> bool:
        """A drain takes long enough for another server to fail."""
        await self._run.look_again([])
        changes = (wave for wave in self._run.plan().waves if not is_download(wave[0]))
        return step in next(changes, ())

    async def _power_cycle(self, machine: Machine, *, resize: bool) -> None:
        run, boot_id = self._run, self._fleet.facts[machine.id]["boot_id"]
        if run.lock:
            run.lock.forget(machine.id)
        if not resize:
            with suppress(Unreachable):
                await self._session(machine).run("systemctl", "reboot")
            await self._await_boot(machine, after=boot_id)
            return
        try:
            await run.order.platform.resize(machine)
            run.to_resize.discard(machine.id)
        finally:
            await self._await_boot(machine, after=None)

    async def _await_boot(self, machine: Machine, after: str | None) -> None:
        async for _ in attempts(_REBOOT_SECONDS):
            # While it shuts down or boots, a machine may refuse a login in any number of ways.
            with suppress(Unreachable, CommandFailed):
                await self._fleet.connect(machine)
                if (await self._session(machine).run("cat", "/proc/sys/kernel/random/boot_id")).strip() != after:
                    break
        else:
            raise DeployError(f"{machine.node_name} did not come back from its reboot. Look at its console.")
        if self._run.lock and machine.role == "server":
            await self._run.lock.take(self._session(machine))
        await self._session(machine).script(
            "await_k3s", *self._start_arguments(machine), timeout=self._start_seconds + 60
        )

    async def _drain(self, name: str, host: str | None) -> None:
        facts, session = self._fleet.facts.get(host or ""), self._fleet.sessions.get(host or "")
        kubelet_runs = bool(facts and session and facts.k3s_active(session.login.role))
        api = self._fleet.api(avoiding=name)
        await api.edit_node(name, node_objects.cordon, last_seen=self._last_seen(name))
        await drain(api, name, self._spec.drain_options, kubelet_runs=kubelet_runs)

    async def _hand_over_leadership(self, host: str) -> None:
        """Spares the cluster an election, during which no write succeeds."""
        fleet = self._fleet
        heirs = [fleet.facts[login.id].etcd_status for login in fleet.serving() if login.id != host]
        if heirs and heirs[0] and fleet.facts[host].etcd_healthy:
            api = Api(fleet.sessions[host], int(self._port))
            with suppress(CommandFailed):  # only the leader accepts this
                await api.etcd("maintenance/transfer-leadership", {"targetID": heirs[0]["header"]["member_id"]})

    async def _remove(self, step: steps.Remove) -> None:
        fleet = self._fleet
        session = fleet.sessions[step.host] if step.host else None
        if step.drain:
            await self._drain(step.name, step.host)
            if step.member and not await self._is_still_next(step):
                return
        if step.member:
            if session:
                await self._hand_over_leadership(session.login.id)
                await session.script("begin_leaving")
            await fleet.api(avoiding=step.name).remove_member(step.member)
        if session:
            await self.clear(
                session.login, *([] if step.member or fleet.facts[session.login.id]["leaving"] else ["keep-datastore"])
            )
        elif step.name not in self._run.order.machines and not self._run.order.platform.deletes_machines:
            notice(f"{step.name} could not be cleared. If its machine still exists, reinstall it before it boots.")
        if step.node:
            await delete_node(fleet.api(avoiding=step.name), step.name)


async def take_snapshot(api: Api, name: str) -> str:
    """Returns its path on the server."""
    fields = parse_fields(await api.session.script("snapshot", str(api.port), name, str(_SNAPSHOTS_KEPT)))
    if "not_uploaded" in fields:
        notice(f"S3 refused the snapshot, so it is only on {api.session.login.node_name}. Check backups.s3.")
    return fields["path"]


async def forget_node_password(api: Api, name: str) -> None:
    """k3s refuses a name for which it remembers another machine's password."""
    await api.delete(f"/api/v1/namespaces/kube-system/secrets/{name}.node-password.k3s")


async def delete_node(api: Api, name: str) -> None:
    await api.delete(f"/api/v1/nodes/{name}")
    async for _ in attempts(120):
        if await api.node(name) is None:
            return
    raise DeployError(f"The Node {name} is still there after its deletion. Look at its finalizers.")
