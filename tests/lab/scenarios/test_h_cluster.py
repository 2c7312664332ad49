"""One cluster on the Hetzner simulator, from its first deploy to its end. The tests build on each other."""

import base64
import json
import socket
import time
from unittest.mock import patch

import pytest

from cdktf_k3s.runtime.hetzner.admission import admitted
from cdktf_k3s.spec.hetzner import HetznerSpec
from cdktf_k3s.spec.hetzner.order import Order
from tests.lab.hetzner.in_lab import HetznerLab, connects
from tests.lab.hetzner.settings import hetzner_section
from tests.lab.keys import make_key
from tests.lab.machines import lab_access
from tests.lab.project import Project
from tests.lab.scenarios.own_cluster import OwnCluster, nodes_that, steps
from tests.lab.scenarios.workloads import ready_pods, remove_app, repeating, run_app
from tests.lab.wait import wait_until
from tests.tools import needs_hcloud_provider

pytestmark = needs_hcloud_provider

CONTROL_PLANE = "node-role.kubernetes.io/control-plane"
CLOUD_INIT = '#cloud-config\nwrite_files: [{path: /etc/greeting, content: "${HOME} é"}]\n'


class CloudCluster(OwnCluster):
    def __init__(self, cloud):
        self.lab, self.cloud = cloud.lab, cloud
        k3s = lab_access(self.lab) | {"start_timeout": "90s", "ssh_timeout": "30s"}
        config = {"name": "lab", "hetzner": hetzner_section(cloud, servers=3, agents=1), "k3s": k3s}
        self.project = Project(self.lab, config, cloud.env)

    @property
    def hetzner(self):
        return self.project.config["hetzner"]

    def names(self, role=None):
        servers = self.cloud.servers().items()
        return sorted(name for name, server in servers if role in (None, server.labels["cdktf-k3s/role"]))

    @property
    def servers(self):
        return [self[name] for name in self.names("server")]

    @property
    def hosts(self):
        return [self[name] for name in self.names()]

    def taints(self):
        return {name: [taint["key"] for taint in node["spec"].get("taints", [])] for name, node in self.nodes().items()}

    def assert_whole(self):
        """Every server at Hetzner is a Ready, initialised and protected node, and nothing else is."""
        has_agents = bool(self.names("agent"))
        taints = {name: [CONTROL_PLANE] * (has_agents and name in self.names("server")) for name in self.names()}
        wait_until(lambda: self.taints() == taints and self.ready_nodes() == set(taints), "the nodes to be ready")
        assert sorted(self.members()) == self.names("server")
        assert all(server.protected for server in self.cloud.servers().values())


@pytest.fixture(scope="module")
def cloud(module_lab):
    with HetznerLab(module_lab, private_nic="ens10", private_nic_delay=5) as cloud:
        yield cloud


@pytest.fixture(scope="module")
def cluster(cloud):
    cluster = CloudCluster(cloud)
    cluster.hetzner["agent_pools"]["work"] |= {"cloud_init": CLOUD_INIT, "kubelet_arg": {"max-pods": 77}}
    cluster.hetzner.update(protect=True, api_load_balancer={})
    cluster.first_deploy = cluster.deploy()
    cloud.machines.private_nic_delay = 0
    return cluster


def releases(cluster):
    return {each["name"]: each for each in json.loads(cluster.project.run(["helm", "list", "-A", "-o", "json"]).stdout)}


def test_one_deploy_gives_ready_nodes_and_a_second_plans_nothing(cluster, cloud):
    cluster.assert_whole()
    (agent,) = cluster.names("agent")
    assert cluster[agent].read("/etc/greeting") == "${HOME} é"
    assert all(host.exists("/etc/systemd/network/99-cdktf-k3s-private.network") for host in cluster.hosts)
    assert cluster.nodes()[agent]["status"]["capacity"]["pods"] == "77"
    assert "passwordauthentication no" in cluster[agent].run("sshd -T").stdout
    for host in cluster.servers:
        assert cluster.project.outputs()["cloud_api_address"] in host.read("/etc/rancher/k3s/config.yaml")
    (storage,) = cluster.project.get("storageclasses")["items"]
    assert storage["metadata"]["name"] == "hcloud-volumes"
    assert storage["metadata"]["annotations"]["storageclass.kubernetes.io/is-default-class"] == "true"
    assert cluster.project.plan().empty


