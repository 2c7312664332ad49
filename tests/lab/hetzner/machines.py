"""The seam between the API and whatever plays the servers."""

from ipaddress import IPv4Network

from tests.lab.hetzner.errors import Json
from tests.lab.hetzner.resources import Attachment, Server


class Machines:
    """No machines at all, for the API alone. The lab overrides each method."""

    # Loopback, so that code under test which dials a server sends nothing off this machine.
    public_range = IPv4Network("127.51.100.0/24")

    def create(self, server: Server) -> None:
        """Make the server's disk and public interface, and leave it off."""

    def delete(self, server: Server) -> None:
        """Cut the power and wipe the disk."""

    def power_on(self, server: Server) -> None:
        """Boot the server."""

    def power_off(self, server: Server) -> None:
        """Cut the power."""

    def shut_down(self, server: Server) -> None:
        """Ask the system to halt. As on Hetzner, it may still be running on return."""
        server.status = "off"

    def is_running(self, server: Server) -> bool:
        """A machine can also stop with no word from the API."""
        return server.status == "running"

    def attach(self, server: Server, attachment: Attachment) -> None:
        """Plug in a private interface."""

    def detach(self, server: Server, attachment: Attachment) -> None:
        """Pull out a private interface."""

    def filter(self, rules: dict[str, list[Json]]) -> None:
        """Enforce these firewall rules, by public address. An address that is left out has no firewall."""
