"""Situations in which nothing may be changed. Each guard yields its reasons, with the way forward."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from cdktf_k3s.runtime.cluster.membership import membership
from cdktf_k3s.runtime.cluster.situation import Host, Situation

START_OVER = "CDKTF_K3S_START_OVER"
DISCARD_VOLUMES_OF = "CDKTF_K3S_DISCARD_VOLUMES_OF"


def names(hosts: Iterable[Host]) -> str:
    return ", ".join(sorted({host.name for host in hosts}))


def unusable_machines(situation: Situation) -> Iterator[str]:
    for host in situation.wanted:
        yield from (f"{host.name}: {problem}" for problem in host.problems)


def unreachable_newcomers(situation: Situation) -> Iterator[str]:
    """A member that is down can catch up later. A machine that has yet to join cannot be done without."""
    cluster = situation.cluster
    present = {*cluster.nodes, *(each.name.rpartition("-")[0] for each in cluster.members)} if cluster else set()
    present -= {host.name for host in situation.hosts if not host.wanted}
    for host in situation.wanted:
        if cluster and not host.reachable and host.name not in present:
            yield f"{host.name} cannot be reached, and has not joined. Bring it up, or take it out of the settings."


def mixed_clusters(situation: Situation) -> Iterator[str]:
    installed = [host for host in situation.hosts if host.installed]
    if not any(host.role == "server" for host in installed):
        return
    by_ca: dict[str | None, list[Host]] = {}
    by_datastore: dict[str | None, list[Host]] = {}
    for host in installed:
        by_ca.setdefault(host.cluster, []).append(host)
        if host.healthy and host.datastore:
            by_datastore.setdefault(host.datastore, []).append(host)
    groups = max(by_ca, by_datastore, key=len)
    if len(groups) > 1:
        yield (
            f"The machines belong to different clusters: {' / '.join(sorted(map(names, groups.values())))}. "
            "Take the stranger out of the configuration, or reinstall its system."
        )


def someone_elses_cluster(situation: Situation) -> Iterator[str]:
    """A new state may take over a cluster only if it lists exactly that cluster's machines."""
    installed = [host for host in situation.servers if host.installed]
    if not installed or any(host.ours for host in installed):
        return
    exact = all(host.installed for host in situation.wanted)
    if exact and situation.cluster:
        exact = not membership(situation, situation.cluster).leaving
    if not exact:
        yield (
            f"{names(installed)} belongs to a cluster that another Terraform state made. If that state is yours, point "
            "`backend` at it. If it is lost, deploy once with exactly that cluster's machines, and change them after."
        )


def second_cluster(situation: Situation) -> Iterator[str]:
    if any(host.installed for host in situation.servers):
        return
    if missing := [host for host in situation.wanted if not host.reachable]:
        yield f"{names(missing)} cannot be reached, and may hold the cluster. Not starting a new one."
        return
    traces = [
        host
        for host in situation.hosts
        if host.installed or host.had_cluster or (host.role == "server" and not host.reachable)
    ]
    if traces and not situation.may_start_over:
        yield (
            f"Every server that can be reached is blank, but there was a cluster: {names(traces)} belonged to it. "
            f"Bring a server back, or run `cdktf-k3s restore BACKUP`. For an empty cluster, deploy with {START_OVER}=1."
        )


def version_skew(situation: Situation) -> Iterator[str]:
    wanted = situation.version
    running = [(host.version, host) for host in situation.hosts if host.installed and host.version]
    servers = [version for version, host in running if host.role == "server"]
    if not servers:
        return
    newest, newest_host = max(running, key=lambda pair: pair[0])
    oldest = min(servers)
    if wanted < newest:
        yield (
            f"k3s_version {wanted} would downgrade {newest_host.name} from {newest}. Set it to {newest} or later. "
            "The only way back is `cdktf-k3s restore`, with a backup from the old version."
        )
    elif (wanted.major, wanted.minor) > (oldest.major, oldest.minor + 1):
        yield (
            f"k3s_version {wanted} skips a minor version, coming from {oldest}. "
            f"Deploy the last release of {oldest.major}.{oldest.minor + 1} first."
        )


def server_left_behind(situation: Situation) -> Iterator[str]:
    missing = [host for host in situation.servers if host.wanted and not host.reachable]
    if not missing:
        return
    concerned = [host for host in situation.hosts if host.wanted or host.role == "server"]
    nodes = situation.cluster.nodes if situation.cluster else {}
    # All the others may have been upgraded since it went down.
    halfway = len({nodes[host.name].version for host in situation.servers if host.name in nodes}) > 1
    if halfway or any(host.version and host.version < situation.version for host in concerned):
        yield (
            f"Cannot upgrade to {situation.version} while {names(missing)} cannot be reached: it would be left behind. "
            "Bring it back, or take it out of the configuration."
        )


def token_rotation(situation: Situation) -> Iterator[str]:
    missing = [host for host in situation.servers if host.wanted and not host.reachable]
    if situation.tokens_differ and missing:
        yield f"Cannot rotate the tokens while {names(missing)} cannot be reached: it could not start again."


def other_peoples_nodes(situation: Situation) -> Iterator[str]:
    nodes = situation.cluster.nodes if situation.cluster else {}
    for host in situation.wanted:
        if host.reachable and not host.installed and host.name in nodes and not nodes[host.name].managed:
            yield f"{host.name}: a Node of that name exists and is not ours. Choose another name, or delete it."


def local_volumes(situation: Situation) -> Iterator[str]:
    if situation.cluster is None:
        return
    # A machine that is down still has its disk.
    doomed = {host.name for host in situation.hosts if not host.wanted and (host.installed or not host.reachable)}
    for removal in membership(situation, situation.cluster).leaving:
        claims = situation.cluster.nodes[removal.name].local_volumes if removal.node and removal.name in doomed else ()
        if claims and removal.name not in situation.may_discard_volumes_of:
            yield (
                f"{removal.name} would be deleted with the local volumes of {', '.join(claims)}. Move that data and "
                f"delete the claims, or give it up by deploying with {DISCARD_VOLUMES_OF}={removal.name}."
            )


GUARDS: list[Callable[[Situation], Iterator[str]]] = [
    unusable_machines,
    unreachable_newcomers,
    mixed_clusters,
    someone_elses_cluster,
    second_cluster,
    version_skew,
    server_left_behind,
    token_rotation,
    other_peoples_nodes,
    local_volumes,
]
