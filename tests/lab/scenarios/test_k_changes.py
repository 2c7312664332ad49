"""Edits and accidents on one cluster of three servers and two agents. Each test leaves it healthy for the next."""

import time

import pytest
import yaml

from tests.lab.keys import make_key
from tests.lab.lab import VIRTUAL_IP
from tests.lab.scenarios.own_cluster import OwnCluster, nodes_that, steps
from tests.lab.scenarios.workloads import ApiClient, no_write_lost, ready_pods, remove_app, repeating, run_app
from tests.lab.wait import wait_until

SERVERS = ["server-s1", "server-s2", "server-s3"]
AGENTS = ["agent-work-a1", "agent-work-a2"]
STALLED_DOWNLOAD = """#!/bin/bash
while [[ $* == */k3s/v* && -e $0 ]]; do sleep 0.2; done
exec /usr/bin/curl "$@"
"""


@pytest.fixture(scope="module")
def cluster(module_lab):
    cluster = OwnCluster(
        module_lab,
        3,
        2,
        env={"SERVER_TOKEN": "first-server-token", "AGENT_TOKEN": "first-agent-token"},
        k3s_version="1.35.1+k3s1",
        tokens={"server": {"env": "SERVER_TOKEN"}, "agent": {"env": "AGENT_TOKEN"}},
    )
    # The first install, too, may be killed.
    job = cluster.project.start_deploy()
    job.wait_for("[server-s2] join the cluster")
    job.kill()
    cluster.first_ca = cluster["s1"].read("/var/lib/rancher/k3s/server/tls/server-ca.crt")
    cluster.deploy()
    return cluster


def test_k10_a_killed_first_install_is_finished_by_the_next_deploy(cluster):
    assert cluster.ready_nodes() == {*SERVERS, *AGENTS}
    assert cluster.ca() == {cluster.first_ca}


def test_k2_k22_labels_taints_and_manifests_change_live(cluster):
    starts, config = cluster.starts(), cluster.agent_entries["a1"]["config"]
    cluster.kubectl("label", "node", AGENTS[0], "theirs=kept")
    cluster.kubectl("taint", "node", AGENTS[0], "theirs=kept:PreferNoSchedule")
    config["node_label"] = {"tier": "web", "node-role.kubernetes.io/worker": ""}
    config["node_taint"] = {"dedicated": "db:PreferNoSchedule"}
    cluster.k3s["manifests"] = {"live.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: live}}"}
    cluster.deploy()
    node = cluster.nodes()[AGENTS[0]]
    assert config["node_label"].items() <= node["metadata"]["labels"].items()
    assert {"key": "dedicated", "value": "db", "effect": "PreferNoSchedule"} in node["spec"]["taints"]
    wait_until(lambda: "live" in cluster.kubectl("get", "namespaces"), "the manifest to be applied")

    del config["node_label"]["tier"], config["node_taint"], cluster.k3s["manifests"]
    cluster.deploy()
    node = cluster.nodes()[AGENTS[0]]
    assert {"tier", "theirs"} & node["metadata"]["labels"].keys() == {"theirs"}
    assert [taint["key"] for taint in node["spec"]["taints"]] == ["theirs"]
    assert not cluster["s1"].exists("/var/lib/rancher/k3s/server/manifests/cdktf-k3s/live.yaml")
    assert cluster.restarted_since(starts) == set()


def test_k2_a_setting_restarts_only_the_nodes_it_touches(cluster):
    starts = cluster.starts()
    cluster.agent_entries["a1"]["config"]["extra_config"] = {"debug": True}
    result = cluster.deploy()
    assert cluster.restarted_since(starts) == {"a1"}
    assert nodes_that(result, "drain") == []
    assert yaml.safe_load(cluster["a1"].read("/etc/rancher/k3s/config.yaml"))["debug"] is True


def test_a_deploy_repairs_what_was_changed_by_hand(cluster):
    starts, config = cluster.starts(), cluster["a2"].read("/etc/rancher/k3s/config.yaml")
    cluster["a2"].write("/etc/rancher/k3s/config.yaml", "debug: true\n")
    cluster["s3"].run(["systemctl", "stop", "k3s-haproxy"])
    assert cluster.deploy().says("/etc/rancher/k3s/config.yaml was changed")
    assert cluster["a2"].read("/etc/rancher/k3s/config.yaml") == config
    assert cluster["s3"].run(["systemctl", "is-active", "k3s-haproxy", "k3s-keepalived"]).stdout == "active\nactive\n"
    assert cluster.restarted_since(starts) == {"a2"}


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ({"k3s_version": "1.35.0+k3s1"}, "would downgrade"),
        ({"k3s_version": "1.37.0+k3s1"}, "skips a minor version"),
        ({"server_nodes_config": {"cluster_cidr": "10.52.0.0/16"}}, "cluster-cidr must match on all servers"),
    ],
)
def test_k4_an_edit_that_would_break_the_cluster_is_refused(cluster, edit, cause):
    with cluster.draft():
        cluster.k3s.update(edit)
        cluster.refuses(cause)


