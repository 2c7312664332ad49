"""One cluster through its life: it grows, shrinks, is swapped out and restored. The tests build on each other."""

import pytest

from tests.lab.project import Project
from tests.lab.scenarios.own_cluster import OwnCluster, nodes_that, steps
from tests.lab.scenarios.workloads import ready_pods, remove_app, run_app
from tests.lab.wait import wait_until


@pytest.fixture(scope="module")
def cluster(module_lab):
    cluster = OwnCluster(module_lab, 1, k3s_version="1.36.3+k3s1", system_upgrade_trigger="first")
    cluster.first_deploy = cluster.deploy()
    cluster.kubectl("create", "secret", "generic", "precious", "--from-literal=a=b")
    cluster.identity = identity(cluster)
    return cluster


def identity(cluster):
    return cluster.ca(), cluster.get("secret", "precious")["metadata"]["uid"]


def assert_intact(cluster):
    """The same cluster with the same data, on exactly the servers that are listed."""
    servers = {f"server-{name}" for name in cluster.server_entries}
    assert identity(cluster) == cluster.identity
    assert cluster.members().keys() == servers
    assert {name for name in cluster.nodes() if name.startswith("server-")} == servers


def membership_changes(result):
    return [(name, step.split()[0]) for name, step in steps(result) if "join" in step or "etcd" in step]


def test_k17_the_first_deploy_upgrades_no_system(cluster):
    assert nodes_that(cluster.first_deploy, "reboot") == []
    assert nodes_that(cluster.first_deploy, "start a new cluster") == ["server-s1"]


def test_k21_a_lone_server_is_upgraded_and_rebooted_after_a_snapshot_without_a_drain(cluster):
    boot = cluster["s1"].read("/proc/sys/kernel/random/boot_id")
    cluster.k3s.update({"k3s_version": "1.36.4+k3s1", "system_upgrade_trigger": "second"})
    result = cluster.deploy()
    assert result.says("the API is down while a server restarts")
    assert nodes_that(result, "drain") == []
    assert len(cluster.snapshots()) == 1
    assert cluster.versions() == {"v1.36.4+k3s1"}
    assert cluster["s1"].read("/proc/sys/kernel/random/boot_id") != boot
    assert_intact(cluster)


def test_k15_a_machine_of_another_cluster_is_refused(cluster):
    with cluster.draft():
        cluster.set_servers("stranger")
        other = Project(cluster.lab, {"name": "other", "k3s": cluster.k3s})
        other.config["k3s"]["api_server"] = {"virtual_ip": "10.77.0.251", "virtual_router_id": 52}
        other.deploy()
    with cluster.draft():
        cluster.set_servers("s1", "stranger")
        cluster.refuses("belong to different clusters", "server-stranger")
    # Nor does a new state take it into a cluster that has yet to be made.
    with cluster.draft():
        cluster.set_servers("s2", "stranger")
        cluster.refuses("another Terraform state", project=Project(cluster.lab, cluster.project.config))
    # Once it is taken out again, a deploy goes through and leaves it alone.
    before = cluster.fingerprints()
    cluster.deploy()
    assert cluster.fingerprints() == before
    assert cluster.project.get("nodes")["items"][0]["metadata"]["name"] == "server-s1"
    cluster["stranger"].remove()


def test_k6_one_server_grows_to_three_and_five(cluster):
    cluster.set_servers("s1", "s2", "s3")
    result = cluster.deploy()
    assert membership_changes(result) == [("cluster", "take"), ("server-s2", "join"), ("server-s3", "join")]
    assert_intact(cluster)
    cluster.set_servers("s1", "s2", "s3", "s4", "s5")
    cluster.deploy()
    assert_intact(cluster)


def test_k6_k7_five_servers_shrink_to_three_though_one_is_dead(cluster):
    cluster["s5"].remove()
    cluster.lab.expire_arp_cache()
    cluster.set_servers("s1", "s2", "s3")
    result = cluster.deploy()
    assert [name for name, _ in membership_changes(result)] == ["cluster", "server-s5", "server-s4"]
    assert_intact(cluster)
    assert not cluster["s4"].exists("/var/lib/rancher/k3s/server/token")
    assert cluster["s4"].run("pgrep -x 'etcd|keepalived|haproxy'", check=False).stdout == ""
    cluster["s4"].remove()


