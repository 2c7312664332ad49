"""Both add-ons on a cluster that is given by its kubeconfig."""

import base64
import json
import os
import shutil
import threading
import zipfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from cdktf import TerraformVariable

from cdktf_k3s import Secret
from tests.integration.addon_stack import AddonStack, is_going, secret_data

MARKER = "s3cr3t-marker"


@pytest.fixture
def stack(tmp_path, empty_api, addon_sections):
    folder = tmp_path / "first"
    folder.mkdir()
    stack = AddonStack(folder, empty_api, **addon_sections)
    stack.sections["tailscale"]["timeout"] = "0s"
    return stack


def installed(api):
    return {f"{item['metadata']['namespace']}/{item['metadata']['name']}" for item in api.get("deploy", "-A")["items"]}


@contextmanager
def command_lines():
    """Samples those of this test's descendants."""
    seen, done = set(), threading.Event()

    def visit(pid):
        with suppress(OSError):
            seen.add(Path(f"/proc/{pid}/cmdline").read_bytes())
            for children in Path(f"/proc/{pid}/task").glob("*/children"):
                for child in children.read_text().split():
                    visit(child)

    def sample():
        while not done.wait(0.05):
            visit(os.getpid())

    thread = threading.Thread(target=sample)
    thread.start()
    try:
        yield seen
    finally:
        done.set()
        thread.join()


@pytest.mark.parametrize("engine", ["terraform", "tofu"])
def test_k20_a3_no_secret_is_left_anywhere_and_a_rebuilt_cluster_gets_the_addons_again(stack, api, engine):
    stack.engine = engine
    stack.env = dict.fromkeys(["TAILSCALE_OAUTH_CLIENT_ID", "TAILSCALE_OAUTH_CLIENT_SECRET", "SECRET"], MARKER)
    secret = Secret.env("SECRET")
    stack.sections["flux"] |= {"password": secret, "sops_age_key": secret, "substitute": {"db": secret}}
    with command_lines() as commands:
        stack.run("plan", "-out=saved")
        stack.run("apply", "saved")
    assert any(b"addons.flux.install" in command for command in commands)
    assert secret_data(api, "tailscale", "operator-oauth")["client_secret"] == MARKER
    stack.assert_plans_nothing()

    with zipfile.ZipFile(stack.directory / "saved") as plan:
        places = [plan.read(name) for name in plan.namelist()]
    files = [file for file in stack.folder.rglob("*") if file.is_file() and "providers" not in file.parts]
    assert stack.folder / "stack.tfstate" in files
    release = api.run("helm", "get", "all", "tailscale-operator", "--namespace=tailscale").stdout
    places += [*map(Path.read_bytes, files), *commands, *map(str.encode, [*stack.logs, release])]
    for text in (MARKER.encode(), base64.b64encode(MARKER.encode())[:-4], api.token.encode()):
        assert not any(text in place for place in places)

    before = installed(api)
    api.rebuild()
    stack.deploy()
    assert installed(api) == before
    assert len(before) == 5
    assert api.get("proxyclass", "default") and api.get("kustomizations", "-A")
    assert secret_data(api, "flux-system", "flux-system")["password"] == MARKER

    stack.destroy()
    assert api.get("deployments,secrets", "-A") is None
    assert is_going(api.get("namespace", "tailscale")) and is_going(api.get("namespace", "flux-system"))


def test_terraform_variables_work_as_secrets_and_have_their_rules_checked(stack, api):
    def use_variables(scope, sections):
        secret = TerraformVariable(scope, "secret", type="string", sensitive=True).string_value
        tag, url = (TerraformVariable(scope, name, type="string").string_value for name in ("tag", "url"))
        sections["tailscale"] |= {"oauth_client_secret": secret, "proxy_tags": [tag, "tag:b"]}
        sections["flux"] |= {"url": url, "password": secret}

    stack.before = use_variables
    stack.env |= {"TF_VAR_secret": MARKER, "TF_VAR_tag": "a", "TF_VAR_url": "git@example.com:fleet"}
    stack.fails("proxy_tags[0]: must be a tag such as tag:k8s", "url: must be https://host/path")

    stack.env |= {"TF_VAR_tag": "tag:a", "TF_VAR_url": "https://git.invalid/other"}
    assert stack.deploy().says('policy needs "tagOwners": {"tag:k8s-operator": [], "tag:a": ["tag:k8s-operator"]')
    template = api.get("deployment", "operator", "--namespace=tailscale")["spec"]["template"]
    stack.env["TF_VAR_secret"] = f"{MARKER}-2"
    stack.deploy()
    assert secret_data(api, "tailscale", "operator-oauth")["client_secret"] == f"{MARKER}-2"
    assert secret_data(api, "flux-system", "flux-system")["password"] == f"{MARKER}-2"
    assert api.get("deployment", "operator", "--namespace=tailscale")["spec"]["template"] != template
    assert MARKER not in json.dumps(stack.state()) + "".join(stack.logs)


def test_the_cluster_is_never_guessed(stack, api, tmp_path):
    shutil.copytree(api.folder / "tls", stack.folder / "tls")
    config = json.loads(api.kubeconfig.read_text())
    config["clusters"].append({"name": "other", "cluster": {"server": "https://127.0.0.1:0"}})
    config["contexts"].append({"name": "other", "context": {"cluster": "other", "user": "test"}})
    stack.cluster = {"kubeconfig": "config"}
    stack.fails("The kubeconfig config does not exist")
    (stack.folder / "config").write_text(json.dumps(config | {"current-context": "other"}))
    stack.fails("Set `context` to one of the contexts in config: test, other")

    stack.cluster["context"] = "test"
    (stack.folder / "theirs").write_text(json.dumps(config | {"contexts": [config["contexts"][1] | {"name": "test"}]}))
    stack.env |= dict.fromkeys(["KUBECONFIG", "KUBE_CONFIG_PATH", "KUBE_CONFIG_PATHS"], str(stack.folder / "theirs"))
    stack.fails("unset KUBE_CONFIG_PATHS")
    del stack.env["KUBE_CONFIG_PATHS"]  # the one of the three that the Helm provider prefers to its own setting
    stack.deploy()

    moved = AddonStack(stack.folder.rename(tmp_path / "second"), api, **stack.sections)
    moved.cluster = stack.cluster
    moved.assert_plans_nothing()

    state, moved.sections = moved.state(), {}
    api.stop()
    try:
        moved.fails("No add-on can be changed or removed until it answers")
    finally:
        api.start()
    assert moved.state()["resources"] == state["resources"]
    assert len(installed(api)) == 5
