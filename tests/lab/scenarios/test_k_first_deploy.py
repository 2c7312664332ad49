"""The real `cdktf deploy`, from five bare machines to a cluster with add-ons, using every kind of setting."""

import base64
import json
import random
import zipfile
from pathlib import Path

import pytest
import yaml

from tests.lab import addons
from tests.lab.lab import VIRTUAL_IP
from tests.lab.scenarios.own_cluster import OwnCluster, is_ready
from tests.lab.scenarios.workloads import repeating
from tests.lab.wait import wait_until

FILES = "/etc/rancher/k3s/files"
NASTY = "${HOME} $${x} %{x} $(touch /pwned) `touch /pwned` '\"\\ K3S_FILES_DIR\r\nüñí e\u0301 日本 🚀\n\n"
LARGE = base64.b64encode(random.Random(1).randbytes(1_500_000)).decode() + NASTY
ENV = {name: f"marker-{name.lower()}" for name in ("SERVER", "AGENT", "REGISTRY", "GIT", *addons.ENV)}
IN_A_FILE = "marker-in-a-file"
SECRET_MANIFEST = (
    "{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: default}, stringData: {a: marker-yaml}}"
)


def config_map(name, text):
    metadata = {"name": name, "namespace": "default"}
    return json.dumps({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"text": text}})


MANIFESTS = {
    "nasty.json": config_map("nasty", NASTY),
    "large.yaml": f"# {LARGE[:2_000_000]}\r\n{config_map('large', 'x')}",
}


def command_lines(_):
    lines = set()
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            lines.add(path.read_bytes())
        except OSError:
            continue
    return lines


