"""HetznerCluster's settings, and what they mean for the firewall and for k3s."""

import pytest

from cdktf_k3s import ConfigError
from cdktf_k3s.spec.control_plane import ControlPlaneSpec
from cdktf_k3s.spec.hetzner import HetznerSpec
from cdktf_k3s.spec.hetzner.firewall import firewall_rules
from cdktf_k3s.spec.hetzner.k3s_settings import on_hetzner, traefik_values
from tests.integration.hetzner_stack import SMALLEST, pool, public_key

TOKEN = "${TfToken[TOKEN.1]}"
SMTP = {"direction": "out", "port": 25, "cidrs": ["0.0.0.0/0"]}


def cloud(**settings):
    return HetznerSpec.parse(SMALLEST | settings)


def agents(**settings):
    return {"agent_pools": {"work": pool(**settings)}}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"name": "Prod"}, "name: must be up to 27 of a-z"),
        ({"admin_cidrs": None}, "admin_cidrs: is required"),
        ({"admin_cidrs": []}, "admin_cidrs: needs at least one range"),
        ({"admin_cidrs": ["203.0.113.7"]}, "admin_cidrs[0]: must be a range in CIDR form"),
        ({"admin_cidrs": ["203.0.113.7/24"]}, "admin_cidrs[0]: must start at the range's first address"),
        ({"ssh_public_keys": []}, "ssh_public_keys: needs at least one key"),
        ({"ssh_public_keys": ["~/.ssh/id_ed25519.pub"]}, "not a path or a private key"),
        ({"ssh_public_keys": [f"{public_key(1)}\n{public_key(2)}"]}, "the text of one public key"),
        ({"ssh_public_keys": [public_key(1)[:60]]}, "is cut short"),
        ({"server_pools": {}}, "server_pools: needs at least one server"),
        ({"server_pools": {"control": pool(0)}}, "server_pools: needs at least one server"),
        ({"agent_pools": {"control": pool()}}, "agent_pools.control: a server pool has the same name"),
        (agents(count=100), "makes 101 servers in all; a Hetzner network holds 100"),
        (agents(kubelet_arg={"cloud-provider": "aws"}), "must be external"),
        (agents(locations=[]), "agent_pools.work.locations: needs at least one location"),
        (agents(server_typ="cx23"), "did you mean 'server_type'?"),
        (agents(packages=["a; reboot"]), "packages[0]: must be a package's name"),
        (agents(packages=["curl-"]), "packages[0]: must be a package's name"),
        (agents(cloud_init="runcmd: []"), "starts with the line #cloud-config"),
        (agents(cloud_init="#!/bin/sh\n" + "<" * 6000), "Hetzner's limit is 32,768"),
        (agents(extra_config={"snapshotter": {"env": "X"}}), "a pool cannot hold a secret"),
        (agents(labels={"cdktf-k3s/pool": "other"}), "is reserved"),
        ({"labels": {"hetzner.cloud/a": "b"}}, "is reserved"),
        ({"labels": {"version": "v1.36.2+k3s1"}}, "labels.version: must be"),
        ({"workloads_on_servers": False}, "leaves pods nowhere to run"),
        ({"token": "a" * 64}, "a literal secret"),
        ({"token": TOKEN}, "token: cannot be a Terraform token"),
        ({"network": {"ip_range": "11.0.0.0/16"}}, "network.ip_range: must be a /24 or larger, within"),
        ({"network": {"subnet": "10.1.0.0/24"}}, "network.subnet: must lie within"),
        ({"network": {"id": 1}}, "network.subnet: is required with id"),
        ({"network": {"id": 1, "subnet": "10.0.0.0/24", "ip_range": "10.0.0.0/16"}}, "is for a new network"),
        ({"firewall_rules": [{"cidrs": ["::/0"]}]}, "firewall_rules[0].port: is required"),
        ({"firewall_rules": [SMTP | {"protocol": "icmp"}]}, "icmp has no ports"),
        ({"firewall_rules": [SMTP | {"port": 65536}]}, "must be a port"),
        ({"firewall_rules": [SMTP | {"port": "90-80"}]}, "the lower port first"),
        ({"firewall_rules": [SMTP | {"port": 1000 + n} for n in range(44)]}, "makes 51 rules"),
        ({"restrict_outbound": True}, "needs an outbound rule"),
        ({"ccm": {"enabled": False}, "ingress": {}}, "a load balancer needs ccm"),
        ({"ccm": {"enabled": False}, "load_balancer": {"type": "lb21"}}, "has no effect without ccm"),
        ({"csi": {"enabled": False, "reclaim_policy": "Retain"}}, "csi.reclaim_policy: has no effect"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(settings, message):
    with pytest.raises(ConfigError) as error:
        cloud(**settings)
    assert message in str(error.value)


def test_a_private_key_given_as_a_public_one_is_not_shown():
    with pytest.raises(ConfigError) as error:
        cloud(ssh_public_keys=["-----BEGIN OPENSSH PRIVATE KEY-----\nMARKER"])
    assert "BEGIN" not in str(error.value)


def opened(direction, **settings):
    rules = [rule for rule in firewall_rules(cloud(**settings)) if rule.direction == direction]
    return sorted(f"{rule.protocol}/{rule.port} {rule.cidrs[0]}" for rule in rules)


def test_only_ingress_on_the_nodes_opens_a_port_to_everyone():
    closed = ["tcp/22 203.0.113.7/32", "tcp/6443 203.0.113.7/32"]
    assert opened("in") == opened("in", ingress={}, api_load_balancer={"public": True}) == closed
    assert opened("in", ingress={"expose": "nodes"}) == sorted([*closed, "tcp/80 0.0.0.0/0", "tcp/443 0.0.0.0/0"])


def test_h16_an_outbound_rule_keeps_dns_ntp_and_the_web_open_unless_asked():
    assert opened("out") == []
    ports = [rule.split()[0] for rule in opened("out", firewall_rules=[SMTP])]
    assert ports == ["tcp/25", "tcp/443", "tcp/53", "tcp/80", "udp/123", "udp/53"]
    assert opened("out", firewall_rules=[SMTP], restrict_outbound=True) == ["tcp/25 0.0.0.0/0"]


def adopted(settings, **k3s):
    return on_hetzner(ControlPlaneSpec.parse({"on_cloud": True, **k3s}), cloud(**settings)).server_nodes_config


@pytest.mark.parametrize(
    ("settings", "disabled"),
    [
        ({}, {"servicelb", "local-storage", "traefik", "gateway-api-crd"}),
        ({"ingress": {}}, {"servicelb", "local-storage"}),
        # servicelb cannot change in a running cluster, so both kinds of ingress do without it.
        ({"ingress": {"expose": "nodes"}}, {"servicelb", "local-storage"}),
        ({"csi": {"default_storage_class": False}}, {"servicelb", "traefik", "gateway-api-crd"}),
        ({"csi": {"enabled": False}, "ccm": {"enabled": False}}, {"traefik", "gateway-api-crd"}),
    ],
)
def test_k3s_leaves_out_what_hetzners_parts_replace(settings, disabled):
    config = adopted(settings, server_nodes_config={"disable": ["metrics-server"]})
    assert set(config.disable) == {"metrics-server", *disabled}
    assert bool(config.disable_cloud_controller) == ("servicelb" in disabled)


@pytest.mark.parametrize(
    ("settings", "k3s", "message"),
    [
        ({"network": {"ip_range": "10.0.0.0/8"}}, {}, "cluster_cidr: 10.42.0.0/16 overlaps the Hetzner network's"),
        ({}, {"server_nodes_config": {"service_cidr": "10.0.128.0/20"}}, "service_cidr: 10.0.128.0/20 overlaps"),
        ({}, {"server_nodes_config": {"flannel_backend": "host-gw"}}, "Hetzner's networks are routed"),
        ({}, {"server_nodes_config": {"disable_cloud_controller": False}}, "replaces k3s's"),
        ({}, {"all_nodes_config": {"kubelet_arg": {"cloud-provider": "aws"}}}, "must be external"),
        ({}, {"server_nodes_config": {"default_local_storage_path": "/data"}}, "local-path is left out"),
        ({"ingress": {}}, {"server_nodes_config": {"disable": ["traefik"]}}, "turns Traefik off"),
        ({"ingress": {}}, {"manifests": {"a.yaml": "kind: HelmChartConfig\nmetadata: {name: traefik}"}}, "clashes"),
    ],
)
def test_k3s_settings_that_contradict_the_cloud_are_refused(settings, k3s, message):
    with pytest.raises(ConfigError) as error:
        adopted(settings, **k3s)
    assert message in str(error.value)


def test_the_users_traefik_values_are_merged_over_ours():
    ingress = cloud(ingress={"expose": "nodes", "values": {"ports": {"web": {"asDefault": True}}}}).ingress
    assert traefik_values(ingress)["ports"] == {
        "web": {"hostPort": 80, "asDefault": True},
        "websecure": {"hostPort": 443},
    }


def test_a_flag_of_k3s_1_37_is_known_for_servers_only():
    hardware = {"server_type": "cx23", "locations": ["fsn1"], "extra_config": {"write-kubeconfig-name": "prod"}}
    assert cloud(server_pools={"control": hardware}).server_pools["control"].extra_config == hardware["extra_config"]
    with pytest.raises(ConfigError, match="write-kubeconfig-name"):
        cloud(agent_pools={"work": hardware})
