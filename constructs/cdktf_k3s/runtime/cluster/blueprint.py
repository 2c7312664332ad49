"""The files that each machine should have."""

from __future__ import annotations

import hashlib
import io
import json
import re
import tarfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from ipaddress import ip_address

import yaml

from cdktf_k3s.runtime import layout
from cdktf_k3s.runtime.cluster import unit_files
from cdktf_k3s.runtime.cluster.facts import Facts
from cdktf_k3s.runtime.cluster.k3s_settings import k3s_flags, pairs, resolve
from cdktf_k3s.runtime.cluster.node_objects import MANAGED
from cdktf_k3s.runtime.cluster.releases import binary_of
from cdktf_k3s.runtime.cluster.tokens import Tokens
from cdktf_k3s.runtime.cluster.version import Version
from cdktf_k3s.runtime.layout import Group
from cdktf_k3s.runtime.secret_values import read_bytes
from cdktf_k3s.spec.control_plane import ControlPlaneSpec
from cdktf_k3s.spec.machine import Machine, Role
from cdktf_k3s.spec.secret import Secret

# A kubelet that is given one of these does not start, so they are set through the API alone.
_RESTRICTED_LABEL = re.compile(r"(.*\.)?(kubernetes|k8s)\.io/")
# What the kubelet insists on under protect-kernel-defaults.
_KERNEL_DEFAULTS = {
    "kernel.keys.root_maxbytes": "25000000",
    "kernel.keys.root_maxkeys": "1000000",
    "kernel.panic": "10",
    "kernel.panic_on_oops": "1",
    "vm.overcommit_memory": "1",
    "vm.panic_on_oom": "0",
}


@dataclass(frozen=True)
class File:
    content: bytes = field(repr=False)
    mode: int = 0o600

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


Files = dict[str, File]


def token_files(tokens: Tokens, role: Role) -> Files:
    if role == "agent":
        return {layout.TOKEN: File(tokens.agent.encode())}
    return {layout.TOKEN: File(tokens.server.encode()), layout.AGENT_TOKEN: File(tokens.agent.encode())}


@dataclass(frozen=True)
class Placement:
    """What depends on the other machines."""

    join_url: str | None
    """None for the server that is about to start the cluster."""
    server_addresses: Mapping[str, str]


def _public(text: str) -> File:
    return File(text.encode(), 0o644)


def _yaml(data: object) -> File:
    return File(yaml.safe_dump(data, allow_unicode=True, width=10_000).encode())


def _verbatim(content: str | Secret) -> File:
    return File(read_bytes(content) if isinstance(content, Secret) else content.encode())


def digests(files: Files) -> dict[str, str]:
    return {path: file.digest for path, file in files.items()}