def test_k4_a_version_left_to_its_default_does_not_move_the_cluster(cluster):
    starts = cluster.starts()
    del cluster.k3s["k3s_version"]
    cluster.deploy()
    assert cluster.versions() == {"v1.35.1+k3s1"}
    assert cluster.restarted_since(starts) == set()


def test_k15_a_release_with_a_bad_checksum_is_refused(cluster):
    binary = cluster.lab.releases.publish("1.35.9+k3s1") / "k3s"
    binary.write_bytes(binary.read_bytes() + b"tampered")
    with cluster.draft():
        cluster.k3s["k3s_version"] = "1.35.9+k3s1"
        cluster.refuses("the checksum of", "Check release_url")


def test_k15_a_wrong_key_or_no_sudo_is_named(cluster):
    with cluster.draft():
        make_key(cluster.lab.dir / "wrong")
        cluster.k3s["ssh_private_keys"][0]["data"] = {"file": str(cluster.lab.dir / "wrong")}
        cluster.refuses("server-s1", "accepts none of our SSH keys for user core")
    cluster["a1"].run("mv /etc/sudoers.d /etc/sudoers.away")
    try:
        cluster.refuses("agent-work-a1: user core needs sudo without a password")
    finally:
        cluster["a1"].run("mv /etc/sudoers.away /etc/sudoers.d")


def test_k15_a_changed_host_key_is_refused_until_it_is_trusted(cluster):
    cluster["a2"].wipe()
    teammate = cluster.project.second_checkout()
    cluster.refuses("host key", "cdktf-k3s trust agent-work-a2", project=teammate)
    old = cluster.nodes()[AGENTS[1]]["metadata"]["uid"]
    cluster.project.cli("trust", AGENTS[1])
    cluster.deploy()
    assert cluster.nodes()[AGENTS[1]]["metadata"]["uid"] != old
    assert AGENTS[1] in cluster.ready_nodes()


def test_k3_k11_an_upgrade_loses_no_write_keeps_the_app_up_locks_others_out_and_passes_a_slow_agent(cluster):
    run_app(cluster, "web", replicas=2, min_available=1)
    client, snapshots = ApiClient(cluster), cluster.snapshots()
    # With a copy of the state, as without a backend that locks.
    teammate = cluster.project.second_checkout()
    state = teammate.dir / "lab.tfstate"
    content = state.read_bytes()
    state.unlink()
    state.write_bytes(content)
    teammate.config["k3s"]["cleanup"] = False

    cluster.k3s["k3s_version"] = "1.36.4+k3s1"
    cluster["a1"].write("/usr/local/sbin/curl", STALLED_DOWNLOAD, 0o755)
    pods = "/api/v1/namespaces/default/pods?labelSelector=app=web"
    with no_write_lost(cluster, "upgrade"), repeating(lambda _: client.call("GET", pods)) as listings:
        job = cluster.project.start_deploy()
        job.wait_for("take a snapshot")
        cluster.fails("Another run is changing this cluster", "root@", project=teammate)
        job.wait_for(f"[{AGENTS[1]}] drain", timeout=300)
        cluster["a1"].run("rm /usr/local/sbin/curl")
        result = job.wait()

    assert min(len(ready_pods(listing)) for listing in listings if listing) >= 1
    order = [name for name, step in steps(result) if "snapshot" in step or step.startswith("drain, then restart")]
    assert order == ["cluster", *SERVERS, *reversed(AGENTS)]
    assert len(cluster.snapshots() - snapshots) == 1
    assert cluster.versions() == {"v1.36.4+k3s1"}
    assert cluster.cordoned() == set()
    assert cluster["a1"].run("ls /usr/local/lib/cdktf-k3s").stdout.split() == ["1.36.4+k3s1"]


def test_k10_a_run_that_is_killed_or_loses_ssh_is_finished_by_the_next(cluster):
    cluster.kubectl("cordon", AGENTS[1])
    cluster.k3s.update({"k3s_version": "1.36.5+k3s1", "cleanup": False})

    job = cluster.project.start_deploy()
    job.wait_for("[server-s2] drain")
    wait_until(lambda: SERVERS[1] in cluster.cordoned(), "the cordon")
    job.kill()

    job = cluster.project.start_deploy()
    job.wait_for("[server-s3] drain")
    cluster["s3"].run("kill $(ss -Htnp 'sport = :22' | grep -o 'pid=[0-9]*' | cut -d= -f2)")
    assert job.wait(check=False).says("Deploy again to finish")

    job = cluster.project.start_deploy()
    job.wait_for("[agent-work-a1] drain")
    job.kill()

    cluster.deploy()
    assert cluster.versions() == {"v1.36.5+k3s1"}
    assert cluster.cordoned() == {AGENTS[1]}
    assert cluster["a1"].run("ls /usr/local/lib/cdktf-k3s").stdout.split() == ["1.36.4+k3s1", "1.36.5+k3s1"]
    cluster.kubectl("uncordon", AGENTS[1])
    remove_app(cluster, "web")


