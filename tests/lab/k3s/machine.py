"""This node's name and addresses."""

import ipaddress
import json
import secrets
import socket
from dataclasses import dataclass
from pathlib import Path

from .files import write
from .lifecycle import tool
from .log import Fatal
from .options import Options

IDENTITY = Path("/etc/rancher/node")


@dataclass(frozen=True)
class Interface:
    name: str
    address: str
    mtu: int


@dataclass(frozen=True)
class Machine:
    name: str
    address: str
    external_addresses: list[str]

    @classmethod
    def describe(cls, options: Options) -> "Machine":
        name = (options.text("node-name") or socket.gethostname()).lower()
        if options.enabled("with-node-id"):
            name += "-" + _kept("id", 4)
        internal, external = (_addresses(options, flag) for flag in ("node-ip", "node-external-ip"))
        return cls(name, internal[0] if internal else flannel_interface(options).address, external)

    @property
    def hosts(self) -> list[str]:
        return ["localhost", "127.0.0.1", "::1", self.name, self.address, *self.external_addresses]


def node_password() -> str:
    return _kept("password", 16)


def flannel_interface(options: Options) -> Interface:
    name = options.text("flannel-iface")
    if not name:
        routes = json.loads(tool("ip", "-json", "route", "show", "default"))
        if not routes:
            raise Fatal("no default routes found")
        name = routes[0]["dev"]
    for link in json.loads(tool("ip", "-json", "-4", "address")):
        if link["ifname"] == name:
            return Interface(name, link["addr_info"][0]["local"], link["mtu"])
    raise Fatal(f"unable to find interface {name}, or it has no address")


def _addresses(options: Options, flag: str) -> list[str]:
    try:
        return [str(ipaddress.ip_address(address)) for address in options.split(flag)]
    except ValueError as error:
        raise Fatal(f"invalid {flag}: {error}") from error


def _kept(name: str, size: int) -> str:
    if not (IDENTITY / name).exists():
        write(IDENTITY / name, secrets.token_hex(size) + "\n")
    return (IDENTITY / name).read_text().strip()
