"""`k3s agent`, and the agent within a server."""

from dataclasses import asdict
from pathlib import Path

from . import kube, lifecycle, pki
from .balancer import Balancer
from .container_runtime import start_container_runtime
from .endpoints import SLICES
from .files import write
from .https import Client, Json
from .kubelet import start_kube_proxy, start_kubelet
from .log import Fatal
from .machine import Machine, node_password
from .options import Options
from .pod_network import PodNetwork
from .tokens import sign_in


def start(options: Options) -> None:
    if not (token := options.secret("token")):
        raise Fatal("--token is required")
    if not options.text("server").startswith("https://"):
        raise Fatal("--server is required, and only https:// URLs are supported")
    machine = Machine.describe(options)
    runtime = start_container_runtime(options)
    balancer = Balancer(options)

    def register() -> Json:
        supervisor = sign_in(balancer.url, token, "node")
        settings = supervisor.call("GET", "/v1-k3s/config")
        request = {"machine": asdict(machine), "password": node_password()}
        save_certificates(options, supervisor.call("POST", "/v1-k3s/node", request))
        return settings

    settings = lifecycle.retry(register, "to retrieve agent configuration; server is not ready", interval=0.5)
    kube.follow(_connect(options, balancer.url, "k3s-controller"), SLICES, balancer.learn, "metadata.name=kubernetes")
    runtime.result()
    run_node(options, machine, settings, balancer.url)
    lifecycle.notify_ready("k3s agent is up and running")


def save_certificates(options: Options, issued: Json) -> None:
    for name, certificate in issued["authorities"].items():
        write(options.agent_dir / name, certificate)
    for name, pair in issued["leaves"].items():
        pki.save(options.agent_dir / name, pair)


def run_node(options: Options, machine: Machine, settings: Json, url: str) -> None:
    """Returns once the Node exists."""

    def kubeconfig(user: str) -> Path:
        path = options.agent_dir / f"{user.replace('-', '')}.kubeconfig"
        return kube.write_kubeconfig(path, url, *_identity(options, user))

    network = None if settings["flannel-backend"] == "none" else PodNetwork(options, machine, settings["cluster-cidr"])
    start_kubelet(options, machine, settings, kubeconfig("kubelet"))
    annotations = {
        "k3s.io/hostname": machine.name,
        "k3s.io/internal-ip": machine.address,
        "k3s.io/external-ip": next(iter(machine.external_addresses), None),
        **(network.annotations if network else {}),
    }
    api, changes = _connect(options, url, "kubelet"), {"metadata": {"annotations": annotations}}
    lifecycle.retry(lambda: kube.patch(api, f"{kube.NODES}/{machine.name}", changes), "for the Node to register")
    if network:
        kube.follow(_connect(options, url, "k3s-controller"), kube.NODES, network.reconcile)
    if not settings["disable-kube-proxy"]:
        start_kube_proxy(options, machine, settings, kubeconfig("kube-proxy"))


def _identity(options: Options, user: str) -> tuple[Path, Path]:
    return options.agent_dir / "server-ca.crt", options.agent_dir / f"client-{user}.crt"


def _connect(options: Options, url: str, user: str) -> Client:
    return kube.connect(url, *_identity(options, user))
