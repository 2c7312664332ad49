"""Both add-ons on one cluster of three servers, with stand-in controllers in real pods. The tests run in order."""

import hashlib
import json
import select
import socket
import threading
from contextlib import ExitStack, contextmanager

import pytest

from tests.lab import addons
from tests.lab.lab import in_parallel
from tests.lab.scenarios.own_cluster import OwnCluster
from tests.lab.scenarios.workloads import ready_pods, run_app
from tests.lab.wait import wait_until

SECRET = "TAILSCALE_OAUTH_CLIENT_SECRET"
READY = "[tailscale] the operator is ready"
RELEASES = ["tailscale-operator", "tailscale-proxy-classes"]
SYNC = ("gitrepository/flux-system", "kustomization/flux-system", "--namespace=flux-system")


@pytest.fixture(scope="module")
def cluster(module_lab):
    sections = addons.publish(module_lab)
    cluster = OwnCluster(module_lab, 3, env=addons.ENV, ssh_timeout="5s")
    cluster.project.config |= sections
    cluster.first_deploy = cluster.deploy()
    return cluster


def assert_installed(cluster):
    assert cluster.project.run(["helm", "list", "-A", "--deployed", "--short"]).stdout.split() == RELEASES
    assert cluster.get("proxyclass", "default")
    assert len(cluster.get(*SYNC)["items"]) == 2
    wait_until(lambda: len(ready_pods(cluster.get("pods", "--namespace=flux-system"))) == 4, "Flux's pods")


def assert_operator_has_read(cluster, secret):
    log = cluster.kubectl("logs", "deployment/operator", "--namespace=tailscale")
    assert hashlib.sha256(secret.encode()).hexdigest()[:12] in log


@contextmanager
def traps_on_loopback(lab, *ports):
    """Notes who dials the operator's machine, and hangs up at once: Helm would wait for an answer for ever."""
    dialled, done = [], threading.Event()

    def hang_up():
        while not done.is_set():
            for trap in select.select(traps, [], [], 0.1)[0]:
                trap.accept()[0].close()
                dialled.append(trap.getsockname())

    with ExitStack() as stack:
        with lab.operator.entered():
            traps = [stack.enter_context(socket.create_server(("127.0.0.1", port))) for port in ports]
        thread = threading.Thread(target=hang_up)
        thread.start()
        stack.callback(thread.join)
        stack.callback(done.set)
        yield dialled


def test_one_deploy_installs_both_and_the_next_plans_nothing(cluster):
    assert cluster.first_deploy.says(READY)
    assert_installed(cluster)
    assert cluster.project.plan().empty


def test_a6_a_rejected_or_silent_operator_is_not_ready(cluster):
    settings, env = cluster.project.config["tailscale"], cluster.project.env
    with cluster.draft():
        env[SECRET], settings["required"] = "rejected", True
        scopes, tags = "devices:core, auth_keys and services", "it has the tags tag:k8s-operator"
        cluster.fails(
            "Tailscale rejected it", scopes, tags, "does not have enough permissions (403)", "Pods in tailscale"
        )

        env[SECRET], settings["required"], settings["timeout"] = "silent", False, "8s"
        result = cluster.deploy()
        assert result.says("[warning] The Tailscale operator is not ready: it did not say so within 8s")
        pods = ("pods", "--namespace=tailscale")
        wait_until(lambda: ready_pods(cluster.get(*pods)), "the silent operator, which Kubernetes takes for ready")


def test_a7_a_rotated_secret_restarts_the_operator(cluster):
    cluster.project.env[SECRET] = "rotated"
    assert cluster.deploy().says(READY)
    assert_operator_has_read(cluster, "rotated")


