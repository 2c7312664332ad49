"""The API server, controller manager and scheduler."""

import socket

from . import kube, lifecycle
from .credentials import Credentials
from .https import Client
from .main import KUBERNETES_BIN
from .options import Options

CONTROLLERS = (
    "clusterrole-aggregation,daemonset,deployment,disruption,endpointslice,garbagecollector,job,namespace,nodeipam,"
    "nodelifecycle,persistentvolume-binder,podgc,pv-protection,pvc-protection,replicaset,resourcequota,"
    "root-ca-cert-publisher,serviceaccount,serviceaccount-token,statefulset,taint-eviction-controller"
)
LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"


def start_api_server(options: Options, credentials: Credentials, advertised: str, port: int) -> None:
    certificate, key = credentials.certificate, credentials.key
    defaults: dict[str, object] = {
        "advertise-address": advertised,
        "allow-privileged": True,
        "anonymous-auth": False,
        "authorization-mode": "Node,RBAC",
        "bind-address": "127.0.0.1",
        "client-ca-file": certificate("client-ca"),
        "enable-admission-plugins": "NodeRestriction",
        "enable-priority-and-fairness": False,
        # The API server would publish its inner port; `endpoints` publishes the outer one.
        "endpoint-reconciler-type": "none",
        "etcd-cafile": certificate("etcd/server-ca"),
        "etcd-certfile": certificate("etcd/client"),
        "etcd-keyfile": key("etcd/client"),
        "etcd-servers": "https://127.0.0.1:2379",
        "kubelet-certificate-authority": certificate("server-ca"),
        "kubelet-client-certificate": certificate("client-kube-apiserver"),
        "kubelet-client-key": key("client-kube-apiserver"),
        "kubelet-preferred-address-types": "InternalIP,ExternalIP,Hostname",
        "profiling": False,
        "proxy-client-cert-file": certificate("client-auth-proxy"),
        "proxy-client-key-file": key("client-auth-proxy"),
        "requestheader-allowed-names": "system:auth-proxy",
        "requestheader-client-ca-file": certificate("request-header-ca"),
        "requestheader-group-headers": "X-Remote-Group",
        "requestheader-username-headers": "X-Remote-User",
        "secure-port": port,
        "service-account-issuer": f"https://kubernetes.default.svc.{options.text('cluster-domain')}",
        "service-account-key-file": credentials.service_key,
        "service-account-signing-key-file": credentials.service_key,
        "service-cluster-ip-range": options.text("service-cidr"),
        "service-node-port-range": options.text("service-node-port-range"),
        "tls-cert-file": certificate("serving-kube-apiserver"),
        "tls-private-key-file": key("serving-kube-apiserver"),
        "watch-cache": False,
    }
    if options.enabled("secrets-encryption"):
        defaults["encryption-provider-config"] = credentials.encryption_config
    arguments = options.command_line("kube-apiserver-arg", defaults)
    lifecycle.component("kube-apiserver", [f"{KUBERNETES_BIN}/kube-apiserver", *arguments])


def start_controllers(options: Options, credentials: Credentials, api: Client) -> None:
    def start(name: str, identity: str, defaults: dict[str, object]) -> None:
        if options.enabled(name.replace("kube", "disable")):
            return
        ca, certificate = credentials.certificate("server-ca"), credentials.certificate(f"client-{identity}")
        kubeconfig = credentials.folder / f"cred/{identity}.kubeconfig"
        common = {
            "kubeconfig": kube.write_kubeconfig(kubeconfig, api.url, ca, certificate),
            "leader-elect-lease-duration": "7s",
            "leader-elect-renew-deadline": "5s",
            "leader-elect-retry-period": "1s",
            "secure-port": 0,
        }
        lifecycle.on_stop(lambda: _release_lease(api, name))
        arguments = options.command_line(f"{name}-arg", common | defaults)
        lifecycle.component(name, [f"{KUBERNETES_BIN}/{name}", *arguments], elected=True)

    start("kube-scheduler", "scheduler", {})
    start(
        "kube-controller-manager",
        "controller",
        {
            "allocate-node-cidrs": True,
            "cluster-cidr": options.text("cluster-cidr"),
            "controllers": CONTROLLERS,
            "kube-api-burst": 200,
            "kube-api-qps": 100,
            "node-monitor-grace-period": "16s",
            "node-monitor-period": "2s",
            "root-ca-file": credentials.certificate("server-ca"),
            "service-account-private-key-file": credentials.service_key,
            "service-cluster-ip-range": options.text("service-cidr"),
        },
    )


def _release_lease(api: Client, name: str) -> None:
    """Lets another server take over without waiting for the lease to run out."""
    lease = api.call("GET", f"{LEASES}/{name}", timeout=0.5)
    if lease["spec"].get("holderIdentity", "").startswith(f"{socket.gethostname()}_"):
        lease["spec"]["holderIdentity"] = ""
        api.call("PUT", f"{LEASES}/{name}", lease, timeout=0.5)
