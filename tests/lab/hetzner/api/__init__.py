"""The endpoints. Importing a module registers its routes."""

from tests.lab.hetzner.api import (
    firewalls,
    load_balancers,
    networks,
    placement_groups,
    reference,
    server_actions,
    servers,
    ssh_keys,
    volumes,
)

__all__ = [
    "firewalls",
    "load_balancers",
    "networks",
    "placement_groups",
    "reference",
    "server_actions",
    "servers",
    "ssh_keys",
    "volumes",
]
