"""Tailscale's real operator, in a namespace of the user's choice, on a stand-in tailnet. The tests run in order."""

import subprocess

import pytest

from tests.lab import addons
from tests.lab.addons import images
from tests.lab.addons.tailnet import URL, Tailnet, serving
from tests.lab.scenarios.own_cluster import OwnCluster
from tests.lab.wait import wait_until
from tests.tools import REPOSITORY

SECRET = "TAILSCALE_OAUTH_CLIENT_SECRET"
READY = "[tailscale] the operator is ready"
HERE = "--namespace=mesh"


@pytest.fixture(scope="module", autouse=True)
def operator_is_built():
    subprocess.run([REPOSITORY / "scripts/build-operator.sh"], check=True)


@pytest.fixture(scope="module")
def tailnet(module_lab):
    tailnet = Tailnet(addons.ENV["TAILSCALE_OAUTH_CLIENT_ID"], addons.ENV[SECRET])
    with serving(module_lab, tailnet):
        yield tailnet


@pytest.fixture(scope="module")
def cluster(module_lab):
    # The lab has no DNS, and no way out.
    knobs = ("TS_KUBERNETES_READ_API_SERVER_ADDRESS_FROM_ENV", "TS_NO_LOGS_NO_SUPPORT", "TS_DISABLE_PORTMAPPER")
    env = [{"name": name, "value": "true"} for name in knobs]
    settings = addons.publish(module_lab)["tailscale"] | {
        "required": True,
        "namespace": "mesh",
        "operator_tags": ["tag:op", "tag:lab"],
        "proxy_tags": ["tag:a", "tag:b"],
        "proxy_class": {"statefulSet": {"labels": {"class": "ours"}}},
        "values": {"loginServer": URL, "operatorConfig": {"image": images.OPERATOR, "extraEnv": env}},
    }
    module_lab.host_files[f"{addons.IMAGES}/operator.tar"] = images.operator()
    cluster = OwnCluster(module_lab, 1, env=addons.ENV)
    cluster.project.config["tailscale"] = settings
    return cluster


def expose(cluster, name):
    """Returns the proxy's StatefulSet. Its pod has no image here."""
    metadata = {"name": name, "annotations": {"tailscale.com/expose": "true"}}
    cluster.apply({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"ports": [{"port": 80}]}})
    proxies = ("statefulsets", HERE, f"--selector=tailscale.com/parent-resource={name}")
    wait_until(lambda: cluster.get(*proxies)["items"], f"the proxy of {name}", 30, 0.5)
    return cluster.get(*proxies)["items"][0]


def test_a6_each_rejection_is_named_and_the_next_deploy_after_a_fix_succeeds(cluster, tailnet):
    advice = "Tailscale rejected it", "it has the tags tag:op, tag:lab", "Pods in mesh"
    cluster.fails(*advice, "invalid or not permitted (400)")
    tailnet.tags, tailnet.has_scopes = {"tag:op", "tag:lab", "tag:a", "tag:b"}, False
    cluster.fails(*advice, "enough permissions (403)")
    tailnet.has_scopes, tailnet.secret = True, "revoked"
    cluster.fails(*advice, "401 Unauthorized")
    tailnet.secret = addons.ENV[SECRET]

    assert cluster.deploy().says(READY)
    assert tailnet.keys == [["tag:op", "tag:lab"]]
    assert cluster.project.plan().empty


def test_a7_after_a_rotation_proxies_get_the_default_class_and_the_proxy_tags(cluster, tailnet):
    tailnet.secret = cluster.project.env[SECRET] = "rotated"
    assert cluster.deploy().says(READY)

    assert expose(cluster, "web")["metadata"]["labels"]["class"] == "ours"
    assert tailnet.keys[1:] == [["tag:a", "tag:b"]]


def test_workload_identity_takes_the_place_of_the_secret(cluster, tailnet):
    tailnet.client_id, tailnet.audience = "federated", "api.tailscale.com/federated"
    del cluster.project.env[SECRET]
    cluster.project.config["tailscale"]["workload_identity"] = {"client_id": "federated", "audience": tailnet.audience}
    assert cluster.deploy().says(READY)

    expose(cluster, "api")
    assert "operator-oauth" not in cluster.kubectl("get", "secrets", HERE)


def test_a9_removal_frees_what_the_operator_held(cluster):
    held = ("service/web", "proxyclass/default")
    assert [item["metadata"]["finalizers"] for item in cluster.get(*held)["items"]] == [["tailscale.com/finalizer"]] * 2

    del cluster.project.config["tailscale"]
    cluster.deploy()

    cluster.project.kubectl("wait", "--for=delete", "namespace/mesh", "--timeout=50s")
    assert "tailscale" not in cluster.kubectl("get", "crds,clusterrolebindings", "--output=name")
    assert "finalizers" not in cluster.get("service", "web")["metadata"]
