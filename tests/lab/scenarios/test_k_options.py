"""Settings that need a cluster of their own."""

import hashlib
import json
import textwrap

import yaml

from tests.lab.k3s.bucket_server import BucketServer
from tests.lab.k3s.images import image_archive
from tests.lab.machines import machine
from tests.lab.scenarios.own_cluster import OwnCluster, nodes_that
from tests.lab.wait import wait_until

SLOW_FIRST_BOOT = """\
#cloud-config
runcmd:
  - [systemd-run, python3, -c, "import fcntl, time; f = open('/var/lib/dpkg/lock-frontend', 'w'); fcntl.lockf(f, 2); time.sleep(12)"]
  - "sleep 8; test -e /usr/local/lib/cdktf-k3s || touch /first-boot-was-undisturbed"
"""  # noqa: E501
TOKENS = {"server": {"env": "SERVER_TOKEN"}, "agent": {"env": "AGENT_TOKEN"}}
ENV = {"SERVER_TOKEN": "server", "AGENT_TOKEN": "agent", "AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "key"}


def test_k23_a_first_boot_is_waited_for_and_later_updates_restart_nothing(lab):
    cluster = OwnCluster(lab, 0)
    (host,) = lab.boot(lab.host("s1", bare=True, user_data=SLOW_FIRST_BOOT))
    cluster.k3s["server_machines"] = {"s1": machine(host, cluster_init=True)}
    cluster.deploy()
    assert host.exists("/first-boot-was-undisturbed")
    assert cluster.ready_nodes() == {"server-s1"}
    assert 'Automatic-Reboot "false"' in host.run("apt-config dump").stdout
    exempt = (
        'do "/etc/needrestart/conf.d/cdktf-k3s.conf"; print "k3s-agent.service" =~ $_ for keys %{$nrconf{override_rc}}'
    )
    assert host.run(["perl", "-e", exempt]).stdout == "1"


def test_k14_snapshots_go_to_s3_on_schedule_and_one_restores_the_cluster(lab):
    with lab.operator.entered():
        bucket = BucketServer("10.77.0.2", "snapshots", "id")
    s3 = {"bucket": "snapshots", "endpoint": bucket.endpoint, "insecure": True, "folder": "lab"}
    backups = {"schedule": "@every 2s", "retention": 2, "s3": s3}
    cluster = OwnCluster(lab, 1, env=ENV, tokens=TOKENS, k3s_version="1.36.4+k3s1", backups=backups)
    try:
        cluster.deploy()
        cluster.kubectl("create", "namespace", "precious")
        ca, earlier = cluster.ca(), set(bucket.objects)
        wait_until(lambda: len(bucket.objects.keys() - earlier) >= 2, "two more snapshots in the bucket")
        assert 1 <= len(cluster.snapshots()) <= 3
        bucket.access_key = cluster.project.env["AWS_ACCESS_KEY_ID"] = "rotated"
        assert cluster.deploy().says("S3 refused the snapshot, so it is only on server-s1")
        cluster["s1"].run("systemctl stop k3s; rm -r /var/lib/rancher/k3s/server/db")
        cluster.refuses("there was a cluster")
        cluster["s1"].wipe(keep_host_key=True)
        newest = max(name for name in bucket.objects if name.startswith("lab/etcd-snapshot"))
        (lab.dir / "downloaded").write_bytes(bucket.objects[newest])
        with cluster.draft():
            cluster.project.env["SERVER_TOKEN"] = "another"
            refused = cluster.project.cli("restore", lab.dir / "downloaded", "--auto-approve", check=False)
            assert refused.says("No token that we have opens this snapshot")
        cluster.project.cli("restore", lab.dir / "downloaded", "--auto-approve")
    finally:
        bucket.shutdown()
    assert cluster.ca() == ca
    assert "precious" in cluster.kubectl("get", "namespaces")
    assert cluster.ready_nodes() == {"server-s1"}


def test_k21_two_servers_without_agents_are_installed_across_an_air_gap_rebooted_and_reduced(lab):
    release = lab.releases.publish("1.36.4+k3s1")
    cluster = OwnCluster(
        lab, 2, 1, air_gap=True, release_url=release.parent.as_uri(), server_nodes_config={"disable_agent": True}
    )
    name = "k3s-airgap-images-amd64.tar.zst"
    cluster["s1"].write("/tmp/images", image_archive(["localhost/air-gap:1"], busybox=lab.busybox))
    cluster["s1"].run("zstd /tmp/images")
    (release / name).write_bytes(images := cluster["s1"].read_bytes("/tmp/images.zst"))
    with (release / "sha256sum-amd64.txt").open("a") as sums:
        sums.write(f"{hashlib.sha256(images).hexdigest()}  {name}\n")
    cluster.deploy()
    assert lab.files.requests == []
    assert cluster.nodes().keys() == {"agent-work-a1"}
    assert "localhost/air-gap:1" in cluster["a1"].run("k3s ctr images list").stdout
    assert cluster.project.plan().empty
    cluster.k3s["system_upgrade_trigger"] = "now"
    result = cluster.deploy()
    assert result.says("the API is down while a server restarts")
    assert nodes_that(result, "snapshot") + nodes_that(result, "reboot") == [
        "cluster",
        "server-s1",
        "server-s2",
        "agent-work-a1",
    ]
    cluster.set_servers("s2")
    assert nodes_that(cluster.deploy(), "remove its etcd member") == ["server-s1"]
    assert cluster.members().keys() == {"server-s2"}


APP = """
    import json, os
    from cdktf import App, LocalBackend, TerraformOutput, TerraformStack, TerraformVariable
    from cdktf_k3s import K3sControlPlane

    app = App()
    stack = TerraformStack(app, "lab")
    LocalBackend(stack, path="../../../lab.tfstate")
    text = TerraformVariable(stack, "address")
    secret, key = (TerraformVariable(stack, name, sensitive=True) for name in ("secret", "key"))
    k3s = K3sControlPlane(
        stack,
        "k3s",
        api_server={"virtual_ip": "10.77.0.250", "virtual_router_id": TerraformVariable(stack, "id").number_value},
        server_machines={"a": {"name": "a", "ssh": {"address": text.string_value}, "config": {"cluster_init": True}}},
        ssh_private_keys=[{"name": "lab", "data": key.string_value}],
        tokens={"server": secret.string_value, "agent": secret.string_value + "-agent"},
        manifests={"note.yaml": "# ${HOME} " + secret.string_value},
        release_url=os.environ["RELEASES"],
        reset_on_destroy=True,
        kubeconfig_block_type=os.environ["BLOCK"],
    )
    if os.environ["BLOCK"] != "ephemeral":
        TerraformOutput(stack, "admin", value=k3s.kubeconfig_yaml, sensitive=True)
    app.synth()
"""


def test_k20_tokens_of_terraform_work_and_credentials_are_stored_only_if_asked(lab):
    cluster = OwnCluster(lab, 1)
    project, host = cluster.project, cluster["s1"]
    (project.dir / "main.py").write_text(textwrap.dedent(APP))
    variables = {"address": host.address, "id": "7", "secret": "marker-token", "key": lab.key.read_text()}
    project.env |= {f"TF_VAR_{name}": value for name, value in variables.items()}
    project.env |= {"RELEASES": lab.releases.url, "BLOCK": "ephemeral"}

    result = cluster.deploy()
    assert nodes_that(result, "start a new cluster") == ["server-a"]
    assert host.read("/etc/rancher/k3s/token") == "marker-token"
    assert host.read("/var/lib/rancher/k3s/server/manifests/cdktf-k3s/note.yaml") == "# ${HOME} marker-token"
    assert "marker-token" not in result.output + project.state_file.read_text()
    assert "client_key" not in project.state_file.read_text()
    assert project.plan().empty

    for block in ("data", "resource"):
        project.env["BLOCK"] = block
        cluster.deploy()
        stored = project.outputs()["admin"]
        assert "client-key-data" in yaml.safe_load(stored)["users"][0]["user"]
        (lab.dir / "admin").write_text(stored)
        assert (
            lab.operator.run(["kubectl", "--kubeconfig", lab.dir / "admin", "get", "--raw", "/readyz"]).stdout == "ok"
        )
    assert project.plan().empty
    project.env["TF_VAR_id"] = "8"
    shown = cluster.deploy().output
    state = project.state()
    shown += project.destroy().output
    assert "PRIVATE KEY" not in shown
    assert "client-key-data" not in shown
    assert host.run("systemctl is-active k3s", check=False).stdout == "inactive\n"
    assert "stored_credentials" in json.dumps([resource["name"] for resource in state["resources"]])
