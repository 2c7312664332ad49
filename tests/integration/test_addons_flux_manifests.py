"""How Flux's real manifests are read and changed. The nodes are mere objects, which nothing dials."""

import pytest

from cdktf_k3s.runtime.addons import objects
from cdktf_k3s.runtime.addons.cluster import Cluster, manifest, polling
from cdktf_k3s.runtime.addons.flux import controllers, removal
from cdktf_k3s.runtime.errors import DeployError
from cdktf_k3s.spec.flux import COMPONENTS, FluxSpec
from tests.lab.addons import flux_manifests

HERE = "--namespace=flux-system"
ON_HOSTS = {"host_network": {"enabled": True}}


@pytest.fixture(scope="module")
def converge(api, addon_sections):
    api.rebuild()

    def converge(*addresses, **settings):
        api.kubectl("delete", "nodes", "--all")
        for number, address in enumerate(addresses):
            metadata = {"labels": {"node-role.kubernetes.io/control-plane": ""}}
            status = {"addresses": [{"type": "InternalIP", "address": address}]}
            node = manifest("v1", "Node", f"n{number}", metadata=metadata, status=status)
            cluster.request("POST", "/api/v1/nodes", node)
        source = {} if "manifests_file" in settings else {"release_url": addon_sections["flux"]["release_url"]}
        controllers.converge(cluster, FluxSpec(**source, **settings), None, "")

    cluster = Cluster({"kubeconfig": str(api.kubeconfig)})
    return converge


def source_controller(api):
    deployment = api.get("deployment", "source-controller", HERE)["spec"]
    return deployment["replicas"], deployment["template"]["spec"], deployment["template"]["spec"]["containers"][0]


def test_any_cluster_moves_onto_the_hosts_network_and_back(converge, api):
    converge()
    stock = source_controller(api)

    converge("10.0.0.1", "10.0.0.2", components=list(COMPONENTS), **ON_HOSTS)
    replicas, pod, container = source_controller(api)
    assert (replicas, pod["hostNetwork"]) == (2, True)
    environment = {variable["name"]: variable for variable in container["env"]}
    assert environment["KUBERNETES_SERVICE_HOST"]["valueFrom"]["fieldRef"]["fieldPath"] == "status.hostIP"
    assert f':{environment["KUBERNETES_SERVICE_PORT"]["value"]}"' in api.kubeconfig.read_text()
    pods = [item["spec"]["template"]["spec"] for item in api.get("deployments,daemonsets", HERE)["items"]]
    ports = [port["containerPort"] for pod in pods for port in pod["containers"][0]["ports"]]
    assert len(pods) == 7 and len(ports) == len(set(ports))
    assert (
        api.get("namespace", "flux-system")["metadata"]["labels"]["pod-security.kubernetes.io/enforce"] == "privileged"
    )

    converge("fd00::1", "fd00::2", **ON_HOSTS)
    assert "--storage-addr=[$(NODE_IP)]:21002" in source_controller(api)[2]["args"]
    assert "server [fd00::2]:21002 " in api.get("configmap", "flux-proxy", HERE)["data"]["nginx.conf"]

    converge()
    assert source_controller(api) == stock
    assert api.get("daemonsets", HERE) is None


def test_ports_without_authentication_never_listen_on_a_public_address(converge, api):
    public = "2a00::1"
    with pytest.raises(DeployError, match=f"{public} is a public address"):
        converge("10.0.0.1", public, **ON_HOSTS)
    converge(public, **ON_HOSTS)
    assert "--storage-addr=127.0.0.1:21002" in source_controller(api)[2]["args"]
    assert "$(NODE_IP)" not in str(api.get("deployments", HERE))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (ON_HOSTS, "No node has the label node-role.kubernetes.io/control-plane"),
        ({"version": "2.99.0"}, "v2.99.0/install.yaml: HTTP Error 404"),
        ({"manifests_file": "absent"}, "from absent: No such file"),
        ({"manifests_file": "page"}, "page is not a list of Kubernetes manifests"),
        ({"manifests_file": "elsewhere"}, "elsewhere has no source-controller"),
        ({"patches": [{"kind": "Deploymnet", "operations": [{"op": "remove", "path": "/a"}]}]}, "have no Deploymnet"),
        ({"patches": [{"kind": "Deployment", "operations": [{"op": "remove", "path": "/a/b"}]}]}, "does not fit"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_changes(converge, api, tmp_path, monkeypatch, settings, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "page").write_text("<html>Sign in</html>")
    (tmp_path / "elsewhere").write_text(flux_manifests().replace("namespace: flux-system", "namespace: other"))
    before = api.get("deployments,configmaps", HERE)
    with pytest.raises(DeployError, match=message):
        converge(**settings)
    assert api.get("deployments,configmaps", HERE) == before


def test_a9_flux_comes_back_after_an_interrupted_removal(converge, api):
    class Interrupted(Cluster):
        def delete(self, item):
            super().delete(item)
            raise InterruptedError

    converge()
    bindings = ("get", "clusterrolebindings", "--output=name")
    before = api.kubectl(*bindings).stdout
    with pytest.raises(InterruptedError):
        removal.remove(Interrupted({"kubeconfig": str(api.kubeconfig)}), "flux-system")
    assert api.kubectl(*bindings).stdout != before
    converge()
    assert api.kubectl(*bindings).stdout == before


def test_the_namespace_crds_and_service_accounts_go_first(converge, api):
    api.rebuild()
    converge()
    things = api.get("namespaces,crds,serviceaccounts,deployments", "-A", "--selector=cdktf-k3s/managed")["items"]
    things.sort(key=lambda thing: int(thing["metadata"]["resourceVersion"]))
    kinds = [thing["kind"] for thing in things]
    assert kinds[0] == "Namespace" and kinds[-4:] == ["Deployment"] * 4
    assert {*kinds[1:-4]} == {"CustomResourceDefinition", "ServiceAccount"}


def test_nothing_follows_a_crd_that_is_not_established(converge, api, monkeypatch):
    api.rebuild()
    # This one has the short name that GitRepository wants.
    names = {"kind": "Squatter", "plural": "squatters", "shortNames": ["gitrepo"]}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
    spec = {"group": "source.toolkit.fluxcd.io", "scope": "Cluster", "names": names, "versions": [version]}
    api.apply(manifest(*objects.CRD, f"squatters.{spec['group']}", spec=spec))
    monkeypatch.setattr(objects, "polling", lambda _: polling(3))

    with pytest.raises(DeployError, match=r"The CRD gitrepositories\S+ is not established"):
        converge()
    assert api.get("deployments", HERE) is None
