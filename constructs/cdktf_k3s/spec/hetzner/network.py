"""The private network, and the firewall on the public one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from ipaddress import IPv4Network, ip_network
from typing import Annotated

from cdktf_k3s.spec.addresses import Cidr, Ipv4Cidr
from cdktf_k3s.spec.containers import at_most
from cdktf_k3s.spec.errors import Problem
from cdktf_k3s.spec.model import Model
from cdktf_k3s.spec.rules import Matches, OneOf
from cdktf_k3s.spec.scalars import KnownAtSynth, Text
from cdktf_k3s.spec.tokens import is_token

DEFAULT_IP_RANGE = "10.0.0.0/16"
ADMIN_PORTS = {"22": "SSH", "6443": "Kubernetes API"}
_PRIVATE = [IPv4Network(each) for each in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")]
_PORT = "(?:[1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5])"

Ranges = Annotated[list[Cidr], at_most(100, "ranges")]
_Ports = Annotated[Text, Matches(f"any|{_PORT}(?:-{_PORT})?", "a port, a range such as 8000-8080, or any")]


def overlapping(ours: str, others: Iterable[str]) -> list[str]:
    """Those of `others` that overlap our range, as far as they are known."""
    if is_token(ours):
        return []
    known = (cidr for other in others if not is_token(other) for cidr in other.split(","))
    return [cidr for cidr in known if ip_network(cidr).overlaps(ip_network(ours))]


class PrivateNetwork(Model):
    """The network that carries the cluster's traffic. It cannot change once there are servers."""

    ip_range: Ipv4Cidr | None = None
    """The range of a new network. Default: 10.0.0.0/16."""
    id: Annotated[Text, Matches("[1-9][0-9]*", "a network's numeric id")] | None = None
    """An existing network to use instead. It is never deleted."""
    subnet: Ipv4Cidr | None = None
    """The subnet to add for the servers. Default: the first /24 of a new network. An existing network needs it."""

    def conflicts(self) -> Iterator[Problem]:
        if self.id and self.ip_range:
            yield Problem(("ip_range",), "is for a new network; leave out either this or id")
        if self.id and not self.subnet:
            yield Problem(("subnet",), "is required with id: a free range within that network, such as 10.0.1.0/24")
        if self.id or is_token(self.ip_range):
            return
        whole = IPv4Network(self.ip_range or DEFAULT_IP_RANGE)
        if whole.prefixlen > 24 or not any(whole.subnet_of(private) for private in _PRIVATE):
            choices = ", ".join(map(str, _PRIVATE))
            yield Problem(("ip_range",), f"must be a /24 or larger, within one of {choices}; got '{whole}'")
        elif self.subnet and not is_token(self.subnet) and not IPv4Network(self.subnet).subnet_of(whole):
            yield Problem(("subnet",), f"must lie within the network's range, {whole}; got {self.subnet!r}")


class FirewallRule(Model):
    """Traffic to allow on the servers' public addresses."""

    direction: Annotated[Text, KnownAtSynth, OneOf(("in", "out"))] = "in"
    """`in` or `out`. Once there is an outbound rule, Hetzner drops all outbound traffic that no rule allows."""
    protocol: Annotated[Text, KnownAtSynth, OneOf(("tcp", "udp", "icmp", "esp", "gre"))] = "tcp"
    """`tcp`, `udp`, `icmp`, `esp` or `gre`."""
    port: _Ports | None = None
    """A port, a range such as `8000-8080`, or `any`. TCP and UDP need it."""
    cidrs: Ranges
    """The other side: sources of inbound traffic, or destinations of outbound. Everyone is `0.0.0.0/0` and `::/0`."""
    description: Annotated[Text, Matches(".{0,255}", "one line of up to 255 characters")] | None = None
    """Shown in Hetzner's console."""

    def conflicts(self) -> Iterator[Problem]:
        if not self.cidrs:
            yield Problem(("cidrs",), "needs at least one range")
        if (self.port is None) == (self.protocol in ("tcp", "udp")):
            yield Problem(("port",), f"{self.protocol} has no ports; leave it out" if self.port else "is required")
        if self.port and not is_token(self.port) and "-" in self.port:
            first, last = map(int, self.port.split("-"))
            if first > last:
                yield Problem(("port",), f"must name the lower port first; got {self.port!r}")
