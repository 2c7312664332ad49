"""Servers played by the lab's hosts."""

import threading
from ipaddress import IPv4Network

from tests.lab.hetzner.errors import Json
from tests.lab.hetzner.machines import Machines
from tests.lab.hetzner.packet_filter import ruleset
from tests.lab.hetzner.resources import Attachment, Server
from tests.lab.hetzner.routed import RoutedNetwork, make_router
from tests.lab.host import Host
from tests.lab.lab import Lab
from tests.lab.network import Network, Nic

PRIVATE_MTU = 1450


class LabMachines(Machines):
    public_range = IPv4Network("198.51.100.0/24")

    def __init__(self, lab: Lab, private_nic: str, private_nic_delay: float) -> None:
        self.private_nic = private_nic
        self.private_nic_delay = private_nic_delay
        self.hosts: dict[Server, Host] = {}
        self.internet = make_router(lab.namespace("internet"))
        self._lab = lab
        self._public = RoutedNetwork(self.internet, "public", str(self.public_range))
        self._private: dict[int, Network] = {}
        self._nics: dict[Attachment, Nic] = {}
        self._late: dict[Attachment, threading.Timer] = {}
        self._ruleset = ""

    def create(self, server: Server) -> None:
        host = self._lab.host(server.name, network=None, user_data=server.user_data, root_keys=server.authorized_keys)
        self.hosts[server] = host
        if server.public_ip:
            host.attach(self._public, server.public_ip, "eth0").default_route = True

    def delete(self, server: Server) -> None:
        for attachment in server.attachments:
            self.detach(server, attachment)
        self.hosts.pop(server).remove()

    def power_on(self, server: Server) -> None:
        self.hosts[server].power_on(wait=False)

    def power_off(self, server: Server) -> None:
        self.hosts[server].power_off()

    def shut_down(self, server: Server) -> None:
        if self.is_running(server):
            self.hosts[server].run(["systemctl", "--no-block", "poweroff"], check=False)

    def is_running(self, server: Server) -> bool:
        return self.hosts[server].running

    def attach(self, server: Server, attachment: Attachment) -> None:
        position = server.attachments.index(attachment)
        name = f"ens{10 + position}" if position else self.private_nic
        network = self._network(attachment)

        def plug_in() -> None:
            self._nics[attachment] = self.hosts[server].attach(network, attachment.ip, name, mac=attachment.mac_address)

        if self.private_nic_delay:
            self._late[attachment] = threading.Timer(self.private_nic_delay, plug_in)
            self._late[attachment].start()
        else:
            plug_in()

    def detach(self, server: Server, attachment: Attachment) -> None:
        if timer := self._late.pop(attachment, None):
            timer.cancel()
            timer.join()
        if nic := self._nics.pop(attachment, None):
            self.hosts[server].detach(nic)

    def filter(self, rules: dict[str, list[Json]]) -> None:
        if (wanted := ruleset(rules)) != self._ruleset:
            self.internet.run(["nft", "-f", "-"], input=wanted)
            self._ruleset = wanted

    def close(self) -> None:
        """The hosts stay until the lab ends, so that a failed test can show their journals."""
        for timer in self._late.values():
            timer.cancel()
            timer.join()

    def _network(self, attachment: Attachment) -> Network:
        """Each has a router of its own, with no link to anything but its servers."""
        network = attachment.network
        if network.id not in self._private:
            router = make_router(self._lab.namespace(f"network-{network.id}"))
            self._private[network.id] = RoutedNetwork(router, "private", str(network.ip_range), PRIVATE_MTU)
        return self._private[network.id]
