"""TailscaleOperator through real Terraform and Helm, on a real API server, with a stand-in chart."""

import base64
import gzip
import json

import pytest

from cdktf_k3s.runtime.addons import registry
from cdktf_k3s.runtime.addons.cluster import manifest
from cdktf_k3s.runtime.errors import Refusal
from tests.integration.addon_stack import AddonStack, is_going, secret_data, uid

SECRET = "TAILSCALE_OAUTH_CLIENT_SECRET"
HERE = "--namespace=tailscale"
CRD = ("crd", "proxyclasses.tailscale.com")


@pytest.fixture
def stack(tmp_path, empty_api, addon_sections):
    # No pod runs here, so there is no readiness to wait for.
    return AddonStack(tmp_path, empty_api, tailscale=addon_sections["tailscale"] | {"timeout": "0s"})


def releases(api):
    return {each["name"]: each["status"] for each in json.loads(api.run("helm", "list", "-A", "-o", "json").stdout)}


def pod_template(api):
    return api.get("deployment", "operator", HERE)["spec"]["template"]


BOTH = {"tailscale-operator": "deployed", "tailscale-proxy-classes": "deployed"}


def test_a5_what_is_on_record_is_never_skipped(monkeypatch):
    entry = {"namespace": "tailscale"}
    declared = {"entries": {"tailscale": entry | {"tracker": 0}}, "trackers": [{}]}
    monkeypatch.setattr(registry, "track", lambda *_: {"skipped": "true"})
    monkeypatch.setattr(registry, "recall", lambda _: {"entries": {"tailscale": entry}})
    with pytest.raises(Refusal, match="Skipping tailscale for lack of credentials would uninstall"):
        registry.probe({"declared": declared, "memory": "memory", "salt": "", "cluster": {}, "reachable": "true"})


def test_a4_a7_an_adopted_rotated_or_damaged_secret_is_written_again(stack, api):
    chart = ("tailscale-operator", "--repo", stack.sections["tailscale"]["repository"])
    api.run("helm", "install", "tailscale-operator", *chart, HERE, "--create-namespace", "--set=oauth.clientSecret=old")
    assert secret_data(api, "tailscale", "operator-oauth") == {"client_secret": "old"}
    stack.deploy()
    assert secret_data(api, "tailscale", "operator-oauth")["client_secret"] == stack.env[SECRET]
    template = pod_template(api)
    api.patch("secret", "operator-oauth", HERE, stringData={"client_secret": "edited"})
    stack.deploy()
    assert secret_data(api, "tailscale", "operator-oauth")["client_secret"] == stack.env[SECRET]

    stack.env[SECRET] = "rotated\r\n"
    stack.deploy()
    assert secret_data(api, "tailscale", "operator-oauth") == {"client_id": "lab-client-id", "client_secret": "rotated"}
    assert pod_template(api)["metadata"]["annotations"] != template["metadata"]["annotations"]
    stack.assert_plans_nothing()

    stack.env = {}
    stack.sections["tailscale"]["workload_identity"] = {"client_id": "abc", "audience": "api.tailscale.com/abc"}
    stack.deploy()
    assert secret_data(api, "tailscale", "operator-oauth") is None
    assert "operator-oauth" not in str(pod_template(api))


def test_a4_a6_a_failed_first_install_or_an_abandoned_upgrade_is_repaired_in_place(stack, api):
    settings = stack.sections["tailscale"]
    api.apply(manifest("v1", "Namespace", "tailscale"))
    about = {"kind": "Pod", "name": "old", "namespace": "tailscale"}
    api.apply(manifest("v1", "Event", "old", "tailscale", reason="BackOff", message="a clue", involvedObject=about))
    settings["values"] = {"operatorConfig": {"podLabels": {"team": "not a label"}}}
    stack.fails("The Helm release tailscale-operator failed", "not a label", "Pods in tailscale", "BackOff old: a clue")
    assert releases(api) == {"tailscale-operator": "failed"}
    crd = api.get(*CRD)

    del settings["values"]
    stack.deploy()
    assert releases(api) == BOTH

    abandon_upgrade(api)
    assert stack.deploy().says("was left pending-upgrade")
    assert (releases(api), uid(api.get(*CRD))) == (BOTH, uid(crd))
    stack.assert_plans_nothing()


