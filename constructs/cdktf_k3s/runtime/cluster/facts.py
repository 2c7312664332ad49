"""What one machine says about itself."""

from __future__ import annotations

import base64
import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from ipaddress import IPv4Interface, IPv6Interface, ip_address, ip_interface
from typing import Any

import yaml
from cryptography import x509

from cdktf_k3s.runtime.cluster.version import Version
from cdktf_k3s.runtime.layout import K3S_UNIT, RELEASES, Group
from cdktf_k3s.runtime.ssh import Session
from cdktf_k3s.spec.machine import Role

RENEW_CERTIFICATES_WITHIN = timedelta(days=90)
# Stamps that a run leaves on the servers until it has finished. A killed Terraform may have saved nothing of that run.
UNFINISHED = "unfinished"
NEVER_FINISHED = "never finished"
RESTORING = "restoring"
_RELEASE = re.compile(rf"{RELEASES}/([^/\s]+)/k3s")


def parse_fields(output: str) -> dict[str, str]:
    parts = output.split("\0")
    return dict(zip(parts[:-1:2], parts[1::2], strict=True))


def cluster_of(ca: str) -> str:
    """A cluster is known by its CA."""
    return hashlib.sha256(ca.strip().encode()).hexdigest()[:12]


def bootstrap_key(token: str) -> bytes:
    """k3s keeps its keys in etcd under a digest of the server token."""
    return f"/bootstrap/{hashlib.sha256(token.encode()).hexdigest()[:12]}".encode()


def _json_or_nothing(text: str) -> dict[str, Any]:
    """A service that is down answers with nothing, or with plain text."""
    return json.loads(text) if text.startswith("{") and text.endswith("}") else {}


@dataclass(frozen=True, repr=False)  # holds tokens
class Facts:
    """The output of scripts/observe.sh."""

    fields: dict[str, str]

    def __getitem__(self, name: str) -> str:
        return self.fields.get(name, "")

    @cached_property
    def identity(self) -> dict[str, str]:
        """What we wrote when we took the machine on; empty if we have not."""
        return _json_or_nothing(self["identity"])

    @property
    def has_other_k3s(self) -> bool:
        return not self.identity and bool(self["ca"] or self["unit_file"])

    def installed_as(self, role: Role) -> bool:
        """False for a machine that is blank, or whose first start left nothing worth keeping."""
        return bool(self["has_etcd_data"] if role == "server" else self["ca"])

    @property
    def cluster(self) -> str | None:
        return cluster_of(self["ca"]) if self["ca"] else None

    @property
    def version(self) -> Version | None:
        match = _RELEASE.search(self["unit_file"])
        return Version.parse(match[1]) if match else None

    @property
    def release_files(self) -> list[str]:
        return self["releases"].split()

    def has(self, program: str) -> bool:
        return program in self["programs"].split()

    def unit_active(self, unit: str) -> bool:
        return self._unit_state(unit) == "active"

    @property
    def k3s_running(self) -> bool:
        """Also while a server is still starting, or waits for its peers."""
        return self._unit_state(K3S_UNIT["server"]) in ("active", "activating")

    def _unit_state(self, unit: str) -> str:
        units = (dict(line.split("=", 1) for line in part.split()) for part in self["units"].split("\n\n"))
        return next((each["ActiveState"] for each in units if each.get("Id") == unit), "")

    def k3s_active(self, role: Role) -> bool:
        return self.unit_active(K3S_UNIT[role]) or bool(self["kubelet_up"])

    def files(self, group: Group) -> dict[str, str]:
        """Path to SHA-256, as they are on disk."""
        return self._digests(f"files_{group}")

    def applied(self, group: Group) -> dict[str, str]:
        """The same, as they were when they last took effect."""
        return self._digests(f"applied_{group}")

    def _digests(self, name: str) -> dict[str, str]:
        return {line[66:]: line[:64] for line in self[name].split("\n") if line}

    @property
    def join_url(self) -> str | None:
        url: str | None = (yaml.safe_load(self["registration"]) or {}).get("server")
        return url

    @cached_property
    def last_good_config(self) -> dict[str, Any]:
        return yaml.safe_load(self["last_good_config"]) or {}

    @cached_property
    def certificates_expire(self) -> datetime | None:
        chains = x509.load_pem_x509_certificates(self["certificates"].encode()) if self["certificates"] else []
        # Not the CA's own, which a restart does not renew.
        return min((each.not_valid_after_utc for each in chains if each.issuer != each.subject), default=None)

    @property
    def certificates_expiring(self) -> bool:
        expiry = self.certificates_expire
        return expiry is not None and expiry < datetime.now(UTC) + RENEW_CERTIFICATES_WITHIN

    @property
    def etcd_healthy(self) -> bool:
        return _json_or_nothing(self["etcd_health"]).get("health") == "true"

    @cached_property
    def etcd_status(self) -> dict[str, Any]:
        return _json_or_nothing(self["etcd_status"])

    def datastore_opens_with(self, token: str) -> bool:
        return base64.b64encode(bootstrap_key(token)).decode() in self["bootstrap_keys"]

    @property
    def serving(self) -> bool:
        return self.etcd_healthy and self["readiness"] == "ok"

    def interface_with(self, address: str) -> str | None:
        return next((name for name, own in self._interfaces() if own.ip == ip_address(address)), None)

    def interface_towards(self, address: str) -> str | None:
        """The interface on whose subnet the address is."""
        return next((name for name, own in self._interfaces() if ip_address(address) in own.network), None)

    def _interfaces(self) -> Iterator[tuple[str, IPv4Interface | IPv6Interface]]:
        for name, address in re.findall(r"(?m)^\d+: (\S+)\s+inet6? (\S+)", self["interfaces"]):
            yield name, ip_interface(address)


async def observe(session: Session, api_port: int, *, patience: int = 0, node_ip: str = "") -> Facts:
    """One round trip. With `patience`, first waits for a first boot, for `node_ip` and for an earlier run."""
    timeout = 1500 + patience if patience else 30
    return Facts(parse_fields(await session.script("observe", str(api_port), str(patience), node_ip, timeout=timeout)))
