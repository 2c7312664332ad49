"""FluxBootstrap through real Terraform, with Flux's real manifests on a real API server. No controller runs."""

import base64
import json
import select
import socket
import threading
from contextlib import contextmanager

import asyncssh
import pytest

from cdktf_k3s import Secret
from cdktf_k3s.runtime.addons.cluster import Cluster, manifest
from cdktf_k3s.spec.flux import COMPONENTS, KUSTOMIZATION, REPOSITORY
from tests.integration.addon_stack import AddonStack, is_going, secret_data, uid
from tests.integration.ssh_server import ssh_server
from tests.lab.addons import GIT_URL, flux_manifests

HERE = "--namespace=flux-system"
HOST_KEYS = [asyncssh.generate_private_key(kind) for kind in ("ssh-ed25519", "ecdsa-sha2-nistp256", "ssh-rsa")]
FROM_GIT = {"kustomize.toolkit.fluxcd.io/name": "flux-system", "kustomize.toolkit.fluxcd.io/namespace": "flux-system"}


@pytest.fixture
def stack(tmp_path, empty_api, addon_sections):
    return AddonStack(tmp_path, empty_api, flux=addon_sections["flux"])


@pytest.fixture
def git_host():
    """Accepts nothing, so any attempt to connect stays in its queue."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener


@contextmanager
def answering(api, failure=None):
    """Stands in for the controllers: it answers each request to sync in the two objects' status."""
    cluster, done = Cluster({"kubeconfig": str(api.kubeconfig)}), threading.Event()

    def answer(kind, status):
        for item in cluster.find(*kind):
            reason, message = failure if failure and kind == REPOSITORY else ("Succeeded", "")
            ready = {"type": "Ready", "status": str(not message), "reason": reason, "message": message}
            status["conditions"] = [{**ready, "lastTransitionTime": "2026-01-01T00:00:00Z"}]
            status["lastHandledReconcileAt"] = item["metadata"]["annotations"]["reconcile.fluxcd.io/requestedAt"]
            path = (
                f"/apis/{kind[0]}/namespaces/flux-system/{kind[1].lower().replace('ory', 'orie')}s/flux-system/status"
            )
            cluster.request("PATCH", path, {"status": status}, "application/merge-patch+json")

    def run():
        artifact = {"digest": "sha256:00", "lastUpdateTime": "2026-01-01T00:00:00Z", "path": "a", "url": "a"}
        while not done.wait(0.2):
            answer(REPOSITORY, {"artifact": {**artifact, "revision": "main@sha1:abc"}})
            answer(KUSTOMIZATION, {"lastAppliedRevision": "main@sha1:abc"})

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def containers(api):
    items = (api.get("deployments", HERE) or {"items": []})["items"]
    return {item["metadata"]["name"]: item["spec"]["template"]["spec"]["containers"][0] for item in items}


def sync_spec(api, kind):
    return api.get(kind, "flux-system", HERE)["spec"]


