"""The subcommands that only a cluster at Hetzner, or one with add-ons, can show."""

import json
import subprocess
from itertools import count
from unittest.mock import patch

import pytest
import yaml

from tests.lab import addons
from tests.lab.hetzner.in_lab import HetznerLab
from tests.lab.hetzner.settings import hetzner_section
from tests.lab.machines import lab_access
from tests.lab.project import Project
from tests.lab.scenarios.own_cluster import steps
from tests.lab.state_server import state_server
from tests.lab.wait import wait_until
from tests.manual import snippets
from tests.tools import VENV_BIN, needs_hcloud_provider

pytestmark = needs_hcloud_provider


@pytest.fixture(scope="module")
def cloud(module_lab):
    with HetznerLab(module_lab) as cloud:
        yield cloud


@pytest.fixture(scope="module")
def project(cloud):
    lab = cloud.lab
    config = {"name": "lab", **addons.publish(lab), "hetzner": hetzner_section(cloud, 1), "k3s": lab_access(lab)}
    project = Project(lab, config, {**addons.ENV, **cloud.env, "TF_CLI_ARGS": "-no-color"})
    project.cli("converge", "--auto-approve")
    return project


def status(project):
    return json.loads(project.cli("status", "--json", "--skip-synth", check=False).output)


def test_status_shows_each_addon_and_notices_one_that_is_gone_or_short_of_pods(project, cloud):
    wait_until(lambda: status(project)["healthy"], "the add-ons' pods")
    pods = {addon["name"]: addon["pods_ready"] for addon in status(project)["addons"]}
    assert (pods["flux"], pods["release tailscale-operator"], pods["release hcloud-csi"]) == (4, 1, 0)

    project.run(["helm", "uninstall", "--namespace=kube-system", "hcloud-csi"])
    project.kubectl("cordon", *cloud.servers())
    project.kubectl("scale", "--namespace=flux-system", "deployment/helm-controller", "--replicas=2")
    shown = project.cli("status", "--skip-synth", check=False)
    project.kubectl("scale", "--namespace=flux-system", "deployment/helm-controller", "--replicas=1")
    project.kubectl("uncordon", *cloud.servers())

    assert shown.returncode == 2
    for text in ("Ready, cordoned", "release hcloud-csi: it is not deployed", "helm-controller has 1 of 2 pods ready"):
        assert shown.says(text), shown.output


def test_the_manuals_shell_snippets_run(project, cloud):
    (server,) = cloud.servers()
    # Setup has been done. The lab has no registry of providers, and no service that tells a machine its address.
    in_the_lab = {
        "make setup": "true",
        "HCLOUD_TOKEN=...": f"HCLOUD_TOKEN={cloud.env['HCLOUD_TOKEN']}",
        "cdktf deploy": "cdktf deploy --skip-provider-lock --auto-approve",
        "admit --": f"admit --address {cloud.operator_address} --",
        "server-a": server,
    }
    outputs = {}
    for name, script in snippets("sh").items():
        if "make test" not in script:
            for written, here in in_the_lab.items():
                script = script.replace(written, here)
            env = project.environment() | {"EDITOR": "true", "CONTINUOUS_INTEGRATION": "1"}
            outputs[name] = cloud.lab.operator.run(["bash", "-ec", script], env, project.dir, timeout=300).stdout

    assert f"{server} Ready" in " ".join(outputs.pop("README-1").split())
    assert "k3s[" in outputs.pop("cli-0")
    assert "Apply complete" in outputs.pop("hetzner-0")
    assert not outputs


def test_plan_shows_a_resize_and_leaves_the_server_alone(project, cloud):
    pool = project.config["hetzner"]["server_pools"]["control"]
    cloud.requests.clear()

    with patch.dict(pool, server_type="cx33"):
        planned = project.cli("plan")

    (name,) = cloud.servers()
    assert planned.says(f"{name} resize the machine"), planned.output
    assert {request.method for request in cloud.requests} == {"GET"}


