"""Create, change and destroy, in the lab and, if asked, on the real Hetzner Cloud.

The real run is billed for two small servers and a volume. It needs these variables:

    REAL_HETZNER_TOKEN         a token for a project that holds nothing you care about
    REAL_HETZNER_ADMIN_CIDR    this machine's public IPv4 address, followed by /32
"""

import json
import os
import secrets
import subprocess
from contextlib import closing
from http.client import HTTPConnection

import hcloud
import pytest
from cdktf import App

from cdktf_k3s.spec.cluster_file import ClusterFile
from cdktf_k3s.synth.cluster_stack import ClusterFileStack
from tests.lab.hetzner.in_lab import HetznerLab
from tests.lab.hetzner.settings import hetzner_section
from tests.lab.keys import make_key
from tests.lab.machines import lab_access
from tests.lab.scenarios.own_cluster import is_ready
from tests.lab.wait import wait_until
from tests.tools import BIN, environment, needs_hcloud_provider, terraform

pytestmark = needs_hcloud_provider

CLOUD_INIT = "#cloud-config\nssh_authorized_keys: []\n"


def round_trip(folder, hetzner, k3s, env, client, check_services=None):
    name = f"test-{secrets.token_hex(3)}"
    stack, selector = folder / "cdktf.out/stacks" / name, f"cdktf-k3s/cluster={name}"
    control = {"count": 1, "server_type": "cx23", "locations": ["nbg1"]}
    hetzner |= {"server_pools": {"control": control}, "protect": False}

    def run(*arguments):
        app = App(outdir=str(folder / "cdktf.out"))
        ClusterFileStack(app, ClusterFile.parse(json.dumps({"name": name, "hetzner": hetzner, "k3s": k3s})))
        app.synth()
        terraform(stack, "init")
        terraform(stack, *arguments, env=env, timeout=1800)

    def kubectl(*arguments, input=None):
        command = [BIN / "kubectl", "--kubeconfig=k3s.kubeconfig", "--cache-dir=", *arguments]
        return subprocess.check_output(command, cwd=stack, env=environment(**env), input=input, text=True)

    def schedulable_nodes():
        nodes = json.loads(kubectl("get", "nodes", "--output=json"))["items"]
        usable = (node for node in nodes if is_ready(node) and not node["spec"].get("taints"))
        return [node["metadata"]["labels"]["cdktf-k3s/pool"] for node in usable]

    try:
        run("apply", "-auto-approve")
        wait_until(lambda: schedulable_nodes() == ["control"], "the lone server to take workloads", 300, 1)
        run("plan", "-detailed-exitcode")

        hetzner["agent_pools"] = {"work": control | {"cloud_init": CLOUD_INIT}}
        control["server_type"] = "cx33"
        run("apply", "-auto-approve")
        wait_until(lambda: schedulable_nodes() == ["work"], "the agent to take over", 300, 1)
        servers = client.servers.get_all(label_selector=selector)
        assert sorted(server.server_type.name for server in servers) == ["cx23", "cx33"]
        if check_services:
            check_services(kubectl, client, selector)
    finally:
        run("destroy", "-auto-approve")
    kinds = (client.servers, client.networks, client.firewalls, client.placement_groups, client.ssh_keys)
    assert [left.name for kind in kinds for left in kind.get_all(label_selector=selector)] == []


def check_ingress_and_a_volume(kubectl, client, selector):
    def traefik_answers(address):
        try:
            with closing(HTTPConnection(address, timeout=5)) as connection:
                connection.request("GET", "/")
                return connection.getresponse().status == 404
        except OSError:
            return False

    addresses = [server.public_net.ipv4.ip for server in client.servers.get_all(label_selector=selector)]
    wait_until(lambda: all(map(traefik_answers, addresses)), "Traefik to answer on every node", 300, 2)

    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "10Gi"}}}
    mount = {"name": "data", "mountPath": "/data"}
    pod = {
        "containers": [{"name": "pause", "image": "registry.k8s.io/pause:3.10", "volumeMounts": [mount]}],
        "volumes": [{"name": "data", "ephemeral": {"volumeClaimTemplate": {"spec": claim}}}],
    }
    manifest = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "volume"}, "spec": pod}
    kubectl("apply", "--filename=-", input=json.dumps(manifest))
    try:
        kubectl("wait", "pod/volume", "--for=condition=Ready", "--timeout=5m")
        assert [volume.size for volume in client.volumes.get_all(label_selector=selector)] == [10]
    finally:
        kubectl("delete", "pod/volume")
        wait_until(lambda: not client.volumes.get_all(label_selector=selector), "the volume to be deleted", 300, 5)


def test_a_lone_node_is_created_grown_resized_and_destroyed(lab):
    with HetznerLab(lab) as cloud:
        hetzner = hetzner_section(cloud)
        # Servers are ordered with this key, so the one that deploys must reach them through cloud-init.
        colleague = cloud.client().ssh_keys.create("colleague", make_key(lab.dir / "colleague"))
        hetzner["ssh_public_keys"].append(colleague.public_key)
        with lab.operator.entered():
            client = hcloud.Client(cloud.token, cloud.endpoint)
            round_trip(lab.dir, hetzner, lab_access(lab), cloud.env | {"HOME": str(lab.dir)}, client)
        assert cloud.leftovers() == ["ssh_key colleague"]


@pytest.mark.skipif(not os.environ.get("REAL_HETZNER_TOKEN"), reason="is billed; set REAL_HETZNER_TOKEN to run it")
def test_the_same_on_real_hetzner(tmp_path):
    token, key = os.environ["REAL_HETZNER_TOKEN"], tmp_path / "key"
    hetzner = {"admin_cidrs": [os.environ["REAL_HETZNER_ADMIN_CIDR"]], "ssh_public_keys": [make_key(key)]}
    k3s = {"ssh_private_keys": [{"name": "test", "data": {"file": str(key)}}]}
    hetzner["ingress"] = {"expose": "nodes"}
    client = hcloud.Client(token, timeout=20)
    round_trip(tmp_path, hetzner, k3s, {"HCLOUD_TOKEN": token}, client, check_ingress_and_a_volume)
