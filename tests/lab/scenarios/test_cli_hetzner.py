"""The subcommands that only a cluster at Hetzner, or one with add-ons, can show."""

import json
from unittest.mock import patch

import pytest

from tests.lab import addons
from tests.lab.hetzner.in_lab import HetznerLab
from tests.lab.hetzner.settings import hetzner_section
from tests.lab.machines import lab_access
from tests.lab.project import Project
from tests.lab.scenarios.own_cluster import steps
from tests.lab.wait import wait_until
from tests.tools import needs_hcloud_provider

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
        planned = project.cli("plan")

    print(planned.output)
    rows = [row.split(maxsplit=1)[1] for row in planned.output.splitlines() if row[:1].isdigit()]
    assert [" ".join(row.split()) for row in rows if "download" not in row] == [
        "cluster take a snapshot of etcd",
        "lab-next-(new 1) join the cluster",
        "lab-work-(new 1) join the cluster",
        f"{old} drain, then remove its etcd member, then stop k3s and clear the machine, then delete its Node",
    ], planned.output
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
