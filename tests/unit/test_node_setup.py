"""What goes onto a machine, above all on the systems that the lab cannot boot: Fedora CoreOS, and arm64."""

import asyncio
import subprocess
from importlib.resources import files

import pytest
import yaml

from cdktf_k3s.runtime import layout
from cdktf_k3s.runtime.cluster.blueprint import Blueprint, Placement
from cdktf_k3s.runtime.cluster.facts import Facts
from cdktf_k3s.runtime.cluster.k3s_settings import fixed_flags, k3s_flags
from cdktf_k3s.runtime.cluster.releases import Releases
from cdktf_k3s.runtime.cluster.tokens import Tokens
from cdktf_k3s.runtime.cluster.version import Version
from cdktf_k3s.spec.control_plane import ControlPlaneSpec

VERSION = Version.parse("1.36.4")
INTERFACES = (
    "1: lo    inet 127.0.0.1/8 scope host lo\n2: ens3    inet 192.0.2.11/24 brd\n3: ens4    inet 10.0.0.11/24 brd"
)
DEBIAN = {"programs": "curl openssl apt-get", "architecture": "x86_64"}
COREOS = {"programs": "curl openssl podman rpm-ostree", "architecture": "aarch64"}


def settings(config=None, **more):
    def machine(address, **config):
        return {"name": "a", "ssh": {"address": address}, "config": config}

    return ControlPlaneSpec.parse(
        {
            "api_server": {"virtual_ip": "192.0.2.100", "virtual_router_id": 7},
            "server_machines": {"a": machine("192.0.2.11", cluster_init=True, **config or {})},
            "agent_machine_groups": {"g": {"a": machine("192.0.2.21")}},
            **more,
        }
    )


def facts(system):
    return Facts({"dialled": "192.0.2.11", "interfaces": INTERFACES, **system})


def server_files(spec, system=DEBIAN):
    placement = Placement("https://10.0.0.12:8443", {"server-a": "10.0.0.11", "server-b": "2001:db8::12"})
    groups = Blueprint(spec, "me", 8443).files(spec.machines()[0], facts(system), VERSION, Tokens("s", "a"), placement)
    return {path: file.content.decode() for group in groups.values() for path, file in group.items()}


class RecordingSession:
    """A stand-in for a machine."""

    def __init__(self):
        self.scripts = []

    async def script(self, *arguments, **_):
        self.scripts.append(arguments)


def preparation(spec, system, tmp_path):
    session = RecordingSession()
    asyncio.run(Releases(spec, tmp_path).prepare(session, spec.machines()[0], facts(system), VERSION))
    return session.scripts


def test_coreos_on_arm_gets_its_binary_the_selinux_policy_and_no_haproxy_package(tmp_path):
    k3s = "https://github.com/k3s-io/k3s/releases/download/v1.36.4%2Bk3s1"
    policy = "https://github.com/k3s-io/k3s-selinux/releases/download/v1.7.stable.2"
    rpm = "k3s-selinux-1.7-2.coreos.noarch.rpm"
    assert preparation(settings(selinux_version="1.7.2"), COREOS, tmp_path) == [
        ("stop_zincati",),
        ("install_packages", "keepalived"),
        ("fetch", f"{layout.RECORDS}/{rpm}", f"{policy}/{rpm}", f"{policy}/sha256sum-coreos-noarch.txt"),
        ("install_selinux_policy", f"{layout.RECORDS}/{rpm}"),
        ("fetch", f"{layout.RELEASES}/1.36.4+k3s1/k3s", f"{k3s}/k3s-arm64", f"{k3s}/sha256sum-arm64.txt"),
    ]


def test_debian_gets_the_haproxy_package(tmp_path):
    assert preparation(settings(), DEBIAN, tmp_path)[0] == ("install_packages", "keepalived", "haproxy")


def test_with_podman_haproxy_runs_from_the_chosen_image():
    spec = settings(haproxy_container_image="mirror.example/haproxy", haproxy_container_image_tag="3.2.9")
    unit = f"{layout.UNITS}/{layout.HAPROXY_UNIT}"
    assert " mirror.example/haproxy:3.2.9 haproxy " in server_files(spec, COREOS)[unit]
    assert "ExecStart=/usr/sbin/haproxy " in server_files(spec, DEBIAN)[unit]


def test_coreos_does_not_reboot_itself():
    assert server_files(settings(), COREOS)[layout.ZINCATI_POLICY] == "[updates]\nenabled = false\n"