def test_k5_a_blank_first_server_never_starts_a_second_cluster(cluster):
    old = cluster.members()["server-s1"], cluster.nodes()["server-s1"]["metadata"]["uid"]
    cluster["s1"].wipe(keep_host_key=True)
    for name in ("s2", "s3"):
        cluster[name].run("systemctl stop ssh")
    cluster.refuses("server-s2, server-s3 cannot be reached", "Not starting a new one")
    for name in ("s2", "s3"):
        cluster[name].run("systemctl start ssh")
    cluster.deploy()
    assert_intact(cluster)
    assert cluster.members()["server-s1"] != old[0]
    assert cluster.nodes()["server-s1"]["metadata"]["uid"] != old[1]


def test_k6_all_three_servers_are_swapped_for_new_ones(cluster):
    cluster.set_servers("n1", "n2", "n3")
    cluster.set_agents("a1", "a2", "a3")
    changes = [name for name, _ in membership_changes(cluster.deploy()) if name.startswith("server-")]
    assert changes == ["server-n1", "server-n2", "server-n3", "server-s1", "server-s2", "server-s3"]
    assert_intact(cluster)
    for name in ("s1", "s2", "s3"):
        cluster[name].remove()


def test_k6_three_servers_shrink_to_one(cluster):
    cluster.set_servers("n3")
    cluster.deploy()
    assert_intact(cluster)
    assert cluster.project.kubectl("get", "--raw", "/readyz").stdout == "ok"


def test_k9_a_drain_that_a_budget_blocks_fails_and_names_the_pod(cluster):
    run_app(cluster, "stubborn", replicas=1, min_available=1, nodeSelector={"kubernetes.io/hostname": "agent-work-a1"})
    (pod,) = ready_pods(cluster.get("pods"))
    cluster.k3s["drain_options"] = {"eviction_timeout": "2s"}
    cluster.set_agents("a2", "a3")
    cluster.refuses("agent-work-a1 could not be drained", pod["metadata"]["name"])
    assert cluster.cordoned() == set()
    assert ready_pods(cluster.get("pods"))


def test_k8_k9_agents_leave_alive_or_dead_and_other_peoples_nodes_stay(cluster):
    cluster.apply({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "not-ours"}})
    cluster["a2"].remove()
    cluster.lab.expire_arp_cache()
    wait_until(lambda: "agent-work-a2" not in cluster.ready_nodes(), "a2 to turn NotReady", 60)
    cluster.k3s["drain_options"]["deletion_fallback"] = True
    cluster.set_agents("a3")
    result = cluster.deploy()
    assert nodes_that(result, "drain") == nodes_that(result, "deleting them") == ["agent-work-a1"]
    assert cluster.nodes().keys() == {"server-n3", "agent-work-a3", "not-ours"}
    assert cluster["a1"].run("pgrep 'kubelet|containerd'", check=False).stdout == ""
    remove_app(cluster, "stubborn")


def test_a_machine_that_missed_a_deploy_catches_up_when_it_is_back(cluster):
    cluster["a3"].run("systemctl stop ssh")
    cluster.k3s["files"] = {"late": "news"}
    assert cluster.deploy().says("agent-work-a3 cannot be reached. It is skipped")
    cluster["a3"].run("systemctl start ssh")
    assert nodes_that(cluster.deploy(), "restart k3s") == ["agent-work-a3"]
    assert cluster["a3"].read("/etc/rancher/k3s/files/late") == "news"


def test_k14_a_backup_restores_the_cluster_onto_new_machines(cluster):
    backup = cluster.lab.dir / "backup.tar"
    cluster.project.cli("backup", backup)
    assert backup.stat().st_mode & 0o777 == 0o600
    running = cluster.project.cli("restore", backup, "--auto-approve", check=False)
    assert running.returncode and running.says("--over-running")

    cluster["n3"].remove()
    cluster.lab.expire_arp_cache()
    cluster.set_servers("r1", "r2", "r3")
    cluster.refuses("there was a cluster", "cdktf-k3s restore")
    cluster.project.cli("restore", backup, "--auto-approve")
    assert_intact(cluster)
    assert cluster.ready_nodes() == {"server-r1", "server-r2", "server-r3", "agent-work-a3"}
    assert cluster.project.plan().empty


def test_k18_destroy_stops_services_and_containers_if_asked(cluster):
    run_app(cluster, "web", replicas=2)
    starts = cluster.starts()
    cluster.k3s["reset_on_destroy"] = True
    cluster.deploy()
    cluster.k3s["ssh_timeout"] = "21s"
    cluster.deploy()
    assert cluster.restarted_since(starts) == set()
    cluster.project.destroy()
    for host in cluster.hosts:
        assert host.run("pgrep 'etcd|kube|containerd|httpd|keepalived|haproxy'", check=False).stdout == ""

    # The data stays, so a new state can take the cluster up again.
    cluster.deploy()
    assert_intact(cluster)
    assert len(cluster.ready_nodes()) == 4
