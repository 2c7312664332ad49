"""The firewall's rules: ours, which keep the cluster closed and working, and the user's."""

from __future__ import annotations

from typing import TYPE_CHECKING

from cdktf_k3s.spec.hetzner.network import ADMIN_PORTS, FirewallRule

if TYPE_CHECKING:
    from cdktf_k3s.spec.hetzner.cluster import HetznerSpec

MAX_RULES = 50
MAX_EFFECTIVE_RULES = 500
_EVERYONE = ["0.0.0.0/0", "::/0"]
_WEB = {"80": "HTTP", "443": "HTTPS"}


def _rules(direction: str, protocol: str, ports: dict[str, str], cidrs: list[str]) -> list[FirewallRule]:
    return [
        FirewallRule.model_construct(direction=direction, protocol=protocol, port=port, cidrs=cidrs, description=name)
        for port, name in ports.items()
    ]


def firewall_rules(spec: HetznerSpec) -> list[FirewallRule]:
    """Traffic inside the cluster needs none: Hetzner's firewalls do not filter private networks."""
    rules = _rules("in", "tcp", ADMIN_PORTS, spec.admin_cidrs)
    if spec.ingress and spec.ingress.expose == "nodes":
        rules += _rules("in", "tcp", _WEB, _EVERYONE)
    if not spec.restrict_outbound and any(rule.direction == "out" for rule in spec.firewall_rules):
        rules += _rules("out", "udp", {"53": "DNS", "123": "NTP"}, _EVERYONE)
        rules += _rules("out", "tcp", {"53": "DNS", **_WEB}, _EVERYONE)
    # Hetzner refuses a rule that repeats another.
    unique = {(r.direction, r.protocol, r.port, frozenset(r.cidrs)): r for r in (*rules, *spec.firewall_rules)}
    return list(unique.values())
