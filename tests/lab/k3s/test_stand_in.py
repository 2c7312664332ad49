"""The stand-in refuses what k3s refuses and does what k3s does. The tests share one cluster, and run in order."""

import json

import pytest
import yaml

from tests.lab.k3s.bucket_server import BucketServer
from tests.lab.k3s.images import BUSYBOX_IMAGE
from tests.lab.k3s.pack import executable
from tests.lab.lab import in_parallel
from tests.lab.wait import wait_until

SERVER_DIR = "/var/lib/rancher/k3s/server"
LOCAL = "https://127.0.0.1:8443"
UNIT = """
[Service]
Type=notify
KillMode=process
Delegate=yes
EnvironmentFile=-/etc/k3s.env
ExecStart=/usr/local/bin/k3s {role}
"""
COMMON = {"https-listen-port": 8443, "token": "for-servers", "agent-token": "for-agents", "secrets-encryption": True}


def start(host, role, config, wait=True):
    host.write("/usr/local/bin/k3s", executable("1.36.4+k3s1"), 0o755)
    host.write("/etc/rancher/k3s/config.yaml", yaml.safe_dump(config))
    host.write("/etc/systemd/system/k3s.service", UNIT.format(role=role))
    host.run("journalctl --rotate --vacuum-time=1us; systemctl daemon-reload; systemctl reset-failed")
    host.run(["systemctl", "restart", "k3s", *([] if wait else ["--no-block"])], timeout=60)


def refuses(host, role, config, reason):
    start(host, role, config, wait=False)
    wait_until(lambda: reason in host.journal("k3s"), f"k3s to say: {reason}", timeout=30)
    host.run("systemctl stop k3s")


def blank(host):
    host.run("systemctl stop k3s || true; rm -rf /var/lib/rancher/k3s /etc/rancher")
    return host


def joining(server, **changes):
    return {**COMMON, "server": f"https://{server.address}:8443", **changes}


def agent_of(server, **changes):
    return {"server": f"https://{server.address}:8443", "token": "for-agents", **changes}


def get(host, *what):
    return json.loads(host.run(["k3s", "kubectl", "get", *what, "--output=json"]).stdout)


def ready_nodes(host):
    nodes = get(host, "nodes")["items"]
    return {
        node["metadata"]["name"]
        for node in nodes
        if any((each["type"], each["status"]) == ("Ready", "True") for each in node["status"]["conditions"])
    }


def members(host):
    tls = f"{SERVER_DIR}/tls/etcd"
    curl = f"curl -fsS --cacert {tls}/server-ca.crt --cert {tls}/client.crt --key {tls}/client.key -d {{}}"
    reply = json.loads(host.run(f"{curl} https://127.0.0.1:2382/v3/cluster/member/list").stdout)
    return sorted(member["name"][:-9] for member in reply["members"] if not member.get("isLearner"))


@pytest.fixture(scope="module")
def hosts(module_lab):
    s1, s2, s3, a1, a2, _ = module_lab.boot("s1", "s2", "s3", "a1", "a2", "spare")
    start(s1, "server", {**COMMON, "cluster-init": True})
    first = {"node-label": ["tier=web"], "node-taint": ["only=web:NoSchedule"], "node-external-ip": "192.0.2.9"}
    roles = {
        s2: ("server", joining(s1)),
        s3: ("server", joining(s1)),
        a1: ("agent", agent_of(s1, **first)),
        a2: ("agent", agent_of(s1)),
    }
    in_parallel(lambda host: start(host, *roles[host]), roles)
    wait_until(lambda: len(ready_nodes(s1)) == 5, "five Ready nodes", interval=0.5)
    return module_lab.hosts


def test_cluster_forms(hosts):
    assert members(hosts["s3"]) == ["s1", "s2", "s3"]
    assert hosts["a1"].run("k3s --version").stdout.startswith("k3s version v1.36.4+k3s1 ")
    server, agent = get(hosts["s2"], "node", "s3", "a1")["items"]
    assert server["metadata"]["labels"]["node-role.kubernetes.io/etcd"] == "true"
    assert {"type": "ExternalIP", "address": "192.0.2.9"} in agent["status"]["addresses"]
    assert get(hosts["s2"], "storageclass", "local-path")["provisioner"] == "rancher.io/local-path"