def test_a1_a_fresh_checkout_with_a_node_change_pending_dials_only_the_cluster(cluster):
    cluster.set_agents("a1")
    teammate = cluster.project.second_checkout()
    teammate.config["tailscale"]["hostname"] = "teammate"
    with traps_on_loopback(cluster.lab, 80, 443, 6443, 8080) as dialled:
        theirs = {
            "current-context": "theirs",
            "clusters": [{"name": "theirs", "cluster": {"server": "http://127.0.0.1:6443"}}],
            "contexts": [{"name": "theirs", "context": {"cluster": "theirs"}}],
        }
        kubeconfig = teammate.dir.with_suffix(".home") / ".kube" / "config"
        kubeconfig.parent.mkdir()
        kubeconfig.write_text(json.dumps(theirs))
        teammate.env |= dict.fromkeys(["KUBECONFIG", "KUBE_CONFIG_PATH"], str(kubeconfig))
        plan = teammate.plan(save=teammate.dir / "saved")
        assert not plan.says("helm_release.tailscale_operator_F61CC31A[0] will be created")
        assert teammate.terraform("apply", teammate.dir / "saved").says(READY)
    assert dialled == []
    assert "agent-work-a1" in cluster.nodes()
    assert "teammate" in teammate.run(["helm", "get", "values", RELEASES[0], "--namespace=tailscale"]).stdout


def test_a2_a9_with_every_server_down_removal_is_refused_and_destroy_works(cluster):
    in_parallel(lambda host: host.power_off(), cluster.hosts)
    state = cluster.project.state_file.read_text()
    with cluster.draft():
        del cluster.project.config["flux"]
        cluster.fails("Cannot remove flux while the Kubernetes API is unreachable")
    assert cluster.project.destroy().says("The add-ons are left in the cluster")
    assert cluster.project.state()["resources"] == []
    cluster.project.state_file.write_text(state)


def test_a3_a_rebuilt_cluster_gets_the_addons_again(cluster):
    for host in cluster.hosts:
        host.wipe(keep_host_key=True)
    cluster.lab.boot(*(host for host in cluster.hosts if not host.running))
    assert cluster.deploy().says(READY)
    assert_installed(cluster)


def test_a9_removed_addons_leave_nothing_but_the_workloads(cluster):
    run_app(cluster, "web", 1)
    for finalizer, things in (("finalizers.fluxcd.io", SYNC), ("tailscale.com/finalizer", ["proxyclass/default"])):
        cluster.kubectl("patch", *things, "--type=merge", "-p", json.dumps({"metadata": {"finalizers": [finalizer]}}))
    with cluster.draft():
        del cluster.project.config["flux"], cluster.project.config["tailscale"]
        cluster.deploy()
    cluster.project.kubectl("wait", "--for=delete", "namespace/tailscale", "namespace/flux-system", "--timeout=50s")
    left = cluster.kubectl("get", "crds,clusterroles,clusterrolebindings", "--output=name")
    assert "flux" not in left and "tailscale" not in left
    assert len(ready_pods(cluster.get("pods", "-l", "app=web"))) == 1


def test_a2_plan_deploy_and_destroy_work_with_the_first_server_down(cluster):
    others = set(cluster.nodes()) - {"server-s1"}
    cluster.kubectl("cordon", *others)
    settings = cluster.project.config["tailscale"]
    settings["required"] = True
    cluster.deploy()
    assert_installed(cluster)
    cluster.kubectl("uncordon", *others)

    cluster["s1"].power_off()  # and the add-ons' pods with it
    settings["proxy_classes"] = {"added": {}}
    cluster.agent_entries["a1"]["config"]["node_label"] = {"changed": "yes"}
    wait_until(
        lambda: cluster["s2"].run("k3s kubectl get --raw=/readyz", check=False).returncode == 0, "etcd's election"
    )
    assert not cluster.project.plan().empty
    cluster.deploy()
    assert cluster.get("proxyclass", "added")
    cluster.project.destroy()
    assert cluster.get("deployments", "--namespace=flux-system")["items"] == []
    assert cluster.get("deployments", "--namespace=tailscale")["items"] == []
    assert cluster.get("deployment", "web")
