"""Where things are on a node. Scripts see each name in `SHELL_NAMES` as a variable."""

from enum import StrEnum

DATA = "/var/lib/rancher/k3s"
TOMBSTONE = f"{DATA}/server/db/etcd/tombstone"
CONFIG = "/etc/rancher/k3s/config.yaml"
REGISTRATION = "/etc/rancher/k3s/config.yaml.d/50-cdktf-k3s.yaml"
REGISTRIES = "/etc/rancher/k3s/registries.yaml"
FILES = "/etc/rancher/k3s/files"
TOKEN = "/etc/rancher/k3s/token"
AGENT_TOKEN = "/etc/rancher/k3s/agent-token"
MANIFESTS = f"{DATA}/server/manifests/cdktf-k3s"
KUBELET_CONFIG = f"{DATA}/agent/etc/kubelet.conf.d/{{}}-cdktf-k3s.conf"
SYSCTLS = "/etc/sysctl.d/90-cdktf-k3s.conf"
RELEASES = "/usr/local/lib/cdktf-k3s"
RECORDS = "/var/lib/cdktf-k3s"
IDENTITY = f"{RECORDS}/identity.json"
LEAVING = f"{RECORDS}/leaving"
SYSTEM_UPGRADE_TRIGGER = f"{RECORDS}/system-upgrade-trigger"
STAMP = f"{RECORDS}/stamp"
NEEDRESTART_POLICY = "/etc/needrestart/conf.d/cdktf-k3s.conf"
APT_POLICY = "/etc/apt/apt.conf.d/99cdktf-k3s"
ZINCATI_POLICY = "/etc/zincati/config.d/90-cdktf-k3s.toml"
HAPROXY_FOLDER = "/etc/haproxy/cdktf-k3s"
HAPROXY_CONFIG = f"{HAPROXY_FOLDER}/haproxy.cfg"
HAPROXY_CERTIFICATE = f"{HAPROXY_FOLDER}/readiness.pem"
KEEPALIVED_CONFIG = "/etc/keepalived/cdktf-k3s.conf"

UNITS = "/etc/systemd/system"
K3S_UNIT = {"server": "k3s.service", "agent": "k3s-agent.service"}
HAPROXY_UNIT = "k3s-haproxy.service"
KEEPALIVED_UNIT = "k3s-keepalived.service"


class Group(StrEnum):
    """Files that take effect together."""

    K3S = "k3s"
    LIVE = "live"
    HAPROXY = "haproxy"
    KEEPALIVED = "keepalived"


# Every file at or below these shell patterns is ours, and is removed when it is no longer wanted.
OWNED = {
    Group.K3S: (
        *(CONFIG, REGISTRIES, FILES, TOKEN, AGENT_TOKEN, SYSCTLS, KUBELET_CONFIG.format("*")),
        *(f"{UNITS}/{unit}" for unit in K3S_UNIT.values()),
    ),
    Group.LIVE: (IDENTITY, REGISTRATION, MANIFESTS, NEEDRESTART_POLICY, APT_POLICY, ZINCATI_POLICY),
    Group.HAPROXY: (HAPROXY_CONFIG, f"{UNITS}/{HAPROXY_UNIT}"),
    Group.KEEPALIVED: (KEEPALIVED_CONFIG, f"{UNITS}/{KEEPALIVED_UNIT}"),
}

SHELL_NAMES = {
    **{name: value for name, value in dict(globals()).items() if name.isupper() and isinstance(value, str)},
    **{f"{role.upper()}_UNIT": unit for role, unit in K3S_UNIT.items()},
    **{f"OWNED_{group}": " ".join(patterns) for group, patterns in OWNED.items()},
}