def test_strangers_are_turned_away(hosts):
    def status(path, *arguments):
        curl = ["curl", "-sk", "-o/dev/null", "-w%{http_code}", *arguments, LOCAL + path]
        return hosts["s1"].run(curl).stdout

    assert status("/ping") == "200"
    assert status("/readyz") == "401"
    assert status("/readyz", "-HX-Remote-User: admin", "-HX-Remote-Group: system:masters") == "401"
    assert status("/v1-k3s/server-bootstrap", "-unode:for-agents") == "403"


def test_pods_from_a_manifest_reach_each_other_and_outlive_k3s(hosts):
    s1, a1 = hosts["s1"], hosts["a1"]

    def pod(node):
        script = f"echo {node} >/index.html; exec httpd -f -h /"
        container = {"name": "web", "image": BUSYBOX_IMAGE, "command": ["sh", "-c", script]}
        spec = {"nodeName": node, "containers": [container], "terminationGracePeriodSeconds": 0}
        return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": node}, "spec": spec}

    def running():
        pods = get(s1, "pods")["items"]
        return {each["metadata"]["name"]: each["status"] for each in pods if each["status"]["phase"] == "Running"}

    manifest = f"{SERVER_DIR}/manifests/team/pods.yaml"
    s1.write(manifest, yaml.safe_dump_all([pod("a1"), pod("a2")]))
    wait_until(lambda: len(running()) == 2, "both pods", interval=0.5)
    fetch = f"k3s kubectl exec a2 -- timeout 5 wget -qO- {running()['a1']['podIP']}"
    assert s1.run(fetch).stdout == "a1\n"
    s1.run("k3s kubectl exec a2 -- nc -w5 10.43.0.1 443")

    a1.run("systemctl kill --kill-whom=main --signal=KILL k3s")
    wait_until(lambda: "kubelet" not in a1.run("ps -eo comm").stdout, "the kubelet to die with k3s", timeout=5)
    assert s1.run(fetch).stdout == "a1\n"

    start(a1, "agent", agent_of(s1, **{"node-label": ["tier=changed"]}))
    s1.write(manifest, yaml.safe_dump(pod("a1")))
    wait_until(lambda: list(running()) == ["a1"], "the dropped pod to go", interval=0.5)
    node = get(s1, "node", "a1")
    assert node["metadata"]["labels"]["tier"] == "web"
    assert [taint["key"] for taint in node["spec"]["taints"]] == ["only"]


@pytest.mark.parametrize(
    ("role", "changes", "reason"),
    [
        ("server", {"no-such-flag": 1}, "flag provided but not defined: -no-such-flag"),
        ("server", {"token": "wrong"}, "not authorized"),
        ("server", {"token": "for-agents"}, "not authorized"),
        ("server", {"token": f"K10{'0' * 64}::server:for-servers"}, "token CA hash does not match"),
        ("server", {"cluster-cidr": "10.50.0.0/16"}, "critical configuration value mismatch"),
        ("server", {"node-name": "s2"}, "duplicate node name found"),
        ("agent", {"cluster-init": True}, "flag provided but not defined: -cluster-init"),
        ("agent", {"token": "wrong"}, "not authorized"),
        ("agent", {"node-name": "a2"}, "Node password rejected"),
        ("agent", {"node-label": ["node-role.kubernetes.io/db=true"]}, "unknown 'kubernetes.io' or 'k8s.io' labels"),
    ],
)
def test_refusals(hosts, role, changes, reason):
    config = (joining if role == "server" else agent_of)(hosts["s1"], **changes)
    refuses(blank(hosts["spare"]), role, config, reason)
    assert members(hosts["s1"]) == ["s1", "s2", "s3"]


def test_deleting_a_node_removes_its_member(hosts):
    hosts["s2"].run("k3s kubectl delete node s1 --timeout=30s")
    assert members(hosts["s2"]) == ["s2", "s3"]
    wait_until(lambda: hosts["s1"].exists(f"{SERVER_DIR}/db/etcd/tombstone"), "the tombstone", timeout=10)
    hosts["s1"].power_off()


