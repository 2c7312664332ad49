"""On destroy: deals with what the cluster and the reconciler did at Hetzner, which Terraform knows nothing about."""

from __future__ import annotations

from collections.abc import Mapping
from decimal import Decimal
from ipaddress import IPv4Address, IPv4Network
from typing import Any

from cdktf_k3s.runtime.errors import Refusal
from cdktf_k3s.runtime.hetzner import power
from cdktf_k3s.runtime.hetzner.api import Api, Json, actions_in, secret_in
from cdktf_k3s.runtime.hetzner.catalog import Catalog
from cdktf_k3s.runtime.progress import notice, report
from cdktf_k3s.spec.hetzner.names import SUBNET_LABEL

_MADE_FOR_A_SERVICE = "hcloud-ccm/service-uid"


def unprotect(document: Mapping[str, Any]) -> None:
    api = Api(secret_in(document))
    power.protect(api, api.of_cluster("server", document["name"], document["ids"]).values(), False)


def refuse_to_leave_servers(document: Mapping[str, Any]) -> None:
    """Runs between the servers and the subnet, whose deletion a stray server would hold up for 45 minutes."""
    servers = Api(secret_in(document)).of_cluster("server", document["name"]).values()
    if left := sorted(server["name"] for server in servers if server["status"] != "deleting"):
        raise Refusal(
            f"These servers have the cluster's label, but the state never recorded them: {', '.join(left)}. "
            "Delete them in Hetzner's console, and destroy again to remove the network and the firewall."
        )


def remove_load_balancers(api: Api, network_id: int, subnet: str) -> None:
    """While one is in the subnet, the provider tries to delete that for 45 minutes."""
    for balancer in api.all("load_balancer", label_selector=_MADE_FOR_A_SERVICE):
        addresses = (IPv4Address(each["ip"]) for each in balancer["private_net"] if each["network"] == network_id)
        if not any(address in IPv4Network(subnet) for address in addresses):
            continue
        if balancer["protection"]["delete"]:
            api.act("load_balancer", balancer["id"], "detach_from_network", network=network_id)
            notice(f"The load balancer {balancer['name']} is protected from deletion, so it stays and is billed.")
        else:
            api.wait(actions_in(api.request("DELETE", f"/load_balancers/{balancer['id']}")))
            report(balancer["name"], "load balancer deleted")


def list_volumes(api: Api, cluster: str, network_id: int, subnet: str, servers: Mapping[int, Json]) -> None:
    attached = [id for server in servers.values() for id in server["volumes"]]
    of_subnet = api.all("volume", label_selector=f"{SUBNET_LABEL}={network_id}-{subnet.replace('/', '-')}")
    if not (volumes := api.of_cluster("volume", cluster, [*attached, *(each["id"] for each in of_subnet)]).values()):
        return
    pricing = Catalog(api).pricing
    rate = Decimal(pricing["volume"]["price_per_gb_month"]["net"])

    def cost(size: int) -> str:
        return f"{size} GB, {size * rate:.2f} {pricing['currency']} a month"

    for volume in volumes:
        report(volume["name"], f"volume kept: {cost(volume['size'])}")
    total = cost(sum(volume["size"] for volume in volumes))
    notice(f"The cluster's volumes are kept and billed: {total}. Delete them in Hetzner's console when you are sure.")
