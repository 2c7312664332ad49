"""Flux with no CNI and no kube-proxy: a real scheduler, kubelets and nginx, and stand-in controllers."""

import pytest

from cdktf_k3s.spec.flux import COMPONENTS
from tests.lab import addons
from tests.lab.scenarios.own_cluster import OwnCluster
from tests.lab.scenarios.workloads import ready_pods
from tests.lab.wait import wait_until

APPS = (*COMPONENTS[:4], "flux-proxy")
HERE = "--namespace=flux-system"


@pytest.fixture(scope="module")
def cluster(module_lab):
    flux = addons.publish(module_lab, host_network=True)["flux"]
    bare = {"flannel_backend": "none", "disable_kube_proxy": True}
    cluster = OwnCluster(module_lab, 3, server_nodes_config=bare, ssh_timeout="5s")
    cluster.server_entries["s2"]["config"]["node_taint"] = {"theirs": "yes:NoExecute"}
    cluster.project.config["flux"] = flux
    cluster.deploy()
    return cluster


def await_one_set_on_each(cluster, *names):
    def placed():
        pods = [pod for pod in ready_pods(cluster.get("pods", HERE)) if pod["spec"]["nodeName"] in nodes]
        return sorted((pod["spec"]["nodeName"], pod["metadata"]["labels"]["app"]) for pod in pods)

    nodes = set(cluster.nodes())
    wanted = sorted((f"server-{name}", app) for name in names for app in APPS)
    wait_until(lambda: placed() == wanted, f"Flux's pods on {names}", 90, 1)


def flag(cluster, controller, name):
    (container,) = cluster.get("deployment", controller, HERE)["spec"]["template"]["spec"]["containers"]
    return next(each.partition("=")[2] for each in container["args"] if each.startswith(f"--{name}="))


def elect(cluster, name):
    metadata = {"name": "stand-in-leader", "namespace": "flux-system"}
    lease = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "spec": {"holderIdentity": name}}
    cluster.apply({**lease, "metadata": metadata})


def fetch(host, address):
    return host.run(["curl", "-fsS", "-m", "10", address], check=False).stdout.strip()


def assert_artifacts_come_from(cluster, leader, *names):
    address = flag(cluster, "source-controller", "storage-adv-addr")
    wait_until(lambda: fetch(cluster[leader], address) == leader, f"{leader} to lead", 30, 0.5)
    for name in names:
        assert [fetch(cluster[name], address) for _ in range(3)] == [leader] * 3


def test_a10_one_set_runs_on_each_not_ready_server_and_reaches_the_api_and_the_others(cluster):
    await_one_set_on_each(cluster, "s1", "s2", "s3")
    assert cluster.ready_nodes() == set()
    logs = ("logs", HERE, "--selector=app.kubernetes.io/component", "--max-log-requests=12")
    wait_until(lambda: cluster.kubectl(*logs).count("the API answers at 127.0.0.1:8443") == 12, "the API", 30, 1)
    elect(cluster, "s1")
    assert_artifacts_come_from(cluster, "s1", "s1", "s2", "s3")
    assert fetch(cluster["s2"], flag(cluster, "kustomize-controller", "events-addr")) in ("s1", "s2", "s3")
    assert cluster.project.plan().empty


def test_a10_nothing_of_flux_listens_beyond_loopback_and_the_node_address(cluster):
    sockets = cluster["s1"].run("ss -Hltn 'sport >= 21000 and sport < 21100'").stdout.splitlines()
    addresses = [line.split()[3].rpartition(":")[0] for line in sockets]
    assert sorted(addresses) == [cluster["s1"].address] * 3 + ["127.0.0.1"] * 10


def test_a10_flux_outlives_the_leaders_server_and_follows_its_replacement(cluster):
    cluster["s1"].power_off()
    cluster.lab.expire_arp_cache()
    elect(cluster, "s3")
    assert_artifacts_come_from(cluster, "s3", "s2", "s3")
    events = flag(cluster, "kustomize-controller", "events-addr")
    assert {fetch(cluster["s2"], events) for _ in range(3)} <= {"s2", "s3"}

    cluster.set_servers("s2", "s3", "s4")
    elect(cluster, "s4")
    cluster.deploy()
    cluster.project.kubectl("rollout", "status", "daemonset/flux-proxy", HERE, "--timeout=50s")
    await_one_set_on_each(cluster, "s2", "s3", "s4")
    assert_artifacts_come_from(cluster, "s4", "s2", "s3", "s4")
