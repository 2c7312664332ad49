"""Hetzner's firewall as nftables rules, for the router that all public traffic crosses."""

from tests.lab.hetzner.errors import Json


def ruleset(rules_by_address: dict[str, list[Json]]) -> str:
    """A script that replaces the whole table in one transaction."""
    jumps, chains = ["ct state established,related accept"], []
    for address, rules in rules_by_address.items():
        for direction, own_end in (("out", "saddr"), ("in", "daddr")):
            relevant = [rule for rule in rules if rule["direction"] == direction]
            if relevant or direction == "in":
                name = f"{direction}_{address.replace('.', '_')}"
                jumps.append(f"ip {own_end} {address} jump {name}")
                chains.append(_chain(name, [*(line for rule in relevant for line in _allowing(rule)), "drop"]))
    chains.append(_chain("forward", ["type filter hook forward priority 0", *jumps]))
    return "\n".join(["add table ip hetzner", "delete table ip hetzner", "table ip hetzner {", *chains, "}", ""])


def _chain(name: str, lines: list[str]) -> str:
    return "\n".join([f"chain {name} {{", *lines, "}"])


def _allowing(rule: Json) -> list[str]:
    far_end, ranges = ("saddr", rule["source_ips"]) if rule["direction"] == "in" else ("daddr", rule["destination_ips"])
    protocol, port = rule["protocol"], rule["port"]
    traffic = f"ip protocol {protocol}" if port in (None, "any") else f"{protocol} dport {port}"
    # Not "accept": a packet between two servers has to pass the firewalls of both.
    return [f"ip {far_end} {each} {traffic} return" for each in ranges if ":" not in each]
