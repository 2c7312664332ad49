"""The command line. Each command imports only what it needs, because `k3s kubectl` runs often."""

import os
import sys

KUBECONFIG = "/etc/rancher/k3s/k3s.yaml"
KUBERNETES_BIN = "/opt/tools/bin"
ETCD_BIN = "/opt/lab"
CONTAINERD_SOCKET = "/run/k3s/containerd/containerd.sock"


def main(version: str) -> None:
    command, *arguments = sys.argv[1:] or ["help"]
    link = sys.argv[0].rpartition("/")[2]
    if link in ("kubectl", "ctr"):
        command, arguments = link, sys.argv[1:]

    if command in ("--version", "-v"):
        print(f"k3s version v{version} (00000000)\ngo version stand-in")
    elif command == "kubectl":
        os.environ.setdefault("KUBECONFIG", KUBECONFIG)
        os.execv(f"{KUBERNETES_BIN}/kubectl", ["kubectl", *arguments])
    elif command == "ctr":
        os.execvp("ctr", ["ctr", "--address", CONTAINERD_SOCKET, "--namespace", "k8s.io", *arguments])
    else:
        from .commands import run

        run(version, command, arguments)