def test_agents_fail_over(hosts):
    s2 = hosts["s2"]
    start(hosts["a2"], "agent", agent_of(hosts["s1"]))

    def renewed():
        return get(s2, "lease", "a1", "--namespace=kube-node-lease")["spec"]["renewTime"]

    before = renewed()
    wait_until(lambda: renewed() != before, "a1 to report through another server", timeout=30, interval=0.5)


def test_the_annotation_leaves_one_member(hosts):
    s2 = hosts["s2"]
    s2.run("k3s kubectl annotate node s3 etcd.k3s.cattle.io/remove=true")
    wait_until(lambda: members(s2) == ["s2"], "s3's member to go", timeout=30)
    for name in ("s3", "a1", "a2"):
        hosts[name].power_off()


def test_changing_tokens_without_the_datastore_is_fatal(hosts):
    s2 = hosts["s2"]
    s2.run(f"k3s token rotate --server {LOCAL} --new-token rotated")
    refuses(s2, "server", COMMON, "encrypted with different token")

    changed = {**COMMON, "token": "rotated", "agent-token": "another", "disable-agent": True}
    start(s2, "server", changed)
    assert s2.read(f"{SERVER_DIR}/agent-token").endswith("::node:another\n")
    s2.run(f"k3s etcd-snapshot save --etcd-server {LOCAL} --name kept --snapshot-compress")
    s2.run(f"touch --date='+1 minute' {SERVER_DIR}/cred/passwd")  # k3s allows for three seconds of clock skew
    refuses(s2, "server", changed, "cred/passwd newer than datastore")


def test_a_blank_init_server_is_a_new_cluster_until_restored(hosts):
    s2, spare = hosts["s2"], blank(hosts["spare"])
    ca = f"{SERVER_DIR}/tls/server-ca.crt"
    config = {**COMMON, "token": "rotated", "cluster-init": True, "disable-agent": True}
    spare.write("/etc/k3s.env", "CATTLE_NEW_SIGNED_CERT_EXPIRATION_DAYS=30")
    start(spare, "server", config)
    assert spare.read(ca) != s2.read(ca)
    assert get(spare, "nodes")["items"] == []

    spare.run("systemctl stop k3s")
    spare.write("/root/kept.zip", s2.read_bytes(s2.run(f"ls {SERVER_DIR}/db/snapshots/kept-s2-*").stdout.strip()))
    restore = "k3s server --cluster-reset --cluster-reset-restore-path=/root/kept.zip"
    assert "different token" in spare.run(f"{restore} --token=wrong", check=False).stderr
    spare.run(restore)
    start(spare, "server", config)
    assert spare.read(ca) == s2.read(ca)
    assert members(spare) == ["spare"]
    assert get(spare, "secret", "a1.node-password.k3s", "--namespace=kube-system")["data"]


def test_certificates_near_expiry_are_renewed_at_start(hosts):
    spare = hosts["spare"]
    lasts = f"openssl x509 -checkend {90 * 86400} -in {SERVER_DIR}/tls/client-admin.crt"
    assert spare.run(lasts, check=False).returncode == 1
    spare.run("rm /etc/k3s.env; systemctl restart k3s")
    spare.run(lasts)


def test_scheduled_snapshots_reach_s3_and_are_pruned(module_lab, hosts):
    with module_lab.operator.entered():
        bucket = BucketServer(module_lab.operator_nic.address, "backups", "key-id")
    s3 = {"endpoint": bucket.endpoint, "bucket": "backups", "folder": "lab", "access-key": "key-id", "insecure": True}
    backups = {f"etcd-s3-{name}": value for name, value in s3.items()}
    backups |= {"etcd-s3": True, "etcd-s3-retention": 1, "etcd-snapshot-schedule-cron": "@every 1s"}
    start(hosts["spare"], "server", {**COMMON, "token": "rotated", "disable-agent": True, **backups})
    first = wait_until(lambda: min(bucket.objects.copy(), default=None), "a snapshot", timeout=10)
    assert first.startswith("lab/etcd-snapshot-spare-")
    wait_until(lambda: first not in bucket.objects, "the first snapshot to be pruned", timeout=10)
    assert "s3://backups/lab/" in hosts["spare"].run(f"k3s etcd-snapshot ls --etcd-server {LOCAL}").stdout
    bucket.shutdown()
    bucket.server_close()
