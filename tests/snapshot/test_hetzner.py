"""What HetznerCluster synthesizes."""

import json
from typing import get_args, get_type_hints, is_typeddict

import pytest

from cdktf_k3s import AgentPool, ConfigError, HetznerCluster, K3sControlPlane, Secret
from cdktf_k3s.synth.blocks import Block
from cdktf_k3s.synth.hetzner.resources import HcloudResource
from tests.integration.hetzner_stack import SMALLEST, pool
from tests.snapshot.snapshots import assert_matches_snapshot, synthesize
from tests.tools import needs_hcloud_provider, terraform

DEFAULT = SMALLEST | {
    "server_pools": {"control": pool(3, locations=["fsn1", "nbg1", "hel1"])},
    "agent_pools": {"work": pool(2, "cax21")},
    "protect": None,
}
EVERYTHING = DEFAULT | {
    "agent_pools": {
        "work": AgentPool(
            count=2,
            server_type="cax21",
            locations=["fsn1"],
            image="debian-13",
            node_label={"tier": "web"},
            node_taint={"web": ":NoSchedule"},
            kubelet_arg={"max-pods": 250},
            packages=["nfs-common"],
            swap_mib=1024,
            cloud_init="#!/bin/sh\necho ${HOME}\n",
            labels={"team": "web"},
            extra_config={"snapshotter": "native"},
        )
    },
    "token": Secret.file("~/.hetzner"),
    "network": {"id": 4711, "subnet": "10.0.1.0/24"},
    "firewall_rules": [{"direction": "out", "port": 22, "cidrs": ["0.0.0.0/0"], "description": "Git"}],
    "labels": {"env": "prod"},
    "ingress": {"expose": "nodes"},
    "load_balancer": {"type": "lb21", "location": "hel1", "algorithm": "least_connections"},
    "api_load_balancer": {"public": True},
    "workloads_on_servers": True,
}


def with_control_plane(folder, settings, **k3s):
    def build(stack):
        K3sControlPlane(stack, "k3s", cluster=HetznerCluster(stack, "cloud", **settings), **k3s)

    return synthesize(folder, build)


@needs_hcloud_provider
@pytest.mark.parametrize(("name", "settings"), [("hetzner-default", DEFAULT), ("hetzner-everything", EVERYTHING)])
def test_the_snapshot_matches_and_is_valid_also_with_a_control_plane(tmp_path, name, settings):
    alone, document = synthesize(tmp_path / "alone", lambda stack: HetznerCluster(stack, "cloud", **settings))
    assert_matches_snapshot(name, document)
    for directory in (alone, with_control_plane(tmp_path / "whole", settings)[0]):
        terraform(directory, "init")
        assert "Warning" not in terraform(directory, "validate").stdout


def test_the_addresses_never_change_since_that_would_replace_a_users_servers(tmp_path):
    _, document = with_control_plane(tmp_path, DEFAULT | {"api_load_balancer": {}})
    addresses = {f"{kind}.{name}" for kind, blocks in document["resource"].items() for name in blocks}
    assert {address for address in addresses if ".cloud_" in address and "_token_" not in address} == {
        "hcloud_firewall.cloud_firewall_C46C97BB",
        "hcloud_load_balancer.cloud_api_07CC753E",
        "hcloud_load_balancer_network.cloud_api_network_5426DADF",
        "hcloud_load_balancer_service.cloud_api_service_698CC693",
        "hcloud_load_balancer_target.cloud_api_target_3F9FC6A7",
        "hcloud_network.cloud_network_E5BA2873",
        "hcloud_network_subnet.cloud_subnet_557228F9",
        "hcloud_placement_group.cloud_placement_groups_92F4369C",
        "hcloud_server.cloud_servers_354A43C8",
        "hcloud_ssh_key.cloud_ssh_key_07B5640C",
        "helm_release.cloud_ccm_338B4E29",
        "helm_release.cloud_csi_D59ABC1B",
        "null_resource.cloud_set_protect_to_false_first_0EC6FB69",
        "terraform_data.cloud_accepted_109F9D60",
        "terraform_data.cloud_memory_A55A02D0",
        "terraform_data.cloud_unprotect_C071DBAB",
    }
    assert document["provider"]["hcloud"][0]["alias"] == "cloud"
    assert {"alias": "cloud_turn_protect_off_first"} in document["provider"]["null"]


