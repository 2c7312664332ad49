"""Settings of a control plane on own machines, and ways to vary them."""

import copy
import json
import random

from cdktf_k3s import ConfigError
from tests.tools import REFERENCE

KUBELET = {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"}


def machine(name, address, **config):
    return {"name": name, "ssh": {"address": address}, "config": config}


def smallest(**more):
    return {
        "api_server": {"virtual_ip": "192.0.2.100", "virtual_router_id": 51},
        "server_machines": {"a": machine("a", "192.0.2.11", cluster_init=True)},
        **more,
    }


def every_variable():
    """A value for each variable and attribute of terraform-ansible-k3s."""
    arguments = {"v": 2, "profiling": False}
    node = {"node_ip": "10.0.0.1", "node_external_ip": "198.51.100.1", "node_label": {"tier": "db"}}
    return copy.deepcopy(
        {
            "ansible_navigator_binary": "/bin/navigator",
            "execution_environment_enabled": False,
            "execution_environment_image": "example.com/ee:1",
            "ssh_private_keys": [{"name": "me", "data": {"env": "KEY"}}],
            "api_server": {"virtual_ip": "192.0.2.100", "virtual_router_id": 51, "hosts": ["k8s.example.com"]},
            "tokens": {"server": {"env": "SERVER"}, "agent": {"env": "AGENT"}},
            "server_machines": {
                "a": machine("a", "192.0.2.11", cluster_init=True, node_name="first", **node),
                "b": {"name": "b", "ssh": {"address": "b.example.com", "user": "root", "port": 2222}},
            },
            "agent_machine_groups": {
                "work": {"w": machine("w", "192.0.2.21", node_name="w1", node_taint={"gpu": "yes:NoSchedule"})}
            },
            "k3s_version": "1.34.2+k3s1",
            "selinux_version": "1.5.1",
            "haproxy_container_image": "example.com/haproxy",
            "haproxy_container_image_tag": "3.2.9",
            "all_nodes_config": {
                "protect_kernel_defaults": True,
                "selinux": False,
                "kubelet_arg": {"max-pods": 250},
                "kube_proxy_arg": dict(arguments),
            },
            "server_nodes_config": {
                "secrets_encryption": True,
                "secrets_encryption_provider": "secretbox",
                "cluster_cidr": "10.52.0.0/16",
                "service_cidr": "10.53.0.0/16",
                "flannel_backend": "host-gw",
                "egress_selector_mode": "pod",
                "default_local_storage_path": "/srv",
                "disable": ["traefik"],
                **{
                    f"disable_{part}": False
                    for part in ("scheduler", "cloud_controller", "kube_proxy", "network_policy", "helm_controller")
                },
                "disable_agent": False,
                **{f"{part}_arg": dict(arguments) for part in ("etcd", "kubelet", "kube_proxy", "kube_apiserver")},
                **{
                    f"kube_{part}_arg": dict(arguments)
                    for part in ("scheduler", "controller_manager", "cloud_controller_manager")
                },
            },
            "manifests": {"map.yaml": "kind: ConfigMap\n"},
            "files": {"audit.yaml": "rules: []\n"},
            "kubelet_configs": [{**KUBELET, "maxPods": 200}],
            "registries_config": {"mirrors": {"docker.io": {"endpoint": ["https://mirror.example.com"]}, "*": None}},
            "drain_options": {"deletion_fallback": True, "eviction_timeout": "1h30m", "deletion_timeout": "90s"},
            "system_upgrade_trigger": "2027-01",
            "reset_on_destroy": True,
            "cleanup": False,
            "kubeconfig_block_type": "data",
        }
    )


def recorded_cases():
    """Inputs with Terraform's verdict and ours. They need `needs_reference`."""
    return [json.loads(line) for line in (REFERENCE / "data" / "validation-cases.jsonl").read_text().splitlines()]


def problems(parse, given):
    """What `parse` finds wrong, one line for each problem."""
    try:
        parse(given)
    except ConfigError as error:
        return str(error).splitlines()
    return []


def misspell(text: str, generator: random.Random) -> str:
    """The text with a character or two added, dropped, changed or repeated."""
    for _ in range(generator.choice([1, 1, 2])):
        at = generator.randint(0, len(text))
        added = generator.choice([*"0019afhmsvAZ.,:/-+_* \n\u00b5\u0663", "", "", "::", "00", text[at:], text * 8])
        text = text[:at] + added + text[at + generator.randint(0, 1) :]
    return text
