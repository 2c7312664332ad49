"""Hetzner's real Terraform provider against the simulator."""

import json

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from tests.lab.hetzner import Simulator
from tests.tools import needs_hcloud_provider, terraform

pytestmark = needs_hcloud_provider

KEY = Ed25519PrivateKey.generate().public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()


def configuration(server_type, admin):
    network, balancer = "${hcloud_network.it.id}", "${hcloud_load_balancer.it.id}"
    resources = {
        "ssh_key": {"name": "me", "public_key": KEY},
        "network": {"name": "net", "ip_range": "10.0.0.0/16", "labels": {"cluster": "it"}},
        "network_subnet": {
            "network_id": network,
            "type": "cloud",
            "network_zone": "eu-central",
            "ip_range": "10.0.1.0/24",
        },
        "placement_group": {"name": "spread", "type": "spread"},
        "firewall": {
            "name": "wall",
            "rule": [
                {"direction": "in", "protocol": "tcp", "port": "22", "source_ips": [admin]},
                {"direction": "out", "protocol": "icmp", "destination_ips": ["0.0.0.0/0", "::/0"]},
            ],
        },
        "server": {
            "count": 2,
            "name": "node-${count.index}",
            "server_type": server_type,
            "keep_disk": True,
            "image": "ubuntu-24.04",
            "location": "nbg1",
            "labels": {"cluster": "it"},
            "user_data": "#cloud-config\n",
            "ssh_keys": ["${hcloud_ssh_key.it.id}"],
            "firewall_ids": ["${hcloud_firewall.it.id}"],
            "placement_group_id": "${hcloud_placement_group.it.id}",
            "network": {"network_id": network, "alias_ips": []},
            "depends_on": ["hcloud_network_subnet.it"],
        },
        "volume": {"name": "data", "size": 10, "server_id": "${hcloud_server.it[0].id}"},
        "load_balancer": {"name": "front", "load_balancer_type": "lb11", "location": "nbg1"},
        "load_balancer_network": {
            "load_balancer_id": balancer,
            "subnet_id": "${hcloud_network_subnet.it.id}",
            "enable_public_interface": False,
        },
        "load_balancer_service": {
            "load_balancer_id": balancer,
            "protocol": "tcp",
            "listen_port": 6443,
            "destination_port": 6443,
        },
        "load_balancer_target": {
            "load_balancer_id": balancer,
            "type": "label_selector",
            "label_selector": "cluster=it",
            "use_private_ip": True,
            "depends_on": ["hcloud_load_balancer_network.it"],
        },
    }
    return {
        "terraform": {"required_providers": {"hcloud": {"source": "hetznercloud/hcloud"}}},
        "provider": {"hcloud": {"poll_interval": "50ms"}},
        "resource": {f"hcloud_{kind}": {"it": body} for kind, body in resources.items()},
    }


@pytest.mark.parametrize("action_seconds", [0, 0.1])
def test_the_provider_creates_changes_and_destroys(tmp_path, action_seconds):
    with Simulator() as sim:
        sim.action_seconds = action_seconds

        def apply(*settings):
            (tmp_path / "main.tf.json").write_text(json.dumps(configuration(*settings)))
            terraform(tmp_path, "init")
            terraform(tmp_path, "apply", "-auto-approve", env=sim.env)
            terraform(tmp_path, "plan", "-detailed-exitcode", env=sim.env)

        apply("cx23", "203.0.113.7/32")
        servers = sim.servers()
        assert len({server.private_ip for server in servers.values()} - {None}) == 2
        assert servers["node-0"].authorized_keys == [KEY]

        sim.delete_in_console("node-1")
        apply("cx33", "203.0.113.8/32")
        resized, rebuilt = sim.servers()["node-0"], sim.servers()["node-1"]
        assert (resized.server_type, resized.disk_size, resized.status) == ("cx33", 40, "running")
        assert rebuilt.id != servers["node-1"].id
        assert rebuilt.public_ip == servers["node-1"].public_ip

        terraform(tmp_path, "destroy", "-auto-approve", env=sim.env)
        assert sim.leftovers() == []
