"""Installed outside the checkout: `init`, the real `cdktf deploy`, and then each subcommand."""

import json
import os
import re
import shutil
import stat
import subprocess
from contextlib import contextmanager
from itertools import count
from unittest.mock import patch

import pytest
import yaml

from tests.installation import git_url, install, wheel
from tests.lab.job import Job
from tests.lab.machines import lab_access, machine
from tests.terminal import Terminal

_serials = count(1)
APP_WITH_A_VARIABLE = """
from cdktf import App, TerraformStack, TerraformVariable
from cdktf_k3s import K3sControlPlane

app = App()
stack = TerraformStack(app, "own")
key = TerraformVariable(stack, "key", sensitive=True).string_value
K3sControlPlane(stack, "kube", **{k3s} | dict(ssh_private_keys=[dict(name="me", data=key)]))
app.synth()
"""
APP_WITH_UNKNOWN_ADDRESSES = """
from cdktf import App, DataResource, LocalBackend, TerraformStack
from cdktf_k3s import K3sControlPlane

app = App()
stack = TerraformStack(app, "mine")
LocalBackend(stack, path="../../../mine.tfstate")
k3s = {k3s}
k3s["server_machines"]["s9"] = dict(name="s9", ssh=dict(address="10.77.0.99"))
for name, server in k3s["server_machines"].items():
    made = DataResource(stack, name, input=server["ssh"])
    server["ssh"] = dict(address=made.get_string_attribute("output.address"))
K3sControlPlane(stack, "k3s", **k3s)
app.synth()
"""


class User:
    """Has one machine, and a project that `init` wrote. No virtualenv is active."""

    def __init__(self, lab, command, name, router_id, **env):
        self.lab, self.command, self.folder = lab, command, lab.dir.resolve() / f"{name}'s project"
        self.temporary = lab.dir / f"{name}-tmp"
        self.temporary.mkdir()
        self.env = {"SSH_KEY": lab.key.read_text(), "TMPDIR": str(self.temporary), **env}
        (self.host,) = lab.boot(name)
        subprocess.run([command, "init", self.folder], check=True)
        self.k3s = lab_access(lab) | {
            "api_server": {"virtual_ip": f"10.77.0.{router_id}", "virtual_router_id": router_id},
            "server_machines": {name: machine(self.host, cluster_init=True, node_name=name)},
            "ssh_private_keys": [{"name": "me", "data": {"env": "SSH_KEY"}}],
            "k3s_version": "1.35.1+k3s1",
        }
        self._save(self.k3s)

    def cli(self, *arguments, status=0):
        done = self.lab.operator.run([self.command, *arguments], self.env, self.folder, check=False, timeout=200)
        assert done.returncode == status and "Traceback" not in done.stderr, done.stdout + done.stderr
        return done

    def report(self, *arguments, status=0):
        return json.loads(self.cli(*arguments, "--json", status=status).stdout)

    def deploy(self):
        argv = ["cdktf", "deploy", "--auto-approve", "--skip-provider-lock", "--no-color"]
        log = self.lab.dir / f"cdktf-{next(_serials)}.log"
        return Job(self.lab, argv, {**self.env, "CONTINUOUS_INTEGRATION": "1"}, self.folder, log).wait()

    def kubectl(self, *arguments):
        return self.host.run(["k3s", "kubectl", *arguments]).stdout

    def k3s_start(self):
        return self.host.run(["systemctl", "show", "--value", "-p", "InvocationID", "k3s"]).stdout

    @contextmanager
    def editing(self, **changes):
        self._save(self.k3s | changes)
        try:
            yield
        finally:
            self._save(self.k3s)

    @contextmanager
    def running(self, app, **env):
        main = self.folder / "main.py"
        original = main.read_text()
        main.write_text(app)
        with patch.dict(self.env, env):
            yield
        main.write_text(original)
        shutil.rmtree(self.folder / "cdktf.out")

    def _save(self, k3s):
        (self.folder / "cluster.yaml").write_text(yaml.safe_dump({"name": "mine", "k3s": k3s}))


# Of the session, so that they are made before the lab is taken.
@pytest.fixture(scope="session")
def from_wheel(tmp_path_factory):
    return install(wheel(tmp_path_factory.mktemp("dist")), tmp_path_factory.mktemp("venv"))


@pytest.fixture(scope="session")
def from_git(tmp_path_factory):
    return install(git_url(tmp_path_factory.mktemp("repository")), tmp_path_factory.mktemp("venv"))


@pytest.fixture(scope="module")
def user(from_wheel, module_lab):
    user = User(module_lab, from_wheel, "s1", 250)
    user.deploy()
    return user


def steps(report):
    (cluster,) = report["clusters"]
    return [(step["node"], step["kind"]) for step in cluster["steps"]]


def test_from_a_wheel_init_and_cdktf_deploy_give_a_cluster_that_a_fresh_checkout_finds_healthy(user):
    shutil.rmtree(user.folder / "cdktf.out")

    report = user.report("status")

    (node,) = report["nodes"]
    assert (node["name"], node["ready"], node["etcd"], node["version"]) == ("s1", True, "leader", "1.35.1+k3s1")
    enddate = "openssl x509 -noout -enddate -dateopt iso_8601 -in /var/lib/rancher/k3s/server/tls/client-admin.crt"
    assert node["certificates_expire"] in user.host.run(enddate).stdout
    assert report["etcd"] == {"voters": 1, "healthy": 1, "can_lose": 0}
    assert report["healthy"]


