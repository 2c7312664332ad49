import inspect

import pytest
import yaml
from cdktf import App, TerraformStack

from cdktf_k3s import ConfigError, ExistingCluster, FluxBootstrap, ProxyClass, Secret, TailscaleOperator
from cdktf_k3s.runtime.addons.tailscale import tailnet_policy
from cdktf_k3s.runtime.addons.tailscale_log import Sign, sign_in
from cdktf_k3s.spec.flux import FluxSpec
from cdktf_k3s.spec.model import leaves
from cdktf_k3s.spec.tailscale import TailscaleSpec
from tests.settings import problems
from tests.tools import REFERENCE, needs_reference

SSH, HTTPS, SECRET = {"url": "ssh://git@example.com/a"}, {"url": "https://example.com/a"}, Secret.env("SECRET")
IDENTITY = {"client_id": "a", "audience": "b"}


def pod(**settings):
    return {"proxy_class": {"statefulSet": {"pod": settings}}}


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        ({"oauth_client_secret": "hunter2"}, "oauth_client_secret: a literal secret"),
        ({"values": {"oauth": {"clientSecret": "hunter2"}}}, "values.oauth: cannot be set here; use oauth_client_id"),
        ({"values": {"operatorConfig": {"hostname": "a"}}}, "values.operatorConfig.hostname: cannot be set here"),
        ({"values": {"apiServerProxyConfig": None}}, "values.apiServerProxyConfig.mode: cannot be set here"),
        ({"values": {"installCRDs": False}}, "values.installCRDs: cannot be set: turning it off makes Helm delete"),
        ({"values": {"nameOverride": "a"}}, "values.nameOverride: cannot be set"),
        ({"values": {"fullnameOverride": "a"}}, "values.fullnameOverride: cannot be set"),
        ({"values": {"loginServer": SECRET}}, "values.loginServer: cannot be a secret"),
        ({"repository": "https://me:hunter2@example.com"}, "repository: must be stable, unstable, or"),
        ({"repository": "unstable"}, "version: is required with the unstable repository"),
        ({"version": "^1.102"}, "version: must be an exact version"),
        ({"proxy_tags": ["tag:a,tag:b"]}, "proxy_tags[0]: must be a tag"),
        ({"operator_tags": []}, "operator_tags: List should have at least 1"),
        ({"hostname": "a: b"}, "hostname: must be up to 63"),
        ({"api_server_proxy": True}, "api_server_proxy: must be one of auth, noauth"),
        ({"workload_identity": IDENTITY, "oauth_client_secret": SECRET}, "workload_identity: takes the place of"),
        ({"proxy_classes": {"default": {}}}, "proxy_classes.default: is the name of proxy_class"),
        ({"proxy_class": {"metrics": {"enable": False, "serviceMonitor": {"enable": True}}}}, "proxy_class.metrics.en"),
        ({"proxy_class": {"statefulset": {}}}, "proxy_class.statefulset: unknown key; did you mean 'statefulSet'?"),
        (pod(affinity={"nodeAfinity": None}), "proxy_class.statefulSet.pod.affinity.nodeAfinity: unknown key; did"),
        (pod(tailscaleContainer={"resources": {"limits": {"cpu": "a lot"}}}), "proxy_class.statefulSet.pod.tailscaleC"),
    ],
)
def test_bad_tailscale_settings_are_refused(given, problem):
    (found,) = problems(TailscaleSpec.parse, given)
    assert found.startswith(problem)
    assert "hunter2" not in found


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        ({"url": "https://me:hunter2@example.com/a"}, "url: must be https://host/path"),
        ({"url": "https://hunter2@example.com/a"}, "url: must be https://host/path"),
        ({"url": "ssh://git:hunter2@example.com/a"}, "url: must be https://host/path"),
        ({"url": "git@example.com:me/fleet"}, "url: must be https://host/path"),
        ({"url": "ssh://git@example.com:me/fleet"}, "url: must be https://host/path"),
        ({"url": "ssh://git@example.com:99999/fleet"}, "url: must be https://host/path"),
        ({"url": "http://example.com/a", "password": SECRET}, "password: needs an https:// url"),
        ({**HTTPS, "password": "hunter2"}, "password: a literal secret"),
        ({**HTTPS, "username": "me"}, "username: needs password"),
        ({**HTTPS, "ssh_private_key": SECRET}, "ssh_private_key: needs an ssh:// url"),
        ({**SSH, "password": SECRET}, "password: needs an https:// url"),
        ({**SSH, "branch": "a", "tag": "b"}, "tag: takes the place of branch"),
        ({**SSH, "interval": "0s"}, "interval: must be"),
        ({**SSH, "interval": "500us"}, "interval: must be"),
        ({**SSH, "substitute": {"a-b": "c"}}, "substitute.a-b: must be letters"),
        ({**SSH, "components": ["source-controller"]}, "components: must include kustomize-controller"),
        ({"path": "clusters/prod"}, "path: needs url"),
        ({"version": "2.4.0"}, "version: must be an exact Flux version from 2.5.0"),
        ({"version": "2.8.0", "manifests_file": "a"}, "version: has no effect with manifests_file"),
        ({"patches": [{"kind": "A", "operations": [{"op": "add", "path": "/a"}]}]}, "patches[0].operations[0]: must"),
        ({"host_network": {"enabled": False, "api_port": 6443}}, "host_network.api_port: has no effect"),
    ],
)
def test_bad_flux_settings_are_refused(given, problem):
    (found,) = problems(FluxSpec.parse, given)
    assert found.startswith(problem)
    assert "hunter2" not in found


