"""Both add-ons on one cluster of three servers, with stand-in controllers in real pods. The tests run in order."""

import base64
import hashlib
import json
import re
import select
import shlex
import socket
import threading
from contextlib import ExitStack, contextmanager

import pytest
import yaml

from tests.lab import addons
from tests.lab.lab import in_parallel
from tests.lab.scenarios.own_cluster import OwnCluster
from tests.lab.scenarios.workloads import ready_pods, run_app
from tests.lab.wait import wait_until

SECRET = "TAILSCALE_OAUTH_CLIENT_SECRET"
READY = "[tailscale] the operator is ready"
RELEASES = ["tailscale-operator", "tailscale-proxy-classes"]
FLUX, TAILSCALE = "--namespace=flux-system", "--namespace=tailscale"
SYNC = ("gitrepository/flux-system", "kustomization/flux-system", "--namespace=flux-system")


@pytest.fixture(scope="module")
def cluster(module_lab):
    sections = addons.publish(module_lab)
    sections["flux"] |= {"password": {"env": "GIT_TOKEN"}, "sops_age_key": {"env": "AGE_KEY"}}
    cluster = OwnCluster(
        module_lab, 3, env=addons.ENV | {"GIT_TOKEN": "first-token", "AGE_KEY": "only-copy"}, ssh_timeout="5s"
    )
    cluster.project.config |= sections
    cluster.first_deploy = cluster.deploy()
    return cluster


def helm(cluster, *arguments):
    return cluster.project.run(["helm", *arguments, TAILSCALE]).stdout


def releases(cluster):
    return {each["name"]: each["status"] for each in json.loads(helm(cluster, "list", "--output=json"))}


def secret(cluster, namespace, name):
    data = cluster.get("secret", name, namespace)["data"]
    return {key: base64.b64decode(value).decode() for key, value in data.items()}


def identities(cluster):
    """They change when the CRD was deleted or the operator restarted."""
    things = cluster.get("crd", "proxyclasses.tailscale.com"), *ready_pods(cluster.get("pods", TAILSCALE))
    return [thing["metadata"]["uid"] for thing in things]


def lose_the_releases(cluster):
    """The Helm provider drops them from the state when a refresh cannot reach the API."""
    rule = "ipproto tcp dport 6443-8443 unreachable"
    cluster.lab.operator.ip(f"rule add {rule}")
    try:
        cluster.project.terraform("apply", "-refresh-only", "-auto-approve")
    finally:
        cluster.lab.operator.ip(f"rule del {rule}")
    assert "helm_release" not in cluster.project.terraform("state", "list").output


def assert_installed(cluster):
    assert releases(cluster) == dict.fromkeys(RELEASES, "deployed")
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
        env[SECRET], settings["required"] = "rejected calling actor does not have enough permissions (403)", True
        scopes, tags = "devices:core, auth_keys and services", "it has the tags tag:k8s-operator"
        cluster.fails(
            "Tailscale rejected it", scopes, tags, "does not have enough permissions (403)", "Pods in tailscale"
        )

        env[SECRET], settings["required"] = "rejected Status: 400, Message: requested tags are invalid", False
        settings["proxy_classes"], cluster.project.config["flux"]["path"] = {"meanwhile": {}}, "meanwhile"
        assert cluster.deploy().says("[warning] The Tailscale operator is not ready: Tailscale rejected it")
        assert cluster.get("proxyclass", "meanwhile")
        assert cluster.get("kustomization", "flux-system", FLUX)["spec"]["path"] == "meanwhile"

        env[SECRET], settings["required"], settings["timeout"] = "silent", True, "4s"
        silence = "The Tailscale operator is not ready: it did not say so within 4s"
        cluster.fails(silence, scopes, tags)
        wait_until(lambda: ready_pods(cluster.get("pods", TAILSCALE)), "Kubernetes to take the operator for ready")
        settings["required"] = False
        assert cluster.deploy().says(f"[warning] {silence}")


def test_a7_rotated_secrets_arrive_and_restart_the_operator(cluster):
    cluster.project.env |= {SECRET: "rotated", "GIT_TOKEN": "second-token"}
    assert cluster.deploy().says(READY)
    assert_operator_has_read(cluster, "rotated")
    assert secret(cluster, FLUX, "flux-system") == {"username": "git", "password": "second-token"}


