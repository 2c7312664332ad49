"""`make demo`: one real `cdktf deploy` into the lab. With KEEP=1 the cluster stays until Ctrl-C."""

import os
import shlex
import signal
import sys
import time
from contextlib import ExitStack, suppress
from typing import Any

from tests.lab import addons
from tests.lab.hetzner.in_lab import HetznerLab
from tests.lab.hetzner.settings import hetzner_section
from tests.lab.job import ProductFailed
from tests.lab.lab import Lab
from tests.lab.machines import lab_access, own_machines
from tests.lab.process import CommandFailed
from tests.lab.project import Project
from tests.lab.wait import wait_until
from tests.tools import HCLOUD_PROVIDER

SERVERS, AGENTS = 3, 2
LOOKS = (
    "kubectl get nodes --output=wide",
    "helm list --all-namespaces",
    "kubectl get proxyclasses",
    "kubectl get gitrepositories,kustomizations --all-namespaces",
    "kubectl get pods --all-namespaces",
)


def main() -> None:
    if sys.platform != "linux" or os.geteuid() != 0:
        sys.exit("The demo makes its machines from Linux namespaces, so it needs Linux and root.")
    on_hetzner = HCLOUD_PROVIDER.is_dir()
    _introduce(on_hetzner)
    with ExitStack() as stack:
        lab = stack.enter_context(Lab())
        cloud = stack.enter_context(HetznerLab(lab)) if on_hetzner else None
        config: dict[str, Any] = {"name": "demo", **addons.publish(lab)}
        if cloud:
            config |= {"hetzner": hetzner_section(cloud, SERVERS, AGENTS), "k3s": lab_access(lab)}
        else:
            config |= {"k3s": own_machines(lab, SERVERS, AGENTS).k3s}
        project = Project(lab, config, {**addons.ENV, **(cloud.env if cloud else {})}, engine="cdktf", echo=True)

        _heading("cdktf deploy")
        started = time.monotonic()
        project.deploy()
        print(f"Deployed in {time.monotonic() - started:.0f} s.")
        wait_until(lambda: _ready_nodes(project) == SERVERS + AGENTS, "every node to be Ready", interval=1)
        for command in LOOKS:
            _heading(command)
            print(project.run(command.split()).stdout, end="")
        if os.environ.get("KEEP") == "1":
            _keep(project)

        _heading("cdktf destroy")
        project.destroy()
        if cloud and (leftovers := cloud.leftovers()):
            sys.exit(f"Destroy left these in the simulator: {', '.join(leftovers)}")
    print("\nThe cluster and the lab are gone.")


def _introduce(on_hetzner: bool) -> None:
    print(f"Deploying {SERVERS} servers and {AGENTS} agents into a lab on this machine, with no account or internet.\n")
    print("Real:      the cdktf CLI, Terraform and its providers, Debian hosts with systemd and sshd, etcd, Kubernetes")
    print("Stand-ins: Tailscale's chart and operator; Flux's controllers, which sync nothing (so expect one warning)")
    if not os.environ.get("LAB_K3S_BINARY"):
        print("           the k3s binary (a launcher that starts the real etcd and Kubernetes components)")
    if on_hetzner:
        print("           Hetzner's API (a simulator, driven by Hetzner's real provider), and its CCM and CSI charts")
    else:
        print("\nHetzner's provider is not installed, so the hosts play machines of your own.")


def _ready_nodes(project: Project) -> int:
    conditions = (each for node in project.get("nodes")["items"] for each in node["status"]["conditions"])
    return sum((each["type"], each["status"]) == ("Ready", "True") for each in conditions)


def _keep(project: Project) -> None:
    shell = project.lab.dir / "shell"
    env = {**project.lab.operator.env, **project.client_env}
    enter = ["nsenter", f"--net={project.lab.operator.path}", f"--wd={project.dir}", "env", "-i"]
    command = shlex.join([*enter, *(f"{name}={value}" for name, value in env.items())])
    shell.write_text(f'#!/bin/sh\nexec {command} TERM="$TERM" "${{@:-bash}}"\n')
    shell.chmod(0o700)
    print(f"\nThe cluster is running. From another terminal, as root:\n\n    {shell} kubectl get nodes\n")
    print("With no arguments that is a shell inside the lab. Press Ctrl-C here to destroy the cluster.")
    with suppress(KeyboardInterrupt):
        while True:
            signal.pause()


def _heading(command: str) -> None:
    print(f"\n$ {command}", flush=True)


if __name__ == "__main__":
    try:
        main()
    except (ProductFailed, CommandFailed, TimeoutError) as failure:
        sys.exit(str(failure))
    except KeyboardInterrupt:
        sys.exit("\nInterrupted. The lab is gone.")