def test_settings_reach_the_cluster_and_follow_edits(stack, api):
    (stack.folder / "flux.yaml").write_text(flux_manifests())
    (stack.folder / "age.key").write_text("AGE-SECRET-KEY-1\n")
    stack.env |= {"TOKEN": "first", "DB": "hunter2"}
    concurrent = {"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": "--concurrent=9"}
    stack.sections["flux"] = {
        "url": GIT_URL,
        "tag": "v1",
        "path": "clusters/prod",
        "interval": "5m",
        "prune": False,
        "timeout": "0s",
        "password": Secret.env("TOKEN"),
        "sops_age_key": Secret.file("age.key"),
        "substitute": {"domain": "${HOME}.example.com", "db": Secret.env("DB")},
        "manifests_file": "flux.yaml",
        "components": list(COMPONENTS),
        "registry": "mirror.example.com:5000/flux",
        "patches": [{"kind": "Deployment", "name": "kustomize-controller", "operations": [concurrent]}],
    }
    stack.deploy()
    running = containers(api)
    assert sorted(running) == sorted(COMPONENTS)
    assert all(each["image"].startswith(f"mirror.example.com:5000/flux/{name}:v") for name, each in running.items())
    for flag in ("--concurrent=9", "--feature-gates=StrictPostBuildSubstitutions=true"):
        assert [name for name, each in running.items() if flag in each["args"]] == ["kustomize-controller"]
    assert "cluster.local" not in str(running)
    assert sync_spec(api, "gitrepository") == {
        "url": GIT_URL,
        "ref": {"tag": "v1"},
        "interval": "5m",
        "timeout": "60s",
        "secretRef": {"name": "flux-system"},
    }
    kustomization = sync_spec(api, "kustomization")
    assert [kustomization[key] for key in ("path", "interval", "prune")] == ["clusters/prod", "5m", False]
    assert kustomization["decryption"] == {"provider": "sops", "secretRef": {"name": "sops-age"}}
    assert kustomization["postBuild"]["substitute"] == {"domain": "${HOME}.example.com"}
    assert secret_data(api, "flux-system", kustomization["postBuild"]["substituteFrom"][0]["name"]) == {"db": "hunter2"}
    assert secret_data(api, "flux-system", "sops-age") == {"age.agekey": "AGE-SECRET-KEY-1"}
    stack.assert_plans_nothing()

    (stack.folder / "flux.yaml").write_text(flux_manifests().replace("--log-level=info", "--log-level=debug"))
    stack.deploy()
    assert "--log-level=debug" in containers(api)["source-controller"]["args"]

    api.patch("kustomization", "flux-system", HERE, metadata={"finalizers": ["finalizers.fluxcd.io"]})
    stack.sections["flux"] = {"manifests_file": "flux.yaml", "components": ["source-controller"], "timeout": "0s"}
    assert stack.deploy().says("Flux is not ready: source-controller is not running")
    assert list(containers(api)) == ["source-controller"]
    assert not any("--events-addr" in flag for flag in containers(api)["source-controller"]["args"])
    assert api.get("gitrepositories,kustomizations,secrets", HERE) is None
    assert api.get("crd", "helmreleases.helm.toolkit.fluxcd.io")


def test_the_hosts_network_can_be_chosen_on_any_cluster(stack, api):
    status = {"addresses": [{"type": "InternalIP", "address": "10.0.0.1"}]}
    node = manifest("v1", "Node", "a", metadata={"labels": {"edge": ""}}, status=status)
    api.kubectl("create", "-f-", input=json.dumps(node))
    stack.sections["flux"]["host_network"] = {"node_label": "edge", "api_host": "api.invalid", "api_port": 7443}
    stack.deploy()

    environment = {each["name"]: each.get("value") for each in containers(api)["source-controller"]["env"]}
    assert [environment[f"KUBERNETES_SERVICE_{part}"] for part in ("HOST", "PORT")] == ["api.invalid", "7443"]
    affinity = api.get("deployment", "source-controller", HERE)["spec"]["template"]["spec"]["affinity"]
    rule = "requiredDuringSchedulingIgnoredDuringExecution"
    assert affinity["nodeAffinity"][rule]["nodeSelectorTerms"][0]["matchExpressions"][0]["key"] == "edge"
    assert affinity["podAntiAffinity"][rule] == [
        {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "source-controller"}}}
    ]