def abandon_upgrade(api):
    """Leaves the record that Helm writes before it changes anything."""
    (record,) = api.get("secrets", HERE, "--selector=name=tailscale-operator,status=deployed")["items"]
    release = json.loads(gzip.decompress(base64.b64decode(base64.b64decode(record["data"]["release"]))))
    release["version"] += 1
    release["info"] |= {"status": "pending-upgrade", "last_deployed": "2020-01-01T00:00:00.123456789+01:00"}
    labels = {"owner": "helm", "name": "tailscale-operator", "status": "pending-upgrade"}
    metadata = {"labels": {**labels, "version": str(release["version"])}}
    data = {"release": base64.b64encode(gzip.compress(json.dumps(release).encode())).decode()}
    name = f"sh.helm.release.v1.tailscale-operator.v{release['version']}"
    api.apply(manifest("v1", "Secret", name, "tailscale", metadata=metadata, type=record["type"], stringData=data))


def test_a9_removal_frees_finalizers_and_spares_what_is_not_ours(stack, api):
    stack.deploy()
    settings = stack.sections.pop("tailscale")
    stack.sections = {"tailscale_renamed": settings}
    stack.fails("The construct of the Helm release", "That uninstalls it")
    del stack.env[SECRET]  # so the new id counts as skipped
    stack.fails("The construct of the Helm release", "That uninstalls it")
    assert releases(api) == BOTH
    stack.sections = {"tailscale": settings | {"namespace": "other"}}
    stack.fails("The namespace of the Helm release", "from tailscale to other")

    api.patch("proxyclass", "default", metadata={"finalizers": ["tailscale.com/finalizer"]})
    held = {"finalizers": ["tailscale.com/finalizer", "example.com/theirs"]}
    api.apply(
        manifest("v1", "Service", "web", "default", metadata=held, spec={"ports": [{"port": 80}]}),
        manifest("v1", "Secret", "proxy", "tailscale", metadata={"labels": {"tailscale.com/managed": "true"}}),
        manifest("v1", "Secret", "theirs", "tailscale"),
    )
    stack.sections = {}
    assert stack.deploy().says("The namespace tailscale stays, because it still holds Secret/theirs")
    assert api.get(*CRD) is None
    assert api.get("service", "web")["metadata"]["finalizers"] == ["example.com/theirs"]
    assert [secret["metadata"]["name"] for secret in api.get("secrets", HERE)["items"]] == ["theirs"]
    assert not is_going(api.get("namespace", "tailscale"))
    stack.assert_plans_nothing()


def test_a9_an_operator_that_is_already_gone_counts_as_removed(stack, api):
    stack.deploy()
    api.run("helm", "uninstall", "tailscale-operator", HERE, "--wait")
    stack.deploy()
    assert releases(api) == BOTH
    assert api.get("proxyclass", "default")

    api.run("helm", "uninstall", "tailscale-operator", HERE, "--wait")
    stack.destroy()
    assert releases(api) == {}
    assert is_going(api.get("namespace", "tailscale"))


def forget(stack, *prefixes):
    stack.run("state", "rm", *(name for name in stack.run("state", "list").output.split() if name.startswith(prefixes)))


def test_a9_a_release_that_the_state_lost_is_uninstalled_unless_someone_else_took_it_over(stack, api):
    sections = stack.sections
    stack.deploy()
    forget(stack, "helm_release.")
    assert stack.destroy().says("[tailscale-operator] uninstalled")
    assert (releases(api), api.get(*CRD), api.get("deployments,secrets", HERE)) == ({}, None, None)

    api.rebuild()
    stack.deploy()
    forget(stack, "helm_release.")
    chart = ("tailscale-operator", "--repo", sections["tailscale"]["repository"])
    api.run("helm", "upgrade", "tailscale-operator", *chart, HERE, "--set=operatorConfig.hostname=theirs")
    stack.sections = {}
    assert stack.deploy().says("The Helm release tailscale-operator stays, because someone else")
    assert releases(api) == {"tailscale-operator": "deployed"}
    assert api.get("proxyclass", "default") and secret_data(api, "tailscale", "operator-oauth")


def test_addons_stay_when_the_state_forgets_their_record_too(stack, api):
    stack.deploy()
    forget(stack, "helm_release.", "terraform_data.cluster_addons_memory")
    stack.sections = {}
    stack.deploy()
    assert releases(api) == BOTH
    assert api.get("proxyclass", "default") and secret_data(api, "tailscale", "operator-oauth")
