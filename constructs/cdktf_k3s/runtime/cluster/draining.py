"""Moves the pods off a node."""

from __future__ import annotations

from cdktf_k3s.runtime.cluster import node_objects
from cdktf_k3s.runtime.cluster.view import Api
from cdktf_k3s.runtime.errors import DeployError
from cdktf_k3s.runtime.progress import busy, report
from cdktf_k3s.runtime.ssh import CommandFailed
from cdktf_k3s.spec.control_plane import DrainOptions
from cdktf_k3s.spec.durations import duration_seconds

_A_WEEK = 7 * 86400


async def drain(api: Api, name: str, options: DrainOptions, *, kubelet_runs: bool) -> None:
    """Leaves a cordoned node empty, or takes our cordon off."""
    # Without a kubelet, nobody confirms that a pod has gone.
    flags = [] if kubelet_runs else ["--skip-wait-for-delete-timeout=10"]
    try:
        try:
            await _kubectl_drain(api, name, options.eviction_timeout, flags)
        except CommandFailed:
            if not options.deletion_fallback:
                raise
            report(name, f"pods are left after {options.eviction_timeout}; deleting them")
            await _kubectl_drain(api, name, options.deletion_timeout, [*flags, "--disable-eviction"])
    except CommandFailed as error:
        await api.edit_node(name, node_objects.uncordon)
        lines = "\n".join(list(dict.fromkeys(str(error).splitlines()))[-10:])
        raise DeployError(
            f"{name} could not be drained, and was left in service:\n{lines}\n"
            "Let those pods move (see their disruption budgets), or set drain_options.deletion_fallback."
        ) from None


async def _kubectl_drain(api: Api, name: str, timeout: str, flags: list[str]) -> None:
    flags = ["--ignore-daemonsets", "--delete-emptydir-data", "--force", f"--timeout={timeout}", *flags]
    # To kubectl, no time means no limit.
    with busy(name, "wait for its pods to leave"):
        await api.kubectl("drain", name, *flags, timeout=(duration_seconds(timeout) or _A_WEEK) + 120)