def test_a7_a_rotated_git_credential_arrives_and_the_sync_is_reported(stack, api):
    stack.sections["flux"] |= {"password": Secret.env("TOKEN"), "username": "me", "timeout": "60s", "required": True}
    stack.fails("TOKEN is not set")
    assert api.get("namespace", "flux-system") is None

    stack.env |= {"TOKEN": "wrong.", "PIN": 'hunter"2\nhunter3'}
    stack.sections["flux"]["substitute"] = {"pin": Secret.env("PIN")}
    encoded = [base64.b64encode(text.encode()).decode() for text in (stack.env["PIN"], "me:right")]
    quoted = " ".join([stack.env["PIN"], json.dumps(stack.env["PIN"]), encoded[0]])
    with answering(api, ("GitOperationFailed", f"unable to clone: authentication required {quoted} wrong.")):
        stack.fails("Flux has not synced: the GitRepository says GitOperationFailed: unable to clone", "required ***")
    stack.env["TOKEN"] = "right"
    with answering(api):
        assert stack.deploy().says("[flux] synced main@sha1:abc")
    assert secret_data(api, "flux-system", "flux-system") == {"username": "me", "password": "right"}

    api.apply(manifest("v1", "Node", "new"))
    assert stack.deploy().says("[flux] synced"), (
        "a change of nodes needs no new answer, which a dead node could not give"
    )

    about = {"kind": "Kustomization", "name": "flux-system", "namespace": "flux-system"}
    message = f"invalid {quoted} Basic {encoded[1]}"
    api.apply(manifest("v1", "Event", "old", "flux-system", message=message, involvedObject=about))
    stack.env |= {"TOKEN": "rotated", "PIN": "another"}
    stack.sections["flux"] |= {"timeout": "0s", "required": False}
    assert stack.deploy().says("no controller has answered"), "the last success says nothing about this credential"
    assert "invalid ***" in stack.logs[-1] and not any(
        text in "".join(stack.logs) for text in ("hunter", "wrong", *encoded)
    )
    assert secret_data(api, "flux-system", "flux-system")["password"] == "rotated"

    del stack.env["TOKEN"]
    settings, before = stack.sections["flux"], api.get("gitrepositories,kustomizations,secrets", HERE)
    stack.sections["flux"] = settings | {"url": "https://other.invalid/fleet"}
    stack.fails("The Git credential in the cluster may be for another host")
    stack.sections["flux"] = settings | {"substitute": {"db": Secret.env("DB")}}
    stack.fails("The cluster has no db in the Secret flux-system/flux-variables", "DB is not set")
    assert api.get("gitrepositories,kustomizations,secrets", HERE) == before
    stack.sections["flux"] = settings | {"url": f"{GIT_URL}-2"}
    assert stack.deploy().says("keeps its current credentials")
    assert sync_spec(api, "gitrepository")["url"] == f"{GIT_URL}-2"
    assert secret_data(api, "flux-system", "flux-system")["password"] == "rotated"


def test_a_deploy_key_is_made_once_and_host_keys_are_pinned(stack, api):
    settings = stack.sections["flux"]
    with ssh_server(HOST_KEYS) as port:
        settings["url"] = f"ssh://git@127.0.0.1:{port}/me/fleet"
        made = stack.deploy()
    secret = secret_data(api, "flux-system", "flux-system")
    assert made.says("made a deploy key", secret["identity.pub"], HOST_KEYS[0].get_fingerprint())
    assert (
        asyncssh.import_private_key(secret["identity"]).export_public_key().decode().strip() == secret["identity.pub"]
    )
    pinned = [f"[127.0.0.1]:{port} {key.export_public_key().decode().strip()}" for key in HOST_KEYS]
    assert secret["known_hosts"].splitlines() == pinned
    assert sync_spec(api, "gitrepository")["secretRef"] == {"name": "flux-system"}
    assert secret["identity"].splitlines()[2] not in str(stack.state()) + made.output

    assert stack.state()["outputs"]["flux_deploy_key"]["value"] == secret["identity.pub"]
    stack.assert_plans_nothing()

    api.patch("gitrepository", "flux-system", HERE, metadata={"finalizers": ["finalizers.fluxcd.io"]})
    old = api.get("gitrepository", "flux-system", HERE)
    settings |= {"branch": "next", "path": "moved"}
    stack.deploy()
    assert secret_data(api, "flux-system", "flux-system") == secret
    source = api.get("gitrepository", "flux-system", HERE)
    assert uid(source) != uid(old) and source["spec"]["ref"] == {"branch": "next"}
    history = api.history(int(old["metadata"]["resourceVersion"]))
    writes = [key.split("/")[3] for key in history if key.endswith("/flux-system/flux-system") and "toolkit" in key]
    assert writes[0] == "gitrepositories" and writes[-2:] == ["kustomizations", "gitrepositories"]
    assert writes.count("kustomizations") == 1, "the new path arrives while there is no source"

    settings["known_hosts"] = pinned[0].replace(str(port), "1")
    stack.fails(f"known_hosts has no key for [127.0.0.1]:{port}")
    key = asyncssh.generate_private_key("ssh-ed25519")
    stack.env["KEY"] = key.export_private_key().decode()
    settings |= {"known_hosts": pinned[0], "ssh_private_key": Secret.env("KEY")}
    stack.deploy()
    assert secret_data(api, "flux-system", "flux-system") == {
        "identity": stack.env["KEY"].strip(),
        "identity.pub": key.export_public_key().decode().strip(),
        "known_hosts": pinned[0],
    }
    assert uid(api.get("gitrepository", "flux-system", HERE)) == uid(source)


