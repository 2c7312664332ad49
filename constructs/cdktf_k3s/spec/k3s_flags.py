"""The flags of `k3s server` and `k3s agent`, from k3s's pkg/cli/cmds, and which of them users may set."""

from __future__ import annotations


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ON_EVERY_NODE = _names("""
    airgap-extra-registry alsologtostderr bind-address config container-runtime-endpoint data-dir debug default-runtime
    disable-default-registry-endpoint docker enable-pprof flannel-cni-conf flannel-conf flannel-iface
    image-credential-provider-bin-dir image-credential-provider-config image-service-endpoint kube-proxy-arg
    kubelet-arg lb-server-port log node-external-dns node-external-ip node-internal-dns node-ip node-label node-name
    node-taint nonroot-devices pause-image prefer-bundled-bin private-registry protect-kernel-defaults resolv-conf
    rootless selinux server snapshotter token token-file v vmodule vpn-auth vpn-auth-file with-node-id
""")
AGENT_FLAGS = _ON_EVERY_NODE | {"disable-apiserver-lb"}
SERVER_FLAGS = _ON_EVERY_NODE | _names("""
    advertise-address advertise-port agent-token agent-token-file apiserver-bind-address apiserver-port cluster-cidr
    cluster-dns cluster-domain cluster-init cluster-reset cluster-reset-restore-path datastore-cafile
    datastore-certfile datastore-endpoint datastore-keyfile default-local-storage-path disable disable-agent
    disable-apiserver disable-cloud-controller disable-controller-manager disable-etcd disable-helm-controller
    disable-kube-proxy disable-network-policy disable-scheduler egress-selector-mode embedded-registry etcd-arg
    etcd-disable-snapshots etcd-expose-metrics etcd-s3 etcd-s3-access-key etcd-s3-bucket etcd-s3-bucket-lookup-type
    etcd-s3-config-secret etcd-s3-endpoint etcd-s3-endpoint-ca etcd-s3-folder etcd-s3-insecure etcd-s3-proxy
    etcd-s3-region etcd-s3-retention etcd-s3-secret-key etcd-s3-session-token etcd-s3-skip-ssl-verify etcd-s3-timeout
    etcd-snapshot-compress etcd-snapshot-dir etcd-snapshot-name etcd-snapshot-reconcile-interval
    etcd-snapshot-retention etcd-snapshot-schedule-cron flannel-backend flannel-external-ip flannel-ipv6-masq
    helm-controller-arg helm-job-image https-listen-port kine-tls kube-apiserver-arg kube-cloud-controller-arg
    kube-cloud-controller-manager-arg kube-controller-arg kube-controller-manager-arg kube-scheduler-arg
    secrets-encryption secrets-encryption-provider service-cidr service-node-port-range servicelb-namespace
    supervisor-metrics supervisor-port system-default-registry tls-san tls-san-security write-kubeconfig
    write-kubeconfig-group write-kubeconfig-mode write-kubeconfig-name
""")

SECRET_FLAGS = _names("etcd-s3-session-token vpn-auth")
SAME_ON_ALL_SERVERS = _names(
    "cluster-dns cluster-domain embedded-registry flannel-external-ip flannel-ipv6-masq supervisor-metrics"
)
"""Those of k3s's critical flags that have no keyword."""

_INSTEAD = {
    "token token-file agent-token agent-token-file": "use tokens",
    "server": "it is chosen on each deploy",
    "cluster-init": "use a server's config.cluster_init",
    "cluster-reset cluster-reset-restore-path": "it would reset etcd at every start; use `cdktf-k3s restore`",
    "node-name with-node-id": "use a machine's config.node_name",
    "node-ip advertise-address flannel-iface": "it follows a machine's config.node_ip",
    "node-external-ip": "use a machine's config.node_external_ip",
    "node-label": "use node_label",
    "node-taint": "use node_taint",
    "tls-san": "use api_server.hosts",
    "private-registry": "use registries_config",
    "config data-dir rootless write-kubeconfig etcd-snapshot-dir": "deploys rely on k3s's standard paths",
    "https-listen-port advertise-port apiserver-port supervisor-port": "deploys rely on the API's port",
    "datastore-cafile datastore-certfile datastore-endpoint datastore-keyfile kine-tls disable-etcd": (
        "every server runs embedded etcd"
    ),
    "disable-apiserver disable-controller-manager": "every server runs the API server and the controllers",
    "etcd-snapshot-schedule-cron": "use backups.schedule",
    "etcd-snapshot-retention": "use backups.retention",
    "etcd-disable-snapshots": "upgrades rely on snapshots; see backups",
    "etcd-s3 etcd-s3-config-secret": "use backups.s3",
    "kube-controller-arg": "use server_nodes_config.kube_controller_manager_arg",
    "kube-cloud-controller-arg": "use server_nodes_config.kube_cloud_controller_manager_arg",
}
_KEYWORDS = {
    ("", "all_nodes_config"): "protect-kernel-defaults selinux kubelet-arg kube-proxy-arg",
    ("", "server_nodes_config"): """
        secrets-encryption secrets-encryption-provider cluster-cidr service-cidr flannel-backend egress-selector-mode
        default-local-storage-path disable disable-scheduler disable-cloud-controller disable-kube-proxy
        disable-network-policy disable-helm-controller disable-agent etcd-arg kube-apiserver-arg kube-scheduler-arg
        kube-controller-manager-arg kube-cloud-controller-manager-arg
    """,
    ("etcd-s3-", "backups.s3"): "bucket endpoint region folder access-key secret-key insecure",
}
RESERVED_FLAGS = {flag: remedy for flags, remedy in _INSTEAD.items() for flag in flags.split()} | {
    prefix + flag: f"use {section}.{flag.replace('-', '_')}"
    for (prefix, section), flags in _KEYWORDS.items()
    for flag in flags.split()
}
"""Flags that we set, or that have a keyword, with what to do instead."""