def test_k20_the_hetzner_token_reaches_the_cluster_and_nothing_else(cluster, cloud):
    secret = cluster.get("secret", "--namespace=kube-system", "hcloud")
    assert base64.b64decode(secret["data"]["token"]).decode() == cloud.token
    files = [cluster.project.state_file, *(path for path in cluster.project.stack_dir.iterdir() if path.is_file())]
    texts = [path.read_text() for path in files] + [server.user_data for server in cloud.servers().values()]
    assert not any(cloud.token in text for text in (*texts, cluster.first_deploy.output))


def count_packets(host, match):
    """Returns a function that tells how many such packets have arrived since."""
    rules = f"chain watch {{ type filter hook prerouting priority -300; {match} counter; }}"
    host.run(["nft", "-f", "-"], input=f"table ip watch\ndelete table ip watch\ntable ip watch {{\n{rules}\n}}\n")
    return lambda: int(host.run("nft list table ip watch").stdout.split("packets ")[1].split()[0])


def test_h9_a_late_private_interface_of_another_name_carries_all_cluster_traffic(cluster, cloud):
    public = ", ".join(server.public_ip for server in cloud.servers().values())
    counters = [count_packets(host, f"iifname eth0 ip saddr {{ {public} }}") for host in cluster.hosts]
    for name, node in cluster.nodes().items():
        assert {"type": "InternalIP", "address": cloud.servers()[name].private_ip} in node["status"]["addresses"]
        assert "flannel-iface: ens10" in cluster[name].read("/etc/rancher/k3s/config.yaml")

    apart = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "web"}}}
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}}
    run_app(cluster, "web", 2, tolerations=[{"key": CONTROL_PLANE, "operator": "Exists"}], affinity=affinity)
    one, other = ready_pods(cluster.get("pods", "-l", "app=web"))
    fetch = ["timeout", "10", "wget", "-qO-", f"http://{other['status']['podIP']}:8080/"]
    assert cluster.kubectl("exec", one["metadata"]["name"], "--", *fetch) == "ok\n"
    assert [counter() for counter in counters] == [0] * 4
    remove_app(cluster, "web")


def test_h10_nothing_from_outside_admin_cidrs_reaches_a_server(cluster, cloud):
    counters = [count_packets(host, f"ip saddr {cloud.outsider_address}") for host in cluster.hosts]
    for server in cloud.servers().values():
        for port in (22, 80, 443, 2379, 2380, 6443, 8080, 9090, 9440, 10250):
            assert not connects(cloud.outsider, server.public_ip, port, timeout=0.05)
        with cloud.outsider.entered(), socket.socket(type=socket.SOCK_DGRAM) as vxlan:
            vxlan.sendto(bytes(8), (server.public_ip, 8472))
    assert [counter() for counter in counters] == [0] * 4

    address = cloud.servers()[cluster.names("server")[0]].public_ip
    counter = count_packets(cluster.servers[0], f"ip saddr {cloud.operator_address}")
    assert [port for port in (22, 2379, 6443, 10250) if connects(cloud.lab.operator, address, port)] == [22, 6443]
    assert counter() > 0


