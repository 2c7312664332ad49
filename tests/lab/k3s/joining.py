"""A blank server's way into an existing cluster."""

import ipaddress

from . import bootstrap, lifecycle
from .credentials import Credentials
from .etcd import Member
from .https import Client, Json, Refused
from .log import Fatal
from .options import Options
from .tokens import sign_in

CRITICAL_VALUES = ("cluster-cidr", "service-cidr", "cluster-domain", "egress-selector-mode", "flannel-backend")
CRITICAL_SWITCHES = (
    "disable-cloud-controller",
    "disable-helm-controller",
    "disable-network-policy",
    "embedded-registry",
    "flannel-external-ip",
    "flannel-ipv6-masq",
    "secrets-encryption",
    "supervisor-metrics",
)
TRANSIENT = ("too many learner members", "unhealthy cluster", "timed out", "leader changed", "no leader")


def service_address(options: Options, index: int) -> str:
    return str(ipaddress.ip_network(options.text("service-cidr"), strict=False)[index])


def critical_settings(options: Options) -> Json:
    """What must be the same on all servers."""
    return {
        **{name: options.text(name) for name in (*CRITICAL_VALUES, "secrets-encryption-provider")},
        **{name: options.enabled(name) for name in CRITICAL_SWITCHES},
        "cluster-dns": options.text("cluster-dns") or service_address(options, 10),
        "disable-servicelb": "servicelb" in options.split("disable"),
    }


def fetch_bootstrap_data(options: Options, credentials: Credentials) -> Client:
    if not options.secret("token"):
        raise Fatal("K3S_TOKEN is required to join a cluster")
    try:
        peer = sign_in(options.text("server"), options.secret("token"), "server")
        theirs = peer.call("GET", "/v1-k3s/config")
        if different := [name for name, value in critical_settings(options).items() if theirs[name] != value]:
            raise Fatal(f"critical configuration value mismatch between servers: {', '.join(different)}")
        bootstrap.to_disk(credentials, peer.call("GET", "/v1-k3s/server-bootstrap"))
    except OSError as error:
        raise Fatal(f"starting kubernetes: preparing server: {error}") from error
    return peer


def become_learner(peer: Client, member: Member) -> list[str]:
    def ask() -> list[str]:
        try:
            peers: list[str] = peer.call("POST", "/db/join", {"name": member.name, "url": member.peer_url})["peers"]
        except Refused as refusal:
            if refusal.status == 503 or any(reason in refusal.message for reason in TRANSIENT):
                raise
            raise Fatal(f"etcd cluster join failed: {refusal.message}") from refusal
        return peers

    return lifecycle.retry(ask, "for other members to finish joining etcd cluster", interval=0.2)