def test_both_kubeconfigs_work_and_only_the_standalone_one_holds_a_credential(user):
    plain = user.cli("kubeconfig", "--skip-synth").stdout.removesuffix("\n")
    user.cli("kubeconfig", "--skip-synth", "--standalone", "admin.kubeconfig")
    standalone = user.folder / "admin.kubeconfig"

    for path, env in ((plain, user.env), (standalone, {})):
        assert (
            user.lab.operator.run(["kubectl", "--kubeconfig", path, "get", "no", "-oname"], env).stdout == "node/s1\n"
        )
    assert "client-key-data" not in (user.folder / plain).read_text()
    assert stat.S_IMODE(standalone.stat().st_mode) == 0o600
    assert "exists already" in user.cli("kubeconfig", "--skip-synth", "--standalone", standalone, status=1).stderr


def test_ssh_runs_the_command_and_leaves_no_key_on_disk(user):
    before = set(user.temporary.iterdir())

    done = user.cli("ssh", "--skip-synth", "s1", "--", "hostname; whoami; exit 7", status=7)

    assert done.stdout.split() == ["s1", "core"]
    assert set(user.temporary.iterdir()) == before
    assert "The nodes are s1." in user.cli("ssh", "--skip-synth", "s9", status=1).stderr


def test_plan_tells_what_an_edit_would_do_and_does_none_of_it(user):
    start, state = user.k3s_start(), (user.folder / "mine.tfstate").read_bytes()
    (agent,) = user.lab.boot("a1")

    with user.running(APP_WITH_UNKNOWN_ADDRESSES.format(k3s=user.k3s)):
        grown = user.report("plan")
    with user.editing(k3s_version="1.35.2+k3s1", agent_machine_groups={"work": {"a1": machine(agent, node_name="a1")}}):
        report = user.report("plan")
    with user.editing(k3s_version="1.34.1+k3s1"):
        refused = user.cli("plan", status=1).stdout

    assert steps(report) == [
        *(("s1", "Prepare"), ("a1", "Prepare")),
        *(("cluster", "Snapshot"), ("s1", "Restart"), ("a1", "Join")),
    ]
    assert "1.35.1+k3s1 to 1.35.2+k3s1" in report["clusters"][0]["steps"][3]["description"]
    assert report["changes"] == []
    assert steps(grown) == [("server-s9", "Prepare"), ("cluster", "Snapshot"), ("server-s9", "Join"), ("s1", "Sync")]
    assert "would be refused" in refused and "1.34.1" in refused
    assert (user.k3s_start(), (user.folder / "mine.tfstate").read_bytes()) == (start, state)
    assert not agent.exists("/etc/rancher")


def test_status_finds_drift_and_converge_repairs_it(user):
    user.host.run(["systemctl", "stop", "k3s-haproxy"])
    assert "s1: k3s-haproxy.service is not running" in user.cli("status", "--skip-synth", status=2).stdout

    user.cli("converge", "--auto-approve")

    assert "The cluster is healthy." in user.cli("status", "--skip-synth").stdout
    assert "will be replaced, as requested" in user.cli("converge", "--auto-approve").stdout, "even with no drift"


def test_replace_says_what_to_do_about_a_machine_of_ones_own(user):
    assert "it joins before s1 is drained" in user.cli("replace", "s1", status=1).stderr


def test_backup_trust_and_restore_bring_a_lost_server_back(user):
    user.kubectl("create", "configmap", "precious")
    saved = user.report("backup", "--skip-synth")["file"]
    assert (user.folder / saved).parent == user.folder
    old = fingerprint(user.host)
    user.host.wipe()
    assert "cdktf-k3s trust s1" in user.cli("ssh", "--skip-synth", "s1", "true", status=1).stderr

    assert user.report("trust", "s1", "--skip-synth") == {"node": "s1", "old": old, "new": fingerprint(user.host)}
    user.lab.operator.run(["cdktf", "synth"], user.env, user.folder)  # must not forget the trust
    argv = [user.command, "restore", os.path.relpath(saved, user.folder)]
    with Terminal(argv, user.env | {"TF_INPUT": "1"}, user.folder, start=user.lab.operator.popen) as terminal:
        terminal.until(lambda: terminal.text.endswith("Enter a value:"))
        terminal.type("yes\n")
        terminal.until(lambda: re.search(r"[^✓] \d:\d\d s1 restore mine-", terminal.text))
        assert terminal.wait() == 0 and re.search(r"✓ \d:\d\d s1 restore mine-", terminal.text), terminal.text

    assert user.kubectl("get", "configmap", "precious", "-oname") == "configmap/precious\n"


def fingerprint(host):
    listed = subprocess.run(["ssh-keygen", "-lf-"], input=host.host_key, text=True, capture_output=True, check=True)
    return listed.stdout.split()[1]


def test_from_a_git_url_with_opentofu(from_git, module_lab):
    for host in module_lab.hosts.values():
        host.power_off()
    user = User(module_lab, from_git, "s2", 249, TERRAFORM_BINARY_NAME="tofu")
    with user.running(APP_WITH_A_VARIABLE.format(k3s=user.k3s), TF_VAR_key=user.env["SSH_KEY"]):
        assert steps(user.report("plan")) == [("s2", "Prepare"), ("s2", "Found")]

    assert user.deploy().says("OpenTofu")

    assert user.report("status", "--skip-synth")["healthy"]
    assert "no node would restart, drain or leave" in user.cli("plan").stdout
    assert (user.folder / "requirements.txt").read_text().startswith("cdktf-k3s @ git+file://")