def test_h3_keys_packages_labels_and_taints_reach_running_nodes_without_a_restart(cluster):
    starts, (agent,) = cluster.starts(), cluster.names("agent")
    lab_key, colleague = cluster.lab.public_key, make_key(cluster.lab.dir / "colleague")
    cluster[agent].publish_package("extra", "1.0")
    with cluster.draft():
        cluster.hetzner["ssh_public_keys"].append(colleague)
        changes = {"packages": ["extra", "curl"], "node_label": {"tier": "web"}, "node_taint": {"a": ":NoSchedule"}}
        cluster.hetzner["agent_pools"]["work"] |= {**changes, "image": "debian-13"}
        assert cluster.deploy().says("applies to new servers only")
    assert {host.read("/root/.ssh/authorized_keys") for host in cluster.hosts} == {f"{lab_key}\n{colleague}\n"}
    assert cluster[agent].exists("/usr/share/extra/version")
    assert (cluster.nodes()[agent]["metadata"]["labels"]["tier"], cluster.taints()[agent]) == ("web", ["a"])

    with cluster.draft():
        cluster.hetzner["ssh_public_keys"] = [colleague]
        cluster.fails("would lock itself out")

    cluster.deploy()
    assert {host.read("/root/.ssh/authorized_keys") for host in cluster.hosts} == {f"{lab_key}\n"}
    assert not cluster[agent].exists("/usr/share/extra/version")
    assert cluster[agent].exists("/usr/bin/curl")
    assert cluster.starts() == starts
    cluster.assert_whole()


def test_h11_editing_admin_cidrs_works_when_no_node_can_be_reached(cluster, cloud):
    before = releases(cluster)
    cloud.move_operator()
    assert not connects(cloud.lab.operator, cloud.servers()[cluster.names()[0]].public_ip, 22)
    cluster.hetzner["admin_cidrs"] = cloud.admin_cidrs
    uid = cluster.get("storageclass", "hcloud-volumes")["metadata"]["uid"]

    cluster.deploy()
    assert {name: each["status"] for name, each in releases(cluster).items()} == dict.fromkeys(before, "deployed")
    assert cluster.get("storageclass", "hcloud-volumes")["metadata"]["uid"] == uid
    assert cluster.project.plan().empty


def test_h14_h16_an_admitted_runner_deploys_an_outbound_rule_that_leaves_dns_ntp_and_https_open(cluster, cloud):
    admin = cloud.operator_address
    runner, address = cloud.move_operator(), cloud.servers()[cluster.names()[0]].public_ip
    cluster.hetzner["firewall_rules"] = [{"direction": "out", "port": 8000, "cidrs": ["10.77.0.2/32"]}]
    order = Order.of(HetznerSpec.parse({"name": "lab", **cluster.hetzner}))
    with patch.dict("os.environ", cloud.env), cloud.lab.operator.entered(), admitted(order, runner):
        assert connects(cloud.lab.operator, address, 22)
        assert cluster.deploy().says("0 added, 1 changed, 0 destroyed")
    assert not connects(cloud.lab.operator, address, 22)
    assert [each for each in cloud.leftovers() if each.startswith("firewall")] == ["firewall lab"]

    def gets_out(kind, port):
        with cloud.outsider.entered():
            listener = socket.socket(type=kind)
        with listener, cluster.hosts[0].namespace.entered(), socket.socket(type=kind) as client:
            listener.bind((cloud.outsider_address, port))
            listener.settimeout(0.5)
            if kind == socket.SOCK_STREAM:
                listener.listen()
                return connects(cluster.hosts[0].namespace, cloud.outsider_address, port)
            client.sendto(b"?", (cloud.outsider_address, port))
            return listener.recv(1) == b"?"

    assert gets_out(socket.SOCK_DGRAM, 53) and gets_out(socket.SOCK_DGRAM, 123) and gets_out(socket.SOCK_STREAM, 443)
    assert not gets_out(socket.SOCK_STREAM, 25)
    cloud.move_operator(to=admin)


