"""`k3s server`."""

from pathlib import Path

from . import (
    agent,
    bootstrap,
    control_plane,
    endpoints,
    joining,
    kube,
    lifecycle,
    listener,
    log,
    manifests,
    node_passwords,
    packaged,
)
from .container_runtime import start_container_runtime
from .credentials import Credentials
from .etcd import Member
from .https import Client
from .machine import Machine, node_password
from .main import KUBECONFIG
from .membership import Membership
from .node_controller import NodeController
from .options import Options
from .snapshots import Snapshots
from .supervisor import Supervisor

CHOICES = {
    "egress-selector-mode": ("agent", "cluster", "disabled", "pod"),
    "flannel-backend": ("host-gw", "none", "vxlan", "wireguard-native"),
    "secrets-encryption-provider": ("aescbc", "secretbox"),
}


def start(options: Options) -> None:
    for flag, choices in CHOICES.items():
        if options.text(flag) not in choices:
            raise log.Fatal(f"invalid {flag} {options.text(flag)}")
    machine = Machine.describe(options)
    credentials = Credentials(options)
    member = Member(options, machine)
    port = int(options.text("https-listen-port"))
    inner_port = int(options.text("apiserver-port") or port + 1)
    advertised = options.text("advertise-address") or [*machine.external_addresses, machine.address][0]
    runtime = None if options.enabled("disable-agent") else start_container_runtime(options)

    membership = Membership(_start_etcd(options, credentials, member, _hosts(options, machine, advertised)))
    passwords = _reconcile_bootstrap_data(options, credentials, membership, member)
    control_plane.start_api_server(options, credentials, advertised, inner_port)
    lifecycle.background(membership.promote_learners)

    ca = credentials.certificate("server-ca")
    api = kube.connect(f"https://127.0.0.1:{inner_port}", ca, credentials.certificate("client-supervisor"))
    snapshots = Snapshots(options, machine.name, membership.etcd)
    snapshots.schedule()
    supervisor = Supervisor(options, credentials, passwords, api, membership, snapshots)
    supervisor.serve()
    listener.start(credentials, options.text("bind-address"), port, inner_port)
    kubeconfig = kube.write_kubeconfig(
        Path(options.text("write-kubeconfig") or KUBECONFIG),
        f"https://{options.text('bind-address') or '127.0.0.1'}:{port}",
        ca,
        credentials.certificate("client-admin"),
        int(options.text("write-kubeconfig-mode"), 8),
    )

    lifecycle.retry(lambda: api.read("/readyz"), "for API server to become available")
    control_plane.start_controllers(options, credentials, api)
    lifecycle.retry(lambda: packaged.install(options, api), "to install packaged objects")
    endpoints.advertise(api, membership.etcd, advertised, int(options.text("advertise-port") or port))
    nodes = NodeController(api, member, membership, cloud_provider=not options.enabled("disable-cloud-controller"))
    kube.follow(api, kube.NODES, nodes.reconcile)
    manifests.deploy(options, kubeconfig)
    supervisor.ready.set()
    # Like k3s, a server is "ready" before its kubelet has started, let alone registered.
    lifecycle.notify_ready("k3s is up and running")

    if runtime:
        if not lifecycle.retry(
            lambda: node_passwords.verify(api, machine.name, node_password()), "for the node password"
        ):
            log.warning(f"Deferred node password secret validation failed: {node_passwords.REJECTED}")
        agent.save_certificates(options, supervisor.node_certificates(machine))
        runtime.result()
        agent.run_node(options, machine, supervisor.cluster_settings(), api.url)


def _hosts(options: Options, machine: Machine, advertised: str) -> list[str]:
    service = ["kubernetes", "default", "svc", options.text("cluster-domain")]
    service_names = [".".join(service[:length]) for length in range(1, 5)]
    return [*machine.hosts, advertised, *options.split("tls-san"), joining.service_address(options, 1), *service_names]


def _start_etcd(options: Options, credentials: Credentials, member: Member, hosts: list[str]) -> Client:
    member.reset_flag.unlink(missing_ok=True)
    if member.tombstone.exists():
        log.info("tombstone file has been detected, removing data dir to rejoin the cluster")
        member.set_data_aside()
    peer = None
    if member.has_data:
        log.info("Starting etcd for existing cluster member")
    elif options.text("server"):
        peer = joining.fetch_bootstrap_data(options, credentials)
    elif options.enabled("cluster-init"):
        log.info("Starting etcd for new cluster")
    else:
        raise log.Fatal("without --cluster-init or --server k3s uses SQLite, which the stand-in does not imitate")
    credentials.ensure_keys(hosts)
    return member.start(credentials, joining.become_learner(peer, member) if peer else [])


def _reconcile_bootstrap_data(
    options: Options, credentials: Credentials, membership: Membership, member: Member
) -> dict[str, str]:
    """Waits for a quorum and a vote in it. Like k3s, only a new cluster's start writes etcd's copy."""
    password = credentials.server_password()

    def reconcile() -> dict[str, str]:
        stored = bootstrap.load(membership.etcd, password)
        if not any(each["peerURLs"] == [member.peer_url] for each in membership.members()):
            raise OSError(f"this server is a not a member of the etcd cluster, expect: {member.name}={member.peer_url}")
        bootstrap.to_disk(credentials, stored or {})
        passwords = credentials.set_passwords(password, options.secret("agent-token"))
        if not stored:
            bootstrap.store(membership.etcd, password, bootstrap.from_disk(credentials))
        return passwords

    return lifecycle.retry(reconcile, "for etcd")