@pytest.fixture(scope="module")
def cluster(module_lab):
    sections = addons.publish(module_lab)
    # As hardening guides have it: one session beside the run's lock.
    module_lab.host_files["/etc/ssh/sshd_config.d/hardened.conf"] = "MaxSessions 2\n"
    cluster = OwnCluster(
        module_lab,
        3,
        2,
        bare=True,
        engine="cdktf",
        env=ENV,
        tokens={"server": {"env": "SERVER"}, "agent": {"env": "AGENT"}},
        files={"nasty ü.txt": NASTY, "large": LARGE, "empty": "", "secret": {"file": "secret.bin"}},
        manifests={**MANIFESTS, "secret.yaml": {"file": "~/secret.yaml"}},
        registries_config={
            "mirrors": {"*": None},
            "configs": {"registry.invalid": {"auth": {"username": "me", "password": {"env": "REGISTRY"}}}},
        },
        kubelet_configs=[
            {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration", "maxPods": 77}
        ],
        all_nodes_config={"protect_kernel_defaults": True, "kubelet_arg": {"v": 1, "event-qps": 7}},
        server_nodes_config={
            "kubelet_arg": {"v": 2},
            "kube_apiserver_arg": {"audit-log-path": "K3S_FILES_DIR/../audit.log"},
            "service_cidr": "10.53.0.0/16",
            "disable": ["local-storage"],
        },
        extra_config={"cluster_domain": "lab.example", "snapshotter": "overlayfs"},
    )
    cluster.k3s["api_server"]["hosts"] = ["k8s.example.com"]
    cluster.agent_entries["a1"]["config"] = {"node_name": "named", "node_external_ip": "192.0.2.1"}
    project = cluster.project
    project.config |= sections
    project.config["flux"] |= {"username": "me", "password": {"env": "GIT"}}
    (project.dir / "secret.bin").write_bytes(b"\xff\x00" + IN_A_FILE.encode() + b"\r\n")
    Path(module_lab.operator.env["HOME"], "secret.yaml").write_text(SECRET_MANIFEST)
    with repeating(command_lines, pause=0.1) as seen:
        cluster.first_deploy = cluster.deploy()
    cluster.command_lines = set().union(*seen)
    return cluster


def test_five_nodes_are_ready_behind_the_virtual_ip_with_both_add_ons(cluster):
    project = cluster.project
    assert (
        yaml.safe_load(project.kubeconfig.read_text())["clusters"][0]["cluster"]["server"]
        == f"https://{VIRTUAL_IP}:6443"
    )
    nodes = project.get("nodes")["items"]
    assert [node["metadata"]["name"] for node in nodes if is_ready(node)] == [
        "agent-work-a2",
        "named",
        "server-s1",
        "server-s2",
        "server-s3",
    ]
    releases = json.loads(project.run(["helm", "list", "--namespace=tailscale", "--output=json"]).stdout)
    assert [release["status"] for release in releases] == ["deployed", "deployed"]
    objects = project.get("proxyclasses,gitrepositories,kustomizations", "--all-namespaces")["items"]
    assert [each["kind"] for each in objects] == ["ProxyClass", "GitRepository", "Kustomization"]
    assert len(project.get("deployments", "--namespace=flux-system")["items"]) == 4


def test_k1_a_second_deploy_plans_nothing_and_restarts_nothing(cluster):
    starts = cluster.starts()
    assert cluster.deploy().says("No changes. Your infrastructure matches the configuration")
    assert cluster.restarted_since(starts) == set()


def test_k19_files_and_manifests_arrive_byte_for_byte_and_nothing_runs(cluster):
    for host in cluster.hosts:
        assert host.read_bytes(f"{FILES}/nasty ü.txt") == NASTY.encode()
        assert host.read_bytes(f"{FILES}/large") == LARGE.encode()
        assert host.read_bytes(f"{FILES}/empty") == b""
        assert host.read_bytes(f"{FILES}/secret") == b"\xff\x00" + IN_A_FILE.encode() + b"\r\n"
        assert not host.exists("/pwned")
    for host in cluster.servers:
        for name, text in MANIFESTS.items():
            assert host.read_bytes(f"/var/lib/rancher/k3s/server/manifests/cdktf-k3s/{name}") == text.encode()
    wait_until(lambda: "nasty" in cluster.kubectl("get", "configmaps"), "the manifests to be applied")
    assert cluster.get("configmap", "nasty")["data"]["text"] == NASTY


def test_k20_no_secret_is_stored_logged_or_in_a_command_line(cluster):
    project = cluster.project
    admin_key = cluster["s1"].read("/var/lib/rancher/k3s/server/tls/client-admin.key")
    keys = [cluster.lab.key.read_text().splitlines()[3], admin_key.splitlines()[1]]
    values = [*ENV.values(), IN_A_FILE, "marker-yaml", *keys, admin_key]
    forms = {form for value in values for form in (value.encode(), base64.b64encode(value.encode()).rstrip(b"=")[:-1])}

    with cluster.draft():
        project.engine, project.config["k3s"]["cleanup"] = "terraform", False
        project.plan(save=project.dir / "saved.plan")
        project.engine = "cdktf"
    with zipfile.ZipFile(project.dir / "saved.plan") as plan:
        places = {f"plan {name}": plan.read(name) for name in plan.namelist()}
    written = [*(project.dir / "cdktf.out").rglob("*"), *project.dir.glob("*.tfstate*"), *cluster.lab.dir.glob("*.log")]
    places |= {
        str(path): path.read_bytes() for path in written if path.is_file() and ".terraform/providers" not in str(path)
    }
    places |= {f"journal of {host.name}": host.journal(lines=100_000).encode() for host in cluster.hosts}
    places["command lines"] = b"\n".join(cluster.command_lines)

    assert b"start_k3s" in places["command lines"]
    assert {"plan tfplan", str(project.dir / "lab.tfstate")} <= places.keys()
    assert [(place, form) for place, content in places.items() for form in forms if form in content] == []


def test_k20_secrets_reach_their_places_and_agents_never_hold_the_server_token(cluster):
    search = ["grep", "-rlsF", "-f", "-", "/etc", "/var/lib/rancher/k3s/agent/etc", "/var/lib/cdktf-k3s", "/var/log"]
    assert cluster["s1"].run(search, input=ENV["SERVER"]).stdout == "/etc/rancher/k3s/token\n"
    assert cluster["a1"].run(search, input=ENV["SERVER"], check=False).stdout == ""
    assert cluster["a1"].read("/etc/rancher/k3s/token") == ENV["AGENT"]
    for host in cluster.hosts:
        assert host.run("find /etc/rancher/k3s -type f -perm /077").stdout == ""

    def secret(namespace, name, key):
        return base64.b64decode(cluster.get("secret", name, f"--namespace={namespace}")["data"][key]).decode()

    assert secret("tailscale", "operator-oauth", "client_secret") == ENV["TAILSCALE_OAUTH_CLIENT_SECRET"]
    assert secret("flux-system", "flux-system", "password") == ENV["GIT"]
    assert secret("default", "s", "a") == "marker-yaml"


def test_secrets_are_encrypted_at_rest(cluster):
    cluster.kubectl("create", "configmap", "plain", "--from-literal=a=readable-on-disk")
    cluster.kubectl("create", "secret", "generic", "hidden", "--from-literal=a=hidden-on-disk")
    found = cluster["s1"].run("grep -rahoE '(readable|hidden)-on-disk' /var/lib/rancher/k3s/server/db/etcd").stdout
    assert set(found.split()) == {"readable-on-disk"}


def test_each_setting_does_its_job(cluster):
    def arguments(host, program):
        return set(cluster[host].run(f"tr '\\0' '\\n' </proc/$(pgrep -x {program})/cmdline").stdout.split())

    assert {"--v=2", "--event-qps=7"} <= arguments("s1", "kubelet")
    assert {"--v=1", "--event-qps=7"} <= arguments("a1", "kubelet")
    assert f"--audit-log-path={FILES}/../audit.log" in arguments("s2", "kube-apiserver")
    kubelet = json.loads(cluster.kubectl("get", "--raw", "/api/v1/nodes/named/proxy/configz"))["kubeletconfig"]
    assert (kubelet["maxPods"], kubelet["protectKernelDefaults"], kubelet["clusterDomain"]) == (77, True, "lab.example")
    assert {"type": "ExternalIP", "address": "192.0.2.1"} in cluster.nodes()["named"]["status"]["addresses"]
    assert cluster.get("service", "kubernetes")["spec"]["clusterIP"] == "10.53.0.1"
    assert cluster.get("storageclasses")["items"] == []
    assert cluster.project.kubectl("--tls-server-name=k8s.example.com", "get", "--raw", "/readyz").stdout == "ok"
    assert yaml.safe_load(cluster["a2"].read("/etc/rancher/k3s/registries.yaml")) == {
        "mirrors": {"*": None},
        "configs": {"registry.invalid": {"auth": {"username": "me", "password": ENV["REGISTRY"]}}},
    }


def test_a_changed_secret_reaches_the_machines(cluster):
    cluster.project.engine = "terraform"
    starts = cluster.starts()
    Path(cluster.lab.operator.env["HOME"], "secret.yaml").write_text(SECRET_MANIFEST.replace("marker-yaml", "new"))
    with cluster.draft():
        del cluster.project.env["REGISTRY"]
        cluster.refuses("The environment variable REGISTRY is not set")
    cluster.deploy()
    wait_until(lambda: cluster.get("secret", "s")["data"]["a"] == base64.b64encode(b"new").decode(), "the new value")
    assert cluster.restarted_since(starts) == set()


def test_destroy_leaves_nothing_in_the_state(cluster):
    cluster.project.engine = "cdktf"
    cluster.project.destroy()
    assert cluster.project.state()["resources"] == []
