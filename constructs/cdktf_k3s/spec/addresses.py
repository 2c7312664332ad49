"""IP addresses, ranges and host names."""

from __future__ import annotations

from dataclasses import dataclass
from ipaddress import ip_interface
from typing import Annotated

from cdktf_k3s.spec.rules import Between, Matches, Rule
from cdktf_k3s.spec.scalars import Text, Whole

# Patterns and not parsers: Python's and Terraform's disagree on leading zeros and zones.
_BYTE = "(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_IPV4 = rf"{_BYTE}(?:\.{_BYTE}){{3}}"
_GROUP = "[0-9a-fA-F]{1,4}"


def _shortened(before: int) -> str:
    """An IPv6 address with this many groups in front of its "::"."""
    left = f"(?:{_GROUP}:){{{before}}}" if before else ":"
    right = f"(?:{_GROUP}(?::{_GROUP}){{0,{6 - before}}})?" if before < 7 else ""
    return f"{left}:{right}"


_IPV6 = f"(?:(?:{_GROUP}:){{7}}{_GROUP}|{'|'.join(map(_shortened, range(8)))})"
_RANGE4 = f"{_IPV4}/(?:3[0-2]|[12]?[0-9])"
_RANGE6 = f"{_IPV6}/(?:12[0-8]|1[01][0-9]|[1-9]?[0-9])"
# The last label is not a number, so that a mistyped address does not pass for a name.
_NAME = r"(?:[A-Za-z0-9_][A-Za-z0-9_-]{0,62}\.)*(?:[A-Za-z_]|[0-9]{1,62}[A-Za-z_-])[A-Za-z0-9_-]{0,62}"


def _either_or_both(first: str, second: str) -> str:
    return f"{first}(?:,{second})?|{second}(?:,{first})?"


@dataclass(frozen=True)
class StartsItsRange(Rule):
    """Each of the comma-separated ranges is written with its first address."""

    @property
    def remedy(self) -> str:
        return "must start at the range's first address, as in 10.42.0.0/16, or be one address, as in 203.0.113.7/32"

    def holds(self, value: str) -> bool:
        return all(written.ip == written.network.network_address for written in map(ip_interface, value.split(",")))

    def condition(self, value: str) -> str:
        alone = 'format("%s/%d", split("/", cidr)[0], strcontains(cidr, ":") ? 128 : 32)'
        return f'try(alltrue([for cidr in split(",", {value}) : cidrhost(cidr, 0) == cidrhost({alone}, 0)]), false)'


IpAddress = Annotated[Text, Matches(f"{_IPV4}|{_IPV6}", "an IP address")]
IpAddresses = Annotated[
    Text, Matches(_either_or_both(_IPV4, _IPV6), "an IP address, or an IPv4 and an IPv6 address joined by a comma")
]
Cidr = Annotated[Text, Matches(f"{_RANGE4}|{_RANGE6}", "a range in CIDR form, such as 10.0.0.0/16"), StartsItsRange()]
Ipv4Cidr = Annotated[Text, Matches(_RANGE4, "an IPv4 range in CIDR form, such as 10.0.0.0/16"), StartsItsRange()]
Cidrs = Annotated[
    Text,
    Matches(_either_or_both(_RANGE4, _RANGE6), "a CIDR such as 10.42.0.0/16, or one of each family joined by a comma"),
    StartsItsRange(),
]
Host = Annotated[Text, Matches(rf"{_IPV4}|{_NAME}\.?|{_IPV6}", "a host name or an IP address, without a port")]
CertificateHost = Annotated[
    Text, Matches(rf"{_IPV4}|(?:\*\.)?{_NAME}|{_IPV6}", "a host name or an IP address, without a scheme or port")
]
Port = Annotated[Whole, Between(1, 65535)]
