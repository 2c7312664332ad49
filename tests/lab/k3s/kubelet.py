"""The kubelet and kube-proxy. The kubelet itself refuses reserved labels, and sets labels and taints only once."""

from pathlib import Path

from . import lifecycle
from .files import write_json
from .https import Json
from .machine import Machine
from .main import CONTAINERD_SOCKET, KUBERNETES_BIN
from .options import Options

# Lab hosts have no cgroup controllers, and share the machine's disk.
LAB_SETTINGS = {
    "cgroupsPerQOS": False,
    "enforceNodeAllocatable": [],
    "evictionHard": {"nodefs.available": "0%"},
    "imageGCHighThresholdPercent": 100,
    "localStorageCapacityIsolation": False,
    "makeIPTablesUtilChains": False,
    "nodeLeaseDurationSeconds": 16,
    "oomScoreAdj": 0,
}


def start_kubelet(options: Options, machine: Machine, settings: Json, kubeconfig: Path) -> None:
    folder = options.agent_dir
    drop_ins = folder / "etc/kubelet.conf.d"
    config = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "authentication": {
            "anonymous": {"enabled": False},
            "webhook": {"enabled": True},
            "x509": {"clientCAFile": folder / "client-ca.crt"},
        },
        "authorization": {"mode": "Webhook"},
        "clusterDNS": [settings["cluster-dns"]],
        "clusterDomain": settings["cluster-domain"],
        "containerRuntimeEndpoint": f"unix://{CONTAINERD_SOCKET}",
        "failSwapOn": False,
        "protectKernelDefaults": options.enabled("protect-kernel-defaults"),
        "resolvConf": options.text("resolv-conf") or "/etc/resolv.conf",
        "tlsCertFile": folder / "serving-kubelet.crt",
        "tlsPrivateKeyFile": folder / "serving-kubelet.key",
        **LAB_SETTINGS,
    }
    write_json(drop_ins / "00-k3s-defaults.conf", config)
    defaults: dict[str, object] = {
        "config-dir": drop_ins,
        "hostname-override": machine.name,
        "housekeeping-interval": "1m",
        "kubeconfig": kubeconfig,
        "node-ip": machine.address,
        "node-labels": ",".join(options.each("node-label")),
        "read-only-port": 0,
    }
    if taints := options.each("node-taint"):
        defaults["register-with-taints"] = ",".join(taints)
    if not settings["disable-cloud-controller"]:
        defaults["cloud-provider"] = "external"
    lifecycle.component("kubelet", [f"{KUBERNETES_BIN}/kubelet", *options.command_line("kubelet-arg", defaults)])


def start_kube_proxy(options: Options, machine: Machine, settings: Json, kubeconfig: Path) -> None:
    defaults = {
        "cluster-cidr": settings["cluster-cidr"],
        # Zero leaves the kernel's settings alone.
        "conntrack-max-per-core": 0,
        "conntrack-tcp-timeout-close-wait": "0s",
        "conntrack-tcp-timeout-established": "0s",
        "healthz-bind-address": "127.0.0.1",
        "hostname-override": machine.name,
        "kubeconfig": kubeconfig,
        "oom-score-adj": 0,
        "proxy-mode": "nftables",
    }
    arguments = options.command_line("kube-proxy-arg", defaults)
    lifecycle.component("kube-proxy", [f"{KUBERNETES_BIN}/kube-proxy", *arguments])