def test_a5_missing_credentials_never_uninstall_the_operator(cluster):
    before = identities(cluster)
    with cluster.draft():
        del cluster.project.env[SECRET]
        assert cluster.project.plan().empty
        cluster.project.config["tailscale"] |= {"required": True, "hostname": "upgraded"}
        result = cluster.deploy()
    assert result.says("keeps its current credentials") and result.says(SECRET)
    assert_installed(cluster)
    assert identities(cluster) == before
    assert secret(cluster, TAILSCALE, "operator-oauth")["client_secret"] == "rotated"


def test_a8_classes_arrive_as_written_without_nulls_and_a_misspelt_field_is_refused(cluster):
    text = "{{ .Release.Name }} ${HOME} %{x} \"$(id)\" 'é' \U0001f600\r\n" * 200
    pod = {"annotations": {"note": text, "gone": None}, "affinity": {"nodeAffinity": None}, "tolerations": [None, {}]}
    big = {"statefulSet": {"pod": {"securityContext": {"runAsUser": 2_000_000_000}}}}
    cluster.apply(
        {"apiVersion": "tailscale.com/v1alpha1", "kind": "ProxyClass", "metadata": {"name": "theirs"}, "spec": {}}
    )
    with cluster.draft():
        cluster.project.config["tailscale"] |= {
            "proxy_class": {"metrics": {"enable": False, "serviceMonitor": None}, "statefulSet": {"pod": pod}},
            "proxy_classes": {"123": {}, "big": big},
        }
        cluster.deploy()
        pod["affinity"]["nodeAfinity"] = None
        cluster.fails("statefulSet.pod.affinity.nodeAfinity: unknown key")
    wanted = {
        "default": {
            "metrics": {"enable": False},
            "statefulSet": {"pod": {"annotations": {"note": text}, "affinity": {}, "tolerations": [{}]}},
        },
        "123": {},
        "big": big,
    }
    # The API server drops nulls that arrive by other ways than server-side apply, so look at what was sent.
    sent = helm(cluster, "get", "manifest", RELEASES[1])
    assert specs(filter(None, yaml.safe_load_all(sent))) == wanted
    cluster.kubectl("apply", "--server-side", "--validate=strict", "--dry-run=server", "-f-", input=sent)
    assert specs(cluster.get("proxyclasses")["items"]) == wanted | {"theirs": {}}


def specs(items):
    return {item["metadata"]["name"]: item["spec"] for item in items}


def test_a4_a6_a_release_that_failed_and_left_the_state_is_adopted_and_repaired(cluster):
    before = identities(cluster)
    with cluster.draft():
        cluster.project.config["tailscale"]["values"] = {"operatorConfig": {"podLabels": {"team": "not a label"}}}
        cluster.fails("The Helm release tailscale-operator failed", "not a label", "Pods in tailscale", "Events:")
    assert releases(cluster)[RELEASES[0]] == "failed"
    lose_the_releases(cluster)
    assert cluster.deploy().says(READY)
    assert_installed(cluster)
    assert identities(cluster) == before
    assert specs(cluster.get("proxyclasses")["items"]) == {"default": {}, "theirs": {}}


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


def test_a11_what_flux_has_taken_over_is_left_to_it(cluster):
    def arguments(name):
        return cluster.get("deployment", name, FLUX)["spec"]["template"]["spec"]["containers"][0]["args"]

    # As kustomize-controller applies what it finds in Git.
    theirs = cluster.get("deployment/helm-controller", "kustomization/flux-system", FLUX)
    for item in theirs["items"]:
        labels = {f"kustomize.toolkit.fluxcd.io/{key}": "flux-system" for key in ("name", "namespace")}
        item["metadata"] = {"name": item["metadata"]["name"], "labels": item["metadata"]["labels"] | labels}
    theirs["items"][0]["spec"]["template"]["spec"]["containers"][0]["args"] = ["--from-git"]
    theirs["items"][1]["spec"]["path"] = "from/git"
    as_flux = ("--server-side", "--force-conflicts", "--field-manager=kustomize-controller")
    cluster.kubectl("apply", *as_flux, FLUX, "-f-", input=json.dumps(theirs))

    with cluster.draft():
        settings = cluster.project.config["flux"]
        ours = {"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": "--ours"}
        settings["patches"][0]["operations"].append(ours)
        settings["path"] = "ours"
        result = cluster.deploy()
        assert result.says("such as Deployment/helm-controller") and result.says("Kustomization/flux-system from Git")
        assert arguments("helm-controller") == ["--from-git"] and "--ours" in arguments("source-controller")

        cluster.kubectl("delete", "deployment", "source-controller", FLUX)
        for key in ("url", "path", "password", "sops_age_key"):
            del settings[key]
        result = cluster.deploy()
        assert result.says("flux-system keeps password, username") and result.says("sops-age keeps age.agekey")
        assert arguments("helm-controller") == ["--from-git"] and "--ours" in arguments("source-controller")
        assert cluster.get("kustomization", "flux-system", FLUX)["spec"]["path"] == "from/git"
        assert secret(cluster, FLUX, "flux-system")["password"] == "second-token"
        assert secret(cluster, FLUX, "sops-age") == {"age.agekey": "only-copy"}
        assert cluster.project.plan().empty


