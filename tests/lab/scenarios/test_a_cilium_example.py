"""The settings of examples/cilium-through-flux, on one server of the Hetzner simulator. No Cilium ever arrives."""

import json
import runpy
import sys
from string import Template
from unittest.mock import Mock, patch

import yaml

from tests.lab import addons
from tests.lab.hetzner.in_lab import HetznerLab
from tests.lab.hetzner.settings import hetzner_section
from tests.lab.machines import lab_access
from tests.lab.project import Project
from tests.lab.scenarios.own_cluster import is_ready
from tests.lab.scenarios.workloads import ready_pods
from tests.lab.wait import wait_until
from tests.tools import REPOSITORY, needs_hcloud_provider

pytestmark = needs_hcloud_provider

EXAMPLE = REPOSITORY / "examples" / "cilium-through-flux"
FLUX = "--namespace=flux-system"


def example_sections():
    product = Mock()
    with patch.dict(sys.modules, cdktf=Mock(), cdktf_k3s=product):
        runpy.run_path(str(EXAMPLE / "main.py"))
    k3s, flux = product.K3sControlPlane.call_args.kwargs, product.FluxBootstrap.call_args.kwargs
    del k3s["cluster"], flux["control_plane"]
    return k3s, flux


def test_a10_on_hetzner_the_ccm_and_flux_run_before_there_is_a_pod_network(lab):
    k3s, flux = example_sections()
    sections = addons.publish(lab, host_network=True)
    sections["flux"] |= flux | {"known_hosts": f"git.example.com {lab.public_key}"}
    sections["tailscale"] |= {"required": True, "timeout": "5m"}
    with HetznerLab(lab) as cloud:
        hetzner = hetzner_section(cloud, servers=1)
        hetzner["csi"]["values"] = {"standInController": True}
        config = {"name": "lab", "hetzner": hetzner, "k3s": k3s | lab_access(lab), **sections}
        project = Project(lab, config, cloud.env | addons.ENV)
        deploy = project.start_deploy()
        deploy.wait_for("made a deploy key", 240)
        (server,) = map(cloud.host, cloud.servers())

        def kubectl(*arguments, input=None):
            return server.run(["k3s", "kubectl", *arguments], input=input).stdout

        def get(*arguments):
            return json.loads(kubectl("get", *arguments, "--output=json"))

        logs = ("logs", FLUX, "--selector=app.kubernetes.io/component")
        wait_until(lambda: len(ready_pods(get("pods", FLUX))) == 5, "Flux's pods", interval=1)
        wait_until(lambda: kubectl(*logs).count("the API answers at 127.0.0.1:6443") == 4, "the API", interval=1)
        # Only the CCM takes this taint off, and with no kube-proxy the API's Service leads nowhere.
        wait_until(lambda: "uninitialized" not in str(get("nodes")["items"][0]["spec"]), "the CCM", interval=1)
        service = get("service", "kubernetes")["spec"]["clusterIP"]
        assert server.run(f"curl -ksm 1 https://{service}", check=False).returncode
        assert not is_ready(get("nodes")["items"][0])

        def pending():
            pods = get("pods", "--all-namespaces", "--field-selector=status.phase=Pending")["items"]
            return {pod["metadata"]["labels"]["app"] for pod in pods}

        wait_until(lambda: pending() == {"hcloud-csi", "operator"}, "the pods that need a pod network", interval=1)
        assert deploy.running

        # In place of Cilium, which would let the operator start.
        on_the_host = {"spec": {"template": {"spec": {"hostNetwork": True, "tolerations": [{"operator": "Exists"}]}}}}
        kubectl("patch", "deployment/operator", "--namespace=tailscale", "--patch", json.dumps(on_the_host))
        assert deploy.wait(timeout=60).says("[tailscale] the operator is ready")
        assert project.outputs()["flux_deploy_key"].startswith("ssh-ed25519 ")
        assert yaml.safe_load(server.read("/etc/rancher/k3s/config.yaml"))["disable-network-policy"] is True

        sync = get("kustomization", "flux-system", FLUX)["spec"]
        fleet = Template((EXAMPLE / "fleet" / sync["path"] / "cilium.yaml").read_text())
        kubectl(
            "apply",
            "--server-side",
            "--validate=strict",
            "-f-",
            input=fleet.substitute(sync["postBuild"]["substitute"]),
        )