def test_h2_a_new_type_resizes_one_drained_node_at_a_time_and_keeps_its_disk(cluster, cloud):
    before = {name: server.id for name, server in cloud.servers().items()}
    cluster.hetzner["server_pools"]["control"]["server_type"] = "cx33"
    hosts = cluster.hosts
    with repeating(lambda _: sum(not host.running for host in hosts), pause=0.02) as off:
        result = cluster.deploy()

    assert max(off) == 1
    assert sorted(nodes_that(result, "drain")) == sorted(nodes_that(result, "resizing")) == cluster.names("server")
    assert {name: server.id for name, server in cloud.servers().items()} == before
    assert {
        (cloud.servers()[name].server_type, cloud.servers()[name].disk_size) for name in cluster.names("server")
    } == {("cx33", 40)}
    cluster.assert_whole()


def test_h7_a_failed_resize_brings_the_node_back_and_the_next_deploy_finishes(cluster, cloud):
    (agent,) = cluster.names("agent")
    cluster.hetzner["agent_pools"]["work"]["server_type"] = "cx33"
    cloud.fail_action("change_type")
    cluster.fails("It is running as cx23")
    cluster.assert_whole()
    cluster.deploy()
    assert cloud.servers()[agent].server_type == "cx33"
    cluster.assert_whole()


def test_h6_a_server_that_is_deleted_in_the_console_is_rebuilt_and_rejoins(cluster, cloud):
    controller, *_ = ready_pods(cluster.get("pods", "-n", "kube-system", "-l", "app=hcloud-cloud-controller-manager"))
    lost, ca = controller["spec"]["nodeName"], cluster.ca()
    cloud.delete_in_console(lost)
    cluster.deploy()
    assert len(cluster.names("server")) == 3 and lost not in cluster.names()
    assert cluster.ca() == ca
    cluster.assert_whole()


def test_h2_a_new_location_joins_the_new_node_first_and_is_refused_for_local_volumes(cluster, cloud):
    (old,) = cluster.names("agent")
    on_node = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [old]}]}
    volume = {
        "capacity": {"storage": "1Gi"},
        "accessModes": ["ReadWriteOnce"],
        "hostPath": {"path": "/var/data"},
        "claimRef": {"namespace": "default", "name": "database"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [on_node]}},
    }
    cluster.apply({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "data"}, "spec": volume})
    cluster.hetzner["agent_pools"]["work"]["locations"] = ["hel1"]
    cluster.fails(f"{old} would be deleted with the local volumes of default/database")
    assert old in cluster.ready_nodes() and not cluster.cordoned()

    cluster.kubectl("delete", "persistentvolume", "data")
    result = cluster.deploy()
    (new,) = cluster.names("agent")
    assert list(dict.fromkeys(name for name, _ in steps(result) if name in (old, new))) == [new, old]
    assert cloud.servers()[new].location == "hel1"
    cluster.assert_whole()


def test_h12_no_server_is_deleted_while_its_pools_drain_keeps_failing(cluster, cloud):
    run_app(cluster, "stubborn", 1, min_available=1)
    before = cluster.names()
    cluster.hetzner["agent_pools"] = {}
    cluster.k3s["drain_options"] = {"eviction_timeout": "2s"}
    for _ in range(2):
        cluster.fails("stubborn")
        assert cluster.names() == before
        assert all(server.protected for server in cloud.servers().values())

    remove_app(cluster, "stubborn")
    cluster.deploy()
    assert cluster.names("agent") == []
    cluster.assert_whole()


def test_h4_h5_destroy_needs_protect_off_and_leaves_only_the_volumes(cluster, cloud):
    cloud.add_load_balancer("made-for-a-service", network="lab")
    cloud.add_volume("pvc-1", server=cluster.names()[0], size=100)
    before = cloud.leftovers()
    assert cluster.project.destroy(check=False).says("set_protect_to_false_first")
    assert cloud.leftovers() == before
    assert len(releases(cluster)) == 2

    cluster.hetzner["protect"] = False
    started = time.monotonic()
    assert cluster.project.destroy().says("[pvc-1] volume kept: 100 GB, 5.72 EUR a month")
    assert time.monotonic() - started < 60
    assert cloud.leftovers() == ["volume pvc-1"]