def test_plan_shows_new_servers_joining_before_the_old_one_leaves(project, cloud):
    hetzner, (old,) = project.config["hetzner"], cloud.servers()
    pool = hetzner["server_pools"]["control"]

    with patch.dict(hetzner, server_pools={"next": pool}, agent_pools={"work": pool}):
        (planned,) = json.loads(project.cli("plan", "--json").output)["clusters"]

    assert [step["node"] for step in planned["steps"] if step["drains"]] == [old]
    assert [f"{step['node']} {step['description']}" for step in planned["steps"] if step["kind"] != "Prepare"] == [
        "cluster take a snapshot of etcd",
        "lab-next-(new 1) join the cluster",
        "lab-work-(new 1) join the cluster",
        f"{old} drain, then remove its etcd member, then stop k3s and clear the machine, then delete its Node",
    ]
    assert list(cloud.servers()) == [old]


def test_replace_joins_a_new_server_before_the_only_old_one_leaves(project, cloud):
    (old,) = cloud.servers()
    project.kubectl("create", "configmap", "precious")
    assert project.cli("replace", old, check=False).returncode, "nobody said yes"
    assert list(cloud.servers()) == [old]

    replaced = project.cli("replace", old, "--auto-approve")

    (new,) = cloud.servers()
    order = [name for name, step in steps(replaced) if "join the cluster" in step or "its etcd member" in step]
    assert order == [new, old]
    assert [node["name"] for node in status(project)["nodes"]] == [new]
    assert project.get("configmap", "precious")


def test_h14_the_workflows_steps_deploy_and_plan_from_fresh_runners_with_a_remote_state(cloud):
    lab, serials = cloud.lab, count(1)
    hetzner = hetzner_section(cloud, 1) | {"ccm": {"enabled": False}, "csi": {"enabled": False}}
    config = {"name": "ci", "hetzner": hetzner, "k3s": {"release_url": lab.releases.url}}

    def run_job(ref, **more):
        checkout = lab.dir / f"runner-{next(serials)}"
        subprocess.run([VENV_BIN / "cdktf-k3s", "init", checkout], check=True)
        (checkout / "cluster.yaml").write_text(yaml.safe_dump(config | more))
        (job,) = yaml.safe_load((checkout / ".github/workflows/cluster.yml").read_text())["jobs"].values()
        script = "\n".join(step["run"] for step in job["steps"] if "run" in step and step["name"] != "Install")
        # The lab has no service that tells a machine its address, and no registry of providers.
        script = script.replace("admit --", f"admit --address {cloud.move_operator()} --")
        script = script.replace("cdktf deploy", "cdktf deploy --skip-provider-lock")
        env = {**job["env"], **cloud.env, "SSH_PRIVATE_KEY": lab.key.read_text(), "CI": "true"}
        env |= {"GITHUB_REF": ref, "GITHUB_STEP_SUMMARY": "summary", "PATH": f"{VENV_BIN}:{lab.operator.env['PATH']}"}
        done = lab.operator.run(["bash", "-eo", "pipefail", "-c", script], env, checkout, check=False, timeout=400)
        return done.returncode, done.stdout + done.stderr

    status, output = run_job("refs/heads/main")
    assert status == 1 and "Set a remote backend" in output, output
    with state_server(lab.operator) as backend:
        status, output = run_job("refs/heads/main", backend=backend)
        assert status == 0, output
        hetzner["agent_pools"] = {"work": hetzner["server_pools"]["control"]}
        status, output = run_job("refs/pull/1/merge", backend=backend)

    assert status == 0, output
    summary = " ".join((lab.dir / "runner-3/summary").read_text().split())
    assert "ci-work-(new 1) join the cluster" in summary and "start a new cluster" not in summary
    assert [each for each in cloud.leftovers() if each.startswith("firewall ci")] == ["firewall ci"]
