"""What HetznerCluster synthesizes."""

import json
from typing import get_args, get_type_hints, is_typeddict

import pytest

from cdktf_k3s import AgentPool, ConfigError, HetznerCluster, K3sControlPlane, Secret
from cdktf_k3s.synth.blocks import Block
from cdktf_k3s.synth.hetzner.resources import HcloudResource
from tests.integration.hetzner_stack import SMALLEST, pool
from tests.snapshot.snapshots import addresses, assert_matches, assert_valid, new_stack, synthesized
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
    stack = new_stack(folder)
    K3sControlPlane(stack, "k3s", cluster=HetznerCluster(stack, "cloud", **settings), **k3s)
    return synthesized(stack)


@needs_hcloud_provider
def test_every_option_at_once_is_as_it_was_and_terraform_accepts_it(tmp_path):
    stack = new_stack(tmp_path)
    cloud = HetznerCluster(stack, "cloud", **EVERYTHING)
    theirs = Block(stack, "theirs", "terraform_data", {"input": [cloud.network_id, cloud.subnet_id, cloud.firewall_id]})
    theirs.add_override("triggers_replace", {"ids": cloud.server_ids, "addresses": cloud.public_addresses})
    assert_matches("hetzner_with_everything", synthesized(stack))
    assert_valid("hetzner_with_everything", tmp_path)

    (tmp_path / "main.tf.json").write_text(json.dumps(with_control_plane(tmp_path, EVERYTHING)))
    terraform(tmp_path, "init", "-backend=false")
    terraform(tmp_path, "validate")


def test_the_optional_resources_addresses_never_change_either(tmp_path):
    optional = set(addresses(with_control_plane(tmp_path, EVERYTHING))) - set(
        addresses(with_control_plane(tmp_path, DEFAULT))
    )
    assert {address for address in optional if address.startswith("hcloud_")} == {
        "hcloud_load_balancer.cloud_api_07CC753E",
        "hcloud_load_balancer_network.cloud_api_network_5426DADF",
        "hcloud_load_balancer_service.cloud_api_service_698CC693",
        "hcloud_load_balancer_target.cloud_api_target_3F9FC6A7",
    }


@needs_hcloud_provider
def test_our_resource_classes_agree_with_the_providers_schema(tmp_path):
    assert_valid("hetzner", tmp_path)
    schemas = json.loads(terraform(tmp_path, "providers", "schema", "-json").stdout)["provider_schemas"]
    resources = schemas["registry.terraform.io/hetznercloud/hcloud"]["resource_schemas"]

    def check(arguments, block):
        ours, attributes = get_type_hints(arguments), block["attributes"]
        assert {name for name, attribute in attributes.items() if attribute.get("required")} <= ours.keys()
        for name, hint in ours.items():
            if name == "dynamic":
                label, repeated = get_args(hint)
                check(get_type_hints(repeated)["content"], block["block_types"][get_args(label)[0]]["block"])
                continue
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
    first = with_control_plane(tmp_path / "1", DEFAULT | {"agent_pools": pools})
    assert with_control_plane(tmp_path / "2", DEFAULT | {"agent_pools": dict(reversed(pools.items()))}) == first


def test_without_kube_proxy_the_controller_dials_its_own_server(tmp_path):
    config = {"flannel_backend": "none", "disable_kube_proxy": True}
    document = with_control_plane(tmp_path, DEFAULT, server_nodes_config=config)
    ((values,),) = (layers for name, layers in document["locals"].items() if name.startswith("cloud_ccm_values"))
    assert (values["env"]["KUBERNETES_SERVICE_HOST"], values["env"]["KUBERNETES_SERVICE_PORT"]) == (
        {"value": "127.0.0.1"},
        {"value": "6443"},
    )
    assert values["nodeSelector"] == {"node-role.kubernetes.io/control-plane": "true"}
    assert "node.kubernetes.io/not-ready" in [toleration["key"] for toleration in values["additionalTolerations"]]


def test_one_cluster_serves_one_control_plane(tmp_path):
    stack = new_stack(tmp_path)
    cloud = HetznerCluster(stack, "cloud", **DEFAULT)
    K3sControlPlane(stack, "one", cluster=cloud)
    with pytest.raises(ConfigError, match="already has a control plane"):
        K3sControlPlane(stack, "two", cluster=cloud)
