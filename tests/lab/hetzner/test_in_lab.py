"""The simulator's servers are real hosts, and its firewalls and networks act on real packets."""

import socket

from hcloud.firewalls import FirewallRule
from hcloud.images import Image
from hcloud.networks import NetworkSubnet
from hcloud.server_types import ServerType

from tests.lab.hetzner.in_lab import HetznerLab, connects
from tests.lab.wait import wait_until

USER_DATA = "#cloud-config\nwrite_files: [{path: /etc/greeting, content: hello}]\n"


def test_servers_behind_a_firewall_and_on_a_private_network(lab):
    with HetznerLab(lab, private_nic="ens10", private_nic_delay=0.5) as cloud:
        client = cloud.client()

        def ssh_from_admin():
            return FirewallRule("in", "tcp", source_ips=cloud.admin_cidrs, port="22")

        key = client.ssh_keys.create("me", lab.public_key)
        firewall = client.firewalls.create("wall", rules=[ssh_from_admin()]).firewall
        network = client.networks.create("net", "10.0.0.0/16", [NetworkSubnet("10.0.1.0/24", "cloud", "eu-central")])

        def create(name, **options):
            created = client.servers.create(
                name, ServerType(name="cx23"), Image(name="debian-12"), ssh_keys=[key], user_data=USER_DATA, **options
            )
            created.server.attach_to_network(network)
            return created.server

        def ssh(name, command):
            options = ["-i", lab.key, "-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null", "-oBatchMode=yes"]
            cloud.host(name).wait_for_ssh()
            return lab.operator.run(["ssh", *options, f"root@{cloud.servers()[name].public_ip}", command]).stdout

        guarded, unguarded = create("guarded", firewalls=[firewall]), create("open")
        assert ssh("guarded", "hostname; cat /etc/greeting") == "guarded\nhello"
        assert ssh("open", "hostname") == "open\n"
        first, second = cloud.servers().values()

        # Inbound: only the admin gets in, and other servers count as strangers.
        assert connects(cloud.outsider, second.public_ip, 22)
        assert not connects(cloud.outsider, first.public_ip, 22)
        assert not connects(cloud.host("open").namespace, first.public_ip, 22)

        # The private network passes the firewall, and is for its members alone.
        wait_until(lambda: connects(cloud.host("open").namespace, first.private_ip, 22), "the private network")
        assert cloud.host("guarded").read("/sys/class/net/ens10/mtu") == "1450\n"
        assert not connects(lab.operator, second.private_ip, 22)

        cloud.move_operator()
        assert not connects(lab.operator, first.public_ip, 22)
        firewall.set_rules([ssh_from_admin()])
        assert connects(lab.operator, first.public_ip, 22)

        # Outbound: open until the first outbound rule.
        cloud.host("guarded").run(["curl", "--fail", "--max-time", "5", lab.files.url])
        with cloud.outsider.entered():
            https, mail = socket.create_server(("", 443)), socket.create_server(("", 25))
        with https, mail:
            inside = cloud.host("guarded").namespace
            assert connects(inside, cloud.outsider_address, 25)
            firewall.set_rules(
                [ssh_from_admin(), FirewallRule("out", "tcp", destination_ips=["0.0.0.0/0"], port="443")]
            )
            assert connects(inside, cloud.outsider_address, 443)
            assert not connects(inside, cloud.outsider_address, 25)
            assert connects(lab.operator, first.public_ip, 22)

        # A resize keeps the disk and both interfaces.
        ssh("guarded", "echo kept > /root/note")
        guarded.shutdown()
        wait_until(lambda: client.servers.get_by_id(guarded.id).status == "off", "the shutdown")
        guarded.change_type(ServerType(name="cx33"), upgrade_disk=False)
        assert ssh("guarded", "cat /root/note") == "kept\n"
        assert connects(cloud.host("open").namespace, first.private_ip, 22)

        # A deleted server's address goes to the next one, with another host key.
        old_host_key = cloud.host("open").host_key
        unguarded.delete()
        create("next")
        assert cloud.servers()["next"].public_ip == second.public_ip
        assert ssh("next", "hostname") == "next\n"
        assert cloud.host("next").host_key != old_host_key
