"""Flux on a control plane without a CNI: where it runs, and what it waits for in the Terraform graph."""

import json
import re

import pytest

from cdktf_k3s import K3sControlPlane
from tests.snapshot.snapshots import new_stack, synthesized
from tests.snapshot.test_stacks import flux, hetzner, tailscale


def awaited_by(document, start):
    blocks = {f"local.{name}": value for name, value in document["locals"].items()}
    for prefix, section in (("", "resource"), ("data.", "data")):
        blocks |= {
            f"{prefix}{kind}.{name}": body for kind, named in document[section].items() for name, body in named.items()
        }
    found, pending = set(), [name for name in blocks if name.startswith(start)]
    while pending:
        text = json.dumps(blocks[pending.pop()])
        new = {name for name in blocks if re.search(rf"{re.escape(name)}\b", text)} - found
        found |= new
        pending += new
    return {name: blocks[name] for name in found}


def test_a10_without_a_cni_flux_awaits_only_the_ccm(tmp_path):
    stack = new_stack(tmp_path)
    bare = {"flannel_backend": "none", "disable_kube_proxy": True}
    k3s = K3sControlPlane(stack, "k3s", cluster=hetzner(stack), server_nodes_config=bare)
    tailscale(stack, k3s)
    flux(stack, k3s)
    awaited = awaited_by(synthesized(stack), "null_resource.flux_install")
    releases = [body["chart"] for name, body in awaited.items() if name.startswith("helm_release.")]
    assert releases == ["hcloud-cloud-controller-manager"]
    assert not any(name.startswith("null_resource.tailscale") for name in awaited)


@pytest.mark.parametrize(
    ("config", "chosen"), [({}, False), ({"flannel_backend": "none"}, True), ({"disable_kube_proxy": True}, True)]
)
def test_a10_the_hosts_network_is_chosen_when_services_would_not_work(tmp_path, config, chosen):
    stack = new_stack(tmp_path)
    flux(stack, K3sControlPlane(stack, "k3s", cluster=hetzner(stack), server_nodes_config=config))
    (given,) = (value for name, value in synthesized(stack)["locals"].items() if name.startswith("flux_install_input"))
    assert given["spec"]["host_network"] == {"enabled": chosen}
