"""The flags that each k3s command defines (pkg/cli/cmds)."""

from typing import NamedTuple


class Flags(NamedTuple):
    switches: list[str]
    values: list[str]
    aliases: dict[str, str]
    environment: dict[str, str]
    defaults: dict[str, str]


def _words(text: str) -> list[str]:
    return text.split()


def _variables(names: str) -> dict[str, str]:
    return {name: "K3S_" + name.upper().replace("-", "_") for name in names.split()}


NOT_IMITATED = _words("""container-runtime-endpoint datastore-endpoint disable-apiserver disable-etcd docker
    etcd-s3-config-secret rootless supervisor-port vpn-auth vpn-auth-file""")

_DATA_DIR = {"data-dir": "/var/lib/rancher/k3s"}
_LOCAL_SERVER = "https://127.0.0.1:6443"
_S3_SWITCHES = _words("etcd-s3 etcd-s3-insecure etcd-s3-skip-ssl-verify etcd-snapshot-compress")
_S3_VALUES = _words("""etcd-s3-access-key etcd-s3-bucket etcd-s3-bucket-lookup-type etcd-s3-config-secret
    etcd-s3-endpoint etcd-s3-endpoint-ca etcd-s3-folder etcd-s3-proxy etcd-s3-region etcd-s3-retention
    etcd-s3-secret-key etcd-s3-session-token etcd-s3-timeout etcd-snapshot-dir etcd-snapshot-retention""")
_S3_ENVIRONMENT = {
    "etcd-s3-access-key": "AWS_ACCESS_KEY_ID",
    "etcd-s3-secret-key": "AWS_SECRET_ACCESS_KEY",
    "etcd-s3-session-token": "AWS_SESSION_TOKEN",
}
_S3_DEFAULTS = {
    "etcd-s3-endpoint": "s3.amazonaws.com",
    "etcd-s3-region": "us-east-1",
    "etcd-s3-retention": "5",
    "etcd-snapshot-retention": "5",
}
_NODE_SWITCHES = _words("""alsologtostderr debug disable-default-registry-endpoint docker enable-pprof nonroot-devices
    prefer-bundled-bin protect-kernel-defaults rootless selinux with-node-id""")

AGENT = Flags(
    switches=[*_NODE_SWITCHES, "disable-apiserver-lb"],
    values=_words("""airgap-extra-registry bind-address config container-runtime-endpoint data-dir default-runtime
        flannel-cni-conf flannel-conf flannel-iface image-credential-provider-bin-dir image-credential-provider-config
        image-service-endpoint kube-proxy-arg kubelet-arg lb-server-port log node-external-dns node-external-ip
        node-internal-dns node-ip node-label node-name node-taint pause-image private-registry resolv-conf server
        snapshotter token token-file v vmodule vpn-auth vpn-auth-file"""),
    aliases={"c": "config", "d": "data-dir", "i": "node-ip", "l": "log", "s": "server", "t": "token"},
    environment={
        "config": "K3S_CONFIG_FILE",
        "server": "K3S_URL",
        **_variables("data-dir debug lb-server-port node-name resolv-conf selinux token token-file"),
    },
    defaults={**_DATA_DIR, "lb-server-port": "6444", "private-registry": "/etc/rancher/k3s/registries.yaml"},
)

SERVER = Flags(
    switches=_NODE_SWITCHES
    + _S3_SWITCHES
    + _words("""cluster-init cluster-reset disable-agent disable-apiserver disable-cloud-controller
        disable-controller-manager disable-etcd disable-helm-controller disable-kube-proxy disable-network-policy
        disable-scheduler embedded-registry etcd-disable-snapshots etcd-expose-metrics flannel-external-ip
        flannel-ipv6-masq kine-tls secrets-encryption supervisor-metrics tls-san-security"""),
    values=AGENT.values
    + _S3_VALUES
    + _words("""advertise-address advertise-port agent-token agent-token-file apiserver-bind-address apiserver-port
        cluster-cidr cluster-dns cluster-domain cluster-reset-restore-path datastore-cafile datastore-certfile
        datastore-endpoint datastore-keyfile default-local-storage-path disable egress-selector-mode etcd-arg
        etcd-snapshot-name etcd-snapshot-reconcile-interval etcd-snapshot-schedule-cron flannel-backend
        helm-controller-arg helm-job-image https-listen-port kube-apiserver-arg kube-cloud-controller-manager-arg
        kube-controller-manager-arg kube-scheduler-arg secrets-encryption-provider service-cidr
        service-node-port-range servicelb-namespace supervisor-port system-default-registry tls-san write-kubeconfig
        write-kubeconfig-group write-kubeconfig-mode"""),
    aliases={
        **AGENT.aliases,
        "o": "write-kubeconfig",
        "kube-controller-arg": "kube-controller-manager-arg",
        "kube-cloud-controller-arg": "kube-cloud-controller-manager-arg",
    },
    environment={
        **AGENT.environment,
        **_S3_ENVIRONMENT,
        **_variables("agent-token agent-token-file cluster-init cluster-reset datastore-endpoint"),
        "write-kubeconfig": "K3S_KUBECONFIG_OUTPUT",
        "write-kubeconfig-mode": "K3S_KUBECONFIG_MODE",
    },
    defaults={
        **AGENT.defaults,
        **_S3_DEFAULTS,
        "cluster-cidr": "10.42.0.0/16",
        "cluster-domain": "cluster.local",
        "egress-selector-mode": "agent",
        "etcd-snapshot-name": "etcd-snapshot",
        "etcd-snapshot-schedule-cron": "0 */12 * * *",
        "flannel-backend": "vxlan",
        "https-listen-port": "6443",
        "secrets-encryption-provider": "aescbc",
        "service-cidr": "10.43.0.0/16",
        "service-node-port-range": "30000-32767",
        "write-kubeconfig-mode": "600",
    },
)

SNAPSHOT = Flags(
    switches=[*_S3_SWITCHES, "alsologtostderr", "debug"],
    values=_S3_VALUES + _words("config data-dir etcd-server etcd-token log name node-name output"),
    aliases={
        **{name.removeprefix("etcd-"): name for name in _S3_SWITCHES + _S3_VALUES if name != "etcd-snapshot-dir"},
        "c": "config",
        "d": "data-dir",
        "dir": "etcd-snapshot-dir",
        "o": "output",
        "s": "etcd-server",
        "t": "etcd-token",
    },
    environment={**_S3_ENVIRONMENT, "config": "K3S_CONFIG_FILE", **_variables("data-dir")},
    defaults={**_DATA_DIR, **_S3_DEFAULTS, "etcd-server": _LOCAL_SERVER, "name": "on-demand"},
)

ROTATE = Flags(
    switches=[],
    values=_words("data-dir kubeconfig new-token server token"),
    aliases={"d": "data-dir", "s": "server", "t": "token"},
    environment={"server": "K3S_URL", **_variables("data-dir token")},
    defaults={**_DATA_DIR, "server": _LOCAL_SERVER},
)