@needs_hcloud_provider
def test_our_resource_classes_agree_with_the_providers_schema(tmp_path):
    directory, _ = synthesize(tmp_path, lambda stack: HetznerCluster(stack, "cloud", **DEFAULT))
    terraform(directory, "init")
    schemas = json.loads(terraform(directory, "providers", "schema", "-json").stdout)["provider_schemas"]
    resources = schemas["registry.terraform.io/hetznercloud/hcloud"]["resource_schemas"]

    def check(arguments, block):
        ours, attributes = get_type_hints(arguments), block["attributes"]
        assert {name for name, attribute in attributes.items() if attribute.get("required")} <= ours.keys()
        for name, hint in ours.items():
            if nested := next(filter(is_typeddict, get_args(hint)), None):
                check(nested, block["block_types"][name]["block"])
                continue
            attribute = attributes[name]
            assert (attribute.get("required") or attribute.get("optional")) and not attribute.get("deprecated"), name
            for python, theirs in ((str, "string"), (int, "number"), (bool, "bool")):
                assert (python in (hint, *get_args(hint))) == (attribute["type"] == theirs), name

    assert len(HcloudResource.__subclasses__()) == 10
    for resource in HcloudResource.__subclasses__():
        check(get_args(resource.__orig_bases__[0])[0], resources[resource.TYPE]["block"])


def test_the_order_of_pools_does_not_show(tmp_path):
    pools = {"a": pool(), "b": pool(2)}
    first = with_control_plane(tmp_path / "1", DEFAULT | {"agent_pools": pools})[1]
    assert with_control_plane(tmp_path / "2", DEFAULT | {"agent_pools": dict(reversed(pools.items()))})[1] == first


@needs_hcloud_provider
def test_other_resources_can_refer_to_the_servers_network_and_firewall(tmp_path):
    def build(stack):
        cloud = HetznerCluster(stack, "cloud", **DEFAULT)
        theirs = Block(stack, "theirs", "terraform_data", {"input": {"network": cloud.network_id}})
        theirs.add_override("triggers_replace", {"ids": cloud.server_ids, "ips": cloud.public_addresses})
        theirs.add_override("input.others", [cloud.subnet_id, cloud.firewall_id])

    directory, document = synthesize(tmp_path, build)
    assert "hcloud_firewall.cloud_firewall" in str(document["resource"]["terraform_data"]["theirs"])
    terraform(directory, "init")
    terraform(directory, "validate")


def test_without_kube_proxy_the_controller_dials_its_own_server(tmp_path):
    config = {"flannel_backend": "none", "disable_kube_proxy": True}
    _, document = with_control_plane(tmp_path, DEFAULT, server_nodes_config=config)
    ((values,),) = (layers for name, layers in document["locals"].items() if name.startswith("cloud_ccm_values"))
    assert (values["env"]["KUBERNETES_SERVICE_HOST"], values["env"]["KUBERNETES_SERVICE_PORT"]) == (
        {"value": "127.0.0.1"},
        {"value": "6443"},
    )
    assert values["nodeSelector"] == {"node-role.kubernetes.io/control-plane": "true"}
    assert "node.kubernetes.io/not-ready" in [toleration["key"] for toleration in values["additionalTolerations"]]


def test_one_cluster_serves_one_control_plane(tmp_path):
    def build(stack):
        cloud = HetznerCluster(stack, "cloud", **DEFAULT)
        K3sControlPlane(stack, "one", cluster=cloud)
        K3sControlPlane(stack, "two", cluster=cloud)

    with pytest.raises(ConfigError, match="already has a control plane"):
        synthesize(tmp_path, build)
