"""Lets a machine outside `admin_cidrs`, such as a CI runner, reach SSH and the API for the length of a run.

It gets a firewall of its own that selects the cluster's label, and so also covers servers that the run makes. The
firewall's label says until when it is wanted. A run keeps moving that time, so that others can tell a leftover.
"""

from __future__ import annotations

import secrets
import threading
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import IPv4Address

from cdktf_k3s.runtime.errors import DeployError, Refusal
from cdktf_k3s.runtime.hetzner.api import Api, ApiError, Json, actions_in
from cdktf_k3s.runtime.progress import notice, report
from cdktf_k3s.spec.hetzner.names import ADMISSION_LABEL, CLUSTER_LABEL
from cdktf_k3s.spec.hetzner.network import ADMIN_PORTS
from cdktf_k3s.spec.hetzner.order import Order

ADDRESS_SERVICE = "https://ipv4.icanhazip.com"
LEASE_SECONDS = 60
_RENEWALS_PER_LEASE = 4


def own_address(service: str = ADDRESS_SERVICE) -> str:
    """This machine's public IPv4 address, from a service that answers with nothing else."""
    # Never through a proxy, whose address is not the one that SSH comes from.
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(service, timeout=10) as reply:
            return str(IPv4Address(reply.read(64).decode().strip()))
    except (OSError, ValueError) as error:
        raise DeployError(f"Cannot learn this machine's address from {service}: {error}. Give it yourself.") from None


@contextmanager
def admitted(order: Order, address: str) -> Iterator[None]:
    try:
        source = f"{IPv4Address(address)}/32"
    except ValueError:
        raise Refusal(f"The address to admit must be one IPv4 address; got {address!r}.") from None
    api = Api(order.token)
    sweep(api, order.name)
    rules = [
        {"direction": "in", "protocol": "tcp", "port": port, "source_ips": [source], "description": name}
        for port, name in ADMIN_PORTS.items()
    ]
    body = {
        "name": f"{order.name}-admission-{secrets.token_hex(3)}",
        "labels": _lease(order.name),
        "rules": rules,
        "apply_to": [{"type": "label_selector", "label_selector": {"selector": f"{CLUSTER_LABEL}={order.name}"}}],
    }
    reply = api.request("POST", "/firewalls", body)
    firewall, ended = reply["firewall"], threading.Event()
    renewer = threading.Thread(target=_renew, args=(Api(order.token), firewall["id"], order.name, ended), daemon=True)
    renewer.start()
    try:
        api.wait(actions_in(reply))
        report(order.name, f"admitted {address}")
        yield
    finally:
        ended.set()
        renewer.join()
        _remove(api, firewall["id"])
        report(order.name, f"{address} is shut out again")
    _outwait_others(api, order.name)


def sweep(api: Api, cluster: str) -> None:
    """Removes the admissions of runs that were killed."""
    for firewall in _admissions(api, cluster):
        if _expiry(firewall) <= time.time():
            _remove(api, firewall["id"])
            report(cluster, f"removed {firewall['name']}, which an earlier run left behind")


def _outwait_others(api: Api, cluster: str) -> None:
    """A run that was killed a moment ago looks alive until its lease ends."""
    if others := _admissions(api, cluster):
        time.sleep(min(max(0, max(map(_expiry, others)) - time.time()), LEASE_SECONDS))
        sweep(api, cluster)


def _admissions(api: Api, cluster: str) -> list[Json]:
    return api.all("firewall", label_selector=f"{CLUSTER_LABEL}={cluster},{ADMISSION_LABEL}")


def _lease(cluster: str) -> dict[str, str]:
    return {CLUSTER_LABEL: cluster, ADMISSION_LABEL: str(int(time.time()) + LEASE_SECONDS)}


def _expiry(firewall: Json) -> int:
    until: str = firewall["labels"][ADMISSION_LABEL]
    return int(until) if until.isdigit() else 0


def _renew(api: Api, id: int, cluster: str, ended: threading.Event) -> None:
    while not ended.wait(LEASE_SECONDS / _RENEWALS_PER_LEASE):
        try:
            api.request("PUT", f"/firewalls/{id}", {"labels": _lease(cluster)})
        except ApiError as error:
            notice(f"Could not renew this run's admission. {error}")


def _remove(api: Api, id: int) -> None:
    if firewall := api.find("firewall", id):
        if applied := [{"type": each["type"], each["type"]: each[each["type"]]} for each in firewall["applied_to"]]:
            api.act("firewall", id, "remove_from_resources", remove_from=applied)
        api.request("DELETE", f"/firewalls/{id}")