def test_k12_a_bad_setting_costs_one_server_a_restart_and_no_more(cluster):
    starts, files = cluster.fingerprints()
    with cluster.draft():
        cluster.k3s["server_nodes_config"] = {"kube_apiserver_arg": {"no-such-flag": "1"}}
        cluster.fails("server-s1", "runs on its last good ones again", "unknown flag: --no-such-flag")
    assert cluster.restarted_since(starts) == {"s1"}
    assert cluster.fingerprints()[1] == files
    assert cluster["s1"].run("k3s kubectl get --raw /readyz").stdout == "ok"


def test_k16_new_tokens_are_rotated_in_while_the_cluster_stays_up(cluster):
    cluster.project.env |= {"SERVER_TOKEN": 'second "server" \\ token', "AGENT_TOKEN": "second-agent-token"}
    with no_write_lost(cluster, "rotation"):
        result = cluster.deploy()
    assert nodes_that(result, "restart k3s") == [*SERVERS, *AGENTS]
    for server in cluster.servers:
        assert server.read("/var/lib/rancher/k3s/server/token").endswith('::server:second "server" \\ token\n')
    assert cluster["a1"].read("/etc/rancher/k3s/token") == "second-agent-token"
    ask = "curl -sk -o /dev/null -w %{{http_code}} -u node:{}-agent-token https://127.0.0.1:8443/v1-k3s/readyz"
    assert [cluster["s2"].run(ask.format(which)).stdout for which in ("first", "second")] == ["401", "200"]


def test_k16_certificates_that_expire_soon_are_renewed(cluster):
    server, tls = cluster["s2"], "/var/lib/rancher/k3s/server/tls"

    def lasts_90_days():
        return not server.run(f"openssl x509 -checkend 7776000 -in {tls}/client-admin.crt", check=False).returncode

    server.write("/etc/default/k3s", "CATTLE_NEW_SIGNED_CERT_EXPIRATION_DAYS=30\n")
    server.run(f"rm {tls}/client-admin.*; systemctl restart k3s; rm /etc/default/k3s")
    assert not lasts_90_days()
    assert nodes_that(cluster.deploy(), "its certificates expire soon") == ["server-s2"]
    assert lasts_90_days()


def test_k17_k23_a_system_upgrade_reboots_one_node_at_a_time_and_everything_comes_back(cluster):
    def boots():
        return {host.read("/proc/sys/kernel/random/boot_id") for host in cluster.hosts}

    for host in cluster.hosts:
        host.publish_package("patched", "1")
        host.run("apt-get -qq update && apt-get -qq install patched")
        host.publish_package("patched", "2")
    before = boots()
    cluster.k3s["system_upgrade_trigger"] = "2027-01"
    with repeating(lambda _: sum(host.running for host in cluster.hosts), pause=0.02) as running:
        result = cluster.deploy()
    assert nodes_that(result, "drain, then upgrade the system and reboot") == [*SERVERS, *AGENTS]
    assert min(running) >= 4
    assert boots().isdisjoint(before)
    assert {host.run("dpkg-query -W -f '${Version}' patched").stdout for host in cluster.hosts} == {"2"}
    assert cluster.cordoned() == set()
    assert cluster.project.plan().empty


def holder_of_the_virtual_ip(cluster):
    (holder,) = (host for host in cluster.servers if host.running and VIRTUAL_IP in host.run("ip -o address").stdout)
    return holder


def seconds_of_outage(cluster, accident):
    """Until the API has answered five times running, so that a lucky pick of a healthy server does not count."""
    client = ApiClient(cluster)
    accident()
    began = failed = time.monotonic()
    answers = 0
    while answers < 5 and failed - began < 30:
        answers = answers + 1 if client.call("GET", "/api/v1/namespaces/default", timeout=0.5) else 0
        failed = failed if answers else time.monotonic()
    return failed - began


def test_k13_the_api_answers_within_5_s_when_the_holders_k3s_hangs(cluster):
    holder = holder_of_the_virtual_ip(cluster)
    try:
        assert seconds_of_outage(cluster, lambda: holder.run("systemctl kill --signal=STOP k3s")) < 5
    finally:
        holder.run("systemctl kill --signal=CONT k3s")
    wait_until(lambda: holder.run("k3s kubectl get --raw /readyz", check=False).stdout == "ok", "k3s to recover")


def test_k13_the_api_answers_within_5_s_when_the_holder_loses_power(cluster):
    holder = holder_of_the_virtual_ip(cluster)
    assert seconds_of_outage(cluster, holder.cut) < 5
    holder.power_off()
    assert holder_of_the_virtual_ip(cluster) is not holder


def test_k7_with_a_server_down_a_restart_of_another_is_refused(cluster):
    with cluster.draft():
        cluster.k3s["server_nodes_config"] = {"kube_apiserver_arg": {"event-ttl": "2h"}}
        cluster.refuses("etcd could lose its quorum", "2 of its 3 members")


def test_k18_destroy_leaves_own_machines_alone(cluster):
    before = cluster.fingerprints()
    cluster.project.destroy()
    assert cluster.fingerprints() == before
    assert cluster.project.state()["resources"] == []