def add_own_resource(project):
    """Beside the synthesized stack, since importing the provider's binding would slow every synthesis."""
    (helm_provider,) = json.loads((project.stack_dir / "cdk.tf.json").read_text())["provider"]["helm"]
    own = {
        "provider": {"kubernetes": helm_provider["kubernetes"]},
        "resource": {"kubernetes_config_map_v1": {"own": {"metadata": {"name": "own"}}}},
    }
    (project.stack_dir / "own.tf.json").write_text(json.dumps(own))
    project.terraform("init")
    project.terraform("apply", "-auto-approve", "-target=kubernetes_config_map_v1.own")


def named_step(result, start):
    found = re.search(f"`terraform ({start} [^`]+)`", " ".join(result.output.split()))
    assert result.returncode and found, result.output
    return shlex.split(found[1])


def test_a2_a9_with_every_server_down_removal_is_refused_and_destroy_works(cluster):
    add_own_resource(cluster.project)
    in_parallel(lambda host: host.power_off(), cluster.hosts)
    cluster.lab.expire_arp_cache()
    state = cluster.project.state_file.read_text()
    cluster.project.terraform(*named_step(cluster.project.destroy(check=False), "state rm"))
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
    cluster.project.terraform(*named_step(cluster.project.deploy(check=False), "apply"), "-auto-approve")
    assert cluster.deploy().says(READY)
    assert_installed(cluster)
    assert cluster.get("configmap", "own")
    cluster.project.terraform("state", "rm", "kubernetes_config_map_v1.own")
    (cluster.project.stack_dir / "own.tf.json").unlink()


def test_a9_removed_addons_leave_nothing_but_the_workloads_even_if_the_state_lost_them(cluster):
    run_app(cluster, "web", 1)
    for finalizer, things in (("finalizers.fluxcd.io", SYNC), ("tailscale.com/finalizer", ["proxyclass/default"])):
        cluster.kubectl("patch", *things, "--type=merge", "-p", json.dumps({"metadata": {"finalizers": [finalizer]}}))
    lose_the_releases(cluster)
    helm(cluster, "uninstall", RELEASES[1])  # what is already gone counts as done
    cluster.kubectl("delete", "deployment", "helm-controller", FLUX)
    with cluster.draft():
        del cluster.project.config["flux"], cluster.project.config["tailscale"]
        assert cluster.deploy().says("The Helm release tailscale-operator is not in the state")
    cluster.project.kubectl("wait", "--for=delete", "namespace/tailscale", "namespace/flux-system", "--timeout=50s")
    left = cluster.kubectl("get", "crds,clusterroles,clusterrolebindings", "--output=name")
    assert "flux" not in left and "tailscale" not in left
    assert len(ready_pods(cluster.get("pods", "-l", "app=web"))) == 1


def test_a5_without_credentials_a_new_operator_is_skipped_or_refused(cluster):
    with cluster.draft():
        del cluster.project.config["flux"], cluster.project.env[SECRET]
        result = cluster.deploy()
        assert result.says("The Tailscale operator is skipped") and result.says(SECRET)
        cluster.project.config["tailscale"]["required"] = True
        cluster.fails(f"{SECRET} is not set")
    assert "tailscale" not in cluster.kubectl("get", "namespaces,crds")


def test_a2_plan_deploy_and_destroy_work_with_the_first_server_down(cluster):
    others = set(cluster.nodes()) - {"server-s1"}
    cluster.kubectl("cordon", *others)
    settings = cluster.project.config["tailscale"]
    settings["required"] = True
    cluster.deploy()
    assert_installed(cluster)
    cluster.kubectl("uncordon", *others)

    cluster["s1"].power_off()  # and the add-ons' pods with it
    cluster.lab.expire_arp_cache()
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