def test_the_advice_after_a_failed_sync_fits_its_cause(stack, api):
    host_key = HOST_KEYS[0].export_public_key().decode()
    ssh = {"url": "ssh://git@git.invalid/fleet", "known_hosts": f"git.invalid {host_key}"}
    stack.sections["flux"] |= ssh | {"required": True, "timeout": "60s"}
    remedies = {
        "ssh: handshake failed: ssh: unable to authenticate": "read access to ssh://git@git.invalid/fleet",
        "ssh: handshake failed: knownhosts: key mismatch": "give them in `known_hosts`",
        "BuildFailed: cannot get sops data key": "in `sops_age_key`",
    }
    for cause, remedy in remedies.items():
        with answering(api, ("GitOperationFailed", cause)):
            assert list(filter(stack.fails(cause).says, remedies.values())) == [remedy]


def test_a9_removing_flux_disarms_it_first_and_keeps_its_workloads(stack, api, git_host):
    stack.sections["flux"]["url"] = f"https://127.0.0.1:{git_host.getsockname()[1]}/fleet"
    stack.deploy()
    defaults = {"prune": True, "deletionPolicy": "Orphan", "decryption": {"provider": "sops"}}
    assert sync_spec(api, "kustomization").items() >= defaults.items()
    theirs = {"interval": "1m", "prune": True, "sourceRef": {"kind": "GitRepository", "name": "flux-system"}}
    api.apply(
        manifest(*KUSTOMIZATION, "apps", "default", metadata={"finalizers": ["finalizers.fluxcd.io"]}, spec=theirs),
        manifest("v1", "ConfigMap", "app", "flux-system", metadata={"labels": FROM_GIT}),
    )
    workload = api.get("configmap", "app", HERE)
    since = int(workload["metadata"]["resourceVersion"])

    stack.sections = {}
    stack.deploy()
    assert api.get("deployments,clusterrolebindings,crds", "-A", "--selector=app.kubernetes.io/part-of=flux") is None
    assert uid(api.get("configmap", "app", HERE)) == uid(workload)
    assert not is_going(api.get("namespace", "flux-system"))
    history = api.history(since)
    first_touch = history.index("/registry/kustomize.toolkit.fluxcd.io/kustomizations/default/apps")
    assert history.index("/registry/clusterrolebindings/cluster-reconciler-flux-system") < first_touch
    assert history.index("/registry/deployments/flux-system/kustomize-controller") < first_touch
    stack.assert_plans_nothing()
    assert not select.select([git_host], [], [], 0)[0], "something dialled the Git host"