@pytest.mark.parametrize(
    "url", ["ssh://git@[::1]:2222/a.git", "ssh://git@h:65535/~me/a", "https://h:8443/a%20b/_git/c"]
)
def test_git_urls_that_flux_takes_are_accepted(url):
    assert FluxSpec(url=url).url == url


@pytest.mark.parametrize(("construct", "spec"), [(TailscaleOperator, TailscaleSpec), (FluxBootstrap, FluxSpec)])
def test_every_keyword_is_a_setting_and_a_cluster_takes_each_addon_once(construct, spec, tmp_path):
    assert set(inspect.signature(construct.__init__).parameters) == {
        "self",
        "scope",
        "id",
        "control_plane",
        *spec.model_fields,
    }
    stack = TerraformStack(App(outdir=str(tmp_path)), "stack")
    one, other = (ExistingCluster(stack, name, kubeconfig=name) for name in ("one", "other"))
    construct(stack, "first", control_plane=one)
    construct(stack, "elsewhere", control_plane=other)
    with pytest.raises(ConfigError, match="a cluster can have only one"):
        construct(stack, "second", control_plane=one)


@pytest.mark.parametrize(
    ("given", "path"), [({}, "helmcharts"), ({"repository": "unstable", "version": "1.103.1"}, "unstable/helmcharts")]
)
def test_the_chart_comes_from_the_stable_repository_unless_told_otherwise(given, path, tmp_path):
    stack = TerraformStack(App(outdir=str(tmp_path)), "stack")
    TailscaleOperator(stack, "tailscale", control_plane=ExistingCluster(stack, "cluster", kubeconfig="a"), **given)
    releases = stack.to_terraform()["resource"]["helm_release"].values()
    (operator,) = (release for release in releases if release["name"] == "tailscale-operator")
    assert operator["repository"] == f"https://pkgs.tailscale.com/{path}"
    assert operator["version"] == given.get("version", "1.102.3") and operator["wait"] is False


def test_typed_classes_and_values_beside_ours_are_accepted():
    values = {"operatorConfig": {"logging": "debug"}}
    spec = TailscaleSpec(proxy_class=ProxyClass(tailscale={"acceptRoutes": "true"}), values=values)
    assert (spec.classes["default"].tailscale.acceptRoutes, spec.values) == (True, values)


@needs_reference
@pytest.mark.parametrize(("proxy", "mode"), [(None, "false"), ("auth", "true"), ("noauth", "noauth")])
def test_every_value_we_emit_is_one_of_the_charts_with_the_same_type(proxy, mode):
    known = yaml.safe_load((REFERENCE / "data" / "tailscale-chart-values.yaml").read_text())
    values = TailscaleSpec(workload_identity=IDENTITY, api_server_proxy=proxy).chart_values("digest")
    assert values["apiServerProxyConfig"]["mode"] == mode
    for (section, key, *_), _ in leaves(values):
        assert type(values[section][key]) is type(known[section][key])


def test_the_settings_become_chart_values():
    tags = {"operator_tags": ["tag:a", "tag:b"], "proxy_tags": ["tag:c", "tag:d"]}
    assert TailscaleSpec(hostname="gate", workload_identity=IDENTITY, **tags).chart_values("digest") == {
        "oauth": {"clientId": "a", "audience": "b"},
        "operatorConfig": {
            "defaultTags": ["tag:a", "tag:b"],
            "hostname": "gate",
            "podAnnotations": {"cdktf-k3s/credentials": "digest"},
        },
        "proxyConfig": {"defaultTags": "tag:c,tag:d", "defaultProxyClass": "default"},
        "apiServerProxyConfig": {"mode": "false"},
    }


def test_the_policy_lets_the_operator_own_each_proxy_tag():
    spec = TailscaleSpec(operator_tags=["tag:op"], proxy_tags=["tag:a", "tag:b"])
    assert tailnet_policy(spec) == '"tagOwners": {"tag:op": [], "tag:a": ["tag:op"], "tag:b": ["tag:op"]}'


def line(message):
    return f'2026-01-01T00:00:00Z {{"level":"info","logger":"startup","msg":"{message}"}}\n'


@pytest.mark.parametrize(
    ("message", "sign"),
    [
        (r"creating operator authkey: Status: 403, Message: \"does not have enough permissions\"", Sign.REJECTED),
        (r"creating operator authkey: Status: 400, Message: \"requested tags [tag:a] are invalid\"", Sign.REJECTED),
        ("creating operator authkey: does not have enough permissions (403)", Sign.REJECTED),
        ("creating operator authkey: requested tags [tag:a] are invalid or not permitted (400)", Sign.REJECTED),
        ("creating operator authkey: API token invalid (401)", Sign.REJECTED),
        (r"creating operator authkey: Post \"...\": oauth2: cannot fetch token: 401 Unauthorized", Sign.REJECTED),
        (r"creating operator authkey: Post \"...\": token exchange failed with status 403: {}", Sign.REJECTED),
        (r"creating operator authkey: Post \"...\": token exchange failed with status 503: {}", Sign.NONE),
        ("creating operator authkey: dial tcp: lookup api.tailscale.com: i/o timeout", Sign.NONE),
        ("creating operator authkey: internal error (500)", Sign.NONE),
        ("Machine approval required, please visit the admin panel to approve", Sign.AWAITING_APPROVAL),
        ("Startup complete, operator running, version: 1.102.3", Sign.READY),
        ("", Sign.NONE),
    ],
)
def test_a6_the_operators_log_is_read_in_old_and_new_formats(message, sign):
    assert sign_in(line("starting") + line(message)) is sign
