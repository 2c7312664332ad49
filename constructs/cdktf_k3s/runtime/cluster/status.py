"""How a cluster is doing. Changes nothing."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from cdktf_k3s.runtime import state
from cdktf_k3s.runtime.cluster import node_objects
from cdktf_k3s.runtime.cluster.deployed import Deployed
from cdktf_k3s.runtime.cluster.drift import drift
from cdktf_k3s.runtime.cluster.fleet import Fleet
from cdktf_k3s.runtime.cluster.view import Api, Object, View
from cdktf_k3s.runtime.errors import DeployError
from cdktf_k3s.runtime.waiting import together
from cdktf_k3s.spec.machine import Login


@dataclass(frozen=True)
class NodeStatus:
    """None stands for what could not be seen, or does not apply."""

    name: str
    role: str
    address: str
    reachable: bool
    ready: bool | None
    cordoned: bool | None
    etcd: str | None
    version: str | None
    certificates_expire: str | None


@dataclass(frozen=True)
class EtcdStatus:
    voters: int
    healthy: int
    can_lose: int


@dataclass(frozen=True)
class AddonStatus:
    name: str
    namespace: str
    pods_ready: int
    pods_wanted: int
    problems: list[str]


@dataclass(frozen=True)
class Status:
    healthy: bool
    nodes: list[NodeStatus]
    etcd: EtcdStatus | None
    addons: list[AddonStatus]
    problems: list[str]
    drift: list[str]
    """What a deploy would repair."""


async def status(cluster: Deployed) -> Status:
    view, addons, problems = None, [], []
    async with cluster.fleet() as fleet:
        await fleet.survey(fleet.roster.logins)
        try:
            if view := await fleet.view():
                entries = state.recall(f"{cluster.path}/addons/memory").get("entries", {})
                addons = await together(_addon(fleet.api(), name, entry) for name, entry in entries.items())
            else:
                problems.append("cluster: no server is serving the Kubernetes API")
        except DeployError as error:
            problems.append(str(error))
    nodes = [_node(login, fleet, view) for login in fleet.roster.logins]
    problems += map(str, fleet.failures.values())
    problems += [f"{node.name}: its Node is not Ready" for node in nodes if node.ready is False]
    problems += [f"{addon.name}: {problem}" for addon in addons for problem in addon.problems]
    if len(versions := {node.version for node in nodes if node.version}) > 1:
        problems.append(f"cluster: the nodes run different versions ({', '.join(sorted(versions))})")
    etcd = None
    if view:
        well = {facts["member_name"] for facts in fleet.facts.values() if facts.etcd_healthy}
        voters = [member["name"] for member in view.members if not member.get("isLearner")]
        healthy = len(well.intersection(voters))
        etcd = EtcdStatus(len(voters), healthy, max(0, healthy - len(voters) // 2 - 1))
        problems += [f"etcd: the member {name} is not known to be healthy" for name in voters if name not in well]
    drifted = [line for name, finding in drift(fleet, view) if (line := f"{name}: {finding}") not in problems]
    return Status(not (problems or drifted), nodes, etcd, addons, list(dict.fromkeys(problems)), drifted)


def _node(login: Login, fleet: Fleet, view: View | None) -> NodeStatus:
    facts, node = fleet.facts.get(login.id), view.nodes.get(login.node_name) if view else None
    etcd = None
    if facts and facts["has_etcd_data"]:
        seen = facts.etcd_status
        leads = "leader" in seen and seen["leader"] == seen["header"]["member_id"]
        part = "learner" if seen.get("isLearner") else "leader" if leads else "follower"
        etcd = part if facts.etcd_healthy or part == "learner" else "unhealthy"
    expiry = facts.certificates_expire if facts else None
    return NodeStatus(
        name=login.node_name,
        role=login.role,
        address=login.address,
        reachable=facts is not None,
        ready=node_objects.is_ready(node) if node else None,
        cordoned=bool(node["spec"].get("unschedulable")) if node else None,
        etcd=etcd,
        version=str(facts.version) if facts and facts.version else None,
        certificates_expire=expiry.date().isoformat() if expiry else None,
    )


async def _addon(api: Api, name: str, entry: Mapping[str, str]) -> AddonStatus:
    """An entry of the add-ons' registry: one Helm release, or all that runs in a namespace."""
    namespace, release = entry["namespace"], entry.get("release")

    async def listed(group: str, kind: str) -> list[Object]:
        found = await api.get(f"/{group}/namespaces/{namespace}/{kind}")
        return list(found["items"]) if found else []

    workloads = [
        workload
        for kind in ("deployments", "daemonsets")
        for workload in await listed("apis/apps/v1", kind)
        if release in (None, workload["metadata"].get("annotations", {}).get("meta.helm.sh/release-name"))
    ]
    counts = dict(_pod_counts(workloads))
    problems = [
        f"{each} has {ready} of {wanted} pods ready" for each, (ready, wanted) in counts.items() if ready < wanted
    ]
    if release and not await listed("api/v1", f"secrets?labelSelector=owner=helm,status=deployed,name={release}"):
        problems.append("it is not deployed")
    elif not release and not workloads:
        problems.append("nothing of it is running")
    ready, wanted = (sum(pair[side] for pair in counts.values()) for side in (0, 1))
    return AddonStatus(name, namespace, ready, wanted, problems)


def _pod_counts(workloads: list[Object]) -> Iterator[tuple[str, tuple[int, int]]]:
    for workload in workloads:
        name, seen = workload["metadata"]["name"], workload["status"]
        if "replicas" in workload["spec"]:
            yield name, (seen.get("readyReplicas", 0), workload["spec"]["replicas"])
        else:
            yield name, (seen["numberReady"], seen["desiredNumberScheduled"])