def test_cluster_traffic_follows_node_ip_and_the_virtual_ip_its_own_subnet():
    written = server_files(settings({"node_ip": "10.0.0.11"}))
    config = yaml.safe_load(written[layout.CONFIG])
    assert (config["node-ip"], config["advertise-address"], config["flannel-iface"]) == (
        "10.0.0.11",
        "10.0.0.11",
        "ens4",
    )
    assert config["node-external-ip"] == "192.0.2.11"
    assert "  interface ens4\n" in written[layout.KEEPALIVED_CONFIG]
    assert "192.0.2.100 dev ens3\n" in written[layout.KEEPALIVED_CONFIG]
    assert "server server-b [2001:db8::12]:8443\n" in written[layout.HAPROXY_CONFIG]


def test_a_label_that_the_kubelet_would_refuse_is_not_given_to_it():
    labels = {"node-role.kubernetes.io/db": "", "kubernetes.io/role": "x", "notkubernetes.io/a": "b"}
    registration = yaml.safe_load(server_files(settings({"node_label": labels}))[layout.REGISTRATION])
    assert registration["node-label"] == ["cdktf-k3s/managed=true", "notkubernetes.io/a=b"]


@pytest.mark.parametrize(
    ("name", "value", "flag", "written"),
    [
        ("secrets_encryption", False, "secrets-encryption", False),
        ("secrets_encryption_provider", "secretbox", "secrets-encryption-provider", "secretbox"),
        ("flannel_backend", "host-gw", "flannel-backend", "host-gw"),
        ("egress_selector_mode", "pod", "egress-selector-mode", "pod"),
        ("default_local_storage_path", "/srv", "default-local-storage-path", "/srv"),
        ("disable_scheduler", True, "disable-scheduler", True),
        ("disable_cloud_controller", True, "disable-cloud-controller", True),
        ("disable_kube_proxy", True, "disable-kube-proxy", True),
        ("disable_network_policy", True, "disable-network-policy", True),
        ("disable_helm_controller", True, "disable-helm-controller", True),
        ("etcd_arg", {"election-timeout": 5000}, "etcd-arg", ["election-timeout=5000"]),
        ("etcd_arg", {"a": 1}, "etcd-arg", ["a=1", "election-timeout=1500", "heartbeat-interval=150"]),
        ("kube_scheduler_arg", {"config": "K3S_FILES_DIR/a"}, "kube-scheduler-arg", [f"config={layout.FILES}/a"]),
        ("kube_controller_manager_arg", {"a": True}, "kube-controller-manager-arg", ["a=true"]),
        ("kube_cloud_controller_manager_arg", {"a": "b,c"}, "kube-cloud-controller-manager-arg", ["a=b,c"]),
        ("kube_proxy_arg", {"b": 1, "a": 2}, "kube-proxy-arg", ["a=2", "b=1"]),
    ],
)
def test_a_server_setting_becomes_a_flag_of_servers_alone(name, value, flag, written):
    spec = settings(server_nodes_config={name: value})
    server, agent = (k3s_flags(spec, machine) for machine in spec.machines())
    assert server[flag] == written
    assert flag not in agent


def test_agents_get_the_extra_flags_that_they_know():
    spec = settings(extra_config={"debug": True, "cluster_domain": "x"}, all_nodes_config={"selinux": True})
    assert k3s_flags(spec, spec.machines()[1]) == {"token-file": layout.TOKEN, "debug": True, "selinux": True}


def test_writing_out_a_default_is_no_change_to_a_fixed_flag():
    def fixed(**config):
        spec = settings(server_nodes_config=config)
        return fixed_flags(k3s_flags(spec, spec.machines()[0]))

    assert fixed() == fixed(cluster_cidr="10.42.0.0/16", disable_helm_controller=False, disable=["traefik"])
    assert fixed() != fixed(secrets_encryption=False)
    assert fixed() != fixed(disable=["servicelb"])


def test_versions_are_ordered_as_releases_are():
    texts = ["1.9.0+k3s1", "1.36.0-rc1+k3s1", "1.36.0-rc2+k3s1", "1.36.0+k3s1", "1.36.0+k3s2", "1.36.10+k3s1"]
    assert [str(version) for version in sorted(map(Version.parse, reversed(texts)))] == texts
    assert Version.parse("1.36.0") == Version.parse("1.36.0+k3s1")


def test_every_script_is_valid_bash():
    scripts = list((files("cdktf_k3s.runtime") / "scripts").iterdir())
    assert len(scripts) > 10
    for script in scripts:
        subprocess.run(["bash", "-n", script], check=True)
