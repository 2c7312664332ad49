"""The synthesized JSON of each construct and of the whole stack."""

import json
import subprocess
import sys

import pytest
from cdktf import TerraformVariable

from cdktf_k3s import ExistingCluster, FluxBootstrap, HetznerCluster, K3sControlPlane, Secret, TailscaleOperator
from tests.snapshot.snapshots import FOLDER, addresses, assert_matches, assert_valid, new_stack, synthesized
from tests.tools import REPOSITORY, environment, needs_hcloud_provider

PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl me"


def own_machines(stack, **settings):
    def machine(name, address, **config):
        return {"name": name, "ssh": {"address": address}, "config": config}

    return K3sControlPlane(
        stack,
        "k3s",
        api_server={"virtual_ip": "192.0.2.100", "virtual_router_id": 51},
        server_machines={
            "a": machine("a", "192.0.2.11", cluster_init=True),
            "b": machine("b", "192.0.2.12"),
            "c": machine("c", settings.pop("third_address", "192.0.2.13")),
        },
        agent_machine_groups={"work": {"w": machine("w", "192.0.2.21", node_label={"tier": "web"})}},
        **settings,
    )


def control_plane_with_tokens(stack):
    k3s = own_machines(
        stack,
        third_address=TerraformVariable(stack, "address", type="string").string_value,
        tokens={"server": TerraformVariable(stack, "token", sensitive=True).string_value, "agent": Secret.env("AGENT")},
        files={"small": "${HOME} %{x}", "large": "x" * 5000, "secret": Secret.file("~/secret")},
        kubeconfig_block_type="resource",
        reset_on_destroy=True,
    )
    assert k3s.kubernetes_provider.alias == "k3s"


def hetzner(stack):
    return HetznerCluster(
        stack,
        "cloud",
        name="prod",
        admin_cidrs=["203.0.113.7/32"],
        ssh_public_keys=[PUBLIC_KEY],
        server_pools={"control": {"count": 3, "server_type": "cx23", "locations": ["fsn1", "nbg1", "hel1"]}},
        agent_pools={"work": {"count": 2, "server_type": "cax21", "locations": ["fsn1"]}},
    )


def tailscale(stack, cluster=None):
    cluster = cluster or ExistingCluster(stack, "cluster", kubeconfig="~/.kube/config")
    TailscaleOperator(stack, "tailscale", control_plane=cluster, proxy_class={"metrics": {"enable": True}})


def flux(stack, cluster=None):
    cluster = cluster or ExistingCluster(stack, "cluster", kubeconfig="~/.kube/config")
    FluxBootstrap(stack, "flux", control_plane=cluster, url="ssh://git@example.com/me/fleet", path="clusters/prod")


def whole_stack(stack):
    k3s = K3sControlPlane(stack, "k3s", cluster=hetzner(stack), k3s_version="1.36.4+k3s1")
    tailscale(stack, k3s)
    flux(stack, k3s)


@pytest.mark.parametrize(
    "build",
    [
        own_machines,
        control_plane_with_tokens,
        tailscale,
        flux,
        pytest.param(hetzner, marks=needs_hcloud_provider),
        pytest.param(whole_stack, marks=needs_hcloud_provider),
    ],
)
def test_the_json_is_as_it_was_and_terraform_accepts_it(build, tmp_path):
    stack = new_stack(tmp_path)
    build(stack)
    assert_matches(build.__name__, synthesized(stack))
    assert_valid(build.__name__, tmp_path)


def test_no_terraform_address_changes(tmp_path):
    """Not rewritten by UPDATE_SNAPSHOTS: a changed address replaces users' servers, or forgets their host keys."""
    stack = new_stack(tmp_path)
    whole_stack(stack)
    assert addresses(synthesized(stack)) == (FOLDER / "addresses.txt").read_text().split()


def test_the_same_file_gives_the_same_bytes_in_any_folder_with_or_without_secrets(tmp_path):
    def synth(name, **secrets):
        folder = tmp_path / name
        folder.mkdir()
        env = environment(CLUSTER_FILE=str(REPOSITORY / "cluster.yaml"), CDKTF_OUTDIR="cdktf.out", **secrets)
        subprocess.run([sys.executable, REPOSITORY / "main.py"], cwd=folder, env=env, check=True)
        return (folder / "cdktf.out/stacks/prod/cdk.tf.json").read_text()

    first = synth("one")
    assert first == synth("two", HCLOUD_TOKEN="a" * 64, TAILSCALE_OAUTH_CLIENT_SECRET="b")
    assert "hcloud_server" in json.loads(first)["resource"]
    assert str(REPOSITORY) not in first
    assert sys.prefix not in first