def bundle(files: Files) -> bytes:
    """A tar for `receive` in scripts/common.sh."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for path, file in (files | {"/complete": File(b"")}).items():
            entry = tarfile.TarInfo(path.lstrip("/"))
            entry.size, entry.mode = len(file.content), file.mode
            archive.addfile(entry, io.BytesIO(file.content))
    return buffer.getvalue()


def node_ip_of(machine: Machine, facts: Facts) -> str:
    """The first of its addresses inside the cluster. By default, the one on which our first connection arrived."""
    if machine.node_ip:
        return machine.node_ip.partition(",")[0]
    recorded = facts.identity.get("node_ip")
    return recorded if recorded and facts.interface_with(recorded) else facts["dialled"]


class Blueprint:
    def __init__(self, spec: ControlPlaneSpec, owner: str, api_port: int) -> None:
        """Reads every secret now, so that a missing one stops the run before it has changed anything."""
        self._spec, self._owner, self._api_port = spec, owner, api_port
        self._manifests = {f"{layout.MANIFESTS}/{name}": _verbatim(text) for name, text in spec.manifests.items()}
        self._shared = {f"{layout.FILES}/{name}": _verbatim(text) for name, text in spec.files.items()}
        for number, config in enumerate(spec.kubelet_configs, 1):
            self._shared[layout.KUBELET_CONFIG.format(f"{number:02}")] = _yaml(resolve(config))
        if spec.registries_config:
            self._shared[layout.REGISTRIES] = _yaml(resolve(spec.registries_config))
        if spec.all_nodes_config.protect_kernel_defaults:
            self._shared[layout.SYSCTLS] = _public("".join(f"{pair}\n" for pair in pairs(_KERNEL_DEFAULTS)))
        self._configs: dict[tuple[str, str], File] = {}

    @property
    def haproxy_image(self) -> str:
        return f"{self._spec.haproxy_container_image}:{self._spec.haproxy_container_image_tag}"

    def files(
        self, machine: Machine, facts: Facts, version: Version, tokens: Tokens, placement: Placement
    ) -> dict[Group, Files]:
        unit = _public(unit_files.k3s_unit(machine.role, binary_of(version)))
        k3s = {
            **self._shared,
            **token_files(tokens, machine.role),
            layout.CONFIG: self._config(machine, facts),
            f"{layout.UNITS}/{layout.K3S_UNIT[machine.role]}": unit,
        }
        groups = {Group.K3S: k3s, Group.LIVE: self._live(machine, facts, placement)}
        return groups | self._balancer(machine, facts, placement)

    def _config(self, machine: Machine, facts: Facts) -> File:
        node_ip = node_ip_of(machine, facts)
        if cached := self._configs.get(key := (machine.id, facts.interface_with(node_ip) or "")):
            return cached
        flags = k3s_flags(self._spec, machine) | {"node-name": machine.node_name, "node-ip": machine.node_ip or node_ip}
        if external_ip := self._external_ip(machine):
            flags["node-external-ip"] = external_ip
        # Left alone, k3s takes the default route's interface, where a firewall drops the traffic between pods.
        if self._spec.server_nodes_config.flannel_backend != "none":
            flags["flannel-iface"] = facts.interface_with(node_ip)
        if machine.role == "server":
            api = self._spec.api_server
            names = [api.virtual_ip, *api.hosts] if api else []
            flags["tls-san"] = [
                name for name in dict.fromkeys([*names, machine.address, *flags.get("tls-san", [])]) if name
            ]
            flags |= {"advertise-address": node_ip, "https-listen-port": self._api_port}
        self._configs[key] = _yaml(flags)
        return self._configs[key]

    def _external_ip(self, machine: Machine) -> str | None:
        if machine.node_external_ip or self._spec.on_cloud:
            return machine.node_external_ip
        try:
            address = ip_address(machine.address)
        except ValueError:
            return None
        return None if address.is_loopback else machine.address

    def _live(self, machine: Machine, facts: Facts, placement: Placement) -> Files:
        labels = {key: value for key, value in machine.node_label.items() if not _RESTRICTED_LABEL.match(key)}
        # cluster-init stays only for the first start: with it, a server that lost its data would begin a new cluster.
        registration: dict[str, object] = (
            {"server": placement.join_url} if placement.join_url else {"cluster-init": True}
        )
        registration["node-label"] = pairs(labels | {MANAGED: "true"})
        if machine.node_taint:
            registration["node-taint"] = pairs(machine.node_taint)
        identity = {
            "format": "1",
            "owner": self._owner,
            "node_name": machine.node_name,
            "role": machine.role,
            "node_ip": node_ip_of(machine, facts),
        }
        files = {layout.IDENTITY: File(json.dumps(identity).encode()), layout.REGISTRATION: _yaml(registration)}
        # Updates may install themselves, but only a deploy may restart k3s or the machine.
        if facts.has("apt-get"):
            files[layout.NEEDRESTART_POLICY] = _public("$nrconf{override_rc}{qr(^k3s)} = 0;\n")
            files[layout.APT_POLICY] = _public('Unattended-Upgrade::Automatic-Reboot "false";\n')
        if facts.has("rpm-ostree"):
            files[layout.ZINCATI_POLICY] = _public("[updates]\nenabled = false\n")
        return files | (self._manifests if machine.role == "server" else {})

    def _balancer(self, machine: Machine, facts: Facts, placement: Placement) -> dict[Group, Files]:
        api = self._spec.api_server
        if machine.role != "server" or api is None or api.virtual_ip is None or api.virtual_router_id is None:
            return {}
        interface = facts.interface_with(node_ip_of(machine, facts)) or ""
        external_ip = (self._external_ip(machine) or "").partition(",")[0]
        outward = facts.interface_towards(api.virtual_ip) or (external_ip and facts.interface_with(external_ip))
        haproxy = {
            layout.HAPROXY_CONFIG: unit_files.haproxy_config(placement.server_addresses, ":" in api.virtual_ip),
            f"{layout.UNITS}/{layout.HAPROXY_UNIT}": unit_files.haproxy_unit(
                self.haproxy_image if facts.has("podman") else None
            ),
        }
        keepalived = {
            layout.KEEPALIVED_CONFIG: unit_files.keepalived_config(
                api.virtual_ip, api.virtual_router_id, interface, outward or interface
            ),
            f"{layout.UNITS}/{layout.KEEPALIVED_UNIT}": unit_files.keepalived_unit(),
        }
        return {
            group: {path: _public(text) for path, text in texts.items()}
            for group, texts in ((Group.HAPROXY, haproxy), (Group.KEEPALIVED, keepalived))
        }
